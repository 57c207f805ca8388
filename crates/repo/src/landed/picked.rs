//! Finds commits from the middle of a branch that were cherry-picked onto the base.

use git_gate_core::Result;
use git_gate_core::id::CommitId;
use git_gate_core::patches::{self, Patch};

use super::{Own, Search};

impl<'a> Search<'a> {
    /// Those of `left` that one of the base's commits since `start` repeats.
    pub(super) fn picked(
        &self,
        left: &[&'a Own],
        start: &CommitId,
        (theirs, their_patches): (&[CommitId], &[Patch]),
    ) -> Result<Vec<&'a Own>> {
        let mut picked = Vec::new();
        for own in left.iter().filter(|it| it.parents.len() == 1) {
            let is_alike = |(_, patch): &(_, &Patch)| patches::are_alike(&own.patch, patch);
            let Some((their, _)) = theirs.iter().zip(their_patches).rfind(is_alike) else {
                continue;
            };
            let mut is_new = !self.repo.contains(self.head, their)?;
            for merge in &self.found {
                is_new = is_new && !self.repo.contains(&merge.commit, their)?;
            }
            if is_new && self.adds_nothing(own, their)? && !self.adds_nothing(own, start)? {
                picked.push(*own);
            }
        }
        Ok(picked)
    }

    /// A later edit of a picked line conflicts with the pick. The head brings the pick with it, so
    /// `base` can do without.
    pub(super) fn without_conflicting(&self, picked: &[&Own], base: CommitId) -> Result<CommitId> {
        let repo = self.repo;
        if picked.is_empty() || repo.merge_tree(&base, self.head)?.clean().is_some() {
            return Ok(base);
        }
        let mut without = base.clone();
        for own in picked.iter().rev() {
            let revert = repo.scratch_commit(&repo.tree_of(&own.parents[0])?, &[&own.id])?;
            if let Some(tree) = repo.apply_onto(&without, &own.id, &revert)?.clean() {
                without = repo.scratch_commit(tree, &[&base])?;
            }
        }
        Ok(if repo.merge_tree(&without, self.head)?.clean().is_some() { without } else { base })
    }

    /// Whether a cherry-pick of `own` would leave `onto` as it is.
    pub(super) fn adds_nothing(&self, own: &Own, onto: &CommitId) -> Result<bool> {
        let Some(parent) = own.parents.first() else { return Ok(false) };
        let applied = self.repo.apply_onto(onto, parent, &own.id)?;
        Ok(applied.clean() == Some(&self.repo.tree_of(onto)?))
    }
}
