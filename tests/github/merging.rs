//! Races and faults around the merge.

use serde_json::json;

use super::pull_request;
use crate::support::{Github, World};

/// Prepares a commit on a branch, and gives the script that pushes it.
fn someone_pushes(github: &Github, branch: &str, file: &str) -> String {
    let other = github.clone("other");
    other.git(&["switch", "--quiet", branch]);
    other.commit(file, "BUG\n");
    "git -C ../other push --quiet".to_owned()
}

#[test]
#[ignore = "needs gh"]
fn a_head_pushed_at_the_last_instant_is_not_merged() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "fine\n");
    let main = github.origin.git(&["rev-parse", "main"]);
    github.trigger(json!({ "on": "PUT", "run": someone_pushes(&github, "feature", "Cart.txt") }));
    assert_ne!(repo.gate(&["1", "--merge"]).code, Some(0));
    assert_eq!(github.origin.git(&["rev-parse", "main"]), main);
    repo.gate(&["1", "--merge"]).exits(1).says("Empty cart panics");
}

#[test]
#[ignore = "needs gh"]
fn a_base_that_moves_before_the_merge_is_verified_again() {
    let world = World::new();
    let settings = "verification: [{name: e2e, run: test ! -e Clash.txt}]";
    let (github, repo, _) = pull_request(&world, settings, "fine\n");
    github.trigger(json!({ "on": "PATCH", "run": someone_pushes(&github, "main", "Clash.txt") }));
    repo.gate(&["1", "--merge"]).exits(1).says("e2e");
    assert_ne!(github.pr(1)["state"], "MERGED");
    assert_eq!(world.cart_reviews(), 1);
}

#[test]
#[ignore = "needs gh"]
fn a_base_that_moves_in_the_last_instant_is_reported() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "fine\n");
    github.trigger(json!({ "on": "PUT", "run": someone_pushes(&github, "main", "Other.txt") }));
    repo.gate(&["1", "--merge"]).exits(0).says("main moved");
}

#[test]
#[ignore = "needs gh"]
fn the_outcome_is_read_back_whatever_gh_says() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "merge_to_integration: squash", "fine\n");
    github.trigger(json!({ "on": "PUT", "fail": 429, "times": 3 }));
    repo.gate(&["1", "--merge"]).exits(2).says("HTTP 429");
    github.trigger(json!({ "on": "PUT", "fail": 502, "after": true }));
    let merge = repo.gate(&["1", "--merge", "--json"]).exits(0).json()["merge"].take();
    assert_eq!(merge["commit"], github.origin.git(&["rev-parse", "main"]));
    assert_eq!(github.origin.git(&["rev-list", "--merges", "main"]), "");
    assert_eq!(github.pr(1)["body"].as_str().unwrap().matches("rename").count(), 1);
}

#[test]
#[ignore = "needs gh"]
fn the_servers_rules_are_never_bypassed() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "fine\n");
    github.set(1, "mergeStateStatus", "BLOCKED");
    repo.gate(&["1", "--merge"]).exits(5).says("rules are not met");
    assert_ne!(github.pr(1)["state"], "MERGED");

    github.set(1, "mergeStateStatus", "UNKNOWN");
    repo.gate(&["1", "--merge"]).exits(5).says("has not yet worked out");
    assert_ne!(github.pr(1)["state"], "MERGED");
    let payload =
        json!({ "tool_name": "Bash", "tool_input": { "command": "gh pr merge 1 --merge" } });
    world.write("payload", payload.to_string());
    repo.run("sh", &["-c", "git-gate hook agent < \"$WORLD/payload\""])
        .exits(2)
        .says("has not yet");

    github.set(1, "mergeStateStatus", "CLEAN");
    let message = "At least 1 approving review is required by reviewers with write access.";
    github.trigger(json!({ "on": "PUT pulls/1/merge", "fail": 405, "message": message }));
    repo.gate(&["1", "--merge"]).exits(5).says("approving review").says("see to that at");
}

#[test]
#[ignore = "needs gh"]
fn a_merge_waits_until_the_server_has_worked_out_its_rules() {
    for (then, exit) in [("BLOCKED", 5), ("CLEAN", 0)] {
        let world = World::new();
        let (github, repo, _) = pull_request(&world, "", "fine\n");
        repo.gate(&["1"]).exits(0);
        github.set(1, "mergeStateStatus", "UNKNOWN");
        // The first two readings are before the merge lock and under it.
        let known = json!({ "prs": { "1": { "mergeStateStatus": then } } });
        github.trigger(json!({ "on": "GatePull", "skip": 2, "set": known }));
        repo.gate(&["merge", "1"]).exits(exit);
        assert_eq!(github.pr(1)["state"] == "MERGED", exit == 0);
    }
}

#[test]
#[ignore = "needs gh"]
fn a_base_that_moves_while_the_server_works_out_its_rules_is_not_merged_into() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "fine\n");
    repo.gate(&["1"]).exits(0);
    github.set(1, "mergeStateStatus", "UNKNOWN");
    let known = json!({ "prs": { "1": { "mergeStateStatus": "CLEAN" } } });
    let push = someone_pushes(&github, "main", "other.txt");
    github.trigger(json!({ "on": "GatePull", "skip": 1, "run": push }));
    github.trigger(json!({ "on": "GatePull", "skip": 2, "set": known }));
    repo.gate(&["merge", "1"]).exits(5).says("marker");
    assert_ne!(github.pr(1)["state"], "MERGED");
}

#[test]
#[ignore = "needs gh"]
fn under_auto_sync_the_ledger_is_sent_before_the_queue_gets_the_pull_request() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "sync: auto", "fine\n");
    github.set(1, "isMergeQueueEnabled", true);
    let (origin, seen) = (github.origin.dir.display(), world.path("seen"));
    let look = format!("git -C '{origin}' for-each-ref refs/gate > '{}'", seen.display());
    github.trigger(json!({ "on": "GateEnqueue", "run": look }));
    repo.gate(&["1", "--merge"]).exits(5);
    assert!(world.read("seen").contains("refs/gate/sync/"));
}

#[test]
#[ignore = "needs gh"]
fn queued_is_not_merged() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "", "fine\n");
    github.set(1, "isMergeQueueEnabled", true);
    for _ in 0..2 {
        assert_eq!(
            repo.gate(&["1", "--merge", "--json"]).exits(5).json()["merge"]["status"],
            "queued"
        );
    }
    let mut queued = github.take_calls();
    queued.retain(|call| call["name"] == "GateEnqueue");
    assert_eq!(queued, [json!({ "name": "GateEnqueue", "body": { "id": "PR_1", "head": head } })]);
    github.merge(1);
    let merge = repo.gate(&["1", "--json"]).exits(0).json()["merge"].take();
    assert_eq!((&merge["by_gate"], &merge["covered"]), (&json!(true), &json!(true)));
}

#[test]
#[ignore = "needs gh"]
fn a_merge_from_outside_is_recorded_as_not_covered() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "BUG\n");
    repo.gate(&["1"]).exits(1);
    github.merge(1);
    repo.gate(&[]).exits(0).says("no green marker");
    let report = repo.gate(&["status", "1", "--json"]).exits(0).json();
    assert_eq!((&report["state"], &report["green"]), (&json!("merged"), &json!(false)));
    assert_eq!(repo.git(&["for-each-ref", "refs/gate"]), "");
}

#[test]
#[ignore = "needs gh"]
fn a_body_that_cannot_be_kept_whole_is_left_alone() {
    for body in ["gh rewrites \x1b[31m this".to_owned(), "x".repeat(65_500)] {
        let world = World::new();
        let (github, repo, _) = pull_request(&world, "", "fine\n");
        github.set(1, "body", body.as_str());
        repo.gate(&["1", "--merge"]).exits(0);
        let pr = github.pr(1);
        assert!(pr["body"].as_str().unwrap().starts_with(&body));
        assert!(pr.to_string().contains("rename"));
    }
}

#[test]
#[ignore = "needs gh"]
fn a_method_that_the_forge_forbids_is_refused_before_any_review() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "merge_to_integration: rebase", "fine\n");
    github.edit(|state| state["settings"] = json!({ "rebaseMergeAllowed": false }));
    repo.gate(&["1", "--merge"]).exits(2).says("does not allow a rebase");
    assert_eq!(world.cart_reviews(), 0);
    github.edit(|state| state["settings"] = json!({}));
    assert_eq!(repo.gate(&["1", "--merge", "--json"]).exits(0).json()["notes"], json!([]));
    let log = |tip| github.origin.git(&["log", "--format=%s %T", tip]);
    assert_eq!(log("main"), log(&head));
}

#[test]
#[ignore = "needs gh"]
fn a_stacked_pull_request_follows_its_landed_base_and_keeps_its_review() {
    for method in ["merge", "squash"] {
        let world = World::new();
        let settings = format!("ci: none\nmerge_to_integration: {method}");
        let (github, repo, _) = pull_request(&world, &settings, "fine\n");
        repo.git(&["switch", "--quiet", "--create", "child"]);
        repo.commit("Child.txt", "fine\n");
        github.set(github.open_pr(&repo), "baseRefName", "feature");
        repo.gate(&["2"]).exits(0);
        repo.gate(&["1", "--merge"]).exits(0);
        repo.gate(&["check", "2"]).exits(2).says("git gate 2");
        repo.gate(&["2", "--merge"]).exits(0).says("now against main");
        assert_eq!(github.origin.git(&["diff", "--name-only", "main^", "main"]), "Child.txt");
        assert_eq!(world.cart_reviews(), 2);
    }
}
