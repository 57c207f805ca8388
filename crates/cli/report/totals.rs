//! The last line of `land` and of `list`.

use std::time::Duration;

use git_gate_core::text::count;
use git_gate_core::totals::Totals;

use super::layout::{duration, wrap};
use crate::ui::BOLD;

pub fn totals(period: &str, totals: &Totals) -> String {
    let Totals { landed, altered, flaky, needs_you, calls_of_unknown_cost, .. } = *totals;
    let marked = [(altered, "altered"), (flaky, "flaky")].into_iter().filter(|it| it.0 > 0);
    let marked = match Vec::from_iter(marked.map(|(n, mark)| format!("{n} {mark}"))).join(", ") {
        none if none.is_empty() => none,
        some => format!(" ({some})"),
    };
    let cost = match (totals.cost_usd, calls_of_unknown_cost) {
        (None, _) => "cost unknown".to_owned(),
        (Some(cost), 0) => format!("${cost:.2}"),
        (Some(cost), calls) => format!("${cost:.2} and {} of unknown cost", count(calls, "call")),
    };
    let parts = [
        format!("{landed} landed{marked}"),
        format!("{needs_you} {} you", if needs_you == 1 { "needs" } else { "need" }),
        duration(Duration::from_millis(totals.duration_ms)),
        count(totals.model_calls, "model call"),
        cost,
        count(totals.test_runs, "test run"),
    ];
    // A line breaks only between two figures.
    let parts = parts.map(|it| it.replace(' ', "_")).join(", ");
    wrap(&format!("{BOLD}{period}:{BOLD:#} {parts}."), 2).replace('_', " ")
}
