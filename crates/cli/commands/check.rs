use git_gate_core::Result;
use git_gate_flow::Request;
use git_gate_flow::commands::check::check;

use super::LiveChange;
use crate::formats::Shape;
use crate::report::Detail;
use crate::ui::{Exit, Ui};

/// Say whether a change is green now. Runs no reviewer or test, and records nothing
///
/// In a GitHub Actions job for a merge group, it checks each pull request in the group.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: LiveChange,

    /// Ask only whether the gates are clear for the live head
    #[arg(long)]
    review_only: bool,

    /// Count what other clones have synced, as `sync: auto` does
    #[arg(long)]
    sync: bool,

    #[command(flatten)]
    shape: Shape,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let request = Request { receives: args.sync.then_some(true), ..args.change.request(ui)? };
    args.shape.show(&check(&request, args.review_only)?, Detail::Screen, ui)
}
