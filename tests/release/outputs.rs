//! The exit status and the JSON of every command, in a few scenarios.

use serde_json::json;

use super::frozen_path;
use super::transcript::assert_kept;
use crate::api::provider::{Provider, Reply};
use crate::support::result;

const BLOCKED: &str = "blocking code-review total\nadvisory code-review name low\n";
const STEPS: &str =
    "verification: [{name: test, run: test ! -f broken}]\nself_check: [{name: lint, run: 'true'}]";

#[test]
fn from_review_to_merge() {
    assert_kept("merge", |world, transcript| {
        let repo = world.criticised(&["code-review"], STEPS);
        transcript.each(&repo, &["status", "list", "check"]);
        repo.commit("cart.py", BLOCKED);
        transcript.each(
            &repo,
            &["run", "status", "list", "check", "merge", "green record", "green assert"],
        );
        repo.write("broken", "");
        repo.commit("cart.py", "fixed\n");
        transcript.each(&repo, &["status", "check", "run", "verify", "check --review-only"]);
        repo.git(&["rm", "--quiet", "broken"]);
        repo.commit("cart.py", "fixed again\n");
        transcript
            .each(&repo, &["", "verify", "self-check", "check", "list", "pr list", "pr info"]);
        transcript.each(&repo, &["green clear", "merge", "green record", "green assert"]);
        transcript.each(&repo, &["worktree add", "worktree remove", "worktree list"]);
        transcript.each(&repo, &["merge", "status", "list", "log", "gc"]);
    });
}

#[test]
fn decisions_of_a_person() {
    assert_kept("decisions", |world, transcript| {
        let repo = world.criticised(&["code-review"], "");
        let gate = |line: &str| transcript.gate(&repo, line);
        repo.commit("cart.py", BLOCKED);
        gate("run");
        repo.commit("cart.py", format!("{BLOCKED}patched\n"));
        transcript
            .each(&repo, &["run", "escalate --reason unsure", "run", "list", "ledger handoff"]);
        transcript.each(&repo, &["resume --reason understood", "resume --reason understood --yes"]);
        gate("dismiss --key cart.py:other --reason intended --yes");
        gate("dismiss --key cart.py:total --reason intended --yes");
        transcript.each(&repo, &["run", "close --reason abandoned --yes", "status", "log", "gc"]);
    });
}

#[test]
fn step_by_step() {
    assert_kept("steps", |world, transcript| {
        let repo = world.change("security_required_when: [password]");
        let gate = |line: &str| transcript.gate(&repo, line);
        let permit = || {
            let line = format!("ledger permit-review --role code-reviewer --head {}", repo.head());
            format!("--phase-permit {}", gate(&line)["review_phase_permit"].as_str().unwrap())
        };
        let review = |blockers: &[&str]| {
            world.write("result", result("code-review", blockers).to_string());
            let rest = format!("{} --result ../result", permit());
            gate(&format!("ledger complete-review --role code-reviewer {rest}"));
            gate(&format!("ledger record --gate code-review --head {} {rest}", repo.head()));
        };
        let decide_security = || {
            world.write("diff", repo.git(&["diff", "main...HEAD"]) + "\n");
            let ask = "policy security-gate --source-branch topic --target-branch main";
            world.write("decision", gate(&format!("{ask} --diff-file ../diff")).to_string());
            let head = repo.head();
            gate(&format!("ledger record-security-gate --head {head} --decision ../decision"));
        };
        let repair = |text: &str| {
            let finding = json!({"component": "cart.py:total", "status": "closed",
                                 "root_cause": "r", "change": "c", "verification": "v"});
            let head = repo.commit("cart.py", text);
            let report = json!({"schema_version": 1, "head": head, "findings": [finding]});
            world.write("report", report.to_string());
            gate("ledger record-repair --report ../report");
            decide_security();
        };
        transcript.each(&repo, &["ledger open", "ledger status", "ledger brief"]);
        gate(&format!("ledger cancel-permit {} --reason stuck", permit()));
        let head = repo.commit("more.py", "more\n");
        gate(&format!("ledger rebind-generation --head {head} --reason more"));
        decide_security();
        review(&["cart.py:total"]);
        gate("ledger repair-brief");
        repair("patched\n");
        review(&["cart.py:total"]);
        gate("ledger redesign --key cart.py:total --verdict PASS");
        repair("redesigned\n");
        gate("ledger complete-repair-review");
        review(&[]);
        transcript.each(&repo, &["ledger complete-repair-review", "ledger metrics"]);
    });
}

#[test]
fn a_review_through_an_api() {
    assert_kept("api", |world, transcript| {
        let provider = Provider::start([Reply::message(result("code-review", &[]), "end_turn")]);
        world.set_env("REVIEW_KEY", "dummy-key");
        let repo = world.change("");
        let policy = format!(
            "gates: [code-review]\nllm: {{execution: api, model: big, api_key_env: REVIEW_KEY, \
             base_url: 'http://{}'}}",
            provider.address
        );
        let policy = world.write("policy.yaml", policy);
        repo.git(&["config", "gate.policy", policy.to_str().unwrap()]);
        let gate = |line: &str| transcript.gate(&repo, line);
        transcript.each(&repo, &["policy route --role code-reviewer", "ledger open"]);
        world.write("request", gate("api payload --role code-reviewer").to_string());
        let permit =
            gate(&format!("ledger permit-review --role code-reviewer --head {}", repo.head()));
        let permit = permit["review_phase_permit"].as_str().unwrap();
        gate(&format!("api run --request ../request --review-authorization {permit} --run-id one"));
        transcript.each(&repo, &["api reconcile --run-id one", "api reconcile --run-id other"]);
    });
}

#[test]
fn setting_up() {
    assert_kept("setup", |world, transcript| {
        let repo = world.repo();
        let gate = |line: &str| transcript.gate(&repo, line);
        transcript.each(&repo, &["doctor", "init", "init"]);
        gate("policy validate");
        repo.commit(".orchestration/config.yaml", "gates: [diff-check]\nunheard_of: 1\n");
        transcript
            .each(&repo, &["policy validate", "policy version", "policy route --role diff-check"]);
        transcript.each(
            &repo,
            &["hooks status", "hooks install --agent", "hooks status", "hooks uninstall --agent"],
        );
        transcript.each(
            &repo,
            &["verb list", "verb allow pr-list pr-info", "verb run pr-info", "verb audit"],
        );
        transcript
            .each(&repo, &["verb deny pr-list", "verb run pr-list", "table", "run no-such-branch"]);
        std::fs::copy(frozen_path("policies/version-2.yaml"), world.path("two.yaml")).unwrap();
        gate("policy plan cut --var train=7 --config ../two.yaml");
        repo.commit(".orchestration/config.yaml", "gates: {");
        transcript.each(&repo, &["policy validate", "--no-such-flag"]);
    });
}

#[test]
fn sharing_a_ledger() {
    assert_kept("sync", |world, transcript| {
        world.at("origin").git(&["init", "--quiet", "--bare"]);
        let repo = world.criticised(&["code-review"], "");
        repo.commit("cart.py", BLOCKED);
        repo.git(&["remote", "add", "origin", "../origin"]);
        repo.git(&["push", "--quiet", "origin", "main", "topic"]);
        transcript.each(&repo, &["run", "sync"]);
        let other = world.at("other");
        other.git(&["clone", "--quiet", "--branch", "topic", "../origin", "."]);
        transcript.each(&other, &["sync", "check --sync"]);
    });
}
