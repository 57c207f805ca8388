//! Says what an agent is doing, while it works.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use git_gate_core::{Result, text};
use git_gate_repo::files::{self, At};
use serde_json::Value;

use crate::{AgentJob, redact};

/// How often a silent agent is reported to be still at work.
const REMINDER: Duration = Duration::from_secs(30);

pub(crate) enum Activity {
    Doing(String),
    /// Waiting for it is of no use, so it is stopped.
    CannotSucceed,
}

/// Tells the job's listener of the agent's latest activity.
pub(crate) struct Progress<'a> {
    job: AgentJob<'a>,
    doing: String,
    is_news: bool,
    told: Instant,
}

impl<'a> Progress<'a> {
    /// How often to call [`Self::tell`].
    pub const POLL: Duration = Duration::from_millis(100);

    pub fn new(job: AgentJob<'a>) -> Self {
        Self {
            job,
            doing: "waiting for the model".to_owned(),
            is_news: false,
            told: Instant::now(),
        }
    }

    pub fn note(&mut self, doing: String) {
        self.is_news |= doing != self.doing;
        self.doing = doing;
    }

    pub fn tell(&mut self) {
        if self.is_news || self.told.elapsed() >= REMINDER {
            let doing = self.doing.replace(&format!("{}/", self.job.worktree.display()), "");
            self.job.listener.doing(self.job.task, &text::clip(&text::line(&redact(&doing)), 100));
            (self.is_news, self.told) = (false, Instant::now());
        }
    }
}

/// Calls `run`, which writes one JSON event a line to `log` and must stop once its flag is set.
pub(super) fn during<T>(
    job: AgentJob<'_>,
    log: &Path,
    activity: fn(&Value) -> Option<Activity>,
    run: impl FnOnce(&AtomicBool) -> Result<T>,
) -> Result<T> {
    files::write(log, "")?;
    let mut reader = BufReader::new(File::open(log).at("read", log)?);
    let (stop, (running, ended)) = (&AtomicBool::new(false), mpsc::channel::<()>());
    let follow = move || {
        let (mut line, mut progress) = (Vec::new(), Progress::new(job));
        loop {
            let is_running = ended.recv_timeout(Progress::POLL) == Err(RecvTimeoutError::Timeout);
            while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                match activity(&serde_json::from_slice(&line).unwrap_or_default()) {
                    Some(Activity::Doing(now)) => progress.note(now),
                    Some(Activity::CannotSucceed) => stop.store(true, Ordering::Relaxed),
                    None => {}
                }
                line.clear();
            }
            progress.tell();
            if !is_running {
                return;
            }
        }
    };
    thread::scope(|scope| {
        scope.spawn(follow);
        let _running = running;
        run(stop)
    })
}
