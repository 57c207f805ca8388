//! The agent hook's entry in Claude Code's project settings. The rest of the file stays as it is.

use std::fs;
use std::path::PathBuf;

use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::files::{self, At};
use jsonc_parser::cst::{CstArray, CstNode, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use serde_json::Value;

use super::{Check, INSTALL};

const PATH: &str = ".claude/settings.json";
const EVENT: &str = "PreToolUse";

/// The most bytes in the file.
const LIMIT: u64 = 1 << 20;

struct Settings {
    path: PathBuf,
    has_bom: bool,
    root: CstRootNode,
    disables_hooks: bool,
}

pub fn check(repo: &Repo) -> Check {
    match Settings::read(repo) {
        Err(refusal) => Check::inactive(refusal.message, refusal.hint),
        Ok(settings) if !settings.is_hooked() => {
            Check::inactive("not installed", format!("{INSTALL} --agent"))
        }
        Ok(settings) if settings.disables_hooks => Check::inactive(
            "all hooks are switched off",
            format!("remove disableAllHooks from {PATH}"),
        ),
        Ok(settings) => Check::active(settings.path.display().to_string()),
    }
}

pub fn add(repo: &Repo) -> Result<()> {
    let settings = Settings::read(repo)?;
    if settings.is_hooked() {
        return Ok(());
    }
    let hooks =
        settings.root.object_value_or_create().and_then(|it| it.object_value_or_create("hooks"));
    let groups = hooks.and_then(|hooks| hooks.array_value_or_create(EVENT));
    let groups =
        groups.ok_or_else(|| bad(format!("it has no place for a list at hooks.{EVENT}")))?;
    // Not `git gate`, which would start two processes for every command.
    groups.append(json!({
        "matcher": "Bash",
        "hooks": [{ "type": "command", "command": "git-gate hook agent" }]
    }));
    settings.write()
}

pub fn remove(repo: &Repo) -> Result<()> {
    let settings = Settings::read(repo)?;
    let entries = settings.entries();
    if entries.is_empty() {
        return Ok(());
    }
    for (group, entry) in entries {
        entry.remove();
        if hooks_of(&group).is_empty() {
            group.remove();
        }
    }
    let root = settings.root.object_value_or_set();
    let hooks = root.object_value_or_set("hooks");
    if settings.groups().is_some_and(|groups| groups.elements().is_empty()) {
        hooks.get(EVENT).into_iter().for_each(|event| event.remove());
    }
    if hooks.properties().is_empty() {
        root.get("hooks").into_iter().for_each(|hooks| hooks.remove());
    }
    if root.properties().is_empty() && settings.path == repo.top().join(PATH) {
        return fs::remove_file(&settings.path).at("remove", &settings.path);
    }
    settings.write()
}

fn bad(cause: impl std::fmt::Display) -> Refusal {
    let hint = format!("fix {PATH}, then run the command again");
    Refusal::new(Code::BadSettings, format!("cannot use {PATH}: {cause}"), hint)
}

fn hooks_of(group: &CstNode) -> Vec<CstNode> {
    let hooks = group.as_object().and_then(|group| group.array_value("hooks"));
    hooks.map(|hooks| hooks.elements()).unwrap_or_default()
}

fn string(object: &CstNode, key: &str) -> Option<String> {
    object.as_object()?.get(key)?.value()?.as_string_lit()?.decoded_value().ok()
}

impl Settings {
    fn read(repo: &Repo) -> Result<Self> {
        let top = repo.work_dir().ok_or_else(|| {
            let message = format!("a bare repository has no {PATH}");
            Refusal::new(
                Code::NoCheckout,
                message,
                format!("in a worktree, run: {INSTALL} --agent"),
            )
        })?;
        // A link to a shared file stays a link.
        let real = files::optional(top.join(PATH).canonicalize()).at("read", &top.join(PATH))?;
        let bytes = real.as_ref().map(|path| files::read_limited(path, LIMIT)).transpose()?;
        let text = String::from_utf8(bytes.unwrap_or_default()).map_err(bad)?;
        let json = text.trim_start_matches('\u{feff}');
        let json = if json.trim().is_empty() { "{}\n" } else { json };
        // The parser that keeps the layout is more lenient than the agent.
        let value: Value = serde_json::from_str(json).map_err(bad)?;
        Ok(Self {
            path: real.unwrap_or(top.join(PATH)),
            has_bom: text.starts_with('\u{feff}'),
            root: CstRootNode::parse(json, &ParseOptions::default()).map_err(bad)?,
            disables_hooks: value["disableAllHooks"] == true,
        })
    }

    fn write(&self) -> Result<()> {
        let text = format!("{}{}", if self.has_bom { "\u{feff}" } else { "" }, self.root);
        let Ok(old) = self.path.metadata() else { return files::replace(&self.path, text, 0o666) };
        files::replace(&self.path, text, 0o600)?;
        fs::set_permissions(&self.path, old.permissions()).at("write", &self.path)
    }

    fn groups(&self) -> Option<CstArray> {
        self.root.object_value()?.object_value("hooks")?.array_value(EVENT)
    }

    /// Our entries, each with its group.
    fn entries(&self) -> Vec<(CstNode, CstNode)> {
        let groups = self.groups().map(|groups| groups.elements()).unwrap_or_default();
        let is_ours = |entry: &CstNode| {
            string(entry, "command").is_some_and(|it| it.contains("gate hook agent"))
        };
        let ours =
            |group| hooks_of(group).into_iter().filter(is_ours).map(|it| (group.clone(), it));
        groups.iter().flat_map(ours).collect()
    }

    fn is_hooked(&self) -> bool {
        self.entries().iter().any(|(group, _)| {
            let matcher = string(group, "matcher").unwrap_or_default();
            matcher.split('|').any(|tool| matches!(tool.trim(), "" | "*" | ".*" | "Bash"))
        })
    }
}
