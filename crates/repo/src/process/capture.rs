//! Runs a program that may be cancelled, at little more than the cost of starting it.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use git_gate_core::{Code, Refusal, Result};
use rustix::process::{Signal, kill_process_group};

use super::group::{self, Group};
use super::supervise::{GRACE, POLL};
use super::{Command, ProcessEnding, signals};

#[derive(Debug)]
pub struct Captured {
    pub ending: ProcessEnding,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Command {
    /// Runs in a process group of its own, all of which is gone when this returns, and keeps up
    /// to `limit` bytes of each stream. Unlike [`Self::supervise`] it writes no file, and starts
    /// the group's watchdog only for a program that does not end at once.
    pub fn capture(&self, limit: u64, cancel: &AtomicBool) -> Result<Captured> {
        let failed = |error| self.cannot_run(&error);
        let (mut stdout, to_stdout) = Stream::new(limit).map_err(failed)?;
        let (mut stderr, to_stderr) = Stream::new(limit).map_err(failed)?;
        let child = self.spawn(|child| {
            group::in_new_session(&child.stdout_file(to_stdout).stderr_file(to_stderr))
        })?;
        let (id, started) = (group::pid(&child), Instant::now());

        let mut watched = None;
        let mut follow = || loop {
            let finished = child.wait_timeout(POLL)?;
            if !(stdout.drain()? && stderr.drain()?) {
                return Ok(ProcessEnding::Flooded(limit));
            } else if let Some(output) = finished {
                return Ok(ProcessEnding::of(output.status));
            } else if cancel.load(Ordering::Relaxed) {
                let _ = kill_process_group(id, Signal::TERM);
                child.wait_timeout(GRACE)?;
                return Ok(ProcessEnding::Cancelled);
            } else if watched.is_none() {
                watched = Group::watch(id).ok();
            }
        };
        let ending: io::Result<_> = follow();
        let _ = kill_process_group(id, Signal::KILL);
        // It may have left the group.
        let _ = child.kill().and_then(|()| child.wait().map(drop));
        let ending = ending.map_err(failed)?;
        self.log(ending, started);
        Ok(Captured { ending, stdout: stdout.bytes, stderr: stderr.bytes })
    }
}

/// Never waited on: a grandchild can hold a pipe open for ever.
struct Stream {
    pipe: io::Take<PipeReader>,
    bytes: Vec<u8>,
}

impl Stream {
    fn new(limit: u64) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = super::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        Ok((Self { pipe: reader.take(limit + 1), bytes: Vec::new() }, writer))
    }

    /// Takes what has been printed so far. False once that is over the limit.
    fn drain(&mut self) -> io::Result<bool> {
        match self.pipe.read_to_end(&mut self.bytes) {
            Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
            _ => Ok(self.pipe.limit() > 0),
        }
    }
}

/// A flag that Ctrl-C, SIGTERM and SIGHUP set, unless ignored, instead of ending this process.
pub fn cancel_on_signal() -> Result<Arc<AtomicBool>> {
    let cancel = Arc::default();
    for &signal in signals::to_catch() {
        signal_hook::flag::register(signal, Arc::clone(&cancel)).map_err(|error| {
            Refusal::new(Code::Io, format!("cannot catch signals: {error}"), "try again")
        })?;
    }
    Ok(cancel)
}
