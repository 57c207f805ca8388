//! Runs the user's git hooks, for the commits and branch updates that the gate makes itself.

use std::ffi::OsStr;
use std::path::Path;

use git_gate_core::{Code, Refusal, Result, text};

use crate::Repo;
use crate::files::{self, At};
use crate::process::{Command, TimeLimit};

impl Repo {
    /// The message as the `commit-msg` hook leaves it, or that hook's refusal.
    pub fn accepted_message(&self, message: &str) -> Result<String> {
        let folder = tempfile::tempdir().at("create a folder in", &std::env::temp_dir())?;
        let file = folder.path().join("COMMIT_EDITMSG");
        files::write(&file, message)?;
        let script = r#"git --git-dir "$1" hook run --ignore-missing commit-msg -- "$2""#;
        if let Err(said) =
            run_script("the commit-msg hook", self.top(), script, [self.git_dir(), &file])?
        {
            let subject = text::line(message.lines().next().unwrap_or_default());
            return Err(Refusal::new(
                Code::MessageRefused,
                format!("the commit-msg hook refused the message \"{subject}\": {said}"),
                "run the command again with a message that the hook accepts: -m MESSAGE",
            ));
        }
        std::fs::read_to_string(&file).at("read", &file)
    }
}

/// Runs git commands that may start hooks. The inner error is what a failing script printed.
///
/// The output goes to a file. With a pipe, a job that a hook leaves in the background would keep
/// the gate waiting, and with it the merge lock.
pub(crate) fn run_script(
    name: &str,
    dir: &Path,
    script: &str,
    args: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<Result<(), String>> {
    let log = tempfile::NamedTempFile::new().at("create a file in", &std::env::temp_dir())?;
    let shell = Command::shell(&format!("exec >\"$0\" 2>&1; {script}")).arg(log.path()).args(args);
    let shell = shell.dir(dir).env("GIT_NO_REPLACE_OBJECTS", "1").uninterrupted();
    let shell = shell.env("GIT_GATE_RUN", "hook").in_english();
    let status = shell.limited(TimeLimit::WithHooks, name.to_owned()).output()?.status;
    if status.success() {
        return Ok(Ok(()));
    }
    let said = files::tail(log.path(), 4000)?;
    Ok(Err(if said.trim().is_empty() { status.to_string() } else { said.trim().to_owned() }))
}
