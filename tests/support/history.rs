//! What a ledger holds, as `git gate log --json` tells it.

use serde_json::Value;

use super::Checkout;

impl Checkout<'_> {
    /// Empty if the branch has no ledger. A damaged one fails the test.
    #[track_caller]
    pub fn events(&self, branch: &str) -> Vec<Value> {
        let log = self.gate(&["log", "--json", "--", branch]);
        if log.json()["error"]["code"] == "no-ledger" {
            return Vec::new();
        }
        let log = log.exits(0).json();
        let entries = log["log"].as_array().unwrap().iter().flat_map(|it| it["events"].as_array());
        entries.flatten().map(|entry| entry["event"].clone()).collect()
    }

    #[track_caller]
    pub fn events_of(&self, branch: &str, kind: &str) -> Vec<Value> {
        self.events(branch).into_iter().filter(|event| event["type"] == kind).collect()
    }
}
