//! Coding agents that are known by name: how to start each, and how to read what it says.

mod claude;
mod codex;
mod gemini;
mod hidden;

use std::sync::LazyLock;

use git_gate_core::formats::{ReviewResult, schema};
use git_gate_core::policy::{Preset, Reviewer, Vendor};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::process::Command;
use regex::bytes::Regex;
use serde_json::Value;

use self::hidden::Hidden;
use crate::program::{Inputs, Program, Ran, Streams};
use crate::{Answer, Failure, Job, describe, prompt, reply};

/// Past this, one agent cuts its input and another refuses it.
const PROMPT_LIMIT: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rights {
    Read,
    Edit,
}

/// What an agent is started for.
#[derive(Clone, Copy)]
struct Call<'a> {
    job: Job<'a>,
    rights: Rights,
    /// The shape of the answer; `None` for prose.
    schema: Option<&'a Value>,
}

/// What differs between vendors.
struct Agent {
    /// The files and folders that it would take settings or orders from, whatever its flags.
    obeys: &'static [&'static str],
    command: fn(Call<'_>) -> Result<Command>,
    /// After the model and the user's own arguments.
    last_args: &'static [&'static str],
    /// Its last message, or why there is none.
    answer: fn(&Ran, Job<'_>) -> Result<Answer<String>>,
}

pub(crate) fn review(
    reviewer: &Reviewer,
    preset: &Preset,
    job: Job<'_>,
) -> Result<Answer<ReviewResult>, Failure> {
    let diff = prompt::diff_for(reviewer, job).map_err(Failure::unsent)?;
    let inputs = Inputs {
        prompt: &prompt::for_reviewer(job, &diff, prompt::Access::Checkout),
        diff: &diff,
        schema: Some(&schema::review_result(Some(job.gate))),
    };
    let ran = run(reviewer, preset, job, Rights::Read, &inputs).map_err(Failure::unsent)?;
    let read = |text: String| reply::result(&text, job.gate).map_err(|why| ran.blame(why));
    answer(preset, &ran, job).and_then(|said| said.try_map(read)).map_err(Failure::answered)
}

pub(crate) fn run(
    reviewer: &Reviewer,
    preset: &Preset,
    job: Job<'_>,
    rights: Rights,
    inputs: &Inputs<'_>,
) -> Result<Ran> {
    let name = describe(reviewer);
    if inputs.prompt.len() > PROMPT_LIMIT {
        return Err(Refusal::new(
            Code::DiffTooLarge,
            format!("the prompt for {name} is over the limit of {} MiB", PROMPT_LIMIT >> 20),
            "split the change, or list generated files under `summarize_paths` in the policy",
        ));
    }
    let agent = agent(preset);
    let command = (agent.command)(Call { job, rights, schema: inputs.schema })?
        .args(preset.model.iter().flat_map(|model| ["--model", model]))
        .args(&preset.args)
        .args(agent.last_args);
    // An agent that commits would commit their absence. It runs the change's code anyway.
    let _hidden = Hidden::new(job, if rights == Rights::Read { agent.obeys } else { &[] })?;
    Program { name, command, timeout: reviewer.timeout, streams: Streams::Apart, job }.run(inputs)
}

pub(crate) fn answer(preset: &Preset, ran: &Ran, job: Job<'_>) -> Result<Answer<String>> {
    ran.exit_code()?;
    (agent(preset).answer)(ran, job)
}

fn agent(preset: &Preset) -> Agent {
    match preset.vendor {
        Vendor::Claude => claude::AGENT,
        Vendor::Codex => codex::AGENT,
        Vendor::Gemini => gemini::AGENT,
    }
}

/// The JSON values in a log, from the first line that starts an object or a list of them:
/// notices may come before it.
fn envelopes(log: &[u8]) -> impl Iterator<Item = Value> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m-u)^(?:\[\s*)?\{").expect("the pattern is valid"));
    let json = &log[START.find(log).map_or(log.len(), |found| found.start())..];
    serde_json::Deserializer::from_slice(json).into_iter().map_while(Result::ok)
}

fn no_envelope(ran: &Ran) -> Refusal {
    if !ran.ending.succeeded() {
        return ran.failure();
    }
    let hint = "check that the program is up to date, and that `args` sets no output format";
    ran.blame(Refusal::new(Code::BadResult, "it did not print its JSON envelope", hint))
}
