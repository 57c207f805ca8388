use std::time::Duration;

use git_gate_core::Result;
use git_gate_flow::views::stats::stats;

use crate::report;
use crate::ui::{Exit, Ui};

/// Show what each reviewer and the implementer have cost, what was found, and how changes have landed
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Count only the changes that were active in this time, such as 30d [default: all]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let stats = stats(&ui.request(None)?, args.since)?;
    ui.answer(&stats, report::stats(&stats));
    Ok(Exit::OK)
}
