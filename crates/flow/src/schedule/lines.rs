//! The summary of `land` while it runs, so that it can be printed at any moment.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use git_gate_core::next::Outcome;
use git_gate_core::totals::Totals;

use super::{Line, Summary};

/// Under `--watch`, earlier landings are only counted.
const MOST_MERGED: usize = 100;

#[derive(Default)]
pub struct Lines(Mutex<Rows>);

#[derive(Default)]
struct Rows {
    lines: BTreeMap<usize, Line>,
    /// Those that may be dropped, oldest first.
    landed: VecDeque<usize>,
    /// The totals of the lines that were dropped.
    earlier: Totals,
    dropped: usize,
}

impl Lines {
    /// `used` is what the run has used so far.
    pub fn summary(&self, used: Totals, dry_run: bool) -> Summary {
        let rows = self.rows();
        Summary::new(rows.lines.values().cloned().collect(), used + rows.earlier, dry_run)
    }

    /// Gives how many changes have landed, and of how many.
    pub(super) fn set(&self, row: usize, line: Line) -> (usize, usize) {
        let mut rows = self.rows();
        rows.lines.insert(row, line);
        let merged = rows.lines.values().filter(|it| it.outcome == Outcome::Merged).count();
        (rows.dropped + merged, rows.dropped + rows.lines.len())
    }

    pub(super) fn remove(&self, row: usize) {
        self.rows().lines.remove(&row);
    }

    /// This row is of a landing, and will not change again.
    pub(super) fn drop_when_old(&self, row: usize) {
        let mut rows = self.rows();
        rows.landed.push_back(row);
        let oldest = (rows.landed.len() > MOST_MERGED).then(|| rows.landed.pop_front()).flatten();
        if let Some(line) = oldest.and_then(|it| rows.lines.remove(&it)) {
            (rows.earlier, rows.dropped) = (rows.earlier + line.totals(), rows.dropped + 1);
        }
    }

    fn rows(&self) -> MutexGuard<'_, Rows> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
