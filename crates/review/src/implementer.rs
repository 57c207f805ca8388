//! Has the implementer repair a change, or plan its redesign.

use git_gate_core::formats::{RepairReport, schema};
use git_gate_core::policy::{Preset, Reviewer, Route};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::process::Command;
use serde_json::Value;

use crate::preset::{self, Rights, Session};
use crate::program::{self, Inputs, Program, Ran, Streams};
use crate::prompt::{self, Delivery};
use crate::{Job, describe, redact, reply};

/// The most bytes in a design plan.
const PLAN_LIMIT: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    Repair,
    Plan,
}

impl Task {
    fn schema(self) -> Option<Value> {
        (self == Self::Repair).then(schema::repair_report)
    }
}

/// The report is `None` where the implementer wrote none. What it leaves uncommitted stays so.
pub fn repair(implementer: &Reviewer, job: Job<'_>) -> Result<Option<RepairReport>> {
    perform(implementer, job, Task::Repair, |written| {
        (!written.trim().is_empty()).then(|| reply::report(written)).transpose()
    })
}

pub fn plan(implementer: &Reviewer, job: Job<'_>) -> Result<String> {
    perform(implementer, job, Task::Plan, |written| {
        let hint = "it must print the plan, or write it to $GIT_GATE_PLAN";
        match git_gate_core::text::without_bom(written).trim() {
            "" => Err(Refusal::new(Code::BadPlan, "the plan is empty", hint)),
            plan if plan.len() > PLAN_LIMIT => {
                let message = format!("the plan is over the limit of {} KiB", PLAN_LIMIT >> 10);
                Err(Refusal::new(Code::BadPlan, message, hint))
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
) -> Result<T> {
    let (ran, said) = match &implementer.route {
        Route::Run { command, .. } => by_command(implementer, command, job, task)?,
        Route::Preset(agent) => by_preset(implementer, agent, job, task)?,
        Route::DiffCheck | Route::Api(_) | Route::Desktop => {
            let hint = "give `implementer` a `run` or a `preset` in the policy";
            return Err(Refusal::new(Code::BadPolicy, "the implementer is not a program", hint));
        }
    };
    read(&said).map_err(|why| ran.blame(why))
}

fn by_command(
    implementer: &Reviewer,
    script: &str,
    job: Job<'_>,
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
        streams,
        job,
    };
    let ran = program.run(&Inputs {
        prompt: &prompt::for_implementer(job, task, Delivery::File(&file)),
        diff: job.diff.patch(),
        schema: task.schema().as_ref(),
    })?;
    let written = program::take_answer(&file);
    ran.check_script()?;
    let written = written?.unwrap_or_else(|| String::from_utf8_lossy(&ran.output).into_owned());
    Ok((ran, written))
}

/// An agent answers in its last message.
fn by_preset(
    implementer: &Reviewer,
    agent: &Preset,
    job: Job<'_>,
    task: Task,
) -> Result<(Ran, String)> {
    let schema = task.schema();
    let inputs = Inputs {
        prompt: &prompt::for_implementer(job, task, Delivery::LastMessage),
        diff: job.diff.patch(),
        schema: schema.as_ref(),
    };
    let rights = if task == Task::Repair { Rights::Edit } else { Rights::Read };
    let Session { ran, mut answer, ended } = preset::run(implementer, agent, job, rights, &inputs)?;
    ended?;
    // A farewell in prose is a repair without a report, and no faulty report.
    if task == Task::Repair && !answer.contains(reply::REPORT_MARK) {
        answer.clear();
    }
    Ok((ran, answer))
}
