//! Some agents run a project's hooks only once the user trusts them. That is the user's to give, so
//! it is only read here. Each function says why the hook would not run, if it would not.

use std::path::Path;

use git_gate_core::id::Digest;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::environment;
use serde_json::{Value, json};

use super::settings::{Hook, Settings};
use super::{Agent, Checkouts};
use crate::install::{Check, text_of};

fn untrusted(agent: Agent) -> Check {
    let fix = format!("start {agent} here, and answer that you trust the folder");
    Check::inactive(format!("{agent} does not trust this folder yet"), fix)
}

pub fn codex(checkouts: &Checkouts, file: &Path, hook: &Hook<'_>) -> Result<Option<Check>> {
    let read = |dir: &Path| -> Result<Value> {
        let path = dir.join("config.toml");
        toml::from_str(&text_of(&path)).map_err(|error| {
            let message = format!("cannot use {}: {}", path.display(), error.message());
            Refusal::new(Code::BadSettings, message, "fix it, then run the command again")
        })
    };
    let (users, projects) = (read(&Agent::Codex.home())?, read(&checkouts.this.join(".codex"))?);
    let level = |dir: &&Path| users["projects"][&*dir.to_string_lossy()]["trust_level"].as_str();
    if [&*checkouts.this, &checkouts.main].iter().find_map(level) != Some("trusted") {
        return Ok(Some(untrusted(Agent::Codex)));
    }
    if [&projects, &users].iter().find_map(|it| it["features"]["hooks"].as_bool()) == Some(false) {
        let fix = "remove features.hooks from Codex's config.toml";
        return Ok(Some(Check::inactive("all hooks are switched off", fix)));
    }
    // Codex remembers a hook by its place in the file, and by a digest with its defaults filled in.
    let ((group_at, group), (entry_at, entry)) = (hook.group, hook.entry);
    let mut filled = json!({"async": false, "timeout": 600});
    entry.as_object().into_iter().flatten().for_each(|(key, value)| filled[key] = value.clone());
    let mut whole = group.clone();
    (whole["event_name"], whole["hooks"]) = (json!("pre_tool_use"), json!([filled]));
    let key = format!("{}:pre_tool_use:{group_at}:{entry_at}", file.display());
    let state = &users["hooks"]["state"][key];
    let runs = state["trusted_hash"] == format!("sha256:{}", Digest::of_json(&whole))
        && state["enabled"] != false;
    let fix = "start codex here, enter /hooks, and trust and enable it";
    Ok((!runs).then(|| Check::inactive("codex runs a hook only after you have reviewed it", fix)))
}

pub fn gemini(here: &Path, users_settings: &Value) -> Result<Option<Check>> {
    if users_settings["security"]["folderTrust"]["enabled"] == false
        || environment::variable("GEMINI_CLI_TRUST_WORKSPACE").as_deref() == Some("true")
    {
        return Ok(None);
    }
    let rules = Settings::read(Agent::Gemini, &Agent::Gemini.home(), "trustedFolders.json")?.value;
    let applying = rules.as_object().into_iter().flatten().filter(|(folder, level)| {
        let folder = Path::new(folder);
        here.starts_with(folder.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(folder))
    });
    let nearest = applying.max_by_key(|(folder, _)| folder.len());
    Ok(nearest.is_none_or(|(_, level)| level == "DO_NOT_TRUST").then(|| untrusted(Agent::Gemini)))
}

pub fn copilot(top: &Path) -> Result<Option<Check>> {
    let read = |name| Settings::read(Agent::Copilot, &Agent::Copilot.home(), name);
    let (state, settings) = (read("config.json")?, read("settings.json")?);
    if settings.value["disableAllHooks"] == true {
        let fix = format!("remove disableAllHooks from {}", settings.path.display());
        return Ok(Some(Check::inactive("all hooks are switched off", fix)));
    }
    let trusted = state.value["trustedFolders"].as_array().into_iter().flatten();
    let is_trusted = trusted.filter_map(Value::as_str).any(|folder| top.starts_with(folder));
    Ok((!is_trusted).then(|| untrusted(Agent::Copilot)))
}
