//! Changes that are built on each other.

use super::{assert_reason, branch, on_main, outcomes, project, test_runs};
use crate::support::{Checkout, World};

#[test]
fn a_stack_lands_parents_first_with_one_review_each() {
    for method in ["merge", "squash", "rebase"] {
        let world = World::new();
        let repo = project(&world, &format!("merge_to_integration: {method}"), &["parent"]);
        branch(&repo, "child", "parent", "parent.txt", "better\n");
        branch(&repo, "grandchild", "child", "g.txt", "fine\n");
        let answer = repo.gate_json("land grandchild child parent", 0);
        assert_eq!(outcomes(&answer), "parent:merged child:merged grandchild:merged");
        assert_eq!((world.take_calls().len(), test_runs(&world)), (3, 1), "{method}");
        assert_eq!(repo.git(&["diff", "main", "grandchild"]), "");
    }
}

#[test]
fn a_child_stays_behind_with_its_parent() {
    let world = World::new();
    let repo = project(&world, "", &["a", "bad", "b"]);
    branch(&repo, "child", "bad", "child.txt", "fine\n");
    let answer = repo.gate_json("land a bad child b", 1);
    assert_eq!(outcomes(&answer), "a:merged bad:blocked child:waiting b:merged");
    assert_reason(&answer, 2, "stacked on branch bad");
    assert_eq!(on_main(&repo), "a b");
}

#[test]
fn a_change_against_an_open_change_lands_on_that_ones_base() {
    let world = World::new();
    let repo = project(&world, "", &["parent"]);
    branch(&repo, "child", "parent", "child.txt", "fine\n");
    let parent = repo.git(&["rev-parse", "parent"]);
    repo.gate(&["run", "child", "--base", "parent"]).exits(0);
    repo.gate(&["run", "parent"]).exits(0);
    world.take_calls();
    assert_eq!(outcomes(&repo.gate_json("land --all", 0)), "parent:merged child:merged");
    assert_eq!(
        (on_main(&repo), repo.git(&["rev-parse", "parent"])),
        ("child parent".into(), parent)
    );
    assert_eq!(world.take_calls().len(), 0);
}

/// A reviewed `parent`, and a reviewed `child` that deletes one of its two files.
fn undoing<'a>(world: &'a World, method: &str) -> Checkout<'a> {
    let repo = project(world, &format!("merge_to_integration: {method}"), &["parent"]);
    repo.git(&["switch", "--quiet", "parent"]);
    repo.commit("debug.txt", "on\n");
    repo.gate(&[]).exits(0);
    repo.git(&["switch", "--quiet", "--create", "child"]);
    repo.git(&["rm", "--quiet", "debug.txt"]);
    repo.git(&["commit", "--quiet", "--message", "Stop debugging"]);
    repo.gate(&[]).exits(5);
    repo.git(&["switch", "--quiet", "main"]);
    repo.commit("README.md", "Moved on.\n");
    repo
}

#[test]
fn a_child_that_only_undoes_a_part_of_its_parent_still_has_to_land() {
    for method in ["squash", "rebase"] {
        let world = World::new();
        let repo = undoing(&world, method);
        repo.gate(&["land", "parent"]).exits(0);
        repo.gate(&["gc", "--merged"]).exits(0);
        assert_eq!(on_main(&repo), "debug parent");
        repo.gate(&["land", "child", "--delete-branch"]).exits(0);
        assert_eq!(on_main(&repo), "parent", "{method}");
    }
}

#[test]
fn a_child_lands_whole_after_its_parents_name_has_gone_to_other_work() {
    let world = World::new();
    let repo = undoing(&world, "squash");
    repo.gate(&["land", "parent", "--delete-branch"]).exits(0);
    branch(&repo, "parent", "main", "other.txt", "fine\n");
    repo.gate(&["run", "parent"]).exits(0);
    repo.gate(&["land", "child"]).exits(0);
    assert_eq!(on_main(&repo), "parent");
}
