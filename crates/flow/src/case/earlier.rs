//! Finds the ledger that a new change carries on, so that a new name is no second draw.

use git_gate_core::Result;
use git_gate_core::id::BranchName;
use git_gate_core::ledger::Ledger;
use git_gate_forge::PullState;

use super::Case;

impl Case<'_> {
    pub(super) fn earlier_ledger(&self) -> Result<Option<Ledger>> {
        let Some(branch) = self.change.span.identity.own_branch() else { return Ok(None) };
        let mut earlier = Vec::new();
        for ledger in self.site.store.list()?.into_iter().flatten() {
            if ledger.id != self.ledger.id && self.carries_on(&ledger, branch)? {
                earlier.push(ledger);
            }
        }
        Ok(earlier.into_iter().max_by_key(|ledger| ledger.updated))
    }

    fn carries_on(&self, other: &Ledger, branch: &BranchName) -> Result<bool> {
        let (repo, span) = (&self.site.repo, &self.change.span);
        let Some(its_branch) = other.identity.own_branch() else { return Ok(false) };
        if its_branch == branch {
            let Some(_) = self.change.pull else { return Ok(false) };
            let pull = other.change().pr().map(|number| self.forge.pull(number)).transpose()?;
            return Ok(pull.is_none_or(|pull| pull.state == PullState::Closed));
        }
        let Some(head) = other.head().filter(|_| other.identity.base == span.identity.base) else {
            return Ok(false);
        };
        // While its branch exists, work on top of it is another change in a stack.
        Ok(*head == span.head
            || other.change().pr().is_none()
                && repo.resolve(&its_branch.to_ref())?.is_none()
                && repo.contains(&span.head, head)?
                && !repo.contains(&span.merge_base, head)?)
    }

    /// A branch's own ledger would hide its pull request's from `status` and the hooks, and one
    /// whose branch is gone would stay open for ever.
    pub(super) fn retire(&self, mut earlier: Ledger) -> Result<()> {
        let branch = earlier.identity.own_branch().filter(|_| earlier.change().pr().is_none());
        let Some(branch) = branch.filter(|_| self.records()) else { return Ok(()) };
        let tracking = self.site.remote.iter().map(|remote| remote.tracking_ref(branch));
        for name in tracking.chain([branch.to_ref()]) {
            if branch != self.change.branch() && self.site.repo.resolve(&name)?.is_some() {
                return Ok(());
            }
        }
        let reason = format!("carried on in {}", self.ledger.change());
        self.site.store.update(&mut earlier, |draft| draft.close(&reason))
    }
}
