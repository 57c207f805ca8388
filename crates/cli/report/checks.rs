//! The table in a report: a row for each gate, each verification, and CI.

use std::path::Path;
use std::time::Duration;

use anstyle::Style;
use git_gate_core::formats::Verdict;
use git_gate_core::id::GateName;
use git_gate_core::ledger::Record;
use git_gate_core::machine::State;
use git_gate_core::text;
use git_gate_flow::report::{Report, Verified, VerifiedStatus};
use git_gate_repo::files;

use super::layout::{duration, wrap};
use crate::ui::{BAD, DIM, GOOD, WARN};

const LAST_LINES: usize = 12;

pub fn table(report: &Report) -> Vec<String> {
    let gates = report.ledger.rules.gates.keys().map(|gate| gate_row(report, gate));
    let ci = report.ci.iter().map(|ci| {
        let style = match (ci.is_green(), ci.failed.is_empty()) {
            (true, _) => GOOD,
            (false, true) => WARN,
            (false, false) => BAD,
        };
        row(style, "CI", &text::line(&ci.to_string()), "")
    });
    gates.chain(report.verification.iter().flat_map(verification)).chain(ci).collect()
}

fn row(style: Style, name: &str, word: &str, rest: &str) -> String {
    let line = format!("  {:<18} {style}{word}{style:#}", text::line(name));
    let gap = 7usize.saturating_sub(word.len());
    wrap(format!("{line}{:gap$} {rest}", "").trim_end(), 29)
}

fn gate_row(report: &Report, gate: &GateName) -> String {
    let ledger = &report.ledger;
    let blocks = ledger.blockers().any(|it| it.gate == gate);
    let (style, word, rest) = match ledger.round.verdicts.get(gate) {
        Some(record) if record.effective_verdict == Verdict::Pass => {
            (GOOD, "PASS", verdict(record))
        }
        Some(record) if blocks => (BAD, "FAIL", verdict(record)),
        Some(record) => (WARN, "FAIL", format!("dismissed; {}", verdict(record))),
        None if report.errors.iter().any(|it| it.task == gate.as_str()) => {
            (BAD, "ERROR", "no verdict".into())
        }
        None if let Some(skip) = ledger.skip_of(gate) => match &skip.by {
            Some(by) => (WARN, "skipped", format!("by {}, for this head", text::line(by))),
            None => (DIM, "skipped", "by a path rule".into()),
        },
        None if !ledger.required_gates().any(|it| it == gate) => {
            (DIM, "waived", "no security trigger matches".into())
        }
        None if ledger.state == State::Review => (WARN, "pending", String::new()),
        None if blocks => (BAD, "FAIL", "its earlier blockers are still open".into()),
        None => (DIM, "not run", String::new()),
    };
    row(style, gate.as_str(), word, &rest)
}

fn verdict(record: &Record) -> String {
    let (demoted, usage) = (record.demoted_to_advisory.len(), &record.usage);
    let facts = [
        usage.typed_in.then(|| format!("{WARN}typed in{WARN:#}, not from the policy's reviewer")),
        (demoted > 0).then(|| format!("{} made advisory", text::count(demoted, "finding"))),
        usage.duration_ms.map(|ms| duration(Duration::from_millis(ms))),
        usage.cost_usd.map(|cost| format!("${cost:.2}")),
        usage.by.as_deref().map(|by| format!("{DIM}{}{DIM:#}", text::clip(&text::line(by), 50))),
    ];
    text::list(facts.into_iter().flatten())
}

fn verification(verified: &Verified) -> Vec<String> {
    let (style, word) = match verified.status {
        VerifiedStatus::Passed if verified.flaky => (WARN, "flaky"),
        VerifiedStatus::Passed => (GOOD, "passed"),
        VerifiedStatus::Failed => (BAD, "FAILED"),
        VerifiedStatus::Owed => (WARN, "pending"),
        VerifiedStatus::Skipped => (DIM, "skipped"),
    };
    let took = verified.duration_ms.map(|ms| duration(Duration::from_millis(ms)));
    let facts = [
        verified.flaky.then(|| "passed after a failure on the same tree".to_owned()),
        verified.failure.as_ref().map(|failure| failure.to_string()),
        (verified.status == VerifiedStatus::Skipped).then(|| "by a path rule".to_owned()),
        took,
    ];
    let facts = text::list(facts.into_iter().flatten());
    let mut lines = vec![row(style, &format!("verify {}", verified.name), word, &facts)];
    if let (VerifiedStatus::Failed, Some(log)) = (verified.status, &verified.log) {
        lines.extend(last_lines(log));
        lines.push(format!("    {DIM}log: {}{DIM:#}", text::terminal(&files::word(log))));
    }
    lines
}

/// The end of a log, without its colours and secrets. Empty if the log has been removed.
fn last_lines(log: &Path) -> Vec<String> {
    let tail = files::tail(log, 64 << 10).unwrap_or_default();
    let tail = git_gate_review::redact(&anstream::adapter::strip_str(&tail).to_string());
    let lines: Vec<_> = tail.trim_end().lines().collect();
    let shown = |line: &&str| {
        format!("    {DIM}|{DIM:#} {}", text::clip(&text::terminal(line), 300)).trim_end().into()
    };
    lines[lines.len().saturating_sub(LAST_LINES)..].iter().map(shown).collect()
}
