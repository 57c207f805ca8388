//! Runs the git program.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Output;
use std::str::FromStr;

use git_gate_core::{Code, FaultKind, Refusal, Result};

use crate::process::{Command, TimeLimit};

/// The subcommands that may run the user's hooks, or filters such as Git LFS on a whole checkout.
const WITH_HOOKS: [&str; 7] =
    ["checkout", "commit", "merge", "push", "read-tree", "rebase", "worktree"];

/// One call of git.
#[derive(Clone, Debug)]
#[must_use]
pub struct Git {
    command: Command,
    subcommand: Option<String>,
}

impl Git {
    /// Git as the user would run it in `dir`, but blind to replace refs, which can make one
    /// commit look like another.
    pub fn at(dir: &Path) -> Self {
        let command = Command::new("git").dir(dir).arg("--no-replace-objects").in_english();
        Self { command, subcommand: None }
    }

    /// Adjusts the process: its environment, its input, or options before the subcommand.
    pub fn with(self, adjust: impl FnOnce(Command) -> Command) -> Self {
        Self { command: adjust(self.command), ..self }
    }

    /// Sets `name=value` pairs for this call. Goes before the subcommand.
    pub fn config<'a>(self, settings: impl IntoIterator<Item = &'a str>) -> Self {
        self.with(|command| command.args(settings.into_iter().flat_map(|setting| ["-c", setting])))
    }

    /// For comparing commits. Git would first read the checkout's index, which is slow in a large one.
    pub(crate) fn without_index(self) -> Self {
        self.with(|command| command.env("GIT_INDEX_FILE", ""))
    }

    /// For a quick write to the gate's own refs. It runs no hook, and Ctrl-C, which would leave a
    /// lock file, does not reach it.
    pub(crate) fn own_write(self) -> Self {
        self.config(["core.hooksPath=/dev/null"]).with(Command::in_own_group)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        if self.subcommand.is_none() {
            let name = arg.as_ref().to_string_lossy().into_owned();
            let has_hooks = WITH_HOOKS.contains(&name.as_str());
            let limit = if has_hooks { TimeLimit::WithHooks } else { TimeLimit::Ordinary };
            self.command = self.command.limited(limit, format!("git {name}"));
            self.subcommand = Some(name);
        } else if self.subcommand.as_deref() == Some("push") && arg.as_ref() == "--no-verify" {
            self.command = self.command.limited(TimeLimit::Ordinary, "git push".to_owned());
        }
        self.with(|command| command.arg(arg))
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    /// Whatever happened, for callers that read the exit code themselves.
    pub fn output(&self) -> Result<Output> {
        self.command.output()
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        self.succeeded(self.output()?)
    }

    /// `None` if git prints more than `limit` bytes.
    pub fn bytes_limited(&self, limit: u64) -> Result<Option<Vec<u8>>> {
        self.command.output_limited(limit)?.map(|output| self.succeeded(output)).transpose()
    }

    pub fn run(&self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// The output, without its last newline.
    pub fn text(&self) -> Result<String> {
        self.bytes().map(|bytes| chomp(&bytes))
    }

    /// The lines of `git status`: two letters, a space and a path.
    pub(crate) fn status(self, options: [&str; 2]) -> Result<Vec<String>> {
        // Writing the refreshed index would add a third to the time.
        let status = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames"];
        Ok(crate::history::fields(&self.args(status).args(options).bytes()?).collect())
    }

    pub fn parse<Id: FromStr<Err = Refusal>>(&self) -> Result<Id> {
        self.text()?.parse()
    }

    /// For questions that git answers "no" with exit code 1.
    pub fn answer(&self) -> Result<Option<String>> {
        let output = self.output()?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        self.succeeded(output).map(|bytes| Some(chomp(&bytes)))
    }

    pub fn succeeded(&self, output: Output) -> Result<Vec<u8>> {
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
        let said = if said.is_empty() { output.status.to_string() } else { chomp(said) };
        Err(Refusal::new(
            Code::GitFailed,
            format!("git {} failed: {said}", self.subcommand.as_deref().unwrap_or_default()),
            "fix what git reports, then run the command again",
        )
        .of_kind(fault_kind(&said)))
    }
}

/// Whether git's output says that another program holds one of its lock files.
pub(crate) fn is_locked(said: &str) -> bool {
    said.lines().any(|line| {
        let names_a_lock = line.contains(".lock': ") || line.contains("could not lock config file");
        // The second is for refs in a reftable.
        (names_a_lock && line.contains(": File exists")) || line.ends_with("cannot lock references")
    })
}

/// The kind of fault of a git command that failed on this machine, and printed this.
pub(crate) fn fault_kind(said: &str) -> FaultKind {
    // That file is empty for a moment while another program adds a worktree.
    let is_adding = said.contains("failed to read") && said.contains("/commondir: ");
    if is_locked(said) || is_adding { FaultKind::Passing(None) } else { FaultKind::Lasting }
}

fn chomp(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned()
}
