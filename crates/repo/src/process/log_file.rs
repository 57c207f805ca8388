//! Copies a program's output into its log, so that no secret is ever written there.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, Thread};
use std::time::Duration;

use git_gate_core::Result;

use super::dialogue::Lines;
use super::supervise::POLL;
use crate::files::{self, At};
use crate::mask;

const SHORTEST_PAUSE: Duration = Duration::from_micros(50);

#[derive(Default)]
struct Flags {
    program_has_ended: AtomicBool,
    is_flooded: AtomicBool,
}

pub(super) struct LogFile<'a> {
    path: &'a Path,
    flags: Arc<Flags>,
    copier: Thread,
    copied: mpsc::Receiver<io::Result<Vec<u8>>>,
}

impl<'a> LogFile<'a> {
    /// With `is_an_answer`, the output is also kept as it is, in memory. `lines` gets it as it comes.
    pub fn start(
        path: &'a Path,
        limit: u64,
        is_an_answer: bool,
        lines: Option<Lines>,
    ) -> Result<(Self, PipeWriter)> {
        files::create_parent(path)?;
        let start = || {
            let (file, (mut reader, writer)) = (File::create(path)?, super::pipe()?);
            rustix::io::ioctl_fionbio(&reader, true)?;
            let (flags, (sender, copied)) = (Arc::<Flags>::default(), mpsc::channel());
            let shared = Arc::clone(&flags);
            let copier = thread::spawn(move || {
                _ = sender.send(copy(&mut reader, file, limit, is_an_answer, lines, &shared));
                // A daemon that the program started would die of a closed pipe.
                rustix::io::ioctl_fionbio(&reader, false)?;
                io::copy(&mut reader, &mut io::sink())
            });
            io::Result::Ok((Self { path, flags, copier: copier.thread().clone(), copied }, writer))
        };
        start().at("write", path)
    }

    pub fn is_flooded(&self) -> bool {
        self.flags.is_flooded.load(Ordering::SeqCst)
    }

    /// Takes what is in the pipe, and does not wait for its end: a daemon can hold it open for ever.
    pub fn finish(&self) -> Result<Vec<u8>> {
        self.flags.program_has_ended.store(true, Ordering::SeqCst);
        self.copier.unpark();
        self.copied.recv().map_err(io::Error::other).flatten().at("write", self.path)
    }
}

fn copy(
    pipe: &mut PipeReader,
    mut file: File,
    mut room: u64,
    is_an_answer: bool,
    mut lines: Option<Lines>,
    flags: &Flags,
) -> io::Result<Vec<u8>> {
    let (mut masked, mut answer) = (mask::Stream::default(), Vec::new());
    let (mut buffer, mut pause) = (vec![0; 64 << 10], SHORTEST_PAUSE);
    loop {
        let has_ended = flags.program_has_ended.load(Ordering::SeqCst);
        match pipe.read(&mut buffer) {
            Ok(0) => break,
            Ok(count) => {
                let taken = &buffer[..count.min(room.try_into().unwrap_or(usize::MAX))];
                file.write_all(&masked.push(taken))?;
                answer.extend_from_slice(if is_an_answer { taken } else { &[] });
                lines.iter_mut().for_each(|lines| lines.push(taken));
                (room, pause) = (room - taken.len() as u64, SHORTEST_PAUSE);
                if taken.len() < count {
                    flags.is_flooded.store(true, Ordering::SeqCst);
                    break;
                }
            }
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            Err(_) if has_ended => break,
            Err(_) => {
                thread::park_timeout(pause);
                pause = POLL.min(pause * 2);
            }
        }
    }
    file.write_all(&masked.finish()).map(|()| answer)
}
