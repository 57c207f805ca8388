//! Claude Code.

use std::path::Path;

use git_gate_core::{Result, text};
use git_gate_repo::files::At;
use git_gate_repo::process::Command;
use serde_json::{Value, json};

use super::transcript::{End, Transcript};
use super::{Call, Cli, Rights, tool_call};
use crate::program::Activity;
use crate::{AgentJob, usage};

pub(crate) const CLAUDE: Cli = Cli {
    obeys: &[],
    instructions: &["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"],
    prompt_limit: 8 << 20,
    prompt_on_stdin: true,
    command,
    last_args: &[],
    activity,
    transcript,
    login: "claude auth login",
};

/// Without these it runs the checkout's hooks and MCP servers, and loads its CLAUDE.md.
/// `--bare` would do too, but it ignores a subscription's login.
const ISOLATION: [&str; 4] =
    ["--setting-sources", "user", "--strict-mcp-config", "--no-session-persistence"];

/// It would retry a refused key for three minutes. A few tries let it renew an expired login.
const LOGIN_ATTEMPTS: u64 = 3;

fn command(call: Call<'_>) -> Result<Command> {
    let schema = call.schema.map(|schema| ["--json-schema".to_owned(), schema.to_string()]);
    let command = Command::new("claude")
        // It refuses to start inside another of its sessions, which may be what runs the gate.
        .env_remove("CLAUDECODE")
        // Otherwise `@path` in a diff or a commit message sends that file to the model.
        .env("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1")
        .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
        .args(["-p", "--output-format", "stream-json", "--verbose"])
        .args(schema.into_iter().flatten());
    let command = match call.rights {
        Rights::Read => command.args(["--tools", "Read,Grep,Glob", "--safe-mode"]),
        // Safe mode would switch the agent hook off.
        Rights::Edit => command.args(["--tools", "Read,Grep,Glob,Edit,Write,Bash"]).args([
            "--allowedTools",
            "Edit,Write,Bash",
            "--settings",
            &agent_hook()?,
        ]),
    };
    Ok(command.args(ISOLATION).args(["--permission-mode", "dontAsk"]))
}

/// Settings under which this program judges each of the agent's shell commands.
fn agent_hook() -> Result<String> {
    let program = std::env::current_exe().at("find", Path::new("git-gate"))?;
    // Linux adds this once an upgrade has replaced the file. Claude blocks only on exit code 2.
    let program = text::shell(program.to_string_lossy().trim_end_matches(" (deleted)"));
    let hook = json!({"type": "command", "command": program + " hook agent || exit 2"});
    Ok(json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}}).to_string())
}

fn blocks(event: &Value) -> impl Iterator<Item = &Value> + Clone {
    let content = event["message"]["content"].as_array().filter(|_| event["type"] == "assistant");
    content.into_iter().flatten()
}

fn activity(event: &Value) -> Option<Activity> {
    if event["subtype"] != "api_retry" {
        return blocks(event).filter_map(|block| tool_call(&block["name"], &block["input"])).last();
    }
    Some(if is_refused_for_good(event) {
        Activity::CannotSucceed
    } else {
        Activity::Doing(format!("retrying: {}", event["error"].as_str()?))
    })
}

fn is_refused_for_good(event: &Value) -> bool {
    event["error"] == "authentication_failed" && event["attempt"].as_u64() >= Some(LOGIN_ATTEMPTS)
}

fn transcript(events: &[Value], _: AgentJob<'_>) -> Result<Transcript> {
    // A run that is cut short has no result, though the model may have given its answer.
    let from_the_model = events.iter().filter(|event| event["error"].is_null()).flat_map(blocks);
    let earlier =
        from_the_model.clone().filter_map(|block| match block["name"] == "StructuredOutput" {
            true => Some(block["input"].to_string()),
            false => block["text"].as_str().map(str::to_owned),
        });
    let earlier = earlier.collect();
    let (structured, prose): (Vec<_>, Vec<_>) =
        from_the_model.partition(|block| block["name"] == "StructuredOutput");
    let prose = prose.iter().filter_map(|block| block["text"].as_str()).next_back();
    let unfinished = structured.last().map(|block| block["input"].to_string());
    let unfinished = unfinished.or(prose.map(str::to_owned)).unwrap_or_default();

    let Some(result) = events.iter().rfind(|event| event["type"] == "result") else {
        let refused = events.iter().any(is_refused_for_good);
        let end =
            if refused { End::Failed("authentication failed".into()) } else { End::NotReported };
        return Ok(Transcript { earlier, answer: unfinished, end, ..Transcript::default() });
    };
    let text = result["result"].as_str().unwrap_or_default();
    let succeeded = result["subtype"] == "success" && result["is_error"] == false;
    let answer = match &result["structured_output"] {
        Value::Null if succeeded && structured.is_empty() => text.to_owned(),
        Value::Null => unfinished,
        output => output.to_string(),
    };
    let errors = result["errors"].as_array().into_iter().flatten();
    let kind = Some(&result["subtype"]).filter(|kind| *kind != "success");
    let cause = kind.into_iter().chain(errors).filter_map(Value::as_str).chain([text]);
    let end = match cause.collect::<Vec<_>>().join(" ") {
        cause if !succeeded => End::Failed(cause),
        _ if result["structured_output"].is_null() && !structured.is_empty() => {
            End::Failed("its answer did not fit the schema".into())
        }
        _ => End::Succeeded,
    };
    Ok(Transcript {
        earlier,
        answer,
        end,
        usage: usage::of(&result["usage"], &result["total_cost_usd"]),
    })
}
