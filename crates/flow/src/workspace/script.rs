//! Runs a `setup`, `self_check` or `verification` command into a log.

use std::path::{Path, PathBuf};
use std::time::Instant;

use git_gate_core::ledger::StepFailure;
use git_gate_core::policy::NamedCommand;
use git_gate_core::{Refusal, Result};
use git_gate_repo::files;
use git_gate_repo::process::{Command, Jobs, ProcessEnding, Supervision};

use super::programs::shown;
use super::{missing_programs, not_installed};
use crate::Console;

const OUTPUT_LIMIT: u64 = 256 << 20;

pub(crate) struct Ran {
    pub ending: ProcessEnding,
    pub log: PathBuf,
    pub duration_ms: u64,
    /// Set if it failed on a path that the sandbox denies.
    pub denied: Option<Refusal>,
    /// Set if it passed, but that does not count.
    pub rewrote: Option<StepFailure>,
}

impl Ran {
    pub fn run(command: &NamedCommand, shell: &Command, logs: &Path) -> Result<Self> {
        let (log, started) =
            (logs.join(format!("{}.log", file_name(&command.name))), Instant::now());
        let ending = shell
            .supervise(Supervision {
                stdout: &log,
                stderr: None,
                timeout: command.timeout,
                output_limit: OUTPUT_LIMIT,
                cancel: None,
            })?
            .ending;
        Ok(Self {
            denied: shell
                .check_not_denied(&format!("`{}`", shown(&command.run)), ending, &log)
                .err(),
            rewrote: None,
            ending,
            log,
            duration_ms: u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX),
        })
    }

    pub fn failure(&self) -> Option<StepFailure> {
        Some(match self.ending {
            ProcessEnding::Exited(0) => return self.rewrote.clone(),
            ProcessEnding::Exited(code) => StepFailure::Exited { code },
            ProcessEnding::Signalled(signal) => StepFailure::Killed { signal },
            ProcessEnding::Cancelled => StepFailure::Killed { signal: 15 },
            ProcessEnding::Flooded(limit_bytes) => StepFailure::TooMuchOutput { limit_bytes },
            ProcessEnding::TimedOut(limit) => {
                StepFailure::TimedOut { limit_ms: limit.as_millis().try_into().unwrap_or(u64::MAX) }
            }
        })
    }

    /// A failure over a full disk, a denied path, or a program that the step names and the machine
    /// lacks, says nothing of the change. It is neither red nor green.
    pub fn check_machine(self, command: &NamedCommand, dir: &Path) -> Result<Self> {
        if !self.ending.succeeded() {
            self.log.parent().into_iter().chain([dir]).try_for_each(files::check_room)?;
        }
        let missing = self.ending.never_ran().then(|| missing_programs(&command.run, dir));
        match missing.unwrap_or_default().first() {
            Some(program) => Err(not_installed(&command.run, program)),
            None => self.denied.clone().map_or(Ok(self), Err),
        }
    }
}

/// Runs a command with a line of progress.
pub(crate) fn watched(
    console: &dyn Console,
    command: &NamedCommand,
    run: impl FnOnce() -> Result<Ran>,
) -> Result<Ran> {
    let _job = Jobs::Tests.take(&command.name, &|note| console.note(note));
    console.started(&command.name, &git_gate_review::redact(&command.run));
    let ran = run();
    let said = match ran.as_ref().map(Ran::failure) {
        Ok(None) => "passed".to_owned(),
        Ok(Some(failure)) => format!("FAILED ({failure})"),
        Err(_) => "no result".to_owned(),
    };
    console.finished(&command.name, &said, ran.as_ref().is_ok_and(|ran| ran.failure().is_none()));
    ran
}

pub(super) fn file_name(name: &str) -> String {
    name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect()
}
