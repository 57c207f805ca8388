//! One gate's review: its first reviewer, and the next after each error.

use std::panic::resume_unwind;

use git_gate_core::formats::{ReviewResult, Verdict};
use git_gate_core::id::{GateName, Token};
use git_gate_core::key::Key;
use git_gate_core::ledger::{Draft, Ledger, Reach, Runner, Target, next_reviewer};
use git_gate_core::policy::{Reviewer, Route};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::process::Jobs;
use git_gate_repo::worktree::Slot;
use git_gate_repo::{environment, files};
use git_gate_review::{Failure, Job, check_installed, check_trusted, describe};

use super::{hand_in, outside, with_all_answers};
use crate::Budget;
use crate::change::Writer;
use crate::report::Outside;
use crate::reproduce;
use crate::workspace::{Attempt, Workspace, since_last_review};

pub(crate) struct Review<'a> {
    pub workspace: &'a Workspace<'a>,
    pub budget: &'a Budget,
    pub gate: &'a GateName,
    pub target: &'a Target,
    pub brief: String,
    /// For a design review: the component, and the plan.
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
        self.budget.check(reviewer)?;
        check_trusted(reviewer, self.workspace.span.diff(repo)?)?;
        check_installed(reviewer, repo.top())
    }

    pub fn run(&self) -> Result<Reviewed> {
        let (console, gate) = (self.workspace.console, self.gate.as_str());
        let mut ledger = self.workspace.ledger.clone();
        let (chain, mut failed, mut last) = (self.chain(), Vec::new(), None::<Refusal>);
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
            if reviewer.route == Route::Desktop {
                return outside::review(self, &mut ledger);
            }
            // Before the permit starts: a run that is killed while it waits has sent nothing.
            let jobs = if reviewer.route.is_tool() { Jobs::Tests } else { Jobs::Agents };
            let _job =
                (reviewer.route != Route::DiffCheck).then(|| self.workspace.take_job(jobs, gate));
            console.started(gate, &describe(reviewer));
            let tried = self.try_one(reviewer, &mut ledger);
            let verdict = tried.as_ref().ok().and_then(|it| it.as_ref().ok());
            let said = verdict.map_or("no result".to_owned(), Verdict::to_string);
            console.finished(gate, &said, verdict == Some(&Verdict::Pass));
            match tried? {
                Ok(_) => return Ok(Reviewed::Recorded),
                Err(Failure { refusal, reach }) => {
                    failed.push((at, reach));
                    last = Some(refusal);
                }
            }
        }
        Err(last.expect("every gate has a reviewer"))
    }

    pub(super) fn writer(&self) -> Writer<'_> {
        Writer::new(self.workspace.project, self.workspace.console)
    }

    pub(super) fn issue(&self, draft: &mut Draft) -> Result<Token> {
        let fresh = environment::random_id(16)?;
        let issued = match self.design {
            Some((key, _)) => draft.issue_design_permit(Some(key), fresh),
            None => draft.issue_permit(self.gate, self.target, fresh),
        };
        Ok(issued?.token)
    }

    /// Runs the tests of a completed permit, and records its verdict.
    pub(super) fn record(&self, ledger: &mut Ledger, token: &Token) -> Result<Verdict> {
        reproduce::for_permit(self.workspace, ledger, token, self.trust_tests)?;
        let (evidence, plan) =
            (&self.workspace.material.ci_evidence, self.design.map(|(_, plan)| plan));
        self.writer().write(ledger, |draft| hand_in(draft, token, evidence.as_ref(), plan))
    }

    /// The outer error ends the chain; after the inner one, the next reviewer may try.
    fn try_one(
        &self,
        reviewer: &Reviewer,
        ledger: &mut Ledger,
    ) -> Result<Result<Verdict, Failure>> {
        if let Err(refusal) = self.check(reviewer) {
            return Ok(Err(Failure { refusal, reach: Reach::Unsent }));
        }
        let (workspace, writer) = (self.workspace, self.writer());
        let attempt = workspace.attempt(self.gate.as_str())?;
        let runner =
            if matches!(reviewer.route, Route::Api(_)) { Runner::Api } else { Runner::Local };
        let token = writer.write(ledger, |draft| {
            let token = self.issue(draft)?;
            draft.start_permit(&token, &attempt.run, runner).map(|()| token)
        })?;

        let evidence = workspace.material.ci_evidence.as_ref();
        let answer = self.ask(reviewer, &attempt).and_then(|answer| {
            let answer = with_all_answers(ledger, &token, answer)?;
            // A FAIL is recorded whatever it claims of CI, so that its blockers are not lost.
            let claims = answer.check_ci_claims(&self.target.head, evidence).err();
            let refusal = claims.filter(|_| answer.verdict() == Verdict::Pass);
            refusal.map_or(Ok(answer), |refusal| Err(Failure { refusal, reach: Reach::Answered }))
        });
        let usage = attempt.usage(reviewer);
        self.budget.charge(reviewer, &usage, answer.as_ref().err().map(|it| &it.refusal));
        match answer {
            Ok(value) => {
                // It is stored before its tests run, so that a kill meanwhile loses no review.
                writer.write(ledger, |it| {
                    it.complete_permit(&token, Some(&attempt.run), value, usage)
                })?;
                self.record(ledger, &token).map(Ok)
            }
            Err(Failure { refusal, reach: Reach::Unknown }) => {
                Err(refusal.with_hint(format!("git gate api reconcile --run-id {}", attempt.run)))
            }
            Err(failure) => {
                // The code alone: the message holds local paths, and may quote the reviewer.
                writer.write(ledger, |draft| {
                    draft.record_usage(self.gate.as_str(), usage)?;
                    draft.cancel_permit(&token, failure.refusal.code.as_str())
                })?;
                Ok(Err(failure))
            }
        }
    }

    fn ask(&self, reviewer: &Reviewer, attempt: &Attempt) -> Result<ReviewResult, Failure> {
        let (workspace, head) = (self.workspace, &self.target.head);
        let unsent = |refusal| Failure { refusal, reach: Reach::Unsent };
        let slot = Slot::Review(self.gate.clone());
        let prepare_worktree = || match &reviewer.route {
            // These read the diff alone.
            Route::DiffCheck | Route::Api(_) => Ok(None),
            route if route.is_tool() => workspace.set_up_worktree(slot, head, attempt).map(Some),
            _ => workspace.worktree(slot, head).map(Some),
        };
        // In a large repository, the prompt's part takes as long as the worktree's.
        let (worktree, since) = std::thread::scope(|scope| {
            let for_prompt = scope.spawn(|| {
                workspace.paths().and_then(|_| since_last_review(workspace, self.gate, reviewer))
            });
            (prepare_worktree(), for_prompt.join().unwrap_or_else(|it| resume_unwind(it)))
        });
        let (worktree, since) = (worktree.map_err(unsent)?, since.map_err(unsent)?);
        let dir = worktree.as_ref().map_or(&attempt.dir, |worktree| &worktree.path);
        let job = workspace.job(self.gate, attempt, dir, &self.brief).map_err(unsent)?;
        let answer = git_gate_review::review(reviewer, Job { since: since.as_ref(), ..job })?;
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
        Err(Failure { refusal, reach: Reach::Answered })
    }
}
