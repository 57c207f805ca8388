//! Runs one verification on one commit, and records nothing.

use git_gate_core::batch::Company;
use git_gate_core::id::CommitId;
use git_gate_core::ledger::{StepFailure, Verification};
use git_gate_core::policy::NamedCommand;
use git_gate_core::totals::TestTime;
use git_gate_core::{Result, text};
use git_gate_repo::lock::Lock;
use git_gate_repo::worktree::{Slot, Worktree};
use git_gate_repo::{Repo, environment, files};

use crate::change::Change;
use crate::report::{runs, test_times};
use crate::workspace::{Ran, RunFolder, Workspace, once_more_if_unknown, watched};

/// Runs `command` on any commit, with its retries. `change` gives the policy and the place for the
/// log. If the commit holds a fork's code, `change` must be that fork's, so that the command gets
/// no private file and no shared worktree.
pub fn on_commit(
    change: &Change<'_>,
    command: &NamedCommand,
    commit: &CommitId,
    company: Company,
) -> Result<Verification> {
    change.trust("verification")?;
    let (repo, workspace) = (&change.project.repo, Workspace::of(change)?);
    let (slot, _lock) = take_slot(change, command)?;
    let test = Test { change, workspace: &workspace, slot, company };
    let (commit, mut retries) = (repo.on_top_of(&change.range.base_tip, commit)?, command.retries);
    loop {
        let run = test.once(command, &commit)?;
        if run.passed || retries == 0 {
            return Ok(run);
        }
        retries -= 1;
    }
}

/// A worktree for tests, which is the caller's while it holds the lock.
pub(crate) fn take_slot(
    change: &Change<'_>,
    command: &NamedCommand,
) -> Result<(Slot, Option<Lock>)> {
    let holder = format!("the verification {} of {}", command.name, change.ledger.change());
    let waiting = |other: &str| {
        let why = "there are as many as gate.testJobs, and at most 4";
        let note = format!("{holder} is waiting for a worktree: {why}. Running: {other}");
        change.request.console.queued(&note);
    };
    let shared = (!change.ledger.identity.fork)
        .then(|| change.project.repo.take_from_pool(&holder, &waiting));
    Ok(shared.transpose()?.map_or((Slot::Verify, None), |it| (it.0, Some(it.1))))
}

struct Test<'a> {
    change: &'a Change<'a>,
    workspace: &'a Workspace<'a>,
    slot: Slot,
    company: Company,
}

impl Test<'_> {
    fn once(&self, command: &NamedCommand, commit: &CommitId) -> Result<Verification> {
        let Self { change, workspace, company, .. } = *self;
        let key = runs::key(change, command, commit)?;
        let attempt = workspace.attempt(&format!("verify-{}", command.name))?;
        let (log, duration_ms, failure) =
            match workspace.set_up_or_blame(self.slot.clone(), commit, &attempt)? {
                Ok(worktree) => {
                    let ran = self.run(command, commit, &worktree, &attempt)?;
                    (ran.log.clone(), ran.duration_ms, ran.failure())
                }
                Err(broken) => {
                    files::write(&broken.log, broken.output())?;
                    (broken.log, 0, Some(StepFailure::Setup))
                }
            };
        let log = log.strip_prefix(change.project.repo.gate_dir()).ok();
        let run = Verification {
            name: command.name.clone(),
            tree: key.0.clone(),
            command: key.1.clone(),
            passed: failure.is_none(),
            log: log.map(|log| log.to_string_lossy().into_owned()),
            duration_ms,
            failure,
            flaky: false,
        };
        let run = run.after(runs::last(&key).as_ref());
        let is_confirmed = company == Company::Alone || !change.request.goal.confirms_failures();
        runs::note(key, run.clone(), is_confirmed);
        Ok(run)
    }

    fn run(
        &self,
        command: &NamedCommand,
        commit: &CommitId,
        worktree: &Worktree,
        attempt: &RunFolder,
    ) -> Result<Ran> {
        let Self { change, workspace, company, .. } = *self;
        watched(workspace.console, command, || {
            let ran = workspace.script(command, worktree, attempt, company)?;
            change.request.budget.count_test_run();
            let time = TestTime { ended: environment::now(), duration_ms: ran.duration_ms };
            test_times::note(&change.project.repo, time);
            let rewritten = worktree.rewritten()?;
            runs::note_rewritten(runs::key(change, command, commit)?, rewritten.clone());
            if rewritten.is_empty() || !ran.ending.succeeded() {
                return Ok(ran);
            }
            let rewrote = StepFailure::of_rewrites(&rewritten, &self.rewritten_on_base(command)?);
            if rewrote.is_none() && *commit != change.range.base_tip {
                let (files, base) =
                    (text::clip(&text::list(&rewritten), 300), &change.range.identity.base);
                let note = format!(
                    "{} rewrites {}, as it does on {base}",
                    command.name,
                    text::line(&files)
                );
                workspace.console.note(&note);
            }
            Ok(Ran { rewrote, ..ran })
        })
    }

    fn rewritten_on_base(&self, command: &NamedCommand) -> Result<Vec<String>> {
        let (range, key) =
            (&self.change.range, runs::key(self.change, command, &self.change.range.base_tip)?);
        if runs::rewritten(&key).is_none() {
            let name = format!("{} on {}", command.name, range.identity.base);
            match self.once(&NamedCommand { name, ..command.clone() }, &range.base_tip) {
                Err(outage) if outage.is_passing() => return Err(outage),
                // The change may be the fix of a base that cannot be set up.
                _ => {}
            }
        }
        Ok(runs::rewritten(&key).unwrap_or_default())
    }
}

/// The failed run of `command` on the tip of the change's base, or `None` if it passes there.
/// It runs only if this process has no result for that tree that still counts.
pub fn base_failure(change: &Change<'_>, command: &NamedCommand) -> Result<Option<Verification>> {
    let company =
        if change.request.goal.confirms_failures() { Company::Alone } else { Company::Any };
    let name = format!("{} on {}", command.name, change.range.identity.base);
    let named = NamedCommand { name, ..command.clone() };
    let run =
        || once_more_if_unknown(|| on_commit(change, &named, &change.range.base_tip, company));
    Ok(Some(runs::on_base(change, command).map_or_else(run, Ok)?).filter(|run| !run.passed))
}

/// The end of a run's log, with secrets hidden. Empty if this clone does not have the log.
pub fn last_lines(repo: &Repo, run: &Verification, count: usize) -> String {
    let tail = |log: &String| files::tail(&repo.gate_dir().join(log), 64 << 10).ok();
    let tail = git_gate_review::redact(&run.log.as_ref().and_then(tail).unwrap_or_default());
    let lines: Vec<_> = tail.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}
