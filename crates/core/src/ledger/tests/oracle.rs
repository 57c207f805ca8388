//! A second account of a ledger, kept from what was asked and written, to hold the first against.

use super::change::FILES;
use super::*;
use crate::formats::Finding;
use crate::formats::{ReviewResult, Severity};

type Claimed = (GateName, Key);

#[derive(Default)]
pub struct Oracle {
    rules: Option<Rules>,
    target: Option<Target>,
    /// Counts rounds, in its own way.
    round: u32,
    /// The definition that each was issued under.
    permits: BTreeMap<Token, Option<Gate>>,
    gates: BTreeMap<Token, GateName>,
    started: BTreeSet<Token>,
    /// Handed in, and not recorded.
    submitted: BTreeMap<Token, ReviewResult>,
    /// The definition under which each gate has passed judgement on `target`.
    judged: BTreeMap<GateName, Option<Gate>>,
    /// Each skipped gate, and whether a person skipped it.
    skipped: BTreeMap<GateName, bool>,
    waived: bool,
    never_waived: bool,
    /// Blockers that no scope could demote: the round that last raised each, and its heads.
    owed: BTreeMap<Claimed, (u32, BTreeSet<CommitId>)>,
    /// Their findings.
    said: BTreeMap<Claimed, Vec<Finding>>,
    /// The lines on which each gate gave a FAIL in no valid result, until it has a verdict.
    uncorrected: BTreeMap<GateName, Target>,
    dismissed: Vec<Dismissal>,
    spent: u32,
    granted: u32,
    /// Every head that the change has had.
    heads: Vec<Target>,
    /// Those that it got when its parent landed.
    pub restacked: Vec<Target>,
}

impl Oracle {
    pub fn check(&mut self, change: &Change) {
        change.written.iter().for_each(|entry| self.note(&entry.event, change));
        if !self.heads.contains(&change.live) {
            self.heads.push(change.live.clone());
        }
        assert_eq!(change.spent_cycles, self.spent);
        for token in self.submitted.keys().filter(|token| self.blocks(token)) {
            assert!(change.permits[token].result().is_some(), "the blockers of {token} are lost");
        }
        for (gate, key) in self.owed.keys().filter(|claimed| self.counts(claimed)) {
            let is_open = change.blockers().any(|it| it.key == key && it.gate == gate);
            assert!(is_open, "the blocker of {gate} on {key} is lost");
        }
        if change.state == GatesClear {
            self.check_clear(change);
        }
    }

    fn check_clear(&self, change: &Change) {
        assert_eq!((&*change.open(), &*change.missing()), ("", ""));
        assert!(!self.submitted.keys().any(|token| self.blocks(token)));
        let (rules, reviewed) = (self.rules(), self.target.as_ref().unwrap());
        for (name, gate) in &rules.gates {
            let waived = name.is_security() && self.waived && !self.never_waived;
            let is_judged = self.judged.get(name) == Some(&Some(gate.clone()));
            assert!(waived || is_judged || self.skipped.contains_key(name), "{name} is owed");
        }
        let cleared = self.heads.iter().filter(|it| change.holds_clear(&it.head, &it.base));
        for target in cleared.chain([&change.clearance().unwrap().target]) {
            let is_rebase =
                rules.on_rebase == crate::policy::OnRebase::Keep && target.base == reviewed.base;
            let is_kept = (is_rebase || self.restacked.contains(target))
                && target.footprint == reviewed.footprint;
            let is_kept = is_kept && change.skips_by_people().next().is_none();
            assert!(target == reviewed || is_kept, "{} was never reviewed", target.head);
        }
    }

    fn rules(&self) -> &Rules {
        self.rules.as_ref().unwrap()
    }

    fn is_dismissed(&self, gate: &GateName, finding: &Finding) -> bool {
        let on_key = self.dismissed.iter().filter(|it| it.key == finding.key);
        on_key.flat_map(|it| &it.findings).any(|seen| {
            let is_same = seen.title.as_ref().is_none_or(|title| *title == finding.title);
            (seen.gate == *gate && seen.severity >= finding.severity)
                && (is_same || finding.severity < Severity::High)
        })
    }

    fn finding_counts(&self, gate: &GateName, finding: &Finding) -> bool {
        finding.blocks()
            && self.rules().gates.contains_key(gate)
            && !self.is_dismissed(gate, finding)
    }

    fn counts(&self, claimed: &Claimed) -> bool {
        self.said[claimed].iter().any(|finding| self.finding_counts(&claimed.0, finding))
    }

    fn blocks(&self, token: &Token) -> bool {
        let ReviewResult { gate, findings, .. } = &self.submitted[token];
        findings.iter().any(|finding| self.finding_counts(gate, finding))
    }

    fn note(&mut self, event: &Event, change: &Change) {
        match event.clone() {
            Event::Opened { rules, .. } | Event::PolicyChanged { rules, .. } => {
                (self.rules, self.waived) = (Some(rules), false);
                self.skipped.retain(|_, by_a_person| *by_a_person);
            }
            Event::GateSkipped { skip: Skip { gate, by, .. } } => {
                assert!(gate.as_str() != TOOL && (by.is_some() || !gate.is_security()));
                let is_open = |it: &Claimed| it.0 == gate && self.counts(it);
                assert!(!self.owed.keys().any(is_open), "a skip hides a blocker");
                self.skipped.insert(gate, by.is_some());
            }
            Event::RoundStarted { target, .. } => self.start(target),
            Event::SecurityDecided { decision } => {
                self.waived |= !decision.required;
                self.never_waived |= decision.required;
            }
            Event::PermitIssued { token, gate, .. } => {
                self.never_waived |= gate.is_security();
                let definition = change.asked_under.gates.get(&gate).cloned();
                self.gates.insert(token.clone(), gate);
                self.permits.insert(token, definition);
            }
            Event::PermitStarted { token, .. } => drop(self.started.insert(token)),
            Event::PermitCompleted { token, result, .. } => {
                let is_tool = self.rules().kind(&result.gate) == crate::ledger::Kind::Tool;
                assert!(!is_tool || self.started.contains(&token), "a tool's verdict was typed in");
                self.submitted.insert(token, (*result).clone());
            }
            Event::GateRecorded { token, record } => self.record(&token, &record),
            Event::RepairRecorded { repair } if repair.spent_cycle => {
                self.spent += 1;
                assert!(
                    self.spent <= self.rules().max_repair_cycles + self.granted,
                    "over the cap"
                );
            }
            Event::RepairRecorded { .. } => {
                let mut current = self.owed.iter().filter(|(_, (round, _))| *round == self.round);
                let is_reviewers = |gate: &GateName| [CODE, SECURITY].contains(&gate.as_str());
                assert!(
                    !current.any(|(it, _)| self.counts(it) && is_reviewers(&it.0)),
                    "it was free"
                );
            }
            Event::Resumed { granted, .. } => self.granted += granted,
            Event::BlockerDismissed { dismissal } => {
                self.uncorrected.retain(|gate, _| InvalidAnswer::key(gate) != dismissal.key);
                self.dismissed.push(dismissal);
            }
            Event::PermitCancelled { token, invalid_fail: Some(_), .. } => {
                self.uncorrected.insert(self.gates[&token].clone(), self.target.clone().unwrap());
            }
            Event::Imported { import } => {
                self.spent = self.spent.max(import.spent_cycles);
                import.round.into_iter().for_each(|round| self.start(round.target));
                for blocker in import.blockers {
                    let claimed = (blocker.gate, blocker.key);
                    // The worst finding of two claims on one key must be kept.
                    let held =
                        self.said.remove(&claimed).filter(|_| self.owed.contains_key(&claimed));
                    let both = held.into_iter().flatten().chain(blocker.claim.findings);
                    let worst = both
                        .filter(|it| !self.is_dismissed(&claimed.0, it))
                        .map(|it| it.severity)
                        .max();
                    let kept =
                        change.claim(claimed.1.as_str(), claimed.0.as_str()).findings.clone();
                    assert!(
                        kept.iter().map(|it| it.severity).max() >= worst,
                        "{} is lowered",
                        claimed.1
                    );
                    self.said.insert(claimed.clone(), kept);
                    let owed = self.owed.entry(claimed).or_default();
                    owed.0 = if blocker.current { self.round } else { owed.0 };
                    owed.1.insert(blocker.claim.head);
                }
            }
            Event::ClearanceImported { clearance, .. } => self.clear(clearance),
            _ => {}
        }
    }

    fn start(&mut self, target: Target) {
        assert!(!self.submitted.keys().any(|token| self.blocks(token)), "a FAIL was superseded");
        let is_first = self.target.is_none();
        self.dismissed.retain(|dismissal| {
            let lines = Dismissal::lines_of(&dismissal.key, &target.footprint);
            is_first || (lines.is_some() && lines == dismissal.lines)
        });
        self.submitted.clear();
        self.judged.clear();
        self.skipped.clear();
        self.round += 1;
        (self.target, self.waived, self.never_waived) = (Some(target), false, false);
    }

    fn record(&mut self, token: &Token, record: &Record) {
        let ReviewResult { gate, findings, .. } = self.submitted.remove(token).unwrap();
        self.judged.insert(gate.clone(), self.permits[token].clone());
        let failed_on = self.uncorrected.remove(&gate);
        if failed_on.is_some_and(|it| it.footprint == self.target.as_ref().unwrap().footprint) {
            let kept = findings.iter().find(|it| it.blocks() && it.key == key("a.rs:f"));
            let is_dismissed = self.is_dismissed(&gate, kept.expect("the FAIL is forgotten"));
            assert!(is_dismissed || record.effective_verdict == Fail, "the FAIL is demoted");
        }
        let counted: Vec<_> =
            findings.iter().filter(|it| it.blocks() && !self.is_dismissed(&gate, it)).collect();
        let raises = |key: &Key| counted.iter().any(|it| it.key == *key);
        self.owed
            .retain(|(by, key), (round, _)| *by != gate || *round == self.round || raises(key));
        for finding in &counted {
            let claimed = (gate.clone(), finding.key.clone());
            let stands = finding.regression
                || finding.severity >= Severity::High
                || !FILES.iter().any(|file| finding.key.as_str().starts_with(file))
                || record.scope_mode == Scope::FullAuthority
                || self.owed.contains_key(&claimed);
            if stands {
                let on_key = findings.iter().filter(|it| it.key == finding.key);
                self.said.insert(claimed.clone(), on_key.cloned().collect());
                let owed = self.owed.entry(claimed).or_default();
                owed.0 = self.round;
                owed.1.insert(self.target.as_ref().unwrap().head.clone());
            }
        }
    }

    fn clear(&mut self, clearance: Clearance) {
        assert_eq!(clearance.policy, self.rules().digest);
        self.owed.retain(|_, (_, heads)| heads.contains(&clearance.target.head));
        self.start(clearance.target);
        self.uncorrected.clear();
        self.waived = clearance.security.is_some_and(|decision| !decision.required);
        self.dismissed.extend(clearance.dismissals);
        self.skipped.extend(clearance.skips.into_iter().map(|it| (it.gate, it.by.is_some())));
        for Record { gate, .. } in clearance.verdicts {
            self.judged.insert(gate.clone(), self.rules().gates.get(&gate).cloned());
        }
    }
}
