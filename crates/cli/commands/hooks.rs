use clap::builder::{PossibleValuesParser, TypedValueParser};
use git_gate_core::{Result, text};
use git_gate_hooks::install::{self, Agent, Check, Choice};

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
        /// Also add the agent hook for these agents, or with no name, to .claude/settings.json
        #[arg(long, value_name = "NAME", num_args = 0..=1, value_delimiter = ',', value_parser = agent())]
        agent: Option<Vec<Agent>>,
        /// Also give those agents the skill that teaches them to use the gate
        #[arg(long, requires = "agent")]
        skill: bool,
        /// Under pre-commit or prek, run before that tool, so that every ref of a push is judged
        #[arg(long)]
        ahead: bool,
    },
    /// Remove the pre-push hook, and put back the one that was there
    Uninstall {
        /// Also remove the agent hook of these agents, or with no name, Claude Code's
        #[arg(long, value_name = "NAME", num_args = 0..=1, value_delimiter = ',', value_parser = agent())]
        agent: Option<Vec<Agent>>,
    },
    /// Say whether each hook runs, and if not, what to do
    Status,
}

fn agent() -> impl TypedValueParser<Value = Agent> {
    PossibleValuesParser::new(Agent::ALL.map(Agent::name)).try_map(|name| name.parse())
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let repo = ui.repo()?;
    let removing = matches!(args.action, Action::Uninstall { .. });
    let status = match args.action {
        Action::Install { agent, skill, ahead } => {
            install::install(&repo, &Choice { agents: agent, skill, ahead })?
        }
        Action::Uninstall { agent } => install::uninstall(&repo, agent.as_deref())?,
        Action::Status => install::status(&repo)?,
    };
    let show = |name: &str, check: &Check| {
        let state = if check.active { "active" } else { "not active" };
        let fix = check.fix.as_ref().filter(|_| !removing);
        let fix = fix.map(|fix| format!("\nhint: {fix}\n")).unwrap_or_default();
        text::terminal(&format!("{name}: {state}: {}{fix}", check.detail))
    };
    let mut lines = vec![show("pre-push", &status.pre_push)];
    lines.extend(status.agent_checks().iter().map(|(name, check)| show(name, check)));
    lines.extend(status.skills.iter().map(|path| format!("skill: {}", text::line(path))));
    ui.answer(&status, lines.join("\n").trim_end());
    if removing && status.pre_push.active {
        ui.note("that file is not git-gate's to edit: take the call out of it yourself");
    }
    Ok(Exit::OK)
}
