//! Applies events. Nothing is decided here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::generation::Reviewed;
use super::{
    Cause, Claim, Design, Entry, Event, Generation, Kind, Ledger, Permit, Record, Stage, Stamp,
    Target,
};
use crate::formats::{Finding, Verdict};
use crate::id::{Digest, Token};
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
            generation: Generation::new(1, None, Cause::First, stamp.time),
            components: BTreeMap::new(),
            dismissals: Vec::new(),
            permits: BTreeMap::new(),
            records: Vec::new(),
            repairs: Vec::new(),
            designs: Vec::new(),
            spent_cycles: 0,
            escalations: Vec::new(),
            decisions: Vec::new(),
            marker: None,
            merge_attempt: None,
            merge: None,
            updated: stamp.time,
            granted_cycles: 0,
            design_failures: 0,
            repair_pending_review: false,
            advisories: BTreeMap::new(),
            reviewed: BTreeMap::new(),
            verifications: BTreeMap::new(),
            seen: BTreeSet::new(),
            resumed: BTreeSet::new(),
        })
    }

    pub(super) fn enter(&mut self, state: State) {
        self.state = state;
        if state == State::Review {
            self.generation.cut_short = false;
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
        match event {
            Event::Opened { .. } => return Err("the ledger is opened twice"),
            Event::Linked { identity } => self.identity = identity,
            Event::PolicyChanged { rules, voided } => {
                self.rules = rules;
                self.marker = None;
                self.generation.security.take_if(|decision| !decision.required);
                self.supersede_permits(|permit| voided.contains(&permit.gate));
                self.generation.verdicts.retain(|gate, _| !voided.contains(gate));
                self.reviewed.retain(|gate, _| !voided.contains(gate));
            }
            Event::GenerationStarted { number, target, cause, lapsed } => {
                self.start_generation(number, target, cause, stamp);
                for index in lapsed {
                    self.dismissals.get_mut(index).ok_or("no such dismissal")?.lapsed = true;
                }
            }
            Event::SecurityDecided { decision } => {
                self.generation.security_is_required |= decision.required;
                self.generation.security = Some(decision);
            }
            Event::PermitIssued { token, gate, subject } => {
                let head = self.head().ok_or("a permit has no head")?.clone();
                self.generation.security_is_required |= gate.is_security();
                self.generation.permits.push(token.clone());
                let (generation, stage) = (self.generation.number, Stage::Issued);
                self.permits.insert(
                    token.clone(),
                    Permit { token, gate, subject, generation, head, stage },
                );
            }
            Event::PermitStarted { token, run, runner } => {
                *self.stage(&token)? = Stage::Started { run, runner }
            }
            Event::PermitCompleted { token, receipt, result, usage } => {
                *self.stage(&token)? = Stage::Completed { receipt, result, usage };
            }
            Event::PermitCancelled { token, .. } => *self.stage(&token)? = Stage::Cancelled,
            Event::GateRecorded { token, record } => {
                let findings = self.consume(&token)?;
                self.take_findings(&token, &record, findings)?;
                self.take_record(record)?;
            }
            Event::RoundCutShort => self.generation.cut_short = true,
            Event::Moved { target, .. } => {
                self.marker = None;
                self.generation.moved_to = Some(target);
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
                self.generation.verified.insert(verification.name.clone(), verification.clone());
                self.verifications.insert(key, verification);
            }
            Event::GreenRecorded { marker } => self.marker = Some(marker),
            Event::GreenCleared => self.marker = None,
            Event::MergeStarted { attempt } => self.merge_attempt = Some(attempt),
            Event::BlockerDismissed { dismissal } => self.dismissals.push(dismissal),
            Event::Imported { import } => self.take_import(import, stamp),
            Event::ClearanceImported { clearance, signer } => {
                self.take_clearance(clearance, &signer, stamp)?
            }
            Event::Escalated { escalation } => {
                self.seen.insert(escalation.origin.clone());
                self.escalations.push(escalation);
            }
            Event::Resumed { granted, .. } => {
                self.resumed.extend(self.escalations.drain(..).map(|escalation| escalation.origin));
                self.design_failures = 0;
                self.granted_cycles = self.granted_cycles.saturating_add(granted);
            }
            Event::Merged { merge } => self.merge = Some(merge),
            Event::RebindAsked { .. } | Event::Closed { .. } => {}
        }
        Ok(())
    }

    pub(super) fn start_generation(
        &mut self,
        number: u32,
        target: Target,
        cause: Cause,
        stamp: &Stamp,
    ) {
        let open = Arc::new(self.open_keys());
        for (key, component) in &mut self.components {
            component.repaired =
                open.contains(key) && (component.repaired || cause == Cause::Repair);
            component.design_passed &= cause != Cause::Repair;
        }
        if matches!(cause, Cause::Repair | Cause::BaseOnlyMove) {
            for (gate, reviewed) in &mut self.reviewed {
                if self.generation.verdicts.contains_key(gate) {
                    reviewed.blockers = Arc::clone(&open);
                }
            }
        } else {
            self.reviewed.clear();
        }
        self.supersede_permits(|_| true);
        self.marker = None;
        let inherited = (self.blockers())
            .map(|it| ((it.key.clone(), it.gate.clone()), it.claim.findings.clone()))
            .collect();
        self.generation =
            Generation { inherited, ..Generation::new(number, Some(target), cause, stamp.time) };
    }

    fn supersede_permits(&mut self, is_void: impl Fn(&Permit) -> bool) {
        for token in &self.generation.permits {
            let permit = self.permits.get_mut(token);
            if let Some(permit) =
                permit.filter(|permit| permit.stage.is_unspent() && is_void(permit))
            {
                permit.stage = Stage::Superseded;
            }
        }
    }

    fn stage(&mut self, token: &Token) -> Result<&mut Stage, Misfit> {
        Ok(&mut self.permits.get_mut(token).ok_or("no such permit")?.stage)
    }

    fn consume(&mut self, token: &Token) -> Result<Vec<Finding>, Misfit> {
        let stage = self.stage(token)?;
        let Stage::Completed { receipt, result, .. } = stage else {
            return Err("a verdict has no completed permit");
        };
        let findings = result.findings.clone();
        *stage = Stage::Consumed { receipt: receipt.clone() };
        Ok(findings)
    }

    fn take_findings(
        &mut self,
        token: &Token,
        record: &Record,
        findings: Vec<Finding>,
    ) -> Result<(), Misfit> {
        let Record { gate, kind, round, .. } = record;
        let head = self.head().ok_or("a verdict has no head")?.clone();
        // A tool says all that is still so each time. A reviewer mentions a thing once.
        if *kind == Kind::Tool {
            self.advisories.retain(|(_, by), _| by != gate);
        }
        let mut by_key: BTreeMap<_, Vec<_>> = BTreeMap::new();
        findings
            .into_iter()
            .for_each(|finding| by_key.entry(finding.component.clone()).or_default().push(finding));

        for (key, findings) in by_key {
            let stands = record.accepted_blocking.binary_search(&key).is_ok();
            let (findings, advice) =
                findings.into_iter().partition(|finding| stands && finding.blocks());
            self.advisories.insert((key.clone(), gate.clone()), advice);
            if stands {
                let origin = Digest::of_parts([token.as_str(), key.as_str()]);
                self.seen.insert(origin.clone());
                let (head, generation) = (head.clone(), *round);
                let component = self.components.entry(key).or_default();
                if component.claims.is_empty() {
                    component.first_raised = generation;
                }
                let strikes = component.claims.get(gate).map_or(0, |claim| claim.strikes) + 1;
                let claim =
                    Claim { open: true, kind: *kind, findings, strikes, generation, head, origin };
                component.claims.insert(gate.clone(), claim);
            }
        }
        Ok(())
    }

    pub(super) fn take_record(&mut self, record: Record) -> Result<(), Misfit> {
        for key in &record.resolved_this_round {
            let claim = self.components.get_mut(key).and_then(|it| it.claims.get_mut(&record.gate));
            claim.ok_or("a verdict closes a claim that was never made")?.open = false;
        }
        let target = self.generation.target.as_ref().ok_or("a verdict has no head")?;
        let reviewed =
            Reviewed { footprint: Arc::clone(&target.footprint), blockers: Arc::default() };
        self.reviewed.insert(record.gate.clone(), reviewed);
        self.generation.verdicts.insert(record.gate.clone(), record.clone());
        self.records.push(record);
        Ok(())
    }

    fn take_design(&mut self, design: Design) -> Result<(), Misfit> {
        if let Some(token) = &design.token {
            self.consume(token)?;
        }
        self.supersede_permits(|permit| permit.subject.as_ref() == Some(&design.key));
        let component =
            self.components.get_mut(&design.key).ok_or("a design is for no component")?;
        component.design_passed = design.verdict == Verdict::Pass;
        self.design_failures += u32::from(design.verdict == Verdict::Fail);
        self.designs.push(design);
        Ok(())
    }
}

impl Event {
    fn is_a_persons_decision(&self) -> bool {
        matches!(
            self,
            Self::BlockerDismissed { .. }
                | Self::Resumed { .. }
                | Self::Escalated { .. }
                | Self::Closed { .. }
        )
    }
}
