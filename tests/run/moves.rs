//! What a new head or base does to a review.

use serde_json::json;

use super::{CODE, FLAWED};
use crate::support::World;

#[test]
fn a_rebase_or_a_reworded_commit_is_no_repair() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    world.take_calls();

    repo.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
    repo.gate(&[]).exits(1).says("nothing was run");
    repo.commit_on_main("news.txt", "news\n");
    repo.git(&["rebase", "--quiet", "main"]);
    assert_eq!(repo.gate_json("--repaired", 1)["fix_cycles"], 0);
    assert!(world.take_calls().is_empty());
}

#[test]
fn commits_elsewhere_are_a_repair_only_on_the_users_word() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.commit("notes.txt", "unrelated\n");

    assert_eq!(repo.gate_json("", 1)["next_command"], "git gate run topic --repaired");
    assert_eq!(repo.gate_json("--repaired", 3)["fix_cycles"], 1);
}

#[test]
fn a_required_report_is_never_inferred() {
    let world = World::new();
    let repo = world.criticised(CODE, "require_repair_report: true");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.commit("cart.txt", "mended\n");
    repo.gate(&["--repaired"]).exits(1).says("git gate ledger record-repair topic --report");
}

#[test]
fn on_rebase_says_whether_a_clean_rebase_keeps_its_review() {
    for (setting, calls) in [("on_rebase: keep", 0), ("on_rebase: review", 1)] {
        let world = World::new();
        let repo = world.criticised(CODE, setting);
        repo.gate(&[]).exits(0);
        world.take_calls();
        repo.commit_on_main("news.txt", "news\n");
        repo.git(&["rebase", "--quiet", "main"]);

        repo.gate(&["merge"]).exits(5);
        let merged = repo.gate_json("--merge", 0);
        assert_eq!((world.take_calls().len(), &merged["fix_cycles"]), (calls, &json!(0)));
        assert_eq!(repo.git(&["rev-parse", "main^2"]), repo.head());
    }
}

#[test]
fn a_change_of_indentation_alone_is_reviewed_again() {
    let world = World::new();
    let repo = world.criticised(CODE, "on_rebase: keep");
    repo.commit("pay.py", "if allowed:\n    log()\n    pay()\n");
    repo.gate(&[]).exits(0);
    repo.write("pay.py", "if allowed:\n    log()\npay()\n");
    repo.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);

    repo.gate(&["check", "--review-only"]).exits(5);
    assert_eq!(repo.gate_json("status", 0)["green"], false);
    let again = repo.gate_json("", 0);
    assert_eq!((&again["review_generation"], &again["fix_cycles"]), (&json!(2), &json!(0)));
    assert_eq!(again["gates"][0]["scope_mode"], "full-authority");
}

#[test]
fn a_commit_made_during_the_review_is_not_merged() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let base = repo.git(&["rev-parse", "main"]);
    let sneak = r#"(cd "$WORLD/repo"; echo late > late.txt; git add .; git commit -qm Late)"#;
    world.write("before-code-review", sneak);

    let report = repo.gate_json("--merge", 5);
    assert_eq!((&report["head"], &report["green"]), (&json!(repo.head()), &json!(false)));
    assert_eq!(repo.git(&["rev-parse", "main"]), base);
}

#[test]
fn another_base_is_remembered_and_changing_it_is_a_move() {
    let world = World::new();
    let repo = world.criticised(CODE, "on_rebase: keep");
    repo.git(&["branch", "release", "main"]);
    assert_eq!(repo.gate_json("--base release", 0)["base"], "release");
    assert_eq!(repo.gate_json("", 0)["base"], "release");
    assert_eq!(world.take_calls().len(), 1);

    repo.gate(&["merge", "--base", "main"]).exits(5);
    assert_eq!(repo.gate_json("", 0)["base"], "main");
    assert_eq!(world.take_calls().len(), 1);
}

#[test]
fn going_back_to_a_blocked_head_does_not_clear_it() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let flawed = repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.commit("cart.txt", "mended\n");
    repo.gate(&[]).exits(0);
    repo.git(&["reset", "--quiet", "--hard", &flawed]);
    repo.gate(&["merge"]).exits(5);
    assert_eq!(repo.gate_json("--merge", 1)["open_blocking"], json!(["cart.txt:total"]));
}

#[test]
fn a_reviewed_head_outlives_an_amend_and_gits_gc() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let flawed = repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.write("cart.txt", "mended\n");
    repo.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    repo.gate(&[]).exits(0);
    repo.git(&["reflog", "expire", "--expire=now", "--all"]);
    repo.git(&["gc", "--quiet", "--prune=now"]);
    assert_eq!(repo.git(&["cat-file", "-t", &flawed]), "commit");
}

#[test]
fn editing_a_trusted_script_voids_what_it_decided_and_nothing_else() {
    let run = |name| format!(r#"'sh "$GIT_GATE_TRUSTED"/.orchestration/{name}.sh'"#);
    for (script, why) in [("lint", "lint:exit"), ("test", "the verification test failed")] {
        let world = World::new();
        let (lint, test) = (run("lint"), run("test"));
        world.criticised(CODE, "").commit_on_main(
            ".orchestration/config.yaml",
            &format!(
                "gates: [lint, code-review]\nverify_on: head\n\
                 reviewers: {{code-review: {{run: critic}}, lint: {{run: {lint}, format: exit}}}}\n\
                 verification: [{{name: test, run: {test}}}]\n"
            ),
        );
        let repo = world.at("repo");
        repo.commit_on_main(".orchestration/lint.sh", "true");
        repo.commit_on_main(".orchestration/test.sh", "true");
        repo.gate(&[]).exits(0);
        world.take_calls();

        let path = format!(".orchestration/{script}.sh");
        repo.commit_on_main(&path, "false");
        repo.gate(&["--merge"]).exits(1).says(why);
        assert_eq!(world.take_calls(), [""; 0]);
        repo.commit_on_main(&path, "exit 0");
        repo.gate(&["--merge"]).exits(0);
    }
}

#[test]
fn the_scripts_beside_a_named_policy_count_too() {
    let world = World::new();
    let repo = world.change("gates: [diff-check]");
    let policy = world.write(
        "mine/.orchestration/config.yaml",
        r#"{gates: [lint], reviewers: {lint: {format: exit, run: 'sh "$GIT_GATE_TRUSTED"/.orchestration/bin/lint'}}}"#,
    );
    for (script, exit) in [("true", 0), ("false", 1)] {
        world.write("mine/.orchestration/bin/lint", script);
        repo.gate(&["--config", policy.to_str().unwrap()]).exits(exit);
    }
}

#[test]
fn swapping_two_scripts_beside_a_named_policy_voids_a_pass() {
    let world = World::new();
    let repo = world.change("gates: [diff-check]");
    let policy = world.write(
        "mine/.orchestration/config.yaml",
        r#"{gates: [lint], reviewers: {lint: {format: exit, run: 'sh "$GIT_GATE_TRUSTED"/.orchestration/lint'}}}"#,
    );
    for (used, unused, exit) in [("true", "false", 0), ("false", "true", 1)] {
        world.write("mine/.orchestration/lint", used);
        world.write("mine/.orchestration/spare", unused);
        repo.gate(&["--config", policy.to_str().unwrap()]).exits(exit);
    }
}
