use std::time::Duration;

use git_gate_core::Result;
use git_gate_core::next::Goal;
use git_gate_flow::Request;
use git_gate_flow::commands::revert::revert;
use git_gate_flow::jobs::Options;

use super::dismiss::Grounds;
use super::merge::Attestations;
use crate::formats::Shape;
use crate::report::Detail;
use crate::ui::{Exit, Ui};

/// Undo a change that has landed, with a new commit that is tested and needs no reviewer
///
/// With a forge, it opens a pull request. If later changes depend on the change, it names them and
/// changes nothing. This is a person's decision: it asks on a terminal or needs --yes, and is
/// refused to a coding agent and to a program that the gate started.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    grounds: Grounds,

    /// Test on the remote's tip, and push the revert. With a forge, it has nothing to do
    #[arg(long)]
    push: bool,

    /// Outlast outages, and wait for CI and for other runs: 30 minutes, or as in --wait=1h
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "30m")]
    wait: Option<Duration>,

    #[command(flatten)]
    attestations: Attestations,

    #[command(flatten)]
    shape: Shape,
}

pub fn run(Args { grounds, push, wait, attestations, shape }: Args, ui: &mut Ui) -> Result<Exit> {
    let goal = Goal { runs: true, is_named: true, ..Goal::default() };
    let request = Request { pushes: push, ..grounds.change.request(ui)? }.to(goal, wait);
    // The gate made the branch, so it removes it too.
    let options = Options {
        merge: attestations.options(&request)?,
        delete_branch: true,
        ..Options::default()
    };
    ui.stop_children_on_signal()?;
    let report = revert(&request, &grounds.reason, grounds.yes, options)?;
    shape.show(&report, Detail::Screen, ui)
}
