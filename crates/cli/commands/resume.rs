use git_gate_core::Result;
use git_gate_flow::commands::decisions::Decision;

use super::dismiss::Grounds;
use crate::ui::{Exit, Ui};

/// Let an escalated change go on
///
/// This is a person's decision: it asks on a terminal or needs --yes, and is refused to a coding
/// agent and to a program that the gate started.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Grant this many more repair cycles [default: enough to leave one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    cycles: Option<u32>,

    #[command(flatten)]
    grounds: Grounds,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    args.grounds.decide(&Decision::Resume { cycles: args.cycles }, ui)
}
