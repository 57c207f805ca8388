use git_gate_core::{Result, text};
use git_gate_hooks::install::{self, Check, Choice};

use crate::ui::{Exit, Ui};

/// Set up the hooks that guard pushes and a coding agent's merges
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Install the pre-push hook for every worktree, or print the lines for a hook manager
    Install {
        /// Also add the agent hook to .claude/settings.json
        #[arg(long)]
        agent: bool,
        /// Under pre-commit or prek, run before that tool, so that every ref of a push is judged
        #[arg(long)]
        ahead: bool,
    },
    /// Remove the pre-push hook, and put back the one that was there
    Uninstall {
        /// Also remove the agent hook from .claude/settings.json
        #[arg(long)]
        agent: bool,
    },
    /// Say whether each hook runs, and if not, what to do
    Status,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let repo = ui.repo()?;
    let removing = matches!(args.action, Action::Uninstall { .. });
    let status = match args.action {
        Action::Install { agent, ahead } => install::install(&repo, Choice { agent, ahead })?,
        Action::Uninstall { agent } => install::uninstall(&repo, agent)?,
        Action::Status => install::status(&repo)?,
    };
    let show = |name: &str, check: &Check| {
        let state = if check.active { "active" } else { "not active" };
        let fix = check.fix.as_ref().filter(|_| !removing);
        let fix = fix.map(|fix| format!("\nhint: {fix}\n")).unwrap_or_default();
        text::terminal(&format!("{name}: {state}: {}{fix}", check.detail))
    };
    let shown = [show("pre-push", &status.pre_push), show("agent", &status.agent)].join("\n");
    ui.answer(&status, shown.trim_end());
    if removing && status.pre_push.active {
        ui.note("that file is not git-gate's to edit: take the call out of it yourself");
    }
    Ok(Exit::OK)
}
