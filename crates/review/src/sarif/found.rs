//! A log's results and errors, each with the files that it may be about.

use std::ops::RangeInclusive;

use git_gate_core::policy::Level;
use git_gate_core::text;

use super::log::{Log, Outcome, Rule, Run};
use super::place::Checkout;

/// The rule of an error that the tool met, such as a file that it cannot parse.
const NOT_CHECKED: &str = "not-checked";

pub(super) struct LinterResult<'a> {
    pub tool: &'a str,
    pub rule: String,
    pub level: Level,
    pub message: String,
    pub help: Option<&'a str>,
    /// Whether it is an error that the tool met, and not a result.
    pub is_error: bool,
    pub places: Vec<Resolved>,
    /// The text of the line on which its first place starts, if it is known which file that is.
    pub flagged: Option<Vec<u8>>,
}

pub(super) struct Resolved {
    pub written: String,
    /// More than one if the path is ambiguous, and none if it is outside the checkout.
    pub paths: Vec<String>,
    pub lines: Option<RangeInclusive<u32>>,
}

impl Resolved {
    pub fn path(&self) -> Option<&str> {
        self.paths.first().filter(|_| self.paths.len() == 1).map(String::as_str)
    }

    pub fn first_line(&self) -> Option<u32> {
        self.lines.as_ref().map(|lines| *lines.start())
    }
}

pub(super) fn read<'a>(log: &'a Log, checkout: &mut Checkout<'_>) -> Vec<LinterResult<'a>> {
    let mut all = vec![];
    for run in &log.runs {
        let rules = run.rules();
        for result in run.results.iter().flatten().filter(|result| result.is_live()) {
            all.push(found(run, result, rules.of(result), rules.level(result), checkout));
        }
        for error in run.errors() {
            let found = found(run, error, None, Level::Error, checkout);
            all.push(LinterResult { rule: NOT_CHECKED.to_owned(), is_error: true, ..found });
        }
    }
    all
}

fn found<'a>(
    run: &'a Run,
    outcome: &Outcome,
    rule: Option<&'a Rule>,
    level: Level,
    checkout: &mut Checkout<'_>,
) -> LinterResult<'a> {
    let places = outcome.places(run).map(|place| Resolved {
        written: checkout.written(&place),
        paths: checkout.resolve(run, &place),
        lines: place.lines,
    });
    let places: Vec<_> = places.collect();
    let flagged = places.first().and_then(|it| checkout.line(it.path()?, it.first_line()?));
    LinterResult {
        tool: run.tool_name(),
        rule: text::clip(outcome.rule_id(rule).unwrap_or("result"), 200),
        level,
        message: outcome.message(rule),
        help: rule.and_then(|rule| rule.help_uri.as_deref()),
        is_error: false,
        flagged: flagged.map(<[u8]>::to_vec),
        places,
    }
}
