//! What sync keeps from the remote: commits that were not pushed, and security findings.

use serde_json::json;

use super::{blocked, clone, refs, status, with_origin};
use crate::support::{Checkout, World};

#[track_caller]
fn assert_remote_lacks(world: &World, words: &[&str]) {
    let all = world.at("origin").run("git", &["cat-file", "--batch-all-objects", "--batch"]).stdout;
    for word in words {
        assert!(!all.contains(word), "{word} is in {all}");
    }
}

/// A clone with `feature` pushed. `critic` reviews it, and what `$WORLD/found` says is added to that.
fn with_security_review(world: &World) -> Checkout<'_> {
    world.install_critic();
    world.write("before-security-review", r#"git() { cat "$WORLD/found"; }"#);
    world.write("found", "auth.txt:blocking security-review bypass critical\n");
    let repo = with_origin(world);
    repo.commit(
        ".orchestration/config.yaml",
        "gates: [diff-check, code-review, security-review]\n\
         reviewers: {code-review: {run: critic}, security-review: {run: critic}}\n",
    );
    repo.push();
    repo.git(&["switch", "--quiet", "--create", "feature"]);
    repo.commit("auth.txt", "open\n");
    repo.push();
    repo
}

#[test]
fn nothing_of_an_unpushed_commit_is_sent_and_other_clones_are_still_blocked() {
    let world = World::new();
    let first = blocked(&world, "sync: auto");
    first.write("merger-plans.txt", "confidential\n");
    let unpushed = first.commit("Cart.txt", "still a BUG\n");
    world.set_env("SYMBOL", "sum");
    first.gate(&[]).exits(1);
    assert_remote_lacks(&world, &["merger-plans", "confidential", "still a BUG"]);
    assert_ne!(world.at("origin").run("git", &["cat-file", "-e", &unpushed]).code, Some(0));
    let second = clone(&world, "second");
    second.gate(&[]).exits(1).says("cart.txt:sum").says("was not pushed");

    first.push();
    second.git(&["pull", "--quiet"]);
    for clone in [&second, &clone(&world, "third")] {
        assert_eq!(clone.gate_json("", 1)["fix_cycles"], 1);
    }
    first.gate(&["sync"]).exits(0);
    second.gate(&[]).exits(1).says("Seen in <worktrees>/");
    assert_eq!(world.cart_reviews(), 2);
}

#[test]
fn a_key_in_a_file_that_was_never_pushed_is_withheld() {
    let world = World::new();
    let repo = with_origin(&world);
    repo.start_feature("");
    repo.commit("Cart.txt", "BUG\n");
    repo.gate(&[]).exits(1);
    repo.gate(&["sync"]).exits(0);
    assert_remote_lacks(&world, &["art.txt", "BUG", "Empty cart"]);
    repo.push();
    let second = clone(&world, "second");
    second.gate(&["check", "--sync"]).exits(1).says("withheld:");
}

#[test]
fn a_pushed_head_outlasts_a_forced_push_so_a_rewording_gets_no_new_review() {
    let world = World::new();
    let first = blocked(&world, "sync: auto");
    first.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
    first.git(&["push", "--quiet", "--force", "origin", "feature"]);
    clone(&world, "second").gate(&[]).exits(1);
    assert_eq!(world.cart_reviews(), 1);
}

#[test]
fn a_security_finding_blocks_other_clones_and_is_not_described() {
    let world = World::new();
    let repo = with_security_review(&world);
    repo.gate(&[]).exits(1).says("bypass");
    repo.gate(&["sync"]).exits(0);
    let second = clone(&world, "second");
    second.gate(&["sync"]).exits(0);
    second.gate(&[]).exits(1).says("withheld:");

    repo.gate(&["escalate", "--reason", "is the bypass real?"]).exits(0);
    repo.gate(&["dismiss", "--reason", "the bypass needs the VPN", "--yes"]).exits(0);
    repo.gate(&["sync"]).exits(0);
    second.gate(&["sync"]).exits(0);
    assert_eq!(status(&second)["state"], "escalate-human");
    assert_remote_lacks(&world, &["bypass", "VPN", "auth.txt:"]);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_clearance_waits_for_the_push_and_dismisses_a_security_finding_unnamed() {
    let world = World::new();
    let repo = with_security_review(&world);
    repo.commit_on_main(".orchestration/allowed_signers", &repo.sign_as("dev"));
    repo.git(&["push", "--quiet", "origin", "main"]);
    repo.commit("merger-plans.txt", "confidential\n");
    repo.gate(&[]).exits(1);
    repo.gate(&["sync"]).exits(0);
    let second = clone(&world, "second");
    second.gate(&["sync"]).exits(0);

    repo.gate(&["dismiss", "--reason", "the bypass needs the VPN", "--yes"]).exits(0);
    assert_eq!(repo.gate_json("sync", 0)["sent"], "unpushed");
    assert_remote_lacks(&world, &["merger-plans", "confidential"]);
    repo.push();
    assert_eq!(repo.gate_json("sync", 0)["sent"], "clearance");
    second.git(&["pull", "--quiet"]);
    second.gate(&["sync"]).exits(0);
    second.gate(&["check", "--review-only"]).exits(0);
    assert_remote_lacks(&world, &["bypass", "VPN", "auth.txt:"]);
}

/// Writes a snapshot with this parent, and points each of the refs at it.
const PLANT: &str = r#"
    blob=$(git hash-object -w "$WORLD/planted")
    commit=$(git commit-tree -p $1 -m Planted $(printf '100644 blob %s\tledger.json\n' $blob | git mktree))
    git push --quiet --force origin $commit:$2
    for name in $(git for-each-ref --format='%(refname)' refs/gate/sent); do git update-ref $name $commit; done"#;

#[test]
fn what_an_earlier_release_sent_is_not_sent_again_once_it_is_removed() {
    let world = World::new();
    let first = blocked(&world, "");
    let name = &refs(&world)[0];
    let unpushed = first.git(&["commit-tree", "-m", "Unpushed", "HEAD^{tree}"]);
    let sent = world.at("origin").git(&["show", &format!("{name}:ledger.json")]);
    world.write("planted", sent.replace(",\"filtered\":true", ""));
    first.run("sh", &["-ec", PLANT, "-", &unpushed, name]).exits(0);
    let second = clone(&world, "second");
    first.gate(&["escalate", "--reason", "unsure"]).exits(0);
    for clone in [&second, &first, &second] {
        clone.gate(&["sync"]).exits(0);
    }

    first.git(&["push", "--quiet", "origin", "--delete", name]);
    first.gate(&["sync"]).exits(0);
    assert!(!world.at("origin").git(&["rev-list", "--all"]).contains(&unpushed));
    second.gate(&["sync"]).exits(0);
}

#[test]
fn the_frozen_snapshot_with_withheld_text_still_blocks() {
    let world = World::new();
    let first = with_security_review(&world);
    first.gate(&[]).exits(1);
    first.gate(&["sync"]).exits(0);
    world.write("planted", include_str!("../../state/snapshot-withheld.json"));
    first.run("sh", &["-ec", PLANT, "-", "HEAD", &refs(&world)[0]]).exits(0);
    let second = clone(&world, "second");
    second.gate(&["sync"]).exits(0);
    let status = status(&second);
    assert_eq!(status["open_blocking"], json!(["withheld:finding-c5dc1f31bfd2ee2d"]));
    assert_eq!(status["state"], "escalate-human");
}
