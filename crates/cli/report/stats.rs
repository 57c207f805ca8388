//! The screen of `git gate stats`.

use std::time::Duration;

use git_gate_core::stats::{ReviewerStats, Stats};
use git_gate_core::text::{self, count};

use super::layout::{blocks, duration, wrap};
use crate::ui::BOLD;

pub fn stats(stats: &Stats) -> String {
    if stats.changes == 0 {
        return "There is no change to count. Run `git gate` on a branch to start one.".to_owned();
    }
    let cost = |it: &ReviewerStats| {
        let tokens = it
            .input_tokens
            .or(it.output_tokens)
            .map(|_| format!("{}/{}", thousands(it.input_tokens), thousands(it.output_tokens)));
        [
            it.runs.to_string(),
            it.errors.to_string(),
            time(it.duration_ms),
            tokens.unwrap_or("-".into()),
            it.cost_usd.map_or("-".into(), |cost| format!("${cost:.2}")),
        ]
    };
    let found = |it: &ReviewerStats| {
        [it.raised, it.proven, it.not_reproduced, it.dismissed, it.fixed, it.found_alone]
            .map(|n| n.to_string())
    };
    let raisers: Vec<_> = stats.reviewers.iter().filter(|it| it.raised > 0).collect();
    let titles = ["raised", "proven", "not reproduced", "dismissed", "fixed", "alone"];
    let alone = (!raisers.is_empty())
        .then(|| "\"alone\" counts those that no other gate found.".to_owned());
    blocks([
        overall(stats),
        table(
            "Cost",
            ["runs", "errors", "time", "tokens in/out", "cost"],
            &stats.reviewers.iter().collect::<Vec<_>>(),
            cost,
        ),
        table("Blockers", titles, &raisers, found).into_iter().chain(alone).collect(),
    ])
}

fn overall(stats: &Stats) -> Vec<String> {
    let Stats { changes, landed, landed_without_a_person: alone, .. } = stats;
    let mut lines =
        vec![format!("{BOLD}{landed} of {} landed.{BOLD:#}", count(*changes, "change"))];
    if let (Some(share), Some(rounds), Some(taken)) =
        (stats.share_without_a_person, stats.median_rounds, stats.median_time_to_land_ms)
    {
        lines.push(format!("{alone} of those needed no person ({:.0}%).", share * 100.0));
        lines.push(format!(
            "The median is {}, and {} to land.",
            count(rounds as usize, "round"),
            time(taken)
        ));
    }
    let flaky = stats.flaky_steps.iter().map(|(name, n)| format!("{} ({n})", text::line(name)));
    lines
        .extend((flaky.len() > 0).then(|| wrap(&format!("Flaky steps: {}", text::list(flaky)), 2)));
    lines
}

/// A gate's name has a line of its own, above its models, so that the figures fit 80 columns.
fn table<const N: usize>(
    title: &str,
    titles: [&str; N],
    rows: &[&ReviewerStats],
    figures: impl Fn(&ReviewerStats) -> [String; N],
) -> Vec<String> {
    let name = |it: &ReviewerStats| format!("    {}", text::clip(&text::line(&it.model), 21));
    let Some(names) = rows.iter().map(|it| name(it).chars().count()).max() else { return vec![] };
    let width =
        |n: usize| rows.iter().map(|it| figures(it)[n].len()).fold(titles[n].len(), usize::max);
    let line = |name: &str, cells: [String; N]| {
        let cells = cells.iter().enumerate().map(|(n, cell)| format!("  {cell:>0$}", width(n)));
        format!("{name:0$}{1}", names.max(title.len()), cells.collect::<String>())
    };
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}", line(title, titles.map(str::to_owned)))];
    for of_gate in rows.chunk_by(|a, b| a.gate == b.gate) {
        lines.push(format!("  {}", of_gate[0].gate));
        lines.extend(of_gate.iter().map(|it| line(&name(it), figures(it))));
    }
    lines
}

fn time(milliseconds: u64) -> String {
    duration(Duration::from_millis(milliseconds))
}

fn thousands(tokens: Option<u64>) -> String {
    match tokens.unwrap_or(0) {
        few @ 0..10_000 => few.to_string(),
        many => format!("{}k", many / 1000),
    }
}
