//! A change's line says what was let through on its way.

use crate::support::{Checkout, World};

const TESTED: &str = "verification: [{name: test, run: 'true'}]";
const REMARKS: [&str; 5] = [
    "demoted to advisory",
    "a person dismissed",
    "a person skipped",
    "no reviewer looked",
    "no test ran",
];

/// The text and the JSON of `line` have this remark, and no other.
#[track_caller]
fn assert_remark(repo: &Checkout, line: &str, remark: &str) {
    for line in [line.to_owned(), format!("{line} --json")] {
        let said = repo.gate(&Vec::from_iter(line.split(' '))).exits(0).stdout;
        let said = Vec::from_iter(said.split_whitespace()).join(" ");
        assert!(said.contains(remark), "{line}: {said}");
        for other in REMARKS.into_iter().filter(|it| !remark.contains(it)) {
            assert!(!said.contains(other), "{line}: {said}");
        }
    }
}

#[track_caller]
fn assert_in_every_view(repo: &Checkout, remark: &str) {
    for line in ["list", "status topic", "land topic --dry-run", "land topic", "status topic"] {
        assert_remark(repo, line, remark);
    }
}

#[test]
fn a_demoted_blocker() {
    let world = World::new();
    let repo = world.criticised(&["code-review"], TESTED);
    repo.commit("cart.txt", "blocking code-review total\n");
    repo.gate(&[]).exits(1);
    repo.commit("cart.txt", "repaired\n");
    world.write("before-code-review", "git() { echo 'cart.py:blocking code-review slow medium'; }");
    repo.gate(&[]).exits(0);
    assert_in_every_view(&repo, "1 blocker demoted to advisory");
}

#[test]
fn a_dismissed_blocker() {
    let world = World::new();
    let repo = world.criticised(&["code-review"], TESTED);
    repo.commit("cart.txt", "blocking code-review total\n");
    repo.gate(&[]).exits(1);
    repo.gate_json("dismiss --reason intended --yes", 0);
    repo.gate(&[]).exits(0);
    assert_in_every_view(&repo, "a person dismissed 1 blocker");
}

#[test]
fn a_skipped_gate() {
    let world = World::new();
    let repo = world.criticised(&["code-review", "design"], TESTED);
    repo.gate_json("skip --gate design --reason outage --yes", 0);
    repo.gate(&[]).exits(0);
    assert_in_every_view(&repo, "a person skipped design");
}

#[test]
fn a_landing_with_no_reviewer_or_no_test() {
    let reviewed = "gates: [code-review]\nreviewers: {code-review: {run: critic}}";
    let skipping =
        |what| format!("{reviewed}\n{TESTED}\npath_rules: [{{paths: ['*.py'], skip: [{what}]}}]");
    for (policy, remark) in [
        (format!("gates: [diff-check]\n{TESTED}"), "no reviewer looked at it"),
        (skipping("code-review"), "no reviewer looked at it"),
        (reviewed.to_owned(), "no test ran on it"),
        (skipping("test"), "no test ran on it"),
        (format!("{reviewed}\n{TESTED}"), ""),
    ] {
        let world = World::new();
        world.install_critic();
        let repo = world.change(&policy);
        for line in ["land topic", "status topic"] {
            assert_remark(&repo, line, remark);
        }
    }
}
