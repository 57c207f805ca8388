//! Tries `setup`, the verifications and `reproduce` on the base, in a fresh worktree. Records nothing.

use std::fs;
use std::path::{Path, PathBuf};

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::ledger::{StepFailure, TestOutcome};
use git_gate_core::policy::{NamedCommand, Reproduce};
use git_gate_core::repair::breakage::{
    Breakable, Coverage, Noticed, broken_source, broken_test, foreign_to_the_top, is_source_code,
};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::files::{self, At};
use git_gate_repo::worktree::{Label, PrivateFiles, Slot, Worktree};
use git_gate_review::is_test;

use crate::jobs::reviewer_tests::TRUST;
use crate::jobs::reviewer_tests::runner::{self, TestRunner};
use crate::jobs::verify::with_steps;
use crate::workspace::{Steps, steps, watched};
use crate::{Console, Project};

pub enum Tried {
    Passed(Coverage),
    Failed { failure: StepFailure, log: PathBuf },
}

pub struct Trial {
    /// Each one's name and result.
    pub verifications: Vec<(String, Result<Tried>)>,
    /// The sources that were broken.
    pub sources: Vec<String>,
    /// Each project's tests, and whether a verification runs them. Empty if one fails on the base.
    pub tests: Vec<(Vec<String>, Noticed)>,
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
        let trial = try_each(steps, label, &base, &tip)?;
        let reproduce = project.policy.reproduce.as_ref();
        Ok(Trial { reproduce: reproduce.map(|it| try_reproduce(steps, label, &tip, it)), ..trial })
    })
}

fn try_each(steps: &Steps<'_>, label: &Label, base: &BranchName, tip: &CommitId) -> Result<Trial> {
    let Project { repo, policy, .. } = steps.project;
    let private = repo.private_files(&policy.copy, Some(tip))?;
    let fresh = || steps.worktree(label.clone(), tip, &private);
    let commands = policy.terms(base).verifications;
    fresh()?;
    let try_one = |command: &NamedCommand| {
        let worktree = fresh()?;
        let ran = watched(steps.console, command, || steps.run(command, &worktree))?;
        Ok(ran.failure().map(|failure| Tried::Failed { failure, log: ran.log }))
    };
    let failures: Vec<Result<_>> = commands.iter().map(try_one).collect();

    let read = |path: &str| {
        let bytes = repo.read_file(tip, path).ok().flatten().unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let broken = Breakable::among(&repo.paths_in(tip, "", true)?, policy, read);
    let console = steps.console;
    let try_on = |paths: &[String], text: fn(&str) -> &'static str, command: &NamedCommand| {
        let logs = steps.logs.join("broken");
        let steps = Steps { task: "broken", logs: &logs, console: &crate::Silent, ..*steps };
        let break_in = |worktree: Worktree| overwrite(&worktree, paths, text).map(|()| worktree);
        let set_up = |commit: &CommitId| steps.worktree(label.clone(), commit, &private);
        let noticed = || -> Result<Noticed> {
            let worktree = break_in(steps.checked_out(label.clone(), tip, &private)?.0)?;
            let tree = worktree.take_work(repo, &policy.keep)?.tree;
            // If `setup` fails on them, they are broken after it. A pass may then be that of its build.
            let (worktree, if_it_passes) = match set_up(&repo.scratch_commit(&tree, &[tip])?) {
                Ok(worktree) => (worktree, Noticed::No),
                Err(_) => (break_in(set_up(tip)?)?, Noticed::Unknown),
            };
            let passes = steps.run(command, &worktree)?.ending.succeeded();
            Ok(if passes { if_it_passes } else { Noticed::Yes })
        };
        // A change that fails its tests would get the same error.
        let tell = |why: &Refusal| console.note(&format!("with files broken: {why}\n{}", why.hint));
        noticed().inspect_err(tell).unwrap_or(Noticed::Unknown)
    };
    // One that fails on the base is a fault already, and no other is blamed for its part.
    let passes = |failure: &Result<Option<Tried>>| matches!(failure, Ok(None));
    let noticed = Vec::from_iter(commands.iter().zip(&failures).map(|(command, failure)| {
        match passes(failure) && !broken.sources.is_empty() {
            true => try_on(&broken.sources, broken_source, command),
            false => Noticed::Unknown,
        }
    }));
    let tests = match failures.iter().all(passes) {
        true => broken.test_coverage(&commands, |tests, it| try_on(tests, broken_test, it)),
        false => Vec::new(),
    };
    let most = noticed.iter().copied().max().unwrap_or(Noticed::No);
    let tried = commands.iter().zip(noticed).zip(failures).map(|((command, own), failure)| {
        let passed = Tried::Passed(broken.coverage(&command.name, own, most));
        (command.name.clone(), failure.map(|it| it.unwrap_or(passed)))
    });
    Ok(Trial { verifications: tried.collect(), sources: broken.sources, tests, reproduce: None })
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
    // The command is most likely for the project at the top, and need not run another's test.
    let is_foreign = foreign_to_the_top(&paths);
    let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    paths.retain(|path| is_test(path) && is_source_code(path) && !name(path).starts_with("__"));
    // A file that is named as a test is the likeliest to be one, then one right under `tests/`.
    paths.sort_by_key(|it| (is_foreign(it), !is_test(&name(it)), it.split('/').count()));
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
        } else if matches!(tried, Reproduced::NoTestToTry) && !is_foreign(&path) {
            tried = Reproduced::Fails { path, why: observed.output };
        }
    }
    Ok(tried)
}

fn overwrite(worktree: &Worktree, paths: &[String], text: fn(&str) -> &'static str) -> Result<()> {
    let files = paths.iter().map(|path| (worktree.path.join(path), text(path)));
    let mut files = files.filter(|(file, _)| file.is_file() && !file.is_symlink());
    files.try_for_each(|(file, text)| fs::write(&file, text).at("write", &file))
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
