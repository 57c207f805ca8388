//! The agent hook on a pull request that the gate has found green.

use serde_json::json;

use super::agent::ask;
use super::*;
use crate::support::Github;

const MERGE: &str = "gh pr merge 1 --merge";

fn green<'world>(world: &'world World, policy: &str) -> (Github<'world>, Checkout<'world>) {
    let (github, repo) = Github::start(world);
    repo.commit(POLICY_PATH, format!("{POLICY}{policy}"));
    push(&repo, &["main"]).exits(0);
    start_topic(&repo);
    github.open_pr(&repo);
    github.check(&repo.git(&["rev-parse", "HEAD"]), "build", "SUCCESS");
    repo.gate(&[]).exits(0);
    (github, repo)
}

#[test]
#[ignore = "needs gh"]
fn a_fresh_marker_allows_its_own_merge_and_no_bypass() {
    let world = World::new();
    let (github, repo) = green(&world, "");
    let log = || repo.gate(&["log", "1", "--json"]).exits(0).stdout;
    let before = log();
    let by_api = "gh api -X PUT repos/acme/widgets/pulls/1/merge";
    for command in [
        MERGE,
        "gh pr merge --squash",
        "gh pr merge topic",
        "gh -R acme/widgets pr merge 1",
        "cd / && gh pr merge https://github.com/acme/widgets/pull/1",
        by_api,
    ] {
        assert_silent(ask(&repo, command));
    }
    for (command, why) in [
        ("gh pr merge 1 --auto", "--auto merges later"),
        ("gh pr merge 1 --admin", "--admin merges later"),
        ("gh pr merge 2", "PR #2 has no green marker"),
        ("gh pr merge 1 -R acme/gadgets", "another repository"),
        ("git push && gh pr merge 1", "may move its head"),
    ] {
        ask(&repo, command).exits(2).says(why);
    }
    assert_eq!(log(), before);

    repo.run("sh", &["-c", by_api]).exits(0);
    assert_eq!(github.pr(1)["state"], "MERGED");
    repo.gate(&["1"]).exits(0).says("outside the gate but under its green marker");
}

#[test]
#[ignore = "needs gh"]
fn a_marker_is_not_enough_once_the_pull_request_is_no_longer_green() {
    let world = World::new();
    let (github, repo) = green(&world, "");
    let head = repo.git(&["rev-parse", "HEAD"]);
    let blocked = |why: &str| drop(ask(&repo, MERGE).exits(2).says(why).says("hint:"));

    github.check(&head, "build", "FAILURE");
    blocked("CI failed: build");
    github.check(&head, "build", "SUCCESS");
    github.set(1, "isDraft", true);
    blocked("is a draft");
    github.set(1, "isDraft", false);
    github.set(1, "mergeStateStatus", "BLOCKED");
    blocked("it is green, but");
    github.set(1, "mergeStateStatus", "CLEAN");
    github.trigger(json!({ "on": "GatePull", "fail": 401 }));
    blocked("this merge is blocked");
    assert_silent(ask(&repo, MERGE));

    let other = github.clone("other");
    other.commit("base.txt", "The base moves.\n");
    push(&other, &["main"]).exits(0);
    blocked("its green marker is stale");
    repo.gate(&["1"]).exits(0);
    assert_silent(ask(&repo, MERGE));

    other.git(&["switch", "--quiet", "topic"]);
    github.check(&other.commit("later.txt", "Never reviewed.\n"), "build", "SUCCESS");
    push(&other, &["topic"]).exits(0);
    blocked("no verdict yet");
}

#[test]
#[ignore = "needs gh"]
fn what_merge_guard_forbids_is_blocked_under_a_fresh_marker() {
    let world = World::new();
    let (_github, repo) = green(&world, "schema_version: 2\nmerge_guard: {block_squash: true}\n");
    assert_silent(ask(&repo, MERGE));
    let by_api = "gh api -X PUT repos/acme/widgets/pulls/1/merge -f merge_method=squash";
    for command in ["gh pr merge 1 --squash", "gh pr merge -sd", by_api] {
        ask(&repo, command).exits(2).says("block_squash");
    }

    let world = World::new();
    let (_github, repo) = green(&world, MAIN_IS_BLOCKED);
    ask(&repo, MERGE).exits(2).says("blocked_merge_roles");
}

#[test]
#[ignore = "needs gh"]
fn a_merge_that_needs_an_approval_is_left_to_the_gate() {
    let policy = "schema_version: 2\nbranches: {integration: {name: main}}\n\
        workflow:\n  states: [open, landed]\n  initial_state: open\n  terminal_states: [landed]\n  \
        transitions:\n  - {name: land, from: open, to: landed, destination_role: integration, \
        human_approval: true}\n";
    let world = World::new();
    let (_github, repo) = green(&world, policy);
    ask(&repo, MERGE).exits(2).says("also needs human").says("git gate merge 1");
}
