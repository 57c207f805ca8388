//! Takes an implementer's work out of its worktree, so that no reset loses it.

use std::path::PathBuf;

use git_gate_core::id::{CommitId, Digest};
use git_gate_core::{Result, text};
use git_gate_repo::files;
use git_gate_repo::worktree::{Slot, Worktree};

use crate::change::Change;

/// Saves what has changed inside submodules as a patch, unless it is what `setup` left.
pub(super) fn keep_submodules(
    change: &Change<'_>,
    worktree: &Worktree,
    as_set_up: &[u8],
) -> Result<Option<PathBuf>> {
    let patch = worktree.changes_in_submodules(&change.span.head)?;
    if patch == as_set_up {
        return Ok(None);
    }
    let path = change
        .project
        .repo
        .gate_dir()
        .join(format!("repairs/{}.patch", Digest::of(&patch).short()));
    files::write(&path, patch).map(|()| Some(path))
}

pub(super) fn keep(change: &Change<'_>, commit: &CommitId) -> Result<String> {
    let name = format!("refs/gate/repairs/{}", commit.short());
    change.project.repo.set_ref(&name, commit).map(|()| name)
}

pub(super) fn rescue(change: &Change<'_>) -> Result<()> {
    let (repo, head) = (&change.project.repo, &change.span.head);
    let is_ours =
        |it: &Worktree| it.label.ledger == change.ledger.id && it.label.slot == Slot::Implementer;
    let Some(worktree) = repo.gate_worktrees()?.into_iter().find(is_ours) else { return Ok(()) };
    let note = |kept: &str| {
        change.request.console.note(&format!("what an earlier implementer left is kept as {kept}"));
    };
    // One that is half made, or that git cannot read, holds nothing that could be saved.
    if let Ok(Some(patch)) = keep_submodules(change, &worktree, &[]) {
        note(&patch.display().to_string());
    }
    let Ok(tip) = commit_the_rest(change, &worktree) else { return Ok(()) };
    let tree = repo.tree_of(&tip)?;
    let kept = repo.refs_under("refs/gate/repairs")?;
    let is_kept = |name: &String| {
        repo.resolve(name).ok().flatten().is_some_and(|it| repo.tree_of(&it).as_ref() == Ok(&tree))
    };
    let is_delivered =
        change.ledger.repairs.iter().any(|it| repo.tree_of(&it.head).as_ref() == Ok(&tree));
    if !repo.contains(head, &tip)? && !is_delivered && !kept.iter().any(is_kept) {
        note(&keep(change, &tip)?);
    }
    Ok(())
}

pub(super) fn commit_the_rest(change: &Change<'_>, worktree: &Worktree) -> Result<CommitId> {
    let (repo, tip) = (&change.project.repo, worktree.head()?);
    let tree = worktree.stage_all(&change.project.policy.keep)?;
    if tree == repo.tree_of(&tip)? {
        return Ok(tip);
    }
    let keys: String = change
        .ledger
        .open_keys()
        .iter()
        .map(|key| format!("- {}\n", text::line(key.as_str())))
        .collect();
    let round = change.ledger.generation.number;
    repo.commit_tree(
        &tree,
        &[&tip],
        &format!("Repair the blockers of review round {round}\n\n{keys}"),
    )
}
