//! `git gate show`.

use serde_json::json;

use super::{CART, assert_screen, shop};
use crate::support::World;

#[test]
fn a_finding_comes_whole_with_its_code_the_checks_and_the_repair() {
    let world = World::new();
    let repo = shop(&world, "");
    repo.gate(&["show"]).exits(2).says("git gate run topic");
    repo.gate(&[]).exits(1);
    assert_screen("show-blocked", &repo, "show --diff");
    let code = &repo.gate_json("show", 0)["findings"][0]["code"];
    assert_eq!((&code["line"], &code["lines"][0]), (&json!(4), &json!("def total(prices):")));

    let head = repo.commit("cart.py", CART.replace("prices[0]", "sum(prices[:1])"));
    let finding = json!({"component": "cart.py:total", "status": "closed",
        "root_cause": "It read the first price of an empty list.",
        "change": "It sums a slice.", "verification": "total([]) gives 0."});
    let report = json!({"schema_version": 1, "head": head, "findings": [finding]});
    world.write("report", report.to_string());
    repo.gate_json("ledger record-repair --report ../report", 0);
    repo.gate(&["--merge"]).exits(0);
    assert_screen("show-repaired", &repo, "show");
}

#[test]
fn the_diff_since_the_review_leaves_out_what_came_from_the_base() {
    let world = World::new();
    let repo = shop(&world, "");
    repo.gate(&[]).exits(1);
    repo.commit_on_main("other.txt", "from main\n");
    repo.git(&["rebase", "--quiet", "main"]);
    assert_eq!(repo.gate_json("show --diff", 0)["diff"]["patch"], "");
    repo.commit("cart.py", CART.replace("prices[0]", "sum(prices[:1])"));
    assert_screen("show-diff", &repo, "show --diff");
}

#[test]
fn the_line_that_holds_a_secret_is_not_printed() {
    let world = World::new();
    let repo = world.change("gates: [diff-check]");
    let body = "MIIEowIBAAKCAQEAq7BFUpkGp3LQmlQYx2eqzDVxeG8kxsQFV18S5JhzGeIJNA7";
    repo.commit("key.pem", format!("-----BEGIN RSA {}-----\n{body}\n", "PRIVATE KEY"));
    assert_ne!(repo.gate(&[]).code, Some(0));
    let shown = repo.gate(&["show"]).exits(0).says("key.pem").stdout;
    assert!(!shown.contains(&body[..20]), "{shown}");
}
