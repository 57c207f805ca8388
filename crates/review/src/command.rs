//! `run:` entries: a shell command that repairs, or that reviews in one of three formats.

use std::path::Path;

use git_gate_core::Result;
use git_gate_core::formats::{Disposition, ReviewResult, Severity, schema};
use git_gate_core::policy::{Format, Reviewer};
use git_gate_repo::process::Command;

use crate::agent::Hidden;
use crate::implementer::Task;
use crate::program::{self, Inputs, Program, Ran, Streams};
use crate::prompt::{self, Delivery};
use crate::route::Backend;
use crate::sarif::Linter;
use crate::script::{Script, without_assignments};
use crate::tally::{Hit, Tally};
use crate::trust::{BaseSettings, Words};
use crate::{AgentJob, Failure, describe, installed, reply};

pub(crate) struct ShellCommand<'a> {
    pub script: &'a str,
    pub format: &'a Format,
}

impl Backend for ShellCommand<'_> {
    fn name(&self) -> String {
        without_assignments(self.script).to_owned()
    }

    fn check_installed(&self, dir: &Path) -> Result<()> {
        installed::check_script(self.script, dir)
    }

    fn words(&self) -> Words {
        Words { script: Script::new(self.script), takes_base_settings: true }
    }

    fn review(&self, entry: &Reviewer, job: AgentJob<'_>) -> Result<ReviewResult, Failure> {
        review(entry, self.script, self.format, job)
    }

    fn implement(&self, entry: &Reviewer, job: AgentJob<'_>, task: Task) -> Result<(Ran, String)> {
        implement(entry, self.script, job, task)
    }
}

fn implement(
    implementer: &Reviewer,
    script: &str,
    job: AgentJob<'_>,
    task: Task,
) -> Result<(Ran, String)> {
    let (variable, file, streams) = match task {
        Task::Repair => ("GIT_GATE_REPORT", "report.json", Streams::Together),
        Task::Plan => ("GIT_GATE_PLAN", "plan.md", Streams::Apart),
    };
    let file = program::answer_file(job, file);
    let program = Program {
        name: format!("the implementer `{}`", describe(implementer)),
        command: Command::shell(script).env(variable, &file),
        sandbox: program::sandbox(implementer, job)?,
        timeout: implementer.timeout,
        job,
    };
    let ran = program.run(
        streams,
        &Inputs {
            prompt: &prompt::for_implementer(job, task, Delivery::File(&file)),
            diff: job.diff.patch(),
            schema: task.schema().as_ref(),
        },
    )?;
    let written = program::take_answer(&file);
    ran.check_script()?;
    let written = written?.unwrap_or_else(|| String::from_utf8_lossy(&ran.output).into_owned());
    Ok((ran, written))
}

fn review(
    reviewer: &Reviewer,
    script: &str,
    format: &Format,
    job: AgentJob<'_>,
) -> Result<ReviewResult, Failure> {
    let diff = prompt::diff_for(reviewer, job).map_err(Failure::unsent)?;
    let version = reviewer.asked_version();
    let run = |job: AgentJob<'_>| {
        let program = Program {
            name: format!("`{}`", describe(reviewer)),
            command: Command::shell(script),
            sandbox: program::sandbox(reviewer, job)?,
            timeout: reviewer.timeout,
            job,
        };
        let streams = if *format == Format::Exit { Streams::Together } else { Streams::Apart };
        program.run(
            streams,
            &Inputs {
                prompt: &prompt::for_reviewer(job, &diff, prompt::Access::Checkout, version),
                diff: &diff,
                schema: Some(&schema::review_result(Some(job.gate), version)),
            },
        )
    };
    let settings = BaseSettings::put_in(reviewer, job).map_err(Failure::unsent)?;
    let advisories = settings.advisories().map_err(Failure::unsent)?;
    // A linter's ignore files are its settings.
    let hidden = (*format == Format::Result).then(|| Hidden::ignore_files(job)).transpose();
    let hidden = hidden.map_err(Failure::unsent)?;
    let ran = run(job).map_err(Failure::unsent)?;
    drop((hidden, settings));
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

fn exit(ran: &Ran, reviewer: &Reviewer, job: AgentJob<'_>) -> Result<ReviewResult> {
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
