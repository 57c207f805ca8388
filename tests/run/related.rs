//! Changes that share commits, files or a name.

use serde_json::json;

use super::{CODE, FLAWED};
use crate::support::{Checkout, World};

/// Keeps the critic, which reads the whole tree, from seeing the parent's flaw.
const BLIND: &str = "git() { :; }";

fn escalated(world: &World) -> Checkout<'_> {
    let repo = world.criticised(CODE, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.gate(&["escalate", "--reason", "do not merge"]).exits(0);
    repo
}

#[test]
fn a_merge_by_hand_that_is_undone_brings_the_ledger_back() {
    for name in ["topic", "other"] {
        let world = World::new();
        let repo = escalated(&world);
        let main = repo.git(&["rev-parse", "main"]);
        repo.git(&["branch", "--force", "main", "topic"]);
        repo.gate(&["gc"]).exits(0).says("has been merged");
        repo.gate(&["check", "--review-only"]).exits(1).says("without being cleared");
        repo.git(&["branch", "--force", "main", &main]);
        repo.git(&["branch", "--move", name]);
        let report = repo.gate_json("--merge", 4);
        assert_eq!(report["open_blocking"], json!(["cart.txt:total"]));
    }
}

#[test]
fn the_commits_of_an_escalated_change_do_not_land_with_another() {
    // Built on all of it, and on its first commit only.
    for start in ["topic", "topic~"] {
        let world = World::new();
        let repo = escalated(&world);
        repo.git(&["switch", "--quiet", "--create", "built-on", start]);
        world.write("before-code-review", BLIND);
        repo.commit("more.txt", "more\n");
        repo.gate(&["--merge"]).exits(5).says("branch topic");
        assert_eq!(repo.git(&["ls-tree", "--name-only", "main", "cart.py"]), "");
    }
}

#[test]
fn a_child_of_a_parent_that_has_landed_lands_on_the_parents_base() {
    for method in ["merge", "squash"] {
        let world = World::new();
        let repo = world.criticised(CODE, &format!("merge_to_integration: {method}"));
        repo.gate(&[]).exits(0);
        repo.git(&["switch", "--quiet", "--create", "child"]);
        repo.commit("cart.py", "def total(prices):\n    return sum(prices)\n");
        repo.gate(&["--base", "topic"]).exits(0);
        repo.gate(&["run", "topic", "--merge"]).exits(0);
        world.take_calls();
        repo.gate(&["--merge"]).exits(0);
        assert!(repo.git(&["show", "main:cart.py"]).contains("sum(prices)"), "{method}");
        assert_eq!(world.take_calls(), [""; 0], "{method}");
    }
}

#[test]
fn a_stacked_change_is_reviewed_for_its_own_commits_and_waits_for_its_parent() {
    for (method, rebases) in [("merge", false), ("squash", false), ("squash", true)] {
        let world = World::new();
        let repo = world.criticised(CODE, &format!("merge_to_integration: {method}"));
        repo.commit("notes.txt", "only in the parent\n");
        repo.gate(&[]).exits(0);
        repo.git(&["switch", "--quiet", "--create", "child"]);
        repo.commit("cart.py", "def total(prices):\n    return sum(prices)\n");
        repo.gate(&["--merge"]).exits(5).says("stacked on branch topic");
        assert!(!world.read("prompt-code-review").contains("only in the parent"));
        repo.gate(&["run", "topic", "--merge"]).exits(0);
        if rebases {
            repo.git(&["rebase", "--quiet", "--onto", "main", "topic"]);
        }
        world.take_calls();
        assert_eq!(repo.gate_json("--merge", 0)["fix_cycles"], 0);
        assert_eq!(world.take_calls(), [""; 0], "{method} {rebases}");
        assert_eq!(repo.git(&["diff", "main", "child"]), "");
    }
}

#[test]
fn a_stacked_change_is_reviewed_in_full_once_its_parent_is_given_up() {
    let world = World::new();
    let repo = escalated(&world);
    repo.git(&["switch", "--quiet", "--create", "child"]);
    repo.commit("more.txt", "more\n");
    world.write("before-code-review", BLIND);
    repo.gate(&["--merge"]).exits(5);
    world.write("before-code-review", "");
    repo.gate(&["close", "topic", "--reason", "given up", "--yes"]).exits(0);
    assert_eq!(repo.gate_json("--merge", 1)["open_blocking"], json!(["cart.txt:total"]));
}

#[test]
fn other_work_under_a_used_name_is_a_new_change_and_the_old_work_is_not() {
    let world = World::new();
    let repo = escalated(&world);
    let old = repo.head();
    repo.git(&["reset", "--quiet", "--soft", "main"]);
    repo.git(&["commit", "--quiet", "--message", "Squashed"]);
    repo.gate(&[]).exits(4);

    repo.git(&["reset", "--quiet", "--hard", "main"]);
    repo.commit("other.txt", "other work\n");
    let report = repo.gate_json("", 0);
    assert_eq!((&report["fix_cycles"], &report["review_generation"]), (&json!(0), &json!(1)));

    repo.git(&["reset", "--quiet", "--hard", &old]);
    repo.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
    repo.gate(&["--merge"]).exits(4).says("do not merge");
}

#[test]
fn a_rebase_over_the_rename_of_its_only_file_is_the_same_change() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let lines = "1\n2\n3\n4\n5\n6\n7\n8\n";
    repo.commit_on_main("cart.txt", lines);
    repo.git(&["reset", "--quiet", "--hard", "main"]);
    repo.commit("cart.txt", format!("{lines}9\n"));
    repo.gate(&[]).exits(0);
    repo.gate(&["escalate", "--reason", "do not merge"]).exits(0);
    repo.rename_on_main("cart.txt", "shop/basket.txt");
    repo.git(&["rebase", "--quiet", "main"]);
    repo.gate(&["--merge"]).exits(4).says("do not merge");
}

#[test]
fn a_rename_keeps_dismissals() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.gate(&["dismiss", "--key", "cart.txt:total", "--reason", "wrong", "--yes"]).exits(0);
    repo.git(&["branch", "--move", "other"]);
    repo.gate(&["--merge"]).exits(0);
}

#[test]
fn a_squash_by_hand_ends_the_ledger() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.gate(&[]).exits(0);
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["merge", "--quiet", "--squash", "topic"]);
    repo.git(&["commit", "--quiet", "--message", "Squashed"]);
    let squash = repo.head();
    repo.commit("later.txt", "later\n");
    assert_eq!(repo.gate_json("gc", 0)["merged"], json!(["branch topic"]));
    assert_eq!(repo.gate_json("status topic", 0)["merge"]["commit"], squash);
}

#[test]
fn an_earlier_version_of_a_stopped_change_does_not_land_under_another_name() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.commit("cart.txt", "blocking code-review total critical\n");
    repo.gate(&[]).exits(3);
    repo.git(&["switch", "--quiet", "--create", "other", "main"]);
    repo.git(&["cherry-pick", "-x", "main..topic~"]);
    world.write("before-code-review", BLIND);
    repo.gate(&["--merge"]).exits(5).says("branch topic");
}

#[test]
fn the_lines_of_an_escalated_change_do_not_land_among_others() {
    for (text, deletes, exit) in [
        (format!("{FLAWED}# note\n"), false, 5),
        (format!("# note\n  {FLAWED}"), true, 4),
        ("other work\n".to_owned(), false, 0),
    ] {
        let world = World::new();
        let repo = escalated(&world);
        repo.git(&["switch", "--quiet", "--create", "other", "main"]);
        repo.commit("cart.txt", text);
        if deletes {
            repo.git(&["branch", "--delete", "--force", "topic"]);
        }
        world.write("before-code-review", BLIND);
        repo.gate(&["--merge"]).exits(exit);
    }
}
