//! Records what gates and design reviewers found.

use std::collections::BTreeSet;

use super::PendingEvents;
use crate::formats::{CiEvidence, Verdict};
use crate::id::Token;
use crate::key::{Key, normalise_path};
use crate::ledger::{Design, Event, Record, Scope, Stage, Target, Usage};
use crate::machine::Trigger;
use crate::policy::SecurityDecision;
use crate::{Code, Refusal, Result, text};

impl PendingEvents {
    pub fn decide_security(&mut self, target: &Target, decision: SecurityDecision) -> Result<()> {
        self.check_policy()?;
        let is_known =
            self.round.security.as_ref().is_some_and(|it| it.required || *it == decision);
        if is_known {
            return self.bind(target);
        }
        self.allow(Trigger::SecurityDecided)?;
        self.bind(target)?;
        self.fire(Trigger::SecurityDecided, Event::SecurityDecided { decision })
    }

    /// Says which files the reviewed head has. Without that, no finding outside the change's own
    /// files is demoted.
    pub fn head_has(&mut self, files: &[String]) {
        self.files = files.iter().map(|path| normalise_path(path)).collect();
    }

    /// Records a completed permit's result, whose claims about CI the evidence must bear out.
    /// One that holds a blocker can be neither cancelled nor replaced, so it is recorded even where
    /// the evidence is against it.
    pub fn record_gate(&mut self, token: &Token, evidence: Option<&CiEvidence>) -> Result<Record> {
        let permit = self.permit(token)?;
        let result = permit.result().ok_or_else(|| self.permit_refusal(permit))?;
        match result.check_ci_claims(&permit.head, evidence) {
            Ok(()) => self.record(token, true),
            Err(refusal) if evidence.is_none() => Err(refusal),
            Err(_) if self.holds_a_blocker(permit) => self.record(token, false),
            Err(refusal) => Err(refusal.with_hint(format!(
                "give evidence in which it succeeded on this head, or review again after: \
                 git gate ledger cancel-permit {} --phase-permit {token} --reason REASON",
                self.change().word()
            ))),
        }
    }

    /// No blocker that was handed in is lost to a new round.
    pub fn record_submitted_failures(&mut self) -> Result<()> {
        for token in self.round.permits.clone() {
            let permit = self.permit(&token)?;
            let Some(result) = permit.result().filter(|it| it.verdict() == Verdict::Fail) else {
                continue;
            };
            let proven = result.ci_claims().next().is_none();
            if permit.gate.is_design() {
                if self.allow(Trigger::DesignRecorded).is_ok() {
                    self.record_design(&token, None)?;
                }
            } else if proven || self.holds_a_blocker(permit) {
                self.record(&token, proven)?;
            }
        }
        Ok(())
    }

    /// A correction, or a result with unproven claims, keeps all its blockers, so that it cannot
    /// become a PASS.
    fn record(&mut self, token: &Token, proven: bool) -> Result<Record> {
        let permit = self.permit(token)?;
        let (Stage::Completed { result, usage, .. }, None) = (&permit.stage, &permit.subject)
        else {
            return Err(self.permit_refusal(permit));
        };
        let gate = &permit.gate;
        let may_demote = proven && self.owed_correction(gate).is_none();
        let proofs = self.judge_reviewer_tests(permit, may_demote);
        let held = self.held_by_tests(result, &proofs);
        let (mut raised, mut accepted, mut unrefuted) =
            (BTreeSet::new(), held.clone(), held.clone());
        let findings = self.findings_with_open_answers(result);
        for (index, finding) in findings.iter().enumerate().filter(|(_, it)| it.blocks()) {
            let (key, proof) = (&finding.key, proofs.iter().find(|it| it.finding == index));
            raised.insert(key.clone());
            if proof.is_some_and(|it| it.demoted) {
                continue;
            }
            if self.holds_key(gate, finding) {
                unrefuted.insert(key.clone());
            }
            let demoted = may_demote
                && !proof.is_some_and(|it| it.proof.is_proven())
                && self.is_out_of_scope(gate, finding, &self.files);
            if !(demoted || self.is_covered(gate, finding)) {
                accepted.insert(key.clone());
            }
        }
        let resolved = self.live_keys().filter(|(key, _)| {
            !unrefuted.contains(*key)
                && self.may_close(permit, key)
                && (self.lets_close(result, key) || self.is_replaced_by_any_result(key, gate))
        });
        let record = Record {
            round: permit.round,
            gate: gate.clone(),
            kind: self.rules.kind(gate),
            scope_mode: if may_demote { self.scope(gate) } else { Scope::FullAuthority },
            claimed_verdict: result.verdict(),
            effective_verdict: Verdict::failing_if(!accepted.is_empty()),
            demoted_to_advisory: raised.difference(&accepted).cloned().collect(),
            resolved_this_round: resolved.map(|(key, _)| key.clone()).collect(),
            accepted_blocking: accepted.into_iter().collect(),
            proofs,
            held_by_tests: held.into_iter().collect(),
            usage: usage.clone(),
        };
        self.fire(
            Trigger::GateRecorded,
            Event::GateRecorded { token: token.clone(), record: record.clone() },
        )?;
        Ok(record)
    }

    /// Ends a round in which the tools have blocked, so that no reviewer is paid.
    pub fn cut_short(&mut self) -> Result<()> {
        self.fire(Trigger::RoundCutShort, Event::RoundCutShort)
    }

    /// Records a completed design permit's result.
    pub fn record_design(&mut self, token: &Token, plan: Option<String>) -> Result<Verdict> {
        let permit = self.permit(token)?;
        let (Stage::Completed { result, usage, .. }, Some(key)) = (&permit.stage, &permit.subject)
        else {
            return Err(self.permit_refusal(permit));
        };
        let verdict = result.verdict();
        let design = Design {
            round: permit.round,
            key: key.clone(),
            verdict,
            token: Some(token.clone()),
            plan,
            findings: result.findings.clone(),
            usage: usage.clone(),
            by_person: false,
        };
        self.fire(Trigger::DesignRecorded, Event::DesignRecorded { design })?;
        Ok(verdict)
    }

    /// The caller's word on a design review. It cannot overrule a result that was handed in, and
    /// where the policy names a design reviewer, only a person can pass a design without it.
    pub fn record_design_word(
        &mut self,
        key: &Key,
        verdict: Verdict,
        by_person: bool,
    ) -> Result<()> {
        self.check_policy()?;
        self.allow(Trigger::DesignRecorded)?;
        let key = self.design_subject(Some(key))?;
        let handed_in =
            (self.unspent_permits().filter(|permit| permit.subject.as_ref() == Some(&key)))
                .find_map(|permit| Some((permit.token.clone(), permit.result()?.verdict())));
        match handed_in {
            Some((token, found)) if found == verdict => self.record_design(&token, None).map(drop),
            Some((_, found)) => Err(Refusal::new(
                Code::OtherResult,
                format!("the design reviewer's result for {key} is {found}"),
                self.redesign_command(&key, found),
            )),
            None if verdict == Verdict::Pass && self.has_design_reviewer() && !by_person => {
                Err(Refusal::new(
                    Code::ConfirmationNeeded,
                    "the policy names a design reviewer, so passing a design without it is a person's decision",
                    format!(
                        "have the plan reviewed: {} --plan FILE\nor decide in a terminal, or add --yes",
                        self.change().run_command()
                    ),
                ))
            }
            None => {
                let (round, findings, usage) = (self.round.number, Vec::new(), Usage::default());
                let design = Design {
                    round,
                    key,
                    verdict,
                    token: None,
                    plan: None,
                    findings,
                    usage,
                    by_person,
                };
                self.fire(Trigger::DesignRecorded, Event::DesignRecorded { design })
            }
        }
    }

    pub(super) fn design_subject(&self, asked: Option<&Key>) -> Result<Key> {
        let required = self.redesign_required();
        let found = asked.map_or(required.first(), |key| required.get(key));
        found.cloned().ok_or_else(|| {
            Refusal::new(
                Code::NoRedesignOwed,
                format!("{} needs no design review", asked.map_or("the change", Key::as_str)),
                format!("name one that does: {}", text::list(required.iter().map(Key::word))),
            )
        })
    }
}
