use git_gate_core::Result;
use git_gate_flow::commands::decisions::Decision;

use super::dismiss::Grounds;
use crate::ui::{Exit, Ui};

/// Stop a change's review loop until a person resumes it
#[derive(Debug, clap::Args)]
#[command(mut_arg("yes", |yes| yes.hide(true)))]
pub struct Args {
    #[command(flatten)]
    grounds: Grounds,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    args.grounds.decide(&Decision::Escalate, ui)
}
