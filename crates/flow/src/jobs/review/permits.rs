//! Records completed permits, and frees those that a dead run left started.

use git_gate_core::Result;
use git_gate_core::formats::{CiEvidence, ReviewResult, Verdict};
use git_gate_core::id::{GateName, Token};
use git_gate_core::ledger::{Ending, Ledger, PendingEvents, Permit, Reach, Runner, Stage};
use git_gate_repo::Repo;
use git_gate_review::{Failure, api, reported_usage};

use crate::change::Change;
use crate::change::cleanup::logs_dir;
use crate::jobs::reviewer_tests;
use crate::workspace::{RunFolder, ci_evidence};

/// Records a completed permit, and gives the effective verdict. A FAIL is recorded even if the
/// evidence does not bear out what it claims of CI.
pub(crate) fn hand_in(
    pending: &mut PendingEvents,
    token: &Token,
    evidence: Option<&CiEvidence>,
    plan: Option<&str>,
    files: &[String],
) -> Result<Verdict> {
    pending.head_has(files);
    let permit = pending.permit(token)?;
    if permit.gate.is_design() {
        return pending.record_design(token, plan.map(str::to_owned));
    }
    let has_failed = permit.result().is_some_and(|result| result.verdict() == Verdict::Fail);
    match pending.record_gate(token, evidence) {
        Err(_) if has_failed => pending.record_submitted_failures().map(|()| Verdict::Fail),
        recorded => recorded.map(|record| record.effective_verdict),
    }
}

/// Fails for a result that leaves an open blocker unanswered, or drops a FAIL that it was to correct.
pub(crate) fn with_all_answers(
    ledger: &Ledger,
    token: &Token,
    answer: ReviewResult,
) -> Result<ReviewResult, Failure> {
    match ledger.permit(token).and_then(|it| ledger.check_answers(it, &answer)) {
        Ok(()) => Ok(answer),
        Err(refusal) => Err(Failure::refused(&answer, refusal)),
    }
}

/// A design review's FAIL is only text for the planner, so an invalid one counts as it is.
pub(crate) fn with_any_design_fail(
    gate: &GateName,
    token: &Token,
    answer: Result<ReviewResult, Failure>,
) -> Result<ReviewResult, Failure> {
    match answer {
        Err(Failure { reach: Reach::InvalidFail, invalid: Some(fail), .. }) if gate.is_design() => {
            Ok(ReviewResult::new(gate.clone(), Vec::new(), vec![fail.finding(gate, token)]))
        }
        answer => answer,
    }
}

/// An API's answer, as the ledger takes it.
pub(crate) fn checked(
    ledger: &Ledger,
    Permit { gate, token, .. }: &Permit,
    answer: Result<ReviewResult, Failure>,
) -> Result<ReviewResult, Failure> {
    with_any_design_fail(gate, token, answer.and_then(|it| with_all_answers(ledger, token, it)))
}

/// Frees the permit of a review that gave no result, and keeps a FAIL in its answer.
pub(crate) fn end_without_result(
    pending: &mut PendingEvents,
    token: &Token,
    failure: &Failure,
) -> Result<()> {
    match failure.invalid.as_deref().filter(|_| failure.reach == Reach::InvalidFail) {
        Some(fail) => pending.keep_invalid_fail(token, fail.clone()),
        // The code alone: the message holds local paths, and may quote the reviewer.
        None => pending.cancel_permit(token, failure.refusal.code.as_str()),
    }
}

/// The head's files, if the permit's result has a blocker that could be demoted.
pub(crate) fn head_files(repo: &Repo, permit: &Permit) -> Result<Vec<String>> {
    let mut findings = permit.result().into_iter().flat_map(|result| &result.findings);
    match findings.any(|it| it.blocks() && !it.severity.is_serious()) {
        true => repo.paths_in(&permit.head, "", true),
        false => Ok(Vec::new()),
    }
}

/// Only a run that has the change starts an implementer, so one that has not ended was killed.
pub(crate) fn end_dead_attempts(change: &mut Change<'_>) -> Result<()> {
    let unended = change.ledger.attempts.all.iter().filter(|it| it.ending.is_none());
    for run in unended.map(|it| it.run.clone()).collect::<Vec<_>>() {
        let dir = logs_dir(&change.project.repo, &change.ledger).join(run.as_str());
        let ending = Ending::Failed("its run was interrupted".to_owned());
        change.update(|pending| pending.end_attempt(&run, ending, reported_usage(&dir)))?;
    }
    Ok(())
}

/// Ends each request to an API whose outcome is unknown: with the answer that was saved, or with none.
fn reconcile(change: &mut Change<'_>) -> Result<()> {
    for permit in change.ledger.unspent_permits().cloned().collect::<Vec<_>>() {
        let Stage::Started { run, runner: Runner::Api } = &permit.stage else { continue };
        // Taking the run's lock is the proof that it is over.
        let Ok(attempt) = RunFolder::named(&change.project.repo, &change.ledger, run) else {
            continue;
        };
        let (token, usage) = (&permit.token, reported_usage(&attempt.dir));
        let saved = api::saved_result(&attempt.dir, &permit.gate).transpose();
        let saved = saved.map(|answer| checked(&change.ledger, &permit, answer));
        change.update(|pending| match saved {
            Some(Ok(result)) => pending.complete_permit(token, Some(run), result, usage).map(drop),
            Some(Err(failure)) => end_without_result(pending, token, &failure),
            None => pending.cancel_permit(token, "reconciled with no usable answer"),
        })?;
    }
    Ok(())
}

pub(crate) fn recover(change: &mut Change<'_>) -> Result<()> {
    end_dead_attempts(change)?;
    if change.request.goal.deadline.is_some() {
        reconcile(change)?;
    }
    let permits: Vec<_> = change.ledger.unspent_permits().cloned().collect();
    let cites_ci =
        permits.iter().filter_map(|it| it.result()).any(|it| it.ci_claims().next().is_some());
    let evidence = if cites_ci { ci_evidence(change) } else { None };
    for permit in permits {
        let token = &permit.token;
        reviewer_tests::for_completed(change, token)?;
        let files = head_files(&change.project.repo, &permit)?;
        // Taking the run's lock is the proof that it is dead.
        let dead = match &permit.stage {
            Stage::Started { run, runner: Runner::Local } => {
                RunFolder::named(&change.project.repo, &change.ledger, run).ok()
            }
            _ => None,
        };
        change.update(|pending| match &pending.permit(token)?.stage {
            Stage::Started { .. } => dead.iter().try_for_each(|dead| {
                pending.record_usage(permit.gate.as_str(), reported_usage(&dead.dir))?;
                pending.cancel_permit(token, "its run died")
            }),
            Stage::Completed { .. } => {
                match hand_in(pending, token, evidence.as_ref(), None, &files) {
                    Err(unproven) if cites_ci => {
                        pending.cancel_permit(token, unproven.code.as_str())
                    }
                    recorded => recorded.map(drop),
                }
            }
            _ => Ok(()),
        })?;
    }
    Ok(())
}
