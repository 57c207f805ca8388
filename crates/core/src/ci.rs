//! Judges the checks that a forge reports for one commit.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

/// The commit status that the gate publishes, which never counts toward its own verdict.
pub const OWN_STATUS: &str = "git-gate";

/// One attempt of a check run, or one commit status.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attempt {
    pub name: String,
    /// Tells apart checks that share a name: the app, workflow and event.
    pub source: String,
    /// Higher is newer.
    pub order: u64,
    /// `None` while it has not finished.
    pub conclusion: Option<String>,
    /// The workflow run that it is a job of. Higher is newer.
    pub run: Option<u64>,
    /// The id under which the forge keeps its log.
    pub job: Option<u64>,
    pub url: Option<String>,
}

impl Attempt {
    fn ended_as(&self, conclusion: &str) -> bool {
        self.conclusion.as_ref().is_some_and(|ours| ours.eq_ignore_ascii_case(conclusion))
    }

    fn has_failed(&self) -> bool {
        self.conclusion.as_ref().is_some_and(|conclusion| !passes(conclusion))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "CiStatus")]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Success,
    Failure,
    Pending,
    NoChecks,
    /// The local forge, or `ci: none` with nothing reported.
    NotRequired,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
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
        let mut newest = deciding(attempts);
        newest.retain(|Attempt { name, .. }| {
            name != OWN_STATUS && (required.is_empty() || required.contains(&name))
        });

        let (mut passed, mut failed, mut pending) = (vec![], vec![], vec![]);
        for attempt in &newest {
            let list = match &attempt.conclusion {
                None => &mut pending,
                Some(conclusion) if passes(conclusion) => &mut passed,
                Some(_) => &mut failed,
            };
            list.push(attempt.name.clone());
        }
        let reported = |name: &String| newest.iter().any(|attempt| attempt.name == *name);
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

/// The attempts that make the checks in `names` red.
pub fn failures<'a>(attempts: &'a [Attempt], names: &[String]) -> Vec<&'a Attempt> {
    deciding(attempts)
        .into_iter()
        .filter(|it| it.has_failed() && names.contains(&it.name))
        .collect()
}

/// For each check, the attempt that decides it: the newest, except that a skip replaces nothing
/// that ran, since a skipped job has tested nothing.
fn deciding(attempts: &[Attempt]) -> Vec<&Attempt> {
    let mut by_check = BTreeMap::<_, Vec<_>>::new();
    for attempt in attempts.iter().filter(|attempt| !is_superseded(attempt, attempts)) {
        by_check.entry((&attempt.name, &attempt.source)).or_default().push(attempt);
    }
    let decides = |check: Vec<_>| {
        let ran = check.iter().copied().filter(|it: &&Attempt| !it.ended_as("SKIPPED"));
        // Gitea reports a job as pending before it skips it, so that does not count as having run.
        let newest = check.iter().copied().max_by_key(|it| it.order)?;
        let finished = ran.filter(|it| it.conclusion.is_some()).max_by_key(|it| it.order);
        Some(finished.filter(|_| newest.ended_as("SKIPPED")).unwrap_or(newest))
    };
    by_check.into_values().filter_map(decides).collect()
}

/// A matrix job that is cancelled before it starts keeps a name such as `test (${{ matrix.os }})`,
/// which no later attempt has. A later run of its workflow replaces it, if that run has jobs that
/// were not skipped and whose names start in the same way.
fn is_superseded(attempt: &Attempt, attempts: &[Attempt]) -> bool {
    if !attempt.ended_as("CANCELLED") || attempt.run.is_none() {
        return false;
    }
    let later = attempts.iter().filter(|it| it.source == attempt.source && it.run > attempt.run);
    let is_expansion = |job: &Attempt| match attempt.name.split_once("${{") {
        Some((start, _)) => job.name.starts_with(start),
        // A job with no `name:` gets its matrix values in brackets, and a called workflow its jobs.
        None => {
            [" (", " / "].iter().any(|then| job.name.starts_with(&(attempt.name.clone() + then)))
        }
    };
    later.clone().all(|job| job.name != attempt.name)
        && later.filter(|job| !job.ended_as("SKIPPED")).any(is_expansion)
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
        Attempt {
            name: name.to_owned(),
            source: "ci".to_owned(),
            order,
            conclusion,
            ..Attempt::default()
        }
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
    fn a_skip_replaces_no_failure_and_no_cancellation() {
        for red in ["FAILURE", "CANCELLED"] {
            let mut job = vec![attempt("a", 1, Some(red)), attempt("a", 2, None)];
            assert_eq!(status(&job, &[]), Status::Pending);
            job.push(attempt("a", 3, Some("skipped")));
            assert_eq!(status(&job, &[]), Status::Failure);
            assert_eq!(failures(&job, &["a".into()]), [&job[0]]);
            job.extend([attempt("a", 4, Some("SUCCESS")), attempt("a", 5, Some("SKIPPED"))]);
            assert_eq!(status(&job, &[]), Status::Success);
        }
        assert_eq!(
            status(&[attempt("a", 1, None), attempt("a", 2, Some("skipped"))], &[]),
            Status::Success
        );
    }

    #[test]
    fn a_cancelled_matrix_job_is_replaced_by_a_later_run_of_its_jobs() {
        let job = |name, run, ended| Attempt { run: Some(run), ..attempt(name, run, Some(ended)) };
        for name in ["test (${{ matrix.os }})", "test"] {
            let after = |ended, later| {
                status(&[job(name, 1, ended), job("lint", 2, "SUCCESS"), later], &[])
            };
            assert_eq!(after("CANCELLED", job("test (linux)", 2, "SUCCESS")), Status::Success);
            assert_eq!(after("FAILURE", job("test (linux)", 2, "SUCCESS")), Status::Failure);
            for later in [
                job("test (linux)", 2, "FAILURE"),
                job("test (linux)", 2, "SKIPPED"),
                job("test (linux)", 1, "SUCCESS"),
                job(name, 2, "SKIPPED"),
                Attempt { source: "nightly".into(), ..job("test (linux)", 2, "SUCCESS") },
            ] {
                assert_eq!(after("CANCELLED", later), Status::Failure);
            }
        }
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
