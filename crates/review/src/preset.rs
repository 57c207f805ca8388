//! Claude Code, Codex and Gemini CLI: how to start each, and how to read the events that it prints.

mod claude;
mod codex;
mod gemini;
mod transcript;

use std::path::Path;

use git_gate_core::policy::{Preset, Reviewer, Vendor};
use git_gate_core::{Result, text};
use git_gate_repo::process::Command;
use serde_json::Value;

pub(crate) use self::claude::CLAUDE;
pub(crate) use self::codex::CODEX;
pub(crate) use self::gemini::GEMINI;
use self::transcript::Transcript;
use crate::agent::{Agent, Hidden, Rights, Session, Work, base_instructions, check_prompt};
use crate::program::{self, Activity, Inputs, Program, Streams};
use crate::script::Script;
use crate::{AgentJob, describe, installed, usage};

/// What an agent is started for.
#[derive(Clone, Copy)]
struct Call<'a> {
    job: AgentJob<'a>,
    rights: Rights,
    /// Whether it runs in the gate's sandbox.
    is_confined: bool,
    prompt: &'a str,
    /// The shape of the answer; `None` for prose.
    schema: Option<&'a Value>,
}

/// What differs between vendors.
pub(crate) struct Cli {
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
    transcript: fn(&[Value], AgentJob<'_>) -> Result<Transcript>,
    /// The command by which a user logs in.
    login: &'static str,
}

pub(crate) struct CliAgent<'a> {
    pub preset: &'a Preset,
    pub cli: Cli,
}

impl Agent for CliAgent<'_> {
    fn name(&self) -> String {
        text::wire_name(&self.preset.vendor)
    }

    fn model(&self) -> Option<&str> {
        self.preset.model.as_deref()
    }

    fn check_installed(&self, dir: &Path) -> Result<()> {
        installed::check_program(&self.name(), dir)
    }

    fn script(&self) -> Script {
        Script { words: self.preset.args.clone() }
    }

    fn run(
        &self,
        entry: &Reviewer,
        job: AgentJob<'_>,
        work: Work,
        inputs: &Inputs<'_>,
    ) -> Result<Session> {
        let (Self { preset, cli }, rights) = (self, work.rights());
        let hidden = Hidden::new(job, rights, cli.obeys)?;
        let mut prompt = inputs.prompt.to_owned();
        if rights == Rights::Edit {
            prompt += &base_instructions(job, cli.instructions)?;
            prompt += &hidden.explanation();
        }
        check_prompt(entry, &prompt, cli.prompt_limit)?;
        // Codex reviews by running commands. A stranger's text may choose them, so for a fork it
        // keeps its own sandbox, which has no network and cannot start inside ours.
        let keeps_its_own = preset.vendor == Vendor::Codex
            && rights == Rights::Read
            && job.repository.is_from_a_fork();
        let sandbox = if keeps_its_own { None } else { program::sandbox(entry, job)? };
        let is_confined = sandbox.is_some();
        let command = (cli.command)(Call {
            job,
            rights,
            is_confined,
            prompt: &prompt,
            schema: inputs.schema,
        })?
        .args(preset.model.iter().flat_map(|model| ["--model", model]))
        .args(&preset.args)
        .args(cli.last_args);
        let streams = Streams::Events { activity: cli.activity, stdin: cli.prompt_on_stdin };
        let ran = Program { name: describe(entry), command, sandbox, timeout: entry.timeout, job }
            .run(streams, &Inputs { prompt: &prompt, ..*inputs })?;

        Ok(match (cli.transcript)(&ran.events(), job) {
            Ok(transcript) => {
                usage::save(job.scratch, &transcript.usage);
                let ended = transcript.check(&ran, cli.login);
                Session { ran, earlier: transcript.earlier, answer: transcript.answer, ended }
            }
            Err(unreadable) => {
                Session { ran, earlier: vec![], answer: String::new(), ended: Err(unreadable) }
            }
        })
    }
}

/// A tool's name, and the argument that says most about the call.
fn tool_call(name: &Value, input: &Value) -> Option<Activity> {
    let keys = ["command", "file_path", "pattern", "dir_path", "path"];
    let subject = keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
    Some(Activity::Doing(format!("{} {subject}", name.as_str()?)))
}
