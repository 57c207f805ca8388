//! A failed verification.

use super::{FIX, attempts, calls, project, red};
use crate::support::World;

#[test]
fn a_red_test_is_fixed_before_any_reviewer_is_paid() {
    let world = World::new();
    let report = r#"echo '{"schema_version": 1, "findings": []}' > "$GIT_GATE_REPORT""#;
    let repo = red(&world, "require_repair_report: true", &format!("{FIX}; {report}"));
    assert_eq!(repo.gate_json("--repair --merge", 0)["fix_cycles"], 0);
    assert_eq!(
        calls(&world),
        "unit unit unit implementer unit code-review",
        "the second is alone, and the third is on the base"
    );
    let brief = world.read("brief");
    assert!(brief.contains("sh tests/cart.sh") && brief.contains("FAILED: got total 4"), "{brief}");
    assert_eq!(repo.git(&["for-each-ref", "refs/gate/repairs"]), "");
}

#[test]
fn an_outside_agent_gets_the_same_brief() {
    let world = World::new();
    let repo = red(&world, "", FIX);
    repo.gate(&[]).exits(1);
    let brief = repo.gate(&["ledger", "repair-brief"]).exits(0).says("FAILED: got total 4").stdout;
    repo.gate(&["--repair"]).exits(0);
    assert!(world.read("brief").contains(brief.trim()));
    repo.gate(&["ledger", "repair-brief"]).exits(2).says("no repair is owed");
}

#[test]
fn nothing_is_attempted_where_the_base_fails_too() {
    let world = World::new();
    let repo = project(&world, "", FIX);
    repo.commit_on_main("cart.txt", "total 5\n");
    repo.gate(&["--repair"]).exits(1).says("no repair was attempted: main fails too");
    assert_eq!(calls(&world), "unit unit");
}

#[test]
fn a_failure_that_needs_the_newer_base_is_fixed_on_top_of_it() {
    let world = World::new();
    let repo = project(&world, "", "sh tests/cart.sh || git mv cart.py total.py");
    let head = repo.head();
    repo.commit_on_main("tests/cart.sh", "test ! -f cart.py\n");
    repo.gate(&["--repair"]).exits(0);
    assert_eq!(attempts(&world), 1);
    assert_eq!(
        repo.git(&["rev-parse", "HEAD^^", "HEAD^^2"]),
        format!("{head}\n{}", repo.git(&["rev-parse", "main"]))
    );
}

#[test]
fn edits_in_the_way_are_named_before_the_implementer_starts() {
    let world = World::new();
    let repo = red(&world, "", FIX);
    repo.write("cart.txt", "my own fix\n");
    repo.gate(&["--repair"]).exits(2).says("uncommitted edits of cart.txt").says("commit or stash");
    assert_eq!((attempts(&world), world.read("repo/cart.txt")), (0, "my own fix\n".to_owned()));
}

#[test]
fn a_repair_that_could_not_be_delivered_is_not_paid_for_again() {
    let world = World::new();
    let repo = red(&world, "", &format!(r#"{FIX}; echo mine > "$WORLD/repo/cart.txt""#));
    repo.gate(&["--repair"]).exits(2).says("kept as refs/gate/repairs/");
    repo.git(&["stash", "--quiet"]);
    repo.gate(&["--repair"]).exits(0);
    assert_eq!(attempts(&world), 1);
}

#[test]
fn the_gates_commit_gets_a_subject_that_the_hook_accepts() {
    let world = World::new();
    let repo = red(&world, "", FIX);
    world.script("commit-msg", r#"head -1 "$1" | grep -q '^Change '"#);
    repo.git(&["config", "core.hooksPath", world.path("bin").to_str().unwrap()]);
    repo.gate(&["--repair"]).exits(0);
    assert!(
        repo.git(&["log", "-1", "--format=%B"]).starts_with("Change cart.txt\n\nRepair the failed")
    );
}
