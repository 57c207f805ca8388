use git_gate_core::Result;
use git_gate_flow::steps::worktrees;
use git_gate_repo::worktree::{Slot, Worktree};

use super::{Change, LiveChange};
use crate::output::{WorktreeEntry, Worktrees, WorktreesRemoved};
use crate::ui::{Exit, Ui};

/// Add, remove or list detached worktrees for review
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Make a detached worktree at a change's head, and print its path
    Add {
        #[command(flatten)]
        change: LiveChange,

        /// Check out this commit [default: the live head]
        #[arg(long, value_name = "SHA")]
        head: Option<String>,
    },
    /// Remove the worktrees that `add` made for a change, or the one whose path is given instead
    Remove {
        #[command(flatten)]
        change: Change,

        /// Remove a worktree even if it holds changes or commits
        #[arg(long)]
        force: bool,
    },
    /// List every worktree that the gate made
    List,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    match args.command {
        Command::Add { change, head } => {
            let worktree = worktrees::add(&change.request(ui)?, head.as_deref())?;
            ui.answer(&entry(&worktree), worktree.path.display());
        }
        Command::Remove { change, force } => {
            let removed = worktrees::remove(&change.request(ui)?, force)?;
            let removed = removed.iter().map(|it| it.display().to_string()).collect();
            ui.say_json(&WorktreesRemoved { removed });
        }
        Command::List => {
            let worktrees: Vec<_> = ui.repo()?.gate_worktrees()?.iter().map(entry).collect();
            ui.say_json(&Worktrees { worktrees });
        }
    }
    Ok(Exit::OK)
}

fn entry(worktree: &Worktree) -> WorktreeEntry {
    let purpose = match &worktree.label.slot {
        Slot::Review(gate) => gate.as_str(),
        Slot::Verify | Slot::Pool(_) => "verification",
        Slot::Implementer => "implementer",
        Slot::Manual(_) => "added",
    };
    WorktreeEntry {
        path: worktree.path.display().to_string(),
        change: worktree.label.change.clone(),
        purpose: purpose.to_owned(),
        head: worktree.head().ok(),
    }
}
