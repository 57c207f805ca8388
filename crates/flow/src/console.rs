//! How a use case speaks to whoever started it.

/// Tasks run side by side, so every method may be called from any thread.
pub trait Console: Sync {
    /// `task` is a gate's or a verification's name, and is unique among the running tasks.
    fn started(&self, task: &str, detail: &str);

    /// What the agent behind a running task is doing now. It is repeated while the agent is silent.
    fn doing(&self, _task: &str, _activity: &str) {}

    fn finished(&self, task: &str, result: &str, good: bool);

    fn note(&self, note: &str);

    /// A task waits for its turn, which is usual when there are many changes.
    fn queued(&self, note: &str) {
        self.note(note);
    }

    /// `None` if there is nobody to ask.
    fn ask(&self, question: &str) -> Option<bool>;
}

/// Says nothing and answers nothing.
pub struct Silent;

impl Console for Silent {
    fn started(&self, _: &str, _: &str) {}

    fn finished(&self, _: &str, _: &str, _: bool) {}

    fn note(&self, _: &str) {}

    fn ask(&self, _: &str) -> Option<bool> {
        None
    }
}
