//! What the ledger tells a reviewer, an implementer or a person. All are Markdown.

mod correction;
mod design;
mod edited_tests;
mod excerpt;
mod handoff;
mod problem;
mod repair;
mod reviewer_tests;
mod round;

use git_gate_core::formats::Finding;
use git_gate_core::id::GateName;
use git_gate_core::key::Key;
use git_gate_core::ledger::{Dismissal, Ledger};
use git_gate_core::text;

pub use self::correction::correction;
pub use self::design::{design_request, design_review};
pub use self::excerpt::excerpt;
pub use self::handoff::handoff;
pub use self::problem::{Conflict, FailedCheck, ProblemDetails};
pub use self::repair::{Problems, Roles, repair};
pub use self::round::round;

/// Quoted line by line, so that nothing in it can pass for a part of the brief.
fn quote(said: &str) -> String {
    text::terminal(said).trim().lines().map(|line| format!("> {line}\n")).collect()
}

/// A gate's findings on one key.
fn claim(gate: &GateName, findings: &[Finding]) -> String {
    let one = |finding: &Finding| {
        let (severity, title) = (text::wire_name(&finding.severity), text::line(&finding.title));
        format!("{gate} ({severity}): {title}\n{}\n", quote(&finding.explanation))
    };
    findings.iter().map(one).collect()
}

fn heading(key: &Key) -> String {
    format!("### `{}`\n\n", text::line(key.as_str()))
}

/// An open key, with every gate's text.
fn blocker(ledger: &Ledger, key: &Key) -> String {
    let claims = ledger.blockers().filter(|blocker| blocker.key == key);
    heading(key) + &claims.map(|it| claim(it.gate, &it.claim.findings)).collect::<String>()
}

/// What each repair said that it did about the key.
fn attempts(ledger: &Ledger, key: &Key) -> String {
    let tried = ledger.repairs.iter().filter(|repair| repair.blockers.contains(key));
    let one = |repair: &git_gate_core::ledger::RepairRecord| {
        let said = repair.report.iter().flatten().find(|finding| finding.key == *key);
        let said = said.map_or_else(
            || "It came with no report.".to_owned(),
            |it| format!("Root cause: {}\nChange: {}", it.root_cause, it.change),
        );
        format!(
            "Repair after round {} ({}):\n{}\n",
            repair.round,
            repair.head.short(),
            quote(&said)
        )
    };
    tried.map(one).collect()
}

fn dismissals(ledger: &Ledger) -> String {
    let lead = "## Dismissed by a person\n\nThese are settled. Neither raise nor repair them. \
                Do report another defect in the same place, or a more severe one.";
    dismissal_list(lead, ledger.standing_dismissals())
}

fn lapsed_dismissals(ledger: &Ledger) -> String {
    let lead = "## Dismissals that have lapsed\n\nA person dismissed these, but the lines have changed \
                since. Block again only if the reason no longer holds.";
    let stands = |key: &Key| ledger.standing_dismissals().any(|it| it.key == *key);
    dismissal_list(lead, ledger.dismissals.iter().filter(|it| it.lapsed && !stands(&it.key)))
}

fn dismissal_list<'a>(lead: &str, dismissals: impl Iterator<Item = &'a Dismissal>) -> String {
    let line = |it: &Dismissal| {
        let seen = it.findings.iter().filter_map(|finding| {
            let title = text::line(finding.title.as_ref()?);
            Some(format!("  - ({}) {title}\n", text::wire_name(&finding.severity)))
        });
        let seen: String = seen.collect();
        format!("- `{}`: {}\n{seen}", text::line(it.key.as_str()), text::line(&it.reason))
    };
    let lines: String = dismissals.map(line).collect();
    if lines.is_empty() { lines } else { format!("{lead}\n\n{lines}\n") }
}
