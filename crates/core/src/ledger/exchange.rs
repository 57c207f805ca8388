//! What passes between two ledgers of one change. A standing only makes the gate stricter; a
//! clearance is the one thing that loosens it.

use super::Identity;
use crate::id::CommitId;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::InvalidAnswer;
use super::correction::OwedCorrection;
use super::replay::Misfit;
use super::{Cause, Claim, Dismissal, Escalation, Ledger, Record, Stamp, Target, Verification};
use crate::formats::Finding;
use crate::id::{ChangeId, Digest, GateName};
use crate::key::Key;
use crate::machine::State;
use crate::policy::SecurityDecision;

/// All of a ledger that another may take on trust. It holds no token, log or path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Import")]
pub struct SharedState {
    pub spent_cycles: u32,
    pub blockers: Vec<SharedBlocker>,
    pub escalations: Vec<Escalation>,
    pub round: Option<SharedRound>,
    #[serde(default, skip_serializing_if = "crate::is_unset")]
    pub used: super::Used,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SharedBlocker {
    pub key: Key,
    pub gate: GateName,
    pub claim: Claim,
    pub current: bool,
    pub survived: bool,
    /// For the blocker that stands for an invalid FAIL.
    #[serde(default, skip_serializing_if = "crate::is_unset")]
    pub correction: Option<OwedCorrection>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SharedRound {
    pub number: u32,
    pub target: Target,
    #[schemars(with = "String")]
    pub started: Timestamp,
}

/// The part of some standings that was new to this ledger. `round` is the one that it adopted.
pub type Import = SharedState;

/// Says that every gate cleared this exact head under this policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Clearance {
    pub change: ChangeId,
    pub target: Target,
    pub policy: Digest,
    pub security: Option<SecurityDecision>,
    pub verdicts: Vec<Record>,
    pub dismissals: Vec<Dismissal>,
    pub verifications: Vec<Verification>,
    /// The origins of the escalations that a person has answered.
    pub resumed: Vec<Digest>,
    /// The tests that must pass on the tree that lands.
    #[serde(default, skip_serializing_if = "crate::is_unset")]
    pub tests: Vec<super::ProvenTest>,
    #[serde(default, skip_serializing_if = "crate::is_unset")]
    pub skips: Vec<super::Skip>,
}

impl Clearance {
    /// Why it does not count for the change as it is now, if it does not.
    pub fn mismatch(
        &self,
        identity: &Identity,
        head: &CommitId,
        merge_base: &CommitId,
        policy: &Digest,
    ) -> Option<String> {
        let Self { change, target, .. } = self;
        let branch = identity.own_branch().cloned().map(ChangeId::Branch);
        if *change != identity.change && Some(change) != branch.as_ref() {
            Some(format!("is for {change}"))
        } else if target.head != *head {
            Some(format!("is for {}, and the head is {}", target.head.short(), head.short()))
        } else if (&target.base, &target.merge_base) != (&identity.base, merge_base) {
            Some(format!(
                "is against another base: {} at {}",
                target.base,
                target.merge_base.short()
            ))
        } else {
            (self.policy != *policy).then(|| "was made under another policy".to_owned())
        }
    }

    /// Whether every blocker in its verdicts is dismissed.
    pub(super) fn is_clear(&self) -> bool {
        self.verdicts.iter().all(|Record { gate, accepted_blocking, .. }| {
            accepted_blocking.iter().all(|key| {
                self.dismissals.iter().any(|it| it.key == *key && it.gates.contains(gate))
            })
        })
    }
}

impl SharedRound {
    pub(super) fn origin(&self) -> Digest {
        Digest::of_json(&(&self.target.head, self.started))
    }
}

impl Ledger {
    pub fn shared_state(&self) -> SharedState {
        let blockers = self.blockers().map(|blocker| SharedBlocker {
            key: blocker.key.clone(),
            gate: blocker.gate.clone(),
            claim: blocker.claim.clone(),
            current: blocker.current,
            survived: blocker.history.repaired && !blocker.history.design_passed,
            correction: (self.invalid_fails.get(blocker.gate))
                .filter(|_| *blocker.key == InvalidAnswer::key(blocker.gate))
                .cloned(),
        });
        // Passing on an imported escalation would outlast its author's `resume`.
        let own = self.escalations.iter().filter(|escalation| !escalation.imported).cloned();
        let round = &self.round;
        SharedState {
            spent_cycles: self.spent_cycles,
            used: self.used(),
            blockers: blockers.collect(),
            escalations: own.chain(self.design_cap()).collect(),
            round: (round.target.clone()).map(|target| SharedRound {
                number: round.number,
                target,
                started: round.started,
            }),
        }
    }

    /// For the ledger that takes this one's place, in this clone: imported escalations go too.
    pub fn legacy(&self) -> SharedState {
        let escalations = self.escalations.iter().cloned().chain(self.design_cap()).collect();
        SharedState { escalations, used: self.used_since_resume(), ..self.shared_state() }
    }

    /// A design cap that is reached travels as an escalation.
    pub(super) fn design_cap(&self) -> Option<Escalation> {
        let origin = || Digest::of_json(&(&self.id, "design cap", self.designs.len()));
        let escalation = || Escalation::new("the design reviews reached their cap", origin());
        self.design_cap_reached().then(escalation)
    }

    /// `None` unless the gates are clear. It names the newest head that the review stands for.
    pub fn clearance(&self) -> Option<Clearance> {
        let round = &self.round;
        let target = round.kept.as_ref().or(round.target.as_ref());
        let passes = self.verifications.values().filter(|verification| verification.passed);
        let verdicts = self.required_gates().filter_map(|gate| round.verdicts.get(gate));
        Some(Clearance {
            change: self.change().clone(),
            target: target.filter(|_| self.state == State::GatesClear)?.clone(),
            policy: self.rules.digest.clone(),
            security: round.security.clone(),
            // Who reviewed is a command line, which may hold a local path.
            verdicts: verdicts
                .map(|it| Record {
                    usage: super::Usage { by: None, ..it.usage.clone() },
                    ..it.clone()
                })
                .collect(),
            dismissals: self.standing_dismissals().cloned().collect(),
            verifications: passes.map(|pass| Verification { log: None, ..pass.clone() }).collect(),
            resumed: self.resumed.iter().cloned().collect(),
            tests: self.proven_tests().cloned().collect(),
            skips: self.skips().cloned().collect(),
        })
    }

    /// Whether anything was done here, rather than only taken from other ledgers.
    pub fn holds_own_work(&self) -> bool {
        !self.permits.is_empty()
            || (self.skips().next().is_some() && self.round.clearances.is_empty())
            || !self.repairs.is_empty()
            || !self.attempts.all.is_empty()
            || self.escalations.iter().any(|escalation| !escalation.imported)
    }

    /// Whether this head's verdicts are another's word. Signing them would make them outlast that
    /// signer's removal.
    pub fn is_cleared_by_import(&self) -> bool {
        !self.round.clearances.is_empty() && self.round.permits.is_empty()
    }

    pub(super) fn take_import(&mut self, import: Import, stamp: &Stamp) -> Result<(), Misfit> {
        self.spent_cycles = self.spent_cycles.max(import.spent_cycles);
        if let Some(round) = import.round {
            self.seen.insert(round.origin());
            self.start_imported_round(round.number, round.target, stamp)?;
            self.round.started = round.started;
        }
        import.blockers.into_iter().for_each(|blocker| self.take_blocker(blocker));
        self.seen.extend(import.escalations.iter().map(|escalation| escalation.origin.clone()));
        self.escalations.extend(import.escalations);
        if let Some(head) = self.newest().map(|target| target.head.clone()) {
            self.note_head_with_edits(&head);
        }
        self.drop_proofs_without_tests();
        Ok(())
    }

    fn take_blocker(&mut self, blocker: SharedBlocker) {
        let copy = self.withheld_copy_of(&blocker).cloned();
        let SharedBlocker { key, gate, mut claim, mut current, survived, correction } = blocker;
        if let Some(correction) = correction.filter(|_| self.owed_correction(&gate).is_none()) {
            self.invalid_fails.insert(gate.clone(), correction);
        }
        self.seen.insert(claim.origin.clone());
        self.round.cut_short |= current;
        let (number, head) = (self.round.number, self.head().cloned());
        if let Some(copy) = copy.and_then(|key| self.keys.get_mut(&key)) {
            current |= copy.claims[&gate].round == number;
            copy.close(&gate);
        }
        let held = self.open_claim(&key, &gate).cloned();
        let under_way = self.unspent_permits().find(|it| it.gate == gate && held.is_none());
        let unbriefed = under_way.map(|permit| (permit.token.clone(), key.clone()));
        self.round.unbriefed.extend(unbriefed);
        let (raised_on, origin) = (claim.head.clone(), claim.origin.clone());
        let earlier = self.keys.get(&key).and_then(|it| it.claims.get(&gate));
        claim.strikes = claim.strikes.max(earlier.map_or(0, |earlier| earlier.strikes));
        claim.round = if current { number } else { 0 };
        claim.open = true;
        let claim = match held {
            // An open claim at this round's head is never traded for one about another head.
            Some(held) if !current && Some(&held.head) == head.as_ref() => {
                self.with_stricter_findings(&gate, held, claim)
            }
            Some(held) => self.with_stricter_findings(&gate, claim, held),
            None => claim,
        };
        let history = self.raise(key, &gate, &raised_on);
        history.repaired |= survived;
        history.first_origin.get_or_insert(origin);
        history.claims.insert(gate, claim);
    }

    /// Only one of two claims on a key is kept, and no dismissal of it may hide the other's findings.
    fn with_stricter_findings(&self, gate: &GateName, mut kept: Claim, other: Claim) -> Claim {
        let counts = |finding: &Finding| !self.is_covered(gate, finding);
        let worst = kept.findings.iter().filter(|it| counts(it)).map(|it| it.severity).max();
        let stricter =
            other.findings.into_iter().filter(|it| counts(it) && Some(it.severity) > worst);
        kept.findings.extend(stricter);
        kept
    }

    pub(super) fn take_clearance(
        &mut self,
        clearance: Clearance,
        signer: &str,
        stamp: &Stamp,
    ) -> Result<(), Misfit> {
        let digest = Digest::of_json(&clearance);
        self.take_tests(clearance.tests.clone());
        let Clearance {
            target, security, verdicts, dismissals, verifications, resumed, skips, ..
        } = clearance;
        for pass in verifications {
            // A failure seen here stands until it is run again here.
            self.verifications.entry((pass.tree.clone(), pass.command.clone())).or_insert(pass);
        }
        if self.holds_clear(&target.head, &target.base) {
            self.round.clearances.insert(digest);
            self.note_head(&target.head);
            self.take_decisions(resumed, dismissals, stamp);
            return Ok(());
        }

        let head = target.head.clone();
        // What was taken or required for this very head holds in its new round too.
        let is_same = self.round.target.as_ref().is_some_and(|it| it.is_same(&target));
        let mut taken = std::mem::take(&mut self.round.clearances);
        taken.retain(|_| is_same);
        taken.insert(digest);
        let security = self.round.security.take_if(|it| is_same && it.required).or(security);
        self.start_imported_round(0, target, stamp)?;
        self.round.clearances = taken;
        self.round.security_is_required = security.as_ref().is_some_and(|it| it.required);
        self.round.security = security;
        for skip in skips {
            self.apply(super::Event::GateSkipped { skip }, stamp)?;
        }
        self.take_decisions(resumed, dismissals, stamp);
        let round = self.round.number;
        for key in &self.live {
            let history = self.keys.get_mut(key).expect("a live key has a history");
            history.heads.retain(|_, heads| heads.contains(&head));
            for (gate, claim) in &mut history.claims {
                claim.open = history.heads.contains_key(gate);
                if claim.open {
                    (claim.round, claim.head) = (round, head.clone());
                }
            }
        }
        for mut record in verdicts {
            record.resolved_this_round.clear();
            record.usage.by = Some(format!("the clearance of {signer}"));
            self.take_record(Record { round, ..record })?;
        }
        Ok(())
    }

    /// What people decided in the clone that signed a clearance.
    fn take_decisions(&mut self, resumed: Vec<Digest>, dismissals: Vec<Dismissal>, stamp: &Stamp) {
        self.escalations.retain(|escalation| !resumed.contains(&escalation.origin));
        self.seen.extend(resumed.iter().cloned());
        self.resumed.extend(resumed);
        let renamed: Vec<_> = dismissals.iter().flat_map(|it| self.under_own_keys(it)).collect();
        for dismissal in dismissals.into_iter().chain(renamed) {
            if !self.holds_dismissal(&dismissal) {
                self.decisions.push((
                    stamp.clone(),
                    super::Event::BlockerDismissed { dismissal: dismissal.clone() },
                ));
                self.take_dismissal(dismissal);
            }
        }
    }

    fn start_imported_round(
        &mut self,
        at_least: u32,
        target: Target,
        stamp: &Stamp,
    ) -> Result<(), Misfit> {
        let number = at_least.max(self.round.number + u32::from(self.head().is_some()));
        let lapsed = self.lapsing(&target.footprint);
        self.start_round(number, target, Cause::Import, stamp);
        self.lapse(lapsed)
    }
}
