//! The lists in a report: blockers, advisories and people's decisions.

use git_gate_core::formats::{Finding, Proof};
use git_gate_core::id::GateName;
use git_gate_core::key::Key;
use git_gate_core::ledger::{Blocker, Event, Ledger};
use git_gate_core::text;

use super::Detail;
use super::layout::{paragraph, wrap};
use crate::ui::{BOLD, DIM};

const MOST_ON_A_SCREEN: usize = 5;

pub fn blockers(ledger: &Ledger, detail: Detail) -> Vec<String> {
    let entries = ledger.blockers().flat_map(|blocker| {
        blocker.claim.findings.iter().map(move |it| {
            [explained(it, &blocker_tags(&blocker)), attempts(ledger, blocker.key)].concat()
        })
    });
    list("Blockers", entries.collect(), ledger, detail)
}

pub fn blocker_tags(blocker: &Blocker<'_>) -> String {
    let strikes = blocker.claim.strikes;
    let again = (strikes > 1).then(|| format!("raised {strikes} times"));
    let unchecked = (!blocker.current).then(|| "to be checked again".to_owned());
    text::list([blocker.gate.to_string()].into_iter().chain(again).chain(unchecked))
}

/// The repairs that were meant to close this blocker.
fn attempts(ledger: &Ledger, key: &Key) -> Vec<String> {
    let repairs = ledger.repairs.iter().filter(|repair| repair.blockers.contains(key));
    let lines = repairs.map(|repair| {
        let said = repair.report.iter().flatten().find(|finding| finding.key == *key);
        let said = said.map(|it| format!(": {}", text::clip(&text::line(&it.change), 200)));
        let (round, head) = (repair.round, repair.head.short());
        let line = format!("Tried after round {round} in {head}{}", said.unwrap_or_default());
        wrap(&format!("      {DIM}{line}{DIM:#}"), 8)
    });
    lines.collect()
}

pub fn design_objections(ledger: &Ledger, detail: Detail) -> Vec<String> {
    let entries =
        ledger.design_objections().into_iter().map(|it| explained(it, GateName::DESIGN_REVIEW));
    list("Objections to the last plan", entries.collect(), ledger, detail)
}

pub fn advisories(ledger: &Ledger, detail: Detail) -> Vec<String> {
    let entries = ledger.advisories().into_iter().map(|it| match detail {
        Detail::Full => explained(it.finding, it.gate.as_str()),
        Detail::Screen => vec![title(it.finding, it.gate.as_str())],
    });
    list("Advisories", entries.collect(), ledger, detail)
}

/// The list is never cut: each decision shows in every later report.
pub fn decisions(ledger: &Ledger) -> Vec<String> {
    let entries = ledger.decisions.iter().filter_map(|(stamp, event)| {
        let (what, reason, by) = match event {
            Event::BlockerDismissed { dismissal: it } => {
                let stands = ledger.standing_dismissals().any(|held| held == it);
                let lapsed = if stands { "" } else { " (lapsed)" };
                (format!("dismissed {}{lapsed}", it.key), &it.reason, &it.by)
            }
            Event::Resumed { reason, .. } => ("resumed".to_owned(), reason, &stamp.actor),
            // That one leads the report.
            Event::Escalated { escalation }
                if ledger.state.is_open() && ledger.escalations.last() == Some(escalation) =>
            {
                return None;
            }
            Event::Escalated { escalation } => {
                ("escalated".to_owned(), &escalation.reason, &stamp.actor)
            }
            Event::GateSkipped { skip } => {
                let lapsed =
                    if ledger.skip_of(&skip.gate) == Some(skip) { "" } else { " (lapsed)" };
                (format!("skipped {}{lapsed}", skip.gate), &skip.reason, skip.by.as_ref()?)
            }
            Event::Closed { reason, .. } => ("closed".to_owned(), reason, &stamp.actor),
            Event::DesignRecorded { design } => {
                let line = format!("{} passed the design for {}", stamp.actor, design.key);
                return Some(vec![wrap(&format!("  {}", text::line(&line)), 6)]);
            }
            _ => return None,
        };
        let line = text::line(&format!("{by} {what}: {}", text::clip(reason, 200)));
        Some(vec![wrap(&format!("  {line}"), 6)])
    });
    list("Decisions", entries.collect(), ledger, Detail::Full)
}

fn title(finding: &Finding, tags: &str) -> String {
    let (key, title) = (text::line(finding.key.as_str()), text::line(&finding.title));
    let proof = finding.proof.map(Proof::describe);
    let tags = text::list([tags].into_iter().chain(proof));
    let severity = text::wire_name(&finding.severity);
    wrap(&format!("  {BOLD}{key}{BOLD:#}  {title} {DIM}({severity}, {tags}){DIM:#}"), 4)
}

/// A finding with its whole explanation, since the fix is usually at its end.
pub fn explained(finding: &Finding, tags: &str) -> Vec<String> {
    [vec![title(finding, tags)], paragraph(&finding.explanation, 6)].concat()
}

fn list(
    title: &str,
    mut entries: Vec<Vec<String>>,
    ledger: &Ledger,
    detail: Detail,
) -> Vec<String> {
    if detail != Detail::Full && entries.len() > MOST_ON_A_SCREEN {
        let more = entries.split_off(MOST_ON_A_SCREEN).len();
        let change = text::line(&ledger.change().word());
        entries.push(vec![format!("  and {more} more: git gate status {change} --full")]);
    }
    titled(title, entries.concat())
}

/// The lines under a title, or nothing if there are none.
pub fn titled(title: &str, lines: Vec<String>) -> Vec<String> {
    let title = (!lines.is_empty()).then(|| format!("{BOLD}{title}{BOLD:#}"));
    title.into_iter().chain(lines).collect()
}
