//! Every command's `next_command` comes from the table of what comes next.

use serde_json::Value;

use crate::support::{Checkout, World};

#[track_caller]
fn assert_everywhere(repo: &Checkout, expected: &str) {
    let lines = "status, show, log, ledger status, ledger metrics, ledger handoff, green clear";
    for line in lines.split(", ") {
        assert_eq!(repo.gate_json(line, 0)["next_command"], expected, "{line}");
    }
    let listed = &repo.gate_json("list", 0)["changes"][0];
    assert!(listed["next"].is_string() && listed["next_command"] == listed["next"], "{listed}");
}

#[test]
fn it_knows_of_new_commits_and_failed_tests() {
    let world = World::new();
    let repo = world.criticised(&["code-review"], "verification: [{name: test, run: '! ls red'}]");
    repo.gate_json("", 0);
    assert_everywhere(&repo, "git gate run topic --merge");
    repo.commit("red", "");
    assert_everywhere(&repo, "git gate run topic");
    repo.gate_json("", 1);
    assert_eq!(repo.gate_json("verify", 1)["next_command"], "git gate run topic");
    assert_everywhere(&repo, "git gate run topic");
}

#[test]
fn it_asks_for_no_plan_where_no_design_reviewer_could_read_one() {
    let world = World::new();
    let repo = world.criticised(&["code-review"], "");
    repo.commit("cart.txt", "blocking code-review total\n");
    repo.gate_json("", 1);
    repo.commit("cart.txt", "blocking code-review total\ntried\n");
    let redesign = "git gate ledger redesign topic --key cart.txt:total --verdict PASS";
    assert_eq!(repo.gate_json("", 3)["next_command"], redesign);
    repo.gate(&["escalate", "--reason", "unsure"]);
    assert_eq!(repo.gate_json("resume --reason understood --yes", 0)["next_command"], redesign);
    assert_everywhere(&repo, redesign);
}

#[test]
fn it_is_null_where_no_command_helps() {
    let world = World::new();
    let repo = world.change("gates: [code-review]\nreviewers: {code-review: {run: not-installed}}");
    let failed = repo.gate_json("", 2);
    assert!(failed["error"]["hint"].is_string());
    assert_eq!(failed.get("next_command"), Some(&Value::Null));
}
