//! The Gemini CLI.

use git_gate_core::Result;
use git_gate_repo::files;
use git_gate_repo::process::Command;

use super::{Agent, Call, Rights, envelopes, no_envelope};
use crate::program::Ran;
use crate::{Answer, Job};

/// It does not start in a folder that it distrusts, and obeys these in one that it trusts.
pub(super) const AGENT: Agent = Agent {
    obeys: &[".gemini", ".agents", ".env", ".geminiignore", "GEMINI.md", "AGENTS.md"],
    command,
    last_args: &["-p", "Follow the instructions above."],
    answer,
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
    let command = Command::new("gemini").args(["--output-format", "json", "--skip-trust"]);
    if call.rights == Rights::Edit {
        return Ok(command.args(["--approval-mode", "yolo"]));
    }
    let policy = call.job.scratch.join("read-only.toml");
    files::write(&policy, READ_ONLY)?;
    Ok(command.args(["--approval-mode", "default", "--policy"]).arg(policy))
}

fn answer(ran: &Ran, _: Job<'_>) -> Result<Answer<String>> {
    let (output, errors) = (ran.output()?, ran.errors()?);
    // The envelope of a fatal error goes to standard error.
    let fatal = || envelopes(&errors).last().filter(|envelope| !envelope["error"].is_null());
    let envelope = envelopes(&output).last().or_else(fatal).ok_or_else(|| no_envelope(ran))?;
    if !envelope["error"].is_null() {
        return Err(ran.failure_saying(envelope["error"]["message"].as_str().unwrap_or("an error")));
    }
    ran.check_success()?;
    Ok(Answer::unpriced(envelope["response"].as_str().unwrap_or_default().to_owned()))
}
