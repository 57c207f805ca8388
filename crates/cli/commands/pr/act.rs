//! The everyday commands, on a change that is still what a dialog showed.

use crate::commands::merge::merge_marked;
use git_gate_core::Result;
use git_gate_core::next::Goal;
use git_gate_flow::commands::decisions::{Decision, decide};
use git_gate_flow::commands::pr::ShownPull;

use crate::report::{self, Detail};
use crate::ui::{Exit, Ui};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What `git gate pr info` printed
    #[arg(long, value_name = "FACTS")]
    shown: String,
}

pub fn merge(args: Args, ui: &mut Ui) -> Result<Exit> {
    let request = args.shown.parse::<ShownPull>()?.pin(ui.request(None)?)?;
    Ok(report::show(&merge_marked(request, Default::default())?, Detail::Screen, ui))
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let request = args.shown.parse::<ShownPull>()?.pin(ui.request(None)?)?;
    ui.stop_children_on_signal()?;
    let report = git_gate_flow::schedule::run(
        &request.to(Goal { runs: true, ..Goal::default() }, None),
        Default::default(),
    )?;
    Ok(report::show(&report, Detail::Screen, ui))
}

pub fn resume(args: Args, ui: &mut Ui) -> Result<Exit> {
    let shown: ShownPull = args.shown.parse()?;
    let request = shown.pin_ledger(ui.request(None)?)?;
    let reason = shown.reason.as_deref().unwrap_or("approved in the gate-resume dialog");
    let report = decide(&request, &Decision::Resume { cycles: None }, reason, true)?;
    report::show(&report, Detail::Screen, ui);
    Ok(Exit::OK)
}
