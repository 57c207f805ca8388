//! `land --watch --repair` is killed at random moments, and started again.

use std::time::{Duration, Instant};

use super::{assert_landed_once, repairable};
use crate::land::branch;
use crate::support::{World, fraction, sized};

#[test]
fn a_submission_and_a_hold_outlast_every_kill() {
    let (mut whole, mut kills) = (Duration::ZERO, 0);
    for trial in 0.. {
        let world = World::new();
        let repo = repairable(&world);
        ["held", "moved"]
            .iter()
            .for_each(|it| branch(&repo, it, "main", &format!("{it}.txt"), "1"));
        repo.gate(&["submit", "topic", "held", "moved"]).exits(0);
        repo.gate(&["hold", "held"]).exits(0);
        repo.git(&["switch", "--quiet", "moved"]);
        repo.commit("moved.txt", "2");
        repo.git(&["switch", "--quiet", "main"]);
        for attempt in (1..=4).filter(|_| trial > 0) {
            let time = whole.mul_f64(fraction((trial, attempt)) / f64::from(attempt));
            assert!(repo.gate_killed_after(time, "land --watch --repair").is_none());
            kills += 1;
        }
        let started = Instant::now();
        repo.gate_json("land --watch --repair --wait=1ms", 5);
        whole = whole.max(started.elapsed());
        assert_landed_once(&repo);
        if kills >= sized(12, 500) {
            break;
        }
    }
}
