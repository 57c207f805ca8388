use clap::CommandFactory;
use git_gate_core::Result;

use super::Cli;
use crate::ui::{Exit, Ui};

/// Print a shell's completion script
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "git-gate", &mut script);
    ui.say(String::from_utf8_lossy(&script).trim_end());
    Ok(Exit::OK)
}
