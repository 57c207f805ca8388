//! Refs that say what was done to a pull request's head on the forge, so that every run knows it.

use git_gate_core::Result;
use git_gate_core::id::CommitId;
use git_gate_core::ledger::Ledger;
use git_gate_repo::Repo;

/// By ledger. They go when the change ends.
pub(crate) const NOTES: &str = "refs/gate/forge";

/// The heads that the forge was asked to rebase. They stay when the change has ended.
const REBASED: &str = "refs/gate/rebased";

#[derive(Clone, Copy)]
pub(crate) enum HeadNote {
    /// The gate asked for an update of this head.
    Updated,
    /// The pull request had this head when its base was changed.
    NewBase,
}

impl HeadNote {
    pub fn name(self, ledger: &Ledger, head: &CommitId) -> String {
        let kind = match self {
            Self::Updated => "updated",
            Self::NewBase => "new-base",
        };
        format!("{NOTES}/{}/{kind}/{head}", ledger.id)
    }

    pub fn is_on(self, repo: &Repo, ledger: &Ledger, head: &CommitId) -> Result<bool> {
        Ok(repo.resolve(&self.name(ledger, head))?.is_some())
    }
}

pub(crate) fn rebased_ref(head: &CommitId) -> String {
    format!("{REBASED}/{head}")
}

/// Whether a local branch at `tip` holds only commits that the forge was asked to rebase.
/// The pull request may have lost some of them since.
pub(crate) fn was_rebased(repo: &Repo, tip: &CommitId) -> Result<bool> {
    let holders = repo.git().args(["for-each-ref", "--contains", tip.as_str(), REBASED]).text()?;
    Ok(!holders.is_empty())
}

/// Whether a local branch at `tip` has no work that the pull request at `head` lacks.
pub(crate) fn has_nothing_beyond(repo: &Repo, tip: &CommitId, head: &CommitId) -> Result<bool> {
    Ok(tip == head || repo.contains(head, tip)? || repo.has_copies_of(head, tip)?)
}
