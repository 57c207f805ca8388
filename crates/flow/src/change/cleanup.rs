//! What an open change keeps on disk, and removing it once the change has ended.

use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, LedgerId};
use git_gate_core::ledger::Ledger;
use git_gate_repo::worktree::Worktree;
use git_gate_repo::{Repo, files};
use serde::Serialize;

use super::pull_ref;
use crate::Console;

pub(crate) const KEEP: &str = "refs/gate/keep";

#[derive(Debug, Default, Serialize)]
pub struct Removed {
    /// Changes that were found to have been merged by other means.
    pub merged: Vec<String>,
    pub worktrees: Vec<PathBuf>,
    /// Worktrees that hold someone's work, or that this command runs in.
    pub spared: Vec<PathBuf>,
    pub refs: Vec<String>,
    pub logs: Vec<PathBuf>,
}

pub(crate) fn keep(repo: &Repo, ledger: &Ledger, head: &CommitId) -> Result<()> {
    repo.set_ref(&format!("{KEEP}/{}/{head}", ledger.id), head)
}

pub(crate) fn logs_dir(repo: &Repo, ledger: &Ledger) -> PathBuf {
    repo.gate_dir().join("logs").join(ledger.id.as_str())
}

/// The folder that reviewers know as `GIT_GATE_TRUSTED`.
pub(crate) fn trusted_dir(repo: &Repo, id: &LedgerId) -> Result<PathBuf> {
    Ok(repo.worktrees_dir()?.join(format!("gate-{id}-trusted")))
}

/// Logs stay until `gc`, since the last report names them. A failure is only worth a note.
pub(crate) fn tidy_after(repo: &Repo, ledger: &Ledger, console: &dyn Console) {
    let tidy = || {
        let worktrees =
            repo.gate_worktrees()?.into_iter().filter(|it| it.label.ledger == ledger.id);
        remove_worktrees(repo, worktrees, &mut Removed::default())?;
        files::remove_dir(&trusted_dir(repo, &ledger.id)?)?;
        let mut refs = repo.refs_under(&format!("{KEEP}/{}", ledger.id))?;
        refs.extend(ledger.change().pr().map(pull_ref));
        repo.delete_refs(&refs)
    };
    if let Err(failed) = tidy() {
        console.note(&format!("some leftovers remain ({failed}); `git gate gc` removes them"));
    }
}

pub(crate) fn remove_worktrees(
    repo: &Repo,
    worktrees: impl IntoIterator<Item = Worktree>,
    removed: &mut Removed,
) -> Result<()> {
    for worktree in worktrees {
        if repo.work_dir() == Some(&worktree.path) || worktree.holds_work()? {
            removed.spared.push(worktree.path);
        } else {
            repo.remove_worktree(&worktree)?;
            removed.worktrees.push(worktree.path);
        }
    }
    Ok(())
}
