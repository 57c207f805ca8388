//! The latest verifications that this process has run. None is stored, since the machine may be the cause
//! of a failure.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use git_gate_core::Result;
use git_gate_core::green::command_digest;
use git_gate_core::id::{CommitId, Digest, TreeId};
use git_gate_core::ledger::{StepFailure, Verification};
use git_gate_core::policy::NamedCommand;

use crate::change::Change;

/// A tree, a command's digest, and whether it ran as a fork's code does.
pub(crate) type Key = (TreeId, Digest, bool);

/// A process may run for weeks. A result that has been dropped is got again by running the test.
const MOST_KEPT: usize = 256;

/// Oldest first.
struct Latest<T>(VecDeque<(Key, T)>);

impl<T> Latest<T> {
    fn get(&self, key: &Key) -> Option<&T> {
        self.0.iter().find(|it| it.0 == *key).map(|it| &it.1)
    }

    fn insert(&mut self, key: Key, value: T) {
        self.0.retain(|it| it.0 != key);
        self.0.push_back((key, value));
        self.0.drain(..self.0.len().saturating_sub(MOST_KEPT));
    }
}

/// With each run, whether it can stand for a run on the base.
fn all() -> MutexGuard<'static, Latest<(Verification, bool)>> {
    static RUNS: Mutex<Latest<(Verification, bool)>> = Mutex::new(Latest(VecDeque::new()));
    RUNS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The machine may be the cause of a failure, so a pass from before it no longer speaks for the base.
pub(crate) fn note(key: Key, run: Verification, is_confirmed: bool) {
    let mut all = all();
    let has_failed = !run.passed && !matches!(run.failure, Some(StepFailure::Rewrote { .. }));
    for (_, (earlier, counts)) in all.0.iter_mut().filter(|(it, _)| has_failed && it.1 == key.1) {
        *counts &= !earlier.passed;
    }
    let counts = run.passed || is_confirmed;
    all.insert(key, (run, counts));
}

fn all_rewritten() -> MutexGuard<'static, Latest<Vec<String>>> {
    static FILES: Mutex<Latest<Vec<String>>> = Mutex::new(Latest(VecDeque::new()));
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn note_rewritten(key: Key, files: Vec<String>) {
    all_rewritten().insert(key, files);
}

/// The tracked files that its last run changed.
pub(crate) fn rewritten(key: &Key) -> Option<Vec<String>> {
    all_rewritten().get(key).cloned()
}

pub(crate) fn last(key: &Key) -> Option<Verification> {
    all().get(key).map(|(run, _)| run.clone())
}

pub(crate) fn key(change: &Change<'_>, command: &NamedCommand, commit: &CommitId) -> Result<Key> {
    let (tree, policy) = (change.project.repo.tree_of(commit)?, &change.project.policy);
    Ok((tree, command_digest(command, policy), change.ledger.identity.fork))
}

/// The last run of the named verification on the tip of the change's base.
pub(crate) fn on_base(change: &Change<'_>, command: &NamedCommand) -> Option<Verification> {
    let key = key(change, command, &change.range.base_tip).ok()?;
    all().get(&key).filter(|(_, counts)| *counts).map(|(run, _)| run.clone())
}

pub(crate) fn base_fails(change: &Change<'_>, name: &str) -> bool {
    let command = change.project.policy.verification(name);
    command.and_then(|command| on_base(change, command)).is_some_and(|run| !run.passed)
}

/// For when what made a test fail may have passed.
pub(crate) fn forget_failures() {
    all().0.retain(|(_, (run, _))| run.passed);
}

/// The duration of the longest run.
pub(crate) fn longest_ms() -> u64 {
    all().0.iter().map(|(_, (run, _))| run.duration_ms).max().unwrap_or(0)
}
