use git_gate_core::Result;
use git_gate_flow::views::status::status;

use super::Change;
use crate::formats::Shape;
use crate::report::Detail;
use crate::ui::{Exit, Ui};

/// Show where a change stands, from its ledger alone
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: Change,

    /// Show every finding, with its whole explanation
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    shape: Shape,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let detail = if args.full { Detail::Full } else { Detail::Screen };
    args.shape.show(&status(&args.change.request(ui)?)?, detail, ui)?;
    Ok(Exit::OK)
}
