//! Caps how many agents, and how many tests and tools, run at once across all of a user's runs.
//!
//! A job is a lock on one of a few numbered files, so it is free again when its holder dies.

use std::cell::Cell;
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use git_gate_core::{Code, Refusal, Result};
use rustix::process::{Pid, getpid};

use super::descendants;
use crate::lock::Lock;
use crate::{environment, files};

const QUIET_WAIT: Duration = Duration::from_secs(1);

/// A thread that has a job takes another only of a later kind, so that no two wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Jobs {
    Agents,
    Tests,
}

/// Held until dropped, by the thread that took it.
#[must_use]
pub struct JobLock {
    _lock: Option<Lock>,
    held_before: Option<Jobs>,
    _not_send: PhantomData<*const ()>,
}

/// Indexed by [`Jobs`].
static CONFIGURED: OnceLock<[Option<NonZeroUsize>; 2]> = OnceLock::new();

thread_local! {
    static HELD: Cell<Option<Jobs>> = const { Cell::new(None) };
}

impl Jobs {
    /// Reads both keys. The first repository that this process opens decides.
    pub(crate) fn configure(config: impl Fn(&str) -> Option<String>) -> Result<()> {
        let read = |jobs: Self| config(jobs.key()).map(|text| jobs.parse(&text)).transpose();
        let _ = CONFIGURED.set([read(Self::Agents)?, read(Self::Tests)?]);
        Ok(())
    }

    fn key(self) -> &'static str {
        match self {
            Self::Agents => "gate.jobs",
            Self::Tests => "gate.testJobs",
        }
    }

    fn parse(self, text: &str) -> Result<NonZeroUsize> {
        text.trim().parse().map_err(|_| {
            let key = self.key();
            let message = format!("git config {key} is {text:?}, which is not a number above 0");
            Refusal::new(Code::BadGitConfig, message, format!("set a number: git config {key} 2"))
        })
    }

    pub fn limit(self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        match (CONFIGURED.get().and_then(|limits| limits[self as usize]), self) {
            (Some(limit), _) => limit.get(),
            (None, Self::Agents) => 4,
            (None, Self::Tests) => (cores() / 2).max(1),
        }
    }

    /// Waits until one is free, and after a second says through `note` what `task` is waiting for.
    ///
    /// A run that a job has started works within that job: waiting for another could last for ever.
    pub fn take(self, task: &str, note: &dyn Fn(&str)) -> JobLock {
        let held_before = HELD.replace(HELD.get().max(Some(self)));
        let is_within_a_job = held_before >= Some(self) || environment::inside_a_gate();
        let lock = if is_within_a_job { Ok(None) } else { self.wait(task, note) };
        // A sandbox may have no home folder to write to, and the work is worth more than the cap.
        let lock = lock.inspect_err(|why| note(&format!("{} is not applied: {why}", self.key())));
        JobLock { _lock: lock.ok().flatten(), held_before, _not_send: PhantomData }
    }

    fn wait(self, task: &str, note: &dyn Fn(&str)) -> Result<Option<Lock>> {
        let (dir, limit) = (environment::cache_dir()?.join("jobs"), self.limit());
        let paths = || (0..limit).map(|n| dir.join(format!("{}-{n}", self.key())));
        let mut quiet_until = Some(Instant::now() + QUIET_WAIT);
        loop {
            for path in paths() {
                if let Some(lock) = Lock::try_acquire(&path, task)? {
                    return Ok(Some(lock));
                }
            }
            if quiet_until.take_if(|until| *until <= Instant::now()).is_some() {
                // A job may have cleared the environment before it started this run.
                if files::entries(&dir)?.iter().any(|path| is_held_by_an_ancestor(path)) {
                    return Ok(None);
                }
                let holders: Vec<_> = paths().map(|path| Lock::holder(&path)).collect();
                let (key, holders) = (self.key(), holders.join(", "));
                note(&format!("{task} is waiting, since {key} is {limit}. Running: {holders}"));
            }
            std::thread::sleep(Duration::from_millis(25));
        }
    }
}

fn is_held_by_an_ancestor(path: &Path) -> bool {
    let holder = Lock::holder(path);
    let pid = holder.trim_end_matches(')').rsplit(' ').next().and_then(|pid| pid.parse().ok());
    let pid = pid.and_then(Pid::from_raw).filter(|pid| *pid != getpid());
    pid.is_some_and(|pid| descendants::processes_from(pid).contains(&getpid()))
}

impl Drop for JobLock {
    fn drop(&mut self) {
        HELD.set(self.held_before);
    }
}
