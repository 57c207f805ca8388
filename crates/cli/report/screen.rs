//! A report as text: first the result and what to do, then the evidence.

use std::time::Duration;

use git_gate_core::ledger::metrics;
use git_gate_core::ledger::{Hint, Kind, Ledger};
use git_gate_core::machine::State;
use git_gate_core::text;
use git_gate_flow::project::Source;
use git_gate_flow::report::{Conclusion, Outcome, Outside, Report};
use git_gate_repo::files;

use super::layout::{self, duration, with_command, wrap};
use super::{checks, escalation, findings};
use crate::ui::{BAD, BOLD, DIM, GOOD, HINT, WARN};

/// A longer report repeats the next command at its end, since its top may have scrolled away.
const LINES_ON_A_SCREEN: usize = 23;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Long lists are cut, and advisories show only their titles.
    Screen,
    Full,
}

pub fn screen(report: &Report, detail: Detail) -> String {
    let ledger = &report.ledger;
    let lists = [
        findings::blockers(ledger, detail),
        findings::design_objections(ledger, detail),
        escalation::edited_tests(ledger, detail),
        // An escalation shows only what the decision is about.
        match (ledger.state, detail) {
            (State::EscalateHuman, Detail::Screen) => Vec::new(),
            _ => findings::advisories(ledger, detail),
        },
    ];
    around(report, detail, lists.into())
}

/// Everything that a report says before and after its lists of findings.
pub fn around(report: &Report, detail: Detail, lists: Vec<Vec<String>>) -> String {
    let ledger = &report.ledger;
    let before = [result(report), [heading(report, detail), checks::table(report)].concat()];
    let after = [
        findings::decisions(ledger),
        report.outside.iter().flat_map(outside).collect(),
        footnotes(report),
    ];
    let body = layout::blocks(before.into_iter().chain(lists).chain(after));
    let ending = match ledger.state {
        State::EscalateHuman => escalation::answers(ledger),
        _ if body.lines().count() > LINES_ON_A_SCREEN => next(&report.conclusion.next),
        _ => Vec::new(),
    };
    layout::blocks([vec![body], ending])
}

fn result(report: &Report) -> Vec<String> {
    let Conclusion { outcome, why, next: next_step, .. } = &report.conclusion;
    let errors = report.errors.iter().flat_map(|fault| {
        let (task, refusal) = (text::line(&fault.task), &fault.refusal);
        let task = if task.is_empty() { task } else { task + ": " };
        let error = format!("{BAD}error:{BAD:#} {task}{}", indented(&refusal.message));
        [
            error.lines().map(|line| wrap(line, 2)).collect::<Vec<_>>().join("\n"),
            format!("{HINT}hint:{HINT:#}  {}", indented(&refusal.hint)),
        ]
    });
    if *outcome == Outcome::Error && !report.errors.is_empty() {
        return errors.collect();
    }
    let style = match outcome {
        Outcome::Green | Outcome::Clear | Outcome::Merged => GOOD,
        Outcome::Waiting => WARN,
        Outcome::Blocked | Outcome::Error | Outcome::Redesign | Outcome::Escalated => BAD,
    };
    let word = match report.ledger.state {
        State::Closed => "closed".to_owned(),
        _ => text::wire_name(outcome),
    };
    let what_to_do = match report.ledger.state {
        State::EscalateHuman => vec![escalation::question(&report.ledger)],
        _ => next(next_step),
    };
    let result = wrap(&format!("{style}{word}:{style:#} {}", text::line(why)), 2);
    [result].into_iter().chain(what_to_do).chain(errors).collect()
}

fn next(next: &Hint) -> Vec<String> {
    let advice = format!("{HINT}next:{HINT:#} {}:", text::line(&next.advice));
    let line = |it: &String| with_command(&advice, &format!("{BOLD}{}{BOLD:#}", indented(it)), 2);
    next.command.iter().map(line).collect()
}

fn indented(said: &str) -> String {
    text::terminal(said).replace('\n', "\n  ")
}

fn heading(report: &Report, detail: Detail) -> Vec<String> {
    let Ledger { identity, round, rules, .. } = &report.ledger;
    let head = report.head.as_ref().map(|head| format!(" at {}", head.short())).unwrap_or_default();
    let (change, base) =
        (text::line(&identity.change.to_string()), text::line(identity.base.as_str()));
    let number = round.number;
    let mut lines =
        vec![wrap(&format!("{BOLD}{change}{BOLD:#}{head} into {base}, round {number}"), 2)];
    // A policy that was given with --config must not pass for the default branch's.
    let is_usual = rules.source.ends_with(&format!(":{}", git_gate_core::policy::PATH))
        || rules.source == Source::Builtin.to_string();
    let source = text::line(&rules.source);
    match detail {
        Detail::Full => {
            lines.push(format!("{DIM}policy: {source} ({}){DIM:#}", rules.digest.short()))
        }
        Detail::Screen if !is_usual => lines.push(format!("{DIM}policy: {source}{DIM:#}")),
        Detail::Screen => {}
    }
    lines
}

fn outside(outside: &Outside) -> Vec<String> {
    let path = |path| text::terminal(&files::word(path));
    let steps = [
        format!("{BOLD}{} is reviewed from outside{BOLD:#}, by a fresh reviewer:", outside.gate),
        format!("  worktree  {}", path(&outside.worktree)),
        format!("  prompt    {}", path(&outside.prompt)),
        format!("  result    {}", path(&outside.result)),
    ];
    steps.into()
}

fn footnotes(report: &Report) -> Vec<String> {
    let ledger = &report.ledger;
    let inferred = ledger.repairs.last().is_some_and(|repair| repair.report.is_none());
    let repairs = (ledger.has_been_repaired() || ledger.spent_cycles > 0).then(|| {
        format!(
            "repairs: {}{}; {} of {} cycles spent",
            ledger.repairs.len(),
            if inferred { ", the last inferred from the commits" } else { "" },
            ledger.spent_cycles,
            ledger.max_cycles(),
        )
    });
    let total = metrics::Total::of(ledger);
    let cost = total.cost_usd.map(|cost| {
        format!(
            "so far: ${cost:.2} and {} in all",
            duration(Duration::from_millis(total.duration_ms))
        )
    });
    let only_tools = ledger.rules.gates.values().all(|gate| gate.kind == Kind::Tool).then(|| {
        let has_policy = ledger.rules.source != Source::Builtin.to_string();
        let how = if has_policy { "to the policy's `gates`" } else { "with `git gate init`" };
        format!("note: no reviewer is configured, so this is no code review; add one {how}")
    });
    let unpriced = &ledger.attempts.unpriced;
    let unpriced = (ledger.rules.max_cost.is_some() && !unpriced.is_empty()).then(|| {
        let agents = text::line(&text::list(unpriced));
        format!(
            "{WARN}note:{WARN:#} max_cost cannot see what {agents} used: only tokens were reported"
        )
    });
    let notes = report.notes.iter().map(|note| format!("{WARN}note:{WARN:#} {}", text::line(note)));
    repairs
        .into_iter()
        .chain(cost)
        .chain(unpriced)
        .chain(only_tools)
        .chain(notes)
        .map(|it| wrap(&it, 2))
        .collect()
}
