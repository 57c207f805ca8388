//! A pull request, as any forge describes it.

use std::sync::Arc;

use git_gate_core::ci::CiAttempt;
use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::people::Reviews;
use git_gate_core::protection::MergeState;
use git_gate_core::{FaultKind, Refusal};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::MergeOutcome;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pull {
    /// The forge's own id for it.
    pub id: String,
    pub number: PrNumber,
    pub url: String,
    pub title: String,
    pub body: String,
    /// False if the forge's client may have altered the body in reading it.
    pub body_is_exact: bool,
    pub author: String,
    pub state: PullState,
    pub draft: bool,
    pub branch: BranchName,
    pub head: CommitId,
    /// Where the head branch really is, if the forge says: `head` can lag behind a push.
    pub branch_tip: Option<CommitId>,
    /// The `owner/name` that it comes from, if that is another repository; empty if that is gone.
    pub fork: Option<String>,
    pub base: BranchName,
    /// An administrator's merge would ignore it.
    pub merge_state: MergeState,
    pub has_merge_queue: bool,
    /// All that [`crate::Forge::pulls`] was told of it.
    pub(crate) details: Option<Arc<serde_json::Value>>,
}

/// What decides whether a pull request's head may be merged, beside the rules of its base.
#[derive(Clone, Debug, Default)]
pub struct Readiness {
    pub checks: Vec<CiAttempt>,
    pub reviews: Reviews,
    pub own_status: Option<PostedStatus>,
    /// When its base was changed, unless the forge shows that CI was started after that.
    pub base_changed: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug)]
pub struct NewPull<'a> {
    /// The owner of the fork that holds the branch, if it is not in the repository itself.
    pub fork_owner: Option<&'a str>,
    pub branch: &'a BranchName,
    pub base: &'a BranchName,
    pub title: &'a str,
    pub body: &'a str,
}

/// A comment in a pull request's conversation.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Comment {
    pub(crate) id: u64,
    #[serde(rename = "html_url")]
    pub url: String,
    #[serde(default)]
    pub body: String,
    user: Option<User>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct User {
    pub login: String,
}

/// What a failed CI job printed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobLog {
    pub name: String,
    pub url: Option<String>,
    /// The whole log, with any secrets in it, or why the forge gave none.
    pub text: Result<String, String>,
}

impl JobLog {
    /// The text for a log that could not be read. Only a lasting fault means that there is none.
    pub(crate) fn missing(refusal: Refusal) -> Result<Result<String, String>, Refusal> {
        if refusal.kind == FaultKind::Lasting { Ok(Err(refusal.message)) } else { Err(refusal) }
    }
}

impl NewPull<'_> {
    pub(crate) fn head(&self) -> String {
        self.fork_owner.map_or(self.branch.to_string(), |owner| format!("{owner}:{}", self.branch))
    }
}

impl Comment {
    pub fn is_by(&self, login: &str) -> bool {
        self.user.as_ref().is_some_and(|user| user.login == login)
    }
}

impl JobLog {
    pub(crate) const ELSEWHERE: &str = "the check did not run on the forge, which has no log of it";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Queued,
    Closed,
    Merged(Option<CommitId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CommitStatus {
    Pending,
    Success,
    Failure,
}

impl CommitStatus {
    pub(crate) fn of(state: &str) -> Self {
        match state.to_lowercase().as_str() {
            "success" => Self::Success,
            "failure" => Self::Failure,
            _ => Self::Pending,
        }
    }
}

/// The gate's own status on a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PostedStatus {
    pub status: CommitStatus,
    pub link: Option<String>,
    pub description: String,
    /// In RFC 3339, by the forge's clock.
    pub time: Option<String>,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        matches!(self.state, PullState::Open | PullState::Queued)
    }

    pub fn outcome(&self) -> MergeOutcome {
        match &self.state {
            PullState::Merged(commit) => {
                MergeOutcome::Merged { head: self.head.clone(), commit: commit.clone() }
            }
            PullState::Queued => MergeOutcome::Queued,
            PullState::Open | PullState::Closed => MergeOutcome::NotMerged,
        }
    }
}
