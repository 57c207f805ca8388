//! A verdict counts only for what gave it, and a FAIL is never lost.

use serde_json::json;

use super::{CODE, FLAWED};
use crate::support::{Checkout, World, result};

#[test]
fn a_blocker_in_a_file_that_the_repair_changed_stands() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.commit("cart.txt", FLAWED.replace("total", "sum"));
    assert_eq!(repo.gate_json("--merge", 1)["open_blocking"], json!(["cart.txt:sum"]));
}

#[test]
fn a_fail_from_a_reviewer_that_edited_a_file_is_followed_by_no_other() {
    let world = World::new();
    world.install_critic();
    world.script("editor", "critic; echo edited > cart.py");
    world.script("lenient", &format!("echo '{}'", result("code-review", &[])));
    let repo = world
        .change("gates: [code-review]\nreviewers: {code-review: [{run: editor}, {run: lenient}]}");
    repo.commit("cart.txt", FLAWED);
    assert_eq!(repo.gate_json("--merge", 1)["open_blocking"], json!(["cart.txt:total"]));
}

#[test]
fn a_reviewer_that_the_policy_has_replaced_during_the_run_gives_no_verdict() {
    let policy = |gate: &str, reviewer: &str| {
        format!(
            "gates: [lint, {gate}]\nreviewers:\n  lint: {{run: lint, format: exit}}\n  {gate}: {{run: {reviewer}}}\n"
        )
    };
    for gate in ["code-review", "other"] {
        let world = World::new();
        world.install_critic();
        world.script(
            "lenient",
            &format!("touch \"$WORLD/old\"; echo '{}'", result("code-review", &[])),
        );
        world.write("policy", policy(gate, "critic"));
        world.script(
            "lint",
            r#"[ -f "$WORLD/policy" ] || exit 0
            cd "$WORLD/main" && mv ../policy .orchestration/config.yaml && git commit -qam Replace
            git-gate ledger open topic"#,
        );
        let repo = world.change(&policy("code-review", "lenient"));
        repo.commit("cart.txt", FLAWED.replace("code-review", gate));
        repo.git(&["worktree", "add", "--quiet", "../main", "main"]);
        repo.gate(&["--merge"]).exits(2).says("the policy changed");
        assert!(!world.path("old").exists());
        assert_eq!(repo.gate_json("--merge", 1)["open_blocking"], json!(["cart.txt:total"]));
    }
}

#[test]
fn a_dismissal_lapses_when_its_line_moves_but_not_on_a_clean_rebase() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let lines: String = (1..=30).map(|n| format!("line {n}\n")).collect();
    repo.commit_on_main("cart.txt", &lines);
    repo.git(&["rebase", "--quiet", "main"]);
    repo.commit("cart.txt", lines.replace("line 5\n", &format!("{FLAWED}line 5\n")));
    repo.gate(&[]).exits(1);
    repo.gate(&["dismiss", "--key", "cart.txt:total", "--reason", "wrong", "--yes"]).exits(0);

    repo.commit_on_main("cart.txt", &format!("a new first line\n{lines}"));
    repo.git(&["rebase", "--quiet", "main"]);
    repo.gate(&[]).exits(0);

    repo.commit("cart.txt", format!("a new first line\n{lines}{FLAWED}"));
    assert_eq!(repo.gate_json("--merge", 1)["open_blocking"], json!(["cart.txt:total"]));
}

/// Hands in a PASS for `code-review`, and gives the exit status of that step.
fn type_in(repo: &Checkout<'_>) -> Option<i32> {
    let (head, file) =
        (repo.head(), repo.world.write("result", result("code-review", &[]).to_string()));
    let permit =
        repo.gate_json(&format!("ledger permit-review --role code-review --head {head}"), 0);
    let given = format!(
        "--phase-permit {} --result {}",
        permit["review_phase_permit"].as_str().unwrap(),
        file.display()
    );
    let complete = format!("ledger complete-review --role code-review {given}");
    let code = repo.gate(&complete.split(' ').collect::<Vec<_>>()).code;
    if code == Some(0) {
        repo.gate_json(&format!("ledger record --gate code-review --head {head} {given}"), 0);
    }
    code
}

#[test]
fn a_tools_verdict_comes_only_from_running_it() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.gate_json("ledger open", 0);
    let permit = format!("ledger permit-review --role diff-check --head {}", repo.head());
    let refusal = repo.gate_json(&permit, 2)["error"].clone();
    assert_eq!(refusal["code"], "tool-gate");
    repo.follow(&refusal["hint"]);
    assert_eq!(repo.gate_json("ledger status", 0)["missing_gates"], json!(["code-review"]));
}

#[test]
fn a_verdict_that_was_typed_in_is_marked_and_a_policy_can_refuse_it() {
    let world = World::new();
    let repo = world.criticised(CODE, "outside_reviews: true");
    repo.commit("cart.txt", FLAWED);
    repo.gate_json("ledger open", 0);
    assert_eq!(type_in(&repo), Some(0));
    assert_eq!(repo.gate_json("", 0)["gates"][0]["usage"]["typed_in"], true);

    let policy = repo.git(&["show", "main:.orchestration/config.yaml"]);
    repo.commit_on_main(".orchestration/config.yaml", &policy.replace("outside_reviews: true", ""));
    assert_eq!(type_in(&repo), Some(2));
    repo.gate(&["--merge"]).exits(1);
}

#[test]
fn only_a_person_passes_a_design_in_place_of_its_reviewer() {
    let world = World::new();
    let repo = world.criticised(CODE, "  design-review: {run: critic}");
    for (text, exit) in [("", 1), ("still\n", 3)] {
        repo.commit("cart.txt", format!("{FLAWED}{text}"));
        repo.gate(&[]).exits(exit);
    }
    let pass = "ledger redesign --key cart.txt:total --verdict PASS";
    assert_eq!(repo.gate_json(pass, 2)["error"]["code"], "confirmation-needed");
    assert_eq!(repo.gate_json(&format!("{pass} --yes"), 0)["state"], "repair");
    assert_eq!(repo.gate_json("status", 0)["decisions"][0]["event"]["type"], "design-recorded");
}

#[test]
fn editing_a_script_behind_a_linked_folder_voids_its_pass() {
    let world = World::new();
    let repo = world.change("gates: [diff-check]");
    let policy = world.write("own/.orchestration/config.yaml",
        "gates: [lint]\nreviewers:\n  lint: {run: 'sh \"$GIT_GATE_TRUSTED/.orchestration/scripts/lint\"', format: exit}\n");
    world.write("scripts/lint", "true");
    for (target, link) in [("scripts", "own/.orchestration/scripts"), ("scripts", "scripts/loop")] {
        std::os::unix::fs::symlink(world.path(target), world.path(link)).unwrap();
    }
    repo.gate(&["--config", policy.to_str().unwrap()]).exits(0);
    world.write("scripts/lint", "false");
    repo.gate(&["--config", policy.to_str().unwrap()]).exits(1);
}

#[test]
fn a_wait_for_a_busy_change_ends_in_time() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    world.write("before-code-review", r#"until [ -f "$WORLD/go" ]; do sleep 0.1; done"#);
    let first = repo.command("git-gate", &[]).spawn().unwrap();
    world.await_line("calls");
    repo.gate(&["--wait=1s"]).exits(5).says("another run");
    world.write("go", "");
    assert!(first.wait_with_output().unwrap().status.success());
}

#[test]
fn an_interrupted_implementers_edits_outlast_the_merge() {
    let world = World::new();
    world.script("killed", "echo half > half.txt; kill -9 $(cat \"$WORLD/pid\")");
    let repo = world.criticised(CODE, "implementer: {run: killed}");
    repo.commit("cart.txt", FLAWED);
    repo.run("sh", &["-c", "echo $$ > \"$WORLD/pid\"; exec git-gate --repair"]);
    repo.commit("cart.txt", "fixed\n");
    repo.gate(&["--merge"]).exits(0).says("refs/gate/repairs/");
    let kept = repo.git(&["for-each-ref", "--format=%(refname)", "refs/gate/repairs"]);
    assert_eq!(repo.git(&["show", &format!("{kept}:half.txt")]), "half");
}
