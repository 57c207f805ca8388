use git_gate_core::text::{self, list, wire_name};
use git_gate_core::{Code, Result, policy};
use git_gate_hooks::install::Agent;
use git_gate_setup::ci_files::{self, CiFiles};
use git_gate_setup::init::{self, Written};

use crate::output::Init;
use crate::ui::{Exit, HINT, Ui};

const DAILY: [(&str, &str); 3] = [
    ("git gate land --watch --repair --push", "start it once, and leave it running"),
    ("git gate submit", "on each branch that is ready"),
    ("git gate list", "what landed, and what needs you"),
];

/// Write a first policy, from the agent CLIs on PATH and the project's test command
///
/// The file is .orchestration/config.yaml. It takes effect once it is on the default branch.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Write the just recipes and, on GitHub, a workflow too. A policy that exists is kept
    #[arg(long)]
    ci: bool,
}

pub fn run(Args { ci }: Args, ui: &mut Ui) -> Result<Exit> {
    let policy = match init::write_policy(ui.repo()?) {
        Err(kept) if ci && kept.code == Code::PolicyExists => None,
        written => Some(written?),
    };
    let ci = ci.then(|| ci_files::write(&ui.repo()?)).transpose()?;
    let agent_command = Agent::offer(&ui.cwd()?).filter(|_| policy.is_some());
    let done = Init { policy, ci, agent_command };
    let mut lines: Vec<_> = done.policy.iter().map(summary).collect();
    for CiFiles { written, kept, .. } in done.ci.iter() {
        lines.extend(written.iter().map(|file| format!("Wrote {}", file.display())));
        lines.extend(kept.iter().map(|file| format!("Kept {}", file.display())));
    }
    ui.answer(&done, lines.join("\n"));
    if let Some(Written { default_branch, next_commands, .. }) = &done.policy {
        let base = text::line(default_branch.as_str());
        ui.note(format_args!(
            "{HINT}next:{HINT:#}  read the policy; it counts once it is on {base}"
        ));
        for command in next_commands {
            ui.note(format_args!("       {}", text::line(command)));
        }
        ui.note(format_args!(
            "{HINT}next:{HINT:#}  check that the tests work in the gate's own worktree"
        ));
        ui.note("       git gate doctor --run");
    }
    if let Some(command) = &done.agent_command {
        ui.note(format_args!(
            "{HINT}next:{HINT:#}  teach your agents the gate, and guard their merges"
        ));
        ui.note(format_args!("       {command}"));
    }
    for step in done.ci.iter().flat_map(|ci| &ci.steps) {
        ui.note(format_args!("{HINT}next:{HINT:#}  {}", text::line(step)));
    }
    if done.policy.is_some() {
        ui.note(format_args!("{HINT}then:{HINT:#}  each day"));
        let has_remote = !ui.repo()?.remote_names().is_empty();
        for (command, what) in DAILY {
            let command = if has_remote { command } else { command.trim_end_matches(" --push") };
            ui.note(format_args!("       {command:<39} # {what}"));
        }
    }
    Ok(Exit::OK)
}

fn summary(Written { default_branch, agents, detected, .. }: &Written) -> String {
    let or = |found: String, none: &str| if found.is_empty() { none.to_owned() } else { found };
    let reviewers =
        or(list(agents.iter().map(wire_name)), "none on PATH; reviews come from outside");
    let tests = or(list(&detected.tests), "none found");
    let base = text::line(default_branch.as_str());
    let left_out = detected
        .left_out
        .iter()
        .map(|it| format!("\n  left out   {}, since {} is not installed", it.test, it.missing));
    let left_out: String = left_out.collect();
    let proofs = detected
        .reproduce
        .as_ref()
        .map_or("", |_| "\n  reproduce  on: reviewers' tests run in the sandbox");
    format!(
        "Wrote {}\n  reviewers  {reviewers}\n  tests      {tests}{left_out}{proofs}\n  base       {base}",
        policy::PATH
    )
}
