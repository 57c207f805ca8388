//! `git gate land` for pull requests.

use serde_json::json;

use crate::land::{POLICY, outcomes, test_runs};
use crate::support::{Checkout, Github, World};

/// A pull request for each name, with no CI. `bad…` breaks the test.
pub fn pulls<'w>(world: &'w World, settings: &str, names: &[&str]) -> (Github<'w>, Checkout<'w>) {
    let (github, repo) = Github::start(world);
    crate::land::install(world);
    repo.commit(".orchestration/config.yaml", format!("{POLICY}ci: none\n{settings}\n"));
    repo.push();
    for name in names {
        repo.git(&["switch", "--quiet", "--create", name, "main"]);
        repo.commit(
            &format!("{name}.txt"),
            if name.starts_with("bad") { "broken\n" } else { "fine\n" },
        );
        github.open_pr(&repo);
    }
    repo.git(&["switch", "--quiet", "main"]);
    (github, repo)
}

#[test]
#[ignore = "needs gh"]
fn every_tree_is_tested_unless_the_policy_allows_a_batch() {
    for (settings, runs) in [("", 3), ("land_batch: 5", 1)] {
        let world = World::new();
        let (github, repo) = pulls(&world, settings, &["a", "b", "c"]);
        assert_eq!(outcomes(&repo.gate_json("land 1 2 3 --push", 0)), "1:merged 2:merged 3:merged");
        assert_eq!(test_runs(&world), runs);
        assert!(
            world
                .read("tested")
                .ends_with(&format!("{}\n", github.origin.git(&["rev-parse", "main^{tree}"])))
        );
        assert_eq!(repo.gate_json("status 1", 0)["merge"]["covered"], true);
    }
}

#[test]
#[ignore = "needs gh"]
fn nothing_more_lands_once_the_base_has_another_tree_than_was_planned() {
    let world = World::new();
    let (github, repo) = pulls(&world, "", &["a", "b"]);
    let other = repo.commit("other.txt", "meanwhile\n");
    repo.git(&["push", "--quiet", "origin", "HEAD:refs/heads/other"]);
    repo.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    github.trigger(
        json!({ "on": "PUT pulls/1/merge", "run": format!("git -C origin.git update-ref refs/heads/main {other}") }),
    );
    let landed = repo.gate_json("land 1 2", 2);
    assert_eq!(outcomes(&landed), "1:merged 2:error");
    assert_eq!(landed["changes"][1]["error"]["code"], "other-tree-landed");
}

#[test]
#[ignore = "needs gh"]
fn a_merge_queue_gets_the_clear_changes_in_order() {
    let world = World::new();
    let (github, repo) = pulls(&world, "", &["a", "bad", "c"]);
    (1..=3).for_each(|number| github.set(number, "isMergeQueueEnabled", true));
    assert_eq!(outcomes(&repo.gate_json("land 3 2 1", 1)), "3:waiting 2:blocked 1:waiting");
    assert_eq!(
        [3, 1, 2].map(|number| github.pr(number)["position"].clone()),
        [json!(1), json!(2), json!(null)]
    );
    [3, 1].into_iter().for_each(|number| github.merge(number));
    assert_eq!(outcomes(&repo.gate_json("land --all", 1)).matches("merged").count(), 2);
}

#[test]
#[ignore = "needs gh"]
fn a_wait_outlasts_a_status_that_the_forge_has_yet_to_see() {
    let world = World::new();
    let (github, repo) = pulls(&world, "", &["a"]);
    let message = "Required status check \"git-gate\" is expected.";
    github.trigger(json!({ "on": "PUT pulls/1/merge", "fail": 405, "message": message }));
    assert_eq!(outcomes(&repo.gate_json("land 1 --wait", 0)), "1:merged");
}

#[test]
#[ignore = "needs gh"]
fn a_batch_waits_for_the_forges_rules_between_two_merges() {
    for (then, exit, outcome) in [("CLEAN", 0, "merged"), ("BLOCKED", 5, "waiting")] {
        let world = World::new();
        let (github, repo) = pulls(&world, "land_batch: 2", &["a", "b"]);
        let state = |word| json!({ "prs": { "2": { "mergeStateStatus": word } } });
        // The second is armed by the first merge. Two readings later, the forge knows.
        let later = json!([{ "on": "GatePull", "skip": 2, "set": state(then) }]);
        let mut set = state("UNKNOWN");
        set["triggers"] = later;
        github.trigger(json!({ "on": "PUT pulls/1/merge", "set": set }));
        assert_eq!(outcomes(&repo.gate_json("land 1 2", exit)), format!("1:merged 2:{outcome}"));
        assert_eq!(world.read("tested").lines().count(), 1);
    }
}

#[test]
#[ignore = "needs gh"]
fn a_squashed_parent_is_merged_into_its_child_so_that_the_forge_lands_what_was_reviewed() {
    for line in ["land 1 2", "run 2 --merge"] {
        let world = World::new();
        let (github, repo) = pulls(&world, "merge_to_integration: squash\nland_batch: 2", &["a"]);
        repo.git(&["switch", "--quiet", "--create", "child", "a"]);
        repo.git(&["rm", "--quiet", "a.txt"]);
        repo.commit("child.txt", "fine\n");
        github.open_pr(&repo);
        if line.starts_with("run") {
            repo.gate(&["land", "1"]).exits(0);
            repo.gate(&["run", "2"]).exits(5).says("git gate land 2");
        }
        repo.gate_json(line, 0);
        assert_eq!(
            github.origin.git(&["ls-tree", "--name-only", "main", "a.txt", "child.txt"]),
            "child.txt"
        );
        assert_eq!(world.take_calls().len(), 2, "{line}");
    }
}

#[test]
#[ignore = "needs gh"]
fn a_wait_outlasts_a_dropped_connection() {
    let seconds = crate::support::sized(6, 30);
    outlasts(json!({ "on": "", "skip": 6, "drop": true, "seconds": seconds }));
}

#[test]
#[ignore = "needs gh"]
fn a_wait_outlasts_a_rate_limit() {
    let limit = json!({ "Retry-After": 8 });
    let calls =
        outlasts(json!({ "on": "", "skip": 6, "fail": 403, "headers": limit, "seconds": 8 }));
    let calm = outlasts(json!({ "on": "never", "fail": 500 }));
    assert!(calls < calm + 25, "{calls} requests, and {calm} with no limit");
}

#[test]
#[ignore = "needs gh"]
fn a_wait_outlasts_one_fault_of_a_merge() {
    outlasts(json!({ "on": "PUT pulls/2/merge", "fail": 502 }));
    let message = "Base branch was modified. Review and try the merge again.";
    outlasts(json!({ "on": "PUT pulls/2/merge", "fail": 405, "message": message }));
}

#[test]
#[ignore = "needs gh"]
fn a_merge_that_was_made_and_not_answered_is_the_gates_own() {
    outlasts(json!({ "on": "PUT pulls/2/merge", "fail": 502, "after": true }));
}

/// Gives how many requests were made.
fn outlasts(trigger: serde_json::Value) -> usize {
    let world = World::new();
    let (github, repo) = pulls(&world, "", &["a", "b", "c", "d"]);
    github.take_calls();
    github.trigger(trigger);
    let answer = repo.gate_json("land 1 2 3 4 --wait=5m", 0);
    assert_eq!(outcomes(&answer), "1:merged 2:merged 3:merged 4:merged");
    assert_eq!(world.take_calls().len(), 4, "no review is paid twice");
    assert!(!answer.to_string().contains("outside the gate"), "{answer}");
    for tree in github.origin.git(&["log", "--first-parent", "-4", "--format=%T", "main"]).lines() {
        assert!(world.read("tested").contains(tree));
    }
    github.take_calls().len()
}

#[test]
#[ignore = "needs gh"]
fn a_resolved_conflict_is_pushed_once_and_keeps_its_review() {
    use crate::land::resolving::{CHANGELOG, LOCK, REGENERATE, with_entry};
    let world = World::new();
    let (github, repo) = pulls(&world, REGENERATE, &[]);
    world.script("lock", LOCK);
    repo.write("deps.lock", "");
    repo.commit("CHANGELOG.md", CHANGELOG);
    repo.push();
    for name in ["a", "b", "c"] {
        repo.git(&["switch", "--quiet", "--create", name, "main"]);
        repo.write(&format!("deps/{name}"), "");
        repo.write("deps.lock", format!("{name} 1.0.0\n"));
        repo.commit("CHANGELOG.md", with_entry(name));
        github.open_pr(&repo);
    }
    repo.git(&["switch", "--quiet", "main"]);
    let landed = repo.gate_json("land 1 2 3", 0);
    assert!(landed["changes"][2]["reason"].as_str().unwrap().contains("deps.lock by regenerating"));
    assert_eq!(github.origin.git(&["show", "main:CHANGELOG.md"]), with_entry("a\n- b\n- c").trim());
    assert_eq!(github.origin.git(&["show", "main:deps.lock"]), "a 1.0.0\nb 1.0.0\nc 1.0.0");
    assert_eq!(world.take_calls().len(), 3);
    assert_eq!(github.origin.git(&["rev-list", "--count", "--merges", "main"]), "5");
}

fn revert_and_bring_back(method: &str) {
    let world = World::new();
    let (_github, repo) = Github::start(&world);
    crate::land::reverting::prepare(&repo, method);
    crate::land::reverting::on_a_forge(&repo, method);
}

#[test]
#[ignore = "needs gh"]
fn a_revert_gets_a_pull_request_and_new_work_brings_the_change_back() {
    ["merge", "squash"].into_iter().for_each(revert_and_bring_back);
}

#[test]
#[ignore = "needs gh"]
fn reverted_commits_come_back_though_the_forges_rebase_would_drop_them() {
    revert_and_bring_back("rebase");
}

#[test]
#[ignore = "needs gh"]
fn a_revert_that_waits_for_ci_is_submitted_and_lands_with_no_review() {
    let world = World::new();
    let (github, repo) = pulls(&world, "", &["a"]);
    repo.gate_json("land 1", 0);
    repo.git(&["pull", "--quiet"]);
    repo.commit(".orchestration/config.yaml", POLICY);
    repo.push();
    world.take_calls();
    for _ in 0..2 {
        assert_eq!(repo.gate_json("revert 1 --reason Broken --yes", 5)["pr"], 2);
    }
    assert!(!repo.events_of("revert-1", "submitted").is_empty());
    github.check(&repo.git(&["rev-parse", "revert-1"]), "test", "SUCCESS");
    assert_eq!(outcomes(&repo.gate_json("land --all", 0)), "2:merged");
    assert!(world.take_calls().is_empty());
}
