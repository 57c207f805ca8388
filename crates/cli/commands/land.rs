use std::sync::Arc;
use std::time::Duration;

use crate::board::Board;
use git_gate_core::budget::Budget;
use git_gate_core::next::{Goal, Takes};
use git_gate_core::{Cost, Result};
use git_gate_flow::Request;
use git_gate_flow::jobs::Options;
use git_gate_flow::schedule::{Lines, Summary, land};
use git_gate_repo::{environment, process};

use super::merge::Attestations;
use crate::progress::PROGRESS;
use crate::ui::{Exit, Ui, interrupted};

/// Review, test and merge changes. With --watch, each as it is submitted
///
/// Missing reviews run side by side. The clear changes are merged in order and tested together, and
/// one that fails or conflicts stays behind. It ends with a line for each change, and exits 0 if all
/// merged, else with the first of 2, 4, 3, 1 and 5 that applies.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Pull requests or branches, in the order in which to land them [default: the one checked out here]
    #[arg(value_name = "CHANGE")]
    changes: Vec<String>,

    /// Keep running, and take each change as it is submitted. It outlasts outages, and ends with Ctrl-C or --wait
    #[arg(long, conflicts_with_all = ["changes", "dry_run"])]
    watch: bool,

    /// Every open change that has been gated or submitted, unless it looks unfinished
    #[arg(long, conflicts_with_all = ["changes", "watch"])]
    all: bool,

    /// Let the policy's implementer repair what stops a change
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
        watch,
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
    if watch {
        // A landing may remove the folder that it was started in.
        ui.go_to_the_top()?;
    }
    let request = ui.request(None)?.with_trust_fork(trust_fork)?;
    let request = Request { budget: Budget::new(max_cost).into(), pushes: push, ..request };
    let merge = attestations.options(&request)?;
    let options = Options { merge, delete_branch, only_looks: dry_run, ..Options::default() };
    let (takes, wait) = match (watch, all) {
        (true, _) => (Takes::Submitted, wait.or(Some(Duration::MAX))),
        (_, true) => (Takes::All, wait),
        _ => (Takes::Named, wait),
    };
    let goal =
        Goal { takes, runs: !dry_run, repair, is_named: takes == Takes::Named, ..Goal::view() };
    let (lines, board) = (Arc::<Lines>::default(), Board::default());
    let so_far = lines.clone();
    let (json, budget, started) = (ui.json, request.budget.clone(), request.started);
    process::stop_children_on_signal(move || {
        let used = budget.totals(started, environment::now());
        PROGRESS.hide();
        // A signal is how `--watch` is meant to end.
        let summary =
            Summary { error: (!watch).then(interrupted), ..so_far.summary(used, dry_run) };
        let mut ui = Ui::new(json, None);
        ui.answer(&summary, crate::report::landed::screen(&summary));
        summary.error.iter().filter(|_| !json).for_each(|it| ui.note_refusal(it));
    })?;
    let summary = land(&request.to(goal, wait), &changes, options, (&lines, &board));
    board.clear();
    let summary = summary?;
    ui.answer(&summary, crate::report::landed::screen(&summary));
    Ok(Exit(summary.exit_code()))
}
