//! A report as workflow commands, which GitHub Actions and Gitea Actions show as annotations.

use git_gate_core::text;
use git_gate_flow::report::{Placed, Report};

pub fn render(report: &Report, findings: &[Placed<'_>]) -> String {
    let conclusion = &report.conclusion;
    // First, since only a step's first ten errors are shown.
    let level = if conclusion.outcome.exit_code() == 0 { "notice" } else { "error" };
    let title = format!("git gate: {}", text::wire_name(&conclusion.outcome));
    let said = format!("{}: {}\n{}", report.ledger.change(), conclusion.why, conclusion.next);
    let mut lines = vec![command(level, vec![("title", title)], &said)];

    for fault in &report.errors {
        let said = format!("{}\n{}", fault.refusal.message, fault.refusal.hint);
        lines.push(command("error", vec![("title", fault.task.clone())], &said));
    }
    for Placed { gate, finding, blocks, location } in findings {
        let mut properties = Vec::new();
        properties.extend(location.as_ref().map(|at| ("file", at.path.clone())));
        properties.extend(location.as_ref().and_then(|at| Some(("line", at.line?.to_string()))));
        properties.push(("title", format!("{gate}: {}", finding.title)));
        let said = format!("{}\n{}", finding.explanation, finding.key);
        lines.push(command(if *blocks { "error" } else { "warning" }, properties, &said));
    }
    lines.join("\n")
}

/// Always one line, so that a reviewer's words cannot become a command.
fn command(level: &str, properties: Vec<(&str, String)>, message: &str) -> String {
    let escape = |said: &str| text::terminal(said).replace('%', "%25").replace('\n', "%0A");
    let properties = properties.iter().map(|(name, value)| {
        format!("{name}={}", escape(value).replace(':', "%3A").replace(',', "%2C"))
    });
    format!("::{level} {}::{}", properties.collect::<Vec<_>>().join(","), escape(message))
}
