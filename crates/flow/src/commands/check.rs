//! Asks whether a change is green now, or each pull request in a commit of GitHub's merge queue.

use git_gate_core::id::{BranchName, PrNumber};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::environment;

use crate::jobs::Options;
use crate::report::{Outcome, Report};
use crate::schedule;
use crate::{Project, Request};
use git_gate_core::ledger::Hint;
use git_gate_core::next::{Goal, StopAt};

/// With `review_only`, it asks only whether the gates are clear. In a job for a merge group it
/// gives the report of the first pull request that does not pass, or else that of the last.
pub fn check(request: &Request<'_>, review_only: bool) -> Result<Report> {
    let job = environment::variable("GITHUB_ACTIONS").and(environment::variable("GITHUB_REF"));
    let Some((base, last)) = job.as_deref().and_then(parse).filter(|_| request.change.is_none())
    else {
        return check_change(request, review_only);
    };
    let project = Project::fetch(request.repo()?, request.config.as_deref())?;
    let queue = project.forge()?.merge_queue(&base)?;
    let place = queue.iter().position(|number| *number == last).ok_or_else(|| {
        let message = format!("PR #{last} is no longer in the merge queue of {base}");
        Refusal::new(Code::ChangeMoved, message, format!("queue it again: git gate {last} --merge"))
    })?;
    let check_one = |number: PrNumber| {
        check_change(&Request { change: Some(number.to_string()), ..request.clone() }, review_only)
    };
    for number in &queue[..place] {
        // One that has landed since the queue was read is part of the base.
        let report = check_one(*number)?;
        if report.ledger.merge.is_none() && report.conclusion.outcome.exit_code() != 0 {
            return Ok(report);
        }
    }
    let mut report = check_one(last)?;
    if place > 0 {
        let ahead = text::list(queue[..place].iter().map(|number| format!("#{number}")));
        report
            .notes
            .push(format!("the pull requests ahead of it in the merge group pass: {ahead}"));
    }
    Ok(report)
}

fn check_change(request: &Request<'_>, review_only: bool) -> Result<Report> {
    let goal = Goal {
        stop_at: if review_only { StopAt::Clear } else { StopAt::Green },
        ..Goal::default()
    };
    let options = Options { only_looks: true, ..Options::default() };
    schedule::run(&request.clone().to(goal, None), options).map(|it| check_settled(it, review_only))
}

/// That it was merged does not make it green.
fn check_settled(mut report: Report, review_only: bool) -> Report {
    let (ledger, conclusion) = (&report.ledger, &mut report.conclusion);
    if ledger.merge.is_some() && !(report.green || (review_only && ledger.merged_clear)) {
        conclusion.outcome = Outcome::Blocked;
        if !ledger.merged_clear {
            conclusion.why = "it was merged without being cleared".to_owned();
        }
        conclusion.next = Hint::new(
            "see what its review found",
            format!("git gate status {}", ledger.change().word()),
        );
    }
    report
}

/// The queue's branch is `gh-readonly-queue/BASE/pr-NUMBER-COMMIT`, named for its last pull request.
fn parse(name: &str) -> Option<(BranchName, PrNumber)> {
    let (base, last) = name.strip_prefix("refs/heads/gh-readonly-queue/")?.rsplit_once("/pr-")?;
    Some((base.parse().ok()?, PrNumber(last.split_once('-')?.0.parse().ok()?)))
}
