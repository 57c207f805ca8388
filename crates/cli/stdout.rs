//! Remembers that the answer could not be written, so that the command does not exit 0.

use std::io::{self, ErrorKind};
use std::sync::OnceLock;

use git_gate_core::{Code, Refusal, Result};

static FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Takes the result of a write to stdout. A reader that has gone away, such as `head`, is no failure.
pub fn check(written: io::Result<()>) {
    if let Err(error) = written {
        let _ = FAILURE.set(error);
    }
}

/// Whether every write so far has had a reader.
pub fn is_read() -> bool {
    FAILURE.get().is_none()
}

pub fn finish() -> Result<()> {
    check(io::Write::flush(&mut io::stdout()));
    FAILURE.get().filter(|error| error.kind() != ErrorKind::BrokenPipe).map_or(Ok(()), |error| {
        Err(Refusal::new(
            Code::Io,
            format!("the command ran, but its answer could not be written: {error}"),
            "send the output somewhere with room; `git gate status` shows where a change stands",
        ))
    })
}
