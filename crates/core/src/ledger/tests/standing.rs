//! What `git gate list` says of a ledger, after any sequence of requests.

use super::change::object;
use super::properties::{for_all, play, scripts};
use super::*;
use crate::standing::{self, Compared, Live, Standing, Stop};

#[test]
fn only_a_reviewed_head_with_nothing_against_it_is_ready() {
    let seen = std::cell::RefCell::new(BTreeSet::new());
    let (tree, conflicts) = (object(1), ["a.rs".to_owned()]);
    let (skipped, renamed) = (["a.rs".to_owned()], ["a.rs".to_owned(), "b.rs".to_owned()]);
    for_all(scripts(), |script| {
        play(script, |_, change, _| {
            if !change.state.is_open() {
                return;
            }
            let moved = change.moved();
            let (policy, head) = (&change.policy, &change.live.head);
            let live = Compared {
                policy,
                head,
                moved: moved.as_ref(),
                tree: Ok(&tree),
                held: &[],
                paths: &skipped,
                has_stale_waiver: false,
            };
            let of = |live, stop, running| {
                let it = standing::decide(change, Live::Compared(live), stop, running);
                assert!(
                    !it.reason.is_empty()
                        && it.next.is_some() != (it.standing == Standing::Running)
                );
                it.standing
            };
            let plain = of(live, None, false);
            seen.borrow_mut().insert(plain);
            let is_kept = moved.as_ref().is_some_and(|it| change.keeps_review(it));
            let is_reviewed = change.state == GatesClear
                && change.rules.digest == policy.digest
                && (moved.is_none() || is_kept);
            assert!(plain != Standing::Ready || (is_reviewed && change.open_keys().is_empty()));
            assert_eq!(plain == Standing::NeedsYou, change.state == EscalateHuman);

            if change.skips().any(|skip| skip.by.is_none()) {
                assert!(of(Compared { paths: &renamed, ..live }, None, false) < Standing::Ready);
                let mut around = super::green::fine();
                around.paths = renamed.to_vec();
                assert!(super::green::judge(change, around).is_err());
            }

            let red = Stop::CiFailed(vec!["build".to_owned()]);
            let parent = [Held::Parent(change.change().clone())];
            assert!(
                of(Compared { tree: Err(&conflicts), ..live }, None, false) <= Standing::Blocked
            );
            assert!(of(live, Some(&red), false) <= Standing::Blocked);
            assert!(of(Compared { held: &parent, ..live }, None, false) < Standing::Ready);
            assert!(of(Compared { has_stale_waiver: true, ..live }, None, false) < Standing::Ready);
            assert!(of(live, None, true) <= Standing::Running);
        });
    });
    use Standing::{Blocked, NeedsYou, Ready, Unreviewed, Waiting};
    assert_eq!(seen.into_inner(), [NeedsYou, Blocked, Waiting, Unreviewed, Ready].into());
}
