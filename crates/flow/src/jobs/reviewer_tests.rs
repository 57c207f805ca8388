//! Runs the tests that reviewers write, and records each run. Core decides what the runs prove.

pub(crate) mod runner;

use crate::change::Moved;
use git_gate_core::batch::Company;
use git_gate_core::formats::ReviewerTest;
use git_gate_core::id::{CommitId, Token};
use git_gate_core::ledger::{Ledger, PendingEvents, TestOutcome, TestRun, Verification};
use git_gate_core::{Code, Result, text};
use git_gate_repo::lock::Lock;
use git_gate_repo::worktree::Slot;

pub(crate) use self::runner::write_inside;
use self::runner::{Observed, TestRunner};
use crate::change::cleanup::logs_dir;
use crate::change::{Change, Gathered, Writer};
use crate::workspace::Workspace;

/// How often a test must give the same outcome before a blocker rests on it.
const REPEATS: u32 = 3;

/// What `--trust-fork` is asked for.
pub(crate) const TRUST: &str = "a reviewer's test";

/// Runs the proven tests on this round's head. If one fails, the round may end with no review.
pub(crate) fn before_review(change: &mut Change<'_>) -> Result<()> {
    if change.ledger.proven_tests().next().is_none() {
        return Ok(());
    }
    let reviewed = change.range.as_reviewed(&change.project.repo, &change.ledger)?;
    let range = reviewed.as_ref().unwrap_or(&change.range);
    let workspace = Workspace::new(&change.project, &change.ledger, range, change.request.console)?;
    let (tests, mut ledger) = (Tests(&workspace), change.ledger.clone());
    tests.retire_those_in_the_base(&mut ledger)?;
    for test in ledger.tests_owed_before_review() {
        change.trust(TRUST)?;
        let _turn = tests.wait_for_turn()?;
        tests.record(
            &mut ledger,
            &test,
            &range.head,
            tests.run(&test, &range.head, REPEATS, Company::Any)?,
        )?;
    }
    change.update(PendingEvents::take_failing_tests)
}

/// Runs what a completed permit needs before it is recorded. Where `trusted` refuses, a new test
/// is recorded as not run, and a proven one is an error, since only its run can close a blocker.
pub(crate) fn for_permit(
    workspace: &Workspace<'_>,
    ledger: &mut Ledger,
    token: &Token,
    trusted: &dyn Fn() -> Result<()>,
) -> Result<()> {
    if ledger.next_test_run(ledger.permit(token)?).is_none() {
        return Ok(());
    }
    let tests = Tests(workspace);
    let _turn = tests.wait_for_turn()?;
    // This also reads what other gates have run meanwhile, which counts towards the round's limit.
    tests.retire_those_in_the_base(ledger)?;
    while let Some((test, commit)) = ledger.next_test_run(ledger.permit(token)?) {
        let is_proven = ledger.proven_tests().any(|it| it.reproduction == test);
        let times = if commit == workspace.range.merge_base { 1 } else { REPEATS };
        let observed = match trusted().and_then(|()| tests.run(&test, &commit, times, Company::Any))
        {
            Ok(observed) => observed,
            Err(refusal)
                if is_proven || refusal.is_passing() || refusal.code == Code::Interrupted =>
            {
                return Err(refusal);
            }
            Err(refusal) => {
                let path = text::line(&test.path);
                workspace.console.note(&format!(
                    "{path} was not run: {refusal}; for the next round, {}",
                    refusal.hint
                ));
                // The code alone: the message may hold local paths.
                Observed::not_run(format!("the gate could not start it: {}", refusal.code.as_str()))
            }
        };
        tests.record(ledger, &test, &commit, observed)?;
    }
    Ok(())
}

/// As [`for_permit`], for a permit that an earlier run has left.
pub(crate) fn for_completed(change: &Change<'_>, token: &Token) -> Result<()> {
    if change.ledger.next_test_run(change.ledger.permit(token)?).is_none() {
        return Ok(());
    }
    let reviewed = change.range.as_reviewed(&change.project.repo, &change.ledger)?;
    let range = reviewed.as_ref().unwrap_or(&change.range);
    let workspace = Workspace::new(&change.project, &change.ledger, range, change.request.console)?;
    for_permit(&workspace, &mut change.ledger.clone(), token, &|| change.trust(TRUST))
}

/// Takes up a move. A review that was interrupted before its tests had run would lose them to the
/// new round, so they run first, on the head that it saw.
pub(crate) fn then_take_move(found: Gathered<'_>, how: Moved) -> Result<Gathered<'_>> {
    if let Gathered::Open(change) = &found
        && change.ledger.head() != Some(&change.range.head)
    {
        for permit in change.ledger.unspent_permits() {
            match for_completed(change, &permit.token) {
                Err(refusal) if refusal.code == Code::Interrupted => return Err(refusal),
                // The new head may be what removes the cause.
                Err(refusal) => {
                    change.request.console.note(&format!("a test was not run: {refusal}"))
                }
                Ok(()) => {}
            }
        }
    }
    found.take_move(how)
}

/// Runs the change's proven tests that have not passed on the tree of `commit`, which is to land,
/// and records each as a verification. Gives those that it ran.
///
/// `green::decide` refuses a tree on which one of them has not passed.
pub fn on_landing_commit(change: &mut Change<'_>, commit: &CommitId) -> Result<Vec<Verification>> {
    if change.ledger.proven_tests().next().is_none() {
        return Ok(Vec::new());
    }
    let (project, mut ledger) = (&change.project, change.ledger.clone());
    let (workspace, tree) = (Workspace::of(change)?, project.repo.tree_of(commit)?);
    let tests = Tests(&workspace);
    tests.retire_those_in_the_base(&mut ledger)?;
    let mut runs = Vec::new();
    for test in ledger.proven_tests().cloned().collect::<Vec<_>>() {
        let command = ledger.test_digest(&test);
        if ledger.verification(&tree, &command).is_some_and(|run| run.passed) {
            continue;
        }
        change.trust(TRUST)?;
        let _turn = tests.wait_for_turn()?;
        let started = std::time::Instant::now();
        let run = |company| tests.run(&test.reproduction, commit, 1, company);
        let first = run(Company::Any)?;
        let runs_again =
            first.outcome != TestOutcome::Passed && change.request.goal.confirms_failures();
        let Observed { outcome, log, .. } = if runs_again { run(Company::Alone)? } else { first };
        let log = log.as_deref().and_then(|log| log.strip_prefix(project.repo.gate_dir()).ok());
        let verification = Verification {
            name: test.name(),
            tree: tree.clone(),
            command,
            passed: outcome == TestOutcome::Passed,
            log: log.map(|log| log.to_string_lossy().into_owned()),
            duration_ms: u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX),
            failure: None,
            flaky: runs_again && outcome == TestOutcome::Passed,
        };
        tests
            .writer()
            .write(&mut ledger, |pending| pending.record_verification(verification.clone()))?;
        runs.push(verification);
    }
    change.refresh().map(|()| runs)
}

struct Tests<'a>(&'a Workspace<'a>);

impl Tests<'_> {
    fn writer(&self) -> Writer<'_> {
        Writer::new(self.0.project, self.0.console)
    }

    /// The gates of a change share one worktree for tests, so they take turns.
    fn wait_for_turn(&self) -> Result<Lock> {
        Lock::acquire(&logs_dir(&self.0.project.repo, self.0.ledger).join("tests.lock"))
    }

    fn is_in_the_base(&self, test: &ReviewerTest) -> Result<bool> {
        let (repo, range) = (&self.0.project.repo, self.0.range);
        let Ok(path) = test.checked_path() else { return Ok(false) };
        let has_it = |commit| repo.has_path(&repo.tree_of(commit)?, &path);
        Ok(has_it(&range.merge_base)? || has_it(&range.base_tip)?)
    }

    fn retire_those_in_the_base(&self, ledger: &mut Ledger) -> Result<()> {
        let mut retired = Vec::new();
        for test in ledger.proven_tests() {
            if self.is_in_the_base(&test.reproduction)? {
                let (path, key) = (text::line(&test.reproduction.path), test.key());
                self.0.console.note(&format!("the base now has {path}, so no test proves {key}"));
                retired.push(test.reproduction.digest());
            }
        }
        self.writer()
            .write(ledger, |pending| retired.into_iter().try_for_each(|it| pending.retire_test(it)))
    }

    fn run(
        &self,
        test: &ReviewerTest,
        commit: &CommitId,
        times: u32,
        company: Company,
    ) -> Result<Observed> {
        let workspace = self.0;
        let Some(reproduce) = &workspace.project.policy.reproduce else {
            return Ok(Observed::not_run("the policy has no `reproduce`"));
        };
        workspace.project.repo.require_sandbox(TRUST, reproduce.sandbox)?;
        let task = text::clip(&text::line(&test.path), 60);
        let observe = || {
            let path = match test.checked_path() {
                Ok(_) if self.is_in_the_base(test)? => {
                    return Ok(Observed::not_run("the base has a file at its path"));
                }
                Ok(path) => path,
                Err(why) => return Ok(Observed::not_run(why)),
            };
            let repo = &workspace.project.repo;
            let is_tracked = repo.has_path(&repo.tree_of(commit)?, &path)?;
            let (attempt, name) = (workspace.attempt("test")?, "test".parse()?);
            let worktree = workspace.set_up_without_secrets(
                Slot::Review("reproduce".parse()?),
                commit,
                &attempt,
            )?;
            let job = workspace.job(&name, &attempt, &worktree.path, "")?;
            let shell =
                git_gate_review::environment(job, runner::shell(repo, reproduce, &worktree)?);
            let shell = shell.env_remove("GIT_GATE_GATE").env("GIT_GATE_HEAD", commit);
            let _others = workspace.beside_tests(company)?;
            let observed = TestRunner {
                reproduce,
                worktree: &worktree.path,
                logs: &attempt.dir,
                is_tracked,
                shell,
            }
            .observe(&path, &test.content, times);
            worktree.check_present().and(observed)
        };
        workspace.console.started(&task, &format!("a reviewer's test, on {}", commit.short()));
        let observed = observe();
        let outcome = observed.as_ref().map_or(TestOutcome::NotRun, |it| it.outcome);
        let why = observed.iter().filter(|it| it.outcome == TestOutcome::NotRun);
        let why: String =
            why.filter_map(|it| it.output.lines().next()).map(|it| format!(": {it}")).collect();
        let place =
            if *commit == workspace.range.merge_base { "the merge base" } else { commit.short() };
        workspace.console.finished(
            &task,
            &format!("{outcome} on {place}{why}"),
            outcome == TestOutcome::Passed,
        );
        observed
    }

    fn record(
        &self,
        ledger: &mut Ledger,
        test: &ReviewerTest,
        commit: &CommitId,
        Observed { outcome, output, .. }: Observed,
    ) -> Result<()> {
        let run = TestRun { test: test.digest(), commit: commit.clone(), outcome, output };
        self.writer().write(ledger, |pending| pending.record_test_run(run))
    }
}
