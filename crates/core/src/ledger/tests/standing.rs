//! What comes next for a ledger, after any sequence of requests.

use super::green::{fine, judge};
use super::properties::{for_all, play, scripts};
use super::*;
use crate::green::Obstacle;
use crate::next::{
    Conclusion, Facts, Goal, Job, Next, Outcome, RecordedStop, Standing, StopAt, next,
};

#[test]
fn only_a_reviewed_head_with_nothing_against_it_is_ready_or_lands() {
    let seen = std::cell::RefCell::new(BTreeSet::new());
    for_all(scripts(), |script| {
        play(script, |_, change, _| {
            if !change.state.is_open() {
                return;
            }
            let facts_for = |paths: &[&str]| {
                let mut around = fine();
                around.paths = paths.iter().map(|it| (*it).to_owned()).collect();
                Facts {
                    obstacles: judge(change, around).err().unwrap_or_default(),
                    ..Facts::default()
                }
            };
            let of = |facts: &Facts, goal: Goal| {
                let said = Conclusion::of(&next(change, facts, &goal), change, facts, &goal);
                assert!(!said.why.is_empty() && said.next.command.is_some(), "{said:?}");
                said
            };
            let facts = facts_for(&["a.rs"]);
            let plain = of(&facts, Goal::view()).standing;
            seen.borrow_mut().insert(plain);
            let is_reviewed = change.state == GatesClear
                && change.rules.digest == change.policy.digest
                && change.moved().is_none_or(|it| change.keeps_review(&it));
            assert!(plain != Standing::Ready || (is_reviewed && change.open_keys().is_empty()));
            assert_eq!(plain == Standing::NeedsYou, change.state == EscalateHuman);
            assert_eq!(of(&facts, Goal::default()).standing, plain, "`check` and `list` agree");
            for (runs, repair, batches) in (0..8).map(|n| (n & 1 > 0, n & 2 > 0, n & 4 > 0)) {
                let goal =
                    Goal { stop_at: StopAt::Merged, runs, repair, batches, ..Goal::default() };
                assert!(
                    next(change, &facts, &goal) != Next::Do(Job::Land) || plain == Standing::Ready
                );
            }

            if change.skips().any(|skip| skip.by.is_none()) {
                assert!(of(&facts_for(&["a.rs", "b.rs"]), Goal::view()).standing < Standing::Ready);
            }
            let with = |obstacle| Facts {
                obstacles: [facts.obstacles.clone(), vec![obstacle]].concat(),
                ..facts.clone()
            };
            let red = Facts {
                last_stop: Some(RecordedStop::CiFailed(vec!["build".into()])),
                ..facts.clone()
            };
            for against in [
                with(Obstacle::Conflict),
                with(Obstacle::Dependency(Dependency::Parent(change.change().clone()))),
                red,
            ] {
                assert!(of(&against, Goal::view()).standing < Standing::Ready);
                assert_ne!(of(&against, Goal::default()).outcome, Outcome::Green);
            }
        });
    });
    use Standing::{Blocked, NeedsYou, Ready, Unreviewed};
    assert_eq!(seen.into_inner(), [NeedsYou, Blocked, Unreviewed, Ready].into());
}
