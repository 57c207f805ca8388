//! Runs that are killed at random moments of review, repair, verification and merge.

use std::time::Instant;

use super::{assert_landed_once, repairable};
use crate::support::{World, fraction, sized};

const RUN: &str = "run topic --repair --merge";

#[test]
fn the_next_run_recovers_and_nothing_recorded_is_lost() {
    let whole = {
        let world = World::new();
        let (repo, started) = (repairable(&world), Instant::now());
        repo.gate_json(RUN, 0);
        assert_landed_once(&repo);
        started.elapsed()
    };

    let mut kills = 0;
    for trial in 0.. {
        if kills >= sized(24, 1000) {
            break;
        }
        let world = World::new();
        let repo = repairable(&world);
        let mut recorded = Vec::new();
        // Each run goes on from the last, so later ones have less to do.
        for attempt in 1..=4 {
            let time = whole.mul_f64(fraction((trial, attempt)) / f64::from(attempt));
            match repo.gate_killed_after(time, RUN) {
                Some(ended) => drop(ended.exits(0)),
                None => kills += 1,
            }
            let events = repo.events("topic");
            assert!(events.starts_with(&recorded), "trial {trial}: {recorded:?} became {events:?}");
            recorded = events;
        }
        repo.gate_json(RUN, 0);
        assert!(repo.events("topic").starts_with(&recorded));
        assert_landed_once(&repo);

        repo.gate(&["gc"]).exits(0);
        assert_eq!(repo.git(&["worktree", "list"]).lines().count(), 1, "trial {trial}");
        repo.git(&["fsck", "--no-dangling"]);
    }
}
