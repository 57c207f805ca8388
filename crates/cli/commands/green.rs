use git_gate_core::Result;
use git_gate_core::ledger::WithPlan;
use git_gate_flow::commands::green;

use super::{Change, LiveChange};
use crate::output::Green;
use crate::ui::{Exit, Ui};

/// Record, assert or clear the green marker, which a merge needs
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Record the marker, if the change is green
    Record(LiveChange),
    /// Refuse unless the live change is green under a fresh marker
    Assert(LiveChange),
    /// Clear the marker, so that nothing merges until it is recorded again
    Clear(Change),
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let report = match args.command {
        Command::Record(change) => green::record(&change.request(ui)?)?,
        Command::Assert(change) => green::assert(&change.request(ui)?)?,
        Command::Clear(change) => green::clear(&change.request(ui)?)?,
    };
    let WithPlan { plan, fields } = report.json();
    let marker = report.ledger.marker.as_ref();
    ui.say_json(&WithPlan { plan, fields: Green { report: fields, marker } });
    Ok(Exit::OK)
}
