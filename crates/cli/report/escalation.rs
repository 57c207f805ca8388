//! What an escalated change asks of a person, and the three ways to answer.

use git_gate_core::ledger::Ledger;
use git_gate_core::text;

use super::Detail;
use super::findings::titled;
use super::layout::wrap;
use crate::ui::{BOLD, HINT};

const DIFF_LINES_ON_A_SCREEN: usize = 30;

/// The edits of tests that resuming would accept.
pub fn edited_tests(ledger: &Ledger, detail: Detail) -> Vec<String> {
    let diffs = ledger.escalations.iter().flat_map(|it| it.diff.lines());
    let is_header = |line: &&str| line.starts_with("diff --git ") || line.starts_with("index ");
    let mut lines: Vec<_> =
        diffs.filter(|it| !is_header(it)).map(|it| format!("  {}", text::terminal(it))).collect();
    if detail == Detail::Screen && lines.len() > DIFF_LINES_ON_A_SCREEN {
        lines.truncate(DIFF_LINES_ON_A_SCREEN);
        lines.push(format!("  the rest: git gate show {}", text::line(&ledger.change().word())));
    }
    let by_author = ledger.escalations.iter().flat_map(|it| &it.tests).any(|it| it.by_author);
    titled(if by_author { "The edits of tests" } else { "The repair's edits of tests" }, lines)
}

pub fn question(ledger: &Ledger) -> String {
    let question = match ledger.open_keys().len() {
        _ if ledger.escalations.iter().any(|it| !it.tests.is_empty()) => {
            "are these edits of the tests right?"
        }
        0 => "should work on this change go on?",
        1 => "must the blocker below be fixed before this change lands?",
        _ => "must the blockers below be fixed before this change lands?",
    };
    wrap(&format!("{HINT}question:{HINT:#} {question}"), 2)
}

pub fn answers(ledger: &Ledger) -> Vec<String> {
    let (change, keys) = (ledger.change().word(), ledger.open_keys());
    let command = |words: String| {
        let words = text::terminal(&words).replace('\n', "\n    ");
        format!("    {BOLD}git gate {words} --reason REASON{BOLD:#}")
    };
    let mut lines = vec![format!("{BOLD}Your answer{BOLD:#}")];
    lines.push(format!("  Yes, {}:", if keys.is_empty() { "go on" } else { "go on repairing" }));
    lines.push(command(format!("resume {change}")));
    if let Some(key) = keys.first() {
        let each = if keys.len() > 1 { " (once for each key)" } else { "" };
        lines.push(format!("  No, the blocker is wrong or acceptable{each}:"));
        lines.push(command(format!("dismiss {change} --key {}", key.word())));
    }
    lines.push("  Give the change up:".to_owned());
    lines.push(command(format!("close {change}")));
    lines
}
