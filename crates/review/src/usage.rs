//! The tokens and the cost that an agent or an API reported.
//!
//! They are saved in the attempt's folder, so they are known however the attempt ends.

use std::path::Path;

use git_gate_core::Result;
use git_gate_core::formats::{RepairReport, ReviewResult};
use git_gate_core::policy::Reviewer;
use git_gate_repo::files;
use git_gate_repo::process::{JobLock, Jobs};
use serde_json::Value;

use crate::{Failure, Job, implementer, route};

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Usage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer<T> {
    pub value: T,
    /// Where the program reports it.
    pub cost_usd: Option<f64>,
}

pub(crate) fn priced<T>(scratch: &Path, value: T) -> Answer<T> {
    Answer { value, cost_usd: reported_usage(scratch).cost_usd }
}

pub fn review(by: &Reviewer, job: Job<'_>) -> Result<Answer<ReviewResult>, Failure> {
    route::review(by, job).map(|it| priced(job.scratch, it))
}

pub fn repair(by: &Reviewer, job: Job<'_>) -> Result<Answer<Option<RepairReport>>> {
    let _job = take_job(job);
    implementer::repair(by, job).map(|it| priced(job.scratch, it))
}

pub fn plan(by: &Reviewer, job: Job<'_>) -> Result<Answer<String>> {
    let _job = take_job(job);
    implementer::plan(by, job).map(|it| priced(job.scratch, it))
}

fn take_job(job: Job<'_>) -> JobLock {
    let task = format!("{} of {}", job.task, job.change);
    Jobs::Agents.take(&task, &|note| job.listener.doing(job.task, note))
}

const FILE: &str = "usage.json";

/// What was reported for the attempt in this folder. Empty if nothing was.
pub(crate) fn reported_usage(scratch: &Path) -> Usage {
    let saved = files::read_limited(&scratch.join(FILE), 4096).unwrap_or_default();
    serde_json::from_slice(&saved).unwrap_or_default()
}

/// A full disk must not cost the verdict, so a failure to save is not an error.
pub(crate) fn save(scratch: &Path, usage: &Usage) {
    let _ = files::write(&scratch.join(FILE), serde_json::to_vec(usage).unwrap_or_default());
}

/// `tokens` is a `usage` object of Anthropic, OpenAI or Gemini CLI. Input includes cached tokens.
pub(crate) fn of(tokens: &Value, cost_usd: &Value) -> Usage {
    let sum = |keys: &[&str]| {
        keys.iter().filter_map(|key| tokens[key].as_u64()).reduce(u64::saturating_add)
    };
    // Only Anthropic counts cached tokens apart from the rest.
    let anthropic = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    Usage {
        input_tokens: sum(&["prompt_tokens"]).or(sum(&anthropic)),
        output_tokens: sum(&["completion_tokens"]).or(sum(&["output_tokens"])),
        cost_usd: cost_usd.as_f64().filter(|cost| *cost >= 0.0),
    }
}
