//! A change that breaks `setup`.

use super::{attempts, project};
use crate::land::{branch, outcomes};
use crate::support::World;

const INSTALL: &str =
    "[ ! -f wanted ] || [ -f locked ] || { echo 'wanted is not locked'; exit 1; }";

#[test]
fn it_is_red_and_can_be_repaired() {
    for (install, gates) in [
        (INSTALL, "[code-review]"),
        (INSTALL, "[code-review, lint]"),
        (
            "[ ! -f wanted ] || [ -f locked ] || { echo 'wanted is not locked' | tee cart.txt; }",
            "[code-review]",
        ),
    ] {
        let world = World::new();
        world.script("install", install);
        let repo = project(&world, "setup: [install]", "touch locked");
        let policy = world
            .read("repo/.orchestration/config.yaml")
            .replace("[diff-check, code-review]", gates);
        let lint =
            if gates.contains("lint") { "  lint: {run: 'true', format: exit}\n" } else { "" };
        repo.commit_on_main(
            ".orchestration/config.yaml",
            &policy.replace("reviewers:\n", &format!("reviewers:\n{lint}")),
        );
        repo.commit("wanted", "");
        repo.gate(&[]).exits(1).says("breaks `setup`").says("wanted is not locked");
        assert_eq!(repo.gate_json("--repair --merge", 0)["fix_cycles"], 0);
        assert!(world.read("brief").contains("wanted is not locked"));
        assert_eq!(attempts(&world), 1);
    }
}

#[test]
fn the_rest_of_its_batch_lands_and_nobody_is_blamed_for_the_base() {
    let world = World::new();
    world.script("install", INSTALL);
    let repo = project(&world, "setup: [install]", "");
    branch(&repo, "bad", "main", "wanted", "");
    branch(&repo, "later", "main", "later", "");
    assert_eq!(
        outcomes(&repo.gate_json("land topic bad later", 1)),
        "topic:merged bad:blocked later:merged"
    );
    world.script("install", "false");
    assert_eq!(repo.gate_json("run bad --repair", 2)["error"]["code"], "setup-failed");
    assert_eq!(attempts(&world), 0);
}
