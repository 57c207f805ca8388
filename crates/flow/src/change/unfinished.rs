//! Finds out whether `land` should leave a change to its author.

use std::path::Path;

use git_gate_core::Result;
use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::ledger::Unfinished;
use git_gate_core::next::Takes;
use git_gate_repo::Repo;

use super::Change;

impl Change<'_> {
    pub(crate) fn unfinished(&self, takes: Takes) -> Result<Option<Unfinished>> {
        let (repo, head, branch) =
            (&self.project.repo, &self.range.head, self.range.identity.own_branch());
        let local_tip = branch.map_or(Ok(None), |it| repo.resolve(&it.to_ref()))?;
        self.ledger.unfinished(takes, (head, local_tip.as_ref()), || signs(repo, head, branch))
    }
}

/// What shows that its author is still at work.
pub(crate) fn signs(
    repo: &Repo,
    head: &CommitId,
    branch: Option<&BranchName>,
) -> Result<Option<Unfinished>> {
    let by_subject = Unfinished::of_subject(&repo.subject(head)?);
    let (None, Some(branch)) = (&by_subject, branch) else { return Ok(by_subject) };
    match repo.checkout_of(branch)? {
        Some(checkout) => edits_in(repo, &checkout),
        None => Ok(repo.is_being_rebased(&branch.to_ref())?.then_some(Unfinished::Rebasing)),
    }
}

pub(crate) fn edits_in(repo: &Repo, checkout: &Path) -> Result<Option<Unfinished>> {
    let has_edits = repo.has_tracked_changes_in(checkout)?;
    Ok(has_edits.then(|| Unfinished::Edits(checkout.display().to_string())))
}
