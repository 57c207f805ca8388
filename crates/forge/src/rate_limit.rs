//! Sends nothing to a forge before the time that it has named. GitHub may ban a client that does.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use git_gate_core::{FaultKind, Refusal};
use git_gate_repo::environment;
use jiff::Timestamp;

use crate::Location;
use crate::answer::Failed;

/// A host and its port.
type Server = (String, Option<u16>);

/// For the whole process, since each change has a client of its own.
static LIMITS: Mutex<BTreeMap<Server, (Timestamp, Refusal)>> = Mutex::new(BTreeMap::new());

/// Makes the call, or repeats the refusal of a limit that still holds.
pub(crate) fn within<T>(
    location: &Location,
    call: impl FnOnce() -> Result<T, Failed>,
) -> Result<T, Failed> {
    let limits = || LIMITS.lock().unwrap_or_else(PoisonError::into_inner);
    let server = (location.host.clone(), location.port);
    if let Some((_, refusal)) = limits().get(&server).filter(|(end, _)| environment::now() < *end) {
        return Err(refusal.clone().into());
    }
    call().inspect_err(|Failed { refusal, .. }| {
        let mut limits = limits();
        if let FaultKind::Passing(Some(end)) = refusal.kind
            && limits.get(&server).is_none_or(|(known, _)| *known < end)
        {
            limits.insert(server, (end, refusal.clone()));
        }
    })
}
