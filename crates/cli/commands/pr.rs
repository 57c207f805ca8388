mod act;
mod approve;
mod info;
mod list;

use git_gate_core::Result;

use crate::ui::{Exit, Ui};

/// List, look at and approve pull requests: what the panel verbs call
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    List(list::Args),
    Info(info::Args),
    Approve(approve::Args),
    /// `git gate merge`, on the change and the head that `pr info` showed
    Merge(act::Args),
    /// `git gate run`, on the change and the head that `pr info` showed
    Run(act::Args),
    /// `git gate resume --yes`, on the change and the head that `pr info` showed
    Resume(act::Args),
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    match args.command {
        Command::List(args) => list::run(args, ui),
        Command::Info(args) => info::run(args, ui),
        Command::Approve(args) => approve::run(args, ui),
        Command::Merge(args) => act::merge(args, ui),
        Command::Run(args) => act::run(args, ui),
        Command::Resume(args) => act::resume(args, ui),
    }
}
