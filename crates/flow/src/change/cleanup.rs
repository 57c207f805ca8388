//! What an open change keeps on disk, and removing it once the change has ended.

use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, LedgerId};
use git_gate_core::ledger::{Kind, Ledger};
use git_gate_core::machine::State;
use git_gate_repo::store::Store;
use git_gate_repo::worktree::{LeftWork, Slot, Worktree};
use git_gate_repo::{Repo, files};
use schemars::JsonSchema;
use serde::Serialize;

use super::updates::NOTES;
use super::{Change, pull_ref};
use crate::Console;

pub(crate) const KEEP: &str = "refs/gate/keep";

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Removed {
    /// Changes that were found to have been merged by other means.
    pub merged: Vec<String>,
    pub worktrees: Vec<PathBuf>,
    /// Worktrees that hold someone's work, or that this command runs in.
    pub spared: Vec<PathBuf>,
    pub refs: Vec<String>,
    pub logs: Vec<PathBuf>,
}

pub(crate) fn kept_ref(ledger: &Ledger, head: &CommitId) -> String {
    format!("{KEEP}/{}/{head}", ledger.id)
}

pub(crate) fn keep(repo: &Repo, ledger: &Ledger, head: &CommitId) -> Result<()> {
    // A head that another clone reviewed may not have come with its ledger.
    if repo.has_commit(head)? { repo.set_ref(&kept_ref(ledger, head), head) } else { Ok(()) }
}

/// Where a repair that is not on its branch is kept.
pub(crate) fn repair_ref(commit: &CommitId) -> String {
    format!("refs/gate/repairs/{}", commit.short())
}

/// Takes what an implementer has left, and keeps what it had stashed or put on another branch.
pub(crate) fn take_work(
    repo: &Repo,
    worktree: &Worktree,
    kept_folders: &[String],
    console: &dyn Console,
) -> Result<LeftWork> {
    let left = worktree.take_work(repo, kept_folders)?;
    for commit in &left.set_aside {
        let name = repair_ref(commit);
        repo.set_ref(&name, commit)?;
        console.note(&format!("a stash or a branch of the implementer is kept as {name}"));
    }
    Ok(left)
}

pub(crate) fn logs_dir(repo: &Repo, ledger: &Ledger) -> PathBuf {
    repo.gate_dir().join("logs").join(ledger.id.as_str())
}

/// Linters' findings on merge bases. It is only a cache.
pub(crate) fn baselines_dir(repo: &Repo) -> PathBuf {
    repo.gate_dir().join("baselines")
}

/// The folder that reviewers know as `GIT_GATE_TRUSTED`.
pub(crate) fn trusted_dir(repo: &Repo, id: &LedgerId) -> Result<PathBuf> {
    Ok(repo.worktrees_dir()?.join(format!("gate-{id}-trusted")))
}

/// Logs stay until `gc`, since the last report names them. A failure is only worth a note.
pub(super) fn after_ending(
    repo: &Repo,
    ledger: &Ledger,
    kept_folders: &[String],
    console: &dyn Console,
) {
    let tidy = || {
        let worktrees = repo.worktrees_of(&ledger.id)?;
        remove_worktrees(repo, worktrees, kept_folders, console, &mut Removed::default())?;
        // With no folder to keep, a shared worktree saves the next change no build.
        if kept_folders.is_empty() && !Store::new(repo).may_hold_open()? {
            empty_pool(repo, &mut Removed::default())?;
        }
        files::remove_dir(&trusted_dir(repo, &ledger.id)?)?;
        let mut refs = repo.refs_under(&format!("{KEEP}/{}", ledger.id))?;
        if let Some(number) = ledger.change().pr() {
            refs.push(pull_ref(number));
            refs.extend(repo.refs_under(&format!("{NOTES}/{}", ledger.id))?);
        }
        repo.delete_refs(&refs)
    };
    if let Err(failed) = tidy() {
        console
            .note(&format!("some worktrees or refs remain ({failed}); `git gate gc` removes them"));
    }
}

/// Each is a whole checkout, so a run of many changes does not keep them until the changes land.
/// A tool's stays, since it may hold a build, and so does one in which a person may be working.
pub(crate) fn remove_reviewers_worktrees(
    Change { project, ledger, request, .. }: &Change<'_>,
) -> Result<()> {
    if ledger.state != State::GatesClear {
        return Ok(());
    }
    let mut worktrees = project.repo.worktrees_of(&ledger.id)?;
    worktrees.retain(|it| {
        let Slot::Review(gate) = &it.label.slot else { return false };
        let mut reviewers = project.policy.reviewers.get(gate).into_iter().flatten();
        ledger.rules.gates.get(gate).is_some_and(|it| it.kind == Kind::Reviewer)
            && reviewers.all(|it| !it.route.is_outside())
    });
    remove_worktrees(&project.repo, worktrees, &[], request.console, &mut Removed::default())
}

pub(crate) fn remove_worktrees(
    repo: &Repo,
    worktrees: impl IntoIterator<Item = Worktree>,
    kept_folders: &[String],
    console: &dyn Console,
    removed: &mut Removed,
) -> Result<()> {
    for worktree in worktrees {
        if repo.work_dir() == Some(&worktree.path)
            || worktree.holds_work()?
            || save_edits(repo, &worktree, kept_folders, console).is_err()
        {
            removed.spared.push(worktree.path);
        } else {
            repo.remove_worktree(&worktree)?;
            removed.worktrees.push(worktree.path);
        }
    }
    Ok(())
}

/// An implementer that was interrupted may have left edits that are nowhere else.
fn save_edits(
    repo: &Repo,
    worktree: &Worktree,
    kept_folders: &[String],
    console: &dyn Console,
) -> Result<()> {
    if worktree.label.slot != Slot::Implementer || !worktree.path.exists() {
        return Ok(());
    }
    let left = take_work(repo, worktree, kept_folders, console)?;
    let own = format!("{KEEP}/{}", worktree.label.ledger);
    let known =
        repo.git().args(["for-each-ref", "--format=%(tree)", &own, "refs/gate/repairs"]).text()?;
    if known.lines().any(|it| it == left.tree.as_str()) {
        return Ok(());
    }
    let tip = left.commit_to_keep(repo)?;
    let name = repair_ref(&tip);
    repo.set_ref(&name, &tip)?;
    console.note(&format!("the edits of an interrupted implementer are kept as {name}"));
    Ok(())
}

/// For when no change is open. One that a run is using stays.
pub(crate) fn empty_pool(repo: &Repo, removed: &mut Removed) -> Result<()> {
    for worktree in repo.gate_worktrees()? {
        if let Slot::Pool(number) = worktree.label.slot
            && repo.work_dir() != Some(&worktree.path)
            && let Some(_lock) = repo.try_pool(number, "git gate gc")?
        {
            repo.remove_worktree(&worktree)?;
            removed.worktrees.push(worktree.path);
        }
    }
    Ok(())
}
