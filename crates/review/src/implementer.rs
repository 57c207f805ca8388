//! Has the implementer repair a change, or plan its redesign.

use git_gate_core::formats::{self, RepairReport, schema};
use git_gate_core::policy::{Reviewer, Route};
use git_gate_core::{Refusal, Result};
use git_gate_repo::files;
use git_gate_repo::process::Command;

use crate::program::{Inputs, Program, Streams};
use crate::prompt::{self, Delivery};
use crate::{Answer, Job, describe, redact, reply};

/// The most bytes in a design plan.
const PLAN_LIMIT: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    Repair,
    Plan,
}

/// The report is `None` where the implementer wrote none. What it leaves uncommitted stays so.
pub fn repair(implementer: &Reviewer, job: Job<'_>) -> Result<Answer<Option<RepairReport>>> {
    perform(implementer, job, Task::Repair, |written| {
        (!written.trim().is_empty()).then(|| reply::report(written)).transpose()
    })
}

pub fn plan(implementer: &Reviewer, job: Job<'_>) -> Result<Answer<String>> {
    perform(implementer, job, Task::Plan, |written| {
        let hint = "it must print the plan, or write it to $GIT_GATE_PLAN";
        match written.trim_start_matches('\u{feff}').trim() {
            "" => Err(Refusal::new("bad-plan", "the plan is empty", hint)),
            plan if plan.len() > PLAN_LIMIT => {
                let message = format!("the plan is over the limit of {} KiB", PLAN_LIMIT >> 10);
                Err(Refusal::new("bad-plan", message, hint))
            }
            plan => Ok(redact(plan)),
        }
    })
}

fn perform<T>(
    implementer: &Reviewer,
    job: Job<'_>,
    task: Task,
    read: impl FnOnce(&str) -> Result<T>,
) -> Result<Answer<T>> {
    let Route::Run { command, .. } = &implementer.route else {
        let hint = "give `implementer` a `run` or a `preset` in the policy";
        return Err(Refusal::new("bad-policy", "the implementer is not a program", hint));
    };
    let (variable, file, streams) = match task {
        Task::Repair => ("GIT_GATE_REPORT", "report.json", Streams::Together),
        Task::Plan => ("GIT_GATE_PLAN", "plan.md", Streams::Apart),
    };
    let file = job.scratch.join(file);
    let program = Program {
        name: format!("the implementer `{}`", describe(implementer)),
        command: Command::shell(command).env(variable, &file),
        timeout: implementer.timeout,
        streams,
        job,
    };
    let inputs = Inputs {
        prompt: &prompt::for_implementer(job, task, Delivery::File(&file)),
        diff: job.diff.patch(),
        schema: &schema::repair_report(),
    };
    let ran = program.run(&inputs)?.succeeded()?;
    let written = match task {
        _ if file.exists() => files::read_limited(&file, formats::LIMIT)?,
        Task::Plan => ran.output()?,
        Task::Repair => vec![],
    };
    read(&String::from_utf8_lossy(&written)).map(Answer::unpriced).map_err(|why| ran.blame(why))
}
