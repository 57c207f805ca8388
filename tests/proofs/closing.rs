//! What closes a proven blocker, and what does not.

use super::*;

#[test]
fn a_repair_that_fixes_nothing_costs_no_review_and_its_own_copy_of_the_test_does_not_count() {
    let world = World::new();
    let repo = proven(&world, "");
    will_say(&world, &result("code-review", &[]));
    repo.write("tests/total.sh", "true\n");
    repo.commit("cart.txt", "wrong\n# fixed\n");
    repo.gate(&["--merge"]).exits(1).says("still fails");
    assert_eq!(world.take_calls(), [""; 0]);
    repo.gate(&["ledger", "repair-brief"]).says("regression test").says("> the total is wrong");

    repo.commit("cart.txt", "right\n# fixed\n");
    let report = repo.gate_json("--merge", 0);
    assert_eq!((world.take_calls().len(), &report["outcome"]), (1, &json!("merged")));
    repo.gate(&["log", "topic"]).says("verification test of cart.txt:total passed");
}

#[test]
fn a_review_sees_the_output_before_a_redesign_and_its_word_does_not_close_the_blocker() {
    let world = World::new();
    let repo = proven(&world, "max_repair_cycles: 5");
    will_say(&world, &answering(KEY, "fixed"));
    repo.commit("cart.txt", "wrong 2\n");
    repo.gate(&[]).exits(1);
    repo.commit("cart.txt", "wrong 3\n");
    assert_eq!(repo.gate_json("", 3)["blockers"][0]["proof"], "regression");
    assert!(world.take_calls().len() == 1 && world.read("prompt").contains("> the total is wrong"));
}

#[test]
fn review_only_shows_a_failing_test_to_its_reviewer_at_once() {
    let world = World::new();
    let repo = proven(&world, "");
    repo.commit("cart.txt", "correct\n");
    repo.gate(&[]).exits(1).says("still fails");
    let mut said = blocking(KEY, "tests/total.sh", "! grep wrong cart.txt");
    said["findings"][0]["disposition"] = json!("advisory");
    said["answers"] = answering(KEY, "fixed")["answers"].clone();
    said["verdict"] = json!("PASS");
    will_say(&world, &said);
    repo.gate(&["--review-only"]).exits(0);
    assert_eq!(world.take_calls().len(), 1);
    repo.gate(&["log"]).says("asked for a review");
}

#[test]
fn a_replacement_counts_only_if_it_fails_where_the_blocker_was_raised() {
    for (replacement, exit) in [("true", 4), ("! grep wrong cart.txt", 0)] {
        let world = World::new();
        let repo = proven(&world, "max_repair_cycles: 1");
        let mut said = blocking(KEY, "tests/total.sh", replacement);
        said["findings"][0]["disposition"] = json!("advisory");
        said["answers"] = answering(KEY, "fixed")["answers"].clone();
        said["verdict"] = json!("PASS");
        will_say(&world, &said);
        repo.commit("cart.txt", "correct\n");
        repo.gate(&[]).exits(exit);
    }
}

#[test]
fn the_test_runs_on_the_tree_that_lands_and_a_person_can_dismiss_it() {
    let world = World::new();
    let repo = change(&world, SHELL);
    will_say(&world, &blocking(KEY, "tests/total.sh", &format!("{TEST}[ ! -f tax.txt ]\n")));
    repo.gate(&[]).exits(1);
    repo.commit("cart.txt", "right\n\n");
    repo.commit_on_main("tax.txt", "changes the total\n");
    will_say(&world, &answering(KEY, "fixed"));
    repo.gate(&["--merge"]).exits(1).says("test of cart.txt:total").says("git gate dismiss topic");
    repo.gate(&["dismiss", "--key", KEY, "--reason", "tax is meant to count", "--yes"]).exits(0);
    assert_eq!(repo.gate_json("list", 0)["changes"][0]["standing"], "ready");
    repo.gate(&["--merge"]).exits(0);
}

#[test]
fn a_blocker_whose_test_cannot_be_run_here_is_an_ordinary_one() {
    for file in ["tests/total.sh", ".orchestration/config.yaml"] {
        let world = World::new();
        let repo = proven(&world, "");
        repo.commit_on_main(file, &policy(&world, ""));
        repo.commit("cart.txt", "wrong 2\n");
        will_say(&world, &answering(KEY, "withdrawn"));
        repo.gate(&[]).exits(0);
    }
}

#[test]
fn a_renamed_branch_keeps_its_tests() {
    let world = World::new();
    let repo = proven(&world, "");
    repo.git(&["branch", "--move", "other"]);
    repo.commit("cart.txt", "wrong 2\n");
    will_say(&world, &result("code-review", &[]));
    assert_eq!(repo.gate_json("", 1)["blockers"][0]["proof"], "regression");
}

#[test]
fn a_copy_of_the_head_that_was_proven_wrong_gets_its_test() {
    let world = World::new();
    let repo = proven(&world, "");
    repo.git(&["branch", "copy"]);
    repo.commit("cart.txt", "right\n\n");
    will_say(&world, &result("code-review", &[]));
    repo.gate(&[]).exits(0);
    assert_eq!(repo.gate_json("run copy --merge", 1)["blockers"][0]["proof"], "regression");
}

#[test]
fn a_change_that_is_built_on_an_amended_head_gets_its_test() {
    let world = World::new();
    let repo = proven(&world, "");
    repo.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
    repo.gate(&[]).exits(1);
    repo.git(&["switch", "--quiet", "--create", "built-on"]);
    repo.commit("more.txt", "more\n");
    repo.gate(&["close", "topic", "--reason", "it is wrong", "--yes"]).exits(0);
    will_say(&world, &result("code-review", &[]));
    assert_eq!(repo.gate_json("--merge", 1)["blockers"][0]["proof"], "regression");
}

#[test]
fn a_run_that_is_killed_during_a_test_keeps_the_review_and_the_test() {
    for commits in [false, true] {
        let world = World::new();
        let repo = change(&world, SHELL);
        let hang = r#"[ -f "$HOME/started" ] || { echo $$ > "$HOME/started"; exec sleep 60; }"#;
        will_say(&world, &blocking(KEY, "tests/total.sh", &format!("{hang}\n{TEST}")));
        let mut run = repo.command("git-gate", &[]).spawn().unwrap();
        let test = world.await_line("home/started");
        run.kill().and_then(|()| run.wait()).unwrap();
        repo.run("kill", &[&test]);
        will_say(&world, &answering(KEY, "fixed"));
        if commits {
            repo.commit("cart.txt", "wrong\n# fixed\n");
        }
        assert_eq!(repo.gate_json("", 1)["blockers"][0]["proof"], "regression");
        assert_eq!(world.take_calls().len(), 1);
    }
}
