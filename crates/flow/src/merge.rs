//! Merges a green change, pinned to its head.

mod body;
mod terms;

use git_gate_core::green::Green;
use git_gate_core::id::CommitId;
use git_gate_core::ledger::{MergeAttempt, Next};
use git_gate_core::machine::State;
use git_gate_core::{Refusal, Result};
use git_gate_forge::{Landing, MERGE_HELD, Outcome as Landed, PullState};
use git_gate_repo::lock::Lock;

pub(crate) use self::body::without_section;
pub use self::terms::Terms;
use crate::case::{Access, Case, Found};
use crate::green::{self, Judgement};
use crate::report::{Conclusion, Outcome, Report};
use crate::{Request, landing, leftovers, sync};

/// What to do where the change is still green under the lock, but its marker is stale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Marker {
    Renew,
    Require,
}

pub(crate) enum Merged<'a> {
    Ended(Box<Report>),
    /// Only the base moved. The report is for a caller that does not go on.
    BaseMoved(Box<Case<'a>>, Box<Report>),
}

/// Merges under a fresh marker only, and runs nothing.
pub fn merge_marked(request: &Request<'_>, terms: &Terms) -> Result<Report> {
    sync::after(request, assert_and_merge(request, terms))
}

fn assert_and_merge(request: &Request<'_>, terms: &Terms) -> Result<Report> {
    let case = match Case::load(request, Access::Work)? {
        Found::Live(case) => *case,
        Found::Settled(report) => return Ok(*report),
    };
    let judgement = green::judge(&case)?;
    judgement.publish(&case)?;
    let Some(green) = judgement.marked(&case) else { return Ok(judgement.report_of_marker(&case)) };
    let (Merged::Ended(report) | Merged::BaseMoved(_, report)) =
        merge(case, green, terms, Marker::Require)?;
    Ok(*report)
}

pub(crate) fn merge<'a>(
    case: Case<'a>,
    asked: &Green,
    terms: &Terms,
    marker: Marker,
) -> Result<Merged<'a>> {
    terms.check_policy(&case)?;
    body::publish(&case)?;

    let (console, asked) = (case.request.console, asked.marker());
    let holder = format!("the merge of {}", case.ledger.change());
    let notice = |holder: &str| console.note(&format!("waiting for {holder}"));
    let lock = Lock::acquire_with_notice(
        &case.site.repo.gate_dir().join("locks/merge"),
        &holder,
        &notice,
    )?;

    let mut case = match case.reload()? {
        Found::Live(case) => *case,
        Found::Settled(report) => return Ok(Merged::Ended(report)),
    };
    if case.change.span.head != asked.head || case.change.span.identity.base != asked.base {
        return landing::moved_meanwhile(&case).map(|report| Merged::Ended(report.into()));
    }
    let judgement = green::judge(&case)?;
    if marker == Marker::Renew {
        judgement.mark(&mut case)?;
    }
    let mut report = Box::new(judgement.report_of_marker(&case));
    let Some(green) = judgement.marked(&case) else {
        let only_base =
            case.ledger.state == State::GatesClear && case.change.span.base_tip != asked.base_tip;
        return Ok(if only_base {
            Merged::BaseMoved(case.into(), report)
        } else {
            Merged::Ended(report)
        });
    };
    if let Some(waiting) = held(&case) {
        report.conclusion = waiting;
        return Ok(Merged::Ended(report));
    }

    let (attempt, landed) = land(&mut case, green, &judgement, terms)?;
    match landed {
        Ok(Landed::Merged { head, commit }) => {
            case.update(|draft| draft.record_merged(&head, commit.clone()))?;
            drop(lock);
            let notes = commit
                .and_then(|commit| base_slipped(&case, &attempt, &commit))
                .into_iter()
                .collect();
            leftovers::tidy_after(&case.site.repo, &case.ledger, console);
            let Report { verification, ci, .. } = *report;
            *report = Report { verification, ci, notes, ..Report::stored(case.ledger.clone()) };
            report.conclusion.next = after_merge(&case).unwrap_or(report.conclusion.next);
        }
        Ok(_) => (report.queued, report.conclusion) = (true, queued(&case)),
        Err(held) if held.code == MERGE_HELD => {
            report.conclusion = held_by_rules(&case, &held.message);
        }
        // The forge refuses a head that has moved, and git a base that has.
        Err(refusal) => {
            let Ok(Found::Live(moved)) = case.reload() else { return Err(refusal) };
            *report = landing::moved_meanwhile(&moved)?;
            return match &moved.change.span {
                span if span.head != attempt.marker.head => Ok(Merged::Ended(report)),
                span if span.base_tip != attempt.marker.base_tip => {
                    Ok(Merged::BaseMoved(moved, report))
                }
                _ => Err(refusal),
            };
        }
    }
    Ok(Merged::Ended(report))
}

/// The inner error is a merge that did not happen.
fn land(
    case: &mut Case<'_>,
    green: &Green,
    judgement: &Judgement,
    terms: &Terms,
) -> Result<(MergeAttempt, Result<Landed>)> {
    let tree = &judgement.trees.as_ref().expect("what is green merges cleanly").landing;
    let (method, attested) = terms.check_policy(case)?;
    terms.check_tree(case, tree)?;
    let pull = case.change.pull.clone();
    let landing = Landing { green, method, pull: pull.as_ref(), tree };
    let commit = case.forge.prepare(&case.site.repo, landing)?;
    case.update(|draft| draft.start_merge(green, method, commit.clone(), attested))?;
    let attempt = case.ledger.merge_attempt.clone().expect("it has just been started");

    let merged = case.forge.merge(&case.site.repo, landing, commit.as_ref());
    let read_back = case
        .forge
        .outcome(&case.site.repo, case.ledger.change().pr(), &attempt)
        .map_err(|failed| {
            case.again(
                "merge-unknown",
                format!("the merge may have happened, but its outcome cannot be read: {failed}"),
            )
        })?;
    let landed = match read_back {
        Landed::NotMerged => Err(merged.err().unwrap_or_else(|| not_merged(case))),
        landed => Ok(landed),
    };
    Ok((attempt, landed))
}

fn not_merged(case: &Case<'_>) -> Refusal {
    case.again("merge-failed", "the forge took the merge, but does not show it as merged or queued")
}

/// The forge's own rules are never bypassed, even for an administrator.
pub(crate) fn held(case: &Case<'_>) -> Option<Conclusion> {
    let pull = case.change.pull.as_ref()?;
    if pull.state == PullState::Queued {
        return Some(queued(case));
    }
    pull.held.map(|why| held_by_rules(case, why))
}

fn held_by_rules(case: &Case<'_>, why: &str) -> Conclusion {
    let url = case.ledger.identity.url.as_deref().unwrap_or_default();
    let again = format!("{} --merge", case.ledger.change().run_command());
    let next = Next::new(format!("see to that at {url}, then run"), again);
    Conclusion::new(Outcome::Waiting, format!("it is green, but {why}"), next)
}

fn queued(case: &Case<'_>) -> Conclusion {
    let next = Next::new("see whether it has landed", case.ledger.change().run_command());
    Conclusion::new(Outcome::Waiting, "it is in the merge queue", next)
}

/// No forge lets the base be pinned, so it is looked at afterwards.
fn base_slipped(case: &Case<'_>, attempt: &MergeAttempt, commit: &CommitId) -> Option<String> {
    let (repo, marker) = (&case.site.repo, &attempt.marker);
    let remote = case.site.remote.as_ref().filter(|_| case.change.pull.is_some())?;
    let fetched = remote.fetch(repo, &[], &[remote.tracking_refspec(&marker.base)]);
    match fetched.and_then(|()| repo.first_parent(commit)) {
        Ok(Some(parent)) if parent == marker.base_tip => None,
        Ok(Some(parent)) => Some(format!(
            "{} moved to {} in the instant of the merge, so what landed is not the tree that was verified",
            marker.base,
            parent.short()
        )),
        _ => Some(format!(
            "could not check that {} was still at {}",
            marker.base,
            marker.base_tip.short()
        )),
    }
}

/// A local merge is not on the remote yet.
fn after_merge(case: &Case<'_>) -> Option<Next> {
    let remote = case.site.remote.as_ref().filter(|_| case.site.location.is_none())?;
    Some(Next::new(
        "publish it",
        format!("git push {} {}", remote.word(), case.ledger.identity.base.word()),
    ))
}
