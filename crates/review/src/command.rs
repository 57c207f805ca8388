//! `run:` reviewers: a shell command, in one of three formats.

use git_gate_core::Result;
use git_gate_core::formats::{Disposition, ReviewResult, Severity, schema};
use git_gate_core::policy::{Format, Reviewer};
use git_gate_repo::process::Command;

use crate::program::{self, Inputs, Program, Ran, Streams};
use crate::sarif::Linter;
use crate::tally::{Hit, Tally};
use crate::trust::BaseSettings;
use crate::{Failure, Job, describe, prompt, reply};

pub(crate) fn review(
    reviewer: &Reviewer,
    script: &str,
    format: &Format,
    job: Job<'_>,
) -> Result<ReviewResult, Failure> {
    let diff = prompt::diff_for(reviewer, job).map_err(Failure::unsent)?;
    let version = reviewer.asked_version();
    let run = |job: Job<'_>| {
        let program = Program {
            name: format!("`{}`", describe(reviewer)),
            command: Command::shell(script),
            sandbox: program::sandbox(reviewer, job)?,
            timeout: reviewer.timeout,
            streams: if *format == Format::Exit { Streams::Together } else { Streams::Apart },
            job,
        };
        program.run(&Inputs {
            prompt: &prompt::for_reviewer(job, &diff, prompt::Access::Checkout, version),
            diff: &diff,
            schema: Some(&schema::review_result(Some(job.gate), version)),
        })
    };
    let settings = BaseSettings::put_in(reviewer, job).map_err(Failure::unsent)?;
    let advisories = settings.advisories().map_err(Failure::unsent)?;
    let ran = run(job).map_err(Failure::unsent)?;
    drop(settings);
    let mut result = match format {
        Format::Result => {
            let answer = String::from_utf8_lossy(&ran.output);
            reply::verdict(&answer, ran.check_script(), job.gate, |why| ran.blame(why))
        }
        Format::Exit => exit(&ran, reviewer, job).map_err(Failure::answered),
        Format::Sarif { block_on } => {
            let linter = Linter { command: script, block_on: *block_on, run: &run };
            linter.review(&ran, job).map_err(Failure::answered)
        }
    }?;
    result.findings.extend(advisories);
    Ok(result)
}

fn exit(ran: &Ran, reviewer: &Reviewer, job: Job<'_>) -> Result<ReviewResult> {
    let mut tally = Tally::new(job.gate);
    if let Some(denied) = &ran.denied {
        return Err(denied.clone());
    } else if ran.exit_code()? != 0 {
        let title = format!("`{}` {}", describe(reviewer), ran.ending);
        let tail = ran.last_lines(40);
        tally.add(Hit {
            place: None,
            symbol: "exit".to_owned(),
            disposition: Disposition::Blocking,
            severity: Severity::High,
            title,
            explanation: if tail.is_empty() { "It printed nothing.".to_owned() } else { tail },
        });
    }
    tally.finish()
}

/// The result of a tool that could not start, since the change breaks `setup`.
pub fn broken_setup(gate: &git_gate_core::id::GateName, output: &str) -> Result<ReviewResult> {
    let mut tally = Tally::new(gate);
    tally.add(Hit {
        place: None,
        // Under this key a command's output is known for what it is, and is not published.
        symbol: "exit".to_owned(),
        disposition: Disposition::Blocking,
        severity: Severity::High,
        title: "The change breaks `setup`, which passes on the base".to_owned(),
        explanation: crate::brief::excerpt(output),
    });
    tally.finish()
}
