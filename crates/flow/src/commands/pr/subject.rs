//! The change that a verb is about, as it is now. Fetches nothing.

use git_gate_core::Result;
use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::{Identity, Ledger};
use git_gate_forge::Pull;

use crate::{Project, change, naming};

#[derive(Clone, Debug)]
pub struct Subject {
    pub identity: Identity,
    /// A pull request's is the forge's, whatever has not been pushed.
    pub head: CommitId,
    /// The tip of the change's branch in this clone.
    pub local: Option<CommitId>,
    pub pull: Option<Pull>,
}

impl Subject {
    /// The change that is named, or else this directory's.
    pub fn find(project: &Project, argument: Option<&str>) -> Result<Self> {
        Self::of(project, naming::named(&project.repo, argument)?)
    }

    pub(super) fn of(project: &Project, named: Option<ChangeId>) -> Result<Self> {
        Self::new(project, change::Subject::find(project, &*project.forge()?, named, None)?)
    }

    pub(super) fn of_pull(project: &Project, pull: Pull) -> Result<Self> {
        Self::new(project, change::Subject::pull(project, pull, false, None)?)
    }

    fn new(project: &Project, found: change::Subject) -> Result<Self> {
        let (head, local) = (found.head_to_review(project)?, found.local_tip(project)?);
        Ok(Self { identity: found.identity, head, local, pull: found.pull })
    }

    pub fn change(&self) -> &ChangeId {
        &self.identity.change
    }

    pub(super) fn branch(&self) -> &BranchName {
        self.identity.branch.as_ref().expect("a live change is on a branch")
    }

    /// Refuses any other head.
    pub fn at(self, head: &CommitId) -> Result<Self> {
        change::check_head(self.change(), head, &self.head).map(|()| self)
    }

    /// Until a pull request is gated, its review may be under its branch's name.
    pub fn ledger(&self, project: &Project) -> Result<Option<Ledger>> {
        let adopted = || change::adoptable_ledger(project, &self.identity);
        project.store.latest(self.change())?.map_or_else(adopted, |ledger| Ok(Some(ledger)))
    }
}
