//! Gathers all that is known to stop a change, for one brief.

use std::collections::BTreeSet;

use git_gate_core::batch::Company;
use git_gate_core::green::Obstacle;
use git_gate_core::ledger::Verification;
use git_gate_core::machine::State;
use git_gate_core::next::{Repair, StopAt};
use git_gate_core::policy::VerifyOn;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_forge::JobLog;
use git_gate_repo::files;
use git_gate_repo::landing::is_repair;
use git_gate_review::brief::{self, Conflict, FailedCheck, ProblemDetails, Problems};

use super::RepairStart;
use crate::change::{Access, Change};
use crate::jobs::verify;
use crate::report::runs;
use crate::{Project, Request};

/// The most bytes that are read from the end of a verification's log.
const LOG: u64 = 16 << 20;

pub(crate) fn lacks_logs(stop: &ProblemDetails) -> Option<String> {
    let ProblemDetails::Ci(failed) = stop else { return None };
    let why =
        || format!("the forge has no log of {}", text::list(failed.iter().map(|it| &it.name)));
    failed.iter().all(|job| job.log.trim().is_empty()).then(why)
}

/// A failure that needs newer commits of the base cannot be reproduced on the branch alone.
pub(crate) fn start(change: &Change<'_>, problems: &Problems) -> Result<RepairStart> {
    let (policy, range) = (&change.project.policy, &change.range);
    match problems.stops.iter().find(|it| matches!(it, ProblemDetails::Verification(_))) {
        _ if problems.has_a_conflict() => return Ok(RepairStart::InMerge),
        Some(ProblemDetails::Verification(failed))
            if policy.verify_on == VerifyOn::Merge
                && change.tree_to_verify()?.clean().is_some()
                && !change.project.repo.contains(&range.head, &range.base_tip)? =>
        {
            for FailedCheck { name, .. } in failed {
                // A reviewer's test has passed on the head, or its blocker would be open.
                let Some(mut command) = policy.verification(name).cloned() else {
                    return Ok(RepairStart::AfterMerge);
                };
                command.name += &format!(" on {}", change.branch());
                if verify::on_commit(change, &command, &range.head, Company::Any)?.passed {
                    return Ok(RepairStart::AfterMerge);
                }
            }
        }
        _ => {}
    }
    Ok(RepairStart::AtHead)
}

/// The one that `first` names comes first, even if nothing can be said of it.
pub(crate) fn problems(change: &Change<'_>, first: Repair) -> Result<Problems> {
    let (policy, mut stops) = (&change.project.policy, Vec::from_iter(problem(change, first)?));
    for other in known(change)?.into_iter().filter(|it| *it != first) {
        stops.extend(problem(change, other)?.filter(|it| lacks_logs(it).is_none()));
    }
    let self_checks = policy.self_check.iter().map(|it| it.run.clone()).collect();
    Ok(Problems { head: Some(change.range.head.clone()), stops, self_checks })
}

fn known(change: &Change<'_>) -> Result<Vec<Repair>> {
    let (judgement, ledger) = (change.judge()?, &change.ledger);
    let is_red = judgement.ci.as_ref().is_some_and(|ci| !ci.failed.is_empty());
    let may_merge = change.dependencies.is_empty()
        && change.request.goal.stop_at != StopAt::Clear
        && judgement.tree.clean().is_none()
        && !change.only_rebases()?;
    let has_failed = ledger.round.verified.values().any(|run| !run.passed);
    let known = judgement.obstacles().iter().filter_map(|it| match it {
        Obstacle::Conflict if may_merge => Some(Repair::Conflict),
        Obstacle::Ci if is_red => Some(Repair::Ci),
        Obstacle::ChangesRequested(it) if !ledger.attempts.has_answered(&it.id) => {
            Some(Repair::ChangesRequested)
        }
        _ => None,
    });
    Ok(Vec::from_iter(BTreeSet::from_iter(known.chain(has_failed.then_some(Repair::Verification)))))
}

/// No test runs on a change that conflicts. A self-check that fails on the branch would refuse the
/// resolution, and finding that out first costs less than an implementer does.
pub(crate) fn add_failed_self_checks(change: &Change<'_>, problems: &mut Problems) {
    if !problems.has_a_conflict()
        || problems.stops.iter().any(|it| matches!(it, ProblemDetails::Verification(_)))
    {
        return;
    }
    let failed = change.project.policy.self_check.iter().filter_map(|command| {
        let known =
            runs::key(change, command, &change.range.head).ok().and_then(|it| runs::last(&it));
        let run = known.or_else(|| {
            verify::on_commit(change, command, &change.range.head, Company::Any).ok()
        })?;
        let (name, command) = (command.name.clone(), Some(command.run.clone()));
        (!run.passed).then(|| FailedCheck { name, command, test: None, log: log_of(change, &run) })
    });
    let failed: Vec<_> = failed.collect();
    problems.stops.extend((!failed.is_empty()).then_some(ProblemDetails::Verification(failed)));
}

/// `gc` may have removed the log, and how it failed is still worth giving.
fn log_of(change: &Change<'_>, run: &Verification) -> String {
    let log = run
        .log
        .as_ref()
        .and_then(|log| files::tail(&change.project.repo.gate_dir().join(log), LOG).ok());
    log.unwrap_or_default()
        + &run.failure.as_ref().map(|why| format!("\n[{why}]")).unwrap_or_default()
}

fn conflict(change: &Change<'_>) -> Result<Conflict> {
    let (Project { repo, policy, .. }, range) = (&*change.project, &change.range);
    let mut files = BTreeSet::from_iter(change.tree_to_verify()?.conflicts().to_vec());
    files.extend(range.resolved(repo, &range.base_tip)?.to_regenerate().map(str::to_owned));
    let (files, base_tip) = (Vec::from_iter(files), range.base_tip.clone());
    let generated = files.iter().filter_map(|file| {
        let rule = policy.regenerate.iter().find(|it| it.paths.matches(file))?;
        Some(format!("{file} is generated, by `{}`", git_gate_review::redact(&rule.command.run)))
    });
    let refused = range
        .why_unresolved(repo)?
        .into_iter()
        .map(|why| format!("The gate could not resolve it: {why}"));
    let mut ours = repo.messages(&range.excluded(), &range.head)?;
    let mut theirs = repo.messages_about(&range.merge_base, &base_tip, &files)?;
    [&mut ours, &mut theirs].into_iter().for_each(|messages| messages.retain(|it| !is_repair(it)));
    Ok(Conflict { notes: generated.chain(refused).collect(), base_tip, files, ours, theirs })
}

/// `None` for the blockers, which the ledger holds.
fn problem(change: &Change<'_>, what: Repair) -> Result<Option<ProblemDetails>> {
    let Change { project, range, ledger, forge, .. } = change;
    Ok(Some(match (what, &change.pull) {
        (Repair::Conflict, _) => ProblemDetails::Conflict(conflict(change)?),
        (Repair::Verification, _) => {
            let failed = ledger.round.verified.values().filter(|run| !run.passed).map(|run| {
                let proven = ledger.proven_tests().find(|test| test.name() == run.name);
                FailedCheck {
                    name: run.name.clone(),
                    command: project.policy.verification(&run.name).map(|it| it.run.clone()),
                    test: proven.map(|it| it.reproduction.clone()),
                    log: log_of(change, run),
                }
            });
            ProblemDetails::Verification(failed.collect())
        }
        (Repair::Ci, _) => {
            let failed = |JobLog { name, text, .. }| {
                let (name, log) = match text {
                    Ok(log) => (name, log),
                    Err(why) => (format!("{name} ({why})"), String::new()),
                };
                FailedCheck { name, command: None, test: None, log }
            };
            let jobs = forge.failed_logs(&range.head, &change.on_forge()?.ci.failed)?;
            let mut failed: Vec<_> = jobs.into_iter().map(failed).collect();
            failed.sort_by_key(|job| job.log.is_empty());
            ProblemDetails::Ci(failed)
        }
        (Repair::ChangesRequested, Some(pull)) => {
            let mut requests = change.on_forge()?.requests.clone();
            requests.retain(|request| !ledger.attempts.has_answered(&request.id));
            ProblemDetails::ChangesRequested(requests, forge.unresolved_comments(pull.number)?)
        }
        (Repair::Blockers | Repair::ChangesRequested, _) => return Ok(None),
    }))
}

/// The brief that the implementer would get, for an outside agent. `None` if nothing stops the change.
pub(crate) fn brief(request: &Request<'_>) -> Result<Option<String>> {
    let change = Change::load(request, Access::Look)?.live()?;
    let blockers = (change.ledger.state == State::Repair).then_some(Repair::Blockers);
    let Some(first) = blockers.or(known(&change)?.first().copied()) else { return Ok(None) };
    let problems = problems(&change, first)?;
    match problems.stops.first().and_then(lacks_logs) {
        None => Ok(Some(brief::repair(&change.ledger, &problems))),
        Some(why) => Err(Refusal::new(
            Code::NoCiLog,
            format!("CI is red, and {why}"),
            "read it on the forge, and commit a fix",
        )),
    }
}
