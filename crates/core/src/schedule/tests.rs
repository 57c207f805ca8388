//! Pull requests on a forge that wants them up to date, under the real schedule with a fake clock.

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::ci::Ci;
use crate::id::PrNumber;
use crate::next::ForgeObstacle;

#[derive(Clone, Debug, Default)]
struct Pull {
    /// In seconds. With no `ci_time`, no check is ever reported.
    ci_time: Option<i64>,
    status_lag: i64,
    merge_lag: i64,
    /// How many had landed when it was last brought up to date.
    base: usize,
    pushed: i64,
    tested: Option<i64>,
    merged: Option<i64>,
    updates: usize,
    tests: usize,
}

/// Gives the second of each look.
fn night(pulls: &mut [Pull]) -> Vec<i64> {
    let at = |second| Timestamp::from_second(second).unwrap();
    let goal = Goal { runs: true, deadline: Some(at(4 * 3600)), ..Goal::view() };
    let limits = Limits { agents: 1, tests: 1, batch: 1, looks_together: true };
    let ids = (0..pulls.len()).map(|it| Some(ChangeId::Pr(PrNumber(it as u32))));
    let (mut schedule, mut looks, mut now) = (Schedule::new(ids, goal, limits, at(0)), vec![], 0);
    let next = |pull: &Pull, landed: usize, now: i64| {
        let held = |obstacle| Next::Wait(Until::Forge(obstacle));
        let pending = pull.ci_time.iter().map(|_| "build".to_owned()).collect();
        match (pull.merged, pull.tested) {
            (Some(at), _) if now < at => held(ForgeObstacle::Merging),
            (Some(_), _) => Next::Done,
            _ if pull.ci_time.is_none_or(|it| now < pull.pushed + it) => {
                Next::Wait(Until::Ci(Ci { pending, ..Ci::not_required() }))
            }
            _ if pull.base < landed => Next::Do(Job::UpdateBranch),
            (_, Some(at)) if now < at + pull.status_lag => {
                held(ForgeObstacle::Blocked(String::new()))
            }
            _ => Next::Do(Job::Land),
        }
    };
    while !schedule.is_over() {
        let starts = schedule.start(at(now), true);
        for start in &starts {
            looks.extend(matches!(start, Start::Look(_)).then_some(now));
            for &place in start.places() {
                let landed =
                    pulls.iter().filter(|it| it.merged.is_some_and(|at| at <= now)).count();
                let is_merging = pulls.iter().any(|it| it.merged.is_some_and(|at| now < at));
                let pull = &mut pulls[place];
                match (start, next(pull, landed, now)) {
                    (Start::Land(places), Next::Do(Job::Land)) if places[0] == place => {
                        assert!(!is_merging, "it is tested on a base that is about to move");
                        pull.tests += usize::from(pull.tested.is_none());
                        let is_seen = *pull.tested.get_or_insert(now) + pull.status_lag <= now;
                        pull.merged = is_seen.then_some(now + pull.merge_lag);
                    }
                    (Start::Finish(_) | Start::Land(_), Next::Do(Job::Land))
                    | (Start::Finish(_), _) => {
                        schedule.release(place);
                        continue;
                    }
                    (Start::Job { .. }, Next::Do(Job::UpdateBranch)) => {
                        (pull.base, pull.pushed, pull.tested) = (landed, now, None);
                        pull.updates += 1;
                    }
                    _ => {}
                }
                schedule.report(place, next(pull, landed, now), BTreeSet::new(), at(now));
            }
        }
        if starts.is_empty() {
            let wake = schedule.wake_at(at(now)).expect("the run hangs");
            now = (wake + Duration::from_millis(999)).as_second();
        }
    }
    looks
}

proptest! {
    #[test]
    fn each_pull_request_is_updated_once_and_tested_once(
        times in vec((proptest::option::weighted(0.9, 0..600i64), 0..20i64, 0..20i64), 1..9),
    ) {
        let pull = |(ci_time, status_lag, merge_lag)| Pull { ci_time, status_lag, merge_lag, ..Pull::default() };
        let mut pulls: Vec<_> = times.into_iter().map(pull).collect();
        night(&mut pulls);
        for pull in &pulls {
            assert_eq!(pull.merged.is_some(), pull.ci_time.is_some(), "{pulls:#?}");
            assert!(pull.updates <= 1 && pull.tests <= 1, "{pulls:#?}");
        }
    }
}

#[test]
fn twenty_that_wait_cost_at_most_seven_looks_in_any_minute() {
    let looks = night(&mut vec![Pull::default(); 20]);
    assert!(looks.len() > 400 && looks.windows(8).all(|it| it[7] - it[0] > 60), "{looks:?}");
}

#[test]
fn one_whose_checks_hang_holds_the_others_up_for_an_hour() {
    let pull = |ci_time, pushed| Pull { ci_time: Some(ci_time), pushed, ..Pull::default() };
    let mut pulls = [pull(0, 0), pull(86_400, -86_400), pull(0, 0)];
    night(&mut pulls);
    assert!(pulls[1].merged.is_none() && (3600..3700).contains(&pulls[2].merged.unwrap()));
}
