//! A report as JSON. Its fields are a public interface.

use git_gate_core::Refusal;
use git_gate_core::ci::Ci;
use git_gate_core::formats::{Finding, Location, Proof, ReviewerTest, Severity};
use git_gate_core::id::{BranchName, CommitId, Digest, GateName};
use git_gate_core::key::Key;
use git_gate_core::ledger::metrics::Total;
use git_gate_core::ledger::{Event, Merge, Record, Skip, WithPlan};
use git_gate_core::people::ChangeRequest;
use git_gate_review::brief::handoff;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Conclusion, Fault, Outcome, Outside, Report, Verified};

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Report")]
pub struct ReportJson<'a> {
    outcome: Outcome,
    reason: &'a str,
    next_advice: &'a str,
    url: Option<&'a str>,
    head: Option<&'a CommitId>,
    base: &'a BranchName,
    policy: PolicyEntry<'a>,
    gates: Vec<&'a Record>,
    blockers: Vec<BlockerEntry<'a>>,
    advisories: Vec<FindingEntry<'a>>,
    design_objections: Vec<FindingEntry<'a>>,
    handoff: Option<String>,
    decisions: Vec<DecisionEntry<'a>>,
    verification: &'a [Verified],
    ci: Option<&'a Ci>,
    skipped: Vec<&'a Skip>,
    change_requests: &'a [ChangeRequest],
    green: bool,
    merge: Option<MergeEntry<'a>>,
    usage: Total,
    outside: &'a [Outside],
    errors: &'a [Fault],
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Refusal>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct PolicyEntry<'a> {
    source: &'a str,
    digest: &'a Digest,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct FindingEntry<'a> {
    #[serde(rename = "component")]
    key: &'a Key,
    gate: GateName,
    title: &'a str,
    severity: &'a Severity,
    explanation: &'a str,
    location: &'a Option<Location>,
    line: &'a Option<u32>,
    proof: &'a Option<Proof>,
    reproduction: &'a Option<ReviewerTest>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct BlockerEntry<'a> {
    #[serde(flatten)]
    finding: FindingEntry<'a>,
    strikes: u32,
}

#[derive(Debug, Serialize, JsonSchema)]
struct DecisionEntry<'a> {
    #[schemars(with = "String")]
    time: Timestamp,
    actor: &'a str,
    event: &'a Event,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "status", rename_all = "lowercase")]
enum MergeEntry<'a> {
    Merged(&'a Merge),
    Queued,
}

impl Report {
    pub fn json(&self) -> WithPlan<ReportJson<'_>> {
        let ledger = &self.ledger;
        let Conclusion { outcome, why, next, .. } = &self.conclusion;
        let blockers = ledger.blockers().flat_map(|blocker| {
            blocker.claim.findings.iter().map(move |it| BlockerEntry {
                finding: FindingEntry::new(blocker.gate, it),
                strikes: blocker.claim.strikes,
            })
        });
        let advisories =
            ledger.advisories().into_iter().map(|it| FindingEntry::new(it.gate, it.finding));
        let design = GateName::design_review();
        let objections =
            ledger.design_objections().into_iter().map(|it| FindingEntry::new(&design, it));
        let decisions = (ledger.decisions.iter()).map(|(stamp, event)| DecisionEntry {
            time: stamp.time,
            actor: &stamp.actor,
            event,
        });
        let queued = self.queued.then_some(MergeEntry::Queued);
        let error = (*outcome == Outcome::Error && self.head_status.is_some())
            .then(|| self.errors.first().map_or_else(|| self.refusal(), |it| it.refusal.clone()));
        let report = ReportJson {
            outcome: *outcome,
            reason: why,
            next_advice: &next.advice,
            url: ledger.identity.url.as_deref(),
            head: self.head.as_ref(),
            base: &ledger.identity.base,
            policy: PolicyEntry { source: &ledger.rules.source, digest: &ledger.rules.digest },
            gates: ledger.round.verdicts.values().collect(),
            blockers: blockers.collect(),
            advisories: advisories.collect(),
            design_objections: objections.collect(),
            handoff: (ledger.state == git_gate_core::machine::State::EscalateHuman)
                .then(|| handoff(ledger)),
            decisions: decisions.collect(),
            verification: &self.verification,
            ci: self.ci.as_ref(),
            skipped: ledger.skips().collect(),
            change_requests: &self.change_requests,
            green: self.green,
            merge: ledger.merge.as_ref().map(MergeEntry::Merged).or(queued),
            usage: Total::of(ledger),
            outside: &self.outside,
            errors: &self.errors,
            notes: &self.notes,
            error,
        };
        ledger.with_plan(next.command.clone(), report)
    }
}

impl<'a> FindingEntry<'a> {
    pub fn new(gate: &GateName, finding: &'a Finding) -> Self {
        let Finding { key, title, severity, explanation, location, .. } = finding;
        let Finding { line, proof, reproduction, .. } = finding;
        Self {
            key,
            gate: gate.clone(),
            title,
            severity,
            explanation,
            location,
            line,
            proof,
            reproduction,
        }
    }
}
