//! Takes changes through their reviews, several at a time, up to where the train takes over.

use std::sync::Mutex;

use git_gate_core::Result;
use git_gate_core::id::ChangeId;
use git_gate_core::ledger::Next;
use git_gate_core::machine::State;
use git_gate_repo::process::Jobs;

use super::{Options, Wanted};
use crate::change::{Access, Change, Found, cleanup};
use crate::land::{self, history, merge, verify};
use crate::report::{Conclusion, Outcome, Report};
use crate::reproduce;
use crate::run::{self, Reached};
use crate::train::{Ended, Retry};

pub(super) enum Prepared<'a> {
    Clear(Box<Change<'a>>),
    Ended(Box<Ended>),
}

/// The results are in the order of `places`.
pub(super) fn all<'a>(
    wanted: &[Wanted<'a>],
    places: &[usize],
    options: &Options,
) -> Vec<(usize, Prepared<'a>)> {
    let todo = Mutex::new(places.iter());
    let work = || {
        let places = std::iter::from_fn(|| todo.lock().ok()?.next());
        let prepare = |place: usize| {
            let prepared = one(&wanted[place], options);
            if let (Ok(Prepared::Clear(change)), 2..) = (&prepared, wanted.len()) {
                // What stays is removed when the change ends.
                _ = cleanup::remove_reviewers_worktrees(change);
            }
            prepared.unwrap_or_else(|refusal| Prepared::Ended(Box::new(refusal.into())))
        };
        places.map(|place| (*place, prepare(*place))).collect::<Vec<_>>()
    };
    let mut prepared: Vec<_> = std::thread::scope(|scope| {
        // One more than may run an agent, so that the next one is ready when a job comes free.
        let threads: Vec<_> =
            (0..places.len().min(Jobs::Agents.limit() + 1)).map(|_| scope.spawn(work)).collect();
        let join = |it: std::thread::ScopedJoinHandle<'_, _>| {
            it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        threads.into_iter().flat_map(join).collect::<Vec<(usize, Prepared<'a>)>>()
    });
    prepared.sort_by_key(|(place, _)| *place);
    prepared
}

fn one<'a>(wanted: &Wanted<'a>, options: &Options) -> Result<Prepared<'a>> {
    let ended = |report, retry| Ok(Prepared::Ended(Box::new(Ended::new(Ok(report), retry))));
    let found = Change::gather(&wanted.request, Access::Work, None)?;
    let change = match reproduce::then_take_move(found, false)? {
        Found::Live(change) => change,
        Found::Settled(busy) if busy.busy.is_some() => {
            return ended(Report::settled(*busy), Retry::Soon);
        }
        Found::Settled(merged) => {
            return ended(merge::report(&wanted.request.project()?, merged.ledger), Retry::Never);
        }
    };
    let last = wanted.ended.as_ref();
    if wanted.head.as_ref().is_some_and(|head| *head != change.span.head) {
        return ended(land::moved_meanwhile(&change)?, Retry::Never);
    } else if let Some(parent) = open_base(&change)? {
        let why = format!("it is stacked on {parent}, which has not landed");
        let next = Next::new("land that first", parent.land_command());
        return ended(
            Report {
                conclusion: Conclusion::new(Outcome::Waiting, why, next),
                ..Report::of(&change)
            },
            Retry::AfterALanding,
        );
    } else if last.is_some_and(|it| it.report.as_ref().is_ok_and(|it| it.queued))
        && !change.is_queued()
    {
        let url = change.ledger.identity.url.as_deref().unwrap_or_default();
        let next = Next::new(format!("see why at {url}, then run"), wanted.id.land_command());
        let conclusion =
            Conclusion::new(Outcome::Blocked, "the merge queue did not merge it", next);
        return ended(Report { conclusion, ..Report::of(&change) }, Retry::Never);
    }
    history::check_method(&change, options.terms.message.as_deref())?;
    let fixes = options.repair
        && last.is_some_and(|it| matches!(it.retry, Retry::AfterARepair | Retry::AfterResolving));
    // The train reports a conflict, so no review is paid for a head that cannot land.
    let is_blocked = !matches!(change.ledger.state, State::Review | State::GatesClear);
    if !fixes && !is_blocked && verify::trees(&change)?.is_err() {
        return Ok(Prepared::Clear(change));
    }
    let run =
        run::Options { repair: options.repair, blockers_only: !fixes, ..run::Options::default() };
    match run::until_clear(Found::Live(change), &run)? {
        Reached::Clear(change, _) => Ok(Prepared::Clear(change)),
        Reached::Ended(report) => ended(*report, Retry::Never),
    }
}

/// The open change whose branch is this one's base. Merging into it would only undo its review.
pub(super) fn open_base(Change { project, span, .. }: &Change<'_>) -> Result<Option<ChangeId>> {
    let base = &span.identity.base;
    if project.is_protected(base) {
        return Ok(None);
    }
    Ok(project.store.find(&ChangeId::Branch(base.clone()))?.map(|it| it.change().clone()))
}
