//! A report as SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use git_gate_core::{VERSION, policy};
use git_gate_flow::report::{Outcome, Placed, Report};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const NOT_IN_A_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report, findings: &[Placed<'_>]) -> Value {
    let gates: BTreeSet<_> = findings.iter().map(|it| it.gate).collect();
    let rules = gates.iter().map(|gate| {
        json!({ "id": gate, "shortDescription": { "text": format!("A finding of {gate}") } })
    });
    let conclusion = &report.conclusion;
    // No results from a review that has not happened must not read as a clean scan.
    let is_whole = conclusion.outcome != Outcome::Error
        && report.ledger.state != git_gate_core::machine::State::Review;
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "git-gate", "version": VERSION, "rules": rules.collect::<Vec<_>>() } },
            "invocations": [{
                "executionSuccessful": is_whole,
                "exitCode": conclusion.outcome.exit_code(),
                "exitCodeDescription": conclusion.why,
            }],
            "results": findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn result(Placed { gate, finding, blocks, location }: &Placed<'_>) -> Value {
    // Code scanning refuses a result that has no file.
    let path = location.as_ref().map_or(policy::PATH, |at| &at.path);
    let line = location.as_ref().and_then(|at| at.line).unwrap_or(1).max(1);
    // In a message, brackets make a link and braces a placeholder.
    let said = format!("{}\n{}", finding.title, finding.explanation);
    let said = said.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({
        "ruleId": gate,
        "level": if *blocks { "error" } else { "note" },
        "message": { "text": said.replace('{', "{{").replace('}', "}}") },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": utf8_percent_encode(path, NOT_IN_A_URI).to_string() },
            "region": { "startLine": line },
        } }],
        "partialFingerprints": { "component/v1": finding.key },
        "properties": { "severity": finding.severity },
    })
}
