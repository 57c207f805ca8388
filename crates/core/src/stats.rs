//! What each agent has cost and found, and how changes have landed, over many ledgers.

mod blockers;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use self::blockers::Raised;
use crate::ledger::{Call, Entry, Event, Ledger};
use crate::machine::State;

/// Who gave a review that the ledger does not put a name to.
const UNKNOWN: &str = "unknown";

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Stats {
    /// One for each gate and model. The implementer and the planner are here too.
    pub reviewers: Vec<ReviewerStats>,
    pub changes: usize,
    pub landed: usize,
    /// Landed through clear gates, with no dismissal, escalation, approval or skip by a person.
    pub landed_without_a_person: usize,
    /// That number as a share of `landed`, from 0 to 1.
    pub share_without_a_person: Option<f64>,
    /// The median rounds of the changes that landed.
    pub median_rounds: Option<u32>,
    /// From a change's first run to its merge.
    pub median_time_to_land_ms: Option<u64>,
    /// How often each step passed on a tree on which it had failed.
    pub flaky_steps: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct ReviewerStats {
    /// A gate's name, `implementer` or `planner`.
    pub gate: String,
    /// The preset and its model, the API's model, or the command.
    pub model: String,
    pub runs: usize,
    /// The runs that gave no result.
    pub errors: usize,
    pub duration_ms: u64,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// A blocker counts once in a change, for the model that raised it first.
    pub raised: usize,
    pub proven: usize,
    pub not_reproduced: usize,
    pub dismissed: usize,
    pub fixed: usize,
    /// No other gate had a finding on the same key.
    pub found_alone: usize,
}

/// Adds ledgers up, one at a time, so that no more than one need be in memory.
#[derive(Default)]
pub struct Counter {
    stats: Stats,
    reviewers: BTreeMap<(String, String), ReviewerStats>,
    rounds: Vec<u32>,
    times_to_land: Vec<u64>,
}

impl Counter {
    /// `entries` are all those of `ledger`.
    pub fn add(&mut self, ledger: &Ledger, entries: &[Entry]) {
        ledger.calls.iter().for_each(|call| self.add_call(call));
        for Raised { gate, model, facts } in blockers::raised(entries) {
            let row = self.row(gate.as_str(), model);
            row.raised += 1;
            row.proven += usize::from(facts.proven);
            row.not_reproduced += usize::from(facts.not_reproduced && !facts.proven);
            row.dismissed += usize::from(facts.dismissed);
            row.fixed += usize::from(facts.fixed && !facts.dismissed);
            row.found_alone += usize::from(facts.alone);
        }
        for entry in entries {
            if let Event::VerificationRecorded { verification } = &entry.event
                && verification.flaky
            {
                *self.stats.flaky_steps.entry(verification.name.clone()).or_default() += 1;
            }
        }
        self.stats.changes += 1;
        if ledger.merge.is_some() {
            let needed_a_person = !ledger.decisions.is_empty()
                || !ledger.merged_clear
                || ledger.merge_attempt.as_ref().is_some_and(|it| !it.attested.is_empty())
                || entries.iter().any(|entry| {
                    entry.to == State::EscalateHuman
                        || matches!(&entry.event, Event::GateSkipped { skip } if skip.by.is_some())
                });
            self.stats.landed += 1;
            self.stats.landed_without_a_person += usize::from(!needed_a_person);
            self.rounds.push(ledger.round.number);
            let taken = ledger.updated.duration_since(ledger.opened).as_millis();
            self.times_to_land.push(u64::try_from(taken).unwrap_or(0));
        }
    }

    fn add_call(&mut self, Call { role, usage, failed, .. }: &Call) {
        fn sum<N: Copy + Default>(
            held: Option<N>,
            more: Option<N>,
            add: fn(N, N) -> N,
        ) -> Option<N> {
            more.map(|more| add(held.unwrap_or_default(), more)).or(held)
        }
        let row = self.row(role, usage.by.as_deref());
        row.runs += 1;
        row.errors += usize::from(*failed);
        row.duration_ms = row.duration_ms.saturating_add(usage.duration_ms.unwrap_or(0));
        row.input_tokens = sum(row.input_tokens, usage.input_tokens, u64::saturating_add);
        row.output_tokens = sum(row.output_tokens, usage.output_tokens, u64::saturating_add);
        row.cost_usd = sum(row.cost_usd, usage.cost_usd, std::ops::Add::add);
    }

    fn row(&mut self, gate: &str, model: Option<&str>) -> &mut ReviewerStats {
        let (gate, model) = (gate.to_owned(), model.unwrap_or(UNKNOWN).to_owned());
        (self.reviewers.entry((gate.clone(), model.clone()))).or_insert_with(|| ReviewerStats {
            gate,
            model,
            ..ReviewerStats::default()
        })
    }

    pub fn finish(self) -> Stats {
        let Stats { landed, landed_without_a_person, .. } = self.stats;
        Stats {
            reviewers: self.reviewers.into_values().collect(),
            share_without_a_person: (landed > 0)
                .then(|| landed_without_a_person as f64 / landed as f64),
            median_rounds: median(self.rounds),
            median_time_to_land_ms: median(self.times_to_land),
            ..self.stats
        }
    }
}

/// The median of an even number of values is the higher of the two in the middle.
fn median<N: Copy + Ord>(mut values: Vec<N>) -> Option<N> {
    values.sort_unstable();
    values.get(values.len() / 2).copied()
}
