//! The Codex CLI.

use std::path::PathBuf;

use git_gate_core::{Result, formats};
use git_gate_repo::files;
use git_gate_repo::process::Command;

use super::{Agent, Call, Rights};
use crate::program::{Ran, schema_file};
use crate::{Answer, Job};

/// A linked worktree inherits the trust that the user gave the repository, so `.codex` would load.
pub(super) const AGENT: Agent = Agent {
    obeys: &[".codex", ".agents", "AGENTS.md", "AGENTS.override.md"],
    command,
    last_args: &["-"],
    answer,
};

fn command(call: Call<'_>) -> Result<Command> {
    let sandbox = match call.rights {
        Rights::Read => "read-only",
        Rights::Edit => "workspace-write",
    };
    let schema = call.schema.map(|_| ["--output-schema".into(), schema_file(call.job)]);
    Ok(Command::new("codex")
        .args(["exec", "--sandbox", sandbox, "--ephemeral", "--color", "never"])
        .args(["--ignore-rules", "-c", "project_doc_max_bytes=0"])
        .args(schema.into_iter().flatten())
        .arg("-o")
        .arg(last_message(call.job)))
}

/// Its progress messages fit the schema too, so only this one counts.
fn last_message(job: Job<'_>) -> PathBuf {
    job.scratch.join("last-message.txt")
}

fn answer(ran: &Ran, job: Job<'_>) -> Result<Answer<String>> {
    ran.check_success()?;
    let file = last_message(job);
    if !file.exists() {
        return Err(ran.failure_saying("it wrote no last message"));
    }
    let message = files::read_limited(&file, formats::LIMIT)?;
    Ok(Answer::unpriced(String::from_utf8_lossy(&message).into_owned()))
}
