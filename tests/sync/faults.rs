//! A remote that is unreachable, unwilling, or holds what it should not.

use super::{blocked, clone, refs, status};
use crate::support::World;

/// Points a ref of `origin` at a new root commit whose ledger is `contents`.
fn plant(world: &World, name: &str, contents: &str) {
    let script = r#"
        blob=$(git hash-object -w ../planted)
        git update-ref $1 $(git commit-tree -m Planted $(printf '100644 blob %s\tledger.json\n' $blob | git mktree))"#;
    world.write("planted", contents);
    world.at("origin").run("sh", &["-ec", script, "-", name]).exits(0);
}

#[test]
fn a_bad_ledger_is_named_and_hides_no_sound_one() {
    let world = World::new();
    blocked(&world, "");
    let bad = format!("{}/0bad", refs(&world)[0].rsplit_once('/').unwrap().0);
    let second = clone(&world, "second");
    let too_large = " ".repeat((16 << 20) + 1);
    for (contents, code) in [
        ("{\"format\": 1, \"stand", "sync-damaged"),
        ("{\"format\": 1}", "sync-damaged"),
        ("{\"format\": 2}", "newer-format"),
        (&too_large, "too-large"),
    ] {
        plant(&world, &bad, contents);
        let refused = second.gate(&["sync", "--json"]).exits(2).says(&bad);
        assert_eq!(refused.json()["error"]["code"], code);
        assert_eq!(status(&second)["state"], "repair");
    }
    let hint = second.gate(&["sync", "--json"]).json()["error"]["hint"].take();
    second.follow(&hint);
    second.gate(&["sync"]).exits(0);
}

#[test]
fn a_rewritten_ledger_is_refused_until_its_owner_puts_it_back() {
    let world = World::new();
    let first = blocked(&world, "sync: auto");
    let second = clone(&world, "second");
    second.gate(&["sync"]).exits(0);
    let name = &refs(&world)[0];
    let empty =
        r#"{"format": 1, "standing": {"spent_cycles": 0, "blockers": [], "escalations": []}}"#;
    plant(&world, name, empty);
    second.gate(&[]).exits(2).says("rewritten");
    assert_eq!(status(&second)["state"], "repair");

    first.gate(&["sync"]).exits(0);
    second.gate(&["sync"]).exits(0);
    world.at("origin").git(&["update-ref", "-d", name]);
    first.gate(&["sync"]).exits(0);
    clone(&world, "third").gate(&["check"]).exits(1);
}

#[test]
fn a_remote_that_is_gone_or_refuses_loses_no_verdict() {
    let world = World::new();
    let first = blocked(&world, "sync: auto");
    first.gate(&["sync", "--remote", "../nowhere"]).exits(2).says("remote ../nowhere");

    world.script("refuse", "echo no such refs here; exit 1");
    let hook = world.path("origin/hooks/pre-receive");
    std::os::unix::fs::symlink(world.path("bin/refuse"), &hook).unwrap();
    first.commit("Cart.txt", "mended\n");
    first.gate(&[]).exits(2).says("no such refs here");
    std::fs::remove_file(hook).unwrap();
    first.gate(&[]).exits(0);
    assert_eq!(world.cart_reviews(), 2);

    first.git(&["remote", "set-url", "origin", "../nowhere"]);
    first.gate(&["merge"]).exits(2).says("remote origin");
    first.git(&["remote", "remove", "origin"]);
    first.gate(&["sync"]).exits(2).says("no remote");
}
