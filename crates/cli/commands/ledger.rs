mod arguments;

use git_gate_core::ledger::metrics;
use git_gate_core::{Result, text};
use git_gate_flow::steps::{self, HandedIn, StepByStep};
use git_gate_flow::views::status::with_plan;
use git_gate_flow::{Request, naming};

use self::arguments::Command;
use super::Change;
use crate::output::{Brief, Handoff};
use crate::ui::{Exit, Ui};

/// Drive the review loop step by step, with your own reviewers
///
/// After `open`, `run-tools` runs the gates that are tools; the other steps run diff-check
/// themselves. Each other gate takes `permit-review`, `complete-review` and `record`. All but the
/// briefs and the handoff print JSON, in which `next_command` says how to go on.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let here = ui.request(None)?;
    let request = |Change { change }| Request { change, ..here.clone() };
    let steps = |change| StepByStep::load(&request(change));
    let ledger = |change: Change| naming::ledger(&here.repo()?, change.change.as_deref());
    let prose = |said: &str| text::terminal(said.trim_end());
    match args.command {
        Command::Open { change, branch } => {
            ui.say_json(&steps::overview(
                &here,
                &StepByStep::open(&change.request(ui)?, branch)?.ledger,
            ));
        }
        Command::Status(change) => ui.say_json(&steps::overview(&here, &ledger(change)?)),
        Command::Metrics(change) => {
            let ledger = ledger(change)?;
            ui.say_json(&with_plan(&here, &ledger, metrics::metrics(&ledger)));
        }
        Command::Brief { change, gate } => {
            let mut steps = steps(change)?;
            let brief = &steps.brief_with_tests(gate.as_ref())?;
            ui.answer(&with_plan(&here, &steps.ledger, Brief { brief }), prose(brief));
        }
        Command::RepairBrief(change) => {
            let request = request(change);
            let ledger = naming::ledger(&here.repo()?, request.change.as_deref())?;
            let brief = &steps::repair_brief(&request, &ledger)?;
            ui.answer(&with_plan(&here, &ledger, Brief { brief }), prose(brief));
        }
        Command::Handoff(change) => {
            let ledger = ledger(change)?;
            let handoff = &steps::handoff(&ledger);
            ui.answer(&with_plan(&here, &ledger, Handoff { handoff }), prose(handoff));
        }
        Command::PermitReview { change, role, head, key } => {
            ui.say_json(&steps(change)?.permit_review(&role, &head, key.as_ref())?);
        }
        Command::CompleteReview { change, role, phase_permit, result } => {
            let submission = HandedIn { gate: &role, token: &phase_permit, result: &result };
            ui.say_json(&steps(change)?.complete_review(submission)?);
        }
        Command::CancelPermit { change, phase_permit, reason } => {
            ui.say_json(&steps(change)?.cancel_permit(&phase_permit, &reason)?);
        }
        Command::Record { change, gate, result, head, phase_permit, ci_evidence, trust_fork } => {
            ui.stop_children_on_signal()?;
            let request = change.request(ui)?.with_trust_fork(trust_fork)?;
            let submission = HandedIn { gate: &gate, token: &phase_permit, result: &result };
            let mut steps = StepByStep::load(&request)?;
            ui.say_json(&steps.record(&request, submission, &head, ci_evidence.as_deref())?);
        }
        Command::RecordSecurityGate { change, head, decision } => {
            ui.say_json(&steps(change)?.record_security_gate(&head, &decision)?);
        }
        Command::RecordRepair { change, report } => {
            ui.say_json(&steps(change)?.record_repair(&report)?)
        }
        Command::CompleteRepairReview(change) => {
            ui.say_json(&steps(change)?.complete_repair_review()?)
        }
        Command::RebindGeneration { change, head, reason } => {
            ui.say_json(&steps(change)?.rebind_generation(&head, &reason)?);
        }
        Command::RunTools(change) => {
            ui.say_json(&steps::overview(&here, &StepByStep::run_tools(&change.request(ui)?)?));
        }
        Command::Redesign { change, key, verdict, yes } => {
            let request = change.request(ui)?;
            ui.say_json(&StepByStep::load(&request)?.redesign(&request, &key, verdict, yes)?);
        }
    }
    Ok(Exit::OK)
}
