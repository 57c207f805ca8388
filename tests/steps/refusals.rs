//! Files and permits that are refused, leaving the ledger and the permit as they were.

use serde_json::json;

use super::{Agent, TOTAL};
use crate::support::{World, result};

#[test]
fn a_bad_result_names_its_field_and_leaves_the_permit_usable() {
    let world = World::new();
    let agent = Agent::open(&world, "gates: [code-review]");
    let permit = agent.permit("code-reviewer");
    let flags = format!("--role code-reviewer --phase-permit {permit} --result ../result.json");
    let good = result("code-review", &[TOTAL]).to_string();
    for (bad, field) in [
        (good.replace("code-review", "security-review"), "gate"),
        (good.replace("FAIL", "PASS"), "verdict"),
        (good.replace("high", "huge"), "findings[0].severity"),
        (good.replace("\"regression\":false,", ""), "regression"),
        (good.replace("\"checks\"", "\"summary\":1,\"checks\""), "summary"),
        (good[..40].to_owned(), "result.json"),
        (good.clone() + &" ".repeat(20 << 20), "limit"),
    ] {
        world.write("result.json", bad);
        let error = agent.refused("complete-review", &flags);
        assert!(error.contains(field), "{error}");
    }
    world.write("result.json", format!("\u{feff}{good}\r\n"));
    assert_eq!(agent.step("complete-review", &flags)["already_completed"], false);
}

#[test]
fn a_permit_is_for_one_result() {
    let world = World::new();
    let agent = Agent::open(&world, "gates: [code-review]");
    let (permit, head) = (agent.permit("code-reviewer"), agent.0.head());
    assert_eq!(agent.permit("code-reviewer"), permit);
    let with = |file: &str| format!("--phase-permit {permit} --result {file}");
    let fail = with(&agent.file("fail.json", &result("code-review", &[TOTAL])));
    let pass = with(&agent.file("pass.json", &result("code-review", &[])));
    let (role, gate) = ("--role code-reviewer", format!("--gate code-review --head {head}"));

    assert!(agent.refused("record", &format!("{gate} {pass}")).contains("complete-review"));
    let first = agent.step("complete-review", &format!("{role} {fail}"));
    let again = agent.step("complete-review", &format!("{role} {fail}"));
    assert_eq!(again["completion_receipt"], first["completion_receipt"]);
    assert_eq!(again["already_completed"], true);
    agent.refused("complete-review", &format!("{role} {pass}"));
    agent.refused("record", &format!("{gate} {pass}"));
    agent.refused("cancel-permit", &format!("--phase-permit {permit} --reason unwelcome"));
    let base = agent.0.git(&["rev-parse", "main"]);
    agent.refused("record", &format!("--gate code-review --head {base} {fail}"));
    assert_eq!(agent.step("record", &format!("{gate} {fail}"))["open_blocking"], json!([TOTAL]));
}

#[test]
fn a_permit_needs_a_clean_worktree_at_the_head() {
    let world = World::new();
    let agent = Agent::open(&world, "gates: [code-review]");
    let flags = format!("--role code-reviewer --head {}", agent.0.head());
    agent.0.write("cart.py", "edited\n");
    let add = format!("git gate worktree add 12 --head {}", agent.0.head());
    assert!(agent.refused("permit-review", &flags).contains(&add));
    agent
        .refused("permit-review", &format!("--role code-reviewer --head {}", &agent.0.head()[..9]));

    let lent = Agent(world.at(agent.0.run("sh", &["-c", &add]).exits(0).stdout.trim_end()));
    lent.refused("permit-review", &flags.replace("code", "design"));
    let permit = lent.permit("code-reviewer");
    lent.step("cancel-permit", &format!("--phase-permit {permit} --reason lost"));
    assert_ne!(lent.permit("code-reviewer"), permit);
}

#[test]
fn a_repair_report_covers_exactly_the_blockers_of_a_new_head() {
    let world = World::new();
    let agent = Agent::open(&world, "gates: [code-review]");
    agent.review("code-review", &[TOTAL, "cart.py:tax"]);
    let both = [TOTAL, "cart.py:tax"];
    assert!(agent.refused("record-repair", &agent.report(&both)).contains("head"));
    agent.0.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
    agent.refused("record-repair", &agent.report(&both));

    agent.0.commit("cart.py", "mended\n");
    assert!(agent.refused("record-repair", &agent.report(&[TOTAL])).contains("cart.py:tax"));
    let extra = agent.report(&[TOTAL, "cart.py:tax", "cart.py:other"]);
    assert!(agent.refused("record-repair", &extra).contains("cart.py:other"));
    assert_eq!(agent.step("record-repair", &agent.report(&both))["fix_cycles"], 1);
}

#[test]
fn a_decision_file_cannot_waive_security_review() {
    let world = World::new();
    let agent = Agent::open(&world, "security_required_when: [prices]");
    let waiver = json!({"required": false, "source_branch": "topic", "target_branch": "main", "reasons": []});
    let flags = format!("--head {} --decision {}", agent.0.head(), agent.file("waiver", &waiver));
    assert_eq!(agent.step("record-security-gate", &flags)["security_gate_decision"], "required");
}

#[test]
fn an_older_gate_issues_no_permit() {
    let world = World::new();
    let agent = Agent::open(&world, "gates: [code-review]");
    agent.0.commit_on_main(".orchestration/config.yaml", "minimum_gate_version: 99.0.0\n");
    let flags = format!("--role code-reviewer --head {}", agent.0.head());
    assert!(agent.refused("permit-review", &flags).contains("99.0.0"));
    agent.0.gate(&["--merge"]).exits(2).says("99.0.0");
}
