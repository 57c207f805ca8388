//! One gate's review: its first reviewer, that one's correction, and the next after each error.

use std::panic::resume_unwind;

use git_gate_core::batch::Company;
use git_gate_core::formats::{ReviewResult, Verdict};
use git_gate_core::id::{GateName, Token};
use git_gate_core::key::Key;
use git_gate_core::ledger::{Ledger, PendingEvents, Reach, Runner, Target, next_reviewer};
use git_gate_core::policy::Reviewer;
use git_gate_core::{Code, FaultKind, Refusal, Result, text};
use git_gate_repo::process::Jobs;
use git_gate_repo::worktree::Slot;
use git_gate_repo::{environment, files};
use git_gate_review::{AgentJob, Failure, brief, check_installed, check_trusted, describe};

use super::{
    end_without_result, hand_in, head_files, outside, with_all_answers, with_any_design_fail,
};
use crate::Request;
use crate::change::Writer;
use crate::jobs::reviewer_tests;
use crate::report::Outside;
use crate::workspace::{RunFolder, Workspace, since_last_review};

pub(crate) struct Review<'a> {
    pub workspace: &'a Workspace<'a>,
    pub request: &'a Request<'a>,
    pub gate: &'a GateName,
    pub target: &'a Target,
    pub brief: String,
    /// For a design review: the key, and the plan.
    pub design: Option<(&'a Key, &'a str)>,
    /// Refuses if the result's tests must not be run.
    pub trust_tests: &'a (dyn Fn() -> Result<()> + Sync),
}

pub(crate) enum Reviewed {
    Recorded,
    Outside(Box<Outside>),
}

impl Review<'_> {
    pub fn chain(&self) -> &[Reviewer] {
        self.workspace.project.policy.reviewers.get(self.gate).map_or(&[], Vec::as_slice)
    }

    /// Refuses unless one of the gate's reviewers could start.
    pub fn check_ready(&self) -> Result<()> {
        let mut checked = self.chain().iter().map(|reviewer| self.check(reviewer));
        let first = checked.next().unwrap_or(Ok(()));
        if first.is_err() && checked.any(|it| it.is_ok()) { Ok(()) } else { first }
    }

    fn check(&self, reviewer: &Reviewer) -> Result<()> {
        let repo = &self.workspace.project.repo;
        self.request.budget.check(reviewer, environment::now())?;
        check_trusted(reviewer, self.workspace.range.head_diff(repo)?)?;
        check_installed(reviewer, repo.top())
    }

    pub fn run(&self) -> Result<Reviewed> {
        let (console, gate) = (self.workspace.console, self.gate.as_str());
        let mut ledger = self.workspace.ledger.clone();
        let (chain, mut failed, mut last) = (self.chain(), Vec::new(), None::<Refusal>);
        let mut kind = FaultKind::Lasting;
        while let Some(at) = next_reviewer(chain, &failed) {
            let reviewer = &chain[at];
            if let Some(failed) = &last {
                if ledger.reached_max_cost().is_some() && !reviewer.route.is_tool() {
                    console
                        .note(&format!("{gate}: max_cost is reached, so no other reviewer runs"));
                    break;
                }
                console.note(&format!("{gate}: {failed}; trying {}", describe(reviewer)));
            }
            if reviewer.route.is_outside() {
                return outside::review(self, &mut ledger);
            }
            // Before the permit starts: a run that is killed while it waits has sent nothing.
            let jobs = if reviewer.route.is_tool() { Jobs::Tests } else { Jobs::Agents };
            let _job =
                (!reviewer.route.is_diff_check()).then(|| self.workspace.take_job(jobs, gate));
            console.started(gate, &describe(reviewer));
            let tried = self.try_with_correction(reviewer, &mut ledger);
            let verdict = tried.as_ref().ok().and_then(|it| it.as_ref().ok());
            let said = verdict.map_or("no result".to_owned(), Verdict::to_string);
            console.finished(gate, &said, verdict == Some(&Verdict::Pass));
            match tried? {
                Ok(_) => return Ok(Reviewed::Recorded),
                Err(Failure { refusal, reach, .. }) => {
                    failed.push((at, reach));
                    // The gate can be tried again as soon as any of its reviewers can.
                    kind = [kind, refusal.kind]
                        .into_iter()
                        .min_by_key(|it| match it {
                            FaultKind::Passing(at) => (0, *at),
                            FaultKind::Unknown => (1, None),
                            FaultKind::Lasting => (2, None),
                        })
                        .unwrap_or(kind);
                    last = Some(refusal);
                }
            }
        }
        let mut last = last.expect("every gate has a reviewer").of_kind(kind);
        if ledger.owed_correction(self.gate).is_some() {
            let ways = ledger.correction_hint(self.gate);
            last.hint = format!("{}\n{ways}", last.hint.trim_end_matches(&ways)).trim().to_owned();
        }
        Err(last)
    }

    pub(super) fn writer(&self) -> Writer<'_> {
        Writer::new(self.workspace.project, self.workspace.console)
    }

    pub(super) fn issue(&self, pending: &mut PendingEvents) -> Result<Token> {
        let fresh = environment::random_id(16)?;
        let issued = match self.design {
            Some((key, _)) => pending.issue_design_permit(Some(key), fresh),
            None => pending.issue_permit(self.gate, self.target, fresh),
        };
        Ok(issued?.token)
    }

    /// Runs the tests of a completed permit, and records its verdict.
    pub(super) fn record(&self, ledger: &mut Ledger, token: &Token) -> Result<Verdict> {
        reviewer_tests::for_permit(self.workspace, ledger, token, self.trust_tests)?;
        let (evidence, plan) =
            (&self.workspace.material.ci_evidence, self.design.map(|(_, plan)| plan));
        let files = head_files(&self.workspace.project.repo, ledger.permit(token)?)?;
        self.writer()
            .write(ledger, |pending| hand_in(pending, token, evidence.as_ref(), plan, &files))
    }

    /// Gives an invalid answer back to its reviewer, once.
    fn try_with_correction(
        &self,
        reviewer: &Reviewer,
        ledger: &mut Ledger,
    ) -> Result<Result<Verdict, Failure>> {
        let first = match self.try_one(reviewer, &self.brief, ledger)? {
            Ok(verdict) => return Ok(Ok(verdict)),
            Err(first) => first,
        };
        let Some(invalid) = first.invalid.as_ref().filter(|_| ledger.reached_max_cost().is_none())
        else {
            return Ok(Err(first));
        };
        let brief = match ledger.owed_correction(self.gate) {
            Some(_) => {
                let trust = self.workspace.project.policy.worker_trust_profile;
                brief::round(ledger, Some(self.gate), trust)
            }
            None => self.brief.clone() + &brief::correction(&invalid.with_fault(), Verdict::Pass),
        };
        let note = format!("{}: {}; asking for a correction", self.gate, invalid.fault);
        self.workspace.console.note(&note);
        Ok(self.try_one(reviewer, &brief, ledger)?.map_err(|second| match first.reach {
            Reach::InvalidFail => Failure { reach: first.reach, ..second },
            _ if second.reach == Reach::Unsent => first.clone(),
            _ => second,
        }))
    }

    /// The outer error ends the chain; after the inner one, the next reviewer may try.
    fn try_one(
        &self,
        reviewer: &Reviewer,
        brief: &str,
        ledger: &mut Ledger,
    ) -> Result<Result<Verdict, Failure>> {
        if let Err(refusal) = self.check(reviewer) {
            return Ok(Err(Failure::unsent(refusal)));
        }
        let (workspace, writer) = (self.workspace, self.writer());
        let attempt = workspace.attempt(self.gate.as_str())?;
        let runner = if reviewer.route.api().is_some() { Runner::Api } else { Runner::Local };
        let token = writer.write(ledger, |pending| {
            let token = self.issue(pending)?;
            pending.start_permit(&token, &attempt.run, runner).map(|()| token)
        })?;

        let evidence = workspace.material.ci_evidence.as_ref();
        let answer = self.ask(reviewer, &attempt, brief).and_then(|answer| {
            let answer = with_all_answers(ledger, &token, answer)?;
            // A FAIL is recorded whatever it claims of CI, so that its blockers are not lost.
            let claims = answer.check_ci_claims(&self.target.head, evidence).err();
            let refusal = claims.filter(|_| answer.verdict() == Verdict::Pass);
            refusal.map_or(Ok(answer), |refusal| Err(Failure::answered(refusal)))
        });
        let mut answer = with_any_design_fail(self.gate, &token, answer);
        let usage = attempt.usage(reviewer);
        self.request.budget.charge(
            reviewer,
            &usage,
            answer.as_mut().err().map(|it| &mut it.refusal),
            environment::now(),
        );
        match answer {
            Ok(value) => {
                // It is stored before its tests run, so that a kill meanwhile loses no review.
                writer.write(ledger, |it| {
                    it.complete_permit(&token, Some(&attempt.run), value, usage)
                })?;
                self.record(ledger, &token).map(Ok)
            }
            Err(Failure { refusal, reach: Reach::Unknown, .. }) => {
                Err(refusal.with_hint(format!("git gate api reconcile --run-id {}", attempt.run)))
            }
            Err(failure) => {
                writer.write(ledger, |pending| {
                    pending.record_usage(self.gate.as_str(), usage)?;
                    end_without_result(pending, &token, &failure)
                })?;
                Ok(Err(failure))
            }
        }
    }

    fn ask(
        &self,
        reviewer: &Reviewer,
        attempt: &RunFolder,
        brief: &str,
    ) -> Result<ReviewResult, Failure> {
        let (workspace, head) = (self.workspace, &self.target.head);
        let unsent = Failure::unsent;
        let slot = Slot::Review(self.gate.clone());
        let prepare_worktree = || match &reviewer.route {
            route if !route.is_a_program() => Ok(Ok(None)),
            route if route.is_tool() => {
                Ok(workspace.set_up_or_blame(slot, head, attempt)?.map(Some))
            }
            _ => workspace.worktree(slot, head).map(|it| Ok(Some(it))),
        };
        // In a large repository, the prompt's part takes as long as the worktree's.
        let (worktree, since) = std::thread::scope(|scope| {
            let for_prompt = scope.spawn(|| {
                workspace.paths().and_then(|_| since_last_review(workspace, self.gate, reviewer))
            });
            (prepare_worktree(), for_prompt.join().unwrap_or_else(|it| resume_unwind(it)))
        });
        let (worktree, since) = match (worktree.map_err(unsent)?, since.map_err(unsent)?) {
            (Ok(worktree), since) => (worktree, since),
            (Err(broken), _) => {
                return git_gate_review::broken_setup(self.gate, &broken.output()).map_err(unsent);
            }
        };
        let dir = worktree.as_ref().map_or(&attempt.dir, |worktree| &worktree.path);
        let job = workspace.job(self.gate, attempt, dir, brief).map_err(unsent)?;
        let run = |company| {
            let is_a_test = reviewer.route.is_tool() && worktree.is_some();
            let _others =
                is_a_test.then(|| workspace.beside_tests(company)).transpose().map_err(unsent)?;
            git_gate_review::review(reviewer, AgentJob { since: since.as_ref(), ..job })
        };
        let has_failed = |answer: &Result<ReviewResult, _>| {
            answer.as_ref().is_ok_and(|it| it.verdict() == Verdict::Fail)
        };
        let mut answer = run(Company::Any);
        // Its failure would start an implementer, so it must not be due to another test.
        if has_failed(&answer)
            && self.request.goal.repair
            && reviewer.route.exit_command().is_some()
        {
            answer = run(Company::Alone);
            if answer.is_ok() && !has_failed(&answer) {
                workspace
                    .console
                    .note(&format!("{} is flaky: it passed after a failure", self.gate));
            }
        }
        if reviewer.route.is_tool() || !has_failed(&answer) {
            worktree.iter().try_for_each(|it| it.check_present()).map_err(unsent)?;
        }
        let answer = answer?;
        // One that git can no longer read has been changed too. A FAIL stands in any case, so that no
        // other reviewer is asked in its place.
        if answer.verdict() == Verdict::Fail
            || worktree.is_none_or(|worktree| worktree.is_untouched(head) == Ok(true))
        {
            return Ok(answer);
        }
        let refusal = Refusal::new(
            Code::WorktreeChanged,
            format!(
                "`{}` changed a tracked file or HEAD, so its result is discarded",
                text::line(&describe(reviewer))
            ),
            format!(
                "make it read-only, then run the command again; its output: ls {}",
                files::word(&attempt.dir)
            ),
        );
        Err(Failure::answered(refusal))
    }
}
