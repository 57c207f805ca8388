//! Reviews, repairs and landings go on side by side.

use std::process::Child;

use super::{branch, land_all, on_main, outcomes, project, test_runs, until};
use crate::support::{Checkout, Outcome, World};

/// Starts `land`, in which the review of the change that adds `slow.txt` goes on until `go` exists.
/// What it tells the user goes to `told`.
pub(super) fn start_with_a_slow_review(repo: &Checkout, line: &str) -> Child {
    let wait = format!("if [ -f slow.txt ]; then {}; fi", until("go"));
    repo.world.write("before-code-review", wait);
    let told = std::fs::File::create(repo.world.path("told")).unwrap();
    repo.command("git-gate", &Vec::from_iter(line.split(' '))).stderr(told).spawn().unwrap()
}

#[test]
fn twenty_good_changes_take_at_most_two_test_runs() {
    let (world, names) = (World::new(), Vec::from_iter((0..20).map(|n| format!("c{n}"))));
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    land_all(&project(&world, "", &names), &names, "");
    assert!(test_runs(&world) <= 2, "{}", test_runs(&world));
}

#[test]
fn a_change_lands_is_told_of_and_is_tidied_while_another_is_still_reviewed() {
    let world = World::new();
    let repo = project(&world, "", &["slow", "a"]);
    repo.git(&["config", "gate.notify", "cat >> \"$WORLD/notified\""]);
    let run = start_with_a_slow_review(&repo, "land slow a --delete-branch --json");
    world.await_text("told", "a: merged");
    assert_eq!((on_main(&repo), repo.git(&["branch", "--list", "a"])), ("a".into(), "".into()));
    assert!(world.read("notified").contains("landed"));
    let listed = repo.gate_json("list", 0);
    assert_eq!(listed["landed"][0]["branch"], "a");
    let slow = &listed["changes"][0];
    assert!(slow["standing"] == "running" && slow["reason"] == "code-review", "{slow}");

    world.write("go", "");
    let answer = Outcome::from(run.wait_with_output().unwrap()).exits(0).json();
    assert_eq!(outcomes(&answer), "slow:merged a:merged");
    assert_eq!(world.read("notified").matches("\"landed\"").count(), 2);
}

#[test]
fn a_child_goes_on_when_someone_else_lands_its_parent() {
    let world = World::new();
    let repo = project(&world, "", &["parent"]);
    branch(&repo, "child", "parent", "child.txt", "fine\n");
    repo.gate(&["run", "parent"]).exits(0);
    let run = start_with_a_slow_review(&repo, "land child --wait");
    world.await_text("told", "stacked on branch parent");
    repo.gate(&["land", "parent"]).exits(0);
    Outcome::from(run.wait_with_output().unwrap()).exits(0);
    assert_eq!(on_main(&repo), "child parent");
}

#[test]
fn an_escalated_parent_that_someone_else_lands_holds_nothing_up() {
    let world = World::new();
    let repo = project(&world, "", &["parent"]);
    branch(&repo, "slow", "main", "slow.txt", "blocking code-review total\n");
    branch(&repo, "child", "parent", "child.txt", "fine\n");
    repo.gate(&["run", "parent"]).exits(0);
    repo.gate(&["run", "child"]).exits(5);
    repo.gate(&["escalate", "parent", "--reason", "unsure"]).exits(0);
    let run = start_with_a_slow_review(&repo, "land parent child slow --wait --json");
    world.await_text("told", "parent: escalated");
    // Long enough for the run's reading of the child to be old.
    std::thread::sleep(std::time::Duration::from_secs(7));
    repo.gate_json("resume parent --reason sure --yes", 0);
    repo.gate(&["land", "parent"]).exits(0);
    world.write("go", "");
    let answer = Outcome::from(run.wait_with_output().unwrap()).exits(1).json();
    assert_eq!(outcomes(&answer), "parent:merged child:merged slow:blocked");
}

#[test]
fn other_work_that_lands_under_a_changes_name_is_not_taken_for_it() {
    let world = World::new();
    let repo = project(&world, "", &["a", "slow"]);
    repo.gate(&["run", "a"]).exits(0);
    repo.gate(&["escalate", "a", "--reason", "unsure"]).exits(0);
    let run = start_with_a_slow_review(&repo, "land a slow --json");
    world.await_text("told", "a: escalated");
    repo.gate_json("close a --reason dropped --yes", 0);
    repo.git(&["branch", "--quiet", "-D", "a"]);
    branch(&repo, "a", "main", "other.txt", "fine\n");
    repo.gate(&["land", "a"]).exits(0);
    world.write("go", "");
    let answer = Outcome::from(run.wait_with_output().unwrap()).exits(4).json();
    assert_eq!(outcomes(&answer), "a:escalated slow:merged");
}
