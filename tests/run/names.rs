//! A change that goes on under another name.

use serde_json::json;

use super::{CODE, FLAWED};
use crate::support::{Checkout, World};

fn escalated(world: &World) -> Checkout<'_> {
    let repo = world.criticised(CODE, "");
    repo.gate(&[]).exits(0);
    repo.gate(&["escalate", "--reason", "do not merge"]).exits(0);
    repo
}

#[test]
fn a_renamed_or_copied_branch_is_no_second_draw() {
    for (how, open) in [("--move", 1), ("--copy", 2)] {
        let world = World::new();
        let repo = world.criticised(CODE, "");
        repo.commit("cart.txt", FLAWED);
        repo.gate(&[]).exits(1);
        world.take_calls();

        repo.git(&["branch", how, "other"]);
        repo.git(&["switch", "--quiet", "other"]);
        assert_eq!(repo.gate_json("--merge", 1)["open_blocking"], json!(["cart.txt:total"]));
        assert_eq!(world.take_calls(), [""; 0], "{how}");
        assert_eq!(repo.gate_json("list", 0)["changes"].as_array().unwrap().len(), open);

        repo.commit("cart.txt", "mended\n");
        assert_eq!(repo.gate_json("--merge", 0)["fix_cycles"], 1);
    }
}

#[test]
fn an_escalation_follows_every_rename_until_a_person_resumes() {
    let world = World::new();
    let repo = escalated(&world);
    for name in ["second", "third"] {
        repo.git(&["branch", "--move", name]);
        repo.git(&["commit", "--quiet", "--amend", "--message", name]);
        repo.gate(&["--merge"]).exits(4).says("do not merge").says("this carries on branch");
    }
    repo.gate(&["resume", "--reason", "looked", "--yes"]).exits(0);
    repo.gate(&["--merge"]).exits(0);
}

#[test]
fn a_ledger_opened_step_by_step_carries_on_too() {
    let world = World::new();
    let repo = escalated(&world);
    repo.git(&["branch", "--move", "other"]);
    assert_eq!(repo.gate_json("ledger open other", 0)["state"], "escalate-human");
}

#[test]
fn work_on_top_of_a_change_that_was_merged_by_hand_starts_afresh() {
    let world = World::new();
    let repo = escalated(&world);
    repo.git(&["switch", "--quiet", "--create", "stacked"]);

    repo.git(&["branch", "--force", "main", "topic"]);
    repo.git(&["branch", "--delete", "topic"]);
    repo.git(&["switch", "--quiet", "--create", "later", "main"]);
    repo.commit("later.txt", "later\n");
    repo.gate(&[]).exits(0);
}

#[test]
fn a_deleted_branchs_ledger_says_how_to_end_it() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.gate(&[]).exits(0);
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["branch", "--delete", "--force", "topic"]);
    repo.gate(&["run", "topic"]).exits(2).says("git gate close topic --reason");
    repo.gate(&["close", "topic", "--reason", "given up", "--yes"]).exits(0);
}

#[test]
fn a_rename_does_not_get_past_a_damaged_ledger() {
    let world = World::new();
    let repo = escalated(&world);
    repo.run("sh", &["-c", "for file in .git/gate/ledgers/*; do echo damage >> $file; done"])
        .exits(0);
    repo.git(&["branch", "--move", "other"]);
    repo.gate(&["ledger", "open", "other"]).exits(2).says("is damaged");
    repo.gate(&["--merge"]).exits(2).says("is damaged");

    repo.follow(&repo.gate_json("--merge", 2)["error"]["hint"]);
    repo.gate(&["--merge"]).exits(0);
}

/// A run that is killed between opening a ledger and importing into it leaves the same.
#[test]
fn a_ledger_with_no_head_yet_still_carries_on() {
    for (line, exit) in [("--merge", 4), ("ledger open other", 0)] {
        let world = World::new();
        let repo = escalated(&world);
        repo.git(&["branch", "other", "main"]);
        repo.gate(&["ledger", "open", "other"]).exits(0);
        repo.git(&["branch", "--move", "--force", "other"]);
        assert_eq!(repo.gate_json(line, exit)["state"], "escalate-human");
    }
}
