//! Follows an agent's log while it works, to say what it is doing.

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

use crate::{Job, redact};

const POLL: Duration = Duration::from_millis(100);

/// How often a silent agent is reported to be still at work.
const REMINDER: Duration = Duration::from_secs(30);

pub(crate) enum Activity {
    Doing(String),
    /// Waiting for it is of no use, so it is stopped.
    CannotSucceed,
}

/// Calls `run`, which writes one JSON event a line to `log` and must stop once its flag is set.
pub(super) fn during<T>(
    job: Job<'_>,
    log: &Path,
    activity: fn(&Value) -> Option<Activity>,
    run: impl FnOnce(&AtomicBool) -> Result<T>,
) -> Result<T> {
    files::write(log, "")?;
    let mut reader = BufReader::new(File::open(log).at("read", log)?);
    let (stop, (running, ended)) = (&AtomicBool::new(false), mpsc::channel::<()>());
    let (listener, task, worktree) =
        (job.listener, job.task, format!("{}/", job.worktree.display()));
    let follow = move || {
        let (mut line, mut told) = (Vec::new(), Instant::now());
        let mut doing = "waiting for the model".to_owned();
        loop {
            let is_running = ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout);
            let mut has_news = told.elapsed() >= REMINDER;
            while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                match activity(&serde_json::from_slice(&line).unwrap_or_default()) {
                    Some(Activity::Doing(now)) => (doing, has_news) = (now, true),
                    Some(Activity::CannotSucceed) => stop.store(true, Ordering::Relaxed),
                    None => {}
                }
                line.clear();
            }
            if has_news {
                let shown = text::line(&redact(&doing.replace(&worktree, "")));
                listener.doing(task, &text::clip(&shown, 100));
                told = Instant::now();
            }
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
