use git_gate_core::Result;
use git_gate_core::id::GateName;
use git_gate_flow::commands::decisions::skip;

use super::dismiss::Grounds;
use crate::report::{self, Detail};
use crate::ui::{Exit, Ui};

/// Do without one gate's review of this head, as when its reviewer is down
///
/// It cannot hide an open blocker, and the verifications still run. The report, `list` and the merge
/// commit show it. This is a person's decision: it asks on a terminal or needs --yes, and is refused
/// to a coding agent and to a program that the gate started.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The gate, such as code-review
    #[arg(long, value_parser = GateName::from_role)]
    gate: GateName,

    #[command(flatten)]
    grounds: Grounds,
}

pub fn run(Args { gate, grounds }: Args, ui: &mut Ui) -> Result<Exit> {
    let report = skip(&grounds.change.request(ui)?, &gate, &grounds.reason, grounds.yes)?;
    report::show(&report, Detail::Screen, ui);
    Ok(Exit::OK)
}
