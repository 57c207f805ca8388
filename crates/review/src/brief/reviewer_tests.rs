//! The tests that have proven a blocker, as a brief shows them.

use git_gate_core::id::GateName;
use git_gate_core::key::Key;
use git_gate_core::ledger::{Ledger, ProvenTest, TestOutcome};
use git_gate_core::text;

use super::quote;

/// For a reviewer: what each test of this key did on the head. It holds no test of this round.
pub(super) fn for_reviewer(ledger: &Ledger, key: &Key, gate: &GateName) -> String {
    let is_earlier = |test: &&ProvenTest| !ledger.is_from_this_round(test);
    let one = |test: &ProvenTest| {
        let run = ledger.head().and_then(|head| ledger.test_run(&test.reproduction, head));
        let state = match run.map(|run| run.outcome) {
            Some(TestOutcome::Passed) => "It passes on this head.",
            Some(TestOutcome::Failed) => "It fails on this head, which keeps the blocker open.",
            Some(TestOutcome::NotRun) => "It could not be run, which keeps the blocker open.",
            None => "The blocker stays open until it passes.",
        };
        let (path, raised_on) = (text::line(&test.reproduction.path), test.raised_on.short());
        format!("The test `{path}` of {} proved this on {raised_on}. {state}\n", test.gate)
            + &file_and_output(ledger, test)
    };
    ledger
        .proven_tests()
        .filter(|test| test.is_for(key, gate))
        .filter(is_earlier)
        .map(one)
        .collect()
}

/// For the implementer: the tests that the repair must pass.
pub(super) fn for_implementer(ledger: &Ledger, key: &Key) -> String {
    let one = |test: &ProvenTest| {
        format!(
            "This blocker closes only when the test below passes. Add it to the change as `{}`, \
             to keep as a regression test. The gate runs its own copy, so editing yours changes \
             nothing. If the test is wrong, say why in your report.\n{}",
            text::line(&test.reproduction.path),
            file_and_output(ledger, test)
        )
    };
    ledger.proven_tests().filter(|test| test.key() == key).map(one).collect()
}

fn file_and_output(ledger: &Ledger, test: &ProvenTest) -> String {
    let run = ledger.last_test_run(&test.reproduction).filter(|run| !run.output.is_empty());
    let output = run.map(|run| format!("Its output:\n{}\n", quote(&run.output)));
    format!("{}\n{}", quote(&test.reproduction.content), output.unwrap_or_default())
}
