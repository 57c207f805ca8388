//! A report as a job summary.

use git_gate_core::text::{self, markdown};
use git_gate_flow::report::{Placed, Report};

/// GitHub drops a summary of more than 1 MiB.
const MOST_FINDINGS: usize = 100;
const MOST_CHARACTERS: usize = 1000;

pub fn render(report: &Report, findings: &[Placed<'_>]) -> String {
    let (ledger, conclusion) = (&report.ledger, &report.conclusion);
    let outcome = text::wire_name(&conclusion.outcome);
    let mut lines = vec![
        format!("## git gate: {} is {outcome}", markdown(&ledger.change().to_string())),
        String::new(),
        markdown(&conclusion.why),
        String::new(),
        "| Check | Result |\n|---|---|".to_owned(),
    ];
    let mut row = |name: &str, result: String| {
        lines.push(format!("| {} | {} |", markdown(name), markdown(&result)));
    };
    let head = report.head.as_ref().map_or("none yet", |head| head.short());
    row("head", format!("{head} into {}, round {}", ledger.identity.base, ledger.round.number));
    row("policy", ledger.rules.source.clone());
    for gate in ledger.required_gates() {
        let verdict = ledger.round.verdicts.get(gate).map(|record| match &record.usage.by {
            _ if record.usage.typed_in => {
                format!("{}, typed in, not from the policy's reviewer", record.effective_verdict)
            }
            Some(by) => format!("{} by {by}", record.effective_verdict),
            None => record.effective_verdict.to_string(),
        });
        row(gate.as_str(), verdict.unwrap_or_else(|| "pending".to_owned()));
    }
    for verified in &report.verification {
        row(&verified.name, text::wire_name(&verified.status).replace("owed", "pending"));
    }
    report.ci.iter().for_each(|ci| row("CI", ci.to_string()));

    let of_kind = |blocks| findings.iter().filter(move |it| it.blocks == blocks).map(finding);
    let dismissals = (ledger.standing_dismissals())
        .map(|it| markdown(&format!("{}, by {}: {}", it.key, it.by, it.reason)));
    let errors = report.errors.iter().map(|it| clipped(&format!("{}: {}", it.task, it.refusal)));
    section(&mut lines, "Blockers", of_kind(true).collect());
    section(&mut lines, "Advisories", of_kind(false).collect());
    section(&mut lines, "Dismissed", dismissals.collect());
    section(&mut lines, "Errors", errors.collect());
    section(&mut lines, "Notes", report.notes.iter().map(|note| clipped(note)).collect());
    lines.push(format!("\n**Next:** {}", markdown(&conclusion.next.advice)));
    // Indented, so that nothing in a branch's name can end the block.
    lines.extend(conclusion.next.command.iter().map(|it| format!("\n    {}", text::line(it))));
    lines.join("\n")
}

fn finding(Placed { gate, finding, .. }: &Placed<'_>) -> String {
    let about = format!("{}, {gate}, {}", finding.key, text::wire_name(&finding.severity));
    let (title, explanation) = (clipped(&finding.title), clipped(&finding.explanation));
    format!("**{title}** ({}): {explanation}", markdown(&about))
}

fn clipped(said: &str) -> String {
    markdown(&text::clip(said, MOST_CHARACTERS))
}

fn section(lines: &mut Vec<String>, title: &str, items: Vec<String>) {
    lines.extend((!items.is_empty()).then(|| format!("\n### {title}\n")));
    lines.extend(items.iter().take(MOST_FINDINGS).map(|item| format!("- {item}")));
    let more = items.len().saturating_sub(MOST_FINDINGS);
    lines.extend((more > 0).then(|| format!("- and {more} more, which `--json` lists")));
}
