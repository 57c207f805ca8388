//! A report as JSON. Its fields are a public interface.

use git_gate_core::formats::Finding;
use git_gate_core::id::GateName;
use serde_json::{Value, json};

use super::{Conclusion, Outcome, Report};
use crate::steps::{handoff, metrics, with_plan};

impl Report {
    pub fn json(&self) -> Value {
        let ledger = &self.ledger;
        let Conclusion { outcome, why, next } = &self.conclusion;
        let blockers = ledger.blockers().flat_map(|blocker| {
            blocker.claim.findings.iter().map(move |it| {
                let mut entry = finding(blocker.gate, it);
                entry["strikes"] = json!(blocker.claim.strikes);
                entry
            })
        });
        let advisories = ledger.advisories().into_iter().map(|it| finding(it.gate, it.finding));
        let design = GateName::design_review();
        let objections = ledger.design_objections().into_iter().map(|it| finding(&design, it));
        let merge = match &ledger.merge {
            Some(it) => json!({
                "status": "merged", "head": it.head, "commit": it.commit,
                "by_gate": it.by_gate, "covered": it.covered,
            }),
            None if self.queued => json!({ "status": "queued" }),
            None => Value::Null,
        };
        let decisions = (ledger.decisions.iter()).map(
            |(stamp, event)| json!({ "time": stamp.time, "actor": stamp.actor, "event": event }),
        );
        let mut report = with_plan(
            ledger,
            json!({
                "outcome": outcome,
                "reason": why,
                "next_advice": next.advice,
                "url": ledger.identity.url,
                "head": self.head,
                "base": ledger.identity.base,
                "policy": { "source": ledger.rules.source, "digest": ledger.rules.digest },
                "gates": ledger.generation.verdicts.values().collect::<Vec<_>>(),
                "blockers": blockers.collect::<Vec<_>>(),
                "advisories": advisories.collect::<Vec<_>>(),
                "design_objections": objections.collect::<Vec<_>>(),
                "handoff": (*outcome == Outcome::Escalated).then(|| handoff(ledger)),
                "decisions": decisions.collect::<Vec<_>>(),
                "verification": self.verification,
                "ci": self.ci,
                "green": self.green,
                "merge": merge,
                "usage": metrics::Total::of(ledger),
                "outside": self.outside,
                "errors": self.errors,
                "notes": self.notes,
            }),
        );
        if next.command.is_some() || !ledger.state.is_open() {
            report["next_command"] = json!(next.command);
        }
        if *outcome == Outcome::Error && ledger.state.is_open() {
            report["error"] =
                json!(self.errors.first().map_or_else(|| self.refusal(), |it| it.refusal.clone()));
        }
        report
    }
}

fn finding(gate: &GateName, finding: &Finding) -> Value {
    let Finding {
        component,
        title,
        severity,
        explanation,
        location,
        line,
        proof,
        reproduction,
        ..
    } = finding;
    json!({
        "component": component, "gate": gate, "title": title,
        "severity": severity, "explanation": explanation, "location": location,
        "line": line, "proof": proof, "reproduction": reproduction,
    })
}
