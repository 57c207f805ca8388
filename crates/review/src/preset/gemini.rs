//! The Gemini CLI.

use git_gate_core::Result;
use git_gate_repo::files;
use git_gate_repo::process::Command;
use serde_json::{Value, json};

use super::transcript::{End, Transcript};
use super::{Call, Cli, Rights, tool_call};
use crate::program::Activity;
use crate::{AgentJob, usage};

/// It does not start in a folder that it distrusts, and obeys these in one that it trusts.
pub(crate) const GEMINI: Cli = Cli {
    obeys: &[".gemini", ".agents", ".env", ".geminiignore", "GEMINI.md", "AGENTS.md"],
    instructions: &[],
    prompt_limit: 8 << 20,
    prompt_on_stdin: false,
    command,
    last_args: &["-p", "Follow the instructions above."],
    activity,
    transcript,
    login: "gemini",
};

/// Its plan mode is no such guarantee: with no one to ask, it may leave that mode by itself.
const READ_ONLY: &str = r#"[[rule]]
toolName = ["read_file", "read_many_files", "glob", "grep_search", "list_directory"]
decision = "allow"
priority = 999

[[rule]]
toolName = "*"
decision = "deny"
priority = 998
"#;

fn command(call: Call<'_>) -> Result<Command> {
    let session = call.job.scratch.join("session.json");
    files::write(&session, session_holding(call.prompt).to_string())?;
    let command = Command::new("gemini")
        .args(["--output-format", "stream-json", "--skip-trust", "--session-file"])
        .arg(session);
    if call.rights == Rights::Edit {
        return Ok(command.args(["--approval-mode", "yolo"]));
    }
    let policy = call.job.scratch.join("read-only.toml");
    files::write(&policy, READ_ONLY)?;
    Ok(command.args(["--approval-mode", "default", "--policy"]).arg(policy))
}

/// In a new prompt it attaches the file that `@word` names and moves the spaces around it, and an
/// escaped `\@` reaches the model with its backslash. It leaves a session's history as it is.
fn session_holding(prompt: &str) -> Value {
    // It drops a message that starts with `/` or `?`, as a project's role brief might.
    let content = json!([{"text": "Your instructions:\n\n"}, {"text": prompt}]);
    let message = json!({"id": "prompt", "type": "user", "content": content});
    json!({"sessionId": "git-gate", "projectHash": "git-gate", "messages": [message]})
}

fn activity(event: &Value) -> Option<Activity> {
    tool_call(&event["tool_name"], &event["parameters"])
}

fn transcript(events: &[Value], _: AgentJob<'_>) -> Result<Transcript> {
    // A message comes in pieces, and a tool call ends it.
    let messages = events.split(|event| event["type"] == "tool_use").map(|events| {
        let pieces = events.iter().filter(|event| event["role"] == "assistant");
        pieces.filter_map(|piece| piece["content"].as_str()).collect::<String>()
    });
    let result = events.iter().rfind(|event| event["type"] == "result").unwrap_or(&Value::Null);
    let end = match result["status"].as_str() {
        None => End::NotReported,
        Some("success") => End::Succeeded,
        Some(status) => End::Failed(result["error"]["message"].as_str().unwrap_or(status).into()),
    };
    let earlier = Vec::from_iter(messages);
    let answer =
        earlier.iter().rfind(|text| matches!(end, End::Succeeded) || !text.is_empty()).cloned();
    let usage = usage::of(&result["stats"], &Value::Null);
    Ok(Transcript { earlier, answer: answer.unwrap_or_default(), end, usage })
}
