//! Notices that a change has ended: by a run that died, or by someone else.

use git_gate_core::Result;
use git_gate_core::id::{ChangeId, CommitId};
use git_gate_core::ledger::{Identity, Ledger, MergeAttempt, Target};
use git_gate_core::machine::State;
use git_gate_forge::{MergeOutcome, Pull, PullState};
use git_gate_repo::environment;
use jiff::Timestamp;

use super::repairs::lacks_the_repairs;
use super::stack::has_landed;
use super::updates::has_nothing_beyond;
use super::{CommitRange, Subject, Writer};
use crate::Project;

/// The ledger, if a person has closed it since this command started.
pub(super) fn closed_meanwhile(
    project: &Project,
    subject: &Subject,
    started: Timestamp,
) -> Result<Option<Ledger>> {
    let is_since = |it: &Ledger| (started..=environment::now()).contains(&it.updated);
    let latest = project.store.latest(&subject.identity.change)?;
    Ok(latest.filter(|it| it.state == State::Closed && !it.replaced && is_since(it)))
}

/// The merged ledger, if nothing is left of the change. A branch that has gone on since its merge
/// is a new change, and `subject` becomes that.
pub(super) fn already_merged(
    project: &Project,
    subject: &mut Subject,
    writer: Writer<'_>,
) -> Result<Option<Ledger>> {
    let (identity, pull) = (&subject.identity, subject.pull.as_ref());
    let is_merged = pull.is_some_and(|pull| matches!(pull.state, PullState::Merged(_)));
    let branch = identity.own_branch().map(|branch| ChangeId::Branch(branch.clone()));
    let mut stored = project.store.latest(&identity.change)?;
    if let (None, true, Some(branch)) = (&stored, is_merged, &branch) {
        // Review done before pushing ends with the pull request, if that took the same head.
        let is_same =
            |it: &Ledger| it.change() == branch && it.head() == pull.map(|pull| &pull.head);
        stored = project.store.find(branch)?.filter(is_same);
    }
    let (mut ledger, records) = match stored {
        Some(ledger) if ledger.state.is_open() || ledger.merge.is_some() => (ledger, true),
        _ if is_merged => (project.store.preview_opened(identity, &project.rules)?, false),
        _ => return Ok(None),
    };
    if ledger.state.is_open() {
        settle_if_merged(project, &mut ledger, pull, writer.recording(records))?;
    }
    let Some(merge) = ledger.merge.as_ref().filter(|_| is_merged || pull.is_none()) else {
        return Ok(None);
    };
    let (Some(branch), true) = (identity.own_branch(), subject.as_branch) else {
        return Ok(Some(ledger));
    };
    let tip = project.repo.resolve(&branch.to_ref())?;
    let base_tip = project.base_tip(identity).ok();
    let is_over = match (&tip, pull) {
        (None, _) => true,
        (Some(tip), Some(_)) => has_nothing_beyond(&project.repo, tip, &merge.head)?,
        (Some(tip), None) => {
            *tip == merge.head
                && base_tip.map_or(Ok(false), |base| has_landed(project, &ledger, &base))?
        }
    };
    if !is_over && pull.is_some() {
        *subject = Subject::branch(branch.clone(), identity.base.clone());
        project.fetch_base(&subject.identity.base)?;
    }
    Ok(is_over.then_some(ledger))
}

/// For a branch that has no ledger: one that says it was merged, if the base has all its work
/// from a squash or a rebase by hand. It holds no verdict, and is not stored.
pub(super) fn merged_without_gate(
    project: &Project,
    identity: &Identity,
    head: &CommitId,
    writer: Writer<'_>,
) -> Result<Option<Ledger>> {
    let (repo, range) = (&project.repo, CommitRange::new(project, identity, head.clone())?);
    let base_tip = &range.base_tip;
    let Some(fork) = repo.merge_base(base_tip, head)? else { return Ok(None) };
    let work = repo.diff(&fork, head)?;
    if work.is_empty() || !range.adds_nothing(repo)? {
        return Ok(None);
    }
    let commit = repo.last_to_change(base_tip, &work.paths().collect::<Vec<_>>())?;
    let mut ledger = project.store.preview_opened(identity, &project.rules)?;
    writer
        .recording(false)
        .write(&mut ledger, |pending| pending.record_merged(head, commit, false))?;
    Ok(Some(ledger))
}

/// Ends an open ledger if its change has been merged.
pub(crate) fn settle_if_merged(
    project: &Project,
    ledger: &mut Ledger,
    pull: Option<&Pull>,
    writer: Writer<'_>,
) -> Result<()> {
    let outcome =
        pull.map_or_else(|| branch_outcome(project, ledger), |pull| Ok(pull.outcome()))?;
    let MergeOutcome::Merged { head, commit } = outcome else { return Ok(()) };
    let without_repairs = lacks_the_repairs(&project.repo, ledger, &head);
    writer.write(ledger, |pending| pending.record_merged(&head, commit, without_repairs))
}

/// Only a reviewed or submitted head counts: a branch that was reset to its base keeps its ledger.
fn branch_outcome(project: &Project, ledger: &Ledger) -> Result<MergeOutcome> {
    if let Some(MergeAttempt { marker, commit: Some(commit), .. }) = &ledger.merge_attempt {
        let local = project.repo.resolve(&marker.base.to_ref())?;
        for tip in local.into_iter().chain(project.upstream_tip(&marker.base)?) {
            if project.repo.contains(&tip, commit)? {
                let (head, commit) = (marker.head.clone(), Some(commit.clone()));
                return Ok(MergeOutcome::Merged { head, commit });
            }
        }
    }
    let Ok(base_tip) = project.base_tip(&ledger.identity) else {
        return Ok(MergeOutcome::NotMerged);
    };
    let reviewed = ledger.round.moved_to.iter().chain(&ledger.round.target);
    let submitted = ledger.submission.as_ref().filter(|_| ledger.head().is_none());
    for head in reviewed.map(|it| &it.head).chain(submitted.map(|it| it.head())) {
        if project.repo.contains(&base_tip, head)? {
            return Ok(MergeOutcome::Merged { head: head.clone(), commit: None });
        }
    }
    // After a squash or a cherry-pick by hand, the base has the content without the commits.
    let repo = &project.repo;
    if let Some(target @ Target { head, merge_base, .. }) = ledger.newest()
        && *merge_base != base_tip
        && repo.has_commit(head)?
        && let Ok(range) = CommitRange::new(project, &ledger.identity, head.clone())
        && range.adds_nothing(repo) == Ok(true)
        && range.is_as_reviewed(repo, target, (&base_tip, &range.resolved(repo, &base_tip)?))?
        // A child that only undoes its open parent changes nothing on the base either.
        && repo.contains(&range.landed.base, merge_base)?
    {
        let diff = repo.diff(merge_base, head)?;
        let commit = repo.last_to_change(&base_tip, &diff.paths().collect::<Vec<_>>())?;
        return Ok(MergeOutcome::Merged { head: head.clone(), commit });
    }
    Ok(MergeOutcome::NotMerged)
}
