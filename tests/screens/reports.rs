//! The report of `git gate` and of `status`.

use super::{CART, assert_screen, shop};
use crate::support::{World, result};

#[test]
fn from_a_blocker_to_a_merge() {
    let world = World::new();
    let repo = shop(&world, "");
    assert_screen("blocked", &repo, "");
    repo.write("broken", "");
    repo.commit("cart.py", CART.replace("prices[0]", "0"));
    assert_screen("failed-test", &repo, "");
    assert!(repo.gate(&["status"]).stdout.starts_with("blocked: "));
    repo.git(&["rm", "--quiet", "broken"]);
    repo.git(&["commit", "--quiet", "--message", "Fix the test"]);
    assert_screen("unreviewed", &repo, "check");
    assert_screen("green", &repo, "");
    repo.commit_on_main("cart.py", "other\n");
    assert_screen("conflict", &repo, "");
    repo.git(&["branch", "--force", "main", "main^"]);
    assert_screen("merged", &repo, "--merge");
    assert_screen("log", &repo, "log");
}

#[test]
fn an_escalation_is_one_screen() {
    let world = World::new();
    let repo = shop(&world, "max_repair_cycles: 1");
    repo.gate(&[]).exits(1);
    repo.commit("cart.py", CART.replace("first", "head"));
    assert_screen("escalated", &repo, "");
    assert!(repo.gate(&[]).exits(4).stdout.lines().count() <= 24);
}

#[test]
fn a_reviewer_that_is_down_and_a_verdict_that_was_typed_in() {
    let world = World::new();
    let repo = shop(&world, "outside_reviews: true");
    world.write("before-review", "echo 'the service is down' >&2; exit 1");
    assert_screen("reviewer-down", &repo, "");

    world.write("result", result("code-review", &[]).to_string());
    let head = repo.head();
    let permit =
        repo.gate_json(&format!("ledger permit-review --role code-review --head {head}"), 0);
    let permit = permit["review_phase_permit"].as_str().unwrap();
    let rest = format!("--phase-permit {permit} --result ../result");
    repo.gate_json(&format!("ledger complete-review --role code-review {rest}"), 0);
    repo.gate_json(&format!("ledger record --gate code-review --head {head} {rest}"), 0);
    assert_screen("typed-in", &repo, "status");
    repo.gate(&["status", "--format", "markdown"]).says("PASS, typed in");
}
