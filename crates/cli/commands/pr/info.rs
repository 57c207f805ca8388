use git_gate_core::Result;
use git_gate_flow::Project;
use git_gate_flow::commands::pr::{self, PullFacts, Subject};

use crate::ui::{Exit, Ui};

/// Show a change's CI, review, gate state and head, one fact a line
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pull request or a branch [default: this worktree's]
    change: Option<String>,

    /// A reason to show for a decision. Its first word may name the change
    #[arg(long, value_name = "TEXT", conflicts_with = "change", allow_hyphen_values = true)]
    with_reason: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let project = Project::fetch(ui.repo()?, ui.config.as_deref())?;
    let (change, reason) = match &args.with_reason {
        Some(typed) => pr::change_and_reason(&project, typed)?,
        None => (args.change.as_deref(), ""),
    };
    let reason = Some(reason).filter(|reason| !reason.is_empty());
    let facts = PullFacts::gather(&project, &Subject::find(&project, change)?, reason)?;
    ui.answer(&facts, &facts);
    Ok(Exit::OK)
}
