//! Replays a change's commits on a new parent, without a checkout.

use git_gate_core::Result;
use git_gate_core::id::{CommitId, TreeId};

use super::own_commits::{self, Commit};
use super::{NewCommits, commit_as};
use crate::Repo;

/// Each commit with the tree that it gets. `None` if the change holds a merge, a commit conflicts,
/// or the last tree is not the one that must land.
pub(super) fn plan(repo: &Repo, new: &NewCommits) -> Result<Option<Vec<(Commit, TreeId)>>> {
    let (mut steps, mut tree) = (Vec::new(), repo.tree_of(&new.parent)?);
    let mut regenerated = Vec::new();
    for commit in own_commits::list(repo, new)? {
        let [old_parent] = commit.parents.as_slice() else { return Ok(None) };
        let old_tree = repo.tree_of(old_parent)?;
        let earlier = regenerated.len();
        let next = if old_tree == tree {
            commit.tree.clone()
        } else {
            // Both sides get the same parent, which makes that parent the merge base.
            let so_far = repo.scratch_commit(&tree, &[old_parent])?;
            let merged = new.resolver.merge(repo, &so_far, &commit.id)?;
            regenerated.extend(merged.to_regenerate().map(str::to_owned));
            let Some(next) = merged.outcome.clean() else { return Ok(None) };
            next.clone()
        };
        // Like `git rebase`, drop a commit whose changes the base has already.
        if next != tree || commit.tree == old_tree || regenerated.len() > earlier {
            steps.push((commit, next.clone()));
        }
        tree = next;
    }
    // The commands ran once, for the whole change, so the last commit gets what they wrote.
    if let (Some((_, last)), false) = (steps.last_mut(), regenerated.is_empty()) {
        let differing = repo.paths_between(&new.tree, &repo.scratch_commit(&tree, &[])?)?;
        let is_generated =
            |path: &String| new.resolver.regenerate.iter().any(|it| it.paths.matches(path));
        if differing.iter().all(is_generated) {
            (*last, tree) = (new.tree.clone(), new.tree.clone());
        }
    }
    Ok((tree == new.tree).then_some(steps))
}

/// A commit that is on the right parent already stays as it is, with its signature.
pub(super) fn write(
    repo: &Repo,
    parent: &CommitId,
    steps: &[(Commit, TreeId)],
) -> Result<CommitId> {
    steps.iter().try_fold(parent.clone(), |tip, (commit, tree)| {
        if commit.parents.contains(&tip) && commit.tree == *tree {
            return Ok(commit.id.clone());
        }
        commit_as(repo, Some(&commit.author), tree, &[&tip], &commit.message)
    })
}
