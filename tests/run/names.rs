//! A change that goes on under another name.

use serde_json::json;

use super::{CODE, FLAWED};
use crate::support::{World, result};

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
    let repo = world.criticised(CODE, "");
    repo.gate(&[]).exits(0);
    repo.gate(&["escalate", "--reason", "do not merge"]).exits(0);
    for name in ["second", "third"] {
        repo.git(&["branch", "--move", name]);
        repo.commit(name, "more\n");
        repo.gate(&["--merge"]).exits(4).says("do not merge");
    }
    repo.gate(&["resume", "--reason", "looked", "--yes"]).exits(0);
    repo.gate(&["--merge"]).exits(0);
}

#[test]
fn a_review_done_step_by_step_under_a_new_name_gets_no_marker_either() {
    let world = World::new();
    let repo = world.change("gates: [code-review]");
    repo.gate(&[]).exits(5);
    repo.gate(&["escalate", "--reason", "do not merge"]).exits(0);
    repo.git(&["branch", "--move", "other"]);

    let (head, file) = (repo.head(), world.write("pass", result("code-review", &[]).to_string()));
    repo.gate_json("ledger open other", 0);
    let permit = repo
        .gate_json(&format!("ledger permit-review other --role code-reviewer --head {head}"), 0);
    let proof = format!(
        "--phase-permit {} --result {}",
        permit["review_phase_permit"].as_str().unwrap(),
        file.display()
    );
    repo.gate_json(&format!("ledger complete-review other --role code-reviewer {proof}"), 0);
    let recorded =
        repo.gate_json(&format!("ledger record other --gate code-review --head {head} {proof}"), 0);
    assert_eq!(recorded["state"], "gates-clear");
    repo.gate(&["--merge"]).exits(4).says("do not merge");
}

#[test]
fn work_on_top_of_another_change_starts_afresh() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.gate(&[]).exits(0);
    repo.gate(&["escalate", "--reason", "do not merge"]).exits(0);
    repo.git(&["switch", "--quiet", "--create", "stacked"]);
    repo.commit("more.txt", "more\n");
    repo.gate(&[]).exits(0);

    // The first was then merged by hand, and its branch deleted.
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
