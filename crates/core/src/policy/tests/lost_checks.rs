//! A check that is written is made, or the policy is refused.

use proptest::prelude::*;

use super::*;

#[test]
fn diff_check_runs_whatever_the_gates() {
    for yaml in ["", "gates: []", "gates: [lint]", "gates: [code-review, diff-check]"] {
        let (read, gate) = (policy(yaml), GateName::diff_check());
        assert_eq!(read.gates.iter().filter(|it| **it == gate).count(), 1, "{yaml}");
        assert_eq!(read.reviewers[&gate][0].route, Route::DiffCheck);
    }
    assert_refused(&[(
        "gates: [diff-check]\nreviewers:\n  diff-check: {run: 'true', format: exit}",
        "line 3: reviewers.diff-check: it is built in",
    )]);
}

#[test]
fn an_unknown_key_in_one_of_our_maps_is_refused() {
    assert_refused(&[
        ("implementer:\n  run: a\n  verification: []", "line 3: implementer.verification: unknown"),
        (
            "reviewers:\n  code-review:\n    run: a\n    lint: {}",
            "line 4: reviewers.code-review.lint",
        ),
        (
            "reviewers:\n  code-review: {api: {model: m, top_p: 1}}",
            "line 2: reviewers.code-review.api",
        ),
        ("reviewers:\n  lint: {run: a}", "line 2: reviewers.lint: it is not in `gates`"),
        (
            "verification:\n- {name: a, run: make lint, make test}",
            "line 2: verification[0].make test",
        ),
        (
            "verification:\n- {name: a, run: b, paths: [c]}",
            "line 2: verification[0].paths: unknown key here; to leave",
        ),
        ("setup:\n- {run: a, then: b}", "line 2: setup[0].then: unknown"),
        ("reproduce:\n  run: a\n  gates: [b]", "line 3: reproduce.gates: unknown"),
        ("path_rules:\n- {paths: [a], require: [b]}", "line 2: path_rules[0].require: unknown"),
        ("llm:\n  roles:\n    lint: {run: a}", "line 3: llm.roles.lint.run: unknown"),
        ("schema_version: 2\nmerge_guard:\n  never: [main]", "line 3: merge_guard.never: unknown"),
    ]);
}

#[test]
fn a_check_under_a_key_that_we_ignore_is_refused() {
    assert_refused(&[
        ("ci: none\ntests:\n- {name: a, run: b}", "line 2: tests: unknown key, so the `run`"),
        ("jobs: {test: {steps: [{run: a}]}}", "line 1: jobs: unknown key, so the `run`"),
        ("run: make test", "line 1: run: it has no effect here"),
        ("reviewers:\ncode-review: {api: {model: m}}", "line 2: code-review: it has no effect"),
        ("ticket:\n  kind: none\n  gates: [lint]", "line 1: ticket: unknown key, so the `gates`"),
        ("approvals:\n  qa:\n    path_rules: []", "line 3: approvals.qa.path_rules: it has no"),
    ]);
    let others = "x-steps: [{run: a}]\nticket: {kind: none}\nschema_version: 2\n\
                  adapters: {deploy: {run: a}}\nbranches: {topic: {name: a, temporary: true}}";
    assert_eq!(policy(others).ignored_keys.len(), 4);
}

#[test]
fn a_check_with_no_value_is_refused() {
    let transition = "schema_version: 2\nworkflow:\n  states: [a]\n  transitions:\n  \
                      - {name: t, from: a, to: a,\n    ";
    for blank in ["", "~", "null"] {
        for (before, key) in [
            ("\n", "verification"),
            ("\n", "self_check"),
            ("\n", "path_rules"),
            ("\n", "reproduce"),
            ("\n", "ci_checks_integration"),
            ("\n", "ci_checks_production"),
            ("security_required_when: [auth]\n", "security_required_source_branches"),
            ("security_required_when: [auth]\n", "security_required_target_branches"),
            ("security_required_target_branches: [main]\n", "security_required_when"),
            ("path_rules:\n- paths: [a]\n  ", "approval"),
            ("path_rules:\n- paths: [a]\n  ", "instructions"),
            ("schema_version: 2\nmerge_guard:\n  ", "blocked_merge_roles"),
            ("schema_version: 2\nci_categories:\n  slow:\n    ", "checks"),
            (transition, "human_approval"),
            (transition, "destination_role"),
        ] {
            let end = if before == transition { " }" } else { "" };
            let yaml = format!("{before}{key}: {blank}{end}");
            let message = Policy::parse(yaml.as_bytes()).expect_err(&yaml).message;
            assert!(message.starts_with(&format!("line {}: ", yaml.lines().count())), "{message}");
            assert!(message.contains(&format!("{key}: it has no value")), "{message}");
        }
    }
    assert_eq!(policy("verification: []\nsecurity_required_when:").digest, policy("").digest);
}

#[test]
fn a_security_trigger_without_its_gate_is_listed_as_ignored() {
    for key in ["when", "source_branches", "target_branches"] {
        let key = format!("security_required_{key}");
        let ignored = |gate| policy(&format!("gates: [{gate}]\n{key}: [a]")).ignored_keys;
        assert_eq!(ignored("code-review"), [key.as_str()]);
        assert_eq!(ignored("security-review"), [""; 0]);
    }
}

const SECTIONS: [&str; 8] = [
    "gates: [code-review, lint]\nreviewers:\n  lint:\n    run: a\n    format: exit",
    "implementer:\n  preset: claude",
    "ticket:\n  kind: none",
    "llm:\n  model: m\n  budgets:\n    daily: 1",
    "verification:\n  - name: test\n    run: b",
    "self_check:\n  - name: test\n    run: b",
    "path_rules:\n  - paths: [a]\n    approval: dba",
    "reproduce:\n  run: c",
];

proptest! {
    #[test]
    fn a_check_that_is_indented_by_mistake_is_never_lost(
        above in 0..4usize,
        check in 4..SECTIONS.len(),
        spaces in 1..7usize,
    ) {
        let indented = SECTIONS[check].lines().map(|line| format!("\n{:spaces$}{line}", ""));
        let yaml = format!("{}{}", SECTIONS[above], indented.collect::<String>());
        let refusal = Policy::parse(yaml.as_bytes()).expect_err(&yaml);
        prop_assert!(refusal.message.starts_with("line "), "{refusal}");
    }
}
