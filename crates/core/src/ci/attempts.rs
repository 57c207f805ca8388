//! Picks, from all that a forge reports for a commit, the attempts that count.

use std::collections::BTreeMap;

use super::OWN_STATUS;

/// One attempt of a check run, one commit status, or one run of a workflow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CiAttempt {
    pub name: String,
    /// Tells apart checks that share a name: the app, workflow and event.
    pub source: String,
    /// Higher is newer.
    pub order: u64,
    /// `None` while it has not finished.
    pub conclusion: Option<String>,
    /// The workflow run that it is, or is a job of. Higher is newer.
    pub run: Option<u64>,
    /// The id under which the forge keeps its log.
    pub job: Option<u64>,
    pub url: Option<String>,
    /// A workflow tells of jobs that are not listed: those that wait for another, or never started.
    pub is_workflow: bool,
}

impl CiAttempt {
    fn ended_as(&self, conclusion: &str) -> bool {
        self.conclusion.as_ref().is_some_and(|ours| ours.eq_ignore_ascii_case(conclusion))
    }

    fn has_passed(&self) -> bool {
        self.conclusion.as_deref().is_some_and(passes)
    }

    pub fn has_failed(&self) -> bool {
        self.conclusion.as_ref().is_some_and(|conclusion| !passes(conclusion))
    }
}

/// One for each check in `required`, or for every check if that is empty. With them comes whatever
/// may have kept one of those from running.
pub(crate) fn counted<'a>(attempts: &'a [CiAttempt], required: &[&String]) -> Vec<&'a CiAttempt> {
    let is_required = |it: &CiAttempt| required.is_empty() || required.contains(&&it.name);
    let (workflows, mut checks): (Vec<_>, Vec<_>) =
        deciding(attempts).into_iter().partition(|it| it.is_workflow);
    checks.retain(|it| it.name != OWN_STATUS);

    // A job is skipped when one that it needs has failed, and no forge says whether that was why.
    let skipped = checks.iter().filter(|it| is_required(it) && it.ended_as("SKIPPED"));
    let skipped: Vec<_> = skipped.filter(|it| it.run.is_some()).collect();
    let jobs_of = |workflow: &'a CiAttempt| {
        attempts.iter().filter(|it| !it.is_workflow && it.run == workflow.run)
    };
    let failure_counts = |failed: &CiAttempt| {
        is_required(failed) || skipped.iter().any(|it| it.source == failed.source)
    };
    let failed_with_no_job = workflows.into_iter().filter(|workflow| {
        workflow.has_failed()
            && failure_counts(workflow)
            && !jobs_of(workflow).any(CiAttempt::has_failed)
    });
    // A job that waits for another is not listed yet.
    let may_run_a_check = |workflow: &&'a CiAttempt| {
        let is_to_come = |job: &CiAttempt| {
            job.source == workflow.source && jobs_of(workflow).all(|it| it.name != job.name)
        };
        is_required(workflow) || skipped.iter().any(|it| is_to_come(it))
    };
    let unfinished = attempts.iter().filter(|it| it.is_workflow && it.conclusion.is_none());
    let counts = |it: &&CiAttempt| is_required(it) || (it.has_failed() && failure_counts(it));
    let checks = checks.iter().copied().filter(counts);
    checks.chain(failed_with_no_job).chain(unfinished.filter(may_run_a_check)).collect()
}

/// For each check, the attempt that decides it: the newest, except that a skip replaces nothing
/// that ran, since a skipped job has tested nothing.
pub(super) fn deciding<'a>(attempts: &'a [CiAttempt]) -> Vec<&'a CiAttempt> {
    let mut by_check = BTreeMap::<_, Vec<_>>::new();
    let is_void = |it: &CiAttempt| is_superseded(it, attempts) || is_cancelled_copy(it, attempts);
    for attempt in attempts.iter().filter(|it| !is_void(it)) {
        by_check.entry((&attempt.name, &attempt.source)).or_default().push(attempt);
    }
    let not_passed = attempts.iter().filter(|it| it.is_workflow && !it.has_passed());
    let not_passed: Vec<_> = not_passed.map(|it| it.run).collect();
    let decides = |mut check: Vec<&'a CiAttempt>| {
        check.sort_by_key(|it| std::cmp::Reverse(it.order));
        // Gitea, which names no run, reports a job as pending before it skips it.
        let has_run = |it: &&CiAttempt| {
            !it.ended_as("SKIPPED") && (it.conclusion.is_some() || it.run.is_some())
        };
        let ran = check.iter().copied().find(has_run).filter(|_| check[0].ended_as("SKIPPED"));
        let newest = ran.unwrap_or(check[0]);
        // The jobs of a matrix can share a name.
        let same_run =
            || check.iter().copied().filter(|it| it.run.is_some() && it.run == newest.run);
        let failed = || same_run().find(|it| it.has_failed() && not_passed.contains(&it.run));
        same_run().find(|it| it.conclusion.is_none()).or_else(failed).unwrap_or(newest)
    };
    by_check.into_values().map(decides).collect()
}

/// A concurrency group cancels one of two runs of a workflow on one commit. A run that skipped a job
/// is no copy: the cancelled one might have run that job.
fn is_cancelled_copy(attempt: &CiAttempt, attempts: &[CiAttempt]) -> bool {
    let skipped_a_job = |run| attempts.iter().any(|it| it.run == run && it.ended_as("SKIPPED"));
    let is_other_run = |it: &CiAttempt| {
        it.is_workflow
            && it.source == attempt.source
            && it.ended_as("SUCCESS")
            && !skipped_a_job(it.run)
    };
    attempt.is_workflow && attempt.ended_as("CANCELLED") && attempts.iter().any(is_other_run)
}

/// A matrix job that is cancelled before it starts keeps a name such as `test (${{ matrix.os }})`,
/// which no later attempt has. A later run of its workflow replaces it, if that run has jobs that
/// were not skipped and whose names start in the same way.
fn is_superseded(attempt: &CiAttempt, attempts: &[CiAttempt]) -> bool {
    if !attempt.ended_as("CANCELLED") || attempt.run.is_none() {
        return false;
    }
    let later = attempts.iter().filter(|it| it.source == attempt.source && it.run > attempt.run);
    let is_expansion = |job: &CiAttempt| match attempt.name.split_once("${{") {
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
