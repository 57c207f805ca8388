//! Has the implementer repair a change, or plan its redesign.

use git_gate_core::formats::{RepairReport, schema};
use git_gate_core::policy::Reviewer;
use git_gate_core::{Code, Refusal, Result};
use serde_json::Value;

use crate::route::backend;
use crate::{AgentJob, redact, reply};

/// The most bytes in a design plan.
const PLAN_LIMIT: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    Repair,
    Plan,
}

impl Task {
    pub fn schema(self) -> Option<Value> {
        (self == Self::Repair).then(schema::repair_report)
    }
}

/// The report is `None` where the implementer wrote none. What it leaves uncommitted stays so.
pub fn repair(implementer: &Reviewer, job: AgentJob<'_>) -> Result<Option<RepairReport>> {
    perform(implementer, job, Task::Repair, |written| {
        (!written.trim().is_empty()).then(|| reply::report(written)).transpose()
    })
}

pub fn plan(implementer: &Reviewer, job: AgentJob<'_>) -> Result<String> {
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
    job: AgentJob<'_>,
    task: Task,
    read: impl FnOnce(&str) -> Result<T>,
) -> Result<T> {
    let (ran, said) = backend(implementer).implement(implementer, job, task)?;
    read(&said).map_err(|why| ran.blame(why))
}
