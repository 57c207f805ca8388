//! Judges the checks that a forge reports for one commit.

use std::collections::BTreeMap;

use serde::Serialize;

/// The commit status that the gate publishes, which never counts toward its own verdict.
pub const OWN_STATUS: &str = "git-gate";

/// One attempt of a check run, or one commit status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub name: String,
    /// Tells apart checks that share a name: the app, workflow and event.
    pub source: String,
    /// Higher is newer.
    pub order: u64,
    /// `None` while it has not finished.
    pub conclusion: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Success,
    Failure,
    Pending,
    NoChecks,
    /// The local forge, or `ci: none` with nothing reported.
    NotRequired,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Ci {
    pub status: Status,
    pub passed: Vec<String>,
    pub failed: Vec<String>,
    pub pending: Vec<String>,
    /// Required, and not reported.
    pub missing: Vec<String>,
}

impl Ci {
    pub fn not_required() -> Self {
        Self::judge(&[], &[], true)
    }

    /// With `required` empty, every reported check must pass.
    pub fn judge(attempts: &[Attempt], required: &[String], may_be_absent: bool) -> Self {
        let required: Vec<_> = required.iter().filter(|name| *name != OWN_STATUS).collect();
        let mut newest = BTreeMap::new();
        let mut in_order: Vec<_> = attempts.iter().collect();
        in_order.sort_by_key(|attempt| attempt.order);
        for attempt in in_order {
            newest.insert((&attempt.name, &attempt.source), attempt);
        }
        newest.retain(|(name, _), _| {
            *name != OWN_STATUS && (required.is_empty() || required.contains(name))
        });

        let (mut passed, mut failed, mut pending) = (vec![], vec![], vec![]);
        for attempt in newest.values() {
            let list = match &attempt.conclusion {
                None => &mut pending,
                Some(conclusion) if passes(conclusion) => &mut passed,
                Some(_) => &mut failed,
            };
            list.push(attempt.name.clone());
        }
        let reported = |name: &String| newest.keys().any(|(reported, _)| *reported == name);
        let missing: Vec<_> =
            required.into_iter().filter(|name| !reported(name)).cloned().collect();

        let status = if !failed.is_empty() {
            Status::Failure
        } else if !pending.is_empty() || !missing.is_empty() {
            Status::Pending
        } else if !passed.is_empty() {
            Status::Success
        } else if may_be_absent {
            Status::NotRequired
        } else {
            Status::NoChecks
        };
        Self { status, passed, failed, pending, missing }
    }

    pub fn is_green(&self) -> bool {
        matches!(self.status, Status::Success | Status::NotRequired)
    }
}

/// An allow-list, so that a conclusion invented later is a failure.
fn passes(conclusion: &str) -> bool {
    ["SUCCESS", "SKIPPED", "NEUTRAL"].iter().any(|good| conclusion.eq_ignore_ascii_case(good))
}

impl std::fmt::Display for Ci {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        use crate::text::{clip, count, line, list};
        let names = |names: &[String]| clip(&line(&list(names)), 200);
        match self.status {
            Status::Success => write!(f, "SUCCESS ({})", count(self.passed.len(), "check")),
            Status::Failure => write!(f, "FAILURE ({})", names(&self.failed)),
            Status::Pending if self.pending.is_empty() => {
                write!(f, "PENDING (not reported: {})", names(&self.missing))
            }
            Status::Pending => write!(f, "PENDING ({})", names(&self.pending)),
            Status::NoChecks => f.write_str("NO CHECKS REPORTED"),
            Status::NotRequired => f.write_str("not required"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempt(name: &str, order: u64, conclusion: Option<&str>) -> Attempt {
        let conclusion = conclusion.map(str::to_owned);
        Attempt { name: name.to_owned(), source: "ci".to_owned(), order, conclusion }
    }

    fn status(attempts: &[Attempt], required: &[&str]) -> Status {
        let required: Vec<_> = required.iter().map(|name| name.to_string()).collect();
        Ci::judge(attempts, &required, false).status
    }

    #[test]
    fn only_listed_conclusions_pass() {
        for good in ["SUCCESS", "skipped", "NEUTRAL"] {
            assert_eq!(status(&[attempt("a", 1, Some(good))], &[]), Status::Success);
        }
        for bad in ["FAILURE", "CANCELLED", "STALE", "STARTUP_FAILURE", "warning", "", "NEW"] {
            assert_eq!(status(&[attempt("a", 1, Some(bad))], &[]), Status::Failure);
        }
    }

    #[test]
    fn the_newest_attempt_decides_whatever_the_order_of_the_list() {
        let old_pass = attempt("a", 1, Some("SUCCESS"));
        assert_eq!(status(&[attempt("a", 2, None), old_pass], &[]), Status::Pending);
        let old_failure = attempt("a", 1, Some("FAILURE"));
        assert_eq!(status(&[attempt("a", 2, Some("SUCCESS")), old_failure], &[]), Status::Success);
    }

    #[test]
    fn a_namesake_in_another_workflow_hides_no_failure() {
        let other = Attempt { source: "nightly".to_owned(), ..attempt("a", 2, Some("SUCCESS")) };
        assert_eq!(status(&[attempt("a", 1, Some("FAILURE")), other], &["a"]), Status::Failure);
    }

    #[test]
    fn required_checks_must_be_present_and_others_do_not_count() {
        let reported = [attempt("a", 1, Some("SUCCESS")), attempt("b", 2, Some("FAILURE"))];
        assert_eq!(status(&reported, &["a"]), Status::Success);
        assert_eq!(status(&reported, &["a", "c"]), Status::Pending);
    }

    #[test]
    fn no_checks_is_not_green_and_our_own_status_is_no_check() {
        assert_eq!(status(&[attempt(OWN_STATUS, 1, Some("SUCCESS"))], &[]), Status::NoChecks);
        assert_eq!(status(&[attempt("a", 1, Some("FAILURE"))], &[OWN_STATUS]), Status::Failure);
        assert!(Ci::not_required().is_green());
        assert!(!Ci::judge(&[attempt("a", 1, Some("FAILURE"))], &[], true).is_green());
    }
}
