//! How many requests a wait and a landing take.

use serde_json::json;

use super::{add_pull, protected};
use crate::support::World;

#[test]
#[ignore = "needs gh"]
fn landing_a_green_pull_request_takes_at_most_twelve() {
    let world = World::new();
    let state = json!({ "protection": { "checks": ["build", "git-gate"], "strict": true } });
    let (github, repo) =
        protected(&world, "publish_status: true\npublish_findings: true", &[], state);
    add_pull(&github, &repo, ("a", "main"), "a.txt", "advisory code-review name\n");
    repo.gate(&["1"]).exits(0);
    github.take_calls();
    repo.gate(&["land", "1"]).exits(0);
    assert!(github.calls("").len() <= 12, "{:#?}", github.calls(""));
}

#[test]
#[ignore = "needs gh"]
fn a_wait_asks_about_all_at_once_and_writes_only_what_has_changed() {
    let world = World::new();
    let state = json!({ "workflows": [{ "name": "build", "seconds": 600 }, { "name": "lint", "seconds": 4 }] });
    let (github, repo) =
        protected(&world, "publish_status: true", &["a", "b", "c", "d", "e", "f"], state);
    repo.gate_json("land 1 2 3 4 5 6", 5);
    github.take_calls();
    github.trigger(json!({ "on": "GatePulls", "skip": 2, "fail": 502 }));
    let trace = world.path("trace");
    world.set_env("GIT_TRACE", &trace);
    repo.gate(&["land", "--all", "--wait=15s"]).exits(5).says("PENDING (build");
    let calls = github.calls("");
    assert!(calls.len() <= 8 && calls.iter().all(|it| it.starts_with("Gate")), "{calls:#?}");
    // Two for each reading: when they are chosen, at the start, and once `lint` has ended.
    // One more is the look for a new policy.
    assert!(world.read("trace").matches("git ls-remote").count() <= 6 * 2 * 3 + 1);
}
