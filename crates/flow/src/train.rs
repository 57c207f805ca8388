//! Lands changes whose gates are clear, in order and in batches, with one test run for each batch.

mod alone;
mod batch;
mod blame;
mod entry;
mod merging;
pub(crate) mod waiting;

use std::collections::VecDeque;

use git_gate_core::ledger::Next;
use git_gate_core::train::{Tested, search};
use git_gate_core::{Refusal, Result};

use self::batch::Batch;
pub(crate) use self::blame::{Ahead, conflicting};
pub(crate) use self::entry::{Ended, Entry, Retry};
use crate::land::MOST_BASES;
use crate::report::{Conclusion, Outcome, Report};

#[derive(Default)]
pub(crate) struct Train<'a> {
    /// Whether it may have the forge merge the base into a pull request. It does that for one at a
    /// time, since each landing puts the others behind again.
    pub may_update: bool,
    queue: VecDeque<Entry<'a>>,
    ended: Vec<(usize, Ended)>,
    /// What this train has landed, oldest first.
    landed: Vec<Ahead>,
    /// Why nothing more may land.
    halted: Option<Refusal>,
}

impl<'a> Train<'a> {
    /// Gives how each entry ended, under its `place`.
    pub fn run(&mut self, entries: Vec<Entry<'a>>) -> Vec<(usize, Ended)> {
        self.queue = entries.into();
        while !self.queue.is_empty() {
            let mut batch = self.next_batch();
            match batch.entries.len() {
                0 => {}
                1 => self.land_alone(batch.entries.remove(0)),
                _ => self.land_together(batch),
            }
        }
        std::mem::take(&mut self.ended)
    }

    pub fn landed(&self) -> usize {
        self.landed.len()
    }

    fn land_together(&mut self, mut batch: Batch<'a>) {
        match search(batch.entries.len(), |prefix| batch.passes(prefix)) {
            Tested::Passes => _ = self.merge(batch),
            Tested::BaseFails => {
                for entry in std::mem::take(&mut batch.entries) {
                    let report = blame::on_base(&entry.change, batch.result(0));
                    self.end(entry.place, Ended::new(report, Retry::WhenBaseIsFixed));
                }
            }
            Tested::Culprit(position) => {
                let failed = batch.result(position + 1).clone();
                let mut rest = batch.entries.split_off(position);
                let culprit = rest.remove(0);
                self.put_back(rest);
                if position > 0 && !self.merge(batch) {
                    self.put_back([culprit]);
                } else if let Some(culprit) = self.reload(culprit) {
                    self.blame(culprit, failed);
                }
            }
        }
    }

    /// Reads the change again. `None` if it has ended here: it was merged, or its head moved.
    fn reload(&mut self, entry: Entry<'a>) -> Option<Entry<'a>> {
        let place = entry.place;
        entry.reload().map_err(|ended| self.end(place, *ended)).ok()
    }

    fn end(&mut self, place: usize, ended: impl Into<Ended>) {
        self.ended.push((place, ended.into()));
    }

    fn put_back(&mut self, entries: impl IntoIterator<Item = Entry<'a>>) {
        self.queue.extend(entries);
        self.queue.make_contiguous().sort_by_key(|entry| entry.place);
    }

    /// For a change whose base has moved since it was tested.
    fn try_again(&mut self, mut entry: Entry<'a>) {
        entry.bases += 1;
        let base = &entry.change.span.identity.base;
        if entry.bases < MOST_BASES {
            return self.put_back([entry]);
        }
        let next = Next::new("try again", entry.change.ledger.change().land_command());
        let why = format!("{base} has moved during each of {MOST_BASES} test runs");
        let conclusion = Conclusion::new(Outcome::Waiting, why, next);
        let report: Result<_> = Ok(Report { conclusion, ..Report::of(&entry.change) });
        self.end(entry.place, Ended::new(report, Retry::Soon));
    }
}
