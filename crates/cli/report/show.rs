//! The screen of `git gate show`: a report in which nothing is cut.

use anstyle::{AnsiColor, Style};
use git_gate_core::formats::Check;
use git_gate_core::ledger::{Design, Ledger};
use git_gate_core::text;
use git_gate_flow::report::Report;
use git_gate_flow::views::show::{
    Excerpt, Shown, ShownFinding, ShownRepair, ShownReview, ShownTest, SinceReview,
};

use super::findings::{blocker_tags, explained, titled};
use super::layout::{paragraph, wrap};
use super::{Detail, screen};
use crate::ui::{BOLD, DIM, HINT};

pub fn whole(report: &Report, shown: &Shown) -> String {
    let findings = |blocks| {
        let of_kind = shown.findings.iter().filter(|it| it.blocks == blocks);
        of_kind.map(|it| finding(&report.ledger, it)).collect::<Vec<_>>().join(&String::new())
    };
    let lists = vec![
        titled("Summary", shown.summary.iter().flat_map(|it| paragraph(it, 2)).collect()),
        titled("Blockers", findings(true)),
        titled("Advisories", findings(false)),
        titled("What the reviewers checked", shown.reviews.iter().flat_map(review).collect()),
        titled("Repairs", shown.repairs.iter().flat_map(repair).collect()),
        titled("Plans", shown.designs.iter().flat_map(design).collect()),
        shown.diff.iter().flat_map(diff).collect(),
    ];
    screen::around(report, Detail::Screen, lists)
}

fn finding(ledger: &Ledger, shown: &ShownFinding) -> Vec<String> {
    let ShownFinding { gate, blocks, finding, code, tests } = shown;
    let blocker = ledger.blockers().find(|it| *blocks && it.gate == gate && *it.key == finding.key);
    let tags = blocker.map_or_else(|| gate.to_string(), |it| blocker_tags(&it));
    let evidence = code.iter().flat_map(excerpt).chain(tests.iter().flat_map(test));
    explained(finding, &tags).into_iter().chain(evidence).collect()
}

fn test(ShownTest { file, run }: &ShownTest) -> Vec<String> {
    let quoted = |title: String, said: &str| {
        let said = text::terminal(said);
        let lines = said
            .trim_end()
            .lines()
            .map(|it| format!("        {DIM}|{DIM:#} {it}").trim_end().to_owned());
        [format!("      {HINT}{title}{HINT:#}")].into_iter().chain(lines).collect::<Vec<_>>()
    };
    let output = run.iter().flat_map(|run| {
        quoted(format!("It {} on {}", run.outcome, run.commit.short()), &run.output)
    });
    quoted(format!("Its test, {}", text::line(&file.path)), &file.content)
        .into_iter()
        .chain(output)
        .collect()
}

fn excerpt(Excerpt { path, line, start, lines }: &Excerpt) -> Vec<String> {
    let digits = (start + lines.len()).to_string().len();
    let numbered = (*start..).zip(lines).map(|(number, code)| {
        let mark = if number == *line { '>' } else { ' ' };
        format!("      {DIM}{mark} {number:digits$} |{DIM:#} {}", text::terminal(code))
            .trim_end()
            .into()
    });
    [format!("      {HINT}{}:{line}{HINT:#}", text::line(path))]
        .into_iter()
        .chain(numbered)
        .collect()
}

fn review(ShownReview { record, checks }: &ShownReview) -> Vec<String> {
    let check = |Check { name, status, evidence }: &Check| {
        let status = text::wire_name(status).replace('_', " ");
        let by = evidence.as_ref().map(|it| format!(" (by {})", it.ci_check)).unwrap_or_default();
        wrap(&format!("      {status:<14}  {}", text::line(&format!("{name}{by}"))), 22)
    };
    let title = format!("  {BOLD}{}{BOLD:#}, round {}", record.gate, record.round);
    (!checks.is_empty()).then_some(title).into_iter().chain(checks.iter().map(check)).collect()
}

fn repair(ShownRepair { repair, files }: &ShownRepair) -> Vec<String> {
    let by = repair.usage.by.as_ref().map(|by| format!(", by {by}")).unwrap_or_default();
    let edited = if files.is_empty() { String::new() } else { format!(": {}", text::list(files)) };
    let title = text::line(&format!("after round {}{by}{edited}", repair.round));
    let mut lines = vec![wrap(&format!("  {BOLD}{}{BOLD:#} {title}", repair.head.short()), 4)];
    for said in repair.report.iter().flatten() {
        let status = text::wire_name(&said.status).replace("closed", "fixed");
        lines.push(wrap(&format!("    {}, said to be {status}", text::line(said.key.as_str())), 6));
        let parts =
            [("Cause", &said.root_cause), ("Change", &said.change), ("Check", &said.verification)];
        lines.extend(parts.iter().flat_map(|(label, it)| paragraph(&format!("{label}: {it}"), 6)));
    }
    lines
}

fn design(Design { round, key, verdict, plan, findings, .. }: &Design) -> Vec<String> {
    let title = format!("  {BOLD}{}{BOLD:#}, round {round}: {verdict}", text::line(key.as_str()));
    let plan = plan.iter().flat_map(|plan| paragraph(plan, 6));
    let objections = findings.iter().flat_map(|it| explained(it, "design-review"));
    [wrap(&title, 4)].into_iter().chain(plan).chain(objections).collect()
}

fn diff(SinceReview { reviewed, patch, .. }: &SinceReview) -> Vec<String> {
    if patch.is_empty() {
        return vec![format!("Nothing has changed since the review of {}.", reviewed.short())];
    }
    let patch = text::terminal(patch);
    let lines = patch.lines().filter(|line| !line.starts_with("index ")).map(|line| {
        let style = match line.as_bytes() {
            [b'+', ..] => AnsiColor::Green.on_default(),
            [b'-', ..] => AnsiColor::Red.on_default(),
            [b'@', ..] => HINT,
            [b' ', ..] => Style::new(),
            _ => BOLD,
        };
        format!("{style}{line}{style:#}")
    });
    titled(&format!("Changed since the review of {}", reviewed.short()), lines.collect())
}
