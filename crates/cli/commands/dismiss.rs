use git_gate_core::Result;
use git_gate_core::key::Key;
use git_gate_flow::commands::decisions::{Decision, decide};

use super::Change;
use crate::report::{self, Detail};
use crate::ui::{Exit, Ui};

/// Overrule a blocker, until the change's lines in its file next differ
///
/// This is a person's decision: it asks on a terminal or needs --yes, and is refused to a coding
/// agent and to a program that the gate started.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The blocker's key, as the report shows it: src/cart.rs:total [default: the only open one]
    #[arg(long, value_parser = Key::parse)]
    key: Option<Key>,

    /// Also add it to .orchestration/decisions.md, which reviewers get once it is on the default branch
    #[arg(long)]
    remember: bool,

    #[command(flatten)]
    grounds: Grounds,
}

/// What each of a person's decisions takes.
#[derive(Debug, clap::Args)]
pub struct Grounds {
    #[command(flatten)]
    pub(super) change: Change,

    /// Your reason, which shows in every later report
    #[arg(long, value_name = "TEXT")]
    pub reason: String,

    /// Go ahead without asking
    #[arg(long, short)]
    pub yes: bool,
}

impl Grounds {
    pub fn decide(self, decision: &Decision, ui: &mut Ui) -> Result<Exit> {
        let report = decide(&self.change.request(ui)?, decision, &self.reason, self.yes)?;
        report::show(&report, Detail::Screen, ui);
        Ok(Exit::OK)
    }
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    args.grounds.decide(&Decision::Dismiss { key: args.key, remember: args.remember }, ui)
}
