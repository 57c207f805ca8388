//! Puts the hooks in place, takes them out, and says whether they run.

mod manager;
mod settings;
mod shim;

use std::path::{Path, PathBuf};

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::git::Git;
use git_gate_repo::{Repo, environment, files};
use serde::Serialize;

use self::manager::Manager;
use self::shim::Shim;

const INSTALL: &str = "git gate hooks install";

/// Whether one hook runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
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

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    /// Active only if it runs in every worktree.
    pub pre_push: Check,
    pub agent: Check,
}

/// Which hooks a command is about, besides pre-push.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub agent: bool,
    /// Put the shim where pre-commit runs it first, with all of git's input.
    pub ahead: bool,
}

pub fn status(repo: &Repo) -> Result<Status> {
    let mut status = Status { pre_push: pre_push(repo)?, agent: settings::check(repo) };
    if environment::find_program("git-gate", repo.top()).is_none() {
        for check in [&mut status.pre_push, &mut status.agent].into_iter().filter(|it| it.active) {
            *check = Check::inactive("git-gate is not on PATH", "add its folder to PATH");
        }
    }
    Ok(status)
}

/// Edits nothing that a hook manager owns: the status then holds the lines to add.
pub fn install(repo: &Repo, choice: Choice) -> Result<Status> {
    if choice.agent {
        settings::add(repo)?;
    }
    let place = Place::here(repo)?;
    match place.manager() {
        None => place.shim().install()?,
        Some(Manager::PreCommit) if choice.ahead => place.shim().install()?,
        Some(_) => {}
    }
    status(repo)
}

/// Leaves a hook manager's files, and a shared hooks folder, as they are.
pub fn uninstall(repo: &Repo, agent: bool) -> Result<Status> {
    if agent {
        settings::remove(repo)?;
    }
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
