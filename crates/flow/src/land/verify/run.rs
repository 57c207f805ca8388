//! Runs one verification on one commit, and records nothing.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use git_gate_core::Result;
use git_gate_core::green::command_digest;
use git_gate_core::id::{CommitId, Digest, TreeId};
use git_gate_core::ledger::Verification;
use git_gate_core::policy::NamedCommand;
use git_gate_repo::worktree::Slot;
use git_gate_repo::{Repo, files};

use crate::change::Change;
use crate::workspace::{Workspace, watched};

/// A tree, a command's digest, and whether it ran as a fork's code does.
type Key = (TreeId, Digest, bool);

/// Every result of this process. None is stored, since the machine may be the cause of a failure.
fn results() -> MutexGuard<'static, BTreeMap<Key, Verification>> {
    static RESULTS: Mutex<BTreeMap<Key, Verification>> = Mutex::new(BTreeMap::new());
    RESULTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn key(change: &Change<'_>, command: &NamedCommand, commit: &CommitId) -> Result<Key> {
    let (tree, policy) = (change.project.repo.tree_of(commit)?, &change.project.policy);
    Ok((tree, command_digest(command, policy), change.ledger.identity.fork))
}

/// Runs `command` on any commit. `change` gives the policy and the place for the log. If the commit
/// holds a fork's code, `change` must be that fork's, so that the command gets no secrets.
pub fn on_commit(
    change: &Change<'_>,
    command: &NamedCommand,
    commit: &CommitId,
) -> Result<Verification> {
    change.trust("verification")?;
    let key = key(change, command, commit)?;
    let workspace = Workspace::of(change)?;
    let attempt = workspace.attempt(&format!("verify-{}", command.name))?;
    let worktree = workspace.set_up_worktree(Slot::Verify, commit, &attempt)?;
    let ran =
        watched(workspace.console, command, || workspace.script(command, &worktree, &attempt))?;
    let log = ran.log.strip_prefix(change.project.repo.gate_dir()).ok();
    let verification = Verification {
        name: command.name.clone(),
        tree: key.0.clone(),
        command: key.1.clone(),
        passed: ran.ending.succeeded(),
        log: log.map(|log| log.to_string_lossy().into_owned()),
        duration_ms: ran.duration_ms,
        failure: None,
        flaky: false,
    };
    results().insert(key, verification.clone());
    Ok(verification)
}

/// The failed run of `command` on the tip of the change's base, or `None` if it passes there.
/// It runs only if this process has not run it on that tree yet.
pub fn base_failure(change: &Change<'_>, command: &NamedCommand) -> Result<Option<Verification>> {
    let base = &change.span.base_tip;
    let key = key(change, command, base)?;
    let known = results().get(&key).cloned();
    let name = format!("{} on {}", command.name, change.span.identity.base);
    let run = || on_commit(change, &NamedCommand { name, ..command.clone() }, base);
    Ok(Some(known.map_or_else(run, Ok)?).filter(|run| !run.passed))
}

/// The end of a run's log, with secrets hidden. Empty if this clone does not have the log.
pub fn last_lines(repo: &Repo, run: &Verification, count: usize) -> String {
    let tail = |log: &String| files::tail(&repo.gate_dir().join(log), 64 << 10).ok();
    let tail = git_gate_review::redact(&run.log.as_ref().and_then(tail).unwrap_or_default());
    let lines: Vec<_> = tail.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}
