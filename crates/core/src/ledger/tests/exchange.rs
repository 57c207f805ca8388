//! Imports and clearances.

use super::*;

fn reviewed(policy: &str, findings: &[&str]) -> Change {
    let mut change = Change::new(policy);
    change.review(CODE, findings);
    change
}

/// Another clone's review of the same head.
fn elsewhere(change: &Change, id: &str, findings: &[&str]) -> Change {
    let mut other = change.cloned(id);
    other.review(CODE, findings);
    other
}

#[test]
fn a_fresh_clone_is_no_second_draw() {
    let mut first = reviewed(TWO_REVIEWERS, &["a.rs:f"]);
    first.repair("a.rs");
    first.review(CODE, &["a.rs:f"]);
    for has_started in [false, true] {
        let mut fresh = first.cloned("fresh");
        has_started.then(|| fresh.issue(CODE).unwrap());
        assert!(fresh.import(&[&first]));
        assert_eq!((fresh.state, fresh.spent_cycles), (Redesign, 1));
        assert_eq!(fresh.claim("a.rs:f", CODE).strikes, 2);
        assert!(!fresh.import(&[&first]));
    }
}

#[test]
fn a_clone_that_is_already_clear_takes_what_people_decided_in_a_clearance() {
    let mut first = reviewed(ONE_GATE, &[]);
    let mut clear = elsewhere(&first, "clear", &[]);
    assert!(!clear.take(&first.clearance().unwrap()));
    first.ask(|pending| pending.escalate("look at it")).unwrap();
    first.ask(|pending| pending.resume("it is fine", None)).unwrap();
    if first.state == Review {
        first.review(CODE, &[]);
    }
    assert!(clear.take(&first.clearance().unwrap()));
    assert_eq!(clear.clearance().unwrap().resumed.len(), 1);
}

#[test]
fn a_fresh_clone_at_another_head_has_moved() {
    let first = reviewed(ONE_GATE, &["a.rs:f"]);
    let mut fresh = first.cloned("fresh");
    fresh.edit("a.rs").import(&[&first]);
    assert_eq!((fresh.take_move(), fresh.spent_cycles), (MoveOutcome::Repair, 1));
}

#[test]
fn a_later_round_at_the_same_head_ends_no_permit_and_no_blocker() {
    let first = reviewed(ONE_GATE, &["a.rs:f"]);
    let mut fresh = first.cloned("fresh");
    fresh.import(&[&first]);
    let mut late = fresh.cloned("late");
    let token = late.issue(CODE).unwrap().token;
    assert!(!fresh.import(&[&late]));
    assert_eq!(fresh.state, Repair);

    let mut echo = late.cloned("echo");
    echo.import(&[&late]);
    late.import(&[&echo]);
    assert_eq!(late.permit(&token).unwrap().stage, Stage::Issued);
}

#[test]
fn a_blocker_imported_after_a_pass_is_for_the_next_round_to_close_once() {
    let mut change = reviewed(ONE_GATE, &[]);
    let other = elsewhere(&change, "other", &["a.rs:f"]);
    change.import(&[&other]);
    assert_eq!((change.state, change.round.number, &*change.open()), (Review, 2, "a.rs:f"));
    change.review(CODE, &[]);
    assert!(!change.import(&[&other]));
    assert!(change.is_clear());
}

#[test]
fn a_review_that_was_never_told_of_a_claim_does_not_close_it() {
    let mut change = reviewed(TWO_REVIEWERS, &[]);
    let token = change.submit("second", &[]);
    let mut other = change.cloned("other");
    other.review("second", &["a.rs:f"]);
    change.import(&[&other]);
    change.record(&token).unwrap();
    assert_eq!((change.state, change.round.number, &*change.open()), (Review, 2, "a.rs:f"));
}

#[test]
fn a_move_is_taken_up_when_the_fail_that_it_records_starts_a_round() {
    let mut change = reviewed(TWO_REVIEWERS, &[]);
    change.review("second", &[]);
    change.rebase().take_move();
    change.review(CODE, &[]);
    let other = elsewhere(&change, "other", &["a.rs:f"]);
    change.import(&[&other]);
    change.submit("second", &["c.rs:out-of-scope"]);
    assert_eq!(change.edit("a.rs").take_move(), MoveOutcome::NewRound);
    assert_eq!(change.head(), Some(&change.live.head));
}

#[test]
fn an_escalation_is_taken_once_and_not_passed_on() {
    let mut first = reviewed(ONE_GATE, &[]);
    let mut second = elsewhere(&first, "second", &[]);
    first.ask(|pending| pending.escalate("look at this")).unwrap();
    second.import(&[&first]);
    assert_eq!((second.state, second.shared_state().escalations), (EscalateHuman, vec![]));
    second.ask(|pending| pending.resume("it is fine", None)).unwrap();
    assert!(!second.import(&[&first]));
}

#[test]
fn a_clearance_clears_its_head_in_a_fresh_clone_under_the_same_policy_only() {
    let mut first = reviewed(ONE_GATE, &["a.rs:f"]);
    assert_eq!(first.clearance(), None);
    let mut fresh = first.cloned("fresh");
    fresh.import(&[&first]);
    first.repair("a.rs");
    first.review(CODE, &[]);
    let clearance = first.clearance().unwrap();
    fresh.live = first.live.clone();

    let mut stricter = fresh.clone();
    stricter.change_policy(TWO_REVIEWERS);
    assert!(!stricter.take(&clearance));
    assert!(fresh.take(&clearance) && fresh.is_clear());
    assert!(!fresh.take(&clearance));
}

#[test]
fn a_blocker_at_the_cleared_head_stands_unless_the_clearance_dismisses_it() {
    let mut change = reviewed(ONE_GATE, &["a.rs:f"]);
    let passes = ["one", "two"].map(|id| {
        let mut other = change.cloned(id);
        other.review(CODE, if id == "one" { &[] } else { &["b.rs:g"] });
        other.dismiss("b.rs:g").ok();
        other.clearance().unwrap()
    });
    assert_eq!(passes.each_ref().map(|pass| change.take(pass)), [true, true]);
    assert_eq!(passes.each_ref().map(|pass| change.take(pass)), [false, false]);
    assert_eq!((change.state, &*change.open()), (Repair, "a.rs:f"));

    let mut other = elsewhere(&change, "other", &["a.rs:f"]);
    other.dismiss("a.rs:f").unwrap();
    let clearance = other.clearance().unwrap();
    assert!(!change.take(&Clearance { dismissals: vec![], ..clearance.clone() }));
    assert!(change.take(&clearance) && change.is_clear());
}

#[test]
fn the_same_claim_about_another_head_hides_no_blocker_from_a_clearance() {
    let blocked = reviewed(ONE_GATE, &["a.rs:f"]);
    let clearance = elsewhere(&blocked, "lucky", &[]).clearance().unwrap();
    let mut later = blocked.cloned("later");
    later.edit("a.rs").review(CODE, &["a.rs:f"]);
    let mut fresh = blocked.cloned("fresh");
    fresh.import(&[&blocked, &later]);
    fresh.take(&clearance);
    assert_eq!((fresh.is_clear(), &*fresh.open()), (false, "a.rs:f"));
}

#[test]
fn a_clearances_waiver_undoes_no_requirement_for_that_head() {
    let mut lax = reviewed(WITH_SECURITY, &[]);
    lax.decide_security(false).unwrap();
    let mut strict = lax.cloned("strict");
    strict.decide_security(true).unwrap();
    strict.take(&lax.clearance().unwrap());
    assert_eq!((strict.state, &*strict.missing()), (Review, SECURITY));
}

#[test]
fn a_clearance_answers_a_design_cap_that_its_author_resumed() {
    let mut first = reviewed("gates: [code-review]\nmax_design_rounds: 1", &["a.rs:f"]);
    first.repair("a.rs");
    first.review(CODE, &["a.rs:f"]);
    first.design("a.rs:f", Fail).unwrap();
    let mut fresh = first.cloned("fresh");
    fresh.import(&[&first]);
    assert_eq!(fresh.state, EscalateHuman);
    first.ask(|pending| pending.resume("go on", None)).unwrap();
    first.dismiss("a.rs:f").unwrap();
    assert!(fresh.take(&first.clearance().unwrap()) && fresh.is_clear());
}

#[test]
fn no_token_travels() {
    let mut change = Change::new(ONE_GATE);
    let token = change.submit(CODE, &["a.rs:f"]);
    change.record(&token).unwrap();
    let standing = change.shared_state();
    change.dismiss("a.rs:f").unwrap();
    let sent = serde_json::to_string(&(standing, change.clearance().unwrap())).unwrap();
    assert!(!sent.contains(token.as_str()), "{sent}");
}
