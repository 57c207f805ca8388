//! Finds the changes that `land` is asked for, and puts them in order.

use std::collections::BTreeSet;

use git_gate_core::id::{ChangeId, CommitId};
use git_gate_core::ledger::Identity;
use git_gate_core::next::Takes;
use git_gate_core::schedule::queue::OpenChange;
use git_gate_core::{Result, batch};

use git_gate_forge::Pull;

use crate::change::{Access, Change, Gathered};
use crate::{Request, naming};

pub(super) struct Chosen {
    /// Its position among the arguments.
    pub index: usize,
    /// `None` for a name that is no change.
    pub id: Option<ChangeId>,
    pub argument: Option<String>,
    /// `None` if another run has the change, or it has been merged, or it could not be read.
    pub head: Option<CommitId>,
    /// Where it was named by its number.
    pub pull: Option<Pull>,
}

struct Opened {
    index: usize,
    pull: Option<Pull>,
    head: Option<CommitId>,
    identity: Identity,
}

/// Those that are named, or else the current one; or the open ones that the command takes, in order.
pub(super) fn arguments(request: &Request<'_>, named: &[String]) -> Result<Vec<Option<String>>> {
    let takes = request.goal.takes;
    if takes == Takes::Named {
        let named = named.iter().cloned().map(Some);
        return Ok(if named.len() == 0 { vec![None] } else { named.collect() });
    }
    let ledgers = request.project()?.store.list()?;
    let mut open = Vec::from_iter(ledgers.iter().flatten().filter_map(OpenChange::of));
    open.retain(|it| it.is_taken_by(takes));
    open.sort_by_key(OpenChange::order);
    Ok(open.iter().map(|it| Some(it.change.argument())).collect())
}

/// As named, but parents before children. Those that cannot be read now come last.
pub(super) fn choose(
    request: &Request<'_>,
    named: &[Option<String>],
    only_looks: bool,
) -> Result<Vec<Chosen>> {
    let (project, mut unread) = (request.project()?, Vec::new());
    let access = if only_looks { Access::Look } else { Access::Work };
    let mut chosen: Vec<Opened> = Vec::new();
    let number = |it: &Option<String>| naming::named(&project.repo, it.as_deref()).ok()??.pr();
    let numbers = BTreeSet::from_iter(named.iter().filter_map(number));
    // After a fault, each is read by itself and has its own.
    let pulls = request.pulls(&Vec::from_iter(numbers)).unwrap_or_default();
    for (index, change) in named.iter().cloned().enumerate() {
        let pull = pulls.iter().find(|it| Some(it.number) == number(&change)).cloned();
        let is_fetched = pull.is_some();
        let request = Request { change, ..request.clone() };
        // This opens every ledger before any review, so that a stack is found in whatever order it is named.
        let (identity, head, pull) = match Change::gather_with(&request, access, None, pull) {
            Ok(Gathered::Open(change)) => (
                change.ledger.identity,
                Some(change.range.head),
                change.pull.filter(|_| is_fetched),
            ),
            Ok(Gathered::Settled(settled)) => (settled.ledger.identity, None, None),
            Err(_) => {
                let id = naming::resolve(&project.repo, request.change.as_deref()).ok();
                unread.push(Chosen { index, id, argument: request.change, head: None, pull: None });
                continue;
            }
        };
        if chosen.iter().all(|it| it.identity.change != identity.change) {
            chosen.push(Opened { index, pull, head, identity });
        }
    }
    let has_no_parent =
        |index: &usize| *index + 1 < chosen.len() && chosen[*index].identity.parent.is_none();
    for index in Vec::from_iter((0..chosen.len()).filter(has_no_parent)) {
        // Its parent may have been named after it.
        let (later, it) = (&chosen[index + 1..], &chosen[index]);
        let Some(head) = &it.head else { continue };
        let below =
            project.base_tip(&it.identity).and_then(|base| project.repo.first_parents(&base, head));
        let below = below.unwrap_or_default();
        let parent = below
            .iter()
            .skip(1)
            .find_map(|commit| later.iter().find(|it| it.head.as_ref() == Some(commit)));
        chosen[index].identity.parent = parent.map(|it| it.identity.change.clone());
    }
    let parent = |Opened { identity, .. }: &Opened| {
        chosen.iter().position(|other| {
            identity.parent.as_ref() == Some(&other.identity.change)
                || other.identity.own_branch() == Some(&identity.base)
        })
    };
    let order = batch::order(&chosen.iter().map(parent).collect::<Vec<_>>());
    let ordered = order.into_iter().map(|index| {
        let Opened { index, pull, head, identity: Identity { change, .. } } = &chosen[index];
        Chosen {
            index: *index,
            id: Some(change.clone()),
            argument: Some(change.argument()),
            head: head.clone(),
            pull: pull.clone(),
        }
    });
    Ok(ordered.chain(unread).collect())
}
