//! Whatever goes wrong is exit 2 with a cause and a mend, and costs nothing.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{BOTH, CODE, FLAWED};
use crate::support::{Checkout, Outcome, World};

#[track_caller]
fn refused(repo: &Checkout<'_>, args: &[&str], code: &str, mend: &str) {
    repo.gate(args).exits(2).says("error:").says(mend);
    let error = &repo.gate(&[args, &["--json"]].concat()).exits(2).json()["error"];
    assert_eq!(error["code"], code, "{error}");
    assert!(error["hint"].as_str().unwrap().contains(mend), "{error}");
}

#[test]
fn a_change_that_cannot_be_reviewed_is_refused() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    refused(&repo, &["run", " "], "bad-change", "name a pull request or a branch");
    refused(&repo, &["run", "nowhere"], "unknown-branch", "git branch");
    refused(&repo, &["topic"], "usage", "git gate run topic");
    refused(&repo, &["stauts"], "usage", "git gate status");
    refused(&repo, &["12"], "no-forge", "git gate run");
    refused(&repo, &["status"], "no-ledger", "git gate run topic");

    repo.git(&["switch", "--quiet", "--create", "empty", "main"]);
    refused(&repo, &[], "empty-diff", "commit your work");
    repo.git(&["switch", "--quiet", "--orphan", "unrelated"]);
    repo.commit("alone.txt", "alone\n");
    refused(&repo, &[], "unrelated-histories", "--base");
    repo.git(&["switch", "--quiet", "--detach"]);
    refused(&repo, &[], "no-change", "git gate run BRANCH");
    refused(&world.at("elsewhere"), &[], "no-repository", "inside a checkout");
    assert!(world.take_calls().is_empty());
}

#[test]
fn a_bad_policy_stops_the_run_and_names_its_line() {
    let world = World::new();
    let repo = world.change("gates: [diff-check]\nmax_repair_cylces: 3");
    repo.gate(&["--merge"]).exits(2).says("line 2").says("max_repair_cycles");
}

#[test]
fn a_policy_only_on_the_branch_is_not_silently_ignored() {
    let world = World::new();
    let repo = world.repo();
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.commit(".orchestration/config.yaml", "gates: [diff-check]\n");
    repo.gate(&[]).exits(2).says("--config").says("main");
    repo.gate(&["--config", ".orchestration/config.yaml"]).exits(0);
}

#[test]
fn a_reviewer_with_no_result_loses_no_other_verdict() {
    for (fault, cause) in [
        ("echo out of tokens >&2; exit 7", "7"),
        ("echo Looks good to me; exit 0", "code-review"),
        ("echo mended >> cart.py", "changed a tracked file"),
        ("git update-index --assume-unchanged cart.py; echo 1 >> cart.py", "a tracked file"),
        ("git checkout -q HEAD~1", "changed a tracked file or HEAD"),
    ] {
        let world = World::new();
        let repo = world.criticised(BOTH, "");
        repo.commit("cart.txt", "blocking security-review secret\n");
        world.write("before-code-review", fault);
        let failed = repo.gate_json("--merge", 2);
        assert!(failed["error"].to_string().contains(cause), "{failed}");
        assert!(failed["error"]["hint"].as_str().unwrap().contains("/gate/logs/"), "{failed}");
        assert_eq!(
            failed["gate_verdicts"],
            json!({"diff-check": "PASS", "security-review": "FAIL"})
        );
        world.take_calls();

        world.write("before-code-review", "");
        let blocked = repo.gate_json("", 1);
        assert_eq!((&blocked["review_generation"], &blocked["fix_cycles"]), (&json!(1), &json!(0)));
        assert_eq!(world.take_calls(), CODE);
    }
}

#[test]
fn a_missing_program_is_found_before_any_reviewer_is_paid() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let policy = "reviewers: {code-review: {run: critic}, security-review: {run: absent --deep}}";
    repo.commit_on_main(".orchestration/config.yaml", policy);
    repo.gate(&[]).exits(2).says("absent");
    assert!(world.take_calls().is_empty());
}

#[test]
fn a_fallback_is_tried_after_an_error_and_never_after_a_fail() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let chain = "[{run: 'sleep 600', timeout: 1s}, {run: critic}, {run: 'touch $WORLD/third'}]";
    let policy = format!("gates: [code-review]\nreviewers: {{code-review: {chain}}}");
    repo.commit_on_main(".orchestration/config.yaml", &policy);
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1).says("timed out");
    assert!(!world.path("third").exists());
}

#[test]
fn ctrl_c_stops_every_child_and_the_next_run_goes_on() {
    let world = World::new();
    let repo = world.criticised(BOTH, "");
    let hang = r#"until git gate status --json | grep -q '"security-review": "PASS"'; do sleep 0.1; done
        sleep 600 & echo $! > "$WORLD/grandchild"; wait"#;
    world.write("before-code-review", hang);
    let run = repo.command("git-gate", &[]).spawn().unwrap();
    let grandchild = world.await_line("grandchild");
    repo.gate(&[]).exits(5).says("another run has this change");

    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    Outcome::from(run.wait_with_output().unwrap()).exits(130).says("run the same command again");
    let state = std::fs::read_to_string(format!("/proc/{grandchild}/stat")).unwrap_or_default();
    let is_gone = repo.run("kill", &["-0", &grandchild]).code != Some(0);
    assert!(is_gone || state.contains(") Z "), "{state}");

    world.take_calls();
    world.write("before-code-review", "");
    repo.gate(&[]).exits(0);
    assert_eq!(world.take_calls(), CODE);
}
