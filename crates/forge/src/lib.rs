//! The places where a change lands: a local branch, GitHub or Gitea.

mod detect;
mod gitea;
mod github;
mod local;
mod own_job;
mod pull;

use git_gate_core::Result;
use git_gate_core::ci::Attempt;
use git_gate_core::green::Green;
use git_gate_core::id::{BranchName, CommitId, PrNumber, TreeId};
use git_gate_core::ledger::MergeAttempt;
use git_gate_core::policy::MergeMethod;
use git_gate_repo::Repo;

pub use crate::detect::{Kind, Location, choose_remote, locate};
pub use crate::pull::{CommitStatus, Pull, PullState};

/// A merge that may go ahead.
#[derive(Clone, Copy, Debug)]
pub struct Landing<'a> {
    pub green: &'a Green,
    pub method: MergeMethod,
    /// `None` where there is no forge.
    pub pull: Option<&'a Pull>,
    pub tree: &'a TreeId,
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

    /// The bodies, oldest first.
    fn comments(&self, number: PrNumber) -> Result<Vec<String>>;

    fn comment(&self, number: PrNumber, body: &str) -> Result<()>;

    fn set_body(&self, number: PrNumber, body: &str) -> Result<()>;

    /// A forge takes the commit as a label, not a guard: check the head before and after.
    fn approve(&self, number: PrNumber, head: &CommitId, body: &str) -> Result<()>;

    /// Sets the commit status named [`git_gate_core::ci::OWN_STATUS`].
    fn publish_status(
        &self,
        head: &CommitId,
        status: CommitStatus,
        description: &str,
    ) -> Result<()>;

    /// Writes the commit that will land, where that is the gate's to do. Moves no ref.
    fn prepare(&self, _repo: &Repo, _landing: Landing<'_>) -> Result<Option<CommitId>> {
        Ok(None)
    }

    /// Merges, pinned to the green head. Only [`Self::outcome`] says whether it happened.
    fn merge(&self, repo: &Repo, landing: Landing<'_>, prepared: Option<&CommitId>) -> Result<()>;

    fn outcome(
        &self,
        _repo: &Repo,
        pull: Option<PrNumber>,
        _attempt: &MergeAttempt,
    ) -> Result<Outcome> {
        pull.map_or(Ok(Outcome::NotMerged), |number| Ok(self.pull(number)?.outcome()))
    }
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
