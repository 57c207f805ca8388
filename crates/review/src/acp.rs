//! Agents that speak the Agent Client Protocol: any command, and three that are known by name.

mod client;
mod known;
mod permission;
mod tokens;
mod transcript;

use std::path::Path;

use git_gate_core::policy::{Acp, Preset, Reviewer};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::process::{Command, ProcessEnding};

use self::client::{CHECK_THE_COMMAND, Client, SessionFault};
use self::known::Known;
pub(crate) use self::known::{COPILOT, OPENCODE, QWEN};
use self::transcript::Transcript;
use crate::agent::{Agent, Hidden, Rights, Session, Work, base_instructions, check_prompt};
use crate::program::{self, Inputs, Program, Ran};
use crate::script::{Script, without_assignments};
use crate::{AgentJob, describe, installed, usage};

const PROMPT_LIMIT: usize = 8 << 20;

/// The files of instructions that an implementer gets from the base, if they are hidden or deleted.
const INSTRUCTIONS: [&str; 4] =
    ["AGENTS.md", "CLAUDE.md", "QWEN.md", ".github/copilot-instructions.md"];

#[derive(Clone, Copy)]
pub(crate) enum AcpAgent<'a> {
    Any(&'a Acp),
    Preset(&'a Preset, &'static Known),
}

impl Agent for AcpAgent<'_> {
    fn name(&self) -> String {
        match self {
            Self::Any(agent) => without_assignments(&agent.command).to_owned(),
            Self::Preset(preset, _) => text::wire_name(&preset.vendor),
        }
    }

    fn model(&self) -> Option<&str> {
        let (Self::Any(Acp { model, .. }) | Self::Preset(Preset { model, .. }, _)) = self;
        model.as_deref()
    }

    fn check_installed(&self, dir: &Path) -> Result<()> {
        match self {
            Self::Any(agent) => installed::check_script(&agent.command, dir),
            Self::Preset(..) => installed::check_program(&self.name(), dir),
        }
    }

    fn script(&self) -> Script {
        match self {
            Self::Any(agent) => Script::new(&agent.command),
            Self::Preset(preset, _) => Script { words: preset.args.clone() },
        }
    }

    fn run(
        &self,
        entry: &Reviewer,
        job: AgentJob<'_>,
        work: Work,
        inputs: &Inputs<'_>,
    ) -> Result<Session> {
        let rights = work.rights();
        let mut hidden = Hidden::new(job, rights, &self.obeys())?;
        // An agent takes a prompt that starts with `/`, as a project's role brief might, for a command.
        let mut prompt = format!("Your instructions:\n\n{}", inputs.prompt);
        let sandbox = match rights {
            // The protocol does not oblige an agent to ask before it writes.
            Rights::Read => {
                hidden.remove_outward_links(job)?;
                program::sandbox_for_reading(entry, job)?
            }
            Rights::Edit => {
                let missing = INSTRUCTIONS.into_iter().filter(|it| !job.worktree.join(it).exists());
                prompt += &base_instructions(job, &Vec::from_iter(missing))?;
                prompt += &hidden.explanation();
                program::sandbox(entry, job)?
            }
        };
        check_prompt(entry, &prompt, PROMPT_LIMIT)?;

        let (command, model) = self.command(rights)?;
        let mut transcript = Transcript::create(&program::output_log(job), work)?;
        let program =
            Program { name: describe(entry), command, sandbox, timeout: entry.timeout, job };
        let (mut ran, talked) = program
            .converse(&Inputs { prompt: &prompt, ..*inputs }, |dialogue| {
                Client::new(dialogue, job, work, &mut transcript).run(model, &prompt)
            })?;
        usage::save(job.scratch, &transcript.tokens.usage());
        let (earlier, answer) = transcript.finish();
        let ended = talked.map_err(|stop| self.failure(stop, &mut ran));
        Ok(Session { ran, earlier, answer, ended })
    }
}

impl<'a> AcpAgent<'a> {
    fn obeys(self) -> Vec<&'static str> {
        match self {
            Self::Any(_) => known::obeyed_by_any(),
            Self::Preset(_, known) => known.obeys.to_vec(),
        }
    }

    /// With the model, if that is still to be chosen through the protocol.
    fn command(self, rights: Rights) -> Result<(Command, Option<&'a str>)> {
        Ok(match self {
            // The command may be opencode's. Other agents ignore its variables.
            Self::Any(Acp { command, model }) => {
                (known::with_opencode_settings(Command::shell(command), rights)?, model.as_deref())
            }
            Self::Preset(preset, known) => {
                let model = preset.model.as_deref();
                let flag = model.filter(|_| known.has_model_flag).map(|it| ["--model", it]);
                let command = (known.command)(rights)?.args(flag.into_iter().flatten());
                (command.args(&preset.args), model.filter(|_| !known.has_model_flag))
            }
        })
    }

    fn failure(self, stop: SessionFault, ran: &mut Ran) -> Refusal {
        let log_in = match self {
            Self::Any(_) => "log it in".to_owned(),
            Self::Preset(_, known) => format!("log in with `{}`", known.login),
        };
        match (stop, ran.ending) {
            (SessionFault::Unusable { why, fix }, _) => {
                ran.blame(Refusal::new(Code::ReviewerFailed, why, fix))
            }
            (SessionFault::Failed(cause), _)
            | (SessionFault::Ended { retrying: Some(cause) }, ProcessEnding::TimedOut(_)) => {
                // How its process ended after that says nothing.
                ran.ending = ProcessEnding::Cancelled;
                ran.agent_failure(Some(&cause), &log_in)
            }
            (SessionFault::Ended { .. }, ending)
                if ending.succeeded() || ending == ProcessEnding::Cancelled =>
            {
                let why = "it left before its turn was over";
                let failure = ran.agent_failure(Some(why), &log_in);
                let hint = format!("{CHECK_THE_COMMAND}; {}", failure.hint);
                if failure.code == Code::ReviewerFailed { failure.with_hint(hint) } else { failure }
            }
            (SessionFault::Ended { .. }, _) => ran.agent_failure(None, &log_in),
        }
    }
}
