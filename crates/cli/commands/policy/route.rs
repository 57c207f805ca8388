use git_gate_core::Result;

use crate::ui::{Exit, Ui};

/// Say who takes a role, and how they are reached
#[derive(Debug, clap::Args)]
pub struct Args {
    /// code-reviewer, security-reviewer, design-reviewer, implementer, or any other gate's name
    #[arg(long)]
    role: String,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let routing = super::in_force(ui)?.policy.routing(&args.role)?;
    ui.say_json(&routing);
    Ok(Exit::OK)
}
