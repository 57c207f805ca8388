//! Runs the user's git hooks, for the commits and branch updates that the gate makes itself.

use std::ffi::OsStr;
use std::path::Path;

use git_gate_core::{Code, Refusal, Result, text};

use crate::Repo;
use crate::files::{self, At};
use crate::process::{Command, TimeLimit};

/// Where a commit's message comes from, as git tells the `prepare-commit-msg` hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageSource {
    Message,
    Merge,
    Squash,
}

impl Repo {
    /// The message as `prepare-commit-msg` and then `commit-msg` leave it, or the refusal of one.
    pub fn accepted_message(&self, message: &str, source: MessageSource) -> Result<String> {
        let (name, source) = match source {
            MessageSource::Message => ("COMMIT_EDITMSG", "message"),
            MessageSource::Merge => ("MERGE_MSG", "merge"),
            MessageSource::Squash => ("COMMIT_EDITMSG", "squash"),
        };
        let folder = tempfile::tempdir().at("create a folder in", &std::env::temp_dir())?;
        let file = folder.path().join(name);
        files::write(&file, message)?;
        // As git does, it tells the hooks that no editor will open.
        let script = r#"dir=$1 hook=$2; shift 2; GIT_EDITOR=: git --git-dir "$dir" hook run --ignore-missing "$hook" -- "$@""#;
        for (hook, source) in [("prepare-commit-msg", Some(source)), ("commit-msg", None)] {
            let args = [self.git_dir().as_os_str(), hook.as_ref(), file.as_os_str()];
            let args = args.into_iter().chain(source.map(OsStr::new));
            if let Err(said) = run_script(&format!("the {hook} hook"), self.top(), script, args)? {
                let subject = text::line(message.lines().next().unwrap_or_default());
                return Err(Refusal::new(
                    Code::MessageRefused,
                    format!("the {hook} hook refused the message \"{subject}\": {said}"),
                    "run the command again with a message that the hook accepts: -m MESSAGE",
                ));
            }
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
