//! What the forge's own rules, and its queue, make of a green change.

use std::time::Duration;

use git_gate_core::Result;
use git_gate_core::ledger::Next;

use crate::change::{Change, Found};
use crate::report::{Conclusion, Outcome};

/// For GitHub to work out whether its rules are met, which it does anew after the base has moved.
pub(crate) const PAUSES: [Duration; 4] = [
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
    Duration::from_secs(8),
];

/// Reads everything again after each pause, since anything may have moved during it.
pub(super) fn reload_until_known(change: Change<'_>) -> Result<Found<'_>> {
    let mut found = change.reload()?;
    for pause in PAUSES {
        found = match found {
            Found::Live(change) if not_yet_known(&change).is_some() => {
                std::thread::sleep(pause);
                change.reload()?
            }
            known => return Ok(known),
        };
    }
    Ok(found)
}

/// An administrator's merge would go through, whatever the rules then turn out to say.
pub fn not_yet_known(change: &Change<'_>) -> Option<Conclusion> {
    change.pull.as_ref().filter(|pull| pull.is_held_unknown)?;
    let why = "it is green, but the forge has not yet worked out whether its own rules are met";
    let next =
        Next::new("wait for it", format!("{} --wait", change.ledger.change().land_command()));
    Some(Conclusion::new(Outcome::Waiting, why, next))
}

/// The forge's own rules are never bypassed, even for an administrator.
pub fn held(change: &Change<'_>) -> Option<Conclusion> {
    let pull = change.pull.as_ref()?;
    if change.is_queued() {
        return Some(queued(change));
    }
    pull.held.map(|why| held_by_rules(change, why))
}

pub(super) fn held_by_rules(change: &Change<'_>, why: &str) -> Conclusion {
    let url = change.ledger.identity.url.as_deref().unwrap_or_default();
    let again = format!("{} --merge", change.ledger.change().run_command());
    let next = Next::new(format!("see to that at {url}, then run"), again);
    Conclusion::new(Outcome::Waiting, format!("it is green, but {why}"), next)
}

pub(super) fn queued(change: &Change<'_>) -> Conclusion {
    let next = Next::new("see whether it has landed", change.ledger.change().run_command());
    Conclusion::new(Outcome::Waiting, "it is in the merge queue", next)
}
