//! A base branch with rules, on a GitHub that lags.

use serde_json::json;

use super::{add_pull, protected};
use crate::land::{outcomes, test_runs};
use crate::support::World;

#[test]
#[ignore = "needs gh"]
fn it_waits_until_its_own_status_is_seen_and_tests_nothing_twice() {
    let world = World::new();
    let state = json!({ "protection": { "checks": ["git-gate"] }, "lag": { "status": 3 } });
    let (github, repo) = protected(&world, "publish_status: true", &["a", "b", "c"], state);
    repo.gate(&["land", "1", "2", "3", "--wait=2m"])
        .exits(0)
        .says("yet to see the status git-gate");
    assert_eq!((test_runs(&world), github.calls("/merge").len()), (3, 3));
    assert_eq!(github.calls("POST statuses").len(), 3);
}

#[test]
#[ignore = "needs gh"]
fn a_required_check_that_is_listed_late_is_named_and_waited_for() {
    for has_queue in [false, true] {
        let world = World::new();
        let state =
            json!({ "protection": { "checks": ["e2e", "git-gate"] }, "lag": { "status": 2 } });
        let (github, repo) = protected(&world, "publish_status: true", &["a"], state);
        github.set(1, "isMergeQueueEnabled", has_queue);
        repo.gate(&["land", "1"]).exits(5).says("e2e (not reported)");
        assert_eq!(test_runs(&world), 0);

        let head = repo.git(&["rev-parse", "a"]);
        let passed = json!({ "checks": { head: [{ "name": "e2e", "conclusion": "SUCCESS" }] } });
        github.trigger(json!({ "on": "GatePull", "skip": 2, "set": passed }));
        let queue_works = json!([{ "on": "GatePull", "skip": 2, "merge": 1 }]);
        github
            .trigger(json!({ "on": "GateEnqueue", "skip": 1, "set": { "triggers": queue_works } }));
        repo.gate(&["land", "1", "--wait=1m"]).exits(0);
        assert_eq!(github.calls("GateEnqueue").len(), if has_queue { 2 } else { 0 });
    }
}

#[test]
#[ignore = "needs gh"]
fn a_failed_check_that_only_the_forge_requires_is_red_ci() {
    let world = World::new();
    let state = json!({ "protection": { "checks": ["build", "e2e"] } });
    let (github, repo) = protected(&world, "ci_checks_integration: [build]", &["a"], state);
    let checks = json!([{ "name": "build", "conclusion": "SUCCESS" }, { "name": "e2e", "conclusion": "FAILURE" }]);
    github.edit(|it| it["checks"][repo.git(&["rev-parse", "a"])] = checks);
    repo.gate(&["land", "1", "--wait=1m"]).exits(1).says("e2e");
}

#[test]
#[ignore = "needs gh"]
fn a_push_while_the_forge_updates_the_branch_is_not_taken_for_that_update() {
    let world = World::new();
    let state =
        json!({ "protection": { "strict": true, "checks": ["build"] }, "lag": { "update": 60 } });
    let (github, repo) = protected(&world, "", &["a", "b"], state);
    repo.gate(&["land", "1"]).exits(0);
    let other = github.clone("other");
    other.git(&["switch", "--quiet", "b"]);
    other.git(&["merge", "--quiet", "origin/main"]);
    other.commit("foreign.txt", "Nobody named this.\n");
    std::thread::scope(|scope| {
        let run = scope.spawn(|| repo.gate(&["land", "2", "--wait=1m"]));
        while github.calls("update-branch").is_empty() && !run.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        other.push();
        run.join().unwrap().exits(5).says("the change has moved");
    });
}

#[test]
#[ignore = "needs gh"]
fn a_review_that_is_owed_is_waited_for_and_holds_up_no_other() {
    for has_queue in [false, true] {
        let world = World::new();
        let rules = json!({ "checks": ["build"], "approvals": 1, "strict": !has_queue });
        let (github, repo) =
            protected(&world, "publish_status: true", &["a", "b"], json!({ "protection": rules }));
        github.set(1, "asked", json!(["ann"]));
        github.set(1, "isMergeQueueEnabled", has_queue);
        github.add(2, "reviews", json!({ "event": "APPROVE", "by": "bob" }));
        let landed = repo.gate_json("land 1 2 --wait=4s", 5);
        assert_eq!(outcomes(&landed), "1:waiting 2:merged");
        assert!(
            landed["changes"][0]["reason"].as_str().unwrap().ends_with("a review by ann"),
            "{landed}"
        );
        assert_eq!((test_runs(&world), github.calls("PUT pulls/1").len()), (1, 0));
    }
}

#[test]
#[ignore = "needs gh"]
fn the_body_is_edited_before_the_wait_and_only_when_its_text_differs() {
    let world = World::new();
    let state = json!({ "workflows": [{ "name": "title", "on_edit": true, "seconds": 3 }] });
    let (github, repo) = protected(&world, "", &[], state);
    add_pull(&github, &repo, ("a", "main"), "a.txt", "advisory code-review name\n");
    // The author edits it while the reviewer runs.
    github.trigger(json!({ "on": "GateChecks", "set": { "prs": { "1": { "body": "Mine." } } } }));
    repo.gate(&["land", "1"]).exits(5).says("PENDING");
    let body = github.pr(1)["body"].as_str().unwrap().to_owned();
    assert!(body.starts_with("Mine.") && body.contains("name is wrong"), "{body}");
    github.set(1, "body", body.replace('\n', "\r\n"));
    repo.gate(&["land", "1", "--wait=1m"]).exits(0);
    assert_eq!(github.calls("PATCH").len(), 1);
}

#[test]
#[ignore = "needs gh"]
fn a_repair_that_the_pull_request_shows_late_is_waited_for() {
    let world = World::new();
    world.script("mend", "git rm --quiet red.txt; echo fine > mended.txt");
    let state = json!({ "lag": { "push": 12 } });
    let (github, repo) = protected(&world, "implementer: {run: mend}", &["red"], state);
    repo.gate(&["land", "1", "--repair"]).exits(0);
    assert_eq!(github.origin.git(&["show", "main:mended.txt"]), "fine");
}

#[test]
#[ignore = "needs gh"]
fn a_merge_that_answers_504_is_read_back_before_anything_else_is_tested() {
    let world = World::new();
    let (github, repo) = protected(&world, "", &["a", "b"], json!({ "lag": { "merge": 5 } }));
    let landed = repo.gate_json("land 1 2", 0);
    assert!(!landed.to_string().contains("no green marker"), "{landed}");
    assert_eq!((github.calls("/merge").len(), test_runs(&world)), (2, 2));
    assert!(world.read("tested").contains(&github.origin.git(&["rev-parse", "main^{tree}"])));
}

#[test]
#[ignore = "needs gh"]
fn a_late_merge_onto_another_tree_stops_the_others() {
    let world = World::new();
    let (github, repo) =
        protected(&world, "", &["a", "b", "other"], json!({ "lag": { "merge": 2 } }));
    github.trigger(json!({ "on": "PUT pulls/1/merge", "merge": 3 }));
    let landed = repo.gate_json("land 1 2", 2);
    assert_eq!(landed["changes"][1]["error"]["code"], "other-tree-landed");
}

#[test]
#[ignore = "needs gh"]
fn a_method_that_is_allowed_is_used_unless_the_policy_names_another() {
    let by_settings =
        json!({ "settings": { "mergeCommitAllowed": false, "rebaseMergeAllowed": false } });
    let by_ruleset = json!({ "protection": { "shown": "ruleset", "methods": ["SQUASH"] } });
    for state in [by_settings, by_ruleset] {
        let world = World::new();
        let (_github, repo) =
            protected(&world, "merge_to_integration: merge", &["a"], state.clone());
        repo.gate(&["land", "1"]).exits(2).says("does not allow a merge");
        repo.gate(&["doctor"]).says("does not allow a merge");

        let world = World::new();
        let (github, repo) = protected(&world, "", &["a"], state);
        repo.gate(&["doctor"]).says("squash into main");
        assert_eq!(repo.gate_json("1 --merge", 0)["notes"], json!([]));
        assert_eq!(github.origin.git(&["rev-list", "--merges", "main"]), "");
    }
}

#[test]
#[ignore = "needs gh"]
fn the_reason_of_a_422_is_shown() {
    let world = World::new();
    let (github, repo) = protected(&world, "publish_status: true", &["a"], json!({}));
    let why = "This SHA and context has reached the maximum number of statuses.";
    let body =
        json!({ "message": "Validation Failed", "errors": [{ "code": "custom", "message": why }] });
    github.trigger(json!({ "on": "POST statuses", "fail": 422, "body": body }));
    repo.gate(&["1"]).exits(2).says(why);
}

#[test]
#[ignore = "needs gh"]
fn doctor_says_what_the_rules_will_mean() {
    for (shown, updates) in [
        ("admin", "branches must be up to date with main, so"),
        ("ruleset", "branches must be up to date with main, so"),
        ("reader", "only an administrator can read"),
    ] {
        let world = World::new();
        let rules = json!({ "shown": shown, "checks": ["build", "git-gate"], "strict": true, "approvals": 2 });
        let (github, repo) = protected(&world, "", &["a"], json!({ "protection": rules }));
        let said =
            repo.gate(&["doctor"]).exits(0).says("main requires build").says("publish_status");
        said.says("merge into main").says(updates).says("2 approvals");

        let message = "Resource not accessible by integration";
        let body = json!({ "errors": [{ "type": "FORBIDDEN", "message": message }] });
        github.trigger(json!({ "on": "GateProtection", "fail": 200, "body": body, "times": 2 }));
        repo.gate(&["doctor"]).exits(0).says(message);
        repo.gate(&["land", "1"]).exits(5).says("approvals");
    }
}
