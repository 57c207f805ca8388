mod arguments;

use git_gate_core::{Result, text};
use git_gate_flow::naming;
use git_gate_flow::steps::{self, StepByStep, Submission, with_plan};
use serde_json::json;

use self::arguments::Command;
use super::Change;
use crate::ui::{Exit, Ui};

/// Drive the review loop step by step, with your own reviewers
///
/// After `open`, `run-tools` runs the gates that are tools. Each other gate takes `permit-review`, `complete-review` and `record`. All but the briefs
/// and the handoff print JSON, in which `next_command` says how to go on.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let steps = |change: Change| StepByStep::load(&change.request(ui)?);
    let ledger = |change: Change| naming::ledger(&ui.repo()?, change.change.as_deref());
    let prose = |ledger: &_, field: &str, text: String| {
        (with_plan(ledger, json!({ field: text })), Some(text))
    };
    let (answer, text) = match args.command {
        Command::Open { change, branch } => {
            (steps::overview(&StepByStep::open(&change.request(ui)?, branch)?.ledger), None)
        }
        Command::Status(change) => (steps::overview(&ledger(change)?), None),
        Command::Metrics(change) => (steps::metrics::metrics(&ledger(change)?), None),
        Command::Brief { change, gate } => {
            let mut steps = steps(change)?;
            let brief = steps.brief_with_tests(gate.as_ref())?;
            prose(&steps.ledger, "brief", brief)
        }
        Command::RepairBrief(change) => {
            let request = change.request(ui)?;
            let ledger = naming::ledger(&ui.repo()?, request.change.as_deref())?;
            prose(&ledger, "brief", steps::repair_brief(&request, &ledger)?)
        }
        Command::Handoff(change) => {
            let ledger = ledger(change)?;
            prose(&ledger, "handoff", steps::handoff(&ledger))
        }
        Command::PermitReview { change, role, head, key } => {
            (steps(change)?.permit_review(&role, &head, key.as_ref())?, None)
        }
        Command::CompleteReview { change, role, phase_permit, result } => {
            let submission = Submission { gate: &role, token: &phase_permit, result: &result };
            (steps(change)?.complete_review(submission)?, None)
        }
        Command::CancelPermit { change, phase_permit, reason } => {
            (steps(change)?.cancel_permit(&phase_permit, &reason)?, None)
        }
        Command::Record { change, gate, result, head, phase_permit, ci_evidence, trust_fork } => {
            ui.stop_children_on_signal()?;
            let request = git_gate_flow::Request { trust_fork, ..change.request(ui)? };
            let submission = Submission { gate: &gate, token: &phase_permit, result: &result };
            (
                StepByStep::load(&request)?.record(
                    &request,
                    submission,
                    &head,
                    ci_evidence.as_deref(),
                )?,
                None,
            )
        }
        Command::RecordSecurityGate { change, head, decision } => {
            (steps(change)?.record_security_gate(&head, &decision)?, None)
        }
        Command::RecordRepair { change, report } => (steps(change)?.record_repair(&report)?, None),
        Command::CompleteRepairReview(change) => (steps(change)?.complete_repair_review()?, None),
        Command::RebindGeneration { change, head, reason } => {
            (steps(change)?.rebind_generation(&head, &reason)?, None)
        }
        Command::RunTools(change) => {
            (steps::overview(&StepByStep::run_tools(&change.request(ui)?)?), None)
        }
        Command::Redesign { change, key, verdict, yes } => {
            let request = change.request(ui)?;
            (StepByStep::load(&request)?.redesign(&request, &key, verdict, yes)?, None)
        }
    };
    match text {
        Some(prose) => ui.answer(&answer, text::terminal(prose.trim_end())),
        None => ui.say_json(&answer),
    }
    Ok(Exit::OK)
}
