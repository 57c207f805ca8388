//! Tests that reviewers write: running them, and closing their blockers.

mod closing;
mod limits;
mod runners;
mod stats;

use serde_json::{Value, json};

use crate::support::{Checkout, World, result};

const KEY: &str = "cart.txt:total";
const SHELL: &str = r#"reproduce: {run: 'sh "$GIT_GATE_REPRODUCTION"'}"#;
/// Passes where `cart.txt` says `right`.
const TEST: &str = "grep right cart.txt || { echo the total is wrong; exit 1; }\n";

/// Its reviewer gives what [`will_say`] was last told, and counts as a call of `code-review`.
fn policy(world: &World, settings: &str) -> String {
    world.script(
        "reviewer",
        r#"cat > "$WORLD/prompt"; cp "$GIT_GATE_SCHEMA" "$WORLD/schema"
           echo code-review >> "$WORLD/calls"; cat "$WORLD/answer""#,
    );
    format!("gates: [code-review]\nreviewers: {{code-review: {{run: reviewer}}}}\n{settings}\n")
}

/// A branch that makes `cart.txt` wrong.
fn change<'a>(world: &'a World, settings: &str) -> Checkout<'a> {
    let repo = world.repo();
    repo.write("tests/old.sh", "true\n");
    repo.write("cart.txt", "right\n");
    repo.commit(".orchestration/config.yaml", policy(world, settings));
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.commit("cart.txt", "wrong\n");
    repo
}

/// A result of version 2 that blocks on `key`, with this test.
fn blocking(key: &str, path: &str, content: &str) -> Value {
    let mut said = result("code-review", &[key]);
    said["schema_version"] = json!(2);
    said["summary"] = json!("Changes the total.");
    said["findings"][0]["line"] = json!(1);
    said["findings"][0]["severity"] = json!("medium");
    said["findings"][0]["reproduction"] = json!({"path": path, "content": content});
    said
}

fn answering(key: &str, status: &str) -> Value {
    json!({"schema_version": 2, "gate": "code-review", "checks": [], "findings": [],
           "verdict": if status == "open" { "FAIL" } else { "PASS" },
           "answers": [{"component": key, "status": status, "reason": "See line 1."}]})
}

fn will_say(world: &World, result: &Value) {
    world.write("answer", result.to_string());
}

/// [`change`], with its blocker proven by [`TEST`].
fn proven<'a>(world: &'a World, settings: &str) -> Checkout<'a> {
    let repo = change(world, &format!("{SHELL}\n{settings}"));
    will_say(world, &blocking(KEY, "tests/total.sh", TEST));
    assert_eq!(repo.gate_json("", 1)["blockers"][0]["proof"], "regression");
    world.take_calls();
    repo
}

#[test]
fn what_a_test_does_on_the_head_and_the_merge_base_decides() {
    let flaky = "[ -f ran ] && exit 0; touch ran; echo no; exit 1";
    for (test, exit, list, proof) in [
        (TEST, 1, "blockers", "regression"),
        ("echo never right; exit 1", 1, "blockers", "reproduced"),
        ("true", 0, "advisories", "not-reproduced"),
        ("no-such-program", 1, "blockers", "not-run"),
        (flaky, 1, "blockers", "not-run"),
    ] {
        let world = World::new();
        let repo = change(&world, SHELL);
        will_say(&world, &blocking(KEY, "tests/total.sh", test));
        assert_eq!(repo.gate_json("", exit)[list][0]["proof"], proof, "{test}");
        assert_eq!(repo.git(&["status", "--short"]), "");
    }
}

#[test]
fn a_command_that_does_not_read_the_file_or_takes_too_long_proves_nothing() {
    for (reproduce, why) in [
        ("{run: 'true'}", "a broken file at that path does not fail"),
        ("{run: 'echo No module named pytest; exit 1'}", "whatever the file holds"),
        ("{run: sleep 600, timeout: 1s}", "timed out"),
    ] {
        let world = World::new();
        let repo = change(&world, &format!("reproduce: {reproduce}"));
        will_say(&world, &blocking(KEY, "tests/total.sh", TEST));
        let report = repo.gate(&["--json"]).exits(1).says(why).json();
        assert_eq!(report["blockers"][0]["proof"], "not-run");
    }
}

#[test]
fn a_command_is_asked_for_version_2_and_its_tests_run_only_by_the_policy() {
    let version = |world: &World| {
        let schema: Value = serde_json::from_str(&world.read("schema")).unwrap();
        schema["properties"]["schema_version"]["enum"][0].clone()
    };
    let world = World::new();
    let repo = change(&world, "");
    will_say(&world, &blocking(KEY, "tests/total.sh", r#"touch "$HOME/ran""#));
    assert_eq!(repo.gate_json("", 1)["blockers"][0]["proof"], "not-run");
    assert!(version(&world) == 2 && !world.path("home/ran").exists());

    let world = World::new();
    let repo = proven(&world, "");
    let prompt = world.read("prompt");
    assert!(version(&world) == 2 && prompt.contains("tests/ holds 1, such as tests/old.sh"));
    assert!(prompt.contains(r#"    sh "$GIT_GATE_REPRODUCTION""#));
    repo.gate(&["ledger", "brief"]).exits(0).says("tests/ holds 1");
    repo.gate(&["status"]).says("proven");
}

#[test]
fn in_version_2_silence_is_an_error_and_closes_nothing() {
    let world = World::new();
    let repo = change(&world, "");
    will_say(&world, &result("code-review", &[KEY]));
    repo.gate(&[]).exits(1);
    repo.commit("cart.txt", "right\n\n");
    will_say(&world, &answering("other.txt:key", "fixed"));
    repo.gate(&[]).exits(2).says("it says nothing of the open blocker cart.txt:total");
    will_say(&world, &answering(KEY, "withdrawn"));
    repo.gate(&[]).exits(0);
}

#[test]
fn a_result_that_is_recorded_step_by_step_has_its_test_run() {
    let world = World::new();
    let repo = change(&world, &format!("{SHELL}\noutside_reviews: true"));
    will_say(&world, &blocking(KEY, "tests/total.sh", TEST));
    let (head, file) = (repo.head(), world.path("answer").display().to_string());
    repo.gate_json("ledger open", 0);
    let permit =
        repo.gate_json(&format!("ledger permit-review --role code-reviewer --head {head}"), 0);
    let given = format!(
        "--phase-permit {} --result {file}",
        permit["review_phase_permit"].as_str().unwrap()
    );
    repo.gate_json(&format!("ledger complete-review --role code-reviewer {given}"), 0);
    let record =
        repo.gate_json(&format!("ledger record --gate code-review --head {head} {given}"), 0);
    assert_eq!(record["proofs"][0]["proof"], "regression");
}

#[test]
fn a_test_that_holds_a_copied_value_is_not_kept_and_the_finding_says_so() {
    let world = World::new();
    let repo = change(&world, &format!("{SHELL}\ncopy: [.env]"));
    repo.commit(".gitignore", ".env\n");
    repo.write(".env", "HOST=plum-orchard\n");
    will_say(&world, &blocking(KEY, "tests/total.sh", &format!("# plum-orchard\n{TEST}")));
    repo.gate(&[]).exits(1);
    repo.gate(&["show"]).says("Its test was not kept");
}

#[test]
fn two_tests_at_one_path_are_not_written_out() {
    let world = World::new();
    let repo = change(&world, SHELL);
    let mut said = blocking(KEY, "tests/total.sh", TEST);
    let mut other =
        blocking(KEY, "tests/total.sh", "echo never right; exit 1")["findings"][0].take();
    other["title"] = json!("Refunds are added");
    said["findings"].as_array_mut().unwrap().push(other);
    will_say(&world, &said);
    repo.gate(&[]).exits(1);
    repo.gate(&["show", "--reproduction", KEY]).exits(2).says("the same path");
    assert_eq!(repo.git(&["status", "--short"]), "");
}
