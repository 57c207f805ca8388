//! Checks that a change is still what a dialog showed, then runs the everyday command on it.

use clap::Parser;
use git_gate_core::Result;
use git_gate_core::id::ChangeId;
use git_gate_flow::Site;
use git_gate_flow::pr::{Shown, Subject};

use crate::commands::Cli;
use crate::ui::{Exit, Ui};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What `git gate pr info` printed
    #[arg(long, value_name = "FACTS")]
    shown: String,
}

pub fn merge(args: Args, ui: &mut Ui) -> Result<Exit> {
    let (_, _, subject) = check(&args, ui)?;
    command(&["merge", "--head", subject.head.as_str()], &subject.change, ui)
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let (_, _, subject) = check(&args, ui)?;
    command(&["run"], &subject.change, ui)
}

pub fn resume(args: Args, ui: &mut Ui) -> Result<Exit> {
    let (site, shown, subject) = check(&args, ui)?;
    let reason = shown.reason.as_deref().unwrap_or("approved in the gate-resume dialog");
    let change = subject.ledger(&site)?.map_or(subject.change, |ledger| ledger.identity.change);
    command(&["resume", "--yes", &format!("--reason={reason}")], &change, ui)
}

fn check(args: &Args, ui: &Ui) -> Result<(Site, Shown, Subject)> {
    let shown: Shown = args.shown.parse()?;
    let site = Site::read(ui.repo()?, ui.config.as_deref())?;
    let subject = shown.subject(&site)?;
    Ok((site, shown, subject))
}

fn command(words: &[&str], change: &ChangeId, ui: &mut Ui) -> Result<Exit> {
    let change = match change {
        ChangeId::Pr(number) => number.to_string(),
        ChangeId::Branch(branch) => branch.to_ref(),
    };
    Cli::parse_from([&["git-gate"], words, &[&change]].concat()).run(ui)
}
