//! What a change's reviews have found, taken and cost.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::formats::Verdict;
use crate::id::GateName;
use crate::ledger::{Ledger, Record, Usage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Total {
    /// Summed over reviewers that may have run side by side.
    pub duration_ms: u64,
    /// `None` if nobody reported one.
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
}

impl Total {
    /// The metrics of every review, design review and repair, with or without a result.
    pub fn of(ledger: &Ledger) -> Self {
        Self::sum(ledger.calls.iter().map(|call| &call.usage))
    }

    fn sum<'a>(usages: impl Iterator<Item = &'a Usage>) -> Self {
        let add =
            |a: Option<u64>, b: Option<u64>| a.map(|a| a.saturating_add(b.unwrap_or(0))).or(b);
        usages.fold(Self::default(), |total, usage| Self {
            duration_ms: total.duration_ms.saturating_add(usage.duration_ms.unwrap_or(0)),
            cost_usd: usage
                .cost_usd
                .map(|cost| cost + total.cost_usd.unwrap_or(0.0))
                .or(total.cost_usd),
            input_tokens: add(usage.input_tokens, total.input_tokens),
            output_tokens: add(usage.output_tokens, total.output_tokens),
        })
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Metrics {
    rounds: u32,
    repairs: usize,
    design_reviews: usize,
    dismissals: usize,
    advisories: usize,
    gates: BTreeMap<GateName, GateMetrics>,
    #[serde(flatten)]
    total: Total,
}

#[derive(Debug, Serialize, JsonSchema)]
struct GateMetrics {
    reviews: usize,
    failures: usize,
    blocking: usize,
    demoted: usize,
    resolved: usize,
    #[serde(flatten)]
    total: Total,
}

pub fn metrics(ledger: &Ledger) -> Metrics {
    let gates: BTreeSet<_> = ledger.records.iter().map(|record| &record.gate).collect();
    let gate = |gate: &GateName| {
        let records = || ledger.records.iter().filter(|record| record.gate == *gate);
        let count = |of: fn(&Record) -> usize| records().map(of).sum::<usize>();
        let figures = GateMetrics {
            reviews: count(|_| 1),
            failures: count(|it| usize::from(it.effective_verdict == Verdict::Fail)),
            blocking: count(|it| it.accepted_blocking.len()),
            demoted: count(|it| it.demoted_to_advisory.len()),
            resolved: count(|it| it.resolved_this_round.len()),
            total: Total::sum(records().map(|record| &record.usage)),
        };
        (gate.clone(), figures)
    };
    Metrics {
        rounds: ledger.round.number,
        repairs: ledger.repairs.len(),
        design_reviews: ledger.designs.len(),
        dismissals: ledger.dismissals.len(),
        advisories: ledger.advisories().len(),
        gates: gates.into_iter().map(gate).collect(),
        total: Total::of(ledger),
    }
}
