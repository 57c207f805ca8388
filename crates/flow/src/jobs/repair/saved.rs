//! Takes an implementer's work out of its worktree, so that no reset loses it.

use std::path::PathBuf;

use git_gate_core::id::{CommitId, Digest};
use git_gate_core::key::Key;
use git_gate_core::ledger::Problem;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files;
use git_gate_repo::history::MergedTree;
use git_gate_repo::landing::{MessageSource, REPAIR_TRAILER, without_skipping_ci};
use git_gate_repo::worktree::{LeftWork, Slot, Worktree, hidden_place};

use super::RepairStart;
use super::check::failed;
use crate::change::Change;
use crate::change::cleanup::{repair_ref, take_work};
use crate::jobs::regenerate;

/// Saves what has changed inside submodules as a patch, unless it is what `setup` left.
pub(super) fn keep_submodules(
    change: &Change<'_>,
    worktree: &Worktree,
    as_set_up: &[u8],
) -> Result<Option<PathBuf>> {
    let patch = worktree.changes_in_submodules()?;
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
    let name = repair_ref(commit);
    change.project.repo.set_ref(&name, commit).map(|()| name)
}

/// The brackets set it apart in a list, where the message is shown on one line.
pub(super) fn naming(kept: &str, refusal: Refusal) -> Refusal {
    Refusal { message: format!("{refusal}\n(the repair is kept as {kept})"), ..refusal }
}

pub(super) fn rescue(change: &Change<'_>) -> Result<()> {
    let (repo, head) = (&change.project.repo, &change.range.head);
    let is_ours = |it: &Worktree| it.label.slot == Slot::Implementer;
    let Some(worktree) = repo.worktrees_of(&change.ledger.id)?.into_iter().find(is_ours) else {
        return Ok(());
    };
    let note = |kept: &str| {
        change.request.console.note(&format!("what an earlier implementer left is kept as {kept}"));
    };
    // One that is half made, or that git cannot read, holds nothing that could be saved.
    if let Ok(Some(patch)) = keep_submodules(change, &worktree, &[]) {
        note(&patch.display().to_string());
    }
    let left = take_work(repo, &worktree, &change.project.policy.keep, change.request.console);
    let Ok(tip) = left.and_then(|left| left.commit_to_keep(repo)) else { return Ok(()) };
    let tree = repo.tree_of(&tip)?;
    let kept = repo.refs_under("refs/gate/repairs")?;
    let is_kept = |name: &String| {
        repo.resolve(name).ok().flatten().is_some_and(|it| repo.tree_of(&it).as_ref() == Ok(&tree))
    };
    let made = change.ledger.attempts.all.iter().filter_map(|it| Some(&it.work()?.head));
    let mut repairs = change.ledger.repairs.iter().map(|it| &it.head).chain(made);
    let is_delivered = repairs.any(|it| repo.tree_of(it).as_ref() == Ok(&tree));
    if !repo.contains(head, &tip)? && !is_delivered && !kept.iter().any(is_kept) {
        note(&keep(change, &tip)?);
    }
    Ok(())
}

/// The implementer's commits, and one for the rest. That finishes a merge, too. With it comes the
/// reason why it must not be used, if there is one.
pub(super) fn take(
    change: &Change<'_>,
    worktree: &Worktree,
    message: &str,
) -> Result<(CommitId, Option<Refusal>)> {
    let repo = &change.project.repo;
    let left = take_work(repo, worktree, &change.project.policy.keep, change.request.console)?;
    let head = repo.recommit(&left.head, &left.made, message)?;
    let loses_lines = left.overwritten.first().map(|path| {
        let (copy, path) = (hidden_place(path), path.display());
        let moved = format!("which was moved to {}: only that copy may be edited", copy.display());
        failed(change, format!("the implementer wrote {path}, {moved}"))
    });
    Ok((LeftWork { head, ..left }.commit(repo, message)?, loses_lines))
}

/// A commit that merges the base, which must merge cleanly, into the head.
pub(super) fn merge_the_base(change: &Change<'_>) -> Result<CommitId> {
    let (repo, range) = (&change.project.repo, &change.range);
    let MergedTree::Clean(tree) = regenerate::merge_into(change, &range.base_tip)? else {
        let message = format!("it now conflicts with {}", range.identity.base);
        return Err(change.again(Code::RepairFailed, message).passing());
    };
    repo.commit_tree(
        &tree,
        &[&range.head, &range.base_tip],
        &message(change, &Problem::Conflict, RepairStart::InMerge)?,
    )
}

/// As the hooks leave it.
pub(super) fn message(
    change: &Change<'_>,
    problem: &Problem,
    start: RepairStart,
) -> Result<String> {
    let (repo, ledger, range) = (&change.project.repo, &change.ledger, &change.range);
    let said = match problem {
        Problem::Blockers => {
            let line = |key: &Key| format!("\n- {}", text::line(key.as_str()));
            let keys: String = ledger.open_keys().iter().map(line).collect();
            format!("Repair the blockers of review round {}\n{keys}", ledger.round.number)
        }
        Problem::Conflict => {
            format!("Merge branch '{}' into {}", range.identity.base, change.branch())
        }
        Problem::Verification => "Repair the failed verification".to_owned(),
        Problem::Ci => "Repair the failed CI checks".to_owned(),
        Problem::ChangesRequested(_) => "Make the requested changes".to_owned(),
    };
    let message = format!("{said}\n\n{REPAIR_TRAILER}\n");
    let source =
        if start == RepairStart::InMerge { MessageSource::Merge } else { MessageSource::Message };
    // A hook that wants subjects of some form has accepted the branch's own.
    repo.accepted_message(&message, source).or_else(|_| {
        let own = repo.messages(&range.excluded(), &range.head)?.pop().unwrap_or_default();
        let subject = without_skipping_ci(own.lines().next().unwrap_or_default());
        repo.accepted_message(&format!("{subject}\n\n{message}"), source).map_err(|refused| {
            refused.with_hint(format!(
                "let that hook accept `{REPAIR_TRAILER}` commits, or repair by hand"
            ))
        })
    })
}
