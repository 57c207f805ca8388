use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::BranchName;
use git_gate_flow::project::policy;

use crate::ui::{Exit, Ui};

/// Decide whether a change needs a security review
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The change's branch
    #[arg(long, value_name = "BRANCH")]
    source_branch: BranchName,

    /// The branch that it would be merged into
    #[arg(long, value_name = "BRANCH")]
    target_branch: BranchName,

    /// The change as `git diff` prints it; - for standard input
    #[arg(long, value_name = "FILE")]
    diff_file: PathBuf,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let policy = super::in_force(ui)?.policy;
    let branches = (&args.source_branch, &args.target_branch);
    ui.say_json(&policy::security_decision(&policy, branches, &args.diff_file)?);
    Ok(Exit::OK)
}
