use git_gate_core::Result;
use git_gate_core::text::{self, count};
use git_gate_flow::gc::gc;

use crate::ui::{Exit, Ui};

/// Remove the worktrees, refs and logs that merged and closed changes left behind
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, ui: &mut Ui) -> Result<Exit> {
    let removed = gc(&ui.request(None)?)?;
    let merged = removed.merged.iter().map(|change| format!("{change} has been merged."));
    let spared = removed
        .spared
        .iter()
        .map(|path| format!("Kept {}: it holds work, or is this folder.", path.display()));
    let summary = format!(
        "Removed {}, {} and the logs of {}.",
        count(removed.worktrees.len(), "worktree"),
        count(removed.refs.len(), "ref"),
        count(removed.logs.len(), "ended change"),
    );
    let lines: Vec<_> =
        merged.chain(spared).chain([summary]).map(|line| text::line(&line)).collect();
    ui.answer(&removed, lines.join("\n"));
    Ok(Exit::OK)
}
