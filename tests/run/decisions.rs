//! What a person decides: dismiss, resume, escalate and close.

use serde_json::json;

use super::{CODE, FLAWED};
use crate::support::World;

const DISMISS: &str = "dismiss topic --key cart.txt:total --reason intended";

#[test]
fn a_dismissal_needs_a_person_shows_ever_after_and_lapses() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    assert_eq!(repo.gate_json(DISMISS, 2)["error"]["code"], "confirmation-needed");
    repo.gate(&["dismiss", "--key", "cart.txt:total", "--reason", " ", "--yes"]).exits(2);
    repo.gate(&["dismiss", "--key", "cart.txt:x", "--reason", "r", "--yes"]).exits(2).says("total");
    assert_eq!(repo.gate_json(&format!("{DISMISS} --yes"), 0)["state"], "gates-clear");

    repo.commit("notes.txt", "unrelated\n");
    repo.gate(&[]).exits(0).says("dismissed cart.txt:total: intended");
    assert!(world.read("prompt-code-review").contains("intended"));
    repo.commit("cart.txt", format!("{FLAWED}more\n"));
    repo.gate(&[]).exits(1).says("(lapsed)");
}

#[test]
fn a_dismissal_does_not_clear_commits_that_nobody_reviewed() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.commit("new.txt", "blocking code-review worse\n");
    repo.gate_json(&format!("{DISMISS} --yes"), 0);
    repo.gate(&["check"]).exits(5);
    assert_eq!(repo.gate_json("--merge", 1)["open_blocking"], json!(["new.txt:worse"]));
}

#[test]
fn a_reviewer_may_escalate_but_decide_nothing() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let meddle = r#"for verb in close resume 'dismiss --key a:b'; do
            git gate $verb --reason mine --yes --json >> "$WORLD/said"
        done
        git gate escalate --reason 'needs a lawyer' >&2"#;
    world.write("before-code-review", meddle);
    repo.gate(&["--merge"]).exits(4).says("needs a lawyer");
    assert_eq!(world.read("said").matches("inside-a-gate").count(), 3);

    repo.gate(&["merge"]).exits(4);
    repo.gate_json("resume --reason asked --yes", 0);
    repo.gate(&["--merge"]).exits(0).says("resumed: asked");
    assert_eq!(world.take_calls(), CODE, "the verdict given meanwhile was kept");
}

#[test]
fn a_spent_cap_stops_until_a_person_resumes() {
    let world = World::new();
    let repo = world.criticised(CODE, "max_repair_cycles: 1");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.commit("cart.txt", "blocking code-review next critical\n");
    repo.gate(&[]).exits(4).says("git gate resume topic");
    assert!(repo.gate_json("", 4)["handoff"].as_str().unwrap().contains("cart.txt:next"));
    world.take_calls();

    repo.commit("cart.txt", "mended\n");
    repo.gate(&["--merge", "--repaired"]).exits(4);
    assert!(world.take_calls().is_empty());
    let resumed = repo.gate_json("resume --cycles 2 --reason understood --yes", 0);
    assert_eq!(resumed["fix_cycles_remaining"], 2);
    assert_eq!(repo.gate_json("--merge", 0)["fix_cycles"], 2);
}

#[test]
fn closing_archives_the_ledger() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.gate_json("close --reason abandoned --yes", 0);
    assert_eq!(repo.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(repo.git(&["for-each-ref", "refs/gate"]), "");
    repo.gate(&["log"]).exits(0).says("abandoned").says("FAIL");
    assert_eq!(repo.gate_json("", 1)["decisions"], json!([]));
}
