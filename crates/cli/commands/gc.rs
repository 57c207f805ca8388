use git_gate_core::Result;
use git_gate_core::text::{self, count};
use git_gate_flow::commands::gc::gc;

use crate::ui::{Exit, Ui};

/// Remove the worktrees, refs and logs that merged and closed changes left behind
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Also remove each branch that has landed, and its worktree, unless either holds other work
    #[arg(long)]
    merged: bool,
}

pub fn run(Args { merged }: Args, ui: &mut Ui) -> Result<Exit> {
    let collected = gc(&ui.request(None)?, merged)?;
    let (removed, branches) = (&collected.removed, collected.branches.iter().flatten());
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
    let lines: Vec<_> = merged
        .chain(branches.map(ToString::to_string))
        .chain(spared)
        .chain([summary])
        .map(|line| text::line(&line))
        .collect();
    ui.answer(&collected, lines.join("\n"));
    Ok(Exit::OK)
}
