//! Ledgers that were written before `diff-check` always ran, under a policy that does not list it.

use super::*;

fn upgraded(mut change: Change, yaml: &str) -> Change {
    change.follow(Policy::parse(yaml.as_bytes()).unwrap());
    change
}

fn cleared(yaml: &str) -> Change {
    let mut change = Change::new(yaml);
    change.review(CODE, &[]);
    change
}

#[test]
fn a_clear_change_owes_only_diff_check() {
    let mut change = upgraded(cleared(ONE_GATE), ONE_GATE);
    assert_eq!((change.state, change.missing()), (Review, TOOL.to_owned()));
    change.review(TOOL, &[]);
    assert!(change.is_clear());
}

#[test]
fn a_verdict_that_was_typed_in_stands() {
    let yaml = "gates: [code-review]\nreviewers: {code-review: {run: critic}}";
    let change = cleared(yaml);
    assert!(change.records[0].usage.typed_in);
    assert_eq!(upgraded(change, yaml).missing(), TOOL);
}

#[test]
fn a_clearance_counts_for_the_reviews_that_it_holds() {
    let clear = cleared(ONE_GATE);
    let mut other = upgraded(clear.cloned("other"), ONE_GATE);
    assert!(other.take(&clear.clearance().unwrap()));
    assert_eq!((other.state, other.missing()), (Review, TOOL.to_owned()));
}

#[test]
fn a_rebase_keeps_its_review() {
    let mut change = upgraded(cleared(KEEPING), KEEPING);
    let reviewed = change.live.clone();
    change.rebase();
    assert_eq!(change.take_move(), MoveOutcome::NoNewRound(NoNewRound::NotNow));
    let rebased = std::mem::replace(&mut change.live, reviewed);
    change.review(TOOL, &[]);
    change.live = rebased;
    assert_eq!(change.take_move(), MoveOutcome::Kept);
}
