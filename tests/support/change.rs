//! A branch to review, and what a reviewer might say of it.

use serde_json::{Value, json};

use super::{Checkout, World};

impl World {
    /// [`World::repo`] with this policy on `main`, on a branch `topic` that adds `cart.py`.
    pub fn change(&self, policy: &str) -> Checkout<'_> {
        let repo = self.repo();
        repo.commit(".orchestration/config.yaml", format!("{policy}\n"));
        repo.git(&["switch", "--quiet", "--create", "topic"]);
        repo.commit("cart.py", "def total(prices):\n    return prices[0] + sum(prices[1:])\n");
        repo
    }
}

/// A review result that blocks on these keys, or passes if there are none.
pub fn result(gate: &str, blockers: &[&str]) -> Value {
    let findings = blockers.iter().map(|key| {
        json!({"component": key, "disposition": "blocking", "severity": "high",
               "title": "An empty cart crashes", "explanation": "total([]) raises IndexError.",
               "regression": false})
    });
    json!({"schema_version": 1, "gate": gate, "checks": [],
           "verdict": if blockers.is_empty() { "PASS" } else { "FAIL" },
           "findings": findings.collect::<Vec<_>>()})
}
