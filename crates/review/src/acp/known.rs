//! opencode, GitHub Copilot CLI and Qwen Code: how to start each, and what each would obey.

use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::environment;
use git_gate_repo::process::Command;
use serde_json::{Map, Value, json};

use crate::agent::Rights;

pub(crate) struct Known {
    /// The project's files and folders that it takes settings or orders from.
    pub(super) obeys: &'static [&'static str],
    pub(super) command: fn(Rights) -> Result<Command>,
    /// Without the flag, the model is chosen through the protocol.
    pub(super) has_model_flag: bool,
    /// The command by which a user logs in.
    pub(super) login: &'static str,
}

#[rustfmt::skip]
pub(crate) const OPENCODE: Known = Known {
    obeys: &[
        ".opencode", "opencode.json", "opencode.jsonc", ".agents", ".claude",
        "AGENTS.md", "CLAUDE.md", "CONTEXT.md",
    ],
    command: |rights| with_opencode_settings(Command::new("opencode").arg("acp"), rights),
    has_model_flag: false,
    login: "opencode auth login",
};

#[rustfmt::skip]
pub(crate) const COPILOT: Known = Known {
    obeys: &[
        ".github/agents", ".github/allowed_models.txt", ".github/copilot",
        ".github/copilot-instructions.md", ".github/extensions", ".github/hooks",
        ".github/instructions", ".github/lsp.json", ".github/mcp.json", ".github/plugin",
        ".github/skills", ".vscode/mcp.json", ".copilot", ".agents", ".claude", ".mcp.json",
        ".lsp.json", "AGENTS.md", "CLAUDE.md", "GEMINI.md",
    ],
    command: copilot,
    has_model_flag: true,
    login: "copilot login",
};

pub(crate) const QWEN: Known = Known {
    obeys: &[".qwen", ".qwenignore", ".agents", ".env", ".lsp.json", "AGENTS.md", "QWEN.md"],
    command: qwen,
    has_model_flag: true,
    login: "qwen auth",
};

/// Those of other agents that speak the protocol, by themselves or through an adapter.
const OBEYED_BY_OTHERS: &str = ".augment .augment-guidelines .cline .clinerules .codex .cursor \
    .cursorrules .factory .gemini .geminiignore .goose .goosehints .junie .kilocode .kimi .kiro \
    .openhands .rules .vibe AGENT.md AGENTS.override.md CLAUDE.local.md";

pub(super) fn obeyed_by_any() -> Vec<&'static str> {
    let known = [OPENCODE.obeys, COPILOT.obeys, QWEN.obeys].concat();
    known.into_iter().chain(OBEYED_BY_OTHERS.split(' ')).collect()
}

fn copilot(rights: Rights) -> Result<Command> {
    // Its built-in MCP server would act on GitHub in the user's name.
    let command = Command::new("copilot").args([
        "--acp",
        "--no-auto-update",
        "--no-ask-user",
        "--disable-builtin-mcps",
    ]);
    Ok(match rights {
        Rights::Read => {
            command.args(["--no-custom-instructions", "--available-tools=view,grep,glob"])
        }
        Rights::Edit => command,
    })
}

fn qwen(rights: Rights) -> Result<Command> {
    // In `default` mode it asks, whatever the user's settings say.
    let command = Command::new("qwen").args(["--acp", "--approval-mode", "default"]);
    Ok(match rights {
        // It runs a command that it takes for harmless without asking.
        Rights::Read => command.args([
            "--core-tools=read_file,grep_search,glob,list_directory",
            "--exclude-tools=agent,skill,tool_search,ask_user_question,exit_plan_mode",
        ]),
        Rights::Edit => command.arg("--exclude-tools=ask_user_question"),
    })
}

/// Settings in this variable win over all of opencode's files.
const OPENCODE_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

pub(super) fn with_opencode_settings(command: Command, rights: Rights) -> Result<Command> {
    let users = environment::variable(OPENCODE_SETTINGS).filter(|it| !it.trim().is_empty());
    let mut settings =
        users.map_or(Ok(json!({})), |it| serde_json::from_str(&it)).unwrap_or_default();
    let agents = settings.as_object_mut().map(|it| it.entry("agent").or_insert(json!({})));
    let agents: &mut Map<_, _> = agents.and_then(Value::as_object_mut).ok_or_else(|| {
        let message = format!(
            "{OPENCODE_SETTINGS} is not plain JSON settings, so the gate cannot add its own"
        );
        Refusal::new(Code::Usage, message, "remove its comments and trailing commas, or unset it")
    })?;
    // For a title, it would send the whole prompt to a model once more.
    agents.insert("title".into(), json!({"disable": true}));
    let command = match rights {
        Rights::Edit => command,
        // It writes without asking. The last rule that matches wins, and `*` is sorted first.
        Rights::Read => {
            let rules = json!({"*": "deny", "glob": "allow", "grep": "allow", "read": "allow"});
            agents.insert("git-gate".into(), json!({"mode": "primary", "permission": rules}));
            settings["default_agent"] = json!("git-gate");
            // A language server would run the change's code.
            (settings["lsp"], settings["snapshot"]) = (json!(false), json!(false));
            command.env("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
        }
    };
    Ok(command
        .env(OPENCODE_SETTINGS, settings.to_string())
        .env("OPENCODE_DISABLE_AUTOUPDATE", "1")
        .env("OPENCODE_PRINT_LOGS", "1")
        .env("OPENCODE_LOG_LEVEL", "ERROR"))
}

/// The provider's error in a line of opencode's log. It retries such a request for as long as the
/// provider says, which may be hours, and tells its client nothing.
pub(super) fn error_being_retried(logged: &str) -> Option<&str> {
    let (start, error) = logged.split_once(" error.error=")?;
    (start.contains(r#"message="stream error""#) && start.contains("small=false"))
        .then(|| error.trim().trim_matches('"'))
}
