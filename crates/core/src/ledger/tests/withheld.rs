//! What goes to a remote, and what another clone makes of it.

use proptest::prelude::*;

use super::properties::{for_all, play, scripts};
use super::*;

fn all_pushed(change: &Change) -> Shared {
    let commits = change.commits_to_share().into_iter().cloned().collect();
    change.shared(&Pushed { commits, ..Pushed::default() })
}

fn receive(change: &mut Change, shared: Shared) {
    change.ask(|pending| pending.import(&[shared.standing])).unwrap();
    shared.clearance.iter().for_each(|clearance| _ = change.take(clearance));
}

#[test]
fn every_blocker_goes_and_nothing_that_is_secret_or_unpushed() {
    for_all((scripts(), any::<bool>()), |(script, is_pushed)| {
        play(script, |_, change, _| {
            let shared =
                if is_pushed { all_pushed(change) } else { change.shared(&Pushed::default()) };
            let sent = serde_json::to_string(&shared).unwrap();
            for key in change.security_keys() {
                assert!(!sent.contains(key.as_str()), "{key} is in {sent}");
            }
            assert!(!sent.contains("security-review says") && !sent.contains("diff-check says"));
            assert!(is_pushed || !(sent.contains(".rs") || sent.contains("says so")), "{sent}");
            assert!(shared.clearance.iter().all(Clearance::is_clear));
            let mut fresh = change.cloned("fresh");
            fresh.ask(|pending| pending.import(&[shared.standing])).unwrap();
            assert_eq!(fresh.blockers().count(), change.blockers().count());
        });
    });
}

#[test]
fn a_dismissal_of_a_withheld_blocker_counts_whichever_clone_found_it() {
    let mut finder = Change::new(WITH_SECURITY);
    finder.review(CODE, &[]);
    finder.review(SECURITY, &["a.rs:bypass high"]);
    let (mut reader, mut signer) = (finder.cloned("reader"), finder.cloned("signer"));
    receive(&mut reader, all_pushed(&finder));
    assert_eq!(reader.state, Repair);

    receive(&mut signer, all_pushed(&finder));
    signer.dismiss(&signer.open()).unwrap();
    signer.review(CODE, &[]);
    signer.review(SECURITY, &[]);
    let mut dismisser = finder.clone();
    dismisser.dismiss("a.rs:bypass").unwrap();
    for (change, cleared) in [(&mut reader, &dismisser), (&mut finder, &signer)] {
        receive(change, all_pushed(cleared));
        assert!(change.is_clear(), "{}", change.open());
    }
}

#[test]
fn the_text_follows_once_the_head_is_pushed() {
    let mut author = Change::new(ONE_GATE);
    author.review(CODE, &["a.rs:f"]);
    let mut other = author.cloned("other");
    let unpushed = author.shared(&Pushed::default());
    receive(&mut other, unpushed.clone());
    assert!(other.open().starts_with("withheld:"));
    for shared in [all_pushed(&author), unpushed] {
        receive(&mut other, shared);
    }
    assert_eq!(other.claim("a.rs:f", CODE).findings[0].explanation, "code-review says so");
    assert_eq!((other.state, &*other.open()), (Repair, "a.rs:f"));
}
