//! What all coding agents share, however the gate talks with them.

mod hidden;
mod instructions;

use std::path::Path;

use git_gate_core::formats::{ReviewResult, schema};
use git_gate_core::policy::Reviewer;
use git_gate_core::{Code, Refusal, Result};

pub(crate) use self::hidden::Hidden;
pub(crate) use self::instructions::base_instructions;
use crate::implementer::Task;
use crate::program::{Inputs, Ran};
use crate::prompt::{self, Delivery};
use crate::route::Backend;
use crate::script::Script;
use crate::trust::Words;
use crate::{AgentJob, Failure, describe, reply};

pub(crate) trait Agent {
    /// Without its model.
    fn name(&self) -> String;

    fn model(&self) -> Option<&str>;

    fn check_installed(&self, dir: &Path) -> Result<()>;

    /// The words of the policy's that it is started with.
    fn script(&self) -> Script;

    /// Refuses only if the agent could not be started.
    fn run(
        &self,
        entry: &Reviewer,
        job: AgentJob<'_>,
        work: Work,
        inputs: &Inputs<'_>,
    ) -> Result<Session>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    Review,
    Plan,
    Repair,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rights {
    Read,
    Edit,
}

impl Work {
    pub fn rights(self) -> Rights {
        if self == Self::Repair { Rights::Edit } else { Rights::Read }
    }
}

/// An agent's run that has ended, in whatever way.
pub(crate) struct Session {
    pub ran: Ran,
    /// Its messages, oldest first. The last one need not be among them.
    pub earlier: Vec<String>,
    /// Its last message. Empty if there is none.
    pub answer: String,
    /// Why the run failed, if it did.
    pub ended: Result<()>,
}

impl<A: Agent> Backend for A {
    fn name(&self) -> String {
        format!("{} {}", Agent::name(self), self.model().unwrap_or_default())
    }

    fn check_installed(&self, dir: &Path) -> Result<()> {
        Agent::check_installed(self, dir)
    }

    fn words(&self) -> Words {
        Words { script: self.script(), takes_base_settings: false }
    }

    fn diff_limit(&self) -> u64 {
        prompt::MODEL_LIMIT
    }

    fn review(&self, entry: &Reviewer, job: AgentJob<'_>) -> Result<ReviewResult, Failure> {
        let diff = prompt::diff_for(entry, job).map_err(Failure::unsent)?;
        let version = entry.asked_version();
        let inputs = Inputs {
            prompt: &prompt::for_reviewer(job, &diff, prompt::Access::Checkout, version),
            diff: &diff,
            schema: Some(&schema::review_result(Some(job.gate), version)),
        };
        let Session { ran, earlier, answer, ended } =
            self.run(entry, job, Work::Review, &inputs).map_err(Failure::unsent)?;
        reply::verdict_of_session((&earlier, &answer), ended, job.gate, |why| ran.blame(why))
    }

    fn implement(&self, entry: &Reviewer, job: AgentJob<'_>, task: Task) -> Result<(Ran, String)> {
        let schema = task.schema();
        let inputs = Inputs {
            prompt: &prompt::for_implementer(job, task, Delivery::LastMessage),
            diff: job.diff.patch(),
            schema: schema.as_ref(),
        };
        let work = if task == Task::Repair { Work::Repair } else { Work::Plan };
        let Session { ran, mut answer, ended, .. } = self.run(entry, job, work, &inputs)?;
        ended?;
        // A farewell in prose is a repair without a report, and no faulty report.
        if task == Task::Repair && !answer.contains(reply::REPORT_MARK) {
            answer.clear();
        }
        Ok((ran, answer))
    }
}

pub(crate) fn check_prompt(entry: &Reviewer, prompt: &str, most_characters: usize) -> Result<()> {
    if prompt.chars().count() <= most_characters {
        return Ok(());
    }
    Err(Refusal::new(
        Code::DiffTooLarge,
        format!("the prompt is over {}'s limit of {most_characters} characters", describe(entry)),
        "split the change, or list generated files under `summarize_paths` in the policy",
    ))
}
