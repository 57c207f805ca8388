//! The standings of `git gate list`, and `gate.notify`.

mod github;
mod notify;

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::{CODE, FLAWED};
use crate::support::{Checkout, World};

const TEST: &str = "verification: [{name: test, run: test ! -f broken}]";

/// The answer for the first change. It asks twice, since the second answer comes from the cache.
#[track_caller]
fn stands(repo: &Checkout, standing: &str, reason: &str) -> Value {
    let listed = repo.gate_json("list", 0);
    assert_eq!(listed, repo.gate_json("list", 0));
    let change = &listed["changes"][0];
    let is_right = change["reason"].as_str().is_some_and(|it| it.contains(reason));
    assert!(is_right && change["standing"] == standing, "{listed:#}");
    change.clone()
}

#[test]
fn it_follows_the_live_head_and_the_live_base_and_writes_no_ledger() {
    let world = World::new();
    let repo = world.criticised(CODE, TEST);
    repo.gate(&[]).exits(0);
    let log = repo.gate_json("log", 0)["log"].take();
    let ready = stands(&repo, "ready", "reviewed and verified");
    assert_eq!(
        (&ready["next"], &ready["title"]),
        (&json!("git gate land topic"), &json!("Change cart.py"))
    );

    repo.commit_on_main("other.txt", "other\n");
    assert_eq!(stands(&repo, "ready", "")["reason"], "reviewed");
    repo.commit_on_main("cart.py", "theirs\n");
    stands(&repo, "blocked", "conflicts with main in cart.py");
    repo.git(&["branch", "--force", "main", "main^"]);
    let head = repo.commit("more.py", "more\n");
    assert_eq!(stands(&repo, "unreviewed", "changed since its review")["head"], head);
    repo.git(&["reset", "--quiet", "--hard", "HEAD^"]);
    stands(&repo, "ready", "");
    repo.commit_on_main(
        ".orchestration/config.yaml",
        "gates: [diff-check, second]\nreviewers: {second: {run: critic}}",
    );
    stands(&repo, "unreviewed", "second");
    repo.commit_on_main(".orchestration/config.yaml", "gates: {");
    stands(&repo, "needs-you", "config.yaml");
    assert_eq!(repo.gate_json("log", 0)["log"], log);
}

#[test]
fn a_failure_stands_until_that_head_passes() {
    let world = World::new();
    let repo = world.criticised(CODE, TEST);
    world.write("before-code-review", "exit 1");
    repo.gate(&[]).exits(2);
    stands(&repo, "blocked", "code-review: ");
    world.write("before-code-review", "");
    repo.commit_on_main("broken", "");
    assert_ne!(repo.gate(&[]).code, Some(0));
    stands(&repo, "waiting", "main fails too");
    repo.git(&["branch", "--force", "main", "main^"]);
    stands(&repo, "blocked", "the verification test failed");
    repo.gate(&[]).exits(0);
    stands(&repo, "ready", "verified");
}

#[test]
fn a_blocker_stands_until_a_commit_could_be_its_repair() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit("cart.py", FLAWED);
    repo.gate(&[]).exits(1);
    repo.commit("other.py", "other\n");
    stands(&repo, "blocked", "1 blocker: total is wrong");
    repo.commit("cart.py", "fixed\n");
    stands(&repo, "unreviewed", "");
    repo.gate(&["escalate", "--reason", "unsure"]).exits(0);
    stands(&repo, "needs-you", "unsure");
}

#[test]
fn a_rebase_keeps_it_ready_only_where_the_policy_keeps_the_review() {
    for (policy, standing) in [("on_rebase: keep", "ready"), ("", "unreviewed")] {
        let world = World::new();
        let repo = world.criticised(CODE, policy);
        repo.gate(&[]).exits(0);
        repo.commit_on_main("other.txt", "other\n");
        repo.git(&["rebase", "--quiet", "main"]);
        stands(&repo, standing, "");
    }
}

#[test]
fn it_waits_for_a_review_from_outside() {
    let world = World::new();
    let repo = world.change("gates: [code-review]");
    repo.gate(&[]).exits(5);
    stands(&repo, "waiting", "code-review, reviewed from outside");
}

#[test]
fn a_run_that_was_killed_is_not_running() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let wait = r#"echo > "$WORLD/started"; while [ -f "$WORLD/started" ]; do sleep 0.1; done"#;
    world.write("before-code-review", wait);
    let mut run = repo.command("git-gate", &[]).spawn().unwrap();
    world.await_line("started");
    assert!(stands(&repo, "running", "code-review")["running_since"].is_string());
    run.kill().unwrap();
    run.wait().unwrap();
    stands(&repo, "unreviewed", "no verdict from code-review");
}

#[test]
fn a_branch_that_was_deleted_or_merged_by_hand_says_how_to_tidy_up() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.gate(&[]).exits(0);
    let head = repo.head();
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["branch", "--quiet", "-D", "topic"]);
    stands(&repo, "needs-you", "its branch is gone");
    repo.git(&["merge", "--quiet", &head]);
    assert_eq!(stands(&repo, "waiting", "main contains it")["next"], "git gate gc");
    repo.gate(&["gc"]).exits(0);
    assert_eq!(repo.gate_json("list", 0)["landed"][0]["branch"], "topic");
}

#[test]
fn a_worktrees_branch_is_ungated_while_it_has_commits_and_no_ledger() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.git(&["branch", "no-worktree"]);
    repo.git(&["worktree", "add", "--quiet", "-b", "no-commits", "../empty", "main"]);
    let listed = repo.gate_json("list", 0);
    let [ungated] = listed["ungated"].as_array().unwrap().as_slice() else { panic!("{listed}") };
    assert_eq!(
        (&ungated["next"], &ungated["standing"]),
        (&json!("git gate run topic"), &json!("ungated"))
    );
    assert!(!repo.dir.join(".git/gate").exists());

    repo.gate(&["--merge"]).exits(0);
    let listed = repo.gate_json("list", 0);
    assert_eq!((&listed["changes"], &listed["ungated"]), (&json!([]), &json!([])));
    assert_eq!(listed["landed"][0]["standing"], "landed");
    repo.commit("more.py", "more\n");
    assert_eq!(repo.gate_json("list", 0)["ungated"][0]["title"], "Change more.py");
}

#[test]
fn a_warm_list_starts_git_for_branches_and_worktrees_only_and_a_damaged_cache_changes_nothing() {
    let world = World::new();
    let repo = world.criticised(CODE, TEST);
    repo.gate(&[]).exits(0);
    let listed = repo.gate_json("list", 0);
    let log = repo.gate(&["list", "-v"]).exits(0).stderr;
    // A clear change's worktree may have gained edits.
    assert!(log.lines().count() == 2 && log.contains(" status "), "{log}");
    repo.write(".git/gate/list-cache.json", "{");
    assert_eq!(repo.gate_json("list", 0), listed);
}

#[test]
fn a_stop_that_was_stored_is_still_read() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.gate(&[]).exits(0);
    let id = stands(&repo, "ready", "")["id"].as_str().unwrap().to_owned();
    for (frozen, standing, reason) in [
        (include_str!("../../state/last-run.json"), "blocked", "CI failed: build"),
        (include_str!("../../state/last-run-paused.json"), "waiting", "setup failed"),
    ] {
        let frozen = frozen.replace(&"0".repeat(40), &repo.head());
        repo.write(&format!(".git/gate/logs/{id}/last-run.json"), frozen);
        stands(&repo, standing, reason);
    }
}

#[test]
fn in_a_pipe_watch_prints_each_new_screen_and_ends_with_its_reader() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let mut watch = repo.command("git-gate", &["list", "--watch"]).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().starts_with("ungated"));
    repo.gate(&[]).exits(0);
    assert!(lines.any(|line| line.starts_with("ready")));
    drop(lines);
    repo.commit("more.py", "more\n");
    assert!(watch.wait().unwrap().success());
}
