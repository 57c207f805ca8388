//! What a person has dismissed, and which findings that covers.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Ledger};
use crate::footprint::Footprint;
use crate::formats::{Finding, Severity};
use crate::id::{Digest, GateName};
use crate::is_unset;
use crate::key::Key;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Dismissal {
    pub key: Key,
    /// Whose claims were open when it was made.
    pub gates: BTreeSet<GateName>,
    pub reason: String,
    pub by: String,
    /// The change's own lines in the key's file; `None` for a key that names no file.
    pub lines: Option<String>,
    /// What the person saw. Replay works it out for a dismissal that was stored without it.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub findings: Vec<DismissedFinding>,
    #[serde(skip)]
    pub lapsed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DismissedFinding {
    pub gate: GateName,
    pub severity: Severity,
    /// `None` stands for any title. A tool's key already names one finding.
    pub title: Option<String>,
    /// The origin of the claim that had this finding.
    pub origin: Option<Digest>,
}

impl Dismissal {
    /// Whether it covers this finding on its key. A reviewer may reword a minor finding, but a
    /// serious one in other words may be another defect.
    pub fn covers(&self, gate: &GateName, finding: &Finding) -> bool {
        let is_same = |title: &String| title.trim().eq_ignore_ascii_case(finding.title.trim());
        self.findings.iter().any(|seen| {
            seen.gate == *gate
                && finding.severity <= seen.severity
                && (!finding.severity.is_serious() || seen.title.as_ref().is_none_or(is_same))
        })
    }

    pub(super) fn with_any_title(mut self) -> Self {
        self.findings.iter_mut().for_each(|finding| finding.title = None);
        self
    }

    pub(super) fn lines_of(key: &Key, footprint: &Footprint) -> Option<String> {
        footprint.lines_in(footprint.file_of(key)?).map(str::to_owned)
    }

    fn survives(&self, footprint: &Footprint) -> bool {
        self.lines.is_some() && self.lines == Self::lines_of(&self.key, footprint)
    }
}

impl Ledger {
    pub fn standing_dismissals(&self) -> impl Iterator<Item = &Dismissal> {
        self.dismissals.iter().filter(|dismissal| !dismissal.lapsed)
    }

    /// Whether a dismissal stands for the gate's key, and all that the gate holds open there is covered.
    pub fn is_dismissed(&self, key: &Key, gate: &GateName) -> bool {
        let mut open = self.open_claim(key, gate).into_iter().flat_map(|claim| &claim.findings);
        self.dismissals_of(key).any(|dismissal| dismissal.gates.contains(gate))
            && open.all(|finding| self.is_covered(gate, finding))
    }

    pub(super) fn is_covered(&self, gate: &GateName, finding: &Finding) -> bool {
        self.dismissals_of(&finding.key).any(|dismissal| dismissal.covers(gate, finding))
    }

    /// What a person sees of the gate's hold on a key: its open claim, and what its tests prove.
    pub(super) fn findings_to_dismiss(&self, key: &Key, gate: &GateName) -> Vec<DismissedFinding> {
        let claim = self.open_claim(key, gate);
        let tested = self.tests.proven.iter().filter(|test| test.is_for(key, gate));
        let findings = claim.into_iter().flat_map(|it| &it.findings);
        let seen = findings.chain(tested.map(|test| &test.finding)).map(|it| DismissedFinding {
            gate: gate.clone(),
            severity: it.severity,
            title: (self.rules.kind(gate) == Kind::Reviewer).then(|| it.title.clone()),
            origin: claim.map(|claim| claim.origin.clone()),
        });
        let mut seen: Vec<_> = seen.collect();
        seen.dedup();
        seen
    }

    /// For one that was stored without its findings, takes the severity of those that are open. Where
    /// none is, it covers no serious finding of a reviewer.
    pub(super) fn with_findings(&self, mut dismissal: Dismissal) -> Dismissal {
        if !dismissal.findings.is_empty() {
            return dismissal;
        }
        for gate in &dismissal.gates {
            let severity = match self.rules.kind(gate) {
                Kind::Tool => Severity::Critical,
                Kind::Reviewer => Severity::Medium,
            };
            let mut seen = self.findings_to_dismiss(&dismissal.key, gate);
            if seen.is_empty() {
                seen.push(DismissedFinding {
                    gate: gate.clone(),
                    severity,
                    title: None,
                    origin: None,
                });
            }
            dismissal.findings.extend(seen);
        }
        dismissal.with_any_title()
    }

    pub(super) fn holds_dismissal(&self, dismissal: &Dismissal) -> bool {
        self.dismissals_of(&dismissal.key).any(|held| match dismissal.findings.is_empty() {
            true => Dismissal { findings: Vec::new(), ..held.clone() } == *dismissal,
            false => held == dismissal,
        })
    }

    fn dismissals_of(&self, key: &Key) -> impl Iterator<Item = &Dismissal> {
        self.standing.get(key).into_iter().flatten().map(|index| &self.dismissals[*index])
    }

    /// Where the dismissals are that a round with this footprint ends.
    pub(super) fn lapsing(&self, footprint: &Footprint) -> Vec<usize> {
        let standing = self.standing.values().flatten().copied();
        standing.filter(|index| !self.dismissals[*index].survives(footprint)).collect()
    }
}
