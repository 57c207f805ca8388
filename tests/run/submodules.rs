//! Submodules that the policy's `setup` checks out.

use super::{CODE, FLAWED};
use crate::support::{Checkout, World};

/// Its `main` has the submodule `lib`, whose file `word` says `old`.
fn with_submodule<'world>(world: &'world World, settings: &str) -> Checkout<'world> {
    let lib = world.at("lib");
    lib.git(&["init", "--quiet"]);
    lib.write(".gitignore", "built\n");
    lib.commit("word", "old\n");
    let repo = world
        .criticised(CODE, &format!("setup: [git submodule update --init --recursive]\n{settings}"));
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["submodule", "--quiet", "add", "../lib", "lib"]);
    repo.git(&["commit", "--quiet", "--message", "Add lib"]);
    repo.git(&["switch", "--quiet", "-C", "topic"]);
    repo
}

#[test]
fn what_one_verification_leaves_in_a_submodule_does_not_pass_the_next() {
    for file in ["word", "untracked", "built"] {
        let world = World::new();
        let repo = with_submodule(&world, "verification: [{name: test, run: sh test.sh}]");
        let test = format!("grep new lib/{file}");
        repo.commit("test.sh", format!("grep old lib/word && echo new > lib/{file} && {test}"));
        let said = if file == "word" { "rewrote lib" } else { "passed" };
        repo.gate(&[]).says(said);
        repo.gate(&["verify"]).says(said);
        repo.commit("test.sh", test);
        repo.gate(&["--merge"]).exits(1).says("the verification test failed");
        repo.gate(&["status"]).exits(0).says("the verification test failed");
    }
}

#[test]
fn an_implementers_work_in_a_submodule_is_kept_and_never_delivered() {
    for then in ["true", "git -C lib commit -qam mend"] {
        let world = World::new();
        world.script(
            "mend",
            &format!("echo mended > cart.txt; echo new > lib/word; echo 1 > lib/added; {then}"),
        );
        let repo = with_submodule(&world, "implementer: {run: mend}");
        let head = repo.commit("cart.txt", FLAWED);
        let report = repo.gate_json("--repair --merge", 1);
        assert_eq!(repo.head(), head);

        repo.follow(&report["errors"][0]["hint"]);
        assert_eq!(world.read("repo/lib/word") + &world.read("repo/lib/added"), "new\n1\n");
    }
}

#[test]
fn a_repair_beside_a_submodule_lands() {
    let world = World::new();
    world.script("mend", "cat lib/word > cart.txt; touch lib/cache.pyc");
    let repo = with_submodule(&world, "implementer: {run: mend}");
    repo.write(".gitignore", "*.pyc\n");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&["--repair", "--merge"]).exits(0);
    assert_eq!(repo.git(&["show", "main:cart.txt"]), "old");
}

#[test]
fn a_lent_worktree_with_work_in_a_submodule_is_spared() {
    let world = World::new();
    let repo = with_submodule(&world, "");
    repo.commit("cart.txt", "sound\n");
    repo.gate(&[]).exits(0);
    let lent = repo.gate(&["worktree", "add"]).exits(0).stdout;
    let lent = world.at(lent.trim_end());
    lent.git(&["submodule", "--quiet", "update", "--init"]);
    lent.write("lib/word", "mine\n");
    repo.gate(&["--merge"]).exits(0);
    assert_eq!(std::fs::read_to_string(lent.dir.join("lib/word")).unwrap(), "mine\n");
}

#[test]
fn an_implementers_work_in_a_nested_submodule_is_kept() {
    let world = World::new();
    world.script("mend", "echo mended > cart.txt; echo new > lib/inner/word");
    let repo = with_submodule(&world, "implementer: {run: mend}");
    let (lib, inner) = (world.at("lib"), world.at("inner"));
    inner.git(&["init", "--quiet"]);
    inner.commit("word", "old\n");
    lib.git(&["submodule", "--quiet", "add", "../inner", "inner"]);
    lib.commit("note", "nested\n");
    repo.git(&["submodule", "--quiet", "update", "--remote", "--init", "--recursive"]);
    repo.commit("cart.txt", FLAWED);

    let report = repo.gate_json("--repair --merge", 1);
    world.at("repo/.orchestration").follow(&report["errors"][0]["hint"]);
    assert_eq!(world.read("repo/lib/inner/word"), "new\n");
}
