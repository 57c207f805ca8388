use git_gate_core::Result;
use git_gate_flow::green;

use super::LiveChange;
use crate::report::{self, Detail};
use crate::ui::{Exit, Ui};

/// Say whether a change is green now. Runs no reviewer or test, and records nothing
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: LiveChange,

    /// Ask only whether the gates are clear for the live head
    #[arg(long)]
    review_only: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    Ok(report::show(
        &green::check(&args.change.request(ui)?, args.review_only)?,
        Detail::Screen,
        ui,
    ))
}
