//! Keeps a branch's rules for a while, since a run needs them each time that it reads a change.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use git_gate_core::Result;
use git_gate_core::id::BranchName;
use git_gate_core::protection::Protection;

use crate::{FailedCall, FailureCause, ForgeRepo};

const KEPT_FOR: Duration = Duration::from_secs(5 * 60);

#[derive(Default)]
struct Known {
    read: Option<(Instant, Protection)>,
    /// The forge has held a pull request back for not being up to date.
    has_said_behind: bool,
}

/// For the whole process, since each change has a client of its own.
static KNOWN: Mutex<BTreeMap<String, Known>> = Mutex::new(BTreeMap::new());

fn all() -> MutexGuard<'static, BTreeMap<String, Known>> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn key(location: &ForgeRepo, base: &BranchName) -> String {
    format!("{} {:?} {} {base}", location.host, location.port, location.slug())
}

/// Other threads wait for `read`, so that it is asked once.
pub(crate) fn of(
    location: &ForgeRepo,
    base: &BranchName,
    read: impl FnOnce() -> Result<Protection>,
) -> Result<Protection> {
    let mut all = all();
    let known = all.entry(key(location, base)).or_default();
    let (_, rules) = match known.read.take().filter(|(at, _)| at.elapsed() < KEPT_FOR) {
        Some(fresh) => known.read.insert(fresh),
        None => known.read.insert((Instant::now(), read()?)),
    };
    let up_to_date = known.has_said_behind.then_some(true).or(rules.up_to_date);
    Ok(Protection { up_to_date, ..rules.clone() })
}

/// For whoever may not read that rule.
pub(crate) fn note_behind(location: &ForgeRepo, base: &BranchName) {
    all().entry(key(location, base)).or_default().has_said_behind = true;
}

/// Takes a merge that failed. After a refusal the rules are read again, since they may have changed.
pub(crate) fn learn(location: &ForgeRepo, base: &BranchName, failed: &FailedCall) {
    if matches!(failed.cause, FailureCause::Refused | FailureCause::Behind) {
        let mut all = all();
        let known = all.entry(key(location, base)).or_default();
        known.read = None;
        known.has_said_behind |= failed.cause == FailureCause::Behind;
    }
}
