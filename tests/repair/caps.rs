//! The caps on attempts and on cost.

use serde_json::{Value, json};

use super::{FIX, attempts, calls, project, red};
use crate::support::World;

const CLAUDE: &str = "implementer: {preset: claude}";

/// A stand-in for Claude Code that runs the test's `fix`, and ends with these fields.
pub fn claude(world: &World, fields: Value) {
    let mut result =
        json!({"type": "result", "subtype": "success", "is_error": false, "result": "Done."});
    result.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    world.write("envelope", result.to_string());
    world.script("claude", r#"implementer; cat "$WORLD/envelope""#);
}

#[test]
fn attempts_are_counted_across_runs_until_a_person_resumes() {
    let world = World::new();
    let repo =
        red(&world, "", r#"echo "total 4$GIT_GATE_RUN" > cart.txt; [ ! -f "$WORLD/crash" ]"#);
    assert_eq!(repo.gate_json("--repair", 4)["fix_cycles"], 0);
    assert_eq!(attempts(&world), 5);
    repo.gate(&["--repair"]).exits(4).says("5 of 5");
    assert_eq!(calls(&world), "");

    repo.gate_json("resume --reason again --yes", 0);
    world.write("crash", "");
    repo.gate(&["--repair"]).exits(4);
    assert_eq!(attempts(&world), 5);
}

#[test]
fn an_attempt_whose_run_was_killed_counts_and_its_work_is_kept() {
    let world = World::new();
    let fix = r#"echo half > cart.txt; echo started > "$WORLD/started"; sleep 60"#;
    let repo = red(&world, "max_repair_attempts: 1", fix);
    let mut run = repo.command("git-gate", &["--repair"]).spawn().unwrap();
    world.await_line("started");
    run.kill().unwrap();
    run.wait().unwrap();
    repo.gate(&["--repair"]).exits(4).says("1 of 1").says("kept as refs/gate/repairs/");
    repo.gate(&["ledger", "handoff"]).says("its run was interrupted");
    assert_eq!(attempts(&world), 1);
}

#[test]
fn failed_runs_count_towards_max_cost() {
    let world = World::new();
    let repo = red(&world, &format!("{CLAUDE}\nmax_cost: 1"), r#"echo "$GIT_GATE_RUN" > cart.txt"#);
    claude(&world, json!({"total_cost_usd": 0.4}));
    let report = repo.gate_json("--repair", 4);
    assert!(report["reason"].as_str().unwrap().contains("cost $1.20, and max_cost is $1.00"));
    assert_eq!(attempts(&world), 3);
    assert!((report["usage"]["cost_usd"].as_f64().unwrap() - 1.2).abs() < 1e-9);

    world.write("fix", FIX);
    repo.gate_json("resume --reason more --yes", 0);
    repo.gate(&["--repair"]).exits(0);
}

#[test]
fn no_reviewer_starts_past_max_cost() {
    let world = World::new();
    let repo = red(&world, &format!("{CLAUDE}\nmax_cost: 0.5"), FIX);
    claude(&world, json!({"total_cost_usd": 0.5}));
    repo.gate(&["--repair"]).exits(4).says("max_cost");
    assert!(!calls(&world).contains("code-review"));
}

#[test]
fn no_fallback_reviewer_starts_past_max_cost() {
    let world = World::new();
    let repo = world.repo();
    let chain = "[{preset: claude}, {run: 'touch \"$HOME/fell-back\"'}]";
    let policy = format!("gates: [code-review]\nreviewers: {{code-review: {chain}}}\nmax_cost: 1");
    repo.commit(".orchestration/config.yaml", policy);
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.commit("cart.txt", "total 3\n");
    claude(&world, json!({"total_cost_usd": 1.5}));
    world.script("implementer", "cat > /dev/null");
    repo.gate(&[]).exits(2).says("max_cost is reached");
    repo.gate(&[]).exits(4).says("max_cost");
    assert!(!world.path("home/fell-back").exists());
}

#[test]
fn tokens_with_no_cost_are_recorded_and_said_to_be_unseen() {
    let world = World::new();
    let repo = red(&world, &format!("{CLAUDE}\nmax_cost: 1"), FIX);
    claude(&world, json!({"usage": {"input_tokens": 900, "output_tokens": 70}}));
    repo.gate(&["--repair"]).exits(0).says("max_cost cannot see");
    assert_eq!(repo.gate_json("status", 0)["usage"]["output_tokens"], 70);
}

#[test]
fn a_usage_limit_stops_at_once_and_spends_no_attempt() {
    let world = World::new();
    let repo = red(&world, &format!("{CLAUDE}\nmax_repair_attempts: 1"), "");
    claude(&world, json!({"is_error": true, "result": "Claude AI usage limit reached"}));
    assert_eq!(repo.gate_json("--repair", 2)["error"]["code"], "usage-limit");
    assert_eq!(attempts(&world), 1);
    claude(&world, json!({}));
    world.write("fix", FIX);
    repo.gate(&["--repair"]).exits(0);
}

#[test]
fn a_cap_that_is_no_amount_is_refused() {
    for amount in ["0", "-1", "lots", ".nan"] {
        let world = World::new();
        project(&world, &format!("max_cost: {amount}"), "").gate(&[]).exits(2).says("max_cost");
    }
}
