//! Runs a program that we do not trust to end, to stay quiet or to tidy up.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use git_gate_core::Result;

use super::Command;
use super::dialogue::Wiring;
use super::group::{Group, in_new_session};
use super::log_file::LogFile;

pub(super) const POLL: Duration = Duration::from_millis(25);
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// Output goes to log files, with secrets masked.
#[derive(Clone, Copy, Debug)]
pub struct Supervision<'a> {
    pub stdout: &'a Path,
    /// `None` sends it to the same file.
    pub stderr: Option<&'a Path>,
    pub timeout: Duration,
    /// The most bytes that either file may grow to.
    pub output_limit: u64,
    pub cancel: Option<&'a AtomicBool>,
}

pub struct Supervised {
    pub ending: ProcessEnding,
    /// Standard output with nothing masked. Empty if it shares a log with standard error.
    pub answer: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessEnding {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    Flooded(u64),
    Cancelled,
}

impl ProcessEnding {
    pub(super) fn of(status: ExitStatus) -> Self {
        status.code().map_or(Self::Signalled(status.signal().unwrap_or_default()), Self::Exited)
    }

    pub fn succeeded(self) -> bool {
        self == Self::Exited(0)
    }

    /// The shell's codes for a command that it could not find or execute.
    pub fn never_ran(self) -> bool {
        matches!(self, Self::Exited(126 | 127))
    }
}

impl fmt::Display for ProcessEnding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(126) => f.write_str("exited with 126 (not executable)"),
            Self::Exited(127) => f.write_str("exited with 127 (command not found)"),
            Self::Exited(code) => write!(f, "exited with {code}"),
            Self::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut(limit) => write!(f, "timed out after {limit:?}"),
            Self::Flooded(limit) => write!(f, "printed more than {limit} bytes"),
            Self::Cancelled => f.write_str("was cancelled"),
        }
    }
}

impl Command {
    /// Runs with no terminal, in a process group of its own, all of which is gone when this returns.
    pub fn supervise(&self, limits: Supervision<'_>) -> Result<Supervised> {
        self.supervise_with(limits, None)
    }

    pub(super) fn supervise_with(
        &self,
        limits: Supervision<'_>,
        dialogue: Option<Wiring>,
    ) -> Result<Supervised> {
        let (stdin, keeps_open, output, errors) = match dialogue {
            Some(it) => (Some(it.stdin), Some(it.keeps_open), Some(it.stdout), Some(it.stderr)),
            None => Default::default(),
        };
        let is_an_answer = limits.stderr.is_some() && output.is_none();
        let (stdout, to_stdout) =
            LogFile::start(limits.stdout, limits.output_limit, is_an_answer, output)?;
        let (stderr, to_stderr) = match limits.stderr {
            Some(path) => LogFile::start(path, limits.output_limit, false, errors)
                .map(|(log, pipe)| (Some(log), pipe))?,
            None => (None, to_stdout.try_clone().map_err(|error| self.cannot_run(&error))?),
        };
        let is_flooded = || stderr.iter().chain([&stdout]).any(LogFile::is_flooded);

        let (mut group, child) = Group::start(|| {
            self.spawn(|child| {
                let child = stdin.into_iter().fold(child, |child, pipe| child.stdin_file(pipe));
                in_new_session(&child.stdout_file(to_stdout).stderr_file(to_stderr))
            })
        })?;
        let started = Instant::now();
        let ending = loop {
            let finished = child.wait_timeout(POLL).map_err(|error| self.cannot_run(&error))?;
            if is_flooded() {
                group.kill();
                break ProcessEnding::Flooded(limits.output_limit);
            } else if let Some(output) = finished {
                break ProcessEnding::of(output.status);
            } else if started.elapsed() >= limits.timeout {
                break ProcessEnding::TimedOut(limits.timeout);
            } else if limits.cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed)) {
                break ProcessEnding::Cancelled;
            }
        };
        if matches!(ending, ProcessEnding::TimedOut(_) | ProcessEnding::Cancelled) {
            group.include_descendants();
        }
        // The end of its input tells it to save its state and leave.
        if keeps_open.map(drop).is_some() && ending == ProcessEnding::Cancelled {
            let _ = child.wait_timeout(GRACE / 2);
        }
        group.terminate();
        let _ = child.wait_timeout(GRACE);
        drop(group);
        // It may have left the group.
        let _ = child.kill().and_then(|()| child.wait().map(drop));
        let answer = stdout.finish()?;
        stderr.iter().try_for_each(|log| log.finish().map(drop))?;
        let ending =
            if is_flooded() { ProcessEnding::Flooded(limits.output_limit) } else { ending };
        self.log(ending, started);
        Ok(Supervised { ending, answer })
    }
}
