//! Progress on stderr: a live line per task on a terminal, and plain lines in a pipe.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use git_gate_core::text;
use git_gate_flow::Console;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::report::duration;
use crate::ui::{BAD, GOOD, Ui};

pub static PROGRESS: Progress =
    Progress { lines: LazyLock::new(live_lines), running: Mutex::new(BTreeMap::new()) };

pub struct Progress {
    /// `None` where stderr cannot be redrawn.
    lines: LazyLock<Option<MultiProgress>>,
    running: Mutex<BTreeMap<String, Task>>,
}

struct Task {
    started: Instant,
    bar: Option<ProgressBar>,
    /// When a plain line last said what it is doing.
    reported: Option<Instant>,
}

/// In a pipe, the least time between two lines about what one agent is doing.
const QUIET: Duration = Duration::from_secs(25);

fn live_lines() -> Option<MultiProgress> {
    io::stderr().is_terminal().then(MultiProgress::new).filter(|lines| !lines.is_hidden())
}

/// A line of `--verbose`. Secrets are hidden first, since a clipped one would not be recognised.
pub fn log_command(line: &str) {
    PROGRESS.line(&text::clip(&text::line(&git_gate_review::redact(line)), 1000));
}

impl Progress {
    fn running(&self) -> MutexGuard<'_, BTreeMap<String, Task>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Shows a live line. `None` where stderr cannot be redrawn.
    pub fn add(&self, bar: ProgressBar) -> Option<ProgressBar> {
        self.lines.as_ref().map(|lines| lines.add(bar))
    }

    /// Draws no more live lines.
    pub fn hide(&self) {
        if let Some(lines) = &*self.lines {
            _ = lines.clear();
            lines.set_draw_target(indicatif::ProgressDrawTarget::hidden());
        }
    }

    fn above_the_lines<T>(&self, write: impl FnOnce(&mut Ui) -> T) -> T {
        let mut ui = Ui::new(false, None);
        match &*self.lines {
            Some(lines) => lines.suspend(|| write(&mut ui)),
            None => write(&mut ui),
        }
    }

    /// One write, so that the lines of two tasks never mix.
    fn line(&self, line: &str) {
        self.above_the_lines(|ui| ui.note(line));
    }
}

impl Console for Progress {
    fn started(&self, task: &str, detail: &str) {
        let (name, detail) = (text::line(task), text::clip(&text::line(detail), 60));
        let bar = self.lines.as_ref().map(|lines| {
            let style =
                ProgressStyle::with_template("{spinner} {prefix:18} {elapsed:>4}  {wide_msg:.dim}");
            let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
            let bar = lines.add(bar.with_prefix(name.clone()).with_message(detail.clone()));
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        if bar.is_none() {
            self.line(&format!("{name}: started ({detail})"));
        }
        self.running()
            .insert(task.to_owned(), Task { started: Instant::now(), bar, reported: None });
    }

    fn doing(&self, task: &str, activity: &str) {
        let mut running = self.running();
        let Some(Task { started, bar, reported }) = running.get_mut(task) else { return };
        if let Some(bar) = bar {
            bar.set_message(text::line(activity));
        } else if reported.is_none_or(|then| then.elapsed() >= QUIET) {
            *reported = Some(Instant::now());
            let (task, activity) = (text::line(task), text::line(activity));
            self.line(&format!("{task}: working ({}): {activity}", duration(started.elapsed())));
        }
    }

    fn finished(&self, task: &str, result: &str, good: bool) {
        let Some(Task { started, bar, .. }) = self.running().remove(task) else { return };
        bar.iter().for_each(ProgressBar::finish_and_clear);
        let (style, took) = (if good { GOOD } else { BAD }, duration(started.elapsed()));
        self.line(&format!(
            "{}: {style}{}{style:#} ({took})",
            text::line(task),
            text::line(result)
        ));
    }

    fn note(&self, note: &str) {
        self.line(&text::terminal(note).replace('\n', "\n  "));
    }

    fn ask(&self, question: &str) -> Option<bool> {
        self.above_the_lines(|ui| ui.ask(question))
    }
}
