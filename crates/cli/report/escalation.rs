//! What an escalated change asks of a person, and the three ways to answer.

use git_gate_core::ledger::Ledger;
use git_gate_core::text;

use super::layout::wrap;
use crate::ui::{BOLD, HINT};

pub fn question(ledger: &Ledger) -> String {
    let question = match ledger.open_keys().len() {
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
