//! The last screen of `land`: a line for each change.

use git_gate_core::next::Outcome;
use git_gate_core::text;
use git_gate_flow::schedule::{Line, Summary};
use git_gate_flow::views::list::Ungated;

use super::layout::{blocks, with_command, wrap};
use super::totals::totals;
use crate::ui::{BAD, GOOD, HINT, WARN};

/// How many ungated changes are named.
const MOST_NAMES: usize = 20;

pub fn screen(summary: &Summary) -> String {
    let Summary { changes, ungated, dry_run, error, .. } = summary;
    if changes.is_empty() && error.is_none() && summary.totals.landed == 0 {
        return match ungated.is_empty() {
            true => "No change is open, or submitted. To hand one in: git gate submit".into(),
            false => blocks([left(ungated)]),
        };
    }
    let name = |line: &Line| text::line(&line.change.as_ref().map_or("-".into(), |it| it.short()));
    let width = changes.iter().map(|line| console::measure_text_width(&name(line))).max();
    let width = width.unwrap_or(0).min(28);
    let lines = changes.iter().flat_map(|line| lines(line, &name(line), width, *dry_run));
    let others = changes.iter().filter(|line| line.outcome != Outcome::Merged).count();
    let landed = summary.totals.landed;
    let merged: Vec<_> = changes.iter().filter(|line| line.outcome == Outcome::Merged).collect();
    let mut total = vec![match dry_run {
        true => "Nothing was run or merged.".to_owned(),
        false => format!("{landed} of {} merged.", text::count(landed + others, "change")),
    }];
    // The same push publishes all that landed on one base.
    let mut pushes: Vec<_> =
        merged.into_iter().filter(|it| it.next_command.is_some()).map(|it| next(it, 0)).collect();
    pushes.sort();
    pushes.dedup();
    total.extend(pushes);
    total.extend((!dry_run).then(|| totals("Totals", &summary.totals)));
    blocks([lines.collect(), left(ungated), total])
}

fn left(ungated: &[Ungated]) -> Vec<String> {
    let (advice, command) = match ungated {
        [] => return Vec::new(),
        [one] => ("if it is finished", one.assessment.next.as_deref().unwrap_or_default()),
        _ => ("for those that are finished", "git gate submit --all"),
    };
    let name =
        |it: &Ungated| it.pr.map_or(it.branch.to_string(), |pr| format!("#{pr} {}", it.branch));
    let mut names = text::line(&text::list(ungated.iter().take(MOST_NAMES).map(name)));
    if ungated.len() > MOST_NAMES {
        names += &format!(" and {} more", ungated.len() - MOST_NAMES);
    }
    let count = text::count(ungated.len(), "ungated change");
    vec![
        wrap(&format!("Left {count}: {names}"), 2),
        with_command(&format!("{HINT}next:{HINT:#} {advice}:"), &text::line(command), 6),
    ]
}

fn lines(line: &Line, name: &str, width: usize, dry_run: bool) -> Vec<String> {
    let style = match line.outcome {
        Outcome::Merged => GOOD,
        Outcome::Waiting => WARN,
        _ => BAD,
    };
    let (outcome, reason) = (text::wire_name(&line.outcome), text::line(&line.reason));
    let name = console::pad_str(name, width, console::Alignment::Left, None);
    let mut lines = vec![wrap(&format!("{style}{outcome:9}{style:#}  {name}  {reason}"), 11)];
    let flaky = line
        .verification
        .iter()
        .filter(|it| it.flaky && !line.marks.flaky)
        .map(|it| format!("{} is flaky: it passed after a failure", it.name));
    let logs = line
        .verification
        .iter()
        .filter(|it| it.status == git_gate_flow::report::VerifiedStatus::Failed);
    let logs = logs.filter_map(|it| Some(format!("log: {}", it.log.as_ref()?.display())));
    let notes = flaky.chain(logs).chain(line.notes.iter().cloned());
    lines.extend(notes.map(|note| wrap(&format!("{:11}{}", "", text::line(&note)), 11)));
    if line.outcome != Outcome::Merged && !(dry_run && line.outcome == Outcome::Waiting) {
        lines.push(next(line, 11));
    }
    lines
}

fn next(line: &Line, indent: usize) -> String {
    let start = format!("{:indent$}{HINT}next:{HINT:#} {}", "", text::line(&line.next_advice));
    match &line.next_command {
        Some(command) => with_command(&format!("{start}:"), &text::line(command), indent + 6),
        None => wrap(&start, indent + 6),
    }
}
