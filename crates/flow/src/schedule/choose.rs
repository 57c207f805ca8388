//! Finds the changes that `land` is asked for, and puts them in order.

use std::collections::BTreeSet;

use git_gate_core::id::{ChangeId, CommitId};
use git_gate_core::ledger::Identity;
use git_gate_core::{Refusal, Result, batch};

use git_gate_forge::Pull;

use crate::change::{Access, Change, Found};
use crate::{Request, naming};

pub(super) struct Chosen {
    /// `None` for a name that is no change.
    pub id: Option<ChangeId>,
    pub argument: Option<String>,
    /// `None` if another run has the change, or it has been merged, or it could not be read.
    pub head: Option<CommitId>,
    /// Where it was named by its number.
    pub pull: Option<Pull>,
}

struct Opened {
    pull: Option<Pull>,
    head: Option<CommitId>,
    identity: Identity,
}

/// As named, or else oldest first, and parents before children. Those that cannot be read now come
/// last. Also gives why some ledgers cannot be read.
pub(super) fn choose(
    request: &Request<'_>,
    named: &[String],
    all: bool,
    only_looks: bool,
) -> Result<(Vec<Chosen>, Vec<Refusal>)> {
    let (project, mut damaged, mut unread) = (request.project()?, Vec::new(), Vec::new());
    let mut named: Vec<_> = named.iter().cloned().map(Some).collect();
    if all {
        let listed = project.store.list()?.into_iter();
        let mut open: Vec<_> =
            listed.filter_map(|it| it.map_err(|why| damaged.push(why)).ok()).collect();
        // Work on the base itself is pushed, and not merged.
        open.retain(|ledger| ledger.identity.own_branch() != Some(&ledger.identity.base));
        open.sort_by_key(|ledger| ledger.opened);
        named.extend(open.iter().map(|ledger| Some(ledger.change().argument())));
    } else if named.is_empty() {
        named.push(None);
    }
    let access = if only_looks { Access::Look } else { Access::Work };
    let mut chosen: Vec<Opened> = Vec::new();
    let number = |it: &Option<String>| naming::named(&project.repo, it.as_deref()).ok()??.pr();
    let numbers = BTreeSet::from_iter(named.iter().filter_map(number));
    // After a fault, each is read by itself and has its own.
    let pulls = request.pulls(&Vec::from_iter(numbers)).unwrap_or_default();
    for change in named {
        let pull = pulls.iter().find(|it| Some(it.number) == number(&change)).cloned();
        let is_fetched = pull.is_some();
        let request = Request { change, ..request.clone() };
        // This opens every ledger before any review, so that a stack is found in whatever order it is named.
        let (identity, head, pull) = match Change::gather_with(&request, access, None, pull) {
            Ok(Found::Live(change)) => {
                (change.ledger.identity, Some(change.span.head), change.pull.filter(|_| is_fetched))
            }
            Ok(Found::Settled(settled)) => (settled.ledger.identity, None, None),
            Err(_) => {
                let id = naming::resolve(&project.repo, request.change.as_deref()).ok();
                unread.push(Chosen { id, argument: request.change, head: None, pull: None });
                continue;
            }
        };
        if chosen.iter().all(|it| it.identity.change != identity.change) {
            chosen.push(Opened { pull, head, identity });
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
        let Opened { pull, head, identity: Identity { change, .. } } = &chosen[index];
        Chosen {
            id: Some(change.clone()),
            argument: Some(change.argument()),
            head: head.clone(),
            pull: pull.clone(),
        }
    });
    Ok((ordered.chain(unread).collect(), damaged))
}
