use std::time::Duration;

use crate::board::Board;
use git_gate_core::budget::Budget;
use git_gate_core::next::Goal;
use git_gate_core::{Cost, Result};
use git_gate_flow::Request;
use git_gate_flow::jobs::Options;
use git_gate_flow::schedule::land;
use git_gate_repo::{environment, process};

use super::merge::Attestations;
use crate::ui::{Exit, Ui};

/// Review, test and merge changes: the current one, those named, or all
///
/// Missing reviews run side by side. The clear changes are merged in order and tested together, and
/// one that fails or conflicts stays behind. It ends with a line for each change, and exits 0 if all
/// merged, else with the first of 2, 4, 3, 1 and 5 that applies.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Pull requests or branches, in the order in which to land them [default: the one checked out here]
    #[arg(value_name = "CHANGE")]
    changes: Vec<String>,

    /// Every change that has been gated and is still open, oldest first
    #[arg(long, conflicts_with = "changes")]
    all: bool,

    /// Let the policy's implementer fix what stops a change
    #[arg(long)]
    repair: bool,

    /// Test on the remote's tip, and push what lands. With a forge, it has nothing to do
    #[arg(long)]
    push: bool,

    /// Start no more agents once this run has cost this many dollars
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_cost: Option<Cost>,

    /// Outlast outages and limits, and wait for CI, the forge and other runs: 30 minutes, or as in --wait=8h
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "30m")]
    wait: Option<Duration>,

    /// Print the order and the conflicts, and run nothing
    #[arg(long)]
    dry_run: bool,

    /// Remove each branch that lands, and its worktree, unless either holds other work
    #[arg(long)]
    delete_branch: bool,

    /// Let the code of one named fork run: tools, verification and the implementer
    #[arg(long)]
    trust_fork: bool,

    #[command(flatten)]
    attestations: Attestations,
}

fn dollars(given: &str) -> Result<Cost, &'static str> {
    let amount = given.trim_start_matches('$').parse().ok();
    amount.and_then(Cost::limit).ok_or("it must be an amount above zero, such as 5 or 2.50")
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let Args {
        changes,
        all,
        repair,
        push,
        max_cost,
        wait,
        dry_run,
        delete_branch,
        trust_fork,
        attestations,
    } = args;
    let request = ui.request(None)?.with_trust_fork(trust_fork)?;
    let request = Request { budget: Budget::new(max_cost).into(), pushes: push, ..request };
    let merge = attestations.options(&request)?;
    let options = Options { merge, delete_branch, only_looks: dry_run, ..Options::default() };
    let goal = Goal { runs: !dry_run, repair, is_named: !all, ..Goal::view() };
    static BOARD: Board = Board::new();
    let (json, budget, started) = (ui.json, request.budget.clone(), request.started);
    process::stop_children_on_signal(move || {
        let used = budget.totals(started, environment::now());
        let (summary, mut ui) = (BOARD.stop(used, dry_run), Ui::new(json, None));
        ui.answer(&summary, crate::report::landed::screen(&summary));
        summary.error.iter().filter(|_| !json).for_each(|it| ui.note_refusal(it));
    })?;
    let summary = land(&request.to(goal, wait), &changes, all, options, &BOARD);
    BOARD.clear();
    let summary = summary?;
    ui.answer(&summary, crate::report::landed::screen(&summary));
    Ok(Exit(summary.exit_code()))
}
