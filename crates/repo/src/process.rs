//! Starts child processes. Nothing else in the program does.

mod capture;
mod descendants;
mod dialogue;
mod group;
mod jobs;
mod log;
mod log_file;
mod output;
mod sandbox;
mod signals;
mod supervise;
mod time_limit;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock};

use git_gate_core::{Code, Refusal, Result};

pub use capture::{Captured, cancel_on_signal};
pub use dialogue::{Dialogue, Heard};
pub use group::stop_children_on_signal;
pub use jobs::{JobLock, Jobs};
pub use log::log_commands;
pub use sandbox::{Sandbox, SandboxState};
pub use supervise::{ProcessEnding, Supervised, Supervision};
pub use time_limit::TimeLimit;

/// Git hands these to hooks and aliases. A child that inherited them would act on the user's
/// repository from whatever folder it runs in.
const REPOSITORY_VARIABLES: [&str; 13] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIFF_OPTS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// macOS makes a pipe in two steps, and a child that starts between them would hold it open.
static STARTING: RwLock<()> = RwLock::new(());

fn pipe() -> io::Result<(io::PipeReader, io::PipeWriter)> {
    let _nothing_starts = STARTING.write();
    io::pipe()
}

#[derive(Clone, Debug)]
enum Input {
    Nothing,
    Bytes(Vec<u8>),
    File(PathBuf),
}

/// What a program shares with the gate.
#[derive(Clone, Copy, Debug)]
enum Place {
    /// It gets Ctrl-C, and can use the terminal.
    SameGroup,
    /// It gets no Ctrl-C, and would be suspended if it read from the terminal.
    OwnGroup,
    /// It has no terminal. Starting it copies this whole process, which slows a run of many changes.
    OwnSession,
}

/// A program to run. It never inherits standard input.
#[derive(Clone, Debug)]
#[must_use]
pub struct Command {
    program: OsString,
    args: Vec<OsString>,
    dir: Option<PathBuf>,
    env: Vec<(OsString, Option<OsString>)>,
    input: Input,
    place: Place,
    /// What a refusal calls it.
    name: String,
    time_limit: TimeLimit,
    sandbox: Option<Arc<Sandbox>>,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let env = REPOSITORY_VARIABLES.iter().map(|name| (name.into(), None)).collect();
        Self {
            program: program.as_ref().into(),
            args: vec![],
            dir: None,
            env,
            input: Input::Nothing,
            place: Place::SameGroup,
            name: program.as_ref().to_string_lossy().into_owned(),
            time_limit: TimeLimit::Ordinary,
            sandbox: None,
        }
    }

    pub fn shell(script: &str) -> Self {
        Self::new("/bin/sh").args(["-c", script])
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn dir(self, dir: &Path) -> Self {
        Self { dir: Some(dir.to_owned()), ..self }
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), Some(value.as_ref().into())));
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), None));
        self
    }

    pub fn stdin_bytes(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Input::Bytes(bytes.into()), ..self }
    }

    pub fn stdin_file(self, path: &Path) -> Self {
        Self { input: Input::File(path.to_owned()), ..self }
    }

    /// For a quick write that would leave a lock file or half a checkout if Ctrl-C reached it.
    pub fn uninterrupted(self) -> Self {
        Self { place: Place::OwnSession, ..self }
    }

    /// As [`Self::uninterrupted`], for a program that never uses the terminal.
    pub(crate) fn in_own_group(self) -> Self {
        Self { place: Place::OwnGroup, ..self }
    }

    /// For git, whose errors are read. This changes the language of messages, and not the locale.
    pub(crate) fn in_english(self) -> Self {
        self.env("LANGUAGE", "en")
    }

    /// Chooses the limit of [`Self::output`], and what its refusal calls this command.
    pub(crate) fn limited(self, time_limit: TimeLimit, name: String) -> Self {
        Self { time_limit, name, ..self }
    }

    /// `wire` connects the output. In duct the setting made first wins, so it can set the input too.
    #[expect(clippy::disallowed_methods)]
    fn spawn(
        &self,
        wire: impl FnOnce(duct::Expression) -> duct::Expression,
    ) -> Result<duct::Handle> {
        let mut words = self.sandbox.as_deref().map(Sandbox::launcher).unwrap_or_default();
        words.extend([self.program_path()].into_iter().chain(self.args.iter().cloned()));
        let mut child = wire(duct::cmd(&words[0], &words[1..]).unchecked());
        for (name, value) in self.env.iter().rev() {
            child = match value {
                Some(value) => child.env(name, value),
                None => child.env_remove(name),
            };
        }
        if let Some(dir) = &self.dir {
            child = child.dir(dir);
        }
        let child = match self.place {
            // On a hangup git removes its lock files and then fails, even if the signal was ignored.
            Place::SameGroup if signals::ignores_hangup() => group::in_new_session(&child),
            Place::SameGroup => child,
            Place::OwnGroup => group::in_new_group(&child),
            Place::OwnSession => group::in_new_session(&child),
        };
        let child = match &self.input {
            Input::Nothing => child.stdin_null(),
            Input::Bytes(bytes) => child.stdin_bytes(bytes.clone()),
            Input::File(path) => child.stdin_path(path),
        };
        let _starting = STARTING.read();
        let started = match &self.sandbox {
            Some(sandbox) => sandbox.start(&child)?,
            None => child.start(),
        };
        started.map_err(|error| self.cannot_run(&error))
    }

    /// Given only a name, the standard library copies this whole process to start the program, which
    /// slows a run of many changes.
    fn program_path(&self) -> OsString {
        let sets_path = self.env.iter().any(|(name, _)| name == "PATH");
        let name = self.program.to_str().filter(|_| !sets_path);
        let found = name.and_then(|name| crate::environment::find_program(name, Path::new("")));
        found.filter(|path| path.is_absolute()).map_or_else(|| self.program.clone(), Into::into)
    }

    fn cannot_run(&self, error: &io::Error) -> Refusal {
        let program = self.program.to_string_lossy();
        match (error.kind(), &self.dir) {
            (io::ErrorKind::NotFound, Some(dir)) if !dir.is_dir() && is_in_cache(dir) => {
                crate::worktree::was_removed(dir)
            }
            (io::ErrorKind::NotFound, Some(dir)) if !dir.is_dir() => Refusal::new(
                Code::Io,
                format!("cannot run {program} in {}: there is no such folder", dir.display()),
                "check the path, then run the command again",
            ),
            (io::ErrorKind::NotFound, _) => Refusal::new(
                Code::ProgramMissing,
                format!("{program} is not installed, or not on PATH"),
                format!("install {program}, then run the command again"),
            ),
            _ => Refusal::new(
                Code::Io,
                format!("cannot run {program}: {error}"),
                format!("check that {program} runs, then run the command again"),
            ),
        }
    }
}

/// By name, since a path that is gone cannot be resolved for comparing.
fn is_in_cache(dir: &Path) -> bool {
    dir.ancestors().any(|it| it.ends_with("git-gate/worktrees"))
}

/// A run holds a lock for each change that it lands, and macOS starts with a limit of 256 files.
pub fn allow_many_open_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|now| now.max(limit.maximum.unwrap_or(u64::MAX).min(10_240)));
    // With too few, a later open fails and says so.
    _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}
