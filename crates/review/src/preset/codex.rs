//! The Codex CLI.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::process::Command;
use regex::Regex;
use serde_json::{Value, json};

use super::transcript::{End, Transcript};
use super::{Call, Cli, Rights};
use crate::program::{Activity, answer_file, schema_file, take_answer};
use crate::{AgentJob, usage};

/// A linked worktree inherits the trust that the user gave the repository, so `.codex` would load.
pub(crate) const CODEX: Cli = Cli {
    obeys: &[".codex", ".agents", "AGENTS.md", "AGENTS.override.md"],
    instructions: &["AGENTS.md"],
    prompt_limit: 1 << 20,
    prompt_on_stdin: true,
    command,
    last_args: &["-"],
    activity,
    transcript,
    login: "codex login",
};

/// Linux takes no longer argument.
const ARGUMENT_LIMIT: usize = (128 << 10) - 1;

fn command(call: Call<'_>) -> Result<Command> {
    let sandbox = match call.rights {
        // Its own sandbox cannot start inside ours.
        _ if call.is_confined => "danger-full-access",
        Rights::Read => "read-only",
        Rights::Edit => "workspace-write",
    };
    let schema = call.schema.map(|_| ["--output-schema".into(), schema_file(call.job)]);
    Ok(Command::new("codex")
        .args(["exec", "--sandbox", sandbox, "--ephemeral", "--color", "never", "--json"])
        .args(["--ignore-rules", "-c", "project_doc_max_bytes=0"])
        // Otherwise the user's `approvals_reviewer` may let a command out of the sandbox.
        .args(["-c", "approval_policy=never"])
        .args(["-c", &without_mentioned_skills(call.prompt)?])
        .args(schema.into_iter().flatten())
        .arg("-o")
        .arg(last_message(call.job)))
}

/// `$name` or `[$name](path)` in a prompt sends that skill of the user's to the model. No setting
/// switches all skills off, so this names each one that the prompt could mean.
fn without_mentioned_skills(prompt: &str) -> Result<String> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\$([\w:-]+)").expect("the pattern is valid"));
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[\$[\w:-]+\]\s*\(\s*(?:skill://)?(/[^)\x00-\x1f\x7f]*?)\s*\)")
            .expect("the pattern is valid")
    });
    let entries = [("name", &NAME), ("path", &LINK)].into_iter().flat_map(|(key, pattern)| {
        pattern
            .captures_iter(prompt)
            .map(move |it| format!("{{{key}={},enabled=false}}", json!(it[1])))
    });
    let entries = Vec::from_iter(entries.collect::<BTreeSet<_>>());
    let setting = format!("skills.config=[{}]", entries.join(","));
    if setting.len() > ARGUMENT_LIMIT {
        return Err(Refusal::new(
            Code::DiffTooLarge,
            format!("the prompt has {} different `$names`, too many for codex", entries.len()),
            "split the change, or list generated files under `summarize_paths` in the policy",
        ));
    }
    Ok(setting)
}

/// Its progress messages fit the schema too, so only this one can pass a change.
fn last_message(job: AgentJob<'_>) -> PathBuf {
    answer_file(job, "last-message.txt")
}

fn activity(event: &Value) -> Option<Activity> {
    let item = &event["item"];
    let doing = match (event["type"].as_str()?, item["type"].as_str()) {
        ("error", _) => event["message"].as_str()?.to_owned(),
        (_, Some("command_execution")) => item["command"].as_str()?.to_owned(),
        (_, Some("file_change")) => format!("editing {}", item["changes"][0]["path"].as_str()?),
        (_, Some("reasoning")) => "thinking".to_owned(),
        _ => return None,
    };
    Some(Activity::Doing(doing))
}

fn transcript(events: &[Value], job: AgentJob<'_>) -> Result<Transcript> {
    let last = |kind: &str| events.iter().rfind(|event| event["type"] == kind);
    let written = take_answer(&last_message(job))?.filter(|text| !text.is_empty());
    let end = match last("turn.failed") {
        Some(failed) => End::Failed(failed["error"]["message"].as_str().unwrap_or_default().into()),
        None if written.is_some() => End::Succeeded,
        None => End::NotReported,
    };
    let said = events.iter().filter(|event| event["item"]["type"] == "agent_message");
    let earlier =
        Vec::from_iter(said.filter_map(|it| Some(it["item"]["text"].as_str()?.to_owned())));
    let answer = written.or_else(|| earlier.last().cloned()).unwrap_or_default();
    let usage = last("turn.completed").map(|turn| usage::of(&turn["usage"], &Value::Null));
    Ok(Transcript { earlier, answer, end, usage: usage.unwrap_or_default() })
}
