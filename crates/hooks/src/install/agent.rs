//! The agent hook and the skill, in the place where each coding agent looks for them.

mod settings;
mod status;
mod trust;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files::{self, At};
use git_gate_repo::{Repo, environment};
use schemars::JsonSchema;
use serde::Serialize;

use self::settings::Settings;
pub(super) use self::status::check;
use super::{INSTALL, text_of};

const SKILL: &str = include_str!("../../../../hooks/skill.md");

/// Claude Code reads this one from the main checkout, in every folder of every worktree.
const CLAUDE_LOCAL: &str = ".claude/settings.local.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Copilot,
}

impl Agent {
    pub const ALL: [Self; 5] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::Cursor, Self::Copilot];

    pub fn name(self) -> &'static str {
        ["claude", "codex", "gemini", "cursor", "copilot"][self as usize]
    }

    /// The command that gives the hook and the skill to the agents on PATH, if there are any.
    pub fn offer(dir: &Path) -> Option<String> {
        let is_on_path = |name: &&str| {
            let programs = [name.to_string(), format!("{name}-agent")];
            programs.iter().any(|program| environment::find_program(program, dir).is_some())
        };
        let found: Vec<_> = Self::ALL.map(Self::name).into_iter().filter(is_on_path).collect();
        (!found.is_empty()).then(|| format!("{INSTALL} --agent={} --skill", found.join(",")))
    }

    /// The project's file of hooks, which a team can commit.
    fn project_file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Copilot => ".github/hooks/git-gate.json",
        }
    }

    /// The folder of the user's own settings.
    fn home(self) -> PathBuf {
        let named = environment::os_variable;
        let usual = format!(".{self}");
        let moved = match self {
            Self::Claude => named("CLAUDE_CONFIG_DIR").map(PathBuf::from),
            Self::Codex => named("CODEX_HOME").map(PathBuf::from),
            Self::Copilot => named("COPILOT_HOME").map(PathBuf::from),
            Self::Gemini => named("GEMINI_CLI_HOME").map(|home| Path::new(&home).join(&usual)),
            Self::Cursor => None,
        };
        moved.unwrap_or_else(|| environment::home().unwrap_or("/".into()).join(usual))
    }
}

impl std::fmt::Display for Agent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Agent {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|agent| agent.name() == name);
        found.ok_or_else(|| format!("it is none of {}", text::list(Self::ALL)))
    }
}

/// The checkouts that hold agents' settings.
pub(super) struct Checkouts {
    this: PathBuf,
    /// The same, unless this is a linked worktree.
    main: PathBuf,
}

impl Checkouts {
    pub fn of(repo: &Repo) -> Result<Self> {
        let this = repo.work_dir().ok_or_else(|| {
            let message = "a bare repository has no settings for agents";
            Refusal::new(
                Code::NoCheckout,
                message,
                format!("in a worktree, run: {INSTALL} --agent"),
            )
        })?;
        let this = this.canonicalize().at("find", this)?;
        let common = repo.common_dir().canonicalize().at("find", repo.common_dir())?;
        let main = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(&this);
        Ok(Self { main: main.to_owned(), this })
    }

    /// Codex takes its hooks from the main checkout, also in a linked worktree.
    fn project_settings(&self, agent: Agent) -> Result<Settings> {
        let checkout = if agent == Agent::Codex { &self.main } else { &self.this };
        Settings::read(agent, checkout, agent.project_file())
    }

    fn claude_local(&self) -> Result<Settings> {
        Settings::read(Agent::Claude, &self.main, CLAUDE_LOCAL)
    }
}

/// `everywhere` adds what the agent needs in subfolders and linked worktrees.
pub(super) fn add(repo: &Repo, agent: Agent, everywhere: bool) -> Result<()> {
    let checkouts = Checkouts::of(repo)?;
    checkouts.project_settings(agent)?.add()?;
    match agent {
        Agent::Claude if everywhere => {
            checkouts.claude_local()?.add()?;
            exclude(repo, CLAUDE_LOCAL)
        }
        Agent::Codex => repo
            .users_worktrees()?
            .iter()
            .try_for_each(|dir| files::create_dir(&dir.join(".codex"))),
        _ => Ok(()),
    }
}

pub(super) fn remove(repo: &Repo, agent: Agent) -> Result<()> {
    let checkouts = Checkouts::of(repo)?;
    if agent == Agent::Claude {
        checkouts.claude_local()?.remove()?;
    }
    checkouts.project_settings(agent)?.remove()
}

/// Keeps a file of one user's out of commits.
fn exclude(repo: &Repo, file: &str) -> Result<()> {
    let (list, pattern) = (repo.common_dir().join("info/exclude"), format!("/{file}"));
    if text_of(&list).lines().any(|line| line == pattern) {
        return Ok(());
    }
    files::create_parent(&list)?;
    let opened = fs::OpenOptions::new().create(true).append(true).open(&list);
    opened.and_then(|mut list| writeln!(list, "\n{pattern}")).at("write", &list)
}

/// Writes the skill, and gives its path. One that is there may hold edits, so it stays.
pub(super) fn add_skill(repo: &Repo, agent: Agent) -> Result<PathBuf> {
    let folder = if agent == Agent::Claude { ".claude" } else { ".agents" };
    let path = Checkouts::of(repo)?.this.join(folder).join("skills/git-gate/SKILL.md");
    if path.symlink_metadata().is_err() {
        files::replace(&path, SKILL, 0o666)?;
    }
    Ok(path)
}
