//! The list of commands. Each has a file, with its arguments and one function.

mod acp;
mod completions;
mod hook;
mod hooks;
mod init;
mod policy;
mod pr;
mod schema;
mod table;
mod verb;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use git_gate_core::Result;

use crate::ui::{Exit, Ui};

/// Review the exact head of a pull request or branch, keep the verdicts, and merge only on green
#[derive(Debug, Parser)]
#[command(name = "git-gate", bin_name = "git gate", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print one JSON object on stdout, for errors too
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,

    /// Use this policy file instead of the default branch's
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    pub config: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
enum Command {
    Init(init::Args),
    Policy(policy::Args),
    Schema(schema::Args),
    Table(table::Args),
    Pr(pr::Args),
    Hooks(hooks::Args),
    Hook(hook::Args),
    Verb(verb::Args),
    Acp(acp::Args),
    Completions(completions::Args),
}

impl Cli {
    pub fn run(self, ui: &mut Ui) -> Result<Exit> {
        match self.command {
            Command::Init(args) => init::run(args, ui),
            Command::Policy(args) => policy::run(args, ui),
            Command::Schema(args) => schema::run(args, ui),
            Command::Table(args) => table::run(args, ui),
            Command::Pr(args) => pr::run(args, ui),
            Command::Hooks(args) => hooks::run(args, ui),
            Command::Hook(args) => hook::run(args, ui),
            Command::Verb(args) => verb::run(args, ui),
            Command::Acp(args) => acp::run(args, ui),
            Command::Completions(args) => completions::run(args, ui),
        }
    }
}
