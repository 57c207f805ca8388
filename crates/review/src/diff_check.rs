//! The built-in gate: what should never be committed, looked for on the lines that a change adds.

mod history;
mod marker;
mod rules;
mod scan;

use git_gate_core::Result;
use git_gate_core::formats::{Disposition, Location, ReviewResult, Severity};

pub use self::history::{History, Secret};
use self::marker::MARKER;
pub use self::marker::added_allow_marker;
use self::scan::Match;
use crate::AgentJob;
use crate::tally::{self, Hit, Tally};

/// A file that grows by more than this is pointed out.
const LARGE: usize = 1 << 20;

pub(crate) fn review(job: AgentJob<'_>) -> Result<ReviewResult> {
    let mut tally = Tally::new(job.gate);
    for file in job.diff.files().filter(|file| !job.policy.diff_check_allow.matches(file.path)) {
        let mut size = 0;
        let lines = file.added().inspect(|(_, line)| size += line.len() + 1);
        scan::scan(file.path, file.is_binary(), lines, |found| {
            tally.add_with(found.disposition(), || hit(file.path, found));
        });
        if size > LARGE {
            tally.add(large(file.path, size));
        }
    }
    let secrets = job.repository.secrets()?;
    for secret in secrets.iter().filter(|secret| secret.still_in.is_none()) {
        tally.add(secret.hit(&job.repository.rewrite(secret)?.to_string()));
    }
    tally.finish()
}

fn hit(path: &str, found: Match<'_>) -> Hit {
    let Match { rule, line, flagged, .. } = found;
    let hit = Hit {
        place: Some(Location { path: path.to_owned(), line: Some(line) }),
        symbol: tally::symbol(rule.name, flagged),
        disposition: found.disposition(),
        severity: rule.severity,
        title: format!("{} on line {line}", rule.what),
        explanation: format!(
            "{} If it is meant to be there, put `{MARKER}` in a comment on that line, or list the \
             file under `diff_check_allow` in the policy.",
            rule.advice
        ),
    };
    if !found.is_allowed {
        return hit;
    }
    Hit {
        severity: Severity::Low,
        title: format!("{}, allowed by `{MARKER}`", hit.title),
        explanation: format!("Check that it is meant to be there. If it is not: {}", rule.advice),
        ..hit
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
