//! `git config gate.notify`.

use serde_json::Value;

use super::{CODE, FLAWED, stands};
use crate::support::{Checkout, World};

const APPROVAL: &str = "schema_version: 2
branches: {integration: {name: main}}
approvals: {owner: {}}
workflow:
  states: [open, landed]
  initial_state: open
  terminal_states: [landed]
  transitions:
    - {name: land, from: open, to: landed, destination_role: integration, required_approvals: [owner]}";

fn notifying<'world>(world: &'world World, settings: &str) -> Checkout<'world> {
    let repo = world.criticised(CODE, settings);
    repo.git(&["config", "gate.notify", r#"cat >> "$WORLD/told"; echo noise"#]);
    repo
}

/// The branch and the standing of each notification since this was last asked.
fn told(world: &World) -> Vec<String> {
    let lines = world.read("told");
    world.write("told", "");
    let said = |line| {
        let change: Value = serde_json::from_str(line).unwrap();
        format!("{} {}", change["branch"].as_str().unwrap(), change["standing"].as_str().unwrap())
    };
    lines.lines().map(said).collect()
}

#[test]
fn it_runs_once_for_each_escalation_and_once_for_the_merge() {
    let world = World::new();
    let repo = notifying(&world, "max_repair_cycles: 1");
    repo.commit("cart.py", FLAWED);
    repo.gate_json("", 1);
    assert_eq!(told(&world), [""; 0]);
    repo.commit("cart.py", format!("{FLAWED}patched\n"));
    repo.gate_json("", 4);
    assert_eq!(told(&world), ["topic needs-you"]);

    repo.commit("cart.py", "fixed\n");
    for (line, exit) in [("", 4), ("list", 0), ("escalate --reason again", 0)] {
        repo.gate_json(line, exit);
    }
    repo.gate_json("resume --reason go --yes", 0);
    assert_eq!(told(&world), [""; 0]);
    repo.gate_json("escalate --reason unsure", 0);
    assert_eq!(told(&world), ["topic needs-you"]);

    repo.gate_json("resume --reason go --yes", 0);
    repo.gate_json("dismiss --key cart.py:total --reason fine --yes", 0);
    for line in ["--merge", "--merge", "gc", "run"] {
        repo.gate_json(line, 0);
    }
    assert_eq!(told(&world), ["topic landed"]);
}

#[test]
fn a_missing_approval_needs_a_person() {
    let world = World::new();
    let repo = notifying(&world, APPROVAL);
    repo.gate(&["--merge"]).exits(2);
    repo.gate(&["--merge"]).exits(2);
    assert_eq!(told(&world), ["topic needs-you"]);
    let next = stands(&repo, "needs-you", "the approval owner")["next"].clone();
    repo.run("sh", &["-c", next.as_str().unwrap()]).exits(0);
    assert_eq!(told(&world), ["topic landed"]);
}

#[test]
fn its_failure_changes_nothing() {
    let world = World::new();
    let repo = notifying(&world, "");
    repo.git(&["config", "gate.notify", "no-such-program"]);
    let merged = repo.gate(&["--merge", "--json"]).exits(0).says("gate.notify exited with 127");
    assert_eq!(merged.json()["outcome"], "merged");
}
