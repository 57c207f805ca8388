//! The places where a change lands: a local branch, GitHub or Gitea.

mod answer;
pub mod body;
mod detect;
mod gitea;
mod github;
mod head;
mod local;
mod own_job;
mod protection;
mod pull;
mod rate_limit;

use git_gate_core::Result;
use git_gate_core::ci::CiAttempt;
use git_gate_core::green::Green;
use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::people::ReviewComment;
use git_gate_core::policy::MergeMethod;
use git_gate_core::protection::Protection;
use git_gate_repo::Repo;
use git_gate_repo::landing::NewCommits;

pub use crate::answer::{FailedCall, FailureCause};
pub use crate::detect::{ForgeKind, ForgeRepo, choose_remote, locate};
pub use crate::head::{fetch_head, pull_ref};
pub use crate::pull::{
    Comment, CommitStatus, JobLog, NewPull, PostedStatus, Pull, PullState, Readiness,
};

/// A merge that may go ahead.
#[derive(Clone, Copy, Debug)]
pub struct AllowedMerge<'a> {
    pub green: &'a Green,
    pub pull: &'a Pull,
    pub commits: &'a NewCommits,
}

/// What became of a merge, as read back afterwards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeOutcome {
    Merged { head: CommitId, commit: Option<CommitId> },
    Queued,
    NotMerged,
}

/// Names a merge that the forge carries out in the background.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MergeTicket(String);

pub enum MergeProgress {
    Pending,
    /// It was merged or queued, and the pull request says the rest.
    Ended,
    Failed(String),
}

/// How a branch is brought up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Merge,
    Rebase,
}

/// The forge names the head, the base and the checks. The diff and the base's tip come from git.
pub trait Forge: Send + Sync {
    fn pull(&self, number: PrNumber) -> Result<Pull>;

    /// In one request, and with all that [`Self::readiness`] needs. Empty if the forge cannot do that.
    fn pulls(&self, _numbers: &[PrNumber]) -> Result<Vec<Pull>> {
        Ok(Vec::new())
    }

    /// Newest first. With a branch, only those from a branch of that name, forks included.
    fn open_pulls(&self, branch: Option<&BranchName>) -> Result<Vec<Pull>>;

    /// Every attempt of every check on exactly this commit.
    fn checks(&self, head: &CommitId) -> Result<Vec<CiAttempt>>;

    /// The logs of the checks on `head` that [`git_gate_core::ci::Ci::failed`] names. A fault that may
    /// pass is an error, and not a missing log.
    fn failed_logs(&self, head: &CommitId, failed: &[String]) -> Result<Vec<JobLog>>;

    /// The checks of its head, and its reviews by people with write access.
    fn readiness(&self, pull: &Pull) -> Result<Readiness>;

    /// The comments on the diff in unresolved threads, from people with write access.
    fn unresolved_comments(&self, number: PrNumber) -> Result<Vec<ReviewComment>>;

    /// The branch must have been pushed.
    fn open_pull(&self, pull: &NewPull<'_>) -> Result<Pull>;

    /// The forge may do it later. The next head may be someone else's push, and is judged like any other.
    fn update_branch(&self, pull: &Pull, how: Update) -> Result<(), FailedCall>;

    fn set_base(&self, number: PrNumber, base: &BranchName) -> Result<()>;

    /// As read within the last minutes.
    fn protection(&self, base: &BranchName) -> Result<Protection>;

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

    /// The newest status that [`Self::publish_status`] set, from any clone.
    fn posted_status(&self, _head: &CommitId) -> Result<Option<PostedStatus>> {
        Ok(None)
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
    fn merge(
        &self,
        repo: &Repo,
        landing: AllowedMerge<'_>,
    ) -> Result<Option<MergeTicket>, FailedCall>;

    fn merge_progress(&self, _number: PrNumber, _ticket: &MergeTicket) -> Result<MergeProgress> {
        Ok(MergeProgress::Ended)
    }
}

/// A commit message's first line, and the rest.
fn title_and_body(message: &str) -> (&str, &str) {
    let (title, body) = message.split_once('\n').unwrap_or((message, ""));
    (title, body.trim())
}

/// The title, if it is not left to the forge, and the body of the commit that a forge will write.
fn commit_text(repo: &Repo, landing: AllowedMerge<'_>) -> Result<(Option<String>, String)> {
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
pub fn connect(location: Option<&ForgeRepo>) -> Result<Box<dyn Forge>> {
    match location {
        None => Ok(Box::new(local::Local)),
        Some(location @ ForgeRepo { kind: ForgeKind::Github, .. }) => {
            Ok(Box::new(github::Github::new(location)))
        }
        Some(location @ ForgeRepo { kind: ForgeKind::Gitea, .. }) => {
            Ok(Box::new(gitea::Gitea::new(location)))
        }
    }
}
