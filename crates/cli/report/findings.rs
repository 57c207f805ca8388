//! The lists in a report: blockers, advisories and people's decisions.

use git_gate_core::formats::Finding;
use git_gate_core::id::GateName;
use git_gate_core::ledger::{Event, Ledger};
use git_gate_core::text;

use super::Detail;
use crate::ui::{BOLD, DIM};

const MOST_ON_A_SCREEN: usize = 5;
const EXPLANATION_ON_A_SCREEN: usize = 300;

pub fn blockers(ledger: &Ledger, detail: Detail) -> Vec<String> {
    let entries = ledger.blockers().flat_map(|blocker| {
        let strike =
            (blocker.claim.strikes > 1).then(|| format!("strike {}", blocker.claim.strikes));
        let unchecked = (!blocker.current).then(|| "to be checked again".to_owned());
        let tags =
            text::list([blocker.gate.to_string()].into_iter().chain(strike).chain(unchecked));
        blocker.claim.findings.iter().map(move |it| entry(it, &tags) + &explanation(it, detail))
    });
    list("Blockers", entries.collect(), ledger, detail)
}

pub fn design_objections(ledger: &Ledger, detail: Detail) -> Vec<String> {
    let entries = (ledger.design_objections().into_iter())
        .map(|it| entry(it, GateName::DESIGN_REVIEW) + &explanation(it, detail));
    list("Objections to the last plan", entries.collect(), ledger, detail)
}

pub fn advisories(ledger: &Ledger, detail: Detail) -> Vec<String> {
    let entries = ledger.advisories().into_iter().map(|it| {
        let explained = (detail == Detail::Full).then(|| explanation(it.finding, detail));
        entry(it.finding, it.gate.as_str()) + &explained.unwrap_or_default()
    });
    list("Advisories", entries.collect(), ledger, detail)
}

/// Never cut: each shows in every later report.
pub fn decisions(ledger: &Ledger) -> Vec<String> {
    let entries = ledger.decisions.iter().filter_map(|(stamp, event)| {
        let (what, reason, by) = match event {
            Event::BlockerDismissed { dismissal: it } => {
                let lapsed = if ledger.standing_dismissals().any(|held| held == it) {
                    ""
                } else {
                    " (lapsed)"
                };
                (format!("dismissed {}{lapsed}", it.key), &it.reason, &it.by)
            }
            Event::Resumed { reason, .. } => ("resumed".to_owned(), reason, &stamp.actor),
            Event::Escalated { escalation } => {
                ("escalated".to_owned(), &escalation.reason, &stamp.actor)
            }
            Event::Closed { reason, .. } => ("closed".to_owned(), reason, &stamp.actor),
            _ => return None,
        };
        Some(format!("  {}", text::line(&format!("{by} {what}: {}", text::clip(reason, 200)))))
    });
    list("Decisions", entries.collect(), ledger, Detail::Full)
}

fn entry(finding: &Finding, tags: &str) -> String {
    let (key, title) = (text::line(finding.component.as_str()), text::line(&finding.title));
    let severity = text::wire_name(&finding.severity);
    format!("  {BOLD}{key}{BOLD:#}  {} {DIM}({severity}, {tags}){DIM:#}", text::clip(&title, 200))
}

fn explanation(finding: &Finding, detail: Detail) -> String {
    let said = match detail {
        Detail::Full => text::terminal(&finding.explanation),
        _ => text::clip(&text::line(&finding.explanation), EXPLANATION_ON_A_SCREEN),
    };
    said.trim().lines().map(|line| format!("\n      {line}")).collect()
}

fn list(title: &str, mut entries: Vec<String>, ledger: &Ledger, detail: Detail) -> Vec<String> {
    if detail != Detail::Full && entries.len() > MOST_ON_A_SCREEN {
        let more = entries.split_off(MOST_ON_A_SCREEN).len();
        let change = text::line(&ledger.change().word());
        entries.push(format!("  and {more} more: git gate status {change} --full"));
    }
    let title = (!entries.is_empty()).then(|| format!("{BOLD}{title}{BOLD:#}"));
    title.into_iter().chain(entries).collect()
}
