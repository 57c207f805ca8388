use git_gate_core::Result;
use git_gate_core::text::{self, count};
use git_gate_flow::leftovers::gc;

use crate::ui::{Exit, Ui};

/// Remove the worktrees, refs and logs that merged and closed changes left behind
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, ui: &mut Ui) -> Result<Exit> {
    let swept = gc(&ui.request(None)?)?;
    let merged = swept.merged.iter().map(|change| format!("{change} has been merged."));
    let spared = swept
        .spared
        .iter()
        .map(|path| format!("Kept {}: it holds work, or is this folder.", path.display()));
    let removed = format!(
        "Removed {}, {} and the logs of {}.",
        count(swept.worktrees.len(), "worktree"),
        count(swept.refs.len(), "ref"),
        count(swept.logs.len(), "ended change"),
    );
    let lines: Vec<_> =
        merged.chain(spared).chain([removed]).map(|line| text::line(&line)).collect();
    ui.answer(&swept, lines.join("\n"));
    Ok(Exit::OK)
}
