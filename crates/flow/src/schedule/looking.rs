//! Looks at all waiting pull requests in one request, and reads only those that have changed.

use std::time::{Duration, Instant};

use git_gate_core::id::ChangeId;
use git_gate_core::next::{Next, Until};
use git_gate_forge::Pull;

use super::Item;
use crate::Request;

/// Then a change is read whatever the forge says, since a clock or another clone may have moved it.
const LONGEST_UNREAD: Duration = Duration::from_secs(5 * 60);

/// A pull request as it was when its change was last read.
pub(super) struct SeenPull {
    pub pull: Pull,
    pub at: Instant,
}

pub(super) fn look(request: &Request<'_>, items: &mut [(usize, Item<'_>)]) {
    let numbers: Vec<_> = items.iter().filter_map(|(_, it)| it.id.as_ref()?.pr()).collect();
    let pulls = request.pulls(&numbers);
    // During an outage each keeps its answer. If each asked for itself, that would be twenty requests.
    let outage = pulls.as_ref().err().filter(|it| it.is_passing());
    for (position, (_, item)) in items.iter_mut().enumerate() {
        // A change with unpushed work is read by its branch.
        let is_own = |it: &&Pull| item.tracked.name == Some(ChangeId::Pr(it.number));
        let pull = pulls.iter().flatten().find(is_own);
        let seen = item.seen.as_ref().filter(|it| it.at.elapsed() < LONGEST_UNREAD);
        if let (Some(outage), Some(_)) = (outage, seen) {
            if !std::mem::replace(&mut item.is_cut_off, true) && position == 0 {
                request.console.note(&format!("waiting for the forge: {outage}"));
            }
            continue;
        }
        item.is_cut_off = false;
        if seen.is_none_or(|it| Some(&it.pull) != pull) || !item.waits_for_the_forge_alone() {
            item.tracked.fetched = pull.cloned();
            item.read();
            item.conclude();
        }
    }
}

impl Item<'_> {
    fn waits_for_the_forge_alone(&self) -> bool {
        let Some((Next::Wait(Until::Ci(_) | Until::Forge(_)), Ok(report))) = &self.answer else {
            return false;
        };
        let stored =
            self.tracked.request.project().and_then(|it| it.store.find(report.ledger.change()));
        !self.tracked.memory.asked.is_due()
            && stored.is_ok_and(|it| it.is_some_and(|it| it.updated == report.ledger.updated))
    }
}
