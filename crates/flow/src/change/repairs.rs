//! Tells whether an author has thrown the implementer's repairs away.

use std::collections::BTreeSet;

use git_gate_core::Result;
use git_gate_core::anchor::words;
use git_gate_core::id::CommitId;
use git_gate_core::ledger::Ledger;
use git_gate_repo::Repo;
use git_gate_repo::diff::{DiffLine, FileDiff};
use git_gate_repo::landing::REPAIR_TRAILER;

/// Whether there were repairs, and `head` has nothing of any. In doubt, it has something.
pub(crate) fn lacks_the_repairs(repo: &Repo, ledger: &Ledger, head: &CommitId) -> bool {
    let repairs = ledger.attempts.all.iter().filter_map(|it| Some((&it.from, &it.work()?.head)));
    let mut repairs = repairs.peekable();
    repairs.peek().is_some()
        && repairs.all(|(from, repair)| {
            from.as_ref().is_some_and(|from| is_kept(repo, from, repair, head) == Ok(false))
        })
}

/// A rebase keeps its message, and an amend or a squash keeps its lines.
fn is_kept(repo: &Repo, from: &CommitId, repair: &CommitId, head: &CommitId) -> Result<bool> {
    let (own, messages) = (repo.messages(&[from], repair)?, repo.messages(&[from], head)?);
    let is_its = |it: &String| it.contains(REPAIR_TRAILER) || own.contains(it);
    if repo.contains(head, repair)? || messages.iter().any(is_its) {
        return Ok(true);
    }
    let landed = repo.diff(from, head)?;
    let landed_lines = BTreeSet::from_iter(landed.files().flat_map(lines));
    Ok(repo.diff(from, repair)?.files().any(|file| {
        let mut own = lines(file);
        // The author's own fix may replace the same lines.
        if own.iter().any(|(is_added, _)| *is_added) {
            own.retain(|(is_added, _)| *is_added);
        }
        match own.is_empty() {
            true => file.paths().any(|path| landed.paths().any(|it| it == path)),
            false => !own.is_disjoint(&landed_lines),
        }
    }))
}

/// Whether each is added, and its words.
fn lines(file: FileDiff<'_>) -> BTreeSet<(bool, String)> {
    let lines = file.lines().filter_map(|line| match line {
        DiffLine::Added { text, .. } => Some((true, text)),
        DiffLine::Removed { text } => Some((false, text)),
        DiffLine::Note(_) => None,
    });
    let lines = lines.map(|(it, text)| (it, words(&String::from_utf8_lossy(text)).collect()));
    lines.filter(|(_, words): &(_, String)| !words.is_empty()).collect()
}
