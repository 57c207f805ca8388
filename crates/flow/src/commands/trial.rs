//! Tries `setup`, the verifications and `reproduce` on the base, in a fresh worktree. Records nothing.

use std::fs;
use std::path::{Path, PathBuf};

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::ledger::{StepFailure, TestOutcome};
use git_gate_core::policy::{NamedCommand, Reproduce};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::files::{self, At};
use git_gate_repo::worktree::{Label, PrivateFiles, Slot, Worktree};
use git_gate_review::is_test;

use crate::jobs::reproduce::TRUST;
use crate::jobs::reproduce::runner::{self, TestRunner};
use crate::jobs::verify::with_steps;
use crate::workspace::{Steps, steps, watched};
use crate::{Console, Project};

const SOURCES: &str = "c cc cjs clj cpp cs cxx dart ex go hs java js jsx kt lua mjs ml php pl pm \
    py rb rs scala sh swift ts tsx vue zig";

/// Parts of the names of tests and of build scripts. A step would fail on these when they are broken,
/// whichever code it tests.
const NOT_SOURCES: [&str; 6] = ["test", "spec", "config", "setup", "build.", "noxfile"];

/// A syntax error in all those languages.
const BROKEN: &str = ") ] } broken by git gate doctor ' \"\n";

pub enum Tried {
    Passed,
    /// It passes with the project's sources broken too.
    PassedAnyway,
    Failed {
        failure: StepFailure,
        log: PathBuf,
    },
}

pub struct Trial {
    /// Each one's name and result.
    pub verifications: Vec<(String, Result<Tried>)>,
    /// `None` if the policy has no `reproduce`.
    pub reproduce: Option<Result<Reproduced>>,
}

/// What the `reproduce` command does with one of the project's own tests.
pub enum Reproduced {
    /// It passes this file, and fails once the file is broken.
    Works(String),
    Fails {
        path: String,
        why: String,
    },
    NoTestToTry,
}

/// How many of the project's test files are tried, since some are only helpers.
const CANDIDATES: usize = 4;

/// The error is that of the worktree or of `setup`.
pub fn on_base(project: &Project, console: &dyn Console) -> Result<Trial> {
    let base = project.integration();
    let tip = project.tip(&base)?.ok_or_else(|| {
        Refusal::new(Code::NoBase, format!("{base} has no commit"), "commit to it first")
    })?;
    with_steps(project, console, (&base, &tip), |steps, label| {
        let verifications = try_each(steps, label, &base, &tip)?;
        let reproduce = project.policy.reproduce.as_ref();
        Ok(Trial {
            verifications,
            reproduce: reproduce.map(|it| try_reproduce(steps, label, &tip, it)),
        })
    })
}

fn try_each(
    steps: &Steps<'_>,
    label: &Label,
    base: &BranchName,
    tip: &CommitId,
) -> Result<Vec<(String, Result<Tried>)>> {
    let Project { repo, policy, .. } = steps.project;
    let private = repo.private_files(&policy.copy, Some(tip))?;
    let fresh = || steps.worktree(label.clone(), tip, &private);
    let commands = policy.terms(base).verifications;
    fresh()?;
    let try_one = |command: &NamedCommand| {
        let worktree = fresh()?;
        let ran = watched(steps.console, command, || steps.run(command, &worktree))?;
        Ok(ran.failure().map_or(Tried::Passed, |failure| Tried::Failed { failure, log: ran.log }))
    };
    let mut tried: Vec<_> = commands.iter().map(|it| (it.name.clone(), try_one(it))).collect();

    let Some(broken) = with_sources_broken(steps.project, &fresh()?, tip)? else {
        return Ok(tried);
    };
    let logs = steps.logs.join("broken");
    let steps = Steps { task: "broken sources", logs: &logs, console: &crate::Silent, ..*steps };
    let passed = tried.iter_mut().zip(&commands).filter(|it| matches!(it.0.1, Ok(Tried::Passed)));
    for ((_, result), command) in passed {
        // Here a failure, of `setup` too, is the good result.
        let worktree = steps.worktree(label.clone(), &broken, &private);
        let ran = worktree.and_then(|worktree| steps.run(command, &worktree));
        if ran.is_ok_and(|ran| ran.ending.succeeded()) {
            *result = Ok(Tried::PassedAnyway);
        }
    }
    Ok(tried)
}

fn try_reproduce(
    steps: &Steps<'_>,
    label: &Label,
    tip: &CommitId,
    reproduce: &Reproduce,
) -> Result<Reproduced> {
    let repo = &steps.project.repo;
    repo.require_sandbox(TRUST, reproduce.sandbox)?;
    let mut paths = repo.paths_in(tip, "", true)?;
    let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    paths.retain(|path| {
        is_test(path) && has_source_extension(path) && !name(path).starts_with("__")
    });
    // A file that is named as a test is the likeliest to be one, then one right under `tests/`.
    paths.sort_by_key(|path| (!is_test(&name(path)), path.split('/').count()));
    let label =
        Label::new(label.change.clone(), label.ledger.clone(), Slot::Review("reproduce".parse()?));
    let mut tried = Reproduced::NoTestToTry;
    for path in paths.into_iter().take(CANDIDATES) {
        let worktree = steps.worktree(label.clone(), tip, &PrivateFiles::default())?;
        let content = repo.read_file(tip, &path)?.unwrap_or_default();
        let shell = runner::shell(repo, reproduce, &worktree)?;
        let shell = steps::variables(steps.project, &worktree)?.apply(shell);
        let (shell, logs) = ((steps.describe)(shell), &steps.logs.join("reproduce"));
        files::create_dir(logs)?;
        let runner =
            TestRunner { reproduce, worktree: &worktree.path, logs, is_tracked: true, shell };
        let observed = runner.observe(&path, &String::from_utf8_lossy(&content), 1)?;
        if observed.outcome == TestOutcome::Passed {
            return Ok(Reproduced::Works(path));
        } else if matches!(tried, Reproduced::NoTestToTry) {
            tried = Reproduced::Fails { path, why: observed.output };
        }
    }
    Ok(tried)
}

fn has_source_extension(path: &str) -> bool {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension);
    SOURCES.split(' ').any(|it| Some(it) == extension)
}

/// A commit in which no source file can be parsed. `None` if there are no sources.
fn with_sources_broken(
    project: &Project,
    worktree: &Worktree,
    tip: &CommitId,
) -> Result<Option<CommitId>> {
    let Project { repo, policy, .. } = project;
    let verifications = policy.terms(&project.integration()).verifications;
    let scripts =
        verifications.iter().map(|it| &it.run).chain(policy.setup.iter().map(|it| &it.run));
    let scripts: Vec<_> = scripts.collect();
    let is_source = |path: &&String| {
        let (lower, name) = (path.to_lowercase(), path.rsplit('/').next().unwrap_or(path));
        has_source_extension(path)
            && !path.starts_with('.')
            && !NOT_SOURCES.iter().any(|part| lower.contains(part))
            && !scripts.iter().any(|script| script.contains(name))
    };
    let paths = repo.paths_in(tip, "", true)?;
    let sources = paths.iter().filter(is_source).map(|path| worktree.path.join(path));
    let sources: Vec<_> = sources.filter(|file| file.is_file() && !file.is_symlink()).collect();
    if sources.is_empty() {
        return Ok(None);
    }
    sources.iter().try_for_each(|file| fs::write(file, BROKEN).at("write", file))?;
    repo.scratch_commit(&worktree.take_work(repo, &policy.keep)?.tree, &[tip]).map(Some)
}

/// Makes and removes a folder in each place where a new worktree needs one.
pub fn check_room(repo: &Repo) -> Result<()> {
    let try_in = |dir: &Path| {
        let existing = dir.ancestors().find(|dir| dir.symlink_metadata().is_ok()).unwrap_or(dir);
        tempfile::tempdir_in(existing).map(drop).at("make a worktree in", dir)
    };
    try_in(&repo.common_dir().join("worktrees"))?;
    try_in(&repo.worktrees_dir()?).map_err(|refusal| {
        refusal.with_hint("choose a folder that you can write: git config gate.worktrees FOLDER")
    })
}
