use git_gate_core::Result;
use git_gate_flow::commands::decisions::Decision;

use super::dismiss::Grounds;
use crate::ui::{Exit, Ui};

/// Give a change up, and archive its ledger. The branch and the pull request are left alone
///
/// This is a person's decision: it asks on a terminal or needs --yes, and is refused to a coding
/// agent and to a program that the gate started.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    grounds: Grounds,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    args.grounds.decide(&Decision::Close, ui)
}
