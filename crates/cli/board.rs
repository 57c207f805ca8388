//! The changes of `git gate land` while it runs: on a terminal, one live line for each, and a count.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use git_gate_core::id::ChangeId;
use git_gate_core::text;
use git_gate_flow::schedule::Screen;
use indicatif::{ProgressBar, ProgressStyle};

use crate::progress::PROGRESS;

#[derive(Default)]
pub struct Board(Mutex<Rows>);

#[derive(Default)]
struct Rows {
    bars: BTreeMap<usize, ProgressBar>,
    count: Option<ProgressBar>,
}

impl Board {
    fn rows(&self) -> MutexGuard<'_, Rows> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the live lines off the screen.
    pub fn clear(&self) {
        let Rows { bars, count } = std::mem::take(&mut *self.rows());
        bars.values().chain(&count).for_each(ProgressBar::finish_and_clear);
    }
}

fn bar(template: &str) -> Option<ProgressBar> {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    PROGRESS.add(ProgressBar::new_spinner().with_style(style))
}

impl Screen for Board {
    fn show(&self, row: usize, change: Option<&ChangeId>, (landed, all): (usize, usize)) {
        let mut rows = self.rows();
        if rows.count.is_none() {
            // One line that ticks redraws them all.
            rows.count = bar("{spinner} {msg}, {elapsed}")
                .inspect(|it| it.enable_steady_tick(Duration::from_millis(200)));
        }
        if !rows.bars.contains_key(&row) {
            let name = change.map_or("-".into(), |it| text::clip(&text::line(&it.short()), 24));
            rows.bars.extend(
                bar("  {prefix:18} {wide_msg}")
                    .inspect(|it| it.set_prefix(name))
                    .map(|it| (row, it)),
            );
        }
        rows.count.iter().for_each(|it| it.set_message(format!("{landed} of {all} landed")));
    }

    fn doing(&self, row: usize, activity: &str) {
        self.rows().bars.get(&row).iter().for_each(|it| it.set_message(text::line(activity)));
    }

    fn ended(&self, row: usize) {
        self.rows().bars.remove(&row).iter().for_each(ProgressBar::finish_and_clear);
    }
}
