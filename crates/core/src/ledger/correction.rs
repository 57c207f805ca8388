//! A FAIL that came in no valid result. It is kept as a blocker of its gate, whose next result must
//! be its correction until what it blocks on is edited.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::replay::Misfit;
use super::{Claim, Kind, Ledger};
use crate::footprint::Footprint;
use crate::formats::{Disposition, Finding, ReviewResult, Severity, Verdict};
use crate::id::{Digest, GateName, Token};
use crate::key::Key;
use crate::{Code, Refusal, Result, text};

/// A reviewer's answer that is no valid result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct InvalidAnswer {
    pub answer: String,
    /// Why it is no valid result.
    pub fault: String,
    /// The keys that it blocks on, as far as they can be read, each with the least severity that a
    /// correction may give it.
    pub blockers: BTreeMap<Key, Severity>,
}

/// What the correction of an invalid FAIL must keep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OwedCorrection {
    /// As in the answer.
    pub blockers: BTreeMap<Key, Severity>,
    /// The lines that the answer was about.
    pub lines: Arc<Footprint>,
}

impl OwedCorrection {
    /// As for a valid FAIL, a repair edits a blocker's file, or any file if none is named.
    fn may_be_repaired_in(&self, now: &Footprint) -> bool {
        let is_edited = |key| match self.lines.file_of(key) {
            Some(file) => self.lines.lines_in(file) != now.lines_in(file),
            None => true,
        };
        *self.lines != *now && (self.blockers.is_empty() || self.blockers.keys().any(is_edited))
    }
}

impl InvalidAnswer {
    /// The most characters of an answer that are kept.
    pub const LIMIT: usize = 100_000;

    /// The key of the blocker that stands for the gate's invalid FAIL.
    pub fn key(gate: &GateName) -> Key {
        Key::parse(&format!("{gate}:invalid-fail")).expect("it is not blank")
    }

    pub fn with_fault(&self) -> String {
        format!("{}\n\n{}", self.fault, self.answer)
    }

    /// The title names the permit's review, so that dismissing one such FAIL covers no later one.
    pub fn finding(&self, gate: &GateName, token: &Token) -> Finding {
        let review = Digest::of(token.as_str());
        Finding {
            key: Self::key(gate),
            disposition: Disposition::Blocking,
            severity: Severity::High,
            title: format!("Review {} said FAIL, in an answer that is not valid", review.short()),
            explanation: self.with_fault(),
            regression: false,
            location: None,
            line: None,
            reproduction: None,
            proof: None,
        }
    }
}

impl Ledger {
    /// The FAIL that the gate's next result must correct, since nothing that it blocks on has
    /// been edited. After such an edit it is an ordinary open blocker.
    pub fn owed_correction(&self, gate: &GateName) -> Option<&Finding> {
        let (key, target) = (InvalidAnswer::key(gate), self.round.target.as_ref()?);
        let claim = self.open_claim(&key, gate).filter(|claim| claim.round == 0)?;
        let has_same_lines = self
            .invalid_fails
            .get(gate)
            .is_some_and(|it| !it.may_be_repaired_in(&target.footprint));
        let is_owed =
            (has_same_lines || claim.head == target.head) && !self.is_dismissed(&key, gate);
        claim.findings.last().filter(|_| is_owed)
    }

    /// Whether this is an invalid FAIL's blocker that needs no answer: the next result is its
    /// correction, or a person has dismissed it.
    pub(super) fn is_replaced_by_any_result(&self, key: &Key, gate: &GateName) -> bool {
        *key == InvalidAnswer::key(gate)
            && (self.owed_correction(gate).is_some() || self.is_dismissed(key, gate))
    }

    pub(super) fn check_correction(&self, result: &ReviewResult) -> Result<()> {
        let gate = &result.gate;
        if self.owed_correction(gate).is_none() {
            return Ok(());
        }
        let findings = self.findings_with_open_answers(result);
        let is_dropped = |(key, least): &(&Key, &Severity)| {
            let mut kept = findings.iter().filter(|it| it.blocks() && it.severity >= **least);
            !kept.any(|it| it.key.may_equal(key))
        };
        let blockers = self.invalid_fails.get(gate).into_iter().flat_map(|it| &it.blockers);
        let dropped = text::list(blockers.filter(is_dropped).map(|(key, _)| key));
        let fault = match result.verdict() {
            Verdict::Pass => "turns it into a PASS".to_owned(),
            Verdict::Fail if dropped.is_empty() => return Ok(()),
            Verdict::Fail => format!("drops or lowers the blocker {dropped}"),
        };
        Err(Refusal::new(
            Code::BadResult,
            format!("{gate} owes the correction of a FAIL, and this result {fault}"),
            self.correction_hint(gate),
        ))
    }

    /// The ways on from a FAIL that awaits its correction.
    pub fn correction_hint(&self, gate: &GateName) -> String {
        format!(
            "read that answer: git gate status {change} --full\n\
             commit a repair of the files that it names, or have it corrected: {}\n\
             if it is wrong, a person can run: git gate dismiss {change} --key {} --reason REASON",
            self.change().run_command(),
            InvalidAnswer::key(gate).word(),
            change = self.change().word(),
        )
    }

    /// Its claim is not current, so the gate stays missing and no cycle is spent.
    pub(super) fn take_invalid_fail(
        &mut self,
        token: &Token,
        fail: InvalidAnswer,
    ) -> Result<(), Misfit> {
        let gate = self.permits.get(token).ok_or("no such permit")?.gate.clone();
        let target = self.round.target.as_ref().ok_or("a FAIL has no head")?;
        let (head, lines) = (target.head.clone(), Arc::clone(&target.footprint));
        let key = InvalidAnswer::key(&gate);
        let origin = Digest::of_parts([token.as_str(), key.as_str()]);
        let earlier = self.open_claim(&key, &gate).into_iter().flat_map(|it| it.findings.clone());
        let findings = earlier.chain([fail.finding(&gate, token)]).collect();
        self.seen.insert(origin.clone());
        let history = self.raise(key, &gate, &head);
        let kind = Kind::Reviewer;
        let claim = Claim { open: true, kind, findings, strikes: 1, round: 0, head, origin };
        history.claims.insert(gate.clone(), claim);
        self.invalid_fails.insert(gate, OwedCorrection { blockers: fail.blockers, lines });
        Ok(())
    }
}
