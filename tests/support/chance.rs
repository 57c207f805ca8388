//! Faults at seeded moments. `GATE_STRESS=1` gives the tests that use them their full size.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use super::{Checkout, Outcome};

pub fn sized<T>(quick: T, full: T) -> T {
    if std::env::var("GATE_STRESS").is_ok_and(|value| value == "1") { full } else { quick }
}

/// From 0 to 1, and the same for the same place in a test.
pub fn fraction(place: impl Hash) -> f64 {
    let mut hasher = DefaultHasher::new();
    place.hash(&mut hasher);
    hasher.finish() as f64 / u64::MAX as f64
}

impl Checkout<'_> {
    /// Gives the outcome if the gate ended before SIGKILL came. Whatever it leaves running holds
    /// descriptor 3, and so is waited for.
    pub fn gate_killed_after(&self, time: Duration, line: &str) -> Option<Outcome> {
        let script = format!("exec git-gate {line} 3>&1");
        let mut gate = self.command("sh", &["-c", &script]).spawn().unwrap();
        std::thread::sleep(time);
        gate.kill().unwrap();
        Some(Outcome::from(gate.wait_with_output().unwrap())).filter(|it| it.code.is_some())
    }
}
