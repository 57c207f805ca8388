use git_gate_core::Result;
use git_gate_flow::show::show;
use git_gate_flow::steps::with_plan;

use super::Change;
use crate::report;
use crate::ui::{Exit, Ui};

/// Show a change's findings with their code, the reviewers' checks, and the repairs
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: Change,

    /// Also show what has changed since the last review, without what came from the base
    #[arg(long)]
    diff: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let (report, shown) = show(&args.change.request(ui)?, args.diff)?;
    let text = report::whole(&report, &shown);
    ui.answer(&with_plan(&report.ledger, serde_json::json!(shown)), text);
    Ok(Exit::OK)
}
