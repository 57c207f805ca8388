//! Talks with a supervised program, a line at a time.

use std::io::{PipeReader, Write};
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::time::Duration;
use std::{mem, thread};

use git_gate_core::Result;

use super::{Command, ProcessEnding, Supervision};

/// Our end of a program's three streams.
pub struct Dialogue {
    input: Sender<String>,
    output: Receiver<Heard>,
}

/// Its lines have nothing masked.
pub enum Heard {
    Output(Vec<u8>),
    Error(Vec<u8>),
    NothingYet,
    /// The program has ended, or was stopped.
    End,
}

impl Dialogue {
    /// Does not wait for the program to read it.
    pub fn send(&self, text: String) {
        let _ = self.input.send(text);
    }

    pub fn listen(&self, longest: Duration) -> Heard {
        self.output.recv_timeout(longest).unwrap_or_else(|why| match why {
            RecvTimeoutError::Timeout => Heard::NothingYet,
            RecvTimeoutError::Disconnected => Heard::End,
        })
    }
}

/// The program's end of them.
pub(super) struct Wiring {
    pub stdin: PipeReader,
    /// Standard input stays open until this is dropped.
    pub keeps_open: Sender<String>,
    pub stdout: Lines,
    pub stderr: Lines,
}

/// Cuts a stream into lines, for a [`Dialogue`].
pub(super) struct Lines {
    unfinished: Vec<u8>,
    kind: fn(Vec<u8>) -> Heard,
    to: SyncSender<Heard>,
}

impl Lines {
    pub fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.pass_on();
            }
        }
    }

    fn pass_on(&mut self) {
        let line = mem::take(&mut self.unfinished);
        if !line.trim_ascii().is_empty() {
            let _ = self.to.send((self.kind)(line));
        }
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        self.pass_on();
    }
}

impl Command {
    /// As [`Self::supervise`], while `talk` holds the program's streams. When `talk` returns, the
    /// program is stopped. Standard output is not logged, since a secret may be split over its lines.
    pub fn converse<T: Send>(
        &self,
        limits: Supervision<'_>,
        talk: impl FnOnce(Dialogue) -> T + Send,
    ) -> Result<(ProcessEnding, T)> {
        let (stdin, mut to_stdin) = super::pipe().map_err(|error| self.cannot_run(&error))?;
        let ((input, to_write), (to, output)) = (mpsc::channel::<String>(), mpsc::sync_channel(64));
        // It is not joined: a daemon that the program started can keep the pipe full for ever.
        thread::spawn(move || to_write.iter().try_for_each(|it| to_stdin.write_all(it.as_bytes())));
        let wiring = Wiring {
            stdin,
            keeps_open: input.clone(),
            stdout: Lines { unfinished: vec![], kind: Heard::Output, to: to.clone() },
            stderr: Lines { unfinished: vec![], kind: Heard::Error, to },
        };
        let is_over = &AtomicBool::new(false);
        let limits =
            Supervision { stdout: Path::new("/dev/null"), cancel: Some(is_over), ..limits };
        thread::scope(|scope| {
            let talking = scope.spawn(move || {
                let outcome = talk(Dialogue { input, output });
                is_over.store(true, Ordering::Relaxed);
                outcome
            });
            let supervised = self.supervise_with(limits, Some(wiring));
            let outcome = talking.join().unwrap_or_else(|panic| resume_unwind(panic));
            Ok((supervised?.ending, outcome))
        })
    }
}
