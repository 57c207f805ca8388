//! What verdicts and dismissals do to the claims.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Misfit;
use crate::formats::{Finding, Verdict};
use crate::id::{CommitId, Digest, GateName, Token};
use crate::key::Key;

use crate::ledger::keys::Advised;
use crate::ledger::{Claim, Design, Dismissal, KeyHistory, Kind, Ledger, ProvenTest, Record};

impl Ledger {
    pub(super) fn take_findings(
        &mut self,
        token: &Token,
        record: &Record,
        findings: Vec<Finding>,
    ) -> Result<(), Misfit> {
        let Record { gate, kind, round, .. } = record;
        let head = self.head().ok_or("a verdict has no head")?.clone();
        let advisories = self.advisories.entry(gate.clone()).or_default();
        // A tool says all that is still so each time. A reviewer mentions a thing once.
        if *kind == Kind::Tool {
            advisories.clear();
        }
        let mut standing: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut advised: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for finding in findings {
            let said = (finding.key.clone(), finding.title.to_lowercase());
            advisories.remove(&said);
            if finding.blocks() && record.accepted_blocking.binary_search(&said.0).is_ok() {
                standing.entry(said.0).or_default().push(finding);
            } else {
                advised.entry(said.0).or_default().push(finding);
            }
        }
        // A later round words the same thing differently, so only one round's are kept for a key:
        // the latest of those that are most severe.
        for (key, findings) in advised {
            let most = findings.iter().map(|it| it.severity).max();
            if advisories.iter().all(|(on, it)| on.0 != key || Some(it.finding.severity) <= most) {
                advisories.retain(|on, _| on.0 != key);
                advisories.extend(findings.into_iter().map(|finding| {
                    let said = (key.clone(), finding.title.to_lowercase());
                    (said, Advised { finding, head: head.clone() })
                }));
            }
        }

        for (key, findings) in standing {
            let origin = Digest::of_parts([token.as_str(), key.as_str()]);
            self.seen.insert(origin.clone());
            let (head, round) = (head.clone(), *round);
            let history = self.raise(key, gate, &head);
            if history.claims.is_empty() {
                history.first_raised = round;
            }
            // The least, so that the order in which gates record changes nothing.
            if history.first_raised == round {
                let first = history.first_origin.take().into_iter();
                history.first_origin = first.chain([origin.clone()]).min();
            }
            let strikes = history.claims.get(gate).map_or(1, |it| it.strikes.saturating_add(1));
            let claim = Claim { open: true, kind: *kind, findings, strikes, round, head, origin };
            history.claims.insert(gate.clone(), claim);
        }
        Ok(())
    }

    /// The key's history, ready for the claim that `gate` has raised on `head`.
    pub(in crate::ledger) fn raise(
        &mut self,
        key: Key,
        gate: &GateName,
        head: &CommitId,
    ) -> &mut KeyHistory {
        self.live.insert(key.clone());
        let history = self.keys.entry(key).or_default();
        history.heads.entry(gate.clone()).or_default().insert(head.clone());
        history
    }

    pub(in crate::ledger) fn take_record(&mut self, record: Record) -> Result<(), Misfit> {
        for key in &record.resolved_this_round {
            let closed = self.keys.get_mut(key).and_then(|it| it.close(&record.gate));
            closed.ok_or("a verdict closes a claim that was never made")?;
        }
        let target = self.round.target.as_ref().ok_or("a verdict has no head")?;
        self.reviewed.insert(record.gate.clone(), Arc::clone(&target.footprint));
        let reviewer = record.usage.by.clone().filter(|_| !record.usage.typed_in);
        self.last_seen.extend(reviewer.map(|by| ((record.gate.clone(), by), target.clone())));
        self.round.verdicts.insert(record.gate.clone(), record.clone());
        self.records.push(record);
        Ok(())
    }

    pub(super) fn take_design(&mut self, design: Design) -> Result<(), Misfit> {
        if let Some(token) = &design.token {
            self.consume(token)?;
        }
        self.supersede_permits(|permit| permit.subject.as_ref() == Some(&design.key));
        let history = self.keys.get_mut(&design.key).ok_or("a design is for no key")?;
        history.design_passed = design.verdict == Verdict::Pass;
        self.design_failures += u32::from(design.verdict == Verdict::Fail);
        self.designs.push(design);
        Ok(())
    }

    pub(in crate::ledger) fn take_dismissal(&mut self, dismissal: Dismissal) {
        let dismissal = self.with_findings(dismissal);
        self.round.verified.remove(&ProvenTest::name_for(&dismissal.key));
        self.standing.entry(dismissal.key.clone()).or_default().push(self.dismissals.len());
        self.dismissals.push(dismissal);
    }

    pub(in crate::ledger) fn lapse(&mut self, indexes: Vec<usize>) -> Result<(), Misfit> {
        for index in indexes {
            let dismissal = self.dismissals.get_mut(index).ok_or("no such dismissal")?;
            dismissal.lapsed = true;
            let others = self.standing.get_mut(&dismissal.key).ok_or("it has lapsed already")?;
            others.retain(|other| *other != index);
            if others.is_empty() {
                self.standing.remove(&dismissal.key);
            }
        }
        Ok(())
    }
}
