//! The built-in gate: what should never be committed, looked for on the lines that a change adds.

mod rules;

use git_gate_core::Result;
use git_gate_core::formats::{Disposition, Location, ReviewResult, Severity};
use git_gate_repo::diff::FileDiff;

use self::rules::{Part, Rule};
use crate::Job;
use crate::tally::{self, Hit, Tally};

/// A file that grows by more than this is pointed out.
const LARGE: usize = 1 << 20;

pub(crate) fn review(job: Job<'_>) -> Result<ReviewResult> {
    let mut tally = Tally::new(job.gate);
    for file in job.diff.files().filter(|file| !job.policy.diff_check_allow.matches(file.path)) {
        scan(file, &mut tally);
    }
    tally.finish()
}

fn scan(file: FileDiff<'_>, tally: &mut Tally<'_>) {
    let binary = file.is_binary();
    let mut opened = None;
    let mut size = 0;
    for (number, line) in file.added() {
        size += line.len() + 1;
        for rule in rules::matching(line).filter(|rule| rule.applies_to(file.path, binary)) {
            match rule.part {
                Part::Opening => opened = Some(rule.name),
                Part::Rest if opened.take() == Some(rule.name) => continue,
                Part::Rest | Part::Whole => {}
            }
            for flagged in rule.flagged(line) {
                tally.add_with(rule.disposition, || hit(rule, file.path, number, flagged));
            }
        }
    }
    if size > LARGE {
        tally.add(large(file.path, size));
    }
}

fn hit(rule: &Rule, path: &str, line: u32, flagged: &[u8]) -> Hit {
    Hit {
        place: Some(Location { path: path.to_owned(), line: Some(line) }),
        symbol: tally::symbol(rule.name, flagged),
        disposition: rule.disposition,
        severity: rule.severity,
        title: format!("{} on line {line}", rule.what),
        explanation: format!(
            "{} If it is meant to be there, list the file under `diff_check_allow` in the policy.",
            rule.advice
        ),
    }
}

fn large(path: &str, size: usize) -> Hit {
    Hit {
        place: Some(Location { path: path.to_owned(), line: None }),
        symbol: "large-file".to_owned(),
        disposition: Disposition::Advisory,
        severity: Severity::Low,
        title: format!("The file grows by {:.1} MiB", size as f64 / f64::from(1 << 20)),
        explanation: "Every clone will carry it for good. If it is generated or downloaded, \
                      leave it out; if it is an asset, consider Git LFS."
            .to_owned(),
    }
}
