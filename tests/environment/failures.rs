//! A step that does not pass says why, and whether the branch is to blame.

use serde_json::json;

use super::{branch, project, testing};
use crate::support::World;

#[test]
fn a_base_that_fails_too_is_named_and_is_tried_again_by_the_next_run() {
    let world = World::new();
    let repo = project(&world, &testing("test ! -f $WORLD/broken -a ! -f bad", ""), &[]);
    branch(&repo, "topic", "bad", "");
    world.write("broken", "");
    let report = repo.gate_json("run topic", 1);
    assert_eq!(report["verification"][0]["base_fails"], true);
    assert!(report["reason"].as_str().unwrap().ends_with("main fails too"), "{report}");

    std::fs::remove_file(world.path("broken")).unwrap();
    for command in ["check", "run"] {
        assert!(
            !repo.gate(&[command, "topic"]).says("test failed").to_string().contains("fails too")
        );
    }
}

#[test]
fn a_step_that_did_not_pass_says_why() {
    for (script, timeout, why, advice) in [
        ("exit 3", "1h", "exit 3", "commit a fix"),
        ("no-such-helper", "1h", "a command was not found", "commit a fix"),
        ("sleep 60", "1s", "timed out after 1s", "raise its `timeout`"),
        ("head -c 270000000 /dev/zero", "1h", "printed more than 256 MiB", "print less"),
    ] {
        let world = World::new();
        let step = format!("verification: [{{name: test, run: sh test.sh, timeout: {timeout}}}]");
        let repo = project(&world, &format!("gates: [diff-check]\n{step}"), &[("test.sh", "")]);
        branch(&repo, "topic", "test.sh", script);
        repo.gate(&["run", "topic"]).exits(1).says(why);
        repo.gate(&["check", "topic", "--json"]).exits(1).says(advice);
    }
}

#[test]
fn only_a_program_that_the_step_itself_names_is_the_machines_fault() {
    let world = World::new();
    let repo = project(&world, &testing("cd . && env A=1 absent --all", ""), &[]);
    branch(&repo, "topic", "a.txt", "a\n");
    repo.gate(&["run", "topic", "--json"]).exits(2).says("program-missing").says("install absent");
}

#[test]
#[ignore = "needs unshare and mount, for a small disk of its own"]
fn a_full_disk_under_the_log_is_no_verdict() {
    let world = World::new();
    ["unshare", "mount"].into_iter().for_each(|program| world.link_program(program));
    let repo = project(&world, &testing("head -c 3000000 /dev/zero", ""), &[]);
    branch(&repo, "topic", "a.txt", "a\n");
    let trial = "mkdir -p .git/gate/logs && mount -t tmpfs -o size=2m small .git/gate/logs && \
                 exec git-gate run topic";
    let args = ["--map-root-user", "--mount", "sh", "-c", trial];
    repo.run("unshare", &args).exits(2).says("free some disk space");
    assert_eq!(repo.gate_json("check topic", 5)["verification"][0]["status"], "owed");
}

#[test]
fn a_pass_after_a_failure_on_the_same_tree_is_flaky() {
    let third_time = "echo >> $WORLD/runs; test ! -f litter && touch litter && \
                      { test ! -f a.txt || test $(wc -l < $WORLD/runs) -ge 3; }";
    for retries in [2, 0] {
        let world = World::new();
        let step = json!({"name": "test", "run": third_time, "retries": retries});
        let repo = project(&world, &format!("gates: [diff-check]\nverification: [{step}]"), &[]);
        branch(&repo, "topic", "a.txt", "a\n");
        if retries == 0 {
            assert_ne!(repo.gate_json("run topic", 1)["verification"][0]["flaky"], true);
        }
        repo.gate(&["run", "topic"]).exits(0).says("flaky");
        assert_eq!(world.read("runs"), "\n\n\n");
        assert_eq!(repo.gate_json("check topic", 0)["verification"][0]["flaky"], true);

        repo.git(&["switch", "--quiet", "topic"]);
        repo.commit("b.txt", "b\n");
        assert_ne!(repo.gate_json("", 0)["verification"][0]["flaky"], true);
    }
}

/// Root may write anywhere, so this shows the fault only for an ordinary user, as in CI.
#[test]
fn a_read_only_folder_that_a_test_leaves_stops_nothing() {
    let world = World::new();
    let litter = "echo >> cache; mkdir -p left/in && touch left/in/file && chmod 0 left/in && \
                  chmod a-w left lib && ! grep bad lib/word";
    let repo = project(&world, &testing(litter, "keep: [cache]"), &[("lib/word", "old\n")]);
    for (name, word, exit) in [("one", "new", 0), ("two", "bad", 1), ("three", "good", 0)] {
        branch(&repo, name, "lib/word", word);
        repo.gate(&["run", name]).exits(exit);
        repo.gate(&["close", name, "--reason", "tried", "--yes"]).exits(0);
    }
    let kept = repo.run("sh", &["-c", "cat $HOME/.cache/git-gate/worktrees/*/*/cache"]).exits(0);
    assert_eq!(kept.stdout.lines().count(), 4, "the worktree stays warm");
    repo.gate(&["gc"]).exits(0);
    assert_eq!(repo.git(&["worktree", "list"]).lines().count(), 1);
}
