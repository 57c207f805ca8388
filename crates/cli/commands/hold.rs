use git_gate_core::Result;
use git_gate_flow::commands::submit::hold;

use super::Change;
use crate::report::{self, Detail};
use crate::ui::{Exit, Ui};

/// Keep a change from landing and from repairs, until it is submitted
///
/// `git gate` still reviews and tests it. A coding agent can lift an agent's hold, but not a person's.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: Change,

    /// Your reason, which shows wherever the change is listed
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn run(Args { change, reason }: Args, ui: &mut Ui) -> Result<Exit> {
    report::show(&hold(&change.request(ui)?, reason.as_deref())?, Detail::Screen, ui);
    Ok(Exit::OK)
}
