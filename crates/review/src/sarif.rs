//! Turns a linter's SARIF into findings on the lines that the change adds.

mod log;
mod place;

use git_gate_core::formats::{Disposition, Location, ReviewResult, Severity};
use git_gate_core::policy::Level;
use git_gate_core::{Code, Refusal, Result, text};

use self::log::{Log, Outcome, Run};
use self::place::{Added, Spot};
use crate::Job;
use crate::program::Ran;
use crate::tally::{self, Hit, Tally};

pub(crate) fn review(ran: &Ran, block_on: Level, job: Job<'_>) -> Result<ReviewResult> {
    // Most linters exit with 1 or so when they find something. Above 128, a shell reports a crash.
    let code = ran.exit_code()?;
    match Log::parse(&ran.output()?) {
        Ok(log) if code == 0 || (code < 128 && log.has_results()) => findings(&log, block_on, job),
        Ok(_) if code < 128 => Err(ran.failure_saying("its SARIF has no result to explain that")),
        Err(why) if code == 0 || ran.last_lines(1).ends_with('}') => Err(ran.blame(why)),
        _ => Err(ran.failure()),
    }
}

fn findings(log: &Log, block_on: Level, job: Job<'_>) -> Result<ReviewResult> {
    let mut added = Added::new(job.diff, job.worktree);
    let mut tally = Tally::new(job.gate);
    for run in &log.runs {
        let rules = run.rules();
        for outcome in run.results.iter().flatten().filter(|outcome| outcome.is_live()) {
            let mut places = outcome.places(run).peekable();
            // What has no place concerns the whole project, and so the change.
            let everywhere = places.peek().is_none();
            let spot = places.find_map(|place| added.find(&place));
            if spot.is_none() && !everywhere {
                continue;
            }
            let rule = rules.of(outcome);
            let level = outcome.level(rule);
            let disposition =
                if level >= block_on { Disposition::Blocking } else { Disposition::Advisory };
            tally.add_with(disposition, || hit(run, outcome, rule, spot, disposition));
        }
    }
    tally.finish()
}

/// The result's snippet is never read: from a secret scanner, it is the secret.
fn hit(
    run: &Run,
    outcome: &Outcome,
    rule: Option<&log::Rule>,
    spot: Option<Spot<'_>>,
    disposition: Disposition,
) -> Hit {
    let id = text::clip(outcome.rule_id(rule).unwrap_or("result"), 200);
    let message = outcome.message(rule);
    let line = spot.and_then(|spot| spot.line);
    let at = line.map(|(number, _)| format!(" on line {number}")).unwrap_or_default();
    let help = rule.and_then(|rule| rule.help_uri.as_ref()).map(|uri| format!("\nSee {uri}"));
    Hit {
        place: spot.map(|spot| Location { path: spot.path.to_owned(), line: line.map(|it| it.0) }),
        symbol: tally::symbol(&id, line.map_or(message.as_bytes(), |(_, flagged)| flagged)),
        disposition,
        severity: match outcome.level(rule) {
            Level::Error => Severity::High,
            Level::Warning => Severity::Medium,
            Level::Note | Level::None => Severity::Low,
        },
        title: format!("{id}: {}", message.lines().next().unwrap_or_default()),
        explanation: format!("{}{at}: {message}{}", run.tool_name(), help.unwrap_or_default()),
    }
}

fn invalid(why: impl std::fmt::Display) -> Refusal {
    Refusal::new(
        Code::BadSarif,
        format!("the SARIF is not valid: {}", text::clip(&text::line(&why.to_string()), 500)),
        "have the tool print SARIF 2.1.0, and nothing else, on standard output",
    )
}
