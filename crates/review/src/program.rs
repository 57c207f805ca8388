//! Runs a reviewer's or an implementer's program, and keeps what it was given and what it said.

mod fault;
mod watch;

use std::path::{Path, PathBuf};
use std::time::Duration;

use git_gate_core::policy::Reviewer;
use git_gate_core::sandbox::Role;
use git_gate_core::{Code, Refusal, Result, formats, text};
use git_gate_repo::process::{Command, Dialogue, ProcessEnding, Sandbox, Supervised, Supervision};
use git_gate_repo::worktree::writable_folders;
use git_gate_repo::{files, mask};
use serde_json::Value;

pub(crate) use self::watch::{Activity, Progress};
use crate::{AgentJob, environment, redact};

/// The most bytes that a program may print, on each of its two streams.
pub(crate) const OUTPUT_LIMIT: u64 = 64 << 20;

/// What a program is given, on standard input and in files.
pub(crate) struct Inputs<'a> {
    pub prompt: &'a str,
    pub diff: &'a [u8],
    /// The shape of the answer; `None` for prose.
    pub schema: Option<&'a Value>,
}

#[derive(Clone, Copy)]
pub(crate) enum Streams {
    /// Standard output is an answer to be read.
    Apart,
    /// Both are a log for a person.
    Together,
    /// Standard output is one JSON event a line. `stdin` is false if the prompt goes another way.
    Events { activity: fn(&Value) -> Option<Activity>, stdin: bool },
}

pub(crate) struct Program<'a> {
    /// Names it in an error.
    pub name: String,
    pub command: Command,
    pub sandbox: Option<Sandbox>,
    pub timeout: Duration,
    pub job: AgentJob<'a>,
}

/// A program that has ended, in whatever way.
pub(crate) struct Ran {
    name: String,
    pub ending: ProcessEnding,
    stdout: PathBuf,
    stderr: Option<PathBuf>,
    /// Standard output, unless it is only a log.
    pub output: Vec<u8>,
    /// Set if it failed on a path that the sandbox denies.
    pub denied: Option<Refusal>,
}

/// Where a program may write its answer. The rest of the job's folder is the gate's.
pub(crate) fn answer_file(job: AgentJob<'_>, name: &str) -> PathBuf {
    job.scratch.join("answer").join(name)
}

/// `None` if no such file was written. What stays on disk has its secrets masked.
pub(crate) fn take_answer(file: &Path) -> Result<Option<String>> {
    if !file.is_file() || file.is_symlink() {
        return Ok(None);
    }
    let answer = String::from_utf8_lossy(&files::read_limited(file, formats::LIMIT)?).into_owned();
    files::replace(file, mask::text(&answer), 0o666).map(|()| Some(answer))
}

pub(crate) fn sandbox(entry: &Reviewer, job: AgentJob<'_>) -> Result<Option<Sandbox>> {
    sandbox_writing(entry, job, writable_folders(job.worktree))
}

/// As [`sandbox`], with the worktree read-only.
pub(crate) fn sandbox_for_reading(entry: &Reviewer, job: AgentJob<'_>) -> Result<Option<Sandbox>> {
    sandbox_writing(entry, job, vec![])
}

fn sandbox_writing(
    entry: &Reviewer,
    job: AgentJob<'_>,
    own: Vec<PathBuf>,
) -> Result<Option<Sandbox>> {
    let role = if entry.route.is_tool() { Role::Step } else { Role::Agent };
    let answers = answer_file(job, "");
    files::create_dir(&answers)?;
    job.repository.sandbox(role, entry.sandbox, &[own, vec![answers]].concat())
}

pub(crate) fn output_log(job: AgentJob<'_>) -> PathBuf {
    job.scratch.join("output.log")
}

pub(crate) fn schema_file(job: AgentJob<'_>) -> PathBuf {
    job.scratch.join("schema.json")
}

impl Program<'_> {
    pub fn run(self, streams: Streams, inputs: &Inputs<'_>) -> Result<Ran> {
        let job = self.job;
        let supervise = |command: &Command, limits: Supervision<'_>| {
            let Supervised { ending, answer } = match streams {
                Streams::Apart | Streams::Together => command.supervise(limits),
                Streams::Events { activity, .. } => {
                    watch::during(job, limits.stdout, activity, |stop| {
                        command.supervise(Supervision { cancel: Some(stop), ..limits })
                    })
                }
            }?;
            Ok((ending, answer))
        };
        self.start(streams, inputs, supervise).map(|(ran, output)| Ran { output, ..ran })
    }

    /// Runs it until `talk` returns. `talk` sends the prompt, and writes [`output_log`].
    pub fn converse<T: Send>(
        self,
        inputs: &Inputs<'_>,
        talk: impl FnOnce(Dialogue) -> T + Send,
    ) -> Result<(Ran, T)> {
        self.start(Streams::Apart, inputs, |command, limits| command.converse(limits, talk))
    }

    fn start<T>(
        self,
        streams: Streams,
        inputs: &Inputs<'_>,
        supervise: impl FnOnce(&Command, Supervision<'_>) -> Result<(ProcessEnding, T)>,
    ) -> Result<(Ran, T)> {
        let Self { name, command, sandbox, timeout, job } = self;
        let prompt = job.scratch.join("prompt.md");
        files::write(&prompt, inputs.prompt)?;
        let mut command = environment(job, command).dir(job.worktree).in_sandbox(sandbox);
        if !matches!(streams, Streams::Events { stdin: false, .. }) {
            command = command.stdin_file(&prompt);
        }
        let schema = inputs.schema.map(Value::to_string).unwrap_or_default();
        for (variable, path, contents) in [
            ("GIT_GATE_DIFF", job.scratch.join("change.diff"), inputs.diff),
            ("GIT_GATE_BRIEF", job.scratch.join("brief.md"), mask::text(job.brief).as_bytes()),
            ("GIT_GATE_SCHEMA", schema_file(job), schema.as_bytes()),
        ] {
            files::write(&path, contents)?;
            command = command.env(variable, path);
        }
        let stdout = output_log(job);
        let stderr =
            (!matches!(streams, Streams::Together)).then(|| job.scratch.join("errors.log"));
        let limits = Supervision {
            stdout: &stdout,
            stderr: stderr.as_deref(),
            timeout,
            output_limit: OUTPUT_LIMIT,
            cancel: None,
        };
        let (ending, said) = supervise(&command, limits)?;
        let errors = stderr.as_ref().unwrap_or(&stdout);
        let denied = command.check_not_denied(&name, ending, errors).err();
        Ok((Ran { name, ending, stdout, stderr, output: vec![], denied }, said))
    }
}

impl Ran {
    /// The lines of its output that are JSON. Notices may stand between them.
    pub fn events(&self) -> Vec<Value> {
        let lines = self.output.split(|byte| *byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    /// The exit code of a program that ran and ended by itself.
    pub fn exit_code(&self) -> Result<i32> {
        match self.ending {
            ProcessEnding::Exited(code) if !self.ending.never_ran() => Ok(code),
            _ => Err(self.failure()),
        }
    }

    /// Says how it ended, with its last words.
    pub fn failure(&self) -> Refusal {
        let said = self.logs().map(|log| last_lines(log, 3)).find(|said| !said.is_empty());
        self.failure_saying(&said.unwrap_or_default())
    }

    pub fn failure_saying(&self, said: &str) -> Refusal {
        if let Some(denied) = &self.denied {
            return denied.clone();
        }
        let (code, fix) = match self.ending {
            ProcessEnding::TimedOut(_) => {
                (Code::ReviewerTimedOut, "raise its `timeout` in the policy, or ")
            }
            ending if ending.never_ran() => (Code::ProgramMissing, "install what it lacks; "),
            _ => (Code::ReviewerFailed, ""),
        };
        let said = text::clip(&text::line(&redact(said)), 400);
        let colon = if said.is_empty() { "" } else { ": " };
        let ended = match self.ending {
            // The gate stopped it because of what it said.
            ProcessEnding::Cancelled => "failed".to_owned(),
            ending => ending.to_string(),
        };
        let message = format!("{} {ended}{colon}{said}", self.name);
        Refusal::new(code, message, format!("{fix}{}", self.pointer()))
    }

    /// Points a complaint about its answer at the log that holds the answer.
    pub fn blame(&self, refusal: Refusal) -> Refusal {
        let message = format!("{}: {}", self.name, redact(&refusal.message));
        Refusal { message, hint: format!("{}; {}", refusal.hint, self.pointer()), ..refusal }
    }

    pub fn last_lines(&self, count: usize) -> String {
        last_lines(&self.stdout, count)
    }

    /// The logs that hold something, errors first.
    fn logs(&self) -> impl Iterator<Item = &Path> {
        let logs = self.stderr.as_deref().into_iter().chain([self.stdout.as_path()]);
        logs.filter(|log| log.metadata().is_ok_and(|log| log.len() > 0))
    }

    fn pointer(&self) -> String {
        match self.logs().map(files::word).collect::<Vec<_>>().join(" ") {
            none if none.is_empty() => {
                format!("find out why its log is empty: {}", files::word(&self.stdout))
            }
            logs => format!("read its log: tail -n 50 {logs}"),
        }
    }
}

/// Redacted before it is cut, so that no cut leaves the end of a secret.
fn last_lines(log: &Path, count: usize) -> String {
    let tail = redact(&files::tail(log, 64 << 10).unwrap_or_default());
    let mut lines: Vec<_> =
        tail.lines().rev().take(count).map(|line| text::clip(line, 300)).collect();
    lines.reverse();
    lines.join("\n")
}
