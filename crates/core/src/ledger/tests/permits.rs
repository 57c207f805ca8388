//! A permit's stages.

use super::change::{citing_ci, object};
use super::*;
use crate::ci::CiAttempt;
use crate::formats::CiEvidence;
use crate::id::RunId;

fn run(name: &str) -> RunId {
    name.parse().unwrap()
}

fn cancel(change: &mut Change, token: &Token) -> crate::Result<()> {
    change.ask(|pending| pending.cancel_permit(token, "it crashed"))
}

fn submit_citing_ci(change: &mut Change, findings: &[&str]) -> Token {
    let token = change.issue(CODE).unwrap().token;
    let result = citing_ci(result(CODE, findings), &change.live.head);
    change.complete(&token, result).unwrap();
    token
}

fn record_with_ci(change: &mut Change, token: &Token, conclusion: &str) -> crate::Result<Record> {
    let (name, conclusion) = ("build".to_owned(), Some(conclusion.to_owned()));
    let attempt = CiAttempt { name, order: 1, conclusion, ..CiAttempt::default() };
    let evidence = CiEvidence::of(&change.live.head, &[attempt]);
    change.ask(|pending| pending.record_gate(token, Some(&evidence)))
}

#[test]
fn the_first_permit_binds_round_one_and_another_head_is_refused() {
    let mut change = Change::new(TWO_REVIEWERS);
    assert_eq!(change.head(), None);
    change.rebase().issue(CODE).unwrap();
    let head = change.live.head.clone();
    assert_eq!((change.round.number, change.head()), (1, Some(&head)));
    let refusal = refused(change.rebase().issue("second"), "wrong-head");
    assert!(refusal.hint.contains(&format!("git gate worktree add 12 --head {head}")));
}

#[test]
fn a_permit_is_issued_only_in_its_state() {
    let mut change = Change::new(ONE_GATE);
    let fresh = change.token();
    refused(change.ask(|pending| pending.issue_design_permit(None, fresh)), "wrong-state");
    change.review(CODE, &["a.rs:f"]);
    let refusal = refused(change.issue(CODE), "wrong-state");
    assert!(refusal.message.contains("is in repair"), "{refusal}");
    assert_eq!(refusal.hint, "commit a repair, then run: git gate 12");
}

#[test]
fn asking_again_gives_the_same_unstarted_token() {
    let mut change = Change::new(ONE_GATE);
    let Issued { token, reused } = change.issue(CODE).unwrap();
    assert!(!reused);
    assert_eq!(change.issue(CODE).unwrap(), Issued { token, reused: true });
    assert_eq!(change.written, []);
}

#[test]
fn a_result_for_another_gate_or_head_leaves_the_permit_usable() {
    let mut change = Change::new(TWO_REVIEWERS);
    let token = change.issue(CODE).unwrap().token;
    refused(change.complete(&token, result("second", &[])), "wrong-gate");
    refused(change.complete(&token, citing_ci(result(CODE, &[]), &object(99))), "wrong-head");
    refused(change.complete(&"guess".parse().unwrap(), result(CODE, &[])), "unknown-permit");
    assert!(!change.complete(&token, result(CODE, &[])).unwrap().already);
}

#[test]
fn the_same_result_gives_the_same_receipt_and_another_is_refused() {
    let mut change = Change::new(ONE_GATE);
    let token = change.issue(CODE).unwrap().token;
    let receipt = change.complete(&token, result(CODE, &["a.rs:f"])).unwrap().receipt;
    for is_recorded in [false, true] {
        let again = change.complete(&token, result(CODE, &["a.rs:f"])).unwrap();
        assert_eq!(again, Completed { receipt: receipt.clone(), already: true });
        refused(change.complete(&token, result(CODE, &[])), "other-result");
        assert_eq!(change.record(&token).is_err(), is_recorded);
    }
}

#[test]
fn a_started_permit_is_its_runs_alone_and_blocks_its_gate() {
    for (runner, way_on) in [(Runner::Local, "git gate 12"), (Runner::Api, "--run-id first")] {
        let mut change = Change::new(ONE_GATE);
        let token = change.issue(CODE).unwrap().token;
        let start =
            |pending: &mut PendingEvents| pending.start_permit(&token, &run("first"), runner);
        change.ask(start).unwrap();
        refused(change.ask(start), "permit-started");
        assert!(refused(change.issue(CODE), "permit-started").hint.ends_with(way_on));
        refused(change.complete(&token, result(CODE, &[])), "permit-started");
        let mut complete = |by| {
            let (by, result) = (run(by), result(CODE, &[]));
            change
                .ask(|pending| pending.complete_permit(&token, Some(&by), result, Usage::default()))
        };
        refused(complete("second"), "permit-started");
        complete("first").unwrap();
    }
}

#[test]
fn no_pass_is_inferred_from_a_permit_without_a_result() {
    let mut change = Change::new(ONE_GATE);
    let token = change.issue(CODE).unwrap().token;
    refused(change.record(&token), "permit-not-completed");
    change.ask(|pending| pending.start_permit(&token, &run("first"), Runner::Api)).unwrap();
    refused(change.record(&token), "permit-started");
    cancel(&mut change, &token).unwrap();
    refused(change.record(&token), "permit-spent");
    refused(change.complete(&token, result(CODE, &[])), "permit-spent");
    assert_ne!(change.issue(CODE).unwrap().token, token);
}

#[test]
fn a_completed_permit_is_neither_cancelled_nor_replaced() {
    for findings in [&[][..], &["a.rs:f"]] {
        let mut change = Change::new(ONE_GATE);
        let token = change.submit(CODE, findings);
        assert!(refused(cancel(&mut change, &token), "permit-completed").hint.contains("record"));
        refused(change.issue(CODE), "permit-completed");
    }
}

#[test]
fn a_completed_fail_is_recorded_before_a_move() {
    let mut change = Change::new(TWO_REVIEWERS);
    change.submit(CODE, &["a.rs:f"]);
    let moved = change.edit("b.rs").moved().unwrap();
    refused(change.ask(|pending| pending.rebind(&moved, "why not")), "wrong-state");
    assert_eq!(change.take_move(), MoveOutcome::NoNewRound(NoNewRound::BlockersUntouched));
    assert_eq!((change.state, &*change.open()), (Repair, "a.rs:f"));
}

#[test]
fn a_new_round_supersedes_unspent_permits() {
    let mut change = Change::new(TWO_REVIEWERS);
    let tokens = [change.submit(CODE, &[]), change.issue("second").unwrap().token];
    change.rebase().take_move();
    for token in tokens {
        assert_eq!(change.permit(&token).unwrap().stage, Stage::Superseded);
        refused(change.record(&token), "permit-spent");
    }
}

#[test]
fn a_pass_that_cites_ci_is_recorded_only_with_proof_and_can_be_withdrawn() {
    let mut change = Change::new(ONE_GATE);
    let token = submit_citing_ci(&mut change, &[]);
    refused(change.record(&token), "ci-evidence-missing");
    let refusal = refused(record_with_ci(&mut change, &token, "failure"), "ci-claim-unproven");
    assert!(refusal.hint.contains("cancel-permit 12"));
    cancel(&mut change, &token).unwrap();
    let token = submit_citing_ci(&mut change, &[]);
    record_with_ci(&mut change, &token, "success").unwrap();
    assert!(change.is_clear());
}

#[test]
fn a_fail_that_ci_contradicts_is_recorded_with_nothing_demoted() {
    let mut change = Change::new(ONE_GATE);
    change.review(CODE, &["a.rs:f"]);
    change.repair("a.rs");
    let token = submit_citing_ci(&mut change, &["c.rs:out-of-scope"]);
    refused(cancel(&mut change, &token), "permit-completed");
    assert_eq!(record_with_ci(&mut change, &token, "failure").unwrap().effective_verdict, Fail);
}

#[test]
fn a_dismissal_does_not_turn_an_unproven_fail_into_a_pass() {
    let mut change = Change::new(ONE_GATE);
    change.review(CODE, &["a.rs:f"]);
    change.dismiss("a.rs:f").unwrap();
    change.rebase().take_move();
    let token = submit_citing_ci(&mut change, &["a.rs:f"]);
    change.ask(PendingEvents::record_submitted_failures).unwrap();
    refused(record_with_ci(&mut change, &token, "failure"), "ci-claim-unproven");
    assert_eq!(change.state, Review);
    cancel(&mut change, &token).unwrap();
}

#[test]
fn the_callers_word_cannot_overrule_a_design_result() {
    let mut change = Change::new(ONE_GATE);
    change.review(CODE, &["a.rs:f"]);
    change.repair("a.rs");
    change.review(CODE, &["a.rs:f"]);
    let fresh = change.token();
    let token = change.ask(|pending| pending.issue_design_permit(None, fresh)).unwrap().token;
    change.complete(&token, result("design-review", &["a.rs:f"])).unwrap();
    let way_on = "git gate ledger redesign 12 --key a.rs:f --verdict FAIL";
    assert_eq!(refused(change.design("a.rs:f", Pass), "other-result").hint, way_on);
    assert_eq!(refused(change.record(&token), "permit-completed").hint, way_on);
    change.design("a.rs:f", Fail).unwrap();
    assert_eq!((change.state, &change.designs[0].token), (Redesign, &Some(token)));
}
