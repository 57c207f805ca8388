//! What a result says about the blockers that earlier rounds left open.

use super::{Ledger, Permit};
use crate::formats::{AnswerStatus, BlockerAnswer, Finding, ReviewResult};
use crate::id::GateName;
use crate::key::Key;
use crate::{Code, Refusal, Result, text};

impl Ledger {
    /// Refuses a result that drops a FAIL which it was to correct, and one of version 2 that is
    /// silent on one of its gate's open blockers.
    pub fn check_answers(&self, permit: &Permit, result: &ReviewResult) -> Result<()> {
        self.check_correction(result)?;
        if result.answers.is_none() {
            return Ok(());
        }
        let invalid = |why: String, hint: &str| {
            let message = format!("the review result is not valid: answers: {why}");
            Err(Refusal::new(Code::BadResult, message, hint))
        };
        let unanswered = self.blockers().filter(|it| {
            it.gate == &permit.gate
                && self.may_close(permit, it.key)
                && result.answer_for(it.key).is_none()
                && !self.raises(result, it.key)
                && !self.is_replaced_by_any_result(it.key, it.gate)
        });
        let unanswered = text::list(unanswered.map(|blocker| blocker.key));
        if !unanswered.is_empty() {
            return invalid(
                format!("it says nothing of the open blocker {unanswered}"),
                "answer each open blocker as fixed, open or withdrawn, or raise it again",
            );
        }
        let is_unknown = |answer: &&BlockerAnswer| {
            !blocks_on(result, &answer.key)
                && self.earlier_findings(&answer.key, &permit.gate).is_none()
        };
        match result.open_answers().find(is_unknown) {
            Some(answer) => invalid(
                format!("{} is answered as open, but it is not an open blocker", answer.key),
                "copy the key from the brief, or report the defect as a blocking finding",
            ),
            None => Ok(()),
        }
    }

    /// A review closes only what an earlier round raised, and its brief listed.
    pub(super) fn may_close(&self, permit: &Permit, key: &Key) -> bool {
        let claim = self.keys.get(key).and_then(|it| it.claims.get(&permit.gate));
        claim.is_some_and(|it| it.open && it.round != permit.round)
            && !self.round.unbriefed.contains(&(permit.token.clone(), key.clone()))
    }

    /// The result's findings, and then the earlier findings of each blocker that it only answers
    /// as open, with its reason in place of any earlier one.
    pub(super) fn findings_with_open_answers(&self, result: &ReviewResult) -> Vec<Finding> {
        const STILL_OPEN: &str = "\n\nStill open: ";
        let mut findings = result.findings.clone();
        for answer in result.open_answers().filter(|it| !self.raises(result, &it.key)) {
            let earlier = self.earlier_findings(&answer.key, &result.gate);
            findings.extend(earlier.into_iter().flatten().map(|finding| {
                let first_said = finding.explanation.split(STILL_OPEN).next().unwrap_or_default();
                let explanation = format!("{first_said}{STILL_OPEN}{}", answer.reason);
                Finding { explanation, reproduction: None, proof: None, ..finding.clone() }
            }));
        }
        findings
    }

    /// The gate's own findings on an open key, or else another gate's from before this round.
    fn earlier_findings(&self, key: &Key, gate: &GateName) -> Option<&Vec<Finding>> {
        let own = self.open_claim(key, gate);
        let mut inherited = self.round.inherited.iter();
        let of_another = inherited.find(|((held, _), _)| held == key).map(|(_, said)| said);
        own.map(|claim| &claim.findings).or(of_another)
    }

    /// Whether a blocking finding keeps the gate's claim on its key from closing. A dismissed one
    /// says nothing of another defect that is open on that key.
    pub(super) fn holds_key(&self, gate: &GateName, finding: &Finding) -> bool {
        !self.is_covered(gate, finding) || self.is_dismissed(&finding.key, gate)
    }

    fn raises(&self, result: &ReviewResult, key: &Key) -> bool {
        let mut on_key = result.findings.iter().filter(|it| it.blocks() && it.key == *key);
        on_key.any(|finding| self.holds_key(&result.gate, finding))
    }

    /// Whether a result that does not block on `key` lets its claim close. Silence does so only in
    /// version 1. A finding whose test passes is no silence.
    pub(super) fn lets_close(&self, result: &ReviewResult, key: &Key) -> bool {
        let answer = result.answer_for(key);
        result.answers.is_none()
            || self.raises(result, key)
            || answer.is_some_and(|answer| answer.status != AnswerStatus::Open)
    }
}

fn blocks_on(result: &ReviewResult, key: &Key) -> bool {
    result.findings.iter().any(|finding| finding.blocks() && finding.key == *key)
}

/// Whether the result says that the blocker on `key` is still there.
pub(super) fn keeps_open(result: &ReviewResult, key: &Key) -> bool {
    result.answer_for(key).map_or(blocks_on(result, key), |it| it.status == AnswerStatus::Open)
}
