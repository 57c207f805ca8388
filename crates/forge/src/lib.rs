//! The places where a change lands: a local branch, GitHub or Gitea.

mod answer;
pub mod body;
mod detect;
mod gitea;
mod github;
mod head;
mod local;
mod own_job;
mod pull;
mod rate_limit;

use std::time::{Duration, Instant};

use git_gate_core::ci::Attempt;
use git_gate_core::green::Green;
use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::people::{ChangeRequest, ReviewComment};
use git_gate_core::policy::MergeMethod;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::landing::NewCommits;

pub use crate::detect::{Kind, Location, choose_remote, locate};
pub use crate::head::{fetch_head, pull_ref};
pub use crate::pull::{Comment, CommitStatus, JobLog, NewPull, PostedFailure, Pull, PullState};

/// A merge that may go ahead.
#[derive(Clone, Copy, Debug)]
pub struct Landing<'a> {
    pub green: &'a Green,
    pub pull: &'a Pull,
    pub commits: &'a NewCommits,
}

/// What became of a merge, as read back afterwards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Merged { head: CommitId, commit: Option<CommitId> },
    Queued,
    NotMerged,
}

/// The forge names the head, the base and the checks. The diff and the base's tip come from git.
pub trait Forge: Send + Sync {
    fn pull(&self, number: PrNumber) -> Result<Pull>;

    /// Newest first. With a branch, only those from a branch of that name, forks included.
    fn open_pulls(&self, branch: Option<&BranchName>) -> Result<Vec<Pull>>;

    /// Every attempt of every check on exactly this commit.
    fn checks(&self, head: &CommitId) -> Result<Vec<Attempt>>;

    /// The logs of the checks on `head` that [`git_gate_core::ci::Ci::failed`] names. A fault that may
    /// pass is an error, and not a missing log.
    fn failed_logs(&self, head: &CommitId, failed: &[String]) -> Result<Vec<JobLog>>;

    /// The requests for changes that stand, from people with write access. Oldest first.
    fn change_requests(&self, number: PrNumber) -> Result<Vec<ChangeRequest>>;

    /// The comments on the diff in unresolved threads, from people with write access.
    fn unresolved_comments(&self, number: PrNumber) -> Result<Vec<ReviewComment>>;

    /// The branch must have been pushed.
    fn open_pull(&self, pull: &NewPull<'_>) -> Result<Pull>;

    /// Merges the base into the pull request's branch. Use [`merge_base_into`], which waits for it.
    fn update_branch(&self, pull: &Pull) -> Result<()>;

    fn set_base(&self, number: PrNumber, base: &BranchName) -> Result<()>;

    /// Whether the repository's settings let a pull request land on `base` in this way.
    fn allows(&self, method: MergeMethod, base: &BranchName) -> Result<bool>;

    /// The pull requests that are queued to land on `base`, in their order.
    fn merge_queue(&self, _base: &BranchName) -> Result<Vec<PrNumber>> {
        Ok(Vec::new())
    }

    /// Oldest first.
    fn comments(&self, number: PrNumber) -> Result<Vec<Comment>>;

    fn comment(&self, number: PrNumber, body: &str) -> Result<Comment>;

    fn edit_comment(&self, comment: &Comment, body: &str) -> Result<()>;

    /// The login that the forge's client uses.
    fn user(&self) -> Result<String>;

    fn set_body(&self, number: PrNumber, body: &str) -> Result<()>;

    /// A forge takes the commit as a label, not a guard: check the head before and after.
    fn approve(&self, number: PrNumber, head: &CommitId, body: &str) -> Result<()>;

    /// The newest status that [`Self::publish_status`] set from any clone, if it is a failure.
    fn posted_failure(&self, _head: &CommitId) -> Result<Option<PostedFailure>> {
        Ok(None)
    }

    /// Whether the latest [`Self::checks`] were of this head, and showed no such failure. It saves a
    /// request right after judging CI.
    fn saw_no_posted_failure(&self, _head: &CommitId) -> bool {
        false
    }

    /// Sets the commit status named [`git_gate_core::ci::OWN_STATUS`].
    fn publish_status(
        &self,
        head: &CommitId,
        status: CommitStatus,
        description: &str,
        link: Option<&str>,
    ) -> Result<()>;

    /// Merges, pinned to the green head. Only [`Pull::outcome`] says whether it happened.
    /// [`Code::BranchBehind`] means that the forge first wants [`merge_base_into`].
    fn merge(&self, repo: &Repo, landing: Landing<'_>) -> Result<()>;
}

/// How long a forge is given for work that it does in the background.
const PATIENCE: Duration = Duration::from_secs(30);

/// Has the forge merge the base into a pull request, and gives the pull request with its new head.
/// That head may be someone else's push, so it must be judged like any other.
pub fn merge_base_into(forge: &dyn Forge, pull: &Pull) -> Result<Pull> {
    forge.update_branch(pull)?;
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        let updated = forge.pull(pull.number)?;
        if updated.head != pull.head {
            return Ok(updated);
        }
        std::thread::sleep(Duration::from_millis(500));
    }
    Err(Refusal::new(
        Code::ForgeFailed,
        format!(
            "the forge was asked to merge {} into {}, and has not done so yet",
            pull.base, pull.branch
        ),
        format!("look at {}, then run the command again", pull.url),
    )
    .passing())
}

/// A commit message's first line, and the rest.
fn title_and_body(message: &str) -> (&str, &str) {
    let (title, body) = message.split_once('\n').unwrap_or((message, ""));
    (title, body.trim())
}

/// The title, if it is not left to the forge, and the body of the commit that a forge will write.
fn commit_text(repo: &Repo, landing: Landing<'_>) -> Result<(Option<String>, String)> {
    let message = landing.commits.full_message(repo)?;
    let (title, body) = title_and_body(&message);
    let is_in_pull_title = landing.pull.title == title;
    Ok(match (&landing.commits.message, landing.commits.method) {
        (Some(_), _) => (Some(title.to_owned()), body.to_owned()),
        (None, MergeMethod::Squash) if !is_in_pull_title => (None, message.trim().to_owned()),
        (None, _) => (None, body.to_owned()),
    })
}

/// `None` is the local forge.
pub fn connect(location: Option<&Location>) -> Result<Box<dyn Forge>> {
    match location {
        None => Ok(Box::new(local::Local)),
        Some(location @ Location { kind: Kind::Github, .. }) => {
            Ok(Box::new(github::Github::new(location)))
        }
        Some(location @ Location { kind: Kind::Gitea, .. }) => {
            Ok(Box::new(gitea::Gitea::new(location)))
        }
    }
}
