//! Coding agents that are known by name: how to start each, and how to read what it says.

mod claude;
mod codex;
mod gemini;
mod hidden;
mod instructions;
mod transcript;

use git_gate_core::formats::{ReviewResult, schema};
use git_gate_core::policy::{Preset, Reviewer, Vendor};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::process::Command;
use serde_json::Value;

use self::hidden::Hidden;
use self::transcript::Transcript;
use crate::program::{self, Activity, Inputs, Program, Ran, Streams};
use crate::{Failure, Job, describe, prompt, reply, usage};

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
    /// Whether it runs in the gate's sandbox.
    is_confined: bool,
    prompt: &'a str,
    /// The shape of the answer; `None` for prose.
    schema: Option<&'a Value>,
}

/// What differs between vendors.
struct Agent {
    /// The files and folders that it would take settings or orders from, whatever its flags.
    obeys: &'static [&'static str],
    /// The project's instruction files that its flags keep it from loading by itself.
    instructions: &'static [&'static str],
    /// The most characters that it takes in a prompt.
    prompt_limit: usize,
    prompt_on_stdin: bool,
    command: fn(Call<'_>) -> Result<Command>,
    /// After the model and the user's own arguments.
    last_args: &'static [&'static str],
    /// What one of its events says that it is doing.
    activity: fn(&Value) -> Option<Activity>,
    /// Reads all the events that it printed.
    transcript: fn(&[Value], Job<'_>) -> Result<Transcript>,
    /// The command by which a user logs in.
    login: &'static str,
}

/// An agent's run that has ended, in whatever way.
pub(crate) struct Session {
    pub ran: Ran,
    /// Its last message. Empty if there is none.
    pub answer: String,
    /// Why the run failed, if it did.
    pub ended: Result<()>,
}

pub(crate) fn review(
    reviewer: &Reviewer,
    preset: &Preset,
    job: Job<'_>,
) -> Result<ReviewResult, Failure> {
    let diff = prompt::diff_for(reviewer, job).map_err(Failure::unsent)?;
    let version = reviewer.asked_version();
    let inputs = Inputs {
        prompt: &prompt::for_reviewer(job, &diff, prompt::Access::Checkout, version),
        diff: &diff,
        schema: Some(&schema::review_result(Some(job.gate), version)),
    };
    let Session { ran, answer, ended } =
        run(reviewer, preset, job, Rights::Read, &inputs).map_err(Failure::unsent)?;
    reply::verdict(&answer, ended, job.gate, |why| ran.blame(why))
}

/// Refuses only if the agent could not be started.
pub(crate) fn run(
    reviewer: &Reviewer,
    preset: &Preset,
    job: Job<'_>,
    rights: Rights,
    inputs: &Inputs<'_>,
) -> Result<Session> {
    let (name, agent) = (describe(reviewer), agent(preset));
    let hidden = Hidden::new(job, rights, agent.obeys)?;
    let mut prompt = inputs.prompt.to_owned();
    if rights == Rights::Edit {
        prompt += &instructions::of_the_base(job, agent.instructions)?;
        prompt += &hidden.explanation();
    }
    if prompt.chars().count() > agent.prompt_limit {
        return Err(Refusal::new(
            Code::DiffTooLarge,
            format!("the prompt is over {name}'s limit of {} characters", agent.prompt_limit),
            "split the change, or list generated files under `summarize_paths` in the policy",
        ));
    }
    // Codex reviews by running commands. A stranger's text may choose them, so for a fork it keeps
    // its own sandbox, which has no network and cannot start inside ours.
    let keeps_its_own =
        preset.vendor == Vendor::Codex && rights == Rights::Read && job.repository.is_from_a_fork();
    let sandbox = if keeps_its_own { None } else { program::sandbox(reviewer, job)? };
    let is_confined = sandbox.is_some();
    let command =
        (agent.command)(Call { job, rights, is_confined, prompt: &prompt, schema: inputs.schema })?
            .args(preset.model.iter().flat_map(|model| ["--model", model]))
            .args(&preset.args)
            .args(agent.last_args);
    let streams = Streams::Events { activity: agent.activity, stdin: agent.prompt_on_stdin };
    let ran = Program { name, command, sandbox, timeout: reviewer.timeout, streams, job }
        .run(&Inputs { prompt: &prompt, ..*inputs })?;

    Ok(match (agent.transcript)(&ran.events(), job) {
        Ok(transcript) => {
            usage::save(job.scratch, &transcript.usage);
            let ended = transcript.check(&ran, agent.login);
            Session { ran, answer: transcript.answer, ended }
        }
        Err(unreadable) => Session { ran, answer: String::new(), ended: Err(unreadable) },
    })
}

fn agent(preset: &Preset) -> Agent {
    match preset.vendor {
        Vendor::Claude => claude::AGENT,
        Vendor::Codex => codex::AGENT,
        Vendor::Gemini => gemini::AGENT,
    }
}

/// A tool's name, and the argument that says most about the call.
fn tool_call(name: &Value, input: &Value) -> Option<Activity> {
    let keys = ["command", "file_path", "pattern", "dir_path", "path"];
    let subject = keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
    Some(Activity::Doing(format!("{} {subject}", name.as_str()?)))
}
