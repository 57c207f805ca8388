//! Runs a `setup`, `self_check` or `verification` command into a log.

use std::path::{Path, PathBuf};
use std::time::Instant;

use git_gate_core::policy::NamedCommand;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files;
use git_gate_repo::process::{Command, Ending, Jobs, Supervision};

use crate::Console;

const OUTPUT_LIMIT: u64 = 256 << 20;

pub(crate) struct Ran {
    pub ending: Ending,
    pub log: PathBuf,
    pub duration_ms: u64,
}

impl Ran {
    pub fn run(command: &NamedCommand, shell: &Command, logs: &Path) -> Result<Self> {
        let (log, started) =
            (logs.join(format!("{}.log", file_name(&command.name))), Instant::now());
        let ending = shell.supervise(Supervision {
            stdout: &log,
            stderr: None,
            timeout: command.timeout,
            output_limit: OUTPUT_LIMIT,
            cancel: None,
        })?;
        Ok(Self {
            ending,
            log,
            duration_ms: u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX),
        })
    }

    /// A command that was never found says nothing of the change, so it is neither red nor green.
    pub fn passed(&self, command: &NamedCommand) -> Result<bool> {
        if !self.ending.never_ran() {
            return Ok(self.ending.succeeded());
        }
        Err(Refusal::new(
            Code::ProgramMissing,
            format!("`{}` {}", text::clip(&text::line(&command.run), 100), self.ending),
            format!(
                "install what it needs, or fix the policy; its output: cat {}",
                files::word(&self.log)
            ),
        ))
    }
}

/// Runs a command with a line of progress. One that was never found is an error.
pub(crate) fn watched(
    console: &dyn Console,
    command: &NamedCommand,
    run: impl FnOnce() -> Result<Ran>,
) -> Result<Ran> {
    let _job = Jobs::Tests.take(&command.name, &|note| console.note(note));
    console.started(&command.name, &git_gate_review::redact(&command.run));
    let ran = run().and_then(|ran| ran.passed(command).map(|_| ran));
    let passed = ran.as_ref().ok().map(|ran| ran.ending.succeeded());
    let said = passed.map_or("no result", |passed| if passed { "passed" } else { "FAILED" });
    console.finished(&command.name, said, passed == Some(true));
    ran
}

pub(super) fn file_name(name: &str) -> String {
    name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect()
}
