//! What each agent sends to its hook, and how it wants to be answered.

use std::path::PathBuf;

use git_gate_core::{Refusal, Result, text};
use serde::Deserialize;
use serde_json::{Value, json};

/// The fields of all agents. Claude Code, Codex and Gemini CLI share the first names.
#[derive(Deserialize)]
struct Payload {
    #[serde(alias = "toolName")]
    tool_name: Option<String>,
    tool_input: Option<Input>,
    cwd: Option<PathBuf>,
    /// Copilot's `tool_input`: an object, or that object as JSON text.
    #[serde(rename = "toolArgs")]
    tool_args: Option<Value>,
    /// Cursor names no tool, and may leave `cwd` empty.
    command: Option<Command>,
    #[serde(default)]
    workspace_roots: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Input {
    command: Option<Command>,
    #[serde(alias = "workdir", alias = "working_directory", alias = "cwd")]
    dir_path: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Command {
    Script(String),
    Words(Vec<String>),
}

/// How an agent reads a hook's verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    /// Exit status 2 blocks, with the reason on standard error.
    #[default]
    ExitStatus,
    Cursor,
    Copilot,
}

/// A command that an agent is about to run.
pub struct Proposal {
    /// Empty for a tool that is not a shell.
    pub script: String,
    /// Where the agent works.
    pub cwd: PathBuf,
    /// Where the command starts.
    pub dir: PathBuf,
    pub protocol: Protocol,
}

impl Proposal {
    pub fn read(json: &str) -> serde_json::Result<Self> {
        let payload: Payload = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
        let (input, protocol) = match (payload.tool_input, payload.tool_args) {
            (Some(input), _) => (input, Protocol::ExitStatus),
            (None, Some(Value::String(args))) => (serde_json::from_str(&args)?, Protocol::Copilot),
            (None, Some(args)) => (serde_json::from_value(args)?, Protocol::Copilot),
            (None, None) if payload.command.is_some() => {
                (Input { command: payload.command, dir_path: None }, Protocol::Cursor)
            }
            (None, None) => return Err(serde::de::Error::missing_field("tool_input")),
        };
        // An editing tool may have a `command` too.
        let tool = payload.tool_name.map_or("shell".to_owned(), |name| name.to_lowercase());
        let shells = ["bash", "shell", "exec", "command", "terminal", "monitor"];
        let script = match input.command.filter(|_| shells.iter().any(|it| tool.contains(it))) {
            None => String::new(),
            Some(Command::Script(script)) => script,
            Some(Command::Words(words)) => {
                words.iter().map(|word| text::shell(word) + " ").collect()
            }
        };
        let cwd = payload.cwd.into_iter().chain(payload.workspace_roots).find(|dir| dir.is_dir());
        let cwd = cwd.unwrap_or(".".into());
        let dir = input.dir_path.map(|dir| cwd.join(dir)).filter(|dir| dir.is_dir());
        Ok(Self { script, dir: dir.unwrap_or(cwd.clone()), cwd, protocol })
    }
}

impl Protocol {
    /// What goes to standard output. It never says "allow", which would skip the user's own prompt.
    pub fn answer(self, verdict: &Result<()>) -> Option<Value> {
        let reason = |refusal: &Refusal| format!("{refusal}\nhint: {}", refusal.hint);
        match (self, verdict.as_ref().err().map(reason)) {
            (Self::Cursor, None) => Some(json!({})),
            (Self::Cursor, Some(why)) => {
                Some(json!({"permission": "deny", "user_message": why, "agent_message": why}))
            }
            (Self::Copilot, Some(why)) => {
                Some(json!({"permissionDecision": "deny", "permissionDecisionReason": why}))
            }
            (Self::Copilot, None) | (Self::ExitStatus, _) => None,
        }
    }
}
