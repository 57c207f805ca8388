//! Puts a change's name before its lines of progress, where several changes are worked on at once.

use git_gate_core::id::ChangeId;

use crate::Console;

pub(super) struct Labelled<'a> {
    console: &'a dyn Console,
    /// Empty for the only change of a run.
    label: String,
}

impl<'a> Labelled<'a> {
    pub fn new(console: &'a dyn Console, change: &ChangeId, is_one_of_many: bool) -> Self {
        let label = if is_one_of_many { format!("{}: ", change.short()) } else { String::new() };
        Self { console, label }
    }

    fn on(&self, text: &str) -> String {
        format!("{}{text}", self.label)
    }
}

impl Console for Labelled<'_> {
    fn started(&self, task: &str, detail: &str) {
        self.console.started(&self.on(task), detail);
    }

    fn doing(&self, task: &str, activity: &str) {
        self.console.doing(&self.on(task), activity);
    }

    fn finished(&self, task: &str, result: &str, good: bool) {
        self.console.finished(&self.on(task), result, good);
    }

    fn note(&self, note: &str) {
        self.console.note(&self.on(note));
    }

    /// A question that nobody answers would stop the other changes too.
    fn ask(&self, question: &str) -> Option<bool> {
        self.label.is_empty().then(|| self.console.ask(question)).flatten()
    }
}
