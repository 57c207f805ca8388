//! Removes the refs of changes that have ended. Each function gives how many it removed.

use git_gate_core::Result;
use git_gate_core::id::PrNumber;
use git_gate_core::ledger::Ledger;
use git_gate_forge::PullState;
use git_gate_repo::exchange::refs::{LedgerPlace, Memory, SyncRefs};

use crate::Project;

/// This clone's refs for ledgers that have ended or moved, and every clone's for `ledger` if it
/// was merged. Closing a change here takes nothing from the others.
pub(super) fn remove_own(
    project: &Project,
    ledger: Option<&Ledger>,
    refs: &mut SyncRefs<'_>,
) -> Result<usize> {
    // Nobody can tell which ref a damaged ledger still needs.
    let Ok(open) = project.store.list()?.into_iter().collect::<Result<Vec<_>>>() else {
        return Ok(0);
    };
    let mut ended = refs.remembered(Memory::Sent)?;
    ended.retain(|place| {
        match open.iter().find(|open| open.id == place.ledger).map(LedgerPlace::of) {
            Some(now) => now != *place && refs.tips.contains_key(&now),
            None => true,
        }
    });
    if let Some(ledger) = ledger.filter(|ledger| ledger.merge.is_some()) {
        let folder = LedgerPlace::of(ledger).folder;
        for (place, tip) in refs.tips.iter().filter(|(place, _)| place.is_for(&ledger.identity)) {
            // A branch's name may be in use again, by work that was never seen here.
            let is_the_pull = ledger.change().pr().is_some() && place.folder == folder;
            if is_the_pull || refs.recalls(Memory::Received, place, tip)? {
                ended.push(place.clone());
            }
        }
    }
    refs.remove(ended)
}

/// Those of pull requests that were merged with no gate watching. A closed one may be reopened.
pub(super) fn remove_merged_pulls(
    project: &Project,
    ledger: Option<&Ledger>,
    refs: &mut SyncRefs<'_>,
) -> Result<usize> {
    let number = |place: &LedgerPlace| place.folder.strip_prefix("pr-")?.parse().ok().map(PrNumber);
    let received = refs.remembered(Memory::Received)?;
    let places: Vec<_> = refs.tips.keys().cloned().chain(received).collect();
    let mut numbers: std::collections::BTreeSet<_> = places.iter().filter_map(number).collect();
    let live = ledger.filter(|ledger| ledger.merge.is_none()).and_then(|it| it.change().pr());
    numbers.retain(|number| Some(*number) != live);
    // The numbers on any other remote may be another repository's.
    if numbers.is_empty()
        || project.location.is_none()
        || project.remote.as_ref() != Some(refs.remote)
    {
        return Ok(0);
    }
    let forge = project.forge()?;
    let open = forge.open_pulls(None)?;
    numbers.retain(|number| {
        open.iter().all(|pull| pull.number != *number)
            && forge.pull(*number).is_ok_and(|pull| matches!(pull.state, PullState::Merged(_)))
    });
    refs.remove(places.into_iter().filter(|it| number(it).is_some_and(|it| numbers.contains(&it))))
}
