use git_gate_core::formats::{ResultVersion, schema};
use git_gate_core::id::GateName;
use git_gate_core::{Code, Refusal, Result};

use crate::ui::{Exit, Ui};

/// Print the JSON Schema of a review result, a repair report, the policy or the commands' outputs
#[derive(Debug, clap::Args)]
pub struct Args {
    /// What the schema describes
    name: Name,

    /// Fit only the review results of this gate or role
    #[arg(long, value_parser = GateName::from_role)]
    gate: Option<GateName>,

    /// The version of the review result: 2 adds a summary, answers and tests
    #[arg(long, value_name = "N", default_value = "1")]
    result_version: ResultVersion,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Name {
    /// What a reviewer hands in
    ReviewResult,
    /// What an implementer hands in
    RepairReport,
    /// The policy file, for an editor
    Policy,
    /// What each command prints under --json
    Outputs,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    ui.say_standard_json(&match (args.name, args.gate) {
        (Name::ReviewResult, gate) => schema::review_result(gate.as_ref(), args.result_version),
        (Name::RepairReport, None) => schema::repair_report(),
        (Name::Policy, None) => schema::policy(),
        (Name::Outputs, None) => crate::output::schema(),
        (_, Some(gate)) => {
            let hint = format!("git gate schema review-result --gate {gate}");
            return Err(Refusal::new(Code::Usage, "only a review result has a --gate", hint));
        }
    });
    Ok(Exit::OK)
}
