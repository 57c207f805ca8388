//! Puts the hooks in place, takes them out, and says whether they run.

mod agent;
mod manager;
mod shim;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::git::Git;
use git_gate_repo::{Repo, environment, files};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::agent::Agent;
use self::manager::Manager;
use self::shim::Shim;

const INSTALL: &str = "git gate hooks install";

/// Whether one hook runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "HookStatus")]
pub struct Check {
    pub active: bool,
    pub detail: String,
    /// What makes it active, or stronger: a command, or lines to add to a file.
    pub fix: Option<String>,
}

impl Check {
    fn active(detail: String) -> Self {
        Self { active: true, detail, fix: None }
    }

    fn inactive(detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { active: false, detail: detail.into(), fix: Some(fix.into()) }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "HooksStatus")]
pub struct Status {
    /// Active only if it runs in every worktree.
    pub pre_push: Check,
    /// Claude Code's.
    pub agent: Check,
    /// Each agent that has the hook, as it would run if it were started in the current folder.
    pub agents: BTreeMap<Agent, Check>,
    /// Where `--skill` put the skill, or found one.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub skills: BTreeSet<String>,
}

/// What to install besides pre-push.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// An empty list means Claude Code's `.claude/settings.json` alone.
    pub agents: Option<Vec<Agent>>,
    pub skill: bool,
    /// Put the shim where pre-commit runs it first, with all of git's input.
    pub ahead: bool,
}

fn or_claude(agents: Option<&[Agent]>) -> &[Agent] {
    agents.map_or(&[], |named| if named.is_empty() { &[Agent::Claude] } else { named })
}

pub fn status(repo: &Repo) -> Result<Status> {
    let installed = |agent| Some((agent, agent::check(repo, agent)?));
    let mut agents: BTreeMap<_, _> = Agent::ALL.into_iter().filter_map(installed).collect();
    let mut pre_push = pre_push(repo)?;
    if environment::find_program("git-gate", repo.top()).is_none() {
        for check in agents.values_mut().chain([&mut pre_push]).filter(|it| it.active) {
            *check = Check::inactive("git-gate is not on PATH", "add its folder to PATH");
        }
    }
    let agent = agents.get(&Agent::Claude).cloned();
    let agent = agent.unwrap_or(Check::inactive("not installed", format!("{INSTALL} --agent")));
    // In a bare repository, each would only say that.
    agents.retain(|_, _| repo.work_dir().is_some());
    Ok(Status { pre_push, agent, agents, skills: BTreeSet::new() })
}

impl Status {
    /// The agent hooks worth showing, each with its name.
    pub fn agent_checks(&self) -> Vec<(String, &Check)> {
        let name = |agent: &Agent| match agent {
            Agent::Claude => "agent".to_owned(),
            other => other.to_string(),
        };
        let checks: Vec<_> =
            self.agents.iter().map(|(agent, check)| (name(agent), check)).collect();
        if checks.is_empty() { vec![(name(&Agent::Claude), &self.agent)] } else { checks }
    }
}

/// Edits nothing that a hook manager owns: the status then holds the lines to add.
pub fn install(repo: &Repo, choice: &Choice) -> Result<Status> {
    let mut skills = BTreeSet::new();
    let are_named = choice.agents.as_ref().is_some_and(|named| !named.is_empty());
    for agent in or_claude(choice.agents.as_deref()) {
        agent::add(repo, *agent, are_named)?;
        if choice.skill {
            skills.insert(agent::add_skill(repo, *agent)?.display().to_string());
        }
    }
    let place = Place::here(repo)?;
    match place.manager() {
        None => place.shim().install()?,
        Some(Manager::PreCommit) if choice.ahead => place.shim().install()?,
        Some(_) => {}
    }
    Ok(Status { skills, ..status(repo)? })
}

/// Leaves a hook manager's files, a shared hooks folder and the skill as they are.
pub fn uninstall(repo: &Repo, agents: Option<&[Agent]>) -> Result<Status> {
    or_claude(agents).iter().try_for_each(|agent| agent::remove(repo, *agent))?;
    let place = Place::here(repo)?;
    if !place.shared {
        place.shim().uninstall()?;
    }
    status(repo)
}

/// Refuses if a hook manager is set up to call the hook without git's input.
pub(super) fn check_input_arrives(repo: &Repo) -> Result<()> {
    let place = Place::here(repo)?;
    let Some(manager) = place.manager() else { return Ok(()) };
    manager.loses_input(&place).map_or(Ok(()), |cause| {
        let message = format!("cannot tell what is being pushed: {cause}");
        Err(Refusal::new(Code::BadHookInput, message, manager.lines_to_add(&place)))
    })
}

fn pre_push(repo: &Repo) -> Result<Check> {
    let here = Place::here(repo)?;
    let check = here.check();
    if !check.active {
        return Ok(check);
    }
    // A relative core.hooksPath, or a manager's config, belongs to one worktree.
    let mut without = Vec::new();
    for dir in repo.users_worktrees()? {
        if !Place::new(repo, Git::at(&dir), &dir)?.check().active {
            without.push(files::word(&dir));
        }
    }
    Ok(match without.first() {
        None => check,
        Some(first) => Check::inactive(
            format!("runs here, but not in {}", text::list(&without)),
            format!("git -C {first} gate hooks install"),
        ),
    })
}

/// Where one worktree's hooks are.
struct Place {
    top: PathBuf,
    hooks: PathBuf,
    /// The folder is outside the repository, so other repositories may use it.
    shared: bool,
}

impl Place {
    fn here(repo: &Repo) -> Result<Self> {
        Self::new(repo, repo.git(), repo.top())
    }

    fn new(repo: &Repo, git: Git, top: &Path) -> Result<Self> {
        let path =
            git.args(["rev-parse", "--path-format=absolute", "--git-path", "hooks"]).text()?;
        let hooks = PathBuf::from(path);
        let holds = |root: &Path| hooks.parent().is_some_and(|parent| parent.starts_with(root));
        let shared = !holds(top)
            && !holds(repo.common_dir())
            && !repo.users_worktrees()?.iter().any(|dir| holds(dir));
        Ok(Self { top: top.to_owned(), hooks, shared })
    }

    fn shim(&self) -> Shim {
        Shim::in_folder(&self.hooks)
    }

    /// `None` where the shim is in, whatever else is there.
    fn manager(&self) -> Option<Manager> {
        if self.shim().is_installed() { None } else { Manager::of(self) }
    }

    fn check(&self) -> Check {
        match self.manager() {
            Some(manager) => manager.check(self),
            None => self.shim().check(),
        }
    }
}

/// The text of a hook or a manager's config. Empty if there is none to read.
fn text_of(path: &Path) -> String {
    let bytes = path.is_file().then(|| files::read_limited(path, 1 << 20).ok()).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

fn is_executable(path: &Path) -> bool {
    environment::find_program(&path.to_string_lossy(), Path::new("/")).is_some()
}
