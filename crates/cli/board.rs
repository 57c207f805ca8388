//! The changes of `git gate land` while it runs: on a terminal, one live line for each, and a count.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use git_gate_core::next::Outcome;
use git_gate_core::text;
use git_gate_core::totals::Totals;
use git_gate_flow::schedule::{Line, Summary, Watcher};
use indicatif::{ProgressBar, ProgressStyle};

use crate::progress::PROGRESS;
use crate::ui::interrupted;

pub struct Board(Mutex<Rows>);

#[derive(Default)]
struct Rows {
    lines: BTreeMap<usize, Line>,
    bars: BTreeMap<usize, ProgressBar>,
    count: Option<ProgressBar>,
}

impl Board {
    pub const fn new() -> Self {
        Self(Mutex::new(Rows { lines: BTreeMap::new(), bars: BTreeMap::new(), count: None }))
    }

    fn rows(&self) -> MutexGuard<'_, Rows> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the live lines off the screen, and gives what they stood for.
    pub fn clear(&self) -> Vec<Line> {
        let Rows { lines, bars, count } = std::mem::take(&mut *self.rows());
        bars.values().chain(&count).for_each(ProgressBar::finish_and_clear);
        lines.into_values().collect()
    }

    /// The summary of a run that is being stopped.
    pub fn stop(&self, used: Totals, dry_run: bool) -> Summary {
        PROGRESS.hide();
        Summary { error: Some(interrupted()), ..Summary::new(self.clear(), used, dry_run) }
    }
}

fn bar(template: &str) -> Option<ProgressBar> {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    PROGRESS.add(ProgressBar::new_spinner().with_style(style))
}

impl Watcher for Board {
    fn stands(&self, place: usize, line: Line) {
        let mut rows = self.rows();
        if rows.count.is_none() {
            // One line that ticks redraws them all.
            rows.count = bar("{spinner} {msg}, {elapsed}")
                .inspect(|it| it.enable_steady_tick(Duration::from_millis(200)));
        }
        if !rows.lines.contains_key(&place) {
            let name = line
                .change
                .as_ref()
                .map_or("-".into(), |it| text::clip(&text::line(&it.short()), 24));
            rows.bars.extend(
                bar("  {prefix:18} {wide_msg}")
                    .inspect(|it| it.set_prefix(name))
                    .map(|it| (place, it)),
            );
        }
        rows.lines.insert(place, line);
        let merged = rows.lines.values().filter(|it| it.outcome == Outcome::Merged).count();
        rows.count
            .iter()
            .for_each(|it| it.set_message(format!("{merged} of {} landed", rows.lines.len())));
    }

    fn doing(&self, place: usize, activity: &str) {
        self.rows().bars.get(&place).iter().for_each(|it| it.set_message(text::line(activity)));
    }

    fn ended(&self, place: usize) {
        self.rows().bars.remove(&place).iter().for_each(ProgressBar::finish_and_clear);
    }
}
