//! `diff-check` under a policy that does not list it, and a script that never calls `run-tools`.

use serde_json::json;

use super::{Agent, TOTAL};
use crate::support::World;

fn leak() -> String {
    format!("token = 'ghp_{}'\n", "a1B2c3D4e5F6".repeat(3))
}

#[test]
fn a_token_reaches_no_reviewer_and_does_not_land() {
    for gates in ["", "gates: [code-review]\n"] {
        let world = World::new();
        world.install_critic();
        let repo = world.change(&format!(
            "{gates}reviewers: {{code-review: {{run: critic}}}}\nsecurity_required_when: []"
        ));
        repo.commit("settings.py", leak());
        repo.gate(&["land"]).exits(1).says("diff-check: FAIL");
        assert_eq!(world.take_calls(), [""; 0]);
    }
}

#[test]
fn no_permit_is_issued_for_a_diff_with_a_token() {
    let world = World::new();
    let agent = Agent::open(&world, "gates: [code-review]");
    let head = agent.0.commit("settings.py", leak());
    let asked = format!("ledger permit-review 12 --role code-reviewer --head {head}");
    let refusal = agent.0.gate_json(&asked, 2)["error"].take();
    assert!(refusal["message"].as_str().unwrap().contains("settings.py"), "{refusal}");
    agent.0.follow(&refusal["hint"]);
    let status = agent.step("status", "");
    assert_eq!((&status["state"], &status["permits"]), (&json!("repair"), &json!([])));
}

#[test]
fn each_round_gets_its_verdict() {
    let world = World::new();
    let agent = Agent::open(&world, "gates: [diff-check, code-review]");
    assert_eq!(agent.review("code-review", &[TOTAL])["gate_verdicts"]["diff-check"], "PASS");
    assert_eq!(agent.repair("repaired\n")["missing_gates"], json!(["code-review"]));
    assert_eq!(agent.review("code-review", &[])["state"], "gates-clear");

    let head = agent.0.commit("settings.py", leak());
    let rebound = agent.step("rebind-generation", &format!("--head {head} --reason more"));
    assert_eq!(rebound["gate_verdicts"], json!({"diff-check": "FAIL"}));
}

#[test]
fn two_permits_can_be_asked_for_at_once() {
    let world = World::new();
    let agent = Agent::open(&world, "");
    std::thread::scope(|scope| {
        for role in ["code-reviewer", "security-reviewer"] {
            scope.spawn(|| agent.permit(role));
        }
    });
    assert_eq!(agent.step("metrics", "")["gates"]["diff-check"]["reviews"], 1);
}
