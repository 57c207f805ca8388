use git_gate_core::text::{self, list, wire_name};
use git_gate_core::{Result, policy};
use git_gate_flow::init::{self, Written};

use crate::ui::{Exit, HINT, Ui};

/// Write a first policy, from the agent CLIs on PATH and the project's test command
///
/// The file is .orchestration/config.yaml. It takes effect once it is on the default branch.
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, ui: &mut Ui) -> Result<Exit> {
    let written = init::write_policy(ui.repo()?)?;
    let Written { default_branch, agents, project, next_commands, .. } = &written;
    let or = |found: String, none: &str| if found.is_empty() { none.to_owned() } else { found };
    let reviewers =
        or(list(agents.iter().map(wire_name)), "none on PATH; reviews come from outside");
    let tests = or(list(&project.tests), "none found");
    let base = text::line(default_branch.as_str());
    let summary = format!(
        "Wrote {}\n  reviewers  {reviewers}\n  tests      {tests}\n  base       {base}",
        policy::PATH
    );
    ui.answer(&written, summary);
    ui.note(format_args!("{HINT}next:{HINT:#}  read it; it counts once it is on {base}"));
    for command in next_commands {
        ui.note(format_args!("       {}", text::line(command)));
    }
    Ok(Exit::OK)
}
