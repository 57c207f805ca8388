//! Finds or starts the ledger of a change, with what it takes over from an earlier one.

use git_gate_core::id::CommitId;
use git_gate_core::ledger::{Dependency, Identity, Ledger};
use git_gate_core::{Code, Result};
use git_gate_forge::Forge;

use super::related::Finder;
use super::updates::has_nothing_beyond;
use super::{CommitRange, Subject, Writer, adoptable_ledger, cleanup, stack};
use crate::Project;

pub(crate) struct Opened {
    pub ledger: Ledger,
    pub range: CommitRange,
    pub dependencies: Vec<Dependency>,
}

/// Puts the ledger under today's policy. `forge` is that of the change's pull request.
pub(crate) fn open(
    project: &Project,
    writer: Writer<'_>,
    mut identity: Identity,
    head: CommitId,
    forge: Option<&dyn Forge>,
) -> Result<Opened> {
    let found = project.store.find(&identity.change)?;
    let mut own = found.map_or_else(|| adoptable_ledger(project, &identity), |it| Ok(Some(it)))?;
    let whole =
        CommitRange::new(project, &Identity { parent: None, ..identity.clone() }, head.clone())?;
    let has_moved = own.as_ref().and_then(Ledger::newest).is_none_or(|it| it.head != head);
    if has_moved {
        whole.diff(&project.repo)?;
    }
    let finder = Finder::new(project, &whole, forge)?;
    if let Some(ledger) = own.as_mut().filter(|_| has_moved)
        && ledger.is_replaced_by(&finder.overlap(ledger)?)
    {
        writer.write(ledger, |pending| pending.close_as_replaced())?;
        writer.console.note(&format!(
            "{} now shares no commit and no file with what was reviewed, so it is a new change",
            ledger.change()
        ));
        own = None;
    }
    let related = finder.open(own.as_ref())?;
    let is_new = own.as_ref().is_none_or(|it| it.identity.branch.is_none() || it.head().is_none());
    let previous = if is_new { finder.previous(&related, own.as_ref())? } else { None };
    previous.iter().try_for_each(|(it, _)| writer.check_policy_may_judge(project, it))?;
    let remembered = previous.as_ref().map(|(it, _)| it).or(own.as_ref());
    let found =
        if previous.is_none() { stack::find_parent(project, &identity, &related)? } else { None };
    identity.parent =
        found.or(identity.parent).or(remembered.and_then(|it| it.identity.parent.clone()));
    let stacked = identity.parent.as_ref().map(|_| CommitRange::new(project, &identity, head));
    let stacked = stacked.transpose()?;
    let with_tests = finder.with_tests(stacked.as_ref().unwrap_or(&whole), own.as_ref())?;
    let mut range = stacked.unwrap_or(whole);
    identity.parent.take_if(|_| range.parent.is_none());
    range.identity = identity.clone();

    let ledger = writer.open(project, &identity, own, |pending| {
        pending.link(identity.clone())?;
        pending.follow()?;
        previous.iter().try_for_each(|(previous, overlap)| pending.carry_on(previous, overlap))?;
        pending.take_tests_on(&with_tests)
    })?;
    if writer.records {
        cleanup::keep(&project.repo, &ledger, &range.head)?;
        previous.map(|(previous, _)| retire(project, writer, &ledger, previous)).transpose()?;
    }
    let blocked = related.iter().filter(|it| it.ledger.holds_back(&ledger, &it.overlap));
    let mut dependencies: Vec<_> =
        blocked.map(|it| Dependency::Contains(it.ledger.change().clone())).collect();
    dependencies.extend(
        range.parent.iter().filter(|it| !it.landed).map(|it| Dependency::Parent(it.change.clone())),
    );
    Ok(Opened { ledger, range, dependencies })
}

/// An earlier head of a change has been merged. Its hold or its submit goes to the commits that are left.
pub(super) fn open_the_rest(project: &Project, writer: Writer<'_>, merged: &Ledger) -> Result<()> {
    let Some(branch) = merged.identity.own_branch() else { return Ok(()) };
    let Some(tip) = project.repo.resolve(&branch.to_ref())? else { return Ok(()) };
    if merged
        .merge
        .as_ref()
        .map_or(Ok(true), |it| has_nothing_beyond(&project.repo, &tip, &it.head))?
    {
        return Ok(());
    }
    let identity = Subject::branch(branch.clone(), merged.identity.base.clone()).identity;
    match open(project, writer, identity, tip, None) {
        Err(nothing) if nothing.code == Code::EmptyDiff => Ok(()),
        opened => writer.write(&mut opened?.ledger, |pending| pending.take_over_the_rest(merged)),
    }
}

/// Closes the previous ledger of a branch that is gone, or that is this one. It would stay open for
/// ever, or hide this ledger from `status` and the hooks.
fn retire(
    project: &Project,
    writer: Writer<'_>,
    ledger: &Ledger,
    mut previous: Ledger,
) -> Result<()> {
    writer.console.note(&format!(
        "this carries on {}: its blockers, used repairs and escalations count here, but not its passes",
        previous.change()
    ));
    let is_open_branch = previous.change().pr().is_none() && previous.state.is_open();
    let Some(branch) = previous.identity.own_branch().filter(|_| is_open_branch) else {
        return Ok(());
    };
    let tracking = project.remote.iter().map(|remote| remote.tracking_ref(branch));
    for name in tracking.chain([branch.to_ref()]) {
        if Some(branch) != ledger.identity.own_branch() && project.repo.resolve(&name)?.is_some() {
            return Ok(());
        }
    }
    let reason = format!("carried on in {}", ledger.change());
    writer.write(&mut previous, |pending| pending.close(&reason))
}
