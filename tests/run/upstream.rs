//! A base that has a remote, but no forge.

use crate::support::{Checkout, World};

/// On `topic`, while another clone has pushed `theirs.txt` to main.
fn behind<'w>(world: &'w World, settings: &str) -> Checkout<'w> {
    world.at("origin").git(&["init", "--quiet", "--bare"]);
    let repo = world.change(&format!("gates: [diff-check]\n{settings}"));
    repo.git(&["remote", "add", "origin", "../origin"]);
    repo.git(&["push", "--quiet", "origin", "main"]);
    let other = world.at("other");
    other.git(&["clone", "--quiet", "../origin", "."]);
    other.commit("theirs.txt", "theirs\n");
    other.push();
    repo
}

#[test]
fn the_merge_is_onto_the_remotes_tip_and_can_be_pushed() {
    let world = World::new();
    let repo = behind(&world, "verification: [{name: test, run: test -e theirs.txt}]");
    repo.gate(&["--merge"]).exits(0);
    repo.git(&["push", "--quiet", "origin", "main"]);
}

#[test]
fn the_policy_comes_with_the_fetch() {
    let world = World::new();
    let repo = behind(&world, "");
    let stricter = "gates: [diff-check]\nverification: [{name: test, run: 'false'}]";
    world.at("other").commit(".orchestration/config.yaml", stricter);
    world.at("other").push();
    repo.gate(&["--merge"]).exits(1);
}

#[test]
fn offline_it_says_so_once_and_goes_on() {
    let world = World::new();
    let repo = behind(&world, "");
    repo.git(&["remote", "set-url", "origin", "../nowhere"]);
    let said = repo.gate(&["--merge"]).exits(0).stderr;
    assert_eq!(said.matches("could not fetch main").count(), 1, "{said}");
}

#[test]
fn a_base_that_has_diverged_is_named() {
    let world = World::new();
    let repo = behind(&world, "");
    repo.commit_on_main("ours.txt", "ours\n");
    repo.gate(&[]).exits(0).says("main and origin/main have diverged");
}
