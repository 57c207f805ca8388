//! Which gates are required, and what a change of policy does to them.

use super::*;

const OTHER_REVIEWER: &str = "gates: [code-review]\nreviewers: {code-review: {run: other}}\n";

#[test]
fn exactly_the_policys_gates_are_required_and_each_records_once() {
    let mut change = Change::new(TWO_REVIEWERS);
    refused(change.issue(SECURITY), "not-owed");
    let token = change.submit(CODE, &[]);
    change.record(&token).unwrap();
    assert_eq!((change.state, &*change.missing()), (Review, "second"));
    refused(change.record(&token), "permit-spent");
    assert!(refused(change.issue(CODE), "not-owed").hint.ends_with("owed: second"));
    change.review("second", &[]);
    assert!(change.is_clear());
}

#[test]
fn claims_count_only_while_their_gate_is_in_the_policy() {
    let mut change = Change::new(TWO_REVIEWERS);
    change.review(CODE, &[]);
    change.review("second", &["a.rs:f"]);
    change.change_policy(ONE_GATE);
    assert_eq!((change.state, &*change.open()), (GatesClear, ""));
    change.change_policy(TWO_REVIEWERS);
    assert_eq!((change.state, &*change.open()), (Repair, "a.rs:f"));
}

#[test]
fn a_gate_that_joins_the_policy_must_record() {
    let mut change = Change::new(ONE_GATE);
    change.review(CODE, &[]);
    change.change_policy(TWO_REVIEWERS);
    assert_eq!((change.state, &*change.missing()), (Review, "second"));
}

#[test]
fn a_new_definition_voids_a_pass_and_a_permit() {
    let mut change = Change::new(ONE_GATE);
    change.review(CODE, &[]);
    change.change_policy(OTHER_REVIEWER);
    assert_eq!((change.state, change.scope(&gate(CODE))), (Review, Scope::FullAuthority));
    let token = change.submit(CODE, &[]);
    change.change_policy(ONE_GATE);
    refused(change.record(&token), "permit-spent");
}

#[test]
fn a_new_definition_is_no_second_draw_and_no_dismissal_stands_in_for_its_review() {
    let mut change = Change::new(ONE_GATE);
    change.submit(CODE, &["a.rs:f"]);
    change.change_policy(OTHER_REVIEWER);
    assert_eq!((change.state, &*change.open()), (Repair, "a.rs:f"));
    change.dismiss("a.rs:f").unwrap();
    assert_eq!((change.state, &*change.missing()), (Review, CODE));
}

#[test]
fn a_change_of_policy_runs_blocking_tools_again() {
    let mut change = Change::new(WITH_TOOL);
    change.review(TOOL, &["a.rs:secret"]);
    change.ask(PendingEvents::cut_short).unwrap();
    change.change_policy(&format!("{WITH_TOOL}diff_check_allow: [a.rs]"));
    assert_eq!((change.state, change.round.number, change.spent_cycles), (Review, 2, 0));
}

#[test]
fn security_review_is_required_until_it_is_waived() {
    let mut change = Change::new(WITH_SECURITY);
    change.review(CODE, &[]);
    assert_eq!((&*change.missing(), change.security_status()), (SECURITY, SecurityStatus::Missing));
    change.decide_security(false).unwrap();
    assert_eq!((change.state, change.security_status()), (GatesClear, SecurityStatus::NotRequired));
}

#[test]
fn a_waiver_waives_no_other_gate() {
    let mut change = Change::new(WITH_SECURITY);
    change.decide_security(false).unwrap();
    assert_eq!((change.state, &*change.missing()), (Review, CODE));
}

#[test]
fn a_waiver_is_for_this_rounds_head_and_base() {
    let mut change = Change::new(WITH_SECURITY);
    change.review(CODE, &[]);
    change.live.base = "release".parse().unwrap();
    let refusal = refused(change.decide_security(false), "wrong-head");
    assert_eq!(refusal.message, "round 1 reviews against main, not release");
    change.live.base = "main".parse().unwrap();
    let reviewed = change.live.clone();
    refused(change.rebase().decide_security(false), "wrong-head");

    change.live = reviewed;
    change.decide_security(false).unwrap();
    change.edit("a.rs").take_move();
    assert_eq!(change.missing(), "code-review, security-review");
}

#[test]
fn no_waiver_undoes_a_requirement_or_a_permit() {
    for decisions in [[true, false], [false, true]] {
        let mut change = Change::new(WITH_SECURITY);
        decisions.into_iter().for_each(|required| change.decide_security(required).unwrap());
        assert_eq!(change.security_status(), SecurityStatus::Required);
    }
    let mut change = Change::new(WITH_SECURITY);
    let token = change.issue(SECURITY).unwrap().token;
    change.ask(|pending| pending.cancel_permit(&token, "it crashed")).unwrap();
    change.decide_security(false).unwrap();
    assert_eq!(change.security_status(), SecurityStatus::Required);
}

#[test]
fn security_review_is_required_while_it_holds_a_claim() {
    let mut change = Change::new(WITH_SECURITY);
    change.review(CODE, &[]);
    change.review(SECURITY, &["a.rs:f"]);
    change.repair("a.rs");
    change.decide_security(false).unwrap();
    change.review(CODE, &[]);
    assert_eq!((change.state, &*change.missing()), (Review, SECURITY));
}

#[test]
fn a_change_of_policy_voids_a_waiver_but_no_requirement() {
    for (required, after) in [(false, SecurityStatus::Missing), (true, SecurityStatus::Required)] {
        let mut change = Change::new(WITH_SECURITY);
        change.decide_security(required).unwrap();
        change.review(CODE, &[]);
        change.change_policy(&format!("{WITH_SECURITY}security_required_when: [auth]"));
        assert_eq!((change.state, change.security_status()), (Review, after));
    }
}
