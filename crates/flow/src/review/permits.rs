//! Records completed permits, and frees those that a dead run left started.

use git_gate_core::Result;
use git_gate_core::formats::{CiEvidence, ReviewResult, Verdict};
use git_gate_core::id::Token;
use git_gate_core::ledger::{Draft, Ending, Ledger, Reach, Runner, Stage};
use git_gate_review::{Failure, reported_usage};

use crate::change::Change;
use crate::change::cleanup::logs_dir;
use crate::reproduce;
use crate::workspace::{Attempt, ci_evidence};

/// Records a completed permit, and gives the effective verdict. A FAIL is recorded even if the
/// evidence does not bear out what it claims of CI.
pub(crate) fn hand_in(
    draft: &mut Draft,
    token: &Token,
    evidence: Option<&CiEvidence>,
    plan: Option<&str>,
) -> Result<Verdict> {
    let permit = draft.permit(token)?;
    if permit.gate.is_design() {
        return draft.record_design(token, plan.map(str::to_owned));
    }
    let has_failed = permit.result().is_some_and(|result| result.verdict() == Verdict::Fail);
    match draft.record_gate(token, evidence) {
        Err(_) if has_failed => draft.record_submitted_failures().map(|()| Verdict::Fail),
        recorded => recorded.map(|record| record.effective_verdict),
    }
}

/// Fails for a result of version 2 that leaves an open blocker unanswered.
pub(crate) fn with_all_answers(
    ledger: &Ledger,
    token: &Token,
    answer: ReviewResult,
) -> Result<ReviewResult, Failure> {
    let checked = ledger.permit(token).and_then(|it| ledger.check_answers(it, &answer));
    let is_a_fail = answer.verdict() == Verdict::Fail;
    let reach = if is_a_fail { Reach::InvalidFail } else { Reach::Answered };
    checked.map(|()| answer).map_err(|refusal| Failure { refusal, reach })
}

/// Only a run that has the change starts an implementer, so one that has not ended was killed.
pub(crate) fn end_dead_attempts(change: &mut Change<'_>) -> Result<()> {
    let unended = change.ledger.attempts.all.iter().filter(|it| it.ending.is_none());
    for run in unended.map(|it| it.run.clone()).collect::<Vec<_>>() {
        let dir = logs_dir(&change.project.repo, &change.ledger).join(run.as_str());
        let ending = Ending::Failed("its run was interrupted".to_owned());
        change.update(|draft| draft.end_attempt(&run, ending, reported_usage(&dir)))?;
    }
    Ok(())
}

pub(crate) fn recover(change: &mut Change<'_>) -> Result<()> {
    end_dead_attempts(change)?;
    let permits: Vec<_> = change.ledger.unspent_permits().cloned().collect();
    let cites_ci =
        permits.iter().filter_map(|it| it.result()).any(|it| it.ci_claims().next().is_some());
    let evidence = if cites_ci { ci_evidence(change) } else { None };
    for permit in permits {
        let token = &permit.token;
        reproduce::for_completed(change, token)?;
        // Taking the run's lock is the proof that it is dead.
        let dead = match &permit.stage {
            Stage::Started { run, runner: Runner::Local } => {
                Attempt::named(&change.project.repo, &change.ledger, run).ok()
            }
            _ => None,
        };
        change.update(|draft| match &draft.permit(token)?.stage {
            Stage::Started { .. } => dead.iter().try_for_each(|dead| {
                draft.record_usage(permit.gate.as_str(), reported_usage(&dead.dir))?;
                draft.cancel_permit(token, "its run died")
            }),
            Stage::Completed { .. } => match hand_in(draft, token, evidence.as_ref(), None) {
                Err(unproven) if cites_ci => draft.cancel_permit(token, unproven.code.as_str()),
                recorded => recorded.map(drop),
            },
            _ => Ok(()),
        })?;
    }
    Ok(())
}
