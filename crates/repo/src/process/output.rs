//! Runs a short, trusted program such as git or gh, under a time limit.

use std::io::{self, Read};
use std::process::Output;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use git_gate_core::Result;
use rustix::process::{Signal, kill_process};

use super::supervise::GRACE;
use super::{Command, ProcessEnding, descendants, group};

impl Command {
    /// Captures what the program prints. Any exit status is a success here.
    pub fn output(&self) -> Result<Output> {
        Ok(self.output_limited(u64::MAX)?.expect("nothing prints that much"))
    }

    /// As [`Self::output`], but gives `None` as soon as more than `limit` bytes have been printed.
    pub fn output_limited(&self, limit: u64) -> Result<Option<Output>> {
        let started = Instant::now();
        let (reader, writer) = super::pipe().map_err(|error| self.cannot_run(&error))?;
        let child = Arc::new(self.spawn(|child| child.stdout_file(writer).stderr_capture())?);
        // Not a scoped thread: a grandchild can hold the pipe open after the time is up.
        let ((sender, finished), running) = (mpsc::channel(), Arc::clone(&child));
        std::thread::spawn(move || sender.send(read_all(&running, reader, limit)));

        let time = self.time_limit.duration();
        let finished = finished.recv_timeout(time.min(GRACE)).or_else(|_| {
            self.log("still running", started);
            finished.recv_timeout(time.saturating_sub(GRACE))
        });
        let Ok(output) = finished else {
            stop_with_descendants(&child);
            self.log(ProcessEnding::TimedOut(time), started);
            return Err(self.time_limit.exceeded(&self.name));
        };
        let output = output.map_err(|error| self.cannot_run(&error))?;
        self.log(ProcessEnding::of(output.status), started);
        Ok(Some(output).filter(|output| output.stdout.len() as u64 <= limit))
    }
}

fn read_all(child: &duct::Handle, pipe: io::PipeReader, limit: u64) -> io::Result<Output> {
    let mut stdout = Vec::new();
    pipe.take(limit.saturating_add(1)).read_to_end(&mut stdout)?;
    Ok(Output { stdout, ..child.wait()?.clone() })
}

/// The program shares our process group, so that it can ask for a password on the terminal. What
/// it started, such as ssh or a hook, therefore has to be looked up.
fn stop_with_descendants(child: &duct::Handle) {
    let has_ended = matches!(child.try_wait(), Ok(Some(_)));
    let family =
        if has_ended { Vec::new() } else { descendants::processes_from(group::pid(child)) };
    // SIGTERM comes first, because git then removes its lock files.
    for signal in [Signal::TERM, Signal::KILL] {
        family.iter().for_each(|process| _ = kill_process(*process, signal));
        let _ = child.wait_timeout(GRACE);
    }
}
