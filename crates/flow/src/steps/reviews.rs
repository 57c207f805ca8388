//! Permits, results and decisions that come from outside.

use crate::Request;
use git_gate_core::ledger::Kind;
use std::path::Path;

use git_gate_core::formats::{self, CiEvidence, ReviewResult, Verdict};
use git_gate_core::id::{BranchName, CommitId, GateName, Token};
use git_gate_core::key::Key;
use git_gate_core::ledger::{Ledger, Permit, Stage, Usage, WithPlan};
use git_gate_core::policy::SecurityDecision;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::{environment, files};

use super::StepByStep;
use super::answers::{
    DesignRecorded, PermitCancelled, PermitIssued, Recorded, ReviewCompleted, SecurityRecorded,
};
use crate::commands::decisions::{check_reason, confirm};
use crate::jobs::review;
use crate::jobs::reviewer_tests;
use crate::workspace::{RunFolder, Workspace};

/// A result, and the permit that it answers.
#[derive(Clone, Copy, Debug)]
pub struct HandedIn<'a> {
    pub gate: &'a GateName,
    pub token: &'a Token,
    pub result: &'a Path,
}

impl HandedIn<'_> {
    fn read(self, ledger: &Ledger) -> Result<(Permit, ReviewResult)> {
        let permit = ledger.permit(self.token)?.clone();
        if permit.gate != *self.gate {
            let message =
                format!("the permit {} is for {}, not {}", self.token, permit.gate, self.gate);
            return Err(Refusal::new(
                Code::WrongGate,
                message,
                format!("use the permit that was issued for {}", self.gate),
            ));
        }
        let result =
            ReviewResult::parse(&files::read_limited(self.result, formats::LIMIT)?, self.gate);
        Ok((permit, result.map_err(|refusal| refusal.during(self.result.display()))?))
    }
}

pub(super) fn read_ci_evidence(path: &Path) -> Result<CiEvidence> {
    CiEvidence::parse(&files::read_limited(path, CiEvidence::LIMIT)?)
        .map_err(|it| it.during(path.display()))
}

impl StepByStep<'_> {
    /// `key` chooses among the keys that need a design review.
    pub fn permit_review(
        &mut self,
        gate: &GateName,
        head: &CommitId,
        key: Option<&Key>,
    ) -> Result<WithPlan<PermitIssued>> {
        self.project.policy.check_version()?;
        self.follow()?;
        let (target, fresh): (_, Token) = (self.target(head)?, environment::random_id(16)?);
        let issue = |pending: &mut git_gate_core::ledger::PendingEvents| match gate.is_design() {
            true => pending.issue_design_permit(key, fresh.clone()),
            false => pending.issue_permit(gate, &target, fresh.clone()),
        };
        self.preview(|pending| {
            issue(pending)?;
            // A permit for an API route can still be completed by `api run`.
            let is_tool = pending.rules.kind(gate) == Kind::Tool;
            is_tool.then(|| pending.check_from_outside(gate)).transpose()
        })?;
        self.check_checkout(self.ledger.head().unwrap_or(head), head)?;
        if !gate.is_design() {
            self.check_diff_before_review(head)?;
        }
        let issued = self.update(issue)?;
        self.warn_if_result_would_be_refused(gate);
        Ok(self.answer(PermitIssued {
            key: self.ledger.permit(&issued.token)?.subject.clone(),
            review_phase_permit: issued.token,
            review_phase_permit_reused: issued.reused,
            role: gate.role().to_owned(),
            head: head.clone(),
        }))
    }

    /// Before anyone pays for the review.
    fn warn_if_result_would_be_refused(&self, gate: &GateName) {
        let mut chain = self.project.policy.reviewers.get(gate).into_iter().flatten();
        let has_api = chain.any(|it| it.route.api().is_some());
        if let (Err(refusal), false) = (self.preview(|it| it.check_from_outside(gate)), has_api) {
            let Refusal { message, hint, .. } = refusal;
            self.request
                .console
                .note(&format!("complete-review will refuse this permit: {message}; {hint}"));
        }
    }

    /// A reviewer reads the files here, so they must be the head's.
    fn check_checkout(&self, reviewed: &CommitId, asked: &CommitId) -> Result<()> {
        let repo = &self.project.repo;
        let fault = if reviewed != asked {
            format!("this round reviews {reviewed}, not {asked}")
        } else if repo.work_dir().is_none() || repo.resolve("HEAD")?.as_ref() != Some(asked) {
            format!("this worktree is not at {asked}")
        } else if repo.has_tracked_changes()? {
            "a tracked file is modified in this worktree".to_owned()
        } else {
            return Ok(());
        };
        let add =
            format!("git gate worktree add {} --head {reviewed}", self.ledger.change().word());
        Err(Refusal::new(
            Code::WrongHead,
            fault,
            format!("run this in the folder that this prints: {add}"),
        ))
    }

    pub fn complete_review(
        &mut self,
        submission: HandedIn<'_>,
    ) -> Result<WithPlan<ReviewCompleted>> {
        let caller = environment::caller(self.project.repo.top());
        caller.check_outside_the_gate("handing in a review from outside")?;
        let (permit, result) = submission.read(&self.ledger)?;
        if permit.stage == Stage::Issued {
            review::check_untouched(&self.project.repo, &self.ledger, &permit)?;
        }
        let usage = Usage { by: Some("desktop".to_owned()), ..Usage::default() };
        // Before today's policy is taken up, so that a FAIL is not superseded unseen.
        let completed =
            self.write(|pending| pending.complete_permit(&permit.token, None, result, usage))?;
        Ok(self.answer(ReviewCompleted {
            completion_receipt: completed.receipt,
            already_completed: completed.already,
        }))
    }

    pub fn cancel_permit(
        &mut self,
        token: &Token,
        reason: &str,
    ) -> Result<WithPlan<PermitCancelled>> {
        let reason = check_reason(reason)?;
        let _dead = match &self.ledger.permit(token)?.stage {
            Stage::Started { run, .. } => {
                Some(RunFolder::named(&self.project.repo, &self.ledger, run)?)
            }
            _ => None,
        };
        self.write(|pending| pending.cancel_permit(token, reason))?;
        Ok(self.answer(PermitCancelled { cancelled_permit: token.clone() }))
    }

    pub fn record(
        &mut self,
        request: &Request<'_>,
        submission: HandedIn<'_>,
        head: &CommitId,
        ci_evidence: Option<&Path>,
    ) -> Result<WithPlan<Recorded>> {
        let (permit, result) = submission.read(&self.ledger)?;
        let evidence = ci_evidence.map(read_ci_evidence).transpose()?;
        if permit.head != *head {
            let message = format!("head: the permit is for {}, not {head}", permit.head);
            return Err(Refusal::new(
                Code::WrongHead,
                message,
                format!("record it with --head {}", permit.head),
            ));
        }
        if self.ledger.next_test_run(&permit).is_some() {
            self.run_tests(request, &permit)?;
        }
        let files = review::head_files(&self.project.repo, &permit)?;
        let recorded = self.write(|pending| {
            pending.head_has(&files);
            let held = pending.permit(&permit.token)?;
            if held.result().is_some_and(|held| *held != result) {
                let message =
                    format!("the permit {} was completed with another result", permit.token);
                return Err(Refusal::new(
                    Code::OtherResult,
                    message,
                    "record the file that completed it",
                ));
            }
            match permit.gate.is_design() {
                true => pending.record_design(&permit.token, None).map(|effective_verdict| {
                    Recorded::Design { gate: permit.gate.clone(), effective_verdict }
                }),
                false => pending
                    .record_gate(&permit.token, evidence.as_ref())
                    .map(|it| Recorded::Gate(it.into())),
            }
        })?;
        self.follow()?;
        self.check_diff_after_step();
        Ok(self.answer(recorded))
    }

    fn run_tests(&mut self, request: &Request<'_>, permit: &Permit) -> Result<()> {
        let (ledger, range) = (self.ledger.clone(), self.range(&permit.head)?);
        // Until a forge has been asked, any pull request may be a fork's.
        let may_be_fork = ledger.identity.fork
            || (ledger.change().pr().is_some() && ledger.identity.url.is_none());
        if may_be_fork && !request.trust_fork {
            return Err(Refusal::new(
                Code::ForkUntrusted,
                format!(
                    "a reviewer's test would run the code of {}, which may be a fork's",
                    ledger.change()
                ),
                "read the change, and if you trust it, run this command again with --trust-fork",
            ));
        }
        let workspace = Workspace::new(&self.project, &ledger, &range, self.request.console)?;
        reviewer_tests::for_permit(&workspace, &mut self.ledger, &permit.token, &|| Ok(()))
    }

    /// The gate decides for itself; the file can only make that stricter.
    pub fn record_security_gate(
        &mut self,
        head: &CommitId,
        file: &Path,
    ) -> Result<WithPlan<SecurityRecorded>> {
        let given = SecurityDecision::parse(&files::read_limited(file, formats::LIMIT)?)
            .map_err(|refusal| refusal.during(file.display()))?;
        let (target, mut range) = (self.target(head)?, self.range(head)?);
        // Until a forge has named the branch, the file's word is taken, and checked again then.
        let named = given.source_branch.as_deref().and_then(|name| name.parse::<BranchName>().ok());
        range.identity.branch = range.identity.branch.or(named);
        let own = range.security_decision(&self.project)?;
        let decision = if given.required && !own.required { given } else { own };
        self.update(|pending| pending.decide_security(&target, decision))?;
        self.check_diff_after_step();
        Ok(self.answer(SecurityRecorded { security_gate: self.ledger.round.security.clone() }))
    }

    /// `confirmed` stands for a yes on the terminal.
    pub fn redesign(
        &mut self,
        request: &Request<'_>,
        key: &Key,
        verdict: Verdict,
        confirmed: bool,
    ) -> Result<WithPlan<DesignRecorded>> {
        request.caller().check_outside_the_gate("`ledger redesign`")?;
        match self.update(|pending| pending.record_design_word(key, verdict, false)) {
            Err(needed) if needed.code == Code::ConfirmationNeeded => {
                request.caller().check_may_decide("passing a design without its reviewer")?;
                let question = format!("Pass the design of {key} without its reviewer?");
                confirm(request, &question, confirmed)
                    .map_err(|it| if it.code == needed.code { needed } else { it })?;
                self.update(|pending| pending.record_design_word(key, verdict, true))?;
            }
            recorded => recorded?,
        }
        Ok(self.answer(DesignRecorded { key: key.clone(), verdict }))
    }
}
