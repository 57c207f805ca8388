//! A FAIL that came in no valid result.

use super::change::FILES;
use super::*;

const KEPT: &str = "code-review:invalid-fail";

fn failed() -> Change {
    let mut change = Change::new(ONE_GATE);
    change.fail_invalidly(CODE, &["a.rs:f", "b.rs:g"]).unwrap();
    assert_eq!((change.state, &*change.open(), &*change.missing()), (Review, KEPT, CODE));
    change
}

#[test]
fn its_correction_keeps_every_blocker_and_takes_its_place() {
    let mut change = failed();
    change.rebase().take_move();
    change.fail_invalidly(CODE, &["c.rs:another"]).unwrap();
    let token = change.issue(CODE).unwrap().token;
    for said in [&[][..], &["a.rs:f"], &["a.rs:f", "b.rs:g advisory"]] {
        refused(change.complete(&token, result(CODE, said)), "bad-result");
    }
    change.review(CODE, &["a.rs:f", "b.rs:g"]);
    assert_eq!((change.state, &*change.open()), (Repair, "a.rs:f, b.rs:g"));
}

#[test]
fn no_skip_clearance_or_other_ledger_sheds_it() {
    let mut change = failed();
    let target = change.live.clone();
    refused(change.ask(|pending| pending.skip(&gate(CODE), &target, "again")), "cannot-skip");

    let mut next = change.cloned("next");
    next.import(&[&change]);
    let token = next.issue(CODE).unwrap().token;
    refused(next.complete(&token, result(CODE, &[])), "bad-result");

    let mut lucky = change.cloned("lucky");
    lucky.review(CODE, &[]);
    change.take(&lucky.clearance().unwrap());
    assert_eq!(change.open(), KEPT);
}

#[test]
fn after_an_edit_a_review_may_close_it() {
    let mut change = failed();
    change.edit("a.rs").take_move();
    assert_eq!(change.open(), KEPT);
    change.review(CODE, &[]);
    assert!(change.is_clear());
}

#[test]
fn a_person_dismisses_one_and_not_the_next() {
    let mut change = failed();
    change.dismiss(KEPT).unwrap();
    change.fail_invalidly(CODE, &[]).unwrap();
    assert_eq!(change.open(), KEPT);
    change.dismiss(KEPT).unwrap();
    change.review(CODE, &[]);
    change.rebase().take_move();
    assert_eq!(change.open(), "");
}

#[test]
fn its_keys_stay_in_this_clone() {
    let shared = failed().shared(&Default::default());
    assert!(!serde_json::to_string(&shared).unwrap().contains("a.rs"));
}

proptest::proptest! {
    #[test]
    fn it_is_owed_under_any_name_until_a_file_that_it_blocks_on_is_edited(
        named in proptest::sample::subsequence(&["a.rs:f", "b.rs:g", "gone.rs:h"], 0..=3),
        steps in proptest::collection::vec(0..5usize, 1..6),
    ) {
        let mut change = Change::new(ONE_GATE);
        change.fail_invalidly(CODE, &named).unwrap();
        let names_no_file = named.is_empty() || named.contains(&"gone.rs:h");
        let mut is_owed = true;
        for (n, step) in steps.into_iter().enumerate() {
            if let Some(file) = FILES.get(step) {
                change.edit(file).take_move();
                is_owed &= !names_no_file && !named.iter().any(|key| key.starts_with(file));
            } else {
                let old = change.clone();
                change = old.cloned(&format!("next-{n}"));
                change.ask(|pending| pending.carry_on(&old, &Default::default())).unwrap();
                change.rebase().take_move();
            }
            assert_eq!(change.owed_correction(&gate(CODE)).is_some(), is_owed);
        }
        let token = change.issue(CODE).unwrap().token;
        assert_eq!(change.complete(&token, result(CODE, &[])).is_err(), is_owed);
    }
}
