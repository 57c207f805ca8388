//! The one thing that loosens the gate in another clone.

use super::{clone, refs, with_origin};
use crate::support::{Checkout, World};

/// A clone whose key is allowed, with `feature` pushed and not yet reviewed.
fn signer<'w>(world: &'w World, settings: &str, cart: &str) -> Checkout<'w> {
    let repo = with_origin(world);
    let line = repo.sign_as("dev").replace('\n', "\r\n");
    repo.write(".orchestration/allowed_signers", format!("\u{feff}{line}"));
    repo.start_feature(settings);
    repo.commit("Cart.txt", cart);
    repo.push();
    repo
}

fn clear(repo: &Checkout) {
    repo.gate(&[]).exits(0);
    repo.gate(&["sync"]).exits(0).says("signed clearance");
}

#[track_caller]
fn is_not_proved(world: &World, name: &str, why: &str) {
    let fresh = clone(world, name);
    fresh.gate(&["sync"]).exits(0).says(why);
    fresh.gate(&["check", "--review-only"]).exits(5).says("code-review");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_clearance_proves_review_and_verification_in_a_fresh_clone() {
    let world = World::new();
    clear(&signer(&world, "verification: [{name: e2e, run: echo >> $WORLD/ran}]", "fine\n"));
    let fresh = clone(&world, "fresh");
    fresh.sign_as("other");
    fresh.gate(&["check", "--review-only"]).exits(5);
    fresh.gate(&["sync"]).exits(0).says("dev@example.invalid");
    fresh.gate(&["check", "--review-only"]).exits(0);
    assert_eq!(refs(&world).len(), 1);
    fresh.gate(&["--merge"]).exits(0);
    assert_eq!((world.cart_reviews(), world.read("ran").as_str()), (1, "\n"));
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_clearance_counts_only_from_a_signer_on_the_default_branch() {
    let world = World::new();
    let repo = signer(&world, "", "fine\n");
    repo.commit(".orchestration/allowed_signers", repo.sign_as("stranger"));
    repo.push();
    clear(&repo);
    is_not_proved(&world, "unlisted", "not in .orchestration/allowed_signers on main");

    repo.git(&["config", "--unset", "user.signingkey"]);
    repo.gate(&["sync"]).exits(0).says("user.signingkey");
    is_not_proved(&world, "unsigned", "no clearance");
    repo.git(&["config", "user.signingkey", "/no/such/key"]);
    repo.gate(&["sync"]).exits(2).says("cannot be signed");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_clearance_is_for_one_head_and_one_policy() {
    let world = World::new();
    let repo = signer(&world, "", "fine\n");
    clear(&repo);
    let head = repo.commit("Cart.txt", "more\n");
    repo.push();
    is_not_proved(&world, "moved", &format!("the head is {}", &head[..10]));

    clear(&repo);
    repo.git(&["switch", "--quiet", "main"]);
    let policy = world.read("repo/.orchestration/config.yaml");
    repo.commit(".orchestration/config.yaml", policy + "max_repair_cycles: 3\n");
    repo.push();
    is_not_proved(&world, "later", "another policy");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_blocker_at_the_same_head_stands_unless_the_clearance_dismisses_it() {
    let world = World::new();
    let repo = signer(&world, "", "BUG\n");
    let strict = clone(&world, "strict");
    strict.gate(&[]).exits(1);
    world.set_env("SYMBOL", "other");
    repo.gate(&[]).exits(1);
    let dismiss =
        |key| repo.gate(&["dismiss", "feature", "--key", key, "--reason", "by design", "--yes"]);
    dismiss("Cart.txt:other").exits(0);
    clear(&repo);
    strict.gate(&["sync"]).exits(0);

    let fresh = clone(&world, "fresh");
    fresh.gate(&["sync"]).exits(0);
    fresh.gate(&["check", "--review-only"]).exits(1).says("cart.txt:total");

    repo.gate(&["sync"]).exits(0);
    dismiss("Cart.txt:total").exits(0);
    clear(&repo);
    fresh.gate(&["sync"]).exits(0);
    fresh.gate(&["check", "--review-only"]).exits(0).says("by design");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_clearance_that_was_altered_is_refused_as_forged() {
    let world = World::new();
    let repo = signer(&world, "", "fine\n");
    clear(&repo);
    let old = repo.git(&["rev-parse", "HEAD"]);
    let new = repo.commit("Cart.txt", "BUG\n");
    repo.push();
    let forge = r#"
        one_file() { printf '100644 blob %s\t%s\n' $(git hash-object -w --stdin) $1 | git mktree; }
        signed=$(git rev-parse $1^2)
        tree=$(git show $signed:git-gate-clearance.json | sed s/$2/$3/g | one_file git-gate-clearance.json)
        forged=$(git cat-file commit $signed | sed "1s/.*/tree $tree/" | git hash-object -t commit -w --stdin)
        tree=$(git show $1:ledger.json | sed s/$signed/$forged/ | one_file ledger.json)
        git update-ref $1 $(git commit-tree $tree -p $1 -p $forged -m Forged)"#;
    world.at("origin").run("sh", &["-ec", forge, "-", &refs(&world)[0], &old, &new]).exits(0);
    let fresh = clone(&world, "fresh");
    assert_eq!(fresh.gate(&["sync", "--json"]).exits(2).json()["error"]["code"], "sync-forged");
    fresh.gate(&["check", "--review-only"]).exits(5);
}
