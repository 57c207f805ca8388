//! Replays a change's commits on a new parent, without a checkout.

use git_gate_core::Result;
use git_gate_core::id::{CommitId, TreeId};

use super::own_commits::{self, Commit};
use super::{NewCommits, commit_as};
use crate::Repo;
use crate::history::MergedTree;

/// Each commit with the tree that it gets. `None` if the change holds a merge, a commit conflicts,
/// or the last tree is not the one that must land.
pub(super) fn plan(repo: &Repo, new: &NewCommits) -> Result<Option<Vec<(Commit, TreeId)>>> {
    let (mut steps, mut tree) = (Vec::new(), repo.tree_of(&new.parent)?);
    for commit in own_commits::list(repo, new)? {
        let [old_parent] = commit.parents.as_slice() else { return Ok(None) };
        let old_tree = repo.tree_of(old_parent)?;
        let next = if old_tree == tree {
            commit.tree.clone()
        } else {
            // Both sides get the same parent, which makes that parent the merge base.
            let so_far = repo.scratch_commit(&tree, &[old_parent])?;
            let MergedTree::Clean(next) = repo.merge_tree(&so_far, &commit.id)? else {
                return Ok(None);
            };
            next
        };
        // Like `git rebase`, drop a commit whose changes the base has already.
        if next != tree || commit.tree == old_tree {
            steps.push((commit, next.clone()));
        }
        tree = next;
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
        commit_as(repo, Some(&commit.author), tree, &tip, &commit.message)
    })
}
