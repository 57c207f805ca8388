//! Submodules are checked out for steps, and land only at commits that their remotes have.

use super::{add_origin, blocked, set};
use crate::support::{Checkout, World};

/// `main` and `topic` have the submodule `lib`. The test fails if a file in it says `broken`.
fn with_lib<'w>(world: &'w World, implementer: &str, settings: &str) -> Checkout<'w> {
    let lib = world.at("lib");
    lib.git(&["init", "--quiet"]);
    lib.commit("word", "old\n");
    set(world, "test", "cat lib/word > $WORLD/out/word; ! grep -r broken lib/word");
    let repo = blocked(world, implementer, settings);
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["submodule", "--quiet", "add", "../lib", "lib"]);
    repo.git(&["commit", "--quiet", "--message", "Add lib"]);
    repo.git(&["switch", "--quiet", "-C", "topic"]);
    repo
}

const VERIFIED: &str = "verification: [{name: test, run: run-test}]";

#[test]
fn a_commit_that_only_the_user_has_is_tested_and_lands_once_it_is_pushed() {
    for settings in [VERIFIED, ""] {
        let world = World::sandboxed();
        let (repo, copy) = (with_lib(&world, "", settings), world.at("repo/lib"));
        if !settings.is_empty() {
            copy.commit("word", "broken\n");
            repo.commit("note", "1");
            repo.gate(&[]).exits(1).says("the verification test failed");
        }
        copy.commit("word", "new\n");
        repo.commit("note", "2");
        let report = repo.gate_json("--merge", 2);
        assert_eq!(report["error"]["code"], "submodule-missing", "{report}");
        repo.follow(&report["error"]["hint"]);
        repo.gate(&["--merge"]).exits(0);
    }
}

#[test]
fn one_that_the_user_has_no_copy_of_is_fetched_unless_it_is_turned_off() {
    let world = World::sandboxed();
    let first = with_lib(&world, "", VERIFIED);
    add_origin(&first);
    first.git(&["clone", "--quiet", "../origin.git", "../deep/clone"]);
    let repo = world.at("deep/clone");
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.commit("note", "1");
    repo.gate(&[]).exits(0);
    repo.gate(&["verify"]).exits(0);
    assert_eq!(world.read("out/word"), "old\n");

    world.at("").run("rm", &["-rf", "lib", "home/.cache/git-gate/worktrees"]).exits(0);
    repo.gate(&["verify"]).exits(2).says("git config submodule.lib.update none");
    repo.git(&["config", "submodule.lib.update", "none"]);
    repo.gate(&["verify"]).exits(0);
    assert_eq!(world.read("out/word"), "");
}

#[test]
fn an_implementers_merge_keeps_the_commit_that_the_base_has_moved_it_to() {
    let world = World::sandboxed();
    let repo = with_lib(
        &world,
        "{ echo ours theirs; cat lib/word; } > cart.txt; git add --all; git commit -qm Merge",
        "",
    );
    repo.commit("cart.txt", "ours\n");
    repo.git(&["switch", "--quiet", "main"]);
    world.at("lib").commit("word", "new\n");
    repo.git(&["submodule", "--quiet", "update", "--remote"]);
    repo.commit("cart.txt", "theirs\n");
    repo.gate(&["land", "--repair", "topic"]).exits(0);
    assert_eq!(repo.git(&["rev-parse", "main:lib"]), world.at("lib").head());
    assert_eq!(repo.git(&["show", "main:cart.txt"]), "ours theirs\nnew");
}

#[test]
fn a_link_that_a_step_puts_in_its_place_is_not_followed() {
    let world = World::sandboxed();
    let repo = with_lib(&world, "", VERIFIED);
    set(&world, "test", "rm -rf lib; ln -s $WORLD/lib lib; exit 1");
    repo.commit("note", "1");
    repo.gate(&["land"]);
    assert!(world.path("lib/.git/HEAD").exists() && world.path("lib/word").exists());
}

#[test]
fn a_gitmodules_that_git_cannot_read_is_not_taken_for_none() {
    for settings in [VERIFIED, ""] {
        let world = World::sandboxed();
        let repo = with_lib(&world, "", settings);
        world.at("repo/lib").commit("word", "broken\n");
        repo.git(&["add", "lib"]);
        repo.git(&["commit", "--quiet", "--message", "Move lib"]);
        repo.write(".gitmodules", "[submodule\n");
        repo.git(&["update-index", ".gitmodules"]);
        let tree = repo.git(&["write-tree"]);
        let head = repo.git(&["commit-tree", &tree, "-p", "HEAD", "-m", "Break it"]);
        repo.git(&["branch", "broken", &head]);
        repo.write(".gitmodules", repo.git(&["show", "main:.gitmodules"]) + "\n");
        repo.git(&["update-index", ".gitmodules"]);
        let base = repo.git(&["rev-parse", "main"]);
        repo.gate(&["run", "broken", "--merge"]).exits(2).says(".gitmodules");
        assert_eq!(repo.git(&["rev-parse", "main"]), base);
    }
}
