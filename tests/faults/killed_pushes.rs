//! Runs of `land --push` that are killed, at the push and at random moments.

use std::time::Instant;

use crate::land::pushing::{METHODS, pushed, remote_hook, shared};
use crate::support::{Checkout, World, fraction, sized};

const LAND: &str = "land a b --push";

#[track_caller]
fn assert_next_run_ends_it(repo: &Checkout) {
    repo.gate_json(LAND, 0);
    let origin = repo.world.at("origin");
    assert_eq!(pushed(repo.world), "a b");
    assert_eq!(origin.git(&["rev-list", "--first-parent", "--count", "main"]), "4");
    assert_eq!(origin.git(&["rev-parse", "main"]), repo.head());
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    for name in ["a", "b"] {
        let merged = repo.events_of(name, "merged");
        assert!(merged.len() == 1 && merged[0]["merge"]["covered"] == true, "{merged:?}");
    }
}

#[test]
fn a_kill_just_before_or_after_the_remote_takes_the_push_merges_nothing_twice() {
    for (hook, method) in
        ["pre-receive", "post-receive"].into_iter().flat_map(|it| METHODS.map(|m| (it, m)))
    {
        let world = World::new();
        let repo = shared(&world, &format!("merge_to_integration: {method}"), &["a", "b"]);
        remote_hook(&world, hook, r#"rm "$0"; kill -9 "$(cat "$WORLD/pid")"; false"#);
        let script = format!("echo $$ > \"$WORLD/pid\"; exec git-gate {LAND} 3>&1");
        assert_eq!(repo.run("sh", &["-c", &script]).code, None);
        assert!(repo.events_of("a", "merged").is_empty());
        assert_next_run_ends_it(&repo);
        assert_eq!(world.take_calls().len(), 2);
    }
}

#[test]
fn the_next_run_ends_a_push_that_was_killed_at_any_moment() {
    let whole = {
        let world = World::new();
        let (repo, started) = (shared(&world, "", &["a", "b"]), Instant::now());
        repo.gate_json(LAND, 0);
        started.elapsed()
    };
    for trial in 0..sized(6, 300) {
        let world = World::new();
        let repo = shared(&world, "", &["a", "b"]);
        // The push is near the end.
        repo.gate_killed_after(whole.mul_f64(0.5 + fraction(trial) / 2.0), LAND);
        assert_next_run_ends_it(&repo);
    }
}
