//! Whether an agent that is started in the current folder would run the hook.

use std::path::Path;

use git_gate_core::Result;
use git_gate_repo::Repo;
use git_gate_repo::files::{self, At};
use serde_json::Value;

use super::settings::Settings;
use super::{Agent, Checkouts, trust};
use crate::install::{Check, INSTALL};

/// `None` if the hook is not installed for this agent.
pub fn check(repo: &Repo, agent: Agent) -> Option<Check> {
    let checked = Checkouts::of(repo).and_then(|checkouts| {
        let here = Path::new(".").canonicalize().at("find", Path::new("."))?;
        match agent {
            Agent::Claude => claude(&checkouts, &here),
            Agent::Codex => codex(&checkouts),
            Agent::Gemini => gemini(&checkouts, &here),
            Agent::Cursor => from_this_checkout(agent, &checkouts, || Ok(None)),
            Agent::Copilot => {
                from_this_checkout(agent, &checkouts, || trust::copilot(&checkouts.this))
            }
        }
    });
    checked.unwrap_or_else(|refusal| Some(Check::inactive(refusal.message, refusal.hint)))
}

fn active(settings: &Settings) -> Check {
    Check::active(settings.path.display().to_string())
}

/// The first of these files to set the key decides.
fn switched_off(files: &[Settings], key: &str, off: bool) -> Option<Check> {
    let file = files.iter().find(|file| file.value.pointer(key).is_some())?;
    let fix = format!("remove {} from {}", key[1..].replace('/', "."), file.path.display());
    (file.value.pointer(key) == Some(&Value::Bool(off)))
        .then(|| Check::inactive("all hooks are switched off", fix))
}

/// The hook is in none of the files that the agent reads here. It may be in another folder's.
fn elsewhere(agent: Agent, checkouts: &Checkouts, in_a_subfolder: &str) -> Result<Option<Check>> {
    let (name, install) = (agent.project_file(), format!("{INSTALL} --agent={agent}"));
    let has_it = |dir: &Path| Settings::read(agent, dir, name).map(|it| it.hook().is_some());
    Ok(if has_it(&checkouts.this)? {
        let detail =
            format!("{agent} reads {name} only if it starts in {}", checkouts.this.display());
        Some(Check::inactive(detail, in_a_subfolder))
    } else if has_it(&checkouts.main)? {
        Some(Check::inactive(format!("only the main checkout's {name} has it"), install))
    } else {
        None
    })
}

fn claude(checkouts: &Checkouts, here: &Path) -> Result<Option<Check>> {
    let agent = Agent::Claude;
    let files = [
        checkouts.claude_local()?,
        Settings::read(agent, here, agent.project_file())?,
        Settings::read(agent, &agent.home(), "settings.json")?,
    ];
    let Some(file) = files.iter().find(|file| file.hook().is_some()) else {
        return elsewhere(agent, checkouts, &format!("{INSTALL} --agent=claude"));
    };
    Ok(switched_off(&files, "/disableAllHooks", true).or(Some(active(file))))
}

fn codex(checkouts: &Checkouts) -> Result<Option<Check>> {
    let file = checkouts.project_settings(Agent::Codex)?;
    let Some(hook) = file.hook() else { return Ok(None) };
    if !checkouts.this.join(".codex").is_dir() {
        let fix = format!("commit .codex/hooks.json, or run: {INSTALL} --agent=codex");
        return Ok(Some(Check::inactive("codex needs a .codex folder in this worktree", fix)));
    }
    Ok(trust::codex(checkouts, &file.path, &hook)?.or(Some(active(&file))))
}

fn gemini(checkouts: &Checkouts, here: &Path) -> Result<Option<Check>> {
    let agent = Agent::Gemini;
    let files = [
        Settings::read(agent, here, agent.project_file())?,
        Settings::read(agent, &agent.home(), "settings.json")?,
    ];
    let Some(file) = files.iter().find(|file| file.hook().is_some()) else {
        let (top, users) = (files::word(&checkouts.this), files[1].path.display());
        return elsewhere(
            agent,
            checkouts,
            &format!("start it in {top}, or copy the entry to {users}"),
        );
    };
    let is_ours = |name: &Value| name.as_str().is_some_and(|name| name.contains("gate hook agent"));
    let disabling = files.iter().find(|file| {
        file.value["hooksConfig"]["disabled"].as_array().is_some_and(|all| all.iter().any(is_ours))
    });
    let disabled = disabling.map(|file| {
        let fix = format!("remove it from hooksConfig.disabled in {}", file.path.display());
        Check::inactive("this hook is switched off", fix)
    });
    let off = disabled.or(switched_off(&files, "/hooksConfig/enabled", false));
    Ok(off.or(trust::gemini(here, &files[1].value)?).or(Some(active(file))))
}

/// For an agent that reads the file at the top of the worktree, wherever it starts.
fn from_this_checkout(
    agent: Agent,
    checkouts: &Checkouts,
    obstacle: impl FnOnce() -> Result<Option<Check>>,
) -> Result<Option<Check>> {
    let file = checkouts.project_settings(agent)?;
    if file.hook().is_none() {
        return elsewhere(agent, checkouts, "");
    }
    let checked = active(&file);
    Ok(obstacle()?.or(switched_off(&[file], "/disableAllHooks", true)).or(Some(checked)))
}
