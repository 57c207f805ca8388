//! Picks, from all that a forge reports for a commit, the attempts that count.

use std::collections::BTreeMap;

use super::OWN_STATUS;

/// One attempt of a check run, one commit status, or one run of a workflow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attempt {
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

impl Attempt {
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

/// One for each check in `required`, or for every check if that is empty. With them come the
/// workflows that have not passed, where those checks do not tell the whole result.
pub(crate) fn counted<'a>(attempts: &'a [Attempt], required: &[&String]) -> Vec<&'a Attempt> {
    let is_required = |it: &&Attempt| required.is_empty() || required.contains(&&it.name);
    let (workflows, mut checks): (Vec<_>, Vec<_>) =
        deciding(attempts).into_iter().partition(|it| it.is_workflow);
    checks.retain(|it| it.name != OWN_STATUS && is_required(it));

    let adds_to_checks = |workflow: &&Attempt| {
        let mut jobs = checks.iter().filter(|it| it.source == workflow.source);
        if workflow.has_passed()
            || (workflow.has_failed() && jobs.clone().any(|it| it.has_failed()))
        {
            return false;
        }
        is_required(workflow) || jobs.any(|job| !has_passed_in(workflow, &job.name, attempts))
    };
    let workflows: Vec<_> = workflows.into_iter().filter(adds_to_checks).collect();
    [checks, workflows].concat()
}

/// Whether a job of this name ran in this run, and all of that name have passed.
fn has_passed_in(workflow: &Attempt, name: &str, attempts: &[Attempt]) -> bool {
    let mut jobs = attempts.iter().filter(|it| it.run == workflow.run && it.name == name);
    jobs.clone().all(Attempt::has_passed) && jobs.any(|it| !it.ended_as("SKIPPED"))
}

/// For each check, the attempt that decides it: the newest, except that a skip replaces nothing
/// that ran, since a skipped job has tested nothing.
pub(super) fn deciding<'a>(attempts: &'a [Attempt]) -> Vec<&'a Attempt> {
    let mut by_check = BTreeMap::<_, Vec<_>>::new();
    for attempt in attempts.iter().filter(|attempt| !is_superseded(attempt, attempts)) {
        by_check.entry((&attempt.name, &attempt.source)).or_default().push(attempt);
    }
    let failed_runs = attempts.iter().filter(|it| it.is_workflow && it.has_failed());
    let failed_runs: Vec<_> = failed_runs.map(|it| it.run).collect();
    let decides = |mut check: Vec<&'a Attempt>| {
        check.sort_by_key(|it| std::cmp::Reverse(it.order));
        // Gitea, which names no run, reports a job as pending before it skips it.
        let has_run = |it: &&&Attempt| {
            !it.ended_as("SKIPPED") && (it.conclusion.is_some() || it.run.is_some())
        };
        let newest = check[0];
        let newest =
            check.iter().find(has_run).filter(|_| newest.ended_as("SKIPPED")).unwrap_or(&newest);
        // The jobs of a matrix can share a name.
        let has_failed_too = |it: &&&Attempt| {
            it.run == newest.run && it.has_failed() && failed_runs.contains(&it.run)
        };
        *check.iter().find(has_failed_too).unwrap_or(newest)
    };
    by_check.into_values().map(decides).collect()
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
