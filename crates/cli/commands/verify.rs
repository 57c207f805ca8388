use git_gate_core::Result;
use git_gate_flow::Request;
use git_gate_flow::land::verify::verify;
use git_gate_flow::report::{Verified, VerifiedStatus};
use git_gate_flow::steps::with_plan;
use serde_json::{Value, json};

use super::LiveChange;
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
    let request = Request { trust_fork: args.trust_fork, ..args.change.request(ui)? };
    ui.stop_children_on_signal()?;
    let (report, verified) = verify(&request, args.name.as_deref())?;
    let (answer, exit) = judged("verification", &verified);
    ui.say_json(&with_plan(&report.ledger, answer));
    Ok(exit)
}

/// The runs under `field`, with the colour and exit code of the whole.
pub fn judged(field: &str, runs: &[Verified]) -> (Value, Exit) {
    let passed = runs.iter().all(|run| run.status == VerifiedStatus::Passed);
    (
        json!({ "status": if passed { "GREEN" } else { "RED" }, field: runs }),
        Exit(u8::from(!passed)),
    )
}
