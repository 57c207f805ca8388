//! The green marker, and merges on the local forge.

use serde_json::json;

use super::{CODE, FLAWED};
use crate::support::World;

#[test]
fn merge_needs_a_fresh_marker_and_check_records_nothing() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.gate(&["check"]).exits(5);
    assert!(!world.path("repo/.git/gate/ledgers").exists());
    repo.gate(&["merge"]).exits(5);
    repo.gate(&["green", "record"]).exits(2).says("no verdict yet");
    assert!(world.take_calls().is_empty());

    repo.gate(&[]).exits(0);
    repo.gate(&["green", "assert"]).exits(0);
    repo.gate(&["green", "clear"]).exits(0);
    repo.gate(&["green", "assert"]).exits(2);
    repo.gate(&["merge"]).exits(5).says("no green marker");
    repo.gate(&["green", "record"]).exits(0);
    repo.commit_on_main("news.txt", "news\n");
    repo.gate(&["merge"]).exits(5).says("stale");
    repo.gate(&["green", "record"]).exits(0);
    assert_eq!(repo.gate_json("merge", 0)["merge"]["covered"], true);
}

#[test]
fn a_marker_expires() {
    let world = World::new();
    let repo = world.criticised(CODE, "green_max_age: 1s");
    repo.gate(&[]).exits(0);
    std::thread::sleep(std::time::Duration::from_millis(2100));
    repo.gate(&["merge"]).exits(5).says("stale");
    assert_eq!(repo.gate_json("status", 0)["green"], false);
}

#[test]
fn a_merge_is_pinned_to_what_was_asked() {
    let world = World::new();
    let repo = world.criticised(CODE, "merge_to_integration: squash");
    let base = repo.git(&["rev-parse", "main"]);
    repo.gate(&[]).exits(0);
    assert_eq!(repo.gate_json(&format!("merge --head {base}"), 2)["error"]["code"], "wrong-head");
    assert_eq!(repo.gate_json("merge --verify-path gone.py", 2)["error"]["code"], "path-missing");
    assert_eq!(repo.git(&["rev-parse", "main"]), base);

    repo.gate(&["merge", "--head", &repo.head(), "--verify-path", "cart.py"]).exits(0);
    assert_eq!(repo.git(&["log", "-1", "--format=%P", "main"]), base);
    assert_eq!(repo.git(&["diff", "main", "topic"]), "");
    assert_eq!(repo.gate_json("--merge", 0)["state"], "merged");
    assert_eq!(repo.git(&["log", "-1", "--format=%P", "main"]), base);
}

#[test]
fn what_was_squashed_by_hand_is_not_squashed_again() {
    let world = World::new();
    let repo = world.criticised(CODE, "merge_to_integration: squash");
    let base = repo.git(&["commit-tree", "topic^{tree}", "-p", "main", "-m", "Squashed by hand"]);
    repo.git(&["branch", "--force", "main", &base]);
    repo.gate(&["--merge"]).exits(0).says("merged");
    assert_eq!(repo.git(&["rev-parse", "main"]), base);
}

#[test]
fn a_checked_out_base_is_updated_unless_that_would_lose_work() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.git(&["worktree", "add", "--quiet", "../base", "main"]);
    let (base, tip) = (world.at("base"), repo.git(&["rev-parse", "main"]));
    base.write("cart.py", "untracked work\n");
    base.write("README.md", "edited\n");

    repo.gate(&["--merge"]).exits(2).says("cart.py");
    assert_eq!((base.head(), world.read("base/cart.py")), (tip, "untracked work\n".into()));

    std::fs::remove_file(world.path("base/cart.py")).unwrap();
    repo.gate(&["--merge"]).exits(0);
    assert_eq!(base.git(&["status", "--porcelain"]), " M README.md");
    assert_eq!(world.read("base/cart.py"), world.read("repo/cart.py"));
}

#[test]
fn a_conflict_blocks() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit_on_main("cart.py", "another cart\n");
    repo.gate(&["--merge"]).exits(1).says("conflicts with main in cart.py");
}

#[test]
fn a_merge_by_hand_is_recorded_as_such_and_the_branch_starts_afresh() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.git(&["branch", "--force", "main", "topic"]);
    let merged = repo.gate_json("", 0);
    assert_eq!((&merged["merge"]["covered"], &merged["green"]), (&json!(false), &json!(false)));

    repo.commit("cart.txt", "mended\n");
    let next = repo.gate_json("", 0);
    assert_eq!((&next["review_generation"], &next["state"]), (&json!(1), &json!("gates-clear")));
}

#[test]
fn on_the_base_itself_the_change_is_what_its_upstream_lacks() {
    let world = World::new();
    world.criticised(CODE, "");
    world.at("").git(&["clone", "--quiet", "--branch", "main", "repo", "clone"]);
    let clone = world.at("clone");
    clone.git(&["remote", "set-head", "origin", "main"]);
    clone.gate(&[]).exits(2).says("changes nothing");
    clone.write("cart.txt", FLAWED);
    clone.commit(".orchestration/config.yaml", "gates: [diff-check]\n");
    clone.gate(&[]).exits(1).says("cart.txt:total");
    clone.commit("cart.txt", "mended\n");
    assert_eq!(clone.gate_json("", 0)["next_command"], "git push origin main");
}
