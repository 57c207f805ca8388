//! The verifications that this process has run. None is stored, since the machine may be the cause
//! of a failure.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use git_gate_core::Result;
use git_gate_core::green::command_digest;
use git_gate_core::id::{CommitId, Digest, TreeId};
use git_gate_core::ledger::Verification;
use git_gate_core::policy::NamedCommand;

use crate::change::Change;

/// A tree, a command's digest, and whether it ran as a fork's code does.
pub(crate) type Key = (TreeId, Digest, bool);

pub(crate) fn all() -> MutexGuard<'static, BTreeMap<Key, Verification>> {
    static RUNS: Mutex<BTreeMap<Key, Verification>> = Mutex::new(BTreeMap::new());
    RUNS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn key(change: &Change<'_>, command: &NamedCommand, commit: &CommitId) -> Result<Key> {
    let (tree, policy) = (change.project.repo.tree_of(commit)?, &change.project.policy);
    Ok((tree, command_digest(command, policy), change.ledger.identity.fork))
}

/// The last run of the named verification on the tip of the change's base.
pub(crate) fn on_base(change: &Change<'_>, command: &NamedCommand) -> Option<Verification> {
    let key = key(change, command, &change.span.base_tip).ok()?;
    all().get(&key).cloned()
}

pub(crate) fn base_fails(change: &Change<'_>, name: &str) -> bool {
    let command = change.project.policy.verification(name);
    command.and_then(|command| on_base(change, command)).is_some_and(|run| !run.passed)
}
