//! CI's part in being green, and the gate's own status.

use serde_json::{Value, json};

use super::pull_request;
use crate::support::World;

#[test]
#[ignore = "needs gh"]
fn the_newest_attempt_of_every_check_and_status_decides() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "", "fine\n");
    github.check(&head, "build", "PENDING");
    repo.gate(&["1"]).exits(5).says("PENDING").says("--wait");
    github.check(&head, "build", "CANCELLED");
    repo.gate(&["1"]).exits(1).says("FAILURE (build)");
    github.check(&head, "build", "SUCCESS");
    repo.gate(&["1"]).exits(0);
    github.edit(|state| {
        state["statuses"][&head] = json!([{ "context": "deploy", "state": "error" }])
    });
    repo.gate(&["merge", "1"]).exits(1).says("FAILURE (deploy)");
}

#[test]
#[ignore = "needs gh"]
fn checks_that_are_absent_are_not_green() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "", "fine\n");
    let unapproved = json!([{ "workflow": "Tests", "run": 2, "conclusion": "ACTION_REQUIRED" }]);
    github.edit(|state| state["suites"][&head] = unapproved);
    repo.gate(&["1"]).exits(1).says("workflow Tests");
    github.edit(|state| (state["suites"], state["checks"]) = (json!({}), json!({})));
    repo.gate(&["1"]).exits(5).says("ci: none");
}

#[test]
#[ignore = "needs gh"]
fn every_page_is_read_and_a_failed_page_is_an_error() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "", "fine\n");
    let passes = (0..150).map(|n| json!({ "name": format!("job {n}"), "conclusion": "SUCCESS" }));
    github.edit(|state| state["checks"][&head] = passes.collect());
    github.check(&head, "last", "FAILURE");
    repo.gate(&["1"]).exits(1).says("FAILURE (last)");
    github.trigger(json!({ "on": "GateChecks", "fail": 502, "times": 3 }));
    repo.gate(&["check", "1"]).exits(2).says("HTTP 502");
}

#[test]
#[ignore = "needs gh"]
fn waiting_ends_when_ci_does_or_when_time_is_up() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "", "fine\n");
    github.check(&head, "build", "PENDING");
    repo.gate(&["1", "--wait=1s"]).exits(5);
    let passed = json!({ "checks": { &head: [{ "name": "build", "conclusion": "SUCCESS" }] } });
    github.trigger(json!({ "on": "GatePull", "skip": 1, "set": passed }));
    repo.gate(&["1", "--wait", "--merge"]).exits(0);
    assert_eq!(github.pr(1)["state"], "MERGED");
}

#[test]
#[ignore = "needs gh"]
fn the_published_status_is_success_only_under_a_green_marker() {
    let world = World::new();
    let (github, repo, blocked) = pull_request(&world, "publish_status: true", "BUG\n");
    repo.gate(&["1"]).exits(1);
    let head = repo.commit("Cart.txt", "mended\n");
    repo.push();
    repo.gate(&["1"]).exits(5);
    github.check(&head, "build", "SUCCESS");
    repo.gate(&["check", "1"]);
    repo.gate(&["1"]).exits(0);
    repo.gate(&["green", "clear", "1"]).exits(0);
    repo.gate(&["1"]).exits(0);
    repo.gate(&["escalate", "1", "--reason", "second thoughts"]).exits(0);
    repo.gate(&["1"]).exits(4);
    assert_eq!(github.statuses(&blocked), ["failure"]);
    assert_eq!(
        github.statuses(&head),
        ["pending", "success", "pending", "success", "pending", "failure"]
    );
}

#[test]
#[ignore = "needs gh"]
fn the_status_is_published_before_a_merge_that_requires_it() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "publish_status: true", "fine\n");
    github.set(1, "mergeStateStatus", "BLOCKED");
    github.trigger(json!({ "on": "POST statuses", "set": { "prs": { "1": { "mergeStateStatus": "CLEAN" } } } }));
    repo.gate(&["1", "--merge"]).exits(0);
}

#[test]
#[ignore = "needs gh"]
fn a_status_that_cannot_be_posted_is_an_error_that_hides_no_blocker() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "publish_status: true", "BUG\n");
    github.trigger(json!({ "on": "POST statuses", "fail": 403 }));
    repo.gate(&["1"]).exits(2).says("HTTP 403").says("Empty cart panics");
    repo.gate(&["1"]).exits(1);
    assert_eq!((github.statuses(&head), world.cart_reviews()), (vec!["failure".into()], 1));
}

#[test]
#[ignore = "needs gh"]
fn a_later_run_replaces_a_cancelled_matrix_job_but_its_skip_replaces_no_failure() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "", "fine\n");
    let runs = |first: [&str; 2], second: [&str; 2]| {
        let job = |[name, conclusion]: [&str; 2], run| json!({ "name": name, "conclusion": conclusion, "run": run });
        github.edit(|state| state["checks"][&head] = json!([job(first, 1), job(second, 2)]));
    };
    runs(["test", "FAILURE"], ["test", "SKIPPED"]);
    repo.gate(&["1", "--merge"]).exits(1).says("FAILURE (test)");
    runs(["test (${{ matrix.os }})", "CANCELLED"], ["test (linux)", "SUCCESS"]);
    repo.gate(&["1", "--merge"]).exits(0);
}

#[test]
#[ignore = "needs gh"]
fn a_token_that_cannot_read_checks_is_named() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "fine\n");
    let message = "Resource not accessible by personal access token";
    for on in ["GateChecks", "GatePulls"] {
        github.trigger(json!({ "on": on, "fail": 403, "message": message, "times": 9 }));
    }
    repo.gate(&["1"]).exits(2).says("fine-grained").says("gh auth login");
}

#[test]
#[ignore = "needs gh"]
fn a_workflow_that_ended_with_no_job_is_red() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "", "fine\n");
    let ends = |conclusion| {
        let run = json!([{ "workflow": "Tests", "run": 2, "conclusion": conclusion }]);
        github.edit(|state| state["suites"][&head] = run);
        repo.gate(&["1"])
    };
    ends("FAILURE").exits(1).says("FAILURE (workflow Tests)");
    ends("CANCELLED").exits(1).says("FAILURE (workflow Tests)");
    ends("SKIPPED").exits(0).says("SUCCESS (1 check)");
}

#[test]
#[ignore = "needs gh"]
fn a_run_that_skipped_the_tests_does_not_stand_in_for_a_cancelled_one() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "", "fine\n");
    let cancelled = json!([{ "workflow": "CI", "run": 2, "conclusion": "CANCELLED" }]);
    github.edit(|state| state["suites"][&head] = cancelled);
    let after_tests = |conclusion| {
        let lint = json!({ "name": "lint", "conclusion": "SUCCESS" });
        let jobs = json!([lint, { "name": "test", "conclusion": conclusion }]);
        github.edit(|state| state["checks"][&head] = jobs);
        repo.gate(&["1"])
    };
    after_tests("SKIPPED").exits(1).says("FAILURE (workflow CI)");
    after_tests("SUCCESS").exits(0);
}

#[test]
#[ignore = "needs gh"]
fn a_job_hides_no_other_of_its_name_and_the_gates_own_job_turns_no_workflow_red() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "", "fine\n");
    let beside_a_pass = |job: Value| {
        let passed = json!({ "name": "test", "conclusion": "SUCCESS", "run": 2, "id": 9 });
        github.edit(|state| state["checks"][&head] = json!([passed, job]));
        repo.gate(&["1"])
    };
    let in_a_matrix = json!({ "name": "test", "conclusion": "FAILURE", "run": 2 });
    beside_a_pass(in_a_matrix).exits(1).says("FAILURE (test)");
    let in_another_file = json!({ "name": "test", "conclusion": "FAILURE", "run": 1, "file": 2 });
    beside_a_pass(in_another_file).exits(1).says("FAILURE (test)");
    beside_a_pass(json!({ "name": "git-gate", "conclusion": "FAILURE", "run": 2 })).exits(0);
}

#[test]
#[ignore = "needs gh"]
fn a_required_job_that_was_skipped_on_a_draft_is_awaited_in_the_next_run() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "ci_checks_integration: [test]", "fine\n");
    let jobs = json!([{ "name": "test", "conclusion": "SKIPPED" }, { "name": "build", "run": 2 }]);
    github.edit(|state| state["checks"][&head] = jobs);
    repo.gate(&["1", "--merge"]).exits(5).says("PENDING (workflow CI)");

    let job = |name, conclusion| json!({ "name": name, "conclusion": conclusion });
    let jobs = json!([job("build", "FAILURE"), job("test", "SKIPPED"), job("git-gate", "FAILURE")]);
    github.edit(|state| state["checks"][&head] = jobs);
    repo.gate(&["1", "--merge"]).exits(1).says("FAILURE (build)");
}

#[test]
#[ignore = "needs gh"]
fn a_review_alone_leaves_the_success_and_an_escalation_in_any_clone_takes_it_back() {
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "publish_status: true", "fine\n");
    repo.gate(&["1"]).exits(0);
    repo.gate(&["1", "--review-only"]).exits(0);
    assert_eq!(github.statuses(&head), ["success"]);

    let other = github.clone("other");
    other.gate(&["sync", "1"]).exits(0);
    other.gate(&["escalate", "1", "--reason", "ask legal"]).exits(0);
    assert_eq!(github.statuses(&head), ["success", "pending"]);
    other.gate(&["sync", "1"]).exits(0);
    repo.gate(&["sync"]).exits(0).says("escalated");
    assert_eq!(github.statuses(&head), ["success", "pending", "pending"]);
}
