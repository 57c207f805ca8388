//! Tells the person at the terminal, and `git gate list`, what each change of a run is doing.

use std::sync::{Mutex, MutexGuard, PoisonError};

use git_gate_core::id::ChangeId;
use git_gate_core::next::{Job, Next, Outcome, RecordedStop, Standing, Takes, Until};
use git_gate_core::text;

use super::{Item, Line, Lines};
use crate::Console;

/// Shows `git gate land` while it runs. Each change is known by its row in the summary.
pub trait Screen: Sync {
    /// A change is being worked on. With how many have landed, and of how many.
    fn show(&self, row: usize, change: Option<&ChangeId>, landed: (usize, usize));

    /// What it is doing, or waits for.
    fn doing(&self, row: usize, activity: &str);

    fn ended(&self, row: usize);
}

/// The console of one change of `git gate land`.
pub(super) struct Labelled<'a> {
    console: &'a dyn Console,
    lines: &'a Lines,
    screen: &'a dyn Screen,
    /// Its row, and its name unless it is the only change of the run.
    owner: Mutex<(usize, Option<ChangeId>)>,
}

impl<'a> Labelled<'a> {
    pub fn new(console: &'a dyn Console, lines: &'a Lines, screen: &'a dyn Screen) -> Self {
        Self { console, lines, screen, owner: Mutex::default() }
    }

    pub fn give_to(&self, row: usize, change: Option<ChangeId>) {
        *self.owner() = (row, change);
    }

    pub fn row(&self) -> usize {
        self.owner().0
    }

    fn label(&self) -> Option<String> {
        self.owner().1.as_ref().map(|it| format!("{}: ", it.short()))
    }

    fn owner(&self) -> MutexGuard<'_, (usize, Option<ChangeId>)> {
        self.owner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn show(&self, activity: &str) {
        self.screen.doing(self.row(), activity);
    }
}

impl Console for Labelled<'_> {
    fn started(&self, task: &str, detail: &str) {
        match self.label() {
            Some(_) => self.show(&format!("{task} ({detail})")),
            None => self.console.started(task, detail),
        }
    }

    fn doing(&self, task: &str, activity: &str) {
        match self.label() {
            Some(_) => self.show(&format!("{task}: {activity}")),
            None => self.console.doing(task, activity),
        }
    }

    /// Among many changes, what went well is not worth a line.
    fn finished(&self, task: &str, result: &str, good: bool) {
        match self.label() {
            Some(_) if good => {}
            Some(_) => self.note(&text::line(&format!("{task}: {result}"))),
            None => self.console.finished(task, result, good),
        }
    }

    fn note(&self, note: &str) {
        self.console.note(&(self.label().unwrap_or_default() + note));
    }

    fn queued(&self, note: &str) {
        match self.label() {
            Some(_) => self.show(note),
            None => self.console.note(note),
        }
    }

    /// A question that nobody answers would stop the other changes too.
    fn ask(&self, question: &str) -> Option<bool> {
        self.label().is_none().then(|| self.console.ask(question)).flatten()
    }
}

impl Item<'_> {
    pub(super) fn line(&self) -> Line {
        let line = Line::new(self.id.clone(), self.answer.as_ref());
        match (self.tracked.request.goal.takes, line.outcome) {
            (Takes::Submitted, Outcome::Error) => Line { standing: Standing::NeedsYou, ..line },
            _ => line,
        }
    }

    /// For the summary. Another run may have landed it since this one was done with it.
    pub(super) fn last_line(&self) -> Line {
        let merged = || {
            let Some((Next::Stopped(_) | Next::NeedsPerson(_), Ok(report))) = &self.answer else {
                return None;
            };
            let (project, ledger) = (self.tracked.request.project().ok()?, &report.ledger);
            Line::if_merged(&project, ledger.change(), &ledger.id)
        };
        merged().unwrap_or_else(|| self.line())
    }

    pub(super) fn show(&self) {
        if let Some(console) = self.console {
            let landed = console.lines.set(console.row(), self.line());
            console.screen.show(console.row(), self.id.as_ref(), landed);
        }
    }

    /// A job is about to start.
    pub(super) fn begin(&mut self, job: Job) {
        let Some((_, Ok(report))) = &self.answer else { return };
        let doing = job.describe(&report.ledger);
        self.console.iter().for_each(|it| it.show(&doing));
        self.told = None;
        self.record(None, Some(doing));
    }

    pub(super) fn record(&mut self, stop: Option<RecordedStop>, doing: Option<String>) {
        if let Some(Err(failed)) = self.last_run.as_mut().map(|it| it.save(stop, doing)) {
            self.tracked
                .request
                .console
                .note(&format!("`git gate list` will not know of this run: {failed}"));
            self.last_run = None;
        }
    }

    /// There is a new answer. A wait gets one line for as long as its cause is the same.
    pub(super) fn tell(&mut self, will_wait: bool) {
        self.show();
        let (line, Some((next, _))) = (self.line(), &self.answer) else { return };
        let doing = self.last_run.as_ref().and_then(|it| it.doing.as_ref()).unwrap_or(&line.reason);
        self.console.iter().for_each(|it| it.show(doing));
        let cause = match next {
            Next::Wait(Until::Time(_, fault)) => format!("{}{}", fault.task, fault.refusal.code),
            _ => line.reason.clone(),
        };
        if will_wait && self.told.replace(cause.clone()) != Some(cause) {
            self.tracked.request.console.note(&format!("waiting: {}", text::line(&line.reason)));
        }
    }

    pub(super) fn tell_the_end(&self) {
        self.show();
        if self.tracked.options.is_one_of_many {
            let Line { outcome, reason, .. } = self.line();
            self.tracked.request.console.note(&format!(
                "{}: {}",
                text::wire_name(&outcome),
                text::line(&reason)
            ));
        }
        self.console.iter().for_each(|it| it.screen.ended(it.row()));
    }
}

impl Screen for crate::Silent {
    fn show(&self, _: usize, _: Option<&ChangeId>, _: (usize, usize)) {}

    fn doing(&self, _: usize, _: &str) {}

    fn ended(&self, _: usize) {}
}
