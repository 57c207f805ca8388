mod plan;
mod route;
mod security_gate;
mod validate;
mod version;

use git_gate_core::Result;
use git_gate_flow::project::policy::FoundPolicy;

use crate::ui::{Exit, Ui};

/// Check the policy, and ask what it decides
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Validate(validate::Args),
    Version(version::Args),
    SecurityGate(security_gate::Args),
    Route(route::Args),
    Plan(plan::Args),
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    match args.command {
        Command::Validate(args) => validate::run(args, ui),
        Command::Version(args) => version::run(args, ui),
        Command::SecurityGate(args) => security_gate::run(args, ui),
        Command::Route(args) => route::run(args, ui),
        Command::Plan(args) => plan::run(args, ui),
    }
}

fn in_force(ui: &Ui) -> Result<FoundPolicy> {
    git_gate_flow::project::policy::in_force(&ui.cwd()?, ui.config.as_deref())
}
