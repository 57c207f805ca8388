//! Claude Code.

use git_gate_core::Result;
use git_gate_repo::process::Command;
use serde_json::Value;

use super::{Agent, Call, Rights, envelopes, no_envelope};
use crate::program::Ran;
use crate::{Answer, Job};

pub(super) const AGENT: Agent = Agent { obeys: &[], command, last_args: &[], answer };

/// Without these it runs the checkout's hooks and MCP servers, and loads its CLAUDE.md.
/// `--bare` would do too, but it ignores a subscription's login.
const ISOLATION: [&str; 5] =
    ["--safe-mode", "--setting-sources", "user", "--strict-mcp-config", "--no-session-persistence"];

fn command(call: Call<'_>) -> Result<Command> {
    let tools: &[&str] = match call.rights {
        Rights::Read => &["--tools", "Read,Grep,Glob"],
        Rights::Edit => {
            &["--tools", "Read,Grep,Glob,Edit,Write,Bash", "--allowedTools", "Edit,Write,Bash"]
        }
    };
    let schema = call.schema.map(|schema| ["--json-schema".to_owned(), schema.to_string()]);
    Ok(Command::new("claude")
        // It refuses to start inside another of its sessions, which may be what runs the gate.
        .env_remove("CLAUDECODE")
        .args(["-p", "--output-format", "json"])
        .args(schema.into_iter().flatten())
        .args(tools)
        .args(["--permission-mode", "dontAsk"])
        .args(ISOLATION))
}

fn answer(ran: &Ran, _: Job<'_>) -> Result<Answer<String>> {
    let output = ran.output()?;
    // A user's verbose setting makes it a list of every message.
    let messages = envelopes(&output).flat_map(|value| match value {
        Value::Array(messages) => messages,
        message => vec![message],
    });
    let last = messages.filter(|message| message["type"] == "result").last();
    let last = last.ok_or_else(|| no_envelope(ran))?;
    let text = last["result"].as_str().unwrap_or_default();
    if !(ran.ending.succeeded() && last["subtype"] == "success" && last["is_error"] == false) {
        let errors = last["errors"].as_array().into_iter().flatten();
        let kind = Some(&last["subtype"]).filter(|kind| *kind != "success");
        let said = kind.into_iter().chain(errors).filter_map(Value::as_str).chain([text]);
        return Err(ran.failure_saying(&said.collect::<Vec<_>>().join(" ")));
    }
    let value = match &last["structured_output"] {
        Value::Null => text.to_owned(),
        structured => structured.to_string(),
    };
    Ok(Answer { value, cost_usd: last["total_cost_usd"].as_f64().filter(|cost| *cost >= 0.0) })
}
