//! The handoff: what a person needs in order to decide. It is made to be pasted into a forge.

use git_gate_core::key::Key;
use git_gate_core::ledger::Ledger;
use git_gate_core::machine::State;
use git_gate_core::text::{self, markdown};

pub fn handoff(ledger: &Ledger) -> String {
    let why = match ledger.state {
        State::EscalateHuman => {
            format!("The loop stopped because {}.", markdown(&ledger.why_escalated()))
        }
        state => format!("The loop has not been escalated: it is in {state}."),
    };
    let link = ledger.identity.url.iter().map(|url| format!("- Link: {}\n", text::line(url)));
    let keys = ledger.open_keys();
    let blockers: String = keys.iter().map(|key| blocker(ledger, key)).collect();
    format!(
        "# Handoff: {change}\n\n{why}\n\n{link}\
         - Round {round}, at {head}\n\
         - Repair cycles: {spent} of {most} spent\n{attempts}\n{tests}\
         ## Open blockers\n\n{blockers}\
         ## Going on\n\n{commands}",
        change = markdown(&ledger.change().to_string()),
        link = link.collect::<String>(),
        round = ledger.round.number,
        head = ledger.head().map_or("no head yet", |head| head.as_str()),
        spent = ledger.spent_cycles,
        most = ledger.max_cycles(),
        blockers = if keys.is_empty() { "None.\n\n" } else { &blockers },
        attempts = attempts(ledger),
        tests = edited_tests(ledger),
        commands = commands(ledger),
    )
}

/// The failed attempts since the last one that was accepted.
fn attempts(ledger: &Ledger) -> String {
    let mut since = ledger.attempts.all.rsplit(|it| it.work().is_some());
    let failed = since.next().into_iter().flatten().filter_map(|it| {
        let why = markdown(&text::clip(it.failure()?.lines().next()?, 300));
        Some(format!("- A repair of {} failed: {why}\n", it.problem.describe()))
    });
    failed.collect()
}

/// Indented, since the diff could close a fenced block.
fn edited_tests(ledger: &Ledger) -> String {
    let diffs = ledger.escalations.iter().map(|it| text::terminal(&it.diff)).collect::<String>();
    let lines: String = diffs.lines().map(|line| format!("    {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("## The edits of tests\n\n{lines}\n") }
}

fn blocker(ledger: &Ledger, key: &Key) -> String {
    let mut lines = vec![format!("### {}\n", markdown(key.as_str()))];
    for blocker in ledger.blockers().filter(|blocker| blocker.key == key) {
        let strikes = text::count(blocker.claim.strikes as usize, "strike");
        lines.extend(blocker.claim.findings.iter().map(|finding| {
            let (title, why) = (markdown(&finding.title), markdown(&finding.explanation));
            format!("- **{}** ({strikes}): {title}. {why}", blocker.gate)
        }));
    }
    for repair in ledger.repairs.iter().filter(|repair| repair.blockers.contains(key)) {
        let said = repair.report.iter().flatten().find(|finding| finding.key == *key);
        let said = said.map_or("it came with no report".to_owned(), |it| markdown(&it.change));
        let (round, head) = (repair.round, repair.head.short());
        lines.push(format!("- Survived the repair after round {round} ({head}): {said}"));
    }
    for design in ledger.designs.iter().filter(|design| design.key == *key) {
        let titles = text::list(design.findings.iter().map(|finding| markdown(&finding.title)));
        let verdict = design.verdict;
        lines.push(format!("- Design review in round {}: {verdict} {titles}", design.round));
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end_matches(' '))).collect::<String>() + "\n"
}

/// Indented, since a key could close a fenced block.
fn commands(ledger: &Ledger) -> String {
    let change = ledger.change().word();
    let step = |advice: &str, command: String| {
        format!("{advice}:\n\n    {}\n\n", text::terminal(&command))
    };
    if !ledger.state.is_open() {
        return step("See what happened", format!("git gate log {change}"));
    }
    let dismissals: Vec<_> = (ledger.open_keys().iter())
        .map(|key| format!("git gate dismiss {change} --key {} --reason REASON", key.word()))
        .collect();
    let next = ledger.hint();
    let go_on = match ledger.state {
        State::EscalateHuman => {
            step("Let the loop go on", format!("git gate resume {change} --reason REASON"))
        }
        _ => step("Go on", next.command.unwrap_or_default()),
    };
    let dismiss = (!dismissals.is_empty())
        .then(|| step("Overrule a blocker that is wrong", dismissals.join("\n    ")));
    go_on
        + &dismiss.unwrap_or_default()
        + &step("Give the change up", format!("git gate close {change} --reason REASON"))
}
