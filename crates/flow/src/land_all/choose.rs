//! Finds the changes that `land` is asked for, and puts them in order.

use git_gate_core::id::{ChangeId, CommitId};
use git_gate_core::ledger::Identity;
use git_gate_core::{Result, train};

use super::{Line, Options};
use crate::change::{Access, Change, Found};
use crate::{Request, naming};

pub(super) struct Chosen {
    pub id: ChangeId,
    /// `None` if another run has the change, or it has been merged.
    pub head: Option<CommitId>,
    identity: Identity,
}

/// As named, or else oldest first, and parents before children. A change that cannot be read gives
/// its line at once.
pub(super) fn choose(request: &Request<'_>, options: &Options) -> Result<(Vec<Chosen>, Vec<Line>)> {
    let (project, mut lines) = (request.project()?, Vec::new());
    let mut named: Vec<_> = options.changes.iter().cloned().map(Some).collect();
    if options.all {
        let listed = project.store.list()?.into_iter();
        let mut open: Vec<_> = listed
            .filter_map(|it| it.map_err(|damaged| lines.push(Line::new(None, Err(damaged)))).ok())
            .collect();
        // Work on the base itself is pushed, and not merged.
        open.retain(|ledger| ledger.identity.own_branch() != Some(&ledger.identity.base));
        open.sort_by_key(|ledger| ledger.opened);
        named.extend(open.iter().map(|ledger| Some(ledger.change().argument())));
    } else if named.is_empty() {
        named.push(None);
    }
    let access = if options.dry_run { Access::Look } else { Access::Work };
    let mut chosen: Vec<Chosen> = Vec::new();
    for change in named {
        let request = Request { change, ..request.clone() };
        // This opens every ledger before any review, so that a stack is found in whatever order it is named.
        let (identity, head) = match Change::gather(&request, access, None) {
            Ok(Found::Live(change)) => (change.ledger.identity, Some(change.span.head)),
            Ok(Found::Settled(settled)) => (settled.ledger.identity, None),
            Err(refusal) => {
                let id = naming::resolve(&project.repo, request.change.as_deref()).ok();
                lines.push(Line::new(id, Err(refusal)));
                continue;
            }
        };
        if chosen.iter().all(|it| it.id != identity.change) {
            chosen.push(Chosen { id: identity.change.clone(), head, identity });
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
        chosen[index].identity.parent = parent.map(|it| it.id.clone());
    }
    let parent = |Chosen { identity, .. }: &Chosen| {
        chosen.iter().position(|other| {
            identity.parent.as_ref() == Some(&other.id)
                || other.identity.own_branch() == Some(&identity.base)
        })
    };
    let order = train::order(&chosen.iter().map(parent).collect::<Vec<_>>());
    let mut chosen: Vec<_> = chosen.into_iter().map(Some).collect();
    Ok((order.into_iter().filter_map(|index| chosen[index].take()).collect(), lines))
}
