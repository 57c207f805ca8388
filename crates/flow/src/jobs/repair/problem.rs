//! Gathers what the implementer must know of a problem other than the blockers.

use git_gate_core::batch::Company;
use git_gate_core::green::Obstacle;
use git_gate_core::next::Repair;
use git_gate_core::policy::VerifyOn;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_forge::JobLog;
use git_gate_repo::files;
use git_gate_review::brief::{self, Conflict, Failed, Stop};

use super::Start;
use crate::Request;
use crate::change::{Access, Change};
use crate::jobs::verify;

/// The most bytes that are read from the end of a verification's log.
const LOG: u64 = 16 << 20;

pub(crate) fn lacks_logs(stop: &Stop) -> Option<String> {
    let Stop::Ci(failed) = stop else { return None };
    let why =
        || format!("the forge has no log of {}", text::list(failed.iter().map(|it| &it.name)));
    failed.iter().all(|job| job.log.trim().is_empty()).then(why)
}

/// A failure that needs newer commits of the base cannot be reproduced on the branch alone.
pub(crate) fn start(change: &Change<'_>, stop: &Stop) -> Result<Start> {
    let (policy, span) = (&change.project.policy, &change.span);
    match stop {
        Stop::Conflict(_) => return Ok(Start::InMerge),
        Stop::Verification(failed)
            if policy.verify_on == VerifyOn::Merge
                && !change.project.repo.contains(&span.head, &span.base_tip)? =>
        {
            for Failed { name, .. } in failed {
                // A reviewer's test has passed on the head, or its blocker would be open.
                let Some(mut command) = policy.verification(name).cloned() else {
                    return Ok(Start::AfterMerge);
                };
                command.name += &format!(" on {}", change.branch());
                if verify::on_commit(change, &command, &span.head, Company::Any)?.passed {
                    return Ok(Start::AfterMerge);
                }
            }
        }
        _ => {}
    }
    Ok(Start::AtHead)
}

/// `None` for the blockers, which the ledger holds.
pub(crate) fn problem(change: &Change<'_>, what: Repair) -> Result<Option<Stop>> {
    let Change { project, span, ledger, forge, .. } = change;
    Ok(Some(match (what, &change.pull) {
        (Repair::Conflict, _) => {
            let (files, base_tip) =
                (change.tree_to_verify()?.err().unwrap_or_default(), span.base_tip.clone());
            let ours = project.repo.messages(&span.excluded(), &span.head)?;
            let theirs = project.repo.messages_about(&span.merge_base, &base_tip, &files)?;
            Stop::Conflict(Conflict { base_tip, files, ours, theirs })
        }
        (Repair::Verification, _) => {
            let failed = ledger.generation.verified.values().filter(|run| !run.passed).map(|run| {
                // `gc` may have removed the log, and the command is still worth giving.
                let log = run
                    .log
                    .as_ref()
                    .and_then(|log| files::tail(&project.repo.gate_dir().join(log), LOG).ok());
                let how = run.failure.as_ref().map(|why| format!("\n[it {why}]"));
                let proven = ledger.proven_tests().find(|test| test.name() == run.name);
                Failed {
                    name: run.name.clone(),
                    command: project.policy.verification(&run.name).map(|it| it.run.clone()),
                    test: proven.map(|it| it.reproduction.clone()),
                    log: log.unwrap_or_default() + &how.unwrap_or_default(),
                }
            });
            Stop::Verification(failed.collect())
        }
        (Repair::Ci, _) => {
            let failed = |JobLog { name, text, .. }| {
                let (name, log) = match text {
                    Ok(log) => (name, log),
                    Err(why) => (format!("{name} ({why})"), String::new()),
                };
                Failed { name, command: None, test: None, log }
            };
            let jobs = forge.failed_logs(&span.head, &change.on_forge()?.ci.failed)?;
            let mut failed: Vec<_> = jobs.into_iter().map(failed).collect();
            failed.sort_by_key(|job| job.log.is_empty());
            Stop::Ci(failed)
        }
        (Repair::ChangesRequested, Some(pull)) => {
            let mut requests = change.on_forge()?.requests.clone();
            requests.retain(|request| !ledger.attempts.has_answered(&request.id));
            Stop::ChangesRequested(requests, forge.unresolved_comments(pull.number)?)
        }
        (Repair::Blockers | Repair::ChangesRequested, _) => return Ok(None),
    }))
}

/// The brief that the implementer would get, for an outside agent. `None` if nothing stops the change.
pub(crate) fn brief(request: &Request<'_>) -> Result<Option<String>> {
    let change = Change::load(request, Access::Look)?.live()?;
    let judgement = change.judge()?;
    let is_red = judgement.ci.as_ref().is_some_and(|ci| !ci.failed.is_empty());
    let first = judgement.obstacles().iter().find_map(|it| match it {
        Obstacle::Conflict => Some(Repair::Conflict),
        Obstacle::Ci if is_red => Some(Repair::Ci),
        Obstacle::ChangesRequested(it) if !change.ledger.attempts.has_answered(&it.id) => {
            Some(Repair::ChangesRequested)
        }
        it => {
            (it.is_a_test() && change.failure(&judgement).is_some()).then_some(Repair::Verification)
        }
    });
    let Some(stop) = first.map(|it| problem(&change, it)).transpose()?.flatten() else {
        return Ok(None);
    };
    match lacks_logs(&stop) {
        None => Ok(Some(brief::stop(&change.ledger, &change.span.head, &stop))),
        Some(why) => Err(Refusal::new(
            Code::NoCiLog,
            format!("CI is red, and {why}"),
            "read it on the forge, and commit a fix",
        )),
    }
}
