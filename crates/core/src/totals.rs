//! What a run of `land`, or a day, came to. It is added up one change, call or test run at a time.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Cost;
use crate::ledger::{Call, Marks, Usage};
use crate::next::Standing;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Totals {
    pub landed: usize,
    /// The landings that the implementer altered.
    pub altered: usize,
    /// The landings that passed as flaky.
    pub flaky: usize,
    pub needs_you: usize,
    /// In `land`, how long it ran. In `list`, for how long any review, repair or test was running.
    pub duration_ms: u64,
    /// The calls of reviewers, the planner and the implementer, with or without a result.
    pub model_calls: usize,
    /// What those calls reported. `None` if there were calls, and none reported a cost.
    pub cost_usd: Option<f64>,
    /// The calls that `cost_usd` leaves out.
    pub calls_of_unknown_cost: usize,
    /// The runs of verification commands. One that a batch shares counts once.
    pub test_runs: usize,
}

/// One run of a verification command. A ledger has only those that decided something of its change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestTime {
    pub ended: Timestamp,
    pub duration_ms: u64,
}

impl Default for Totals {
    fn default() -> Self {
        Self {
            landed: 0,
            altered: 0,
            flaky: 0,
            needs_you: 0,
            duration_ms: 0,
            model_calls: 0,
            cost_usd: Some(0.0),
            calls_of_unknown_cost: 0,
            test_runs: 0,
        }
    }
}

impl Totals {
    pub fn of_change(standing: Standing, marks: Marks) -> Self {
        let has_landed = standing == Standing::Landed;
        Self {
            landed: has_landed.into(),
            altered: (has_landed && marks.altered).into(),
            flaky: (has_landed && marks.flaky).into(),
            needs_you: (standing == Standing::NeedsYou).into(),
            ..Self::default()
        }
    }

    pub fn of_model_call(Usage { cost_usd, .. }: &Usage) -> Self {
        let calls_of_unknown_cost = cost_usd.is_none().into();
        Self { model_calls: 1, cost_usd: *cost_usd, calls_of_unknown_cost, ..Self::default() }
    }

    /// The totals of the calls and the test runs that ended at `since` or later.
    pub fn of_work<'a>(
        since: Timestamp,
        calls: impl Iterator<Item = &'a Call>,
        tests: &[TestTime],
    ) -> Self {
        let calls: Vec<_> = calls.filter(|it| it.time >= since).collect();
        let tests = tests.iter().filter(|it| it.ended >= since);
        let times = (calls.iter().map(|it| (it.time, it.usage.duration_ms.unwrap_or(0))))
            .chain(tests.clone().map(|it| (it.ended, it.duration_ms)));
        let models = calls.iter().filter(|it| it.is_model);
        Self {
            duration_ms: time_covered(times.collect()),
            test_runs: tests.count(),
            ..models.map(|it| Self::of_model_call(&it.usage)).sum()
        }
    }
}

/// Each piece of work is given by its end and its milliseconds. What ran side by side counts once.
fn time_covered(mut work: Vec<(Timestamp, u64)>) -> u64 {
    work.sort_unstable();
    let (mut covered, mut from) = (0u64, i64::MAX);
    for (ended, duration_ms) in work.into_iter().rev() {
        let end = ended.as_millisecond().min(from);
        from = from.min(ended.as_millisecond().saturating_sub_unsigned(duration_ms));
        covered = covered.saturating_add(end.abs_diff(from));
    }
    covered
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let model_calls = self.model_calls + other.model_calls;
        let unknown = self.calls_of_unknown_cost + other.calls_of_unknown_cost;
        let cost = Cost::reported(self.cost_usd).plus(Cost::reported(other.cost_usd));
        Self {
            landed: self.landed + other.landed,
            altered: self.altered + other.altered,
            flaky: self.flaky + other.flaky,
            needs_you: self.needs_you + other.needs_you,
            duration_ms: self.duration_ms.saturating_add(other.duration_ms),
            model_calls,
            cost_usd: (model_calls == 0 || unknown < model_calls).then(|| cost.dollars()),
            calls_of_unknown_cost: unknown,
            test_runs: self.test_runs + other.test_runs,
        }
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_cost_is_unknown_only_if_no_call_gave_one_however_the_calls_are_grouped(
            cents in vec(proptest::option::of(0..900u32), 0..8),
            split in 0..8usize,
        ) {
            let call = |cents: &Option<u32>| Totals::of_model_call(&Usage {
                cost_usd: cents.map(|it| f64::from(it) / 100.0),
                ..Usage::default()
            });
            let sum = |part: &[_]| part.iter().map(call).sum::<Totals>();
            let (first, rest) = cents.split_at(split.min(cents.len()));
            let (total, known) = (sum(rest) + sum(first), cents.iter().flatten());
            assert_eq!(total, sum(&cents));
            assert_eq!(total.calls_of_unknown_cost, cents.len() - known.clone().count());
            let is_known = cents.is_empty() || known.clone().count() > 0;
            assert_eq!(total.cost_usd, is_known.then(|| f64::from(known.sum::<u32>()) / 100.0));
        }

        #[test]
        fn each_millisecond_of_work_counts_once(work in vec((0..60i64, 0..30i64), 0..8)) {
            let busy: BTreeSet<_> = work.iter().flat_map(|(end, long)| end - long..*end).collect();
            let at = |it: &(i64, i64)| (Timestamp::from_millisecond(it.0).unwrap(), it.1 as u64);
            assert_eq!(time_covered(work.iter().map(at).collect()), busy.len() as u64);
        }
    }
}
