//! Sends nothing to a forge before the time that it has named. GitHub may ban a client that does.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use git_gate_repo::environment;

use crate::ForgeRepo;
use crate::answer::{FailedCall, FailureCause};

/// A host and its port.
type Server = (String, Option<u16>);

/// For the whole process, since each change has a client of its own.
static LIMITS: Mutex<BTreeMap<Server, FailedCall>> = Mutex::new(BTreeMap::new());

/// Makes the call, or repeats the refusal of a limit that still holds.
pub(crate) fn within<T>(
    location: &ForgeRepo,
    call: impl FnOnce() -> Result<T, FailedCall>,
) -> Result<T, FailedCall> {
    let limits = || LIMITS.lock().unwrap_or_else(PoisonError::into_inner);
    let server = (location.host.clone(), location.port);
    let now = Some(environment::now());
    if let Some(limit) = limits().get(&server).filter(|it| now < it.retry_after) {
        return Err(FailedCall { cause: FailureCause::NotNow, ..limit.clone() });
    }
    call().inspect_err(|failed| {
        let mut limits = limits();
        if limits.get(&server).and_then(|it| it.retry_after) < failed.retry_after {
            limits.insert(server, failed.clone());
        }
    })
}
