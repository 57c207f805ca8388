//! `git gate policy`.

use serde_json::{Value, json};

use crate::support::{Checkout, Outcome, World};

const PATH: &str = ".orchestration/config.yaml";

const RELEASES: &str = "schema_version: 2
branches:
  integration: {name: main}
  release: {template: 'release/{train}'}
ci_categories: {fast: {checks: [lint]}, slow: {checks: [soak]}}
workflow:
  states: [open, cut]
  transitions:
    - name: cut
      from: open
      to: cut
      source_role: integration
      destination_role: release
      required_ci: [fast, slow]
      note: \"two\\nlines\"
";

fn with_policy<'a>(world: &'a World, policy: &str) -> Checkout<'a> {
    let repo = world.repo();
    repo.commit(PATH, policy);
    repo
}

fn security_gate(repo: &Checkout, source: &str, diff: impl AsRef<[u8]>) -> Outcome {
    let file = repo.world.write("saved.diff", diff);
    let branches = ["--source-branch", source, "--target-branch", "main"];
    let file = ["--diff-file", file.to_str().unwrap()];
    repo.gate(&[&["policy", "security-gate"][..], &branches, &file].concat())
}

fn reasons(decision: &Value) -> Vec<String> {
    let reasons = decision["reasons"].as_array().unwrap().iter();
    reasons.map(|it| format!("{} {}", it["kind"], it["value"]).replace('"', "")).collect()
}

#[test]
fn version_is_compatible_or_refused() {
    let world = World::new();
    let repo = with_policy(&world, "minimum_gate_version: 0.0.1");
    let answer = repo.gate(&["policy", "version", "--plugin-root", "/anywhere"]).exits(0).json();
    assert_eq!([&answer["status"], &answer["minimum_version"]], ["compatible", "0.0.1"]);
    repo.commit(PATH, "minimum_gate_version: 999.0.0");
    let refused = repo.gate(&["policy", "version", "--json"]).exits(2);
    assert_eq!(refused.json()["error"]["code"], "version-too-old");
    repo.gate(&["policy", "validate"]).exits(0).says("needs git-gate 999.0.0");
}

#[test]
fn validate_checks_the_edit_in_hand_while_the_rest_read_the_default_branch() {
    let world = World::new();
    let repo = with_policy(&world, "gates: [code-review]\nticket: {kind: none}\n");
    let answer = repo.gate(&["policy", "validate", "--json"]).exits(0).json();
    assert_eq!(answer["source"], format!("main:{PATH}"));
    assert_eq!(
        [&answer["ignored_keys"], &answer["not_in_force"]],
        [&json!(["ticket"]), &Value::Null]
    );

    repo.write(PATH, "gates: [code-review]\n\non_rebse: keep\n");
    repo.gate(&["policy", "validate"]).exits(2).says("line 3").says("`on_rebase`");
    repo.write(PATH, "gates: [diff-check]\n");
    repo.gate(&["policy", "validate"]).exits(0).says("gates: diff-check").says("not in force yet");
    repo.gate(&["policy", "route", "--role", "code-reviewer"]).exits(0);
}

#[test]
fn validate_says_when_there_is_no_policy_and_reads_a_named_file_anywhere() {
    let world = World::new();
    world.repo().gate(&["policy", "validate"]).exits(0).says("git gate init");
    let folder = world.at("no-repository");
    let digest = |saved: &str| {
        folder.write("p.yaml", saved);
        let answer = folder.gate(&["policy", "validate", "--json", "--config", "p.yaml"]).exits(0);
        answer.json()["digest"].clone()
    };
    assert_eq!(digest(&format!("\u{feff}{}", RELEASES.replace('\n', "\r\n"))), digest(RELEASES));
    assert_ne!(digest(&RELEASES.replace("soak", "smoke")), digest(RELEASES));
    folder.gate(&["policy", "validate", "--config", "absent.yaml"]).exits(2).says("absent.yaml");
}

#[test]
fn security_gate_sees_every_name_however_the_diff_was_saved() {
    let world = World::new();
    let repo = with_policy(&world, "security_required_when: [/vault, schlüssel, 'drop table']");
    repo.write("vault/old name.txt", "It moves.\n");
    repo.commit("vault/run", "It becomes a program.\n");
    repo.git(&["mv", "vault/old name.txt", "new name.txt"]);
    repo.write("a b/schlüssel.bin", b"\0\xff");
    repo.write("notes.txt", "diff --git a/vault/x b/vault/x\nDROP TABLE users\n");
    repo.git(&["add", "--all"]);
    repo.git(&["update-index", "--chmod=+x", "vault/run"]);

    let diff = repo.git(&["diff", "--cached"]);
    for saved in [
        format!("\u{feff}{}", diff.replace('\n', "\r\n")),
        repo.git(&["diff", "--cached", "--no-prefix"]),
        repo.git(&["-c", "diff.mnemonicPrefix", "-c", "core.quotePath=no", "diff", "--cached"]),
        diff,
    ] {
        let decision = security_gate(&repo, "topic", saved).exits(0).json();
        assert_eq!(
            reasons(&decision),
            [
                "diff_path a b/schlüssel.bin",
                "diff_path vault/old name.txt",
                "diff_path vault/run",
                "diff_content /vault",
                "diff_content drop table"
            ]
        );
    }
}

#[test]
fn security_gate_waives_only_a_diff_that_it_could_read() {
    let world = World::new();
    let repo = with_policy(&world, "security_required_source_branches: ['hotfix/**']");
    repo.write("README.md", "Reworded.\n");
    let diff = repo.git(&["diff"]);
    assert_eq!(
        security_gate(&repo, "topic", &diff).exits(0).json(),
        json!({"required": false, "source_branch": "topic", "target_branch": "main", "reasons": []})
    );
    let decision = security_gate(&repo, "hotfix/a/b", &diff).exits(0).json();
    assert_eq!(reasons(&decision), ["source_branch hotfix/a/b"]);

    for unreadable in [
        Vec::new(),
        repo.git(&["diff", "--color=always"]).into(),
        repo.git(&["diff", "--stat"]).into(),
        repo.git(&["diff", "--src-prefix=before/", "--dst-prefix=x/"]).into(),
        diff.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        security_gate(&repo, "topic", unreadable).exits(2).says("saved.diff").says("git diff");
    }
}

#[test]
fn plan_prints_a_line_for_each_field() {
    let world = World::new();
    let repo = with_policy(&world, RELEASES);
    let plan =
        repo.gate(&["policy", "plan", "--host", "codex", "cut", "--var", "train=7"]).exits(0);
    assert_eq!(
        plan.stdout,
        "transition=cut\nfrom=open\nto=cut\nsource_role=integration\nsource_branch=main\n\
         destination_role=release\ndestination_branch=release/7\nnote=two lines\n\
         required_ci=fast,slow\n"
    );
    let json = repo.gate(&["policy", "plan", "cut", "--var", "train=7", "--json"]).json();
    assert_eq!(json["destination_branch"], "release/7");
    repo.gate(&["policy", "plan", "cut"]).exits(2).says("--var train=VALUE");
    repo.gate(&["policy", "plan", "cut", "--var", "train"]).exits(2).says("NAME=VALUE");
    repo.gate(&["policy", "plan", "ship"]).exits(2).says("one of: cut");
}

#[test]
fn route_names_who_takes_each_role() {
    let world = World::new();
    let repo = with_policy(
        &world,
        "gates: [code-review, security-review, lint]\n\
         reviewers: {lint: {run: make lint, format: exit}}\n\
         implementer: {preset: codex, model: small}\n\
         llm: {model: large, fallback: desktop, roles: {security-reviewer: {execution: api}}}",
    );
    let route = |role| repo.gate(&["policy", "route", "--role", role]).exits(0).json();
    for (role, expected) in [
        ("code-reviewer", ["desktop", "anthropic", "large", "none"]),
        ("security-review", ["api", "anthropic", "large", "desktop"]),
        ("design-reviewer", ["desktop", "anthropic", "large", "none"]),
        ("implementer", ["preset", "codex", "small", "none"]),
        ("lint", ["run", "", "", "none"]),
    ] {
        let route = route(role);
        assert_eq!(["execution", "provider", "model", "fallback"].map(|key| &route[key]), expected);
        assert_eq!(route["fallback_before_provider_ack_only"], route["execution"] == "api");
    }
    assert_eq!(route("lint")["command"], "make lint");
}

#[test]
fn a_policy_that_would_lose_a_check_lands_nothing() {
    for (slip, fault) in [
        (
            "implementer:\n  run: fix\n  verification:\n    - {name: test, run: 'false'}",
            "line 4: implementer.verification: unknown key",
        ),
        ("tests:\n  - {name: test, run: 'false'}", "line 2: tests: unknown key"),
        ("path_rules:\n  - paths: [cart.py]\n    approval:", "line 4: path_rules[0].approval"),
        ("reviewers:\n  lint: {run: 'false', format: exit}", "line 3: reviewers.lint"),
    ] {
        let world = World::new();
        let repo = world.change(&format!("gates: [diff-check]\n{slip}"));
        repo.gate(&["policy", "validate"]).exits(2).says(fault);
        repo.gate(&["land"]).exits(2).says(fault);
    }
}

#[test]
fn a_security_trigger_without_its_gate_is_warned_of() {
    let world = World::new();
    let repo = world.change("gates: [code-review]\nsecurity_required_when: [auth]");
    repo.gate(&["policy", "validate"])
        .exits(0)
        .says("warning: security_required_when has no effect");
}
