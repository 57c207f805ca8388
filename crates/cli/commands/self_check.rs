use git_gate_core::Result;
use git_gate_flow::commands::self_check::self_check;

use crate::output::SelfChecks;
use crate::ui::{Exit, Ui};

/// Run the policy's `self_check` commands in this checkout. Exits 1 if one fails
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Let a fork's code run
    #[arg(long)]
    trust_fork: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    ui.stop_children_on_signal()?;
    let checks = self_check(&ui.request(None)?.with_trust_fork(args.trust_fork)?)?;
    if checks.is_empty() {
        ui.note("The policy has no self_check, so nothing was run.");
    }
    let (status, exit) = super::verify::judged(&checks);
    ui.say_json(&SelfChecks { status, checks });
    Ok(exit)
}
