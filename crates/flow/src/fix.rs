//! Finds what stops a change besides its blockers, and has the implementer fix it.

use git_gate_core::ci::Status;
use git_gate_core::green::{Offer, owed_on_the_tree};
use git_gate_core::ledger::Next;
use git_gate_core::machine::State;
use git_gate_core::policy::VerifyOn;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_forge::{JobLog, Pull};
use git_gate_repo::files;
use git_gate_review::brief::{self, Conflict, Failed, Stop};

use crate::Request;
use crate::change::{Access, Change};
use crate::land::{green, verify};
use crate::repair::{self, Repaired, Start};
use crate::report::{Fault, Report};

/// The most bytes that are read from the end of a verification's log.
const LOG: u64 = 16 << 20;

pub(crate) enum Fixed {
    /// Nothing that an implementer could fix stops the change.
    NothingToFix,
    /// The branch has a new head. Reload the change, and review it.
    Moved,
    /// No attempt can help, or no more may be made.
    Stopped(Box<Report>),
}

/// Repairs the first of: a conflict with the base, a failed verification, red CI, a request for
/// changes. Before the gates are clear, only the first two are looked at.
pub(crate) fn fix(change: &mut Change<'_>) -> Result<Fixed> {
    // What is wrong with a change that holds another's commits may be that other's to fix.
    if !change.held.is_empty() {
        return Ok(Fixed::NothingToFix);
    }
    let mut task = "verification";
    let fixed = verify::run_owed(change).and_then(|_| {
        task = "implementer";
        attempts(change)
    });
    fixed.or_else(|refusal| {
        let report = green::judge(change)?.report(change);
        Ok(Fixed::Stopped(report.failing(vec![Fault::new(task, refusal)]).into()))
    })
}

/// The ledger caps them.
fn attempts(change: &mut Change<'_>) -> Result<Fixed> {
    if change.ledger.state == State::EscalateHuman {
        return Ok(Fixed::Stopped(Report::of(change).into()));
    }
    let Some(stop) = find(change)? else { return Ok(Fixed::NothingToFix) };
    if let Some((why, advice)) = why_no_attempt(change, &stop)? {
        let judgement = green::judge(change)?;
        judgement.mark(change)?;
        let mut report = judgement.report(change);
        report.notes.push(format!("no repair was attempted: {why}"));
        report.conclusion.next =
            Next::new(advice, change.ledger.change().run_command() + " --repair");
        return Ok(Fixed::Stopped(report.into()));
    }
    change.update(|draft| draft.clear_green())?;
    let start = start(change, &stop)?;
    loop {
        match repair::repair(change, Some(&stop), start)? {
            Repaired::Delivered => return Ok(Fixed::Moved),
            Repaired::Failed(_) => {}
            Repaired::Escalated => return Ok(Fixed::Stopped(Report::of(change).into())),
        }
    }
}

/// The reason, and what to do instead.
fn why_no_attempt(change: &Change<'_>, stop: &Stop) -> Result<Option<(String, String)>> {
    let (base, policy) = (&change.span.identity.base, &change.project.policy);
    if policy.implementer.is_none() {
        let advice =
            "fix it by hand, or add `implementer: {preset: claude}` to the policy, then run";
        return Ok(Some(("the policy names no implementer".to_owned(), advice.to_owned())));
    }
    if let Stop::Verification(failed) = stop {
        for command in failed.iter().filter_map(|it| policy.verification(&it.name)) {
            if verify::base_failure(change, command)?.is_some() {
                let why = format!("{base} fails too, in the verification {}", command.name);
                return Ok(Some((why, format!("fix {base} or this machine's set-up, then run"))));
            }
        }
    }
    Ok(lacks_logs(stop).map(|why| (why, "read it on the forge, commit a fix, then run".to_owned())))
}

fn lacks_logs(stop: &Stop) -> Option<String> {
    let Stop::Ci(failed) = stop else { return None };
    let why =
        || format!("the forge has no log of {}", text::list(failed.iter().map(|it| &it.name)));
    failed.iter().all(|job| job.log.trim().is_empty()).then(why)
}

/// A failure that needs newer commits of the base cannot be reproduced on the branch alone.
fn start(change: &Change<'_>, stop: &Stop) -> Result<Start> {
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
                if verify::on_commit(change, &command, &span.head)?.passed {
                    return Ok(Start::AfterMerge);
                }
            }
        }
        _ => {}
    }
    Ok(Start::AtHead)
}

/// Runs nothing, and records nothing.
fn find(change: &Change<'_>) -> Result<Option<Stop>> {
    let (project, span) = (&change.project, &change.span);
    let tree = match verify::trees(change)? {
        Ok(trees) => trees.verified,
        Err(files) => {
            let ours = project.repo.messages(&span.merge_base, &span.head)?;
            let theirs = project.repo.messages_about(&span.merge_base, &span.base_tip, &files)?;
            let base_tip = span.base_tip.clone();
            return Ok(Some(Stop::Conflict(Conflict { base_tip, files, ours, theirs })));
        }
    };
    let mut failed = Vec::new();
    for (name, digest) in owed_on_the_tree(&change.ledger, &project.policy, &change.terms()?) {
        let run = change.ledger.verification(&tree, &digest);
        let Some(run) = run.filter(|run| !run.passed) else { continue };
        // `gc` may have removed the log, and the command is still worth giving.
        let log = run.log.as_ref().map(|log| files::tail(&project.repo.gate_dir().join(log), LOG));
        let log = log.and_then(Result::ok).unwrap_or_default();
        let log =
            log + &run.failure.as_ref().map(|why| format!("\n[it {why}]")).unwrap_or_default();
        let proven = change.ledger.proven_tests().find(|test| test.name() == name);
        let command = project.policy.verification(&name).map(|it| it.run.clone());
        failed.push(Failed { name, command, test: proven.map(|it| it.reproduction.clone()), log });
    }
    if !failed.is_empty() {
        return Ok(Some(Stop::Verification(failed)));
    }
    let is_offered = matches!(change.offer, Offer::Open | Offer::Draft);
    match &change.pull {
        Some(pull) if is_offered && change.ledger.state == State::GatesClear => {
            on_forge(change, pull)
        }
        _ => Ok(None),
    }
}

fn on_forge(change: &Change<'_>, pull: &Pull) -> Result<Option<Stop>> {
    let ci = green::ci(change)?;
    if ci.status == Status::Failure {
        let failed = |JobLog { name, text, .. }| match text {
            Ok(log) => Failed { name, command: None, test: None, log },
            Err(why) => Failed {
                name: format!("{name} ({why})"),
                command: None,
                test: None,
                log: String::new(),
            },
        };
        let jobs = change.forge.failed_logs(&change.span.head, &ci.failed)?;
        let mut failed: Vec<_> = jobs.into_iter().map(failed).collect();
        failed.sort_by_key(|job| job.log.is_empty());
        return Ok(Some(Stop::Ci(failed)));
    }
    let mut requests = change.forge.change_requests(pull.number)?;
    requests.retain(|request| !change.ledger.attempts.has_answered(&request.id));
    if requests.is_empty() {
        return Ok(None);
    }
    Ok(Some(Stop::ChangesRequested(requests, change.forge.unresolved_comments(pull.number)?)))
}

/// The brief that the implementer would get, for an outside agent. `None` if nothing stops the change.
pub(crate) fn brief(request: &Request<'_>) -> Result<Option<String>> {
    let change = Change::load(request, Access::Look)?.live()?;
    let Some(stop) = find(&change)? else { return Ok(None) };
    match lacks_logs(&stop) {
        None => Ok(Some(brief::stop(&change.ledger, &change.span.head, &stop))),
        Some(why) => Err(Refusal::new(
            Code::NoCiLog,
            format!("CI is red, and {why}"),
            "read it on the forge, and commit a fix",
        )),
    }
}
