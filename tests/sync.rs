//! Ledgers that travel between clones of a bare repository.

mod clearances;
mod faults;
mod killed;
mod withheld;

use serde_json::{Value, json};

use crate::support::{Checkout, World};

/// The first clone of `origin`, before [`Checkout::start_feature`].
fn with_origin(world: &World) -> Checkout<'_> {
    world.at("origin").git(&["init", "--quiet", "--bare"]);
    let repo = world.repo();
    repo.git(&["remote", "add", "origin", "../origin"]);
    repo
}

/// A clone that has pushed `feature`, been blocked on it and synced.
fn blocked<'w>(world: &'w World, settings: &str) -> Checkout<'w> {
    let repo = with_origin(world);
    repo.start_feature(settings);
    repo.commit("Cart.txt", "BUG\n");
    repo.push();
    repo.gate(&[]).exits(1);
    repo.gate(&["sync"]).exits(0);
    repo
}

fn clone<'w>(world: &'w World, name: &str) -> Checkout<'w> {
    let clone = world.at(name);
    clone.git(&["clone", "--quiet", "--no-local", "../origin", "."]);
    clone.git(&["switch", "--quiet", "feature"]);
    clone
}

fn refs(world: &World) -> Vec<String> {
    let listed = world.at("origin").git(&["for-each-ref", "--format=%(refname)", "refs/gate"]);
    listed.lines().map(str::to_owned).collect()
}

fn status(clone: &Checkout) -> Value {
    clone.gate(&["status", "--json"]).exits(0).json()
}

#[test]
fn a_fresh_clone_is_no_second_draw_and_spends_the_same_budget() {
    let world = World::new();
    blocked(&world, "sync: auto\nmax_repair_cycles: 1");
    let second = clone(&world, "second");
    second.gate(&["check"]).exits(1).says("Empty cart panics");
    second.gate(&["status"]).exits(2);
    second.gate(&[]).exits(1);
    assert_eq!(world.cart_reviews(), 1);

    second.commit("Cart.txt", "another BUG\n");
    second.push();
    second.gate(&[]).exits(4);
    clone(&world, "third").gate(&[]).exits(4);
    assert_eq!(world.cart_reviews(), 2);
}

#[test]
fn syncing_again_changes_nothing() {
    let world = World::new();
    let first = blocked(&world, "");
    let second = clone(&world, "second");
    assert_eq!(second.gate(&["sync", "--json"]).exits(0).json()["imported"], true);
    let before = world.at("origin").git(&["for-each-ref"]);
    for clone in [&first, &second] {
        assert_eq!(clone.gate(&["sync", "--json"]).exits(0).json()["imported"], false);
    }
    assert_eq!(world.at("origin").git(&["for-each-ref"]), before);
    assert_eq!(refs(&world).len(), 1);
}

#[test]
fn an_escalation_is_taken_once() {
    let world = World::new();
    let first = blocked(&world, "");
    first.gate(&["escalate", "feature", "--reason", "ask legal"]).exits(0);
    first.gate(&["sync"]).exits(0);
    let second = clone(&world, "second");
    second.gate(&["sync"]).exits(0);
    second.gate(&[]).exits(4).says("ask legal");
    second.gate(&["resume", "feature", "--reason", "they agree", "--yes"]).exits(0);
    second.gate(&["sync"]).exits(0);
    second.gate(&[]).exits(1);
}

#[test]
fn eight_clones_syncing_at_once_lose_no_blocker_or_spent_cycle() {
    let world = World::new();
    let repo = with_origin(&world);
    repo.start_feature("max_repair_cycles: 5");
    repo.commit("Cart.txt", "BUG\n");
    repo.push();
    let clones: Vec<_> = (0..8).map(|n| clone(&world, &format!("clone-{n}"))).collect();
    for (n, clone) in clones.iter().enumerate() {
        // One of them has spent two cycles on repairs that it has not pushed.
        for repair in (0..2).filter(|_| n == 5) {
            world.set_env("SYMBOL", format!("earlier{repair}"));
            clone.gate(&[]).exits(1);
            clone.commit("Cart.txt", format!("BUG {repair}\n"));
        }
        world.set_env("SYMBOL", format!("defect{n}"));
        clone.gate(&[]).exits(1);
    }
    for _ in 0..2 {
        std::thread::scope(|scope| {
            clones.iter().for_each(|clone| drop(scope.spawn(|| clone.gate(&["sync"]).exits(0))));
        });
    }
    let fresh = clone(&world, "fresh");
    fresh.gate(&["sync"]).exits(0);
    let all: Vec<_> = (0..8).map(|n| format!("cart.txt:defect{n}")).collect();
    for status in clones.iter().chain([&fresh]).map(status) {
        assert_eq!((&status["open_blocking"], &status["fix_cycles"]), (&json!(all), &json!(2)));
    }
    assert_eq!(refs(&world).len(), 8);
}

#[test]
fn a_copy_of_a_clone_shares_its_ref_and_loses_nothing() {
    let world = World::new();
    let first = blocked(&world, "");
    world.at("").run("cp", &["-R", "repo", "copy"]).exits(0);
    let copy = world.at("copy");
    copy.gate(&["escalate", "feature", "--reason", "from the copy"]).exits(0);
    copy.gate(&["sync"]).exits(0);
    first.gate(&["sync"]).exits(0);
    first.gate(&[]).exits(4).says("from the copy");
}

#[test]
fn no_token_or_local_path_travels() {
    let world = World::new();
    blocked(&world, "");
    let (origin, name) = (world.at("origin"), &refs(&world)[0]);
    let sent = origin.git(&["show", &format!("{name}:ledger.json")]);
    assert!(sent.contains("Seen in <worktrees>/"), "{sent}");
    assert!(!sent.contains(world.path("").to_str().unwrap()) && !sent.contains("token"), "{sent}");
}

#[test]
fn a_head_with_a_leaked_key_in_its_history_stays_at_home() {
    let world = World::new();
    let first = blocked(&world, "sync: auto");
    let leak = first.commit("Cart.txt", format!("ghp_{}\n", "aB3dE6gH9".repeat(4)));
    first.gate(&[]).exits(1);
    first.commit("Cart.txt", "mended\n");
    first.gate(&[]).exits(1).says(&leak[..10]);
    assert_ne!(world.at("origin").run("git", &["cat-file", "-e", &leak]).code, Some(0));
    let second = clone(&world, "second");
    second.gate(&["sync"]).exits(0);
    assert_eq!(status(&second)["fix_cycles"], 1);
}

#[test]
fn merging_removes_every_clones_ref_and_closing_only_ones_own() {
    let world = World::new();
    blocked(&world, "sync: auto");
    let [second, third] = ["second", "third"].map(|name| clone(&world, name));
    for clone in [&second, &third] {
        clone.commit("Cart.txt", "mended\n");
        clone.gate(&[]).exits(0);
    }
    assert_eq!(refs(&world).len(), 3);
    third.gate(&["close", "feature", "--reason", "theirs is better", "--yes"]).exits(0);
    third.gate(&["sync"]).exits(0);
    assert_eq!(refs(&world).len(), 2);
    second.gate(&["--merge"]).exits(0);
    assert_eq!(refs(&world), [""; 0]);
    assert_eq!(second.git(&["for-each-ref", "refs/gate"]), "");
}

#[test]
fn a_sync_on_the_base_branch_removes_what_a_merged_change_left() {
    let world = World::new();
    let repo = blocked(&world, "");
    repo.commit("Cart.txt", "mended\n");
    repo.gate(&["--merge"]).exits(0);
    repo.git(&["switch", "--quiet", "main"]);
    repo.push();
    repo.gate(&["sync"]).exits(0).says("no open change").says("1 ref of ended changes");
    assert_eq!(refs(&world), [""; 0]);
}

#[test]
fn a_pre_push_hook_is_not_run_for_a_ledger() {
    let world = World::new();
    let repo = blocked(&world, "sync: auto");
    world.script("hook", "exit 1");
    std::os::unix::fs::symlink(world.path("bin/hook"), world.path("repo/.git/hooks/pre-push"))
        .unwrap();
    repo.commit("Cart.txt", "mended\n");
    repo.gate(&[]).exits(0);
}
