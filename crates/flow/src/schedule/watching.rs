//! Tells the person at the terminal, and `git gate list`, what each change of a run is doing.

use git_gate_core::id::ChangeId;
use git_gate_core::next::{Job, Next, Stop, Until};
use git_gate_core::text;

use super::{Item, Line};
use crate::Console;
use crate::report::Report;

/// Follows `git gate land`. Each change is known by its place in the run.
pub trait Watcher: Sync {
    /// How the change would end if the run stopped now.
    fn stands(&self, place: usize, line: Line);

    /// What it is doing, or waits for.
    fn doing(&self, place: usize, activity: &str);

    fn ended(&self, place: usize);
}

/// The console of one change of `git gate land`.
pub(super) struct Labelled<'a> {
    pub console: &'a dyn Console,
    pub watcher: &'a dyn Watcher,
    pub place: usize,
    /// `None` for the only change of a run.
    pub change: Option<ChangeId>,
}

impl Console for Labelled<'_> {
    fn started(&self, task: &str, detail: &str) {
        match self.change {
            Some(_) => self.watcher.doing(self.place, &format!("{task} ({detail})")),
            None => self.console.started(task, detail),
        }
    }

    fn doing(&self, task: &str, activity: &str) {
        match self.change {
            Some(_) => self.watcher.doing(self.place, &format!("{task}: {activity}")),
            None => self.console.doing(task, activity),
        }
    }

    /// Among many changes, what went well is not worth a line.
    fn finished(&self, task: &str, result: &str, good: bool) {
        match self.change {
            Some(_) if good => {}
            Some(_) => self.note(&text::line(&format!("{task}: {result}"))),
            None => self.console.finished(task, result, good),
        }
    }

    fn note(&self, note: &str) {
        let label = self.change.as_ref().map(|it| format!("{}: ", it.short()));
        self.console.note(&(label.unwrap_or_default() + note));
    }

    fn queued(&self, note: &str) {
        match self.change {
            Some(_) => self.watcher.doing(self.place, note),
            None => self.console.note(note),
        }
    }

    /// A question that nobody answers would stop the other changes too.
    fn ask(&self, question: &str) -> Option<bool> {
        self.change.is_none().then(|| self.console.ask(question)).flatten()
    }
}

impl Item<'_> {
    pub(super) fn line(&self) -> Line {
        Line::new(self.id.clone(), self.answer.as_ref())
    }

    /// For the summary. Another run may have landed it since this one was done with it.
    pub(super) fn last_line(&self) -> Line {
        let merged = || {
            let Some((Next::Stopped(_) | Next::NeedsPerson(_), Ok(report))) = &self.answer else {
                return None;
            };
            let project = self.tracked.request.project().ok()?;
            let ledger = project.store.latest(report.ledger.change()).ok()??;
            let has_landed = ledger.id == report.ledger.id && ledger.merge.is_some();
            has_landed.then(|| Line::of(Report::ended(&project, ledger, None).1))
        };
        merged().unwrap_or_else(|| self.line())
    }

    pub(super) fn show(&self) {
        self.watcher.iter().for_each(|(place, watcher)| watcher.stands(*place, self.line()));
    }

    /// A job is about to start.
    pub(super) fn begin(&mut self, job: Job) {
        let Some((_, Ok(report))) = &self.answer else { return };
        let doing = job.describe(&report.ledger);
        self.watcher.iter().for_each(|(place, watcher)| watcher.doing(*place, &doing));
        self.told = None;
        self.record(None, Some(doing));
    }

    pub(super) fn record(&mut self, stop: Option<Stop>, doing: Option<String>) {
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
        self.watcher.iter().for_each(|(place, watcher)| watcher.doing(*place, doing));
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
        self.watcher.iter().for_each(|(place, watcher)| watcher.ended(*place));
    }
}

impl Watcher for crate::Silent {
    fn stands(&self, _: usize, _: Line) {}

    fn doing(&self, _: usize, _: &str) {}

    fn ended(&self, _: usize) {}
}
