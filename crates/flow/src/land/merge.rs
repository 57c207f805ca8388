//! Merges a green change, pinned to its head.

mod body;
mod forge_rules;
mod terms;

use git_gate_core::green::Green;
use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::ledger::{Ledger, MergeAttempt, Next};
use git_gate_core::machine::State;
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::{Landing, Outcome as Landed};
use git_gate_repo::lock::Lock;

pub(crate) use self::body::publish as publish_body;
pub(crate) use self::forge_rules::PAUSES;
pub use self::forge_rules::{held, not_yet_known};
use self::forge_rules::{held_by_rules, queued, reload_until_known};
pub use self::terms::Terms;
use crate::change::{Access, Change, Found};
use crate::land::green;
use crate::land::{self, history};
use crate::report::{Report, Verified};
use crate::{Project, Request, sync};

/// What to do where the change is still green under the lock, but its marker is stale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Marker {
    Renew,
    Require,
}

pub(crate) enum Merged<'a> {
    Ended(Box<Report>),
    /// Only the base moved. The report is for a caller that does not go on.
    BaseMoved(Box<Change<'a>>, Box<Report>),
    /// The forge wants the base merged into it first.
    Behind(Box<Change<'a>>, Box<Report>),
    /// It was merged, but the base may not have the tree that was verified.
    OtherTree(Box<Report>),
}

impl Merged<'_> {
    pub fn report(self) -> Report {
        let (Self::Ended(report)
        | Self::BaseMoved(_, report)
        | Self::Behind(_, report)
        | Self::OtherTree(report)) = self;
        *report
    }
}

/// Merges under a fresh marker only, and runs nothing.
pub fn merge_marked(request: &Request<'_>, terms: &Terms) -> Result<Report> {
    sync::after(request, assert_and_merge(request, terms))
}

fn assert_and_merge(request: &Request<'_>, terms: &Terms) -> Result<Report> {
    let change = match Change::load(request, Access::Work)? {
        Found::Live(change) => *change,
        Found::Settled(settled) => return Ok(Report::settled(*settled)),
    };
    let judgement = green::judge(&change)?;
    judgement.publish(&change)?;
    let Some(green) = judgement.marked(&change) else {
        return Ok(judgement.report_of_marker(&change));
    };
    merge(change, green, terms, Marker::Require, &|| true).map(Merged::report)
}

pub(crate) fn lock(change: &Change<'_>) -> Result<Lock> {
    let holder = format!("the merge of {}", change.ledger.change());
    let notice = |holder: &str| change.request.console.note(&format!("waiting for {holder}"));
    Lock::acquire_with_notice(&change.project.repo.gate_dir().join("locks/merge"), &holder, &notice)
}

/// `is_wanted` is asked under the lock.
pub(crate) fn merge<'a>(
    change: Change<'a>,
    asked: &Green,
    terms: &Terms,
    marker: Marker,
    is_wanted: &dyn Fn() -> bool,
) -> Result<Merged<'a>> {
    terms.check_policy(&change)?;
    body::publish(&change)?;

    let (lock, asked) = (lock(&change)?, asked.marker());

    let mut change = match reload_until_known(change)? {
        Found::Live(change) => *change,
        Found::Settled(settled) => return Ok(Merged::Ended(Report::settled(*settled).into())),
    };
    if change.span.head != asked.head || change.span.identity.base != asked.base || !is_wanted() {
        return land::moved_meanwhile(&change).map(|report| Merged::Ended(report.into()));
    }
    let judgement = green::judge(&change)?;
    if marker == Marker::Renew {
        judgement.mark(&mut change)?;
    }
    let mut report = Box::new(judgement.report_of_marker(&change));
    let Some(green) = judgement.marked(&change) else {
        let only_base =
            change.ledger.state == State::GatesClear && change.span.base_tip != asked.base_tip;
        return Ok(if only_base {
            Merged::BaseMoved(change.into(), report)
        } else {
            Merged::Ended(report)
        });
    };
    if let Some(waiting) = not_yet_known(&change) {
        (report.conclusion, report.awaits_forge) = (waiting, true);
        return Ok(Merged::Ended(report));
    } else if let Some(waiting) = held(&change) {
        report.conclusion = waiting;
        let is_behind = change.pull.as_ref().is_some_and(|it| it.is_behind) && !change.is_queued();
        return Ok(if is_behind {
            Merged::Behind(change.into(), report)
        } else {
            Merged::Ended(report)
        });
    }

    let tree = &judgement.trees.as_ref().expect("what is green merges cleanly").landing;
    let (attempt, landed) = land(&mut change, green, (&green.marker().base_tip, tree), terms)?;
    match landed {
        Ok(Landed::Merged { head, commit }) => {
            change.update(|draft| draft.record_merged(&head, commit.clone()))?;
            drop(lock);
            let slipped = other_tree_landed(&change, tree, commit.as_ref());
            let has_slipped = slipped.is_some();
            let notes = slipped.into_iter().chain(history::note(&change)).collect();

            let Report { verification, ci, .. } = *report;
            *report =
                Report { verification, ci, notes, ..self::report(&change.project, change.ledger) };
            if has_slipped {
                return Ok(Merged::OtherTree(report));
            }
        }
        Ok(_) => (report.queued, report.conclusion) = (true, queued(&change)),
        Err(held) if matches!(held.code, Code::MergeHeld | Code::BranchBehind) => {
            report.conclusion = held_by_rules(&change, &held.message);
            report.awaits_forge = held.message.contains("status check");
            if held.code == Code::BranchBehind {
                return Ok(Merged::Behind(change.into(), report));
            }
        }
        // The forge refuses a head that has moved, and git a base that has.
        Err(refusal) => {
            let Ok(Found::Live(moved)) = change.reload() else { return Err(refusal) };
            *report = land::moved_meanwhile(&moved)?;
            return match &moved.span {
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
pub(crate) fn land(
    change: &mut Change<'_>,
    green: &Green,
    (parent, tree): (&CommitId, &TreeId),
    terms: &Terms,
) -> Result<(MergeAttempt, Result<Landed>)> {
    let attested = terms.check_policy(change)?;
    terms.check_tree(change, tree)?;
    let commits = history::plan(change, parent, tree, terms.message.as_deref())?;
    let (method, pull) = (commits.method, change.pull.clone());
    let landing = Landing { green, pull: pull.as_ref(), commits: &commits };
    if pull.as_ref().is_some_and(|it| it.has_merge_queue) {
        sync::before_queueing(change)?;
    }
    let commit = change.forge.prepare(&change.project.repo, landing)?;
    change.update(|draft| draft.start_merge(green, method, commit.clone(), attested))?;
    let attempt = change.ledger.merge_attempt.clone().expect("it has just been started");

    let merged = change.forge.merge(&change.project.repo, landing, commit.as_ref());
    let read_back = change
        .forge
        .outcome(&change.project.repo, change.ledger.change().pr(), &attempt)
        .map_err(|failed| {
            change.again(
                Code::MergeUnknown,
                format!("the merge may have happened, but its outcome cannot be read: {failed}"),
            )
        })?;
    let landed = match read_back {
        Landed::NotMerged => Err(merged.err().unwrap_or_else(|| not_merged(change))),
        landed => Ok(landed),
    };
    Ok((attempt, landed))
}

fn not_merged(change: &Change<'_>) -> Refusal {
    change.again(
        Code::MergeFailed,
        "the forge took the merge, but does not show it as merged or queued",
    )
}

/// No forge lets the base be pinned, so it is looked at afterwards: at `commit`, or else at its tip.
pub(crate) fn other_tree_landed(
    change: &Change<'_>,
    planned: &TreeId,
    commit: Option<&CommitId>,
) -> Option<String> {
    let (repo, base) = (&change.project.repo, &change.span.identity.base);
    let remote = change.project.remote.as_ref().filter(|_| change.pull.is_some())?;
    let fetched = remote.fetch(repo, &[], &[remote.tracking_refspec(base)]);
    let landed =
        |()| commit.cloned().map_or_else(|| change.project.base_tip(&change.span.identity), Ok);
    match fetched.and_then(landed).and_then(|commit| repo.tree_of(&commit)) {
        Ok(landed) if landed == *planned => None,
        Ok(_) => Some(format!(
            "{base} moved in the instant of the merge, so what landed is not the tree that was verified"
        )),
        Err(_) => Some(format!("could not check that {base} has the tree that was verified")),
    }
}

/// Of a change that has ended. A local merge is not on the remote yet.
pub(crate) fn report(project: &Project, ledger: Ledger) -> Report {
    let verified = ledger.generation.verified.iter().filter(|(_, run)| run.passed);
    let verification =
        verified.map(|(name, run)| Verified::new(&project.repo, name, Some(run))).collect();
    let mut report = Report { verification, ..Report::stored(ledger) };
    let is_local = project.location.is_none() && report.ledger.merge.is_some();
    if let Some(remote) = project.remote.as_ref().filter(|_| is_local) {
        let push = format!("git push {} {}", remote.word(), report.ledger.identity.base.word());
        report.conclusion.next = Next::new("publish it", push);
    }
    report
}
