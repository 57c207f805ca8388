use git_gate_core::Result;
use git_gate_flow::jobs::verify::verify;
use git_gate_flow::report::{Verified, VerifiedStatus};
use git_gate_flow::views::status::with_plan;

use super::LiveChange;
use crate::output::{Colour, Verifications};
use crate::ui::{Exit, Ui};

/// Run the policy's `verification` commands on the tree that would land. Exits 1 if one fails
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: LiveChange,

    /// Run only the verification of this name, whatever its `when` says
    #[arg(long)]
    name: Option<String>,

    /// Let a fork's code run
    #[arg(long)]
    trust_fork: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let request = args.change.request(ui)?.with_trust_fork(args.trust_fork)?;
    ui.stop_children_on_signal()?;
    let (report, verified) = verify(&request, args.name.as_deref())?;
    let (status, exit) = judged(&verified);
    ui.say_json(&with_plan(
        &request,
        &report.ledger,
        Verifications { status, verification: verified },
    ));
    Ok(exit)
}

/// The colour and exit code of all the runs together.
pub fn judged(runs: &[Verified]) -> (Colour, Exit) {
    let passed = runs.iter().all(|run| run.status == VerifiedStatus::Passed);
    if passed { (Colour::Green, Exit::OK) } else { (Colour::Red, Exit(1)) }
}
