//! Sends a request again, but only when the provider has said that it did not take it.

use std::time::{Duration, Instant};

use git_gate_core::{Code, FaultKind};
use git_gate_repo::environment;
use serde_json::Value;

use super::endpoint::Endpoint;
use super::exchange::{self, LONGEST_WAIT};
use crate::Failure;

const ATTEMPTS: u32 = 5;

/// As [`exchange::send`]. `timeout` covers every attempt and every wait.
pub(super) fn send(
    endpoint: &Endpoint,
    request: &Value,
    timeout: Duration,
) -> Result<String, Failure> {
    let started = Instant::now();
    let left = || timeout.saturating_sub(started.elapsed());
    for attempt in 1..ATTEMPTS {
        let busy = match exchange::send(endpoint, request, left()) {
            Err(failure) if failure.refusal.code == Code::ApiBusy => failure,
            sent => return sent,
        };
        let wait = match busy.refusal.kind {
            FaultKind::Passing(Some(time)) => {
                time.duration_since(environment::now()).try_into().unwrap_or_default()
            }
            _ => Duration::from_secs(1 << (attempt - 1)),
        };
        if wait > LONGEST_WAIT || wait >= left() {
            return Err(busy);
        }
        std::thread::sleep(wait);
    }
    exchange::send(endpoint, request, left())
}
