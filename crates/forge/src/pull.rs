//! A pull request, as any forge describes it.

use git_gate_core::id::{BranchName, CommitId, PrNumber};
use serde::Serialize;

use crate::Outcome;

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
    /// Why the forge's own rules hold the merge back. An administrator's merge would ignore them.
    pub held: Option<&'static str>,
    pub has_merge_queue: bool,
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

impl Pull {
    pub fn is_open(&self) -> bool {
        matches!(self.state, PullState::Open | PullState::Queued)
    }

    pub fn outcome(&self) -> Outcome {
        match &self.state {
            PullState::Merged(commit) => {
                Outcome::Merged { head: self.head.clone(), commit: commit.clone() }
            }
            PullState::Queued => Outcome::Queued,
            PullState::Open | PullState::Closed => Outcome::NotMerged,
        }
    }
}
