//! Applies events. Nothing is decided here.

mod claims;
mod reviewer_tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{
    Cause, Design, Ending, Entry, Event, Ledger, Permit, Round, Rules, Stage, Stamp, Target,
};
use crate::formats::ReviewResult;
use crate::green::WITH_OLD_TESTS;
use crate::id::{GateName, Token};
use crate::machine::State;

/// Why an event does not fit the events before it.
pub type Misfit = &'static str;

impl Ledger {
    /// Applies one entry to what has been replayed so far.
    pub fn replay(so_far: &mut Option<Self>, entry: Entry, stamp: &Stamp) -> Result<(), Misfit> {
        match (so_far.as_mut(), entry.event) {
            (None, event) => *so_far = Some(Self::opened(event, stamp)?),
            (Some(ledger), event) => {
                ledger.apply(event, stamp)?;
                ledger.enter(entry.to);
            }
        }
        Ok(())
    }

    pub(super) fn opened(event: Event, stamp: &Stamp) -> Result<Self, Misfit> {
        let Event::Opened { id, identity, rules } = event else {
            return Err("the first event does not open a ledger");
        };
        Ok(Self {
            id,
            identity,
            state: State::Review,
            rules,
            round: Round::new(1, None, Cause::First, stamp.time),
            keys: BTreeMap::new(),
            dismissals: Vec::new(),
            permits: BTreeMap::new(),
            records: Vec::new(),
            repairs: Vec::new(),
            designs: Vec::new(),
            summary: None,
            intent: None,
            submission: None,
            hold: None,
            spent_cycles: 0,
            attempts: super::RepairAttempts::default(),
            calls: Vec::new(),
            authors_edits: Vec::new(),
            escalations: Vec::new(),
            decisions: Vec::new(),
            marker: None,
            own_merges: Vec::new(),
            resolutions: Vec::new(),
            merge_attempt: None,
            merge: None,
            merged_clear: false,
            replaced: false,
            opened: stamp.time,
            updated: stamp.time,
            tests: Default::default(),
            later_heads: Default::default(),
            versions: Vec::new(),
            granted_cycles: 0,
            design_failures: 0,
            repair_pending_review: false,
            live: BTreeSet::new(),
            standing: BTreeMap::new(),
            advisories: BTreeMap::new(),
            invalid_fails: BTreeMap::new(),
            reviewed: BTreeMap::new(),
            last_seen: BTreeMap::new(),
            verifications: BTreeMap::new(),
            seen: BTreeSet::new(),
            resumed: BTreeSet::new(),
        })
    }

    pub(super) fn enter(&mut self, state: State) {
        self.state = state;
        if state == State::Review {
            self.round.cut_short = false;
            self.round.tests.failing.clear();
        } else {
            self.repair_pending_review = false;
        }
        if state.is_open() && state != State::GatesClear {
            self.marker = None;
        }
    }

    pub(super) fn apply(&mut self, event: Event, stamp: &Stamp) -> Result<(), Misfit> {
        self.updated = stamp.time;
        if event.is_a_persons_decision() {
            self.decisions.push((stamp.clone(), event.clone()));
        }
        self.note_red(&event);
        self.note_call(&event, stamp.time);
        let edits = self.attempts.used.edited_tests.len();
        let super::Round { number, moved_to, target, .. } = &self.round;
        self.attempts.apply(
            &event,
            *number,
            moved_to.as_ref().or(target.as_ref()).map(|it| &it.head),
        );
        self.marker.take_if(|_| self.attempts.used.edited_tests.len() > edits);
        match event {
            Event::Opened { .. } => return Err("the ledger is opened twice"),
            Event::Linked { identity } => self.identity = identity,
            Event::PolicyChanged { rules, voided } => self.take_rules(rules, &voided),
            Event::RoundStarted { number, target, cause, lapsed } => {
                self.start_round(number, target, cause, stamp);
                self.lapse(lapsed)?;
            }
            Event::SecurityDecided { decision } => {
                self.round.security_is_required |= decision.required;
                self.round.security = Some(decision);
            }
            Event::IntentRecorded { intent } => self.intent = Some(intent),
            Event::Submitted { head, first, local_tip } => {
                let (time, heads) = (stamp.time, vec![head]);
                self.submission = Some(super::Submission { time, first, heads, local_tip });
                self.hold = None;
            }
            Event::SubmissionExtended { head } => {
                self.submission.as_mut().ok_or("nothing was submitted")?.heads.push(head)
            }
            Event::Held { hold } => {
                self.seen.insert(hold.origin.clone());
                (self.hold, self.submission, self.marker) = (Some(hold), None, None);
            }
            Event::GateSkipped { skip } => _ = self.round.skips.insert(skip.gate.clone(), skip),
            Event::PermitIssued { token, gate, subject } => {
                let head = self.head().ok_or("a permit has no head")?.clone();
                self.round.security_is_required |= gate.is_security();
                self.round.permits.push(token.clone());
                let (round, stage) = (self.round.number, Stage::Issued);
                self.permits
                    .insert(token.clone(), Permit { token, gate, subject, round, head, stage });
            }
            Event::PermitStarted { token, run, runner } => {
                *self.stage(&token)? = Stage::Started { run, runner }
            }
            Event::PermitCompleted { token, receipt, result, usage } => {
                *self.stage(&token)? = Stage::Completed { receipt, result, usage };
            }
            Event::PermitCancelled { token, invalid_fail, .. } => {
                self.spend(&token, Stage::Cancelled)?;
                invalid_fail.map(|fail| self.take_invalid_fail(&token, fail)).transpose()?;
            }
            Event::GateRecorded { token, record } => {
                let result = self.consume(&token)?;
                self.take_summary(&result);
                self.take_answers_on_edits(&record, &result);
                let findings = self.take_proofs(&result, &record)?;
                self.take_findings(&token, &record, findings)?;
                self.take_record(record)?;
            }
            Event::RoundCutShort => self.round.cut_short = true,
            Event::TestRan { run } => self.take_test_run(run),
            Event::TestsFailed { claims, ends_round } => self.take_failures(claims, ends_round)?,
            Event::TestRetired { test } => self.take_retirement(&test),
            Event::TestsInherited { tests } => self.take_tests(tests),
            Event::ReviewAsked => self.round.tests.failing.clear(),
            Event::Moved { target, .. } => {
                self.marker = None;
                self.note_resolutions(&target.head);
                self.note_version(&target);
                // In this state, any move that is not kept is followed by a new round.
                self.round.kept = (self.state == State::GatesClear).then(|| target.clone());
                self.round.moved_to = Some(target);
            }
            Event::RepairRecorded { repair } => {
                self.spent_cycles += u32::from(repair.spent_cycle);
                self.repair_pending_review = true;
                self.repairs.push(repair);
            }
            Event::DesignRecorded { design } => self.take_design(design)?,
            Event::VerificationRecorded { verification } => {
                self.marker.take_if(|_| !verification.passed);
                let key = (verification.tree.clone(), verification.command.clone());
                let verification = verification.after(self.verifications.get(&key));
                self.round.verified.insert(verification.name.clone(), verification.clone());
                self.verifications.insert(key, verification);
            }
            Event::GreenRecorded { marker } => self.marker = Some(marker),
            Event::GreenCleared => self.marker = None,
            Event::ConflictsResolved { merge } => self.own_merges.push((self.round.number, merge)),
            Event::MergeStarted { attempt } => self.merge_attempt = Some(attempt),
            Event::BlockerDismissed { dismissal } => self.take_dismissal(dismissal),
            Event::Imported { import } => self.take_import(import, stamp)?,
            Event::ClearanceImported { clearance, signer } => {
                self.take_clearance(clearance, &signer, stamp)?
            }
            Event::Escalated { escalation } => {
                self.seen.insert(escalation.origin.clone());
                self.escalations.push(escalation);
            }
            Event::Resumed { granted, .. } => {
                let tests = self.escalations.iter().flat_map(|escalation| &escalation.tests);
                self.resumed.extend(tests.map(super::EditedTest::origin));
                self.round.verified.retain(|name, _| !name.ends_with(WITH_OLD_TESTS));
                self.resumed.extend(self.escalations.drain(..).map(|escalation| escalation.origin));
                self.resumed.extend(self.design_cap().map(|escalation| escalation.origin));
                self.design_failures = 0;
                self.granted_cycles = self.granted_cycles.saturating_add(granted);
            }
            Event::Merged { merge } => {
                self.merged_clear = self.holds_clear(&merge.head, &self.identity.base);
                merge.commit.iter().for_each(|commit| self.note_resolutions(commit));
                self.merge = Some(merge);
            }
            Event::Closed { replaced, .. } => self.replaced = replaced,
            Event::AttemptEnded { ending: Ending::Accepted(work), .. } => {
                self.note_head(&work.head)
            }
            Event::TestsEdited { edit } => self.authors_edits.push(edit),
            Event::RebindAsked { .. }
            | Event::CiFailed
            | Event::AttemptStarted { .. }
            | Event::AttemptEnded { .. }
            | Event::UsageRecorded { .. } => {}
        }
        Ok(())
    }

    fn take_rules(&mut self, rules: Rules, voided: &[GateName]) {
        if rules.reproduce != self.rules.reproduce {
            self.tests.runs.clear();
            self.round.tests.failing.clear();
        }
        self.rules = rules;
        self.drop_proofs_without_tests();
        self.marker = None;
        self.round.kept = None;
        self.round.clearances.clear();
        self.round.skips.retain(|_, skip| skip.by.is_some());
        self.round.security.take_if(|decision| !decision.required);
        self.supersede_permits(|permit| voided.contains(&permit.gate));
        self.round.verdicts.retain(|gate, _| !voided.contains(gate));
        self.reviewed.retain(|gate, _| !voided.contains(gate));
        self.last_seen.retain(|(gate, _), _| !voided.contains(gate));
        // Its blocker stands whatever it would say now, so it is asked again only once that is gone.
        let is_blocking = self.blockers().any(|it| it.current && voided.contains(it.gate));
        self.round.cut_short |= is_blocking && self.state != State::Review;
    }

    pub(super) fn start_round(&mut self, number: u32, target: Target, cause: Cause, stamp: &Stamp) {
        self.note_version(&target);
        let open = self.open_keys();
        self.live.retain(|key| {
            let history = self.keys.get_mut(key).expect("a live key has a history");
            let is_claimed = history.claims.values().any(|claim| claim.open);
            history.repaired = open.contains(key) && (history.repaired || cause == Cause::Repair);
            history.design_passed &= is_claimed && cause != Cause::Repair;
            is_claimed
        });
        if !matches!(cause, Cause::Repair | Cause::BaseOnlyMove) {
            self.reviewed.clear();
        }
        self.supersede_permits(|_| true);
        self.marker = None;
        let inherited = (self.blockers())
            .map(|it| ((it.key.clone(), it.gate.clone()), it.claim.findings.clone()))
            .collect();
        self.round = Round { inherited, ..Round::new(number, Some(target), cause, stamp.time) };
    }

    fn supersede_permits(&mut self, is_void: impl Fn(&Permit) -> bool) {
        self.round.permits.retain(|token| {
            let void = self.permits.get_mut(token).filter(|permit| is_void(permit));
            void.map(|permit| permit.stage = Stage::Superseded).is_none()
        });
    }

    fn spend(&mut self, token: &Token, stage: Stage) -> Result<(), Misfit> {
        self.round.permits.retain(|unspent| unspent != token);
        self.stage(token).map(|held| *held = stage)
    }

    fn stage(&mut self, token: &Token) -> Result<&mut Stage, Misfit> {
        Ok(&mut self.permits.get_mut(token).ok_or("no such permit")?.stage)
    }

    fn consume(&mut self, token: &Token) -> Result<Arc<ReviewResult>, Misfit> {
        let Stage::Completed { receipt, result, .. } = self.stage(token)?.clone() else {
            return Err("a verdict has no completed permit");
        };
        self.spend(token, Stage::Consumed { receipt })?;
        Ok(result)
    }
}

impl Event {
    fn is_a_persons_decision(&self) -> bool {
        matches!(
            self,
            Self::BlockerDismissed { .. }
                | Self::Resumed { .. }
                | Self::GateSkipped { skip: super::Skip { by: Some(_), .. } }
                | Self::Escalated { .. }
                | Self::Closed { replaced: false, .. }
                | Self::DesignRecorded { design: Design { by_person: true, .. } }
        )
    }
}
