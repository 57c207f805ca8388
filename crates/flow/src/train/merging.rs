//! Merges a batch whose last tree has passed.

use git_gate_core::green::Green;
use git_gate_core::id::CommitId;
use git_gate_core::ledger::InBatch;
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::Outcome as Landed;

use super::batch::{Batch, record};
use super::{Ahead, Entry, Train};
use crate::change::Change;
use crate::land::green::{self, Batched};
use crate::land::{commit_status, history, merge};
use crate::report::Report;

/// What went wrong, and for which position in the batch.
type Failed = (usize, Refusal);

impl<'a> Train<'a> {
    /// Says whether all of it landed. What did not is back in the queue, or has ended.
    pub(super) fn merge(&mut self, mut batch: Batch<'a>) -> bool {
        let size = batch.entries.len();
        let first = &batch.entries[0].change;
        let (tested_on, policy) =
            (first.span.base_tip.clone(), first.project.policy.digest.clone());
        let lock = match merge::lock(first)
            .map_err(|failed| (0, failed))
            .and_then(|lock| share_passes(&mut batch).map(|()| lock))
        {
            Ok(lock) => lock,
            Err(failed) => return self.without(batch, failed),
        };
        let entries = std::mem::take(&mut batch.entries);
        batch.entries = entries.into_iter().filter_map(|entry| self.reload(entry)).collect();
        let is_as_tested = |Entry { change, .. }: &Entry<'_>| {
            change.span.base_tip == tested_on && change.project.policy.digest == policy
        };
        let is_whole = batch.entries.len() == size && batch.entries.iter().all(is_as_tested);
        let greens = match is_whole.then(|| greens(&batch)).transpose() {
            Ok(Some(Some(greens))) => greens,
            Ok(_) => {
                batch.entries.into_iter().for_each(|entry| self.try_again(entry));
                return false;
            }
            Err(failed) => return self.without(batch, failed),
        };
        if batch.entries[0].change.pull.is_some() {
            return self.merge_on_forge(batch, &greens, &tested_on);
        }
        let commits = match start_locally(&mut batch, &greens, &tested_on) {
            Ok(commits) => commits,
            Err(failed) => return self.without(batch, failed),
        };
        let (change, tip) = (&batch.entries[0].change, &commits[size - 1]);
        let (project, base) = (&change.project, &change.span.identity.base);
        let moved = project.repo.move_base(base, &tested_on, tip);
        drop(lock);
        let has_landed = || {
            project
                .tip(base)
                .ok()
                .flatten()
                .is_some_and(|it| project.repo.contains(&it, tip) == Ok(true))
        };
        if let Some(refusal) = moved.err().filter(|_| !has_landed()) {
            self.base_stayed(batch, &refusal);
            return false;
        }
        let befores = [tested_on].into_iter().chain(batch.merged.into_iter().map(|it| it.commit));
        for ((entry, commit), before) in batch.entries.into_iter().zip(commits).zip(befores) {
            self.record_merged(entry, Some(commit), before, None);
        }
        true
    }

    /// One pull request after the other, for as long as the base gets the trees that were planned.
    fn merge_on_forge(&mut self, batch: Batch<'a>, greens: &[Green], tested_on: &CommitId) -> bool {
        let (mut entries, mut before) = (batch.entries.into_iter(), tested_on.clone());
        for (planned, green) in batch.merged.into_iter().zip(greens) {
            let Some(mut entry) = entries.next() else { break };
            let (change, terms) = (&mut entry.change, &entry.terms);
            let merged = is_free_to_merge(change, &before).then(|| {
                merge::publish_body(change)?;
                commit_status::succeed(change, green)?;
                merge::land(change, green, (&before, &planned.tree), terms)?.1
            });
            let Some(Ok(Landed::Merged { commit, .. })) = merged else {
                // Alone it gets a test run of its own, and the usual report.
                match change.project.retract_status(green.marker()) {
                    Ok(()) => self.put_back([Entry { alone: true, ..entry }]),
                    Err(refusal) => self.end(entry.place, refusal),
                }
                self.put_back(entries);
                return false;
            };
            let slipped = merge::other_tree_landed(change, &planned.tree, None);
            let has_slipped = slipped.is_some();
            self.record_merged(
                entry,
                commit,
                std::mem::replace(&mut before, planned.commit),
                slipped,
            );
            if has_slipped {
                self.put_back(entries);
                return false;
            }
        }
        true
    }

    /// `slipped` says that the base does not have the planned tree.
    fn record_merged(
        &mut self,
        mut entry: Entry<'a>,
        commit: Option<CommitId>,
        before: CommitId,
        slipped: Option<String>,
    ) {
        let (change, has_slipped) = (&mut entry.change, slipped.is_some());
        self.landed.push(Ahead::of(change, before));
        let head = change.span.head.clone();
        let recorded = change.update(|draft| match draft.merge {
            // Another run has seen the base move.
            Some(_) => Ok(()),
            None => draft.record_own_merge(&head, commit),
        });
        let mut report = merge::report(&change.project, change.ledger.clone());
        report.notes.extend(slipped.into_iter().chain(history::note(change)));
        if has_slipped {
            self.halt(&report);
        }
        self.end(entry.place, recorded.map_or_else(super::Ended::from, |()| report.into()));
    }

    /// After a merge that did not give the tree that was verified.
    pub(super) fn halt(&mut self, Report { ledger, .. }: &Report) {
        let (change, base) = (ledger.change(), &ledger.identity.base);
        self.halted = Some(Refusal::new(
            Code::OtherTreeLanded,
            format!(
                "nothing was merged after {change}, since {base} may not have the tree that was verified"
            ),
            format!("check {base} with `git gate doctor --run`, then run the command again"),
        ));
    }

    /// One change's fault does not stop the others.
    fn without(&mut self, mut batch: Batch<'a>, (position, refusal): Failed) -> bool {
        self.end(batch.entries.remove(position).place, refusal);
        self.put_back(batch.entries);
        false
    }

    /// Where the user's own files are in the way of some changes, the others go on.
    fn base_stayed(&mut self, mut batch: Batch<'a>, refusal: &Refusal) {
        for Entry { change, alone, .. } in &mut batch.entries {
            let diff = change.span.diff(&change.project.repo);
            *alone = refusal.code == Code::CheckoutInTheWay
                && diff.is_ok_and(|diff| diff.paths().any(|path| refusal.message.contains(path)));
        }
        let goes_on = refusal.code == Code::BranchMoved || batch.entries.iter().any(|it| it.alone);
        for entry in batch.entries {
            match goes_on {
                true if refusal.code == Code::BranchMoved => self.try_again(entry),
                true => self.put_back([entry]),
                false => self.end(entry.place, refusal.clone()),
            }
        }
    }
}

/// The merge before it may have put it behind its base, and an administrator's merge ignores that.
fn is_free_to_merge(change: &Change<'_>, planned_base: &CommitId) -> bool {
    let read = || change.pull.as_ref().and_then(|pull| change.forge.pull(pull.number).ok());
    let (mut pull, mut has_paused) = (read(), false);
    for pause in merge::PAUSES {
        if pull.as_ref().is_some_and(|pull| pull.is_held_unknown) {
            std::thread::sleep(pause);
            (pull, has_paused) = (read(), true);
        }
    }
    let is_free = pull.is_some_and(|pull| {
        let is_held = pull.held.is_some() || pull.is_held_unknown || pull.is_behind || pull.draft;
        !is_held && pull.base == change.span.identity.base
    });
    let is_as_planned = |tree| merge::other_tree_landed(change, &tree, None).is_none();
    is_free && (!has_paused || change.project.repo.tree_of(planned_base).is_ok_and(is_as_planned))
}

/// Each change's own ledger must show that the tree has passed.
fn share_passes(batch: &mut Batch<'_>) -> Result<(), Failed> {
    let runs = batch.result(batch.entries.len()).clone().unwrap_or_default();
    let mut entries = batch.entries.iter_mut().enumerate();
    entries.try_for_each(|(position, entry)| {
        record(&mut entry.change, &runs).map_err(|failed| (position, failed))
    })
}

/// `None` if any change is no longer green.
fn greens(batch: &Batch<'_>) -> Result<Option<Vec<Green>>, Failed> {
    let last = batch.entries.len() - 1;
    let green = |(position, Entry { change, .. }): (usize, &Entry<'_>)| {
        let place = if position == last { InBatch::Last } else { InBatch::Earlier };
        let (ahead, tree) = (&batch.ahead(position, change), &batch.merged[last].tree);
        let judged = green::judge_in(change, Some(Batched { ahead, place, tree }));
        judged.map(|it| it.green.ok()).map_err(|failed| (position, failed))
    };
    batch.entries.iter().enumerate().map(green).collect()
}

/// Writes the commits, and then records in each ledger that its merge has started, so that the next
/// run can tell what happened if this one dies. Gives each change's last commit.
fn start_locally(
    batch: &mut Batch<'_>,
    greens: &[Green],
    base_tip: &CommitId,
) -> Result<Vec<CommitId>, Failed> {
    let mut written: Vec<(CommitId, _, _)> = Vec::new();
    for (position, (Entry { change, terms, .. }, merged)) in
        batch.entries.iter().zip(&batch.merged).enumerate()
    {
        let parent = written.last().map_or(base_tip, |(commit, ..)| commit);
        let write = || {
            let commits = history::plan(change, parent, &merged.tree, terms.message.as_deref())?;
            Ok((commits.write(&change.project.repo)?, commits.method, terms.check_policy(change)?))
        };
        written.push(write().map_err(|failed| (position, failed))?);
    }
    let start = |(position, ((entry, green), (commit, method, attested))): (
        usize,
        ((&mut Entry<'_>, _), (CommitId, _, _)),
    )| {
        let started = entry
            .change
            .update(|draft| draft.start_merge(green, method, Some(commit.clone()), attested));
        started.map(|()| commit).map_err(|failed| (position, failed))
    };
    batch.entries.iter_mut().zip(greens).zip(written).enumerate().map(start).collect()
}
