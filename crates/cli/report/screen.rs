//! A report as text that fits a screen.

use std::time::Duration;

use anstyle::Style;
use git_gate_core::formats::Verdict;
use git_gate_core::id::GateName;
use git_gate_core::ledger::{Kind, Ledger, Record};
use git_gate_core::machine::State;
use git_gate_core::text;
use git_gate_flow::project::Source;
use git_gate_flow::report::{Conclusion, Outcome, Outside, Report, Verified, VerifiedStatus};
use git_gate_flow::steps::{handoff, metrics};
use git_gate_repo::files;

use super::{duration, findings};
use crate::ui::{BAD, BOLD, DIM, GOOD, HINT, WARN};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Long lists and explanations are cut.
    Screen,
    Full,
    /// As `Screen`, but an escalated change gets its handoff.
    Handoff,
}

pub fn screen(report: &Report, detail: Detail) -> String {
    let ledger = &report.ledger;
    let found = match detail {
        Detail::Handoff if ledger.state == State::EscalateHuman => {
            vec![handoff(ledger).trim_end().to_owned()]
        }
        _ => findings::blockers(ledger, detail),
    };
    let blocks = [
        heading(report),
        ledger
            .rules
            .gates
            .keys()
            .map(|gate| gate_line(report, gate))
            .chain(checks(report))
            .collect(),
        found,
        findings::design_objections(ledger, detail),
        findings::advisories(ledger, detail),
        findings::decisions(ledger),
        report.outside.iter().flat_map(outside).collect(),
        footnotes(report),
        ending(report),
    ];
    let blocks = blocks.iter().filter(|block| !block.is_empty()).map(|block| block.join("\n"));
    blocks.collect::<Vec<_>>().join("\n\n")
}

fn heading(report: &Report) -> Vec<String> {
    let Ledger { identity, generation, rules, .. } = &report.ledger;
    let head = report.head.as_ref().map(|head| format!(" at {}", head.short())).unwrap_or_default();
    let (change, base) =
        (text::line(&identity.change.to_string()), text::line(identity.base.as_str()));
    vec![
        format!(
            "{BOLD}{change}{BOLD:#}{head} into {base}, round {}: {}",
            generation.number, report.ledger.state
        ),
        format!("{DIM}policy: {} ({}){DIM:#}", text::line(&rules.source), rules.digest.short()),
    ]
}

fn row(style: Style, name: &str, word: &str, rest: &str) -> String {
    let line = format!("  {:<18} {style}{word:<7}{style:#} {rest}", text::line(name));
    line.trim_end().to_owned()
}

fn gate_line(report: &Report, gate: &GateName) -> String {
    let ledger = &report.ledger;
    let (style, word, rest) = match ledger.generation.verdicts.get(gate) {
        Some(record) if record.effective_verdict == Verdict::Pass => {
            (GOOD, "PASS", verdict(record))
        }
        Some(record) if ledger.blockers().any(|it| it.gate == gate) => {
            (BAD, "FAIL", verdict(record))
        }
        Some(record) => (WARN, "FAIL", format!("dismissed; {}", verdict(record))),
        None if report.errors.iter().any(|it| it.task == gate.as_str()) => {
            (BAD, "ERROR", "no verdict".into())
        }
        None if !ledger.required_gates().any(|it| it == gate) => {
            (DIM, "waived", "no security trigger matches".into())
        }
        None if ledger.state == State::Review => (WARN, "owed", ledger.scope(gate).to_string()),
        None if ledger.blockers().any(|it| it.gate == gate) => {
            (BAD, "FAIL", "its earlier blockers stand".into())
        }
        None => (DIM, "not run", String::new()),
    };
    row(style, gate.as_str(), word, &rest)
}

fn verdict(record: &Record) -> String {
    let (demoted, usage) = (record.demoted_to_advisory.len(), &record.usage);
    let facts = [
        Some(format!("round {}", record.round)),
        Some(record.scope_mode.to_string()),
        (demoted > 0).then(|| format!("{demoted} demoted")),
        usage.duration_ms.map(|ms| duration(Duration::from_millis(ms))),
        usage.cost_usd.map(|cost| format!("${cost:.2}")),
        usage.by.as_deref().map(|by| format!("{DIM}{}{DIM:#}", text::clip(&text::line(by), 50))),
    ];
    text::list(facts.into_iter().flatten())
}

fn checks(report: &Report) -> Vec<String> {
    let verified = |Verified { name, status, log, duration_ms }: &Verified| {
        let (style, word) = match status {
            VerifiedStatus::Passed => (GOOD, "passed"),
            VerifiedStatus::Failed => (BAD, "FAILED"),
            VerifiedStatus::Owed => (WARN, "owed"),
        };
        let took = duration_ms.map(|ms| duration(Duration::from_millis(ms)));
        let log =
            log.as_ref().map(|log| format!("{DIM}{}{DIM:#}", text::terminal(&files::word(log))));
        row(style, &format!("verify {name}"), word, &text::list(took.into_iter().chain(log)))
    };
    let ci = report.ci.iter().map(|ci| {
        let style = if ci.is_green() {
            GOOD
        } else if ci.failed.is_empty() {
            WARN
        } else {
            BAD
        };
        row(style, "CI", &ci.to_string(), "")
    });
    report.verification.iter().map(verified).chain(ci).collect()
}

fn outside(outside: &Outside) -> Vec<String> {
    let path = |path| text::terminal(&files::word(path));
    let steps = [
        format!("{BOLD}{} is reviewed from outside{BOLD:#}, by a fresh reviewer:", outside.gate),
        format!("  worktree  {}", path(&outside.worktree)),
        format!("  prompt    {}", path(&outside.prompt)),
        format!("  result    {}", path(&outside.result)),
        "  Once the result is written, record it:".to_owned(),
    ];
    steps
        .into_iter()
        .chain(outside.commands.iter().map(|it| format!("    {}", text::terminal(it))))
        .collect()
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
    let notes = report.notes.iter().map(|note| format!("{WARN}note:{WARN:#} {}", text::line(note)));
    repairs.into_iter().chain(cost).chain(only_tools).chain(notes).collect()
}

fn ending(report: &Report) -> Vec<String> {
    let Conclusion { outcome, why, next } = &report.conclusion;
    let indented = |said: &str| text::terminal(said).replace('\n', "\n  ");
    let mut lines = Vec::new();
    for fault in &report.errors {
        lines.push(format!(
            "{BAD}error:{BAD:#} {}: {}",
            text::line(&fault.task),
            indented(&fault.refusal.message)
        ));
        lines.push(format!("{HINT}hint:{HINT:#}  {}", indented(&fault.refusal.hint)));
    }
    if *outcome == Outcome::Error && !lines.is_empty() {
        return lines;
    }
    let style = match outcome {
        Outcome::Green | Outcome::Clear | Outcome::Merged => GOOD,
        Outcome::Waiting => WARN,
        Outcome::Blocked | Outcome::Error | Outcome::Redesign | Outcome::Escalated => BAD,
    };
    let word = if report.ledger.state == State::Closed {
        "closed".to_owned()
    } else {
        text::wire_name(outcome)
    };
    lines.push(format!("{style}{word}:{style:#} {}", text::line(why)));
    lines.extend(next.command.iter().map(|command| {
        format!(
            "{HINT}next:{HINT:#} {}: {BOLD}{}{BOLD:#}",
            text::line(&next.advice),
            indented(command)
        )
    }));
    lines
}
