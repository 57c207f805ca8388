use git_gate_core::{Result, text};
use git_gate_hooks::{agent, push};

use crate::output::Allowed;
use crate::ui::{Exit, Ui};

/// Judge a push or an agent's command: what the installed hooks call
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    hook: Hook,
}

#[derive(Debug, clap::Subcommand)]
enum Hook {
    /// Judge a push, from git's lines on standard input
    PrePush {
        /// The remote's name and URL, as git gives them
        remote: Vec<std::ffi::OsString>,
    },
    /// Judge a coding agent's shell command, from JSON on standard input; exit 2 blocks it
    Agent,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    match args.hook {
        Hook::Agent => {
            let (protocol, verdict) = agent::judge(ui.config.as_deref());
            if let Some(answer) = protocol.answer(&verdict).filter(|_| !ui.json) {
                ui.say_standard_json(&answer);
            }
            verdict?;
        }
        Hook::PrePush { .. } => {
            let mut verdict = push::judge(ui.repo()?, ui.config.as_deref())?;
            for warning in &verdict.warnings {
                ui.note(format_args!("warning: {}", text::line(warning)));
            }
            let last = verdict.refusals.pop();
            verdict.refusals.iter().for_each(|refusal| ui.note_refusal(refusal));
            last.map_or(Ok(()), Err)?;
        }
    }
    if ui.json {
        ui.say_json(&Allowed { allowed: true });
    }
    Ok(Exit::OK)
}
