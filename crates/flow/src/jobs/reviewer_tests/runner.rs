//! Writes one test into a worktree, runs the policy's command on it, and says what that showed.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use git_gate_core::ledger::TestOutcome;
use git_gate_core::policy::{NamedCommand, Reproduce};
use git_gate_core::sandbox::Role;
use git_gate_core::{Result, text};
use git_gate_repo::files::At;
use git_gate_repo::process::{Command, ProcessEnding};
use git_gate_repo::worktree::{Worktree, writable_folders};
use git_gate_repo::{Repo, environment, files};
use git_gate_review::redact;

use crate::workspace::Ran;

/// What a test gets of the user's environment: where programs and their caches are, and no key.
const ALLOWED: &str = "PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LC_ALL LC_CTYPE CI \
    XDG_CACHE_HOME CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN GOPATH GOROOT GOCACHE \
    GOMODCACHE VIRTUAL_ENV CONDA_PREFIX PYTHONPATH NODE_PATH JAVA_HOME";

/// A syntax error in every language.
const BROKEN: &str = ")]} git gate broke this file on purpose, to see that the runner reads it\n";

/// The most bytes of a test's output that the ledger keeps.
const OUTPUT_LIMIT: u64 = 4000;

pub(crate) struct TestRunner<'a> {
    pub reproduce: &'a Reproduce,
    pub worktree: &'a Path,
    pub logs: &'a Path,
    /// Whether the commit has a file at the test's path, which is then replaced. No other file is.
    pub is_tracked: bool,
    /// From [`shell`], with the variables that say which change this is.
    pub shell: Command,
}

pub(crate) struct Observed {
    pub outcome: TestOutcome,
    pub output: String,
    pub log: Option<PathBuf>,
}

impl Observed {
    pub fn not_run(why: impl std::fmt::Display) -> Self {
        Self { outcome: TestOutcome::NotRun, output: why.to_string(), log: None }
    }

    fn not_run_since(self, why: &str) -> Self {
        let output = format!("{why}\n{}", self.output).trim_end().to_owned();
        Self { outcome: TestOutcome::NotRun, output, ..self }
    }
}

/// The policy's command in its sandbox, with every variable removed that is not on the list, in its
/// `env` or in `gate.passEnv`.
pub(crate) fn shell(repo: &Repo, reproduce: &Reproduce, worktree: &Worktree) -> Result<Command> {
    let passed = [reproduce.env.clone(), repo.config_values("gate.passEnv")].concat();
    let allowed = || ALLOWED.split(' ').chain(passed.iter().map(String::as_str));
    let removed = environment::variable_names().filter(|name| allowed().all(|it| name != it));
    let own = writable_folders(&worktree.path);
    let sandbox = repo.sandbox(Role::ReviewersTest, reproduce.sandbox, &own)?;
    Ok(removed.fold(Command::shell(&reproduce.run), Command::env_remove).in_sandbox(sandbox))
}

impl TestRunner<'_> {
    /// Runs it `times` times, which must all agree, and then a broken file in its place.
    /// `path` has been checked.
    pub fn observe(&self, path: &str, content: &str, times: u32) -> Result<Observed> {
        let file = match self.create(path, content) {
            Ok(file) => file,
            Err(why) => return Ok(Observed::not_run(format!("its file cannot be written: {why}"))),
        };
        let observed = self.compare_runs(path, times);
        // A reset would leave it in a folder under `keep`.
        files::optional(fs::remove_file(&file)).at("remove", &file).and(observed)
    }

    fn compare_runs(&self, path: &str, times: u32) -> Result<Observed> {
        let first = self.once(path, "test")?;
        if first.outcome == TestOutcome::NotRun {
            return Ok(first);
        }
        for nth in 2..=times {
            let again = self.once(path, &format!("test-{nth}"))?;
            match again.outcome {
                TestOutcome::NotRun => return Ok(again),
                same if same == first.outcome => {}
                TestOutcome::Failed => return Ok(again.not_run_since("it fails only sometimes")),
                TestOutcome::Passed => return Ok(first.not_run_since("it fails only sometimes")),
            }
        }
        let file = self.worktree.join(path);
        write_inside(self.worktree, path, BROKEN, true).at("write", &file)?;
        let broken = self.once(path, "broken-file")?;
        // Times and counts differ from run to run.
        let words = |it: &Observed| it.output.replace(|c: char| c.is_ascii_digit(), "");
        Ok(match first.outcome {
            TestOutcome::Passed if broken.outcome != TestOutcome::Failed => first.not_run_since(
                "a broken file at that path does not fail, so the command does not run it",
            ),
            TestOutcome::Failed if !first.output.is_empty() && words(&first) == words(&broken) => {
                first.not_run_since("the command fails in the same way whatever the file holds")
            }
            _ => first,
        })
    }

    fn create(&self, path: &str, content: &str) -> std::io::Result<PathBuf> {
        write_inside(self.worktree, path, content, self.is_tracked)
            .map(|()| self.worktree.join(path))
    }

    fn once(&self, path: &str, log_name: &str) -> Result<Observed> {
        let Reproduce { run, timeout, sandbox, .. } = self.reproduce.clone();
        let command = NamedCommand { name: log_name.to_owned(), run, timeout, retries: 0, sandbox };
        let shell = self.shell.clone().env("GIT_GATE_REPRODUCTION", path).dir(self.worktree);
        let Ran { ending, log, denied, .. } = Ran::run(&command, &shell, self.logs)?;
        // The ledger holds no local path, and no secret.
        let printed =
            files::tail(&log, OUTPUT_LIMIT)?.replace(&*self.worktree.to_string_lossy(), ".");
        let output = text::terminal(&redact(&printed));
        let observed = |outcome| Observed { outcome, output, log: Some(log) };
        Ok(match ending {
            ProcessEnding::Exited(0) => observed(TestOutcome::Passed),
            // Its output would name a local path.
            _ if denied.is_some() => Observed::not_run(
                "the sandbox denied it a path, which `gate.writable` or `gate.readable` can allow",
            ),
            ProcessEnding::Exited(_) if !ending.never_ran() => observed(TestOutcome::Failed),
            _ => observed(TestOutcome::NotRun).not_run_since(&format!("the command {ending}")),
        })
    }
}

/// Follows no symlink.
pub(crate) fn write_inside(
    worktree: &Path,
    path: &str,
    content: &str,
    replaces: bool,
) -> std::io::Result<()> {
    let mut file = worktree.to_owned();
    for part in path.split('/') {
        file.push(part);
        if file.is_symlink() {
            return Err(std::io::Error::other(format!("{} is a symlink", text::line(part))));
        }
    }
    fs::create_dir_all(file.parent().unwrap_or(worktree))?;
    if replaces {
        files::optional(fs::remove_file(&file))?;
    }
    fs::File::create_new(&file)?.write_all(content.as_bytes())
}
