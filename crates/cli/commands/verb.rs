mod allow;
mod audit;
mod deny;
mod install;
mod list;
mod run;

use git_gate_core::Result;
use git_gate_panel::{BuiltIn, Catalog};

use crate::ui::{Exit, Ui};

macro_rules! embedded {
    ($($id:literal),*) => {
        &[$(BuiltIn { id: $id, json: include_str!(concat!("../../../verbs/", $id, ".json")) }),*]
    };
}

const BUILT_INS: &[BuiltIn] = embedded![
    "gate-handoff",
    "gate-resume",
    "gate-run",
    "gate-status",
    "pr-approve",
    "pr-info",
    "pr-list",
    "pr-merge"
];

/// List, allow and run panel verbs: short recipes for a terminal or an editor
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    List(list::Args),
    Run(run::Args),
    Allow(allow::Args),
    Deny(deny::Args),
    Install(install::Args),
    Audit(audit::Args),
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    match args.command {
        Command::List(args) => list::run(args, ui),
        Command::Run(args) => run::run(args, ui),
        Command::Allow(args) => allow::run(args, ui),
        Command::Deny(args) => deny::run(args, ui),
        Command::Install(args) => install::run(args, ui),
        Command::Audit(args) => audit::run(args, ui),
    }
}

pub(super) fn catalog() -> Result<Catalog> {
    Catalog::new(BUILT_INS)
}
