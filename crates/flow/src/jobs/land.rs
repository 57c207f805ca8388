//! The landing job: tests the changes that are ready together, and merges those that pass.

pub(crate) mod base;
mod batch;
pub(super) mod body;
mod history;
mod landings;
mod merge;
mod options;
mod testing;
pub(crate) mod waiting;

use git_gate_core::Result;
use git_gate_core::batch::{Tested, search};
use git_gate_core::next::{Fault, Seen, TestFailure};
use git_gate_repo::Repo;
use git_gate_repo::lock::Lock;

use self::batch::Batch;
pub(crate) use self::history::check_method;
pub(crate) use self::landings::Landings;
pub use self::options::MergeOptions;
use super::{Tracked, verify};
use crate::Console;
use crate::change::Change;

/// Takes as many of `ready` as fit into one batch, and gives how many of them it has read.
pub(crate) fn land(ready: &mut [&mut Tracked<'_>]) -> usize {
    let (mut batch, read) = Batch::of(ready);
    match batch.entries.len() {
        0 => {}
        1 => alone(batch),
        size => match search(size, |prefix, company| batch.passes(prefix, company)) {
            _ if let Some(outage) = batch.outage() => {
                batch.entries.iter_mut().for_each(|it| it.tracked.fail(outage.clone()));
            }
            Tested::Passes => _ = batch.merge(),
            Tested::BaseFails => {
                let failed = batch.failure(0);
                for entry in &mut batch.entries {
                    blame(
                        entry.tracked,
                        failed.clone().map(|it| TestFailure { base_fails: true, ..it }),
                    );
                }
            }
            Tested::Culprit(position) => {
                let (failed, runs) =
                    (batch.failure_of(position), batch.runs(position + 1).to_vec());
                let culprit = batch.entries.drain(position..).next().expect("it is in the batch");
                // Its failure is on the base's tree only once those before it have landed.
                if position == 0 || batch.merge() {
                    let recorded = culprit
                        .tracked
                        .read()
                        .and_then(|()| testing::record(culprit.tracked, &runs));
                    let is_as_tested = |Change { project, range, .. }: &Change<'_>| {
                        let merged = range.merged_into(&project.repo, &range.base_tip);
                        merged.is_ok_and(|it| it.clean() == Some(&culprit.tree))
                    };
                    if !culprit.tracked.change().is_some_and(is_as_tested) && recorded.is_ok() {
                        culprit.tracked.memory.bases += 1;
                    } else {
                        blame(culprit.tracked, recorded.map_err(Fault::from).and(failed));
                    }
                }
            }
        },
    }
    read
}

/// It may have tests of its own, and its result is recorded whatever it is.
fn alone(mut batch: Batch<'_, '_>) {
    let tracked = &mut *batch.entries[0].tracked;
    let runs = tracked.request.goal.runs;
    let (change, _) = tracked.live().expect("a change in a batch is live");
    let was_red = change.ledger.round.verified.values().any(|run| !run.passed);
    match if runs { verify::run_owed(change) } else { Ok(None) } {
        Ok(None) => _ = batch.merge(),
        Ok(Some(failure)) => {
            if was_red {
                tracked.note(Ok(()));
                tracked.memory.failure = Some(failure);
            } else {
                blame(tracked, Ok(failure));
            }
            tracked.read().unwrap_or_else(|refusal| tracked.fail(refusal));
        }
        Err(refusal) => tracked.fail(Fault::new(verify::TASK, refusal)),
    }
}

/// The error is a step that could not run.
fn blame(tracked: &mut Tracked<'_>, failed: Result<TestFailure, Fault>) {
    let failed = failed.map(|mut failure| {
        if let Some(change) =
            tracked.change().filter(|_| !failure.base_fails && failure.seen == Seen::Twice)
        {
            failure.only_with = tracked.landings.fails_with(change, &failure.name);
        }
        tracked.memory.failure = Some(failure);
    });
    tracked.note(failed);
}

/// Held while a change is merged.
pub(crate) fn lock_merges(repo: &Repo, holder: &str, console: &dyn Console) -> Result<Lock> {
    let notice = |holder: &str| console.note(&format!("waiting for {holder}"));
    Lock::acquire_with_notice(&repo.gate_dir().join("locks/merge"), holder, &notice)
}
