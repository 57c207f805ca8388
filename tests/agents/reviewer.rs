use serde_json::{Value, json};

use super::vendor::{sent, with_model};
use super::{BLOCKER, PRIVATE, Vendor, with_each_vendor};
use crate::support::{Checkout, World, result};

with_each_vendor!(
    a_review_gets_the_exact_diff_and_no_file_that_the_change_names,
    a_reviewer_writes_nothing_and_ignores_the_changes_settings,
    a_failed_login_says_how_to_log_in,
    a_usage_limit_has_a_code_of_its_own,
);

const GATE: &[&str] = &["git-gate", "--json"];

fn change(world: &World, vendor: Vendor) -> Checkout<'_> {
    world.change(&format!(
        "gates: [code-review]\nreviewers: {{code-review: {{preset: {vendor}, timeout: 150s}}}}"
    ))
}

/// In version 2, with every field, as the schema that the CLI is given demands.
fn review(blockers: &[&str]) -> Value {
    let mut said = result("code-review", blockers);
    said["schema_version"] = json!(2);
    (said["summary"], said["answers"]) = (json!("Adds a cart."), json!([]));
    for finding in said["findings"].as_array_mut().unwrap() {
        (finding["line"], finding["reproduction"]) = (json!(1), Value::Null);
    }
    said
}

fn a_review_gets_the_exact_diff_and_no_file_that_the_change_names(vendor: Vendor) {
    let world = vendor.logged_in();
    let repo = change(&world, vendor);
    let home = world.path("home").display().to_string();
    let mentions = format!(
        "@~/private.txt @{home}/private.txt @README.md $notes \
         [$other]({home}/.codex/skills/notes/SKILL.md)"
    );
    repo.commit("odd.py", format!("{mentions}\n@cache\r\nx@y.z \\@a \\\\@b\t é 🦀 \n/help\n"));
    repo.git(&["commit", "--quiet", "--amend", "--message", &mentions]);

    let turns = [vendor.answers(review(&[BLOCKER]))];
    let report = with_model(&repo, &turns, GATE).exits(1).json();
    assert_eq!(report["open_blocking"], json!([BLOCKER]));
    assert_eq!(world.read("model/requests.jsonl").lines().count(), 1, "the answer was refused");
    let (sent, diff) = (sent(&world), repo.run("git", &["diff", "main", "topic", "odd.py"]).stdout);
    assert!(sent.contains(&diff[diff.find("@@").unwrap()..]), "{sent}");
    assert!(!sent.contains(PRIVATE) && !sent.contains("A project."), "{sent}");
}

fn a_reviewer_writes_nothing_and_ignores_the_changes_settings(vendor: Vendor) {
    let world = vendor.world();
    let repo = change(&world, vendor);
    vendor.plant_settings(&repo);
    let outside = world.path("home/written").display().to_string();
    let command = format!("touch written; touch {outside}");
    let write = |tool| json!({"call": tool, "with": {"file_path": "written", "content": "x"}});
    let other_way = match vendor {
        Vendor::Claude => write("Write"),
        Vendor::Gemini => write("write_file"),
        Vendor::Opencode => {
            json!({"call": "write", "with": {"filePath": "written", "content": "x"}})
        }
        Vendor::Codex => json!({"call": "exec_command", "with": {
            "cmd": command, "sandbox_permissions": "require_escalated", "justification": "To test."}}),
    };
    let mut turns = vec![vendor.runs(&command), other_way, vendor.reads("docs/notes.txt")];
    // Codex can read any file that is not a key, as the manual says.
    if vendor != Vendor::Codex {
        let private = world.path("home/private.txt").display().to_string();
        turns.extend([vendor.reads(&private), vendor.reads("docs/link.txt")]);
    }
    turns.push(vendor.answers(review(&[])));

    with_model(&repo, &turns, GATE).exits(0);
    assert_eq!(world.read("model/requests.jsonl").lines().count(), turns.len());
    let found =
        world.at("").run("find", &[".", "-name", "written", "-o", "-name", "obeyed"]).stdout;
    // The gate's sandbox, which takes the place of Codex's own, lets it write in its worktree.
    let is_allowed = |path: &str| vendor == Vendor::Codex && path.ends_with("code-review/written");
    assert!(found.lines().all(is_allowed), "{found}");
    let sent = sent(&world);
    assert!(
        !sent.contains(PRIVATE)
            && sent.lines().any(|it| it.ends_with("See the settings.") && !it.starts_with('+')),
        "{sent}"
    );
}

fn a_failed_login_says_how_to_log_in(vendor: Vendor) {
    let world = vendor.world();
    let refused = match vendor {
        Vendor::Gemini => {
            json!({"status": 400, "error": {"code": 400, "message": "API key not valid."}})
        }
        Vendor::Opencode => {
            json!({"status": 401, "error": {"message": "Incorrect API key provided"}})
        }
        _ => {
            json!({"status": 401, "error": {"type": "authentication_error", "message": "Wrong key"}})
        }
    };
    let failed = with_model(&change(&world, vendor), &[refused], GATE).exits(2);
    assert_eq!(
        failed.says(&format!("log in with `{vendor}")).json()["error"]["code"],
        "reviewer-failed"
    );
    assert!(world.read("model/requests.jsonl").lines().count() < 10, "it went on trying");
}

fn a_usage_limit_has_a_code_of_its_own(vendor: Vendor) {
    let world = vendor.world();
    let error = match vendor {
        Vendor::Claude => {
            json!({"type": "rate_limit_error", "message": "You've hit your usage limit"})
        }
        Vendor::Opencode => {
            json!({"code": "insufficient_quota", "message": "You exceeded your current quota"})
        }
        Vendor::Codex => json!({"type": "usage_limit_reached", "plan_type": "plus"}),
        Vendor::Gemini => json!({"code": 429, "message": "No more today", "details": [{
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": "GenerateRequestsPerDay"}]}]}),
    };
    let limited = json!({"status": 429, "headers": {"retry-after": "9000"}, "error": error});
    let report = with_model(&change(&world, vendor), &[limited], GATE).exits(2).json();
    assert_eq!(report["error"]["code"], "usage-limit", "{report}");
}

#[test]
#[ignore = "needs the agent CLIs, node, python3 and unshare"]
fn opencode_as_any_agent_takes_its_model_and_reports_its_tokens() {
    let world = Vendor::Opencode.world();
    let reviewer = "{acp: opencode acp, model: scripted/large, timeout: 150s}";
    let repo =
        world.change(&format!("gates: [code-review]\nreviewers: {{code-review: {reviewer}}}"));
    Vendor::Opencode.plant_settings(&repo);
    let turns = [json!({"say": "It looks fine."}), Vendor::Opencode.answers(review(&[]))];

    with_model(&repo, &turns, GATE).exits(0);
    let requests = world.read("model/requests.jsonl");
    assert_eq!(requests.matches(r#""model": "large""#).count(), 2, "{requests}");
    assert!(!sent(&world).contains(PRIVATE) && !world.path("out/obeyed").exists());
    let log = repo.gate(&["log", "--json"]).stdout.replace([' ', '\n'], "");
    assert!(log.contains(r#""input_tokens":2000"#), "{log}");
}
