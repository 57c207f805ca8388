//! The agent hook's entry in an agent's JSON settings. The rest of the file stays as it is.

use std::fs;
use std::path::{Path, PathBuf};

use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::files::{self, At};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use serde_json::Value;

use super::Agent;

/// The most bytes in the file.
const LIMIT: u64 = 1 << 20;

/// Not `git gate`, which would start two processes for every command.
const COMMAND: &str = "git-gate hook agent";

const ONLY_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

impl Agent {
    /// The event before a shell command, and that tool's name where hooks are grouped by tool.
    fn event(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Claude | Self::Codex => ("PreToolUse", Some("Bash")),
            Self::Gemini => ("BeforeTool", Some("run_shell_command")),
            Self::Cursor => ("beforeShellExecution", None),
            Self::Copilot => ("preToolUse", None),
        }
    }

    /// The check of a merge may take 50 seconds. The agents with groups wait that long by default.
    fn entry(self) -> CstInputValue {
        match self.event() {
            (_, Some(tool)) => {
                json!({ "matcher": tool, "hooks": [{ "type": "command", "command": COMMAND }] })
            }
            _ if self == Self::Copilot => {
                json!({ "type": "command", "bash": COMMAND, "timeout": 60 })
            }
            _ => json!({ "command": COMMAND, "timeout": 60 }),
        }
    }
}

pub(super) struct Settings {
    agent: Agent,
    /// As the agent names it, even where that is a link.
    pub path: PathBuf,
    name: &'static str,
    has_bom: bool,
    root: CstRootNode,
    pub value: Value,
}

/// Our hook, where it would run before a shell command.
pub(super) struct Hook<'a> {
    pub group: (usize, &'a Value),
    pub entry: (usize, &'a Value),
}

fn bad(name: &str, cause: impl std::fmt::Display) -> Refusal {
    let hint = format!("fix {name}, then run the command again");
    Refusal::new(Code::BadSettings, format!("cannot use {name}: {cause}"), hint)
}

fn is_ours(entry: &Value) -> bool {
    let command = entry["command"].as_str().or(entry["bash"].as_str());
    command.is_some_and(|command| command.contains("gate hook agent"))
}

impl Settings {
    /// A missing file reads as an empty one.
    pub fn read(agent: Agent, dir: &Path, name: &'static str) -> Result<Self> {
        let path = dir.join(name);
        let bytes = path.exists().then(|| files::read_limited(&path, LIMIT)).transpose()?;
        let text = String::from_utf8(bytes.unwrap_or_default()).map_err(|why| bad(name, why))?;
        let json = text.trim_start_matches('\u{feff}');
        let json = if json.trim().is_empty() { "{}\n" } else { json };
        let allow_comments = !matches!(agent, Agent::Claude | Agent::Codex);
        let root = CstRootNode::parse(json, &ParseOptions { allow_comments, ..ONLY_COMMENTS })
            .map_err(|why| bad(name, why))?;
        let value = root.to_serde_value().unwrap_or_default();
        Ok(Self { agent, path, name, has_bom: text.starts_with('\u{feff}'), root, value })
    }

    pub fn hook(&self) -> Option<Hook<'_>> {
        let (event, tool) = self.agent.event();
        self.value["hooks"][event].as_array()?.iter().enumerate().find_map(|group| {
            let Some(tool) = tool else {
                return is_ours(group.1).then_some(Hook { group, entry: group });
            };
            let mut matched = group.1["matcher"].as_str().unwrap_or_default().split('|');
            matched.find(|name| ["", "*", ".*", tool].contains(&name.trim()))?;
            let entry = group.1["hooks"].as_array()?.iter().enumerate().find(|it| is_ours(it.1))?;
            Some(Hook { group, entry })
        })
    }

    pub fn add(&self) -> Result<()> {
        if self.hook().is_some() {
            return Ok(());
        }
        let (event, tool) = self.agent.event();
        let no_place = || bad(self.name, format!("it has no place for a list at hooks.{event}"));
        let root = self.root.object_value_or_create().ok_or_else(no_place)?;
        if tool.is_none() && root.get("version").is_none() {
            root.insert(0, "version", json!(1));
        }
        let hooks = root.object_value_or_create("hooks");
        let list = hooks.and_then(|hooks| hooks.array_value_or_create(event));
        list.ok_or_else(no_place)?.append(self.agent.entry());
        self.write()
    }

    pub fn remove(&self) -> Result<()> {
        let Some(list) = self.list() else { return Ok(()) };
        let before = self.root.to_string();
        let is_our_node = |node: &CstNode| node.to_serde_value().is_some_and(|it| is_ours(&it));
        for item in list.elements() {
            let group = item.as_object().and_then(|group| group.array_value("hooks"));
            let entries = group.map_or(vec![item.clone()], |entries| entries.elements());
            if !entries.is_empty() && entries.iter().all(is_our_node) {
                item.remove();
            } else {
                entries.into_iter().filter(is_our_node).for_each(CstNode::remove);
            }
        }
        if self.root.to_string() == before {
            return Ok(());
        }
        let root = self.root.object_value_or_set();
        let hooks = root.object_value_or_set("hooks");
        if list.elements().is_empty() {
            hooks.get(self.agent.event().0).into_iter().for_each(|event| event.remove());
        }
        if hooks.properties().is_empty() {
            root.get("hooks").into_iter().for_each(|hooks| hooks.remove());
        }
        let left: String = self.root.to_string().split_whitespace().collect();
        if ["{}", r#"{"version":1}"#].contains(&left.as_str()) && !self.path.is_symlink() {
            return fs::remove_file(&self.path).at("remove", &self.path);
        }
        self.write()
    }

    fn list(&self) -> Option<CstArray> {
        self.root.object_value()?.object_value("hooks")?.array_value(self.agent.event().0)
    }

    fn write(&self) -> Result<()> {
        let text = format!("{}{}", if self.has_bom { "\u{feff}" } else { "" }, self.root);
        let Ok(old) = self.path.metadata() else { return files::replace(&self.path, text, 0o666) };
        // A link to a shared file stays a link.
        let real = self.path.canonicalize().at("find", &self.path)?;
        files::replace(&real, text, 0o600)?;
        fs::set_permissions(&real, old.permissions()).at("write", &real)
    }
}
