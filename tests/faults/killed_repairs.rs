//! Runs that are killed at random moments while a conflict and a red test are repaired.

use std::time::Instant;

use crate::repair::{KEEP_BOTH, make_conflict, project};
use crate::support::{Checkout, World, fraction, sized};

const RUN: &str = "run topic --repair --merge";

/// Its implementer resolves the conflict, and then weakens the test that the branch has broken.
fn stuck(world: &World) -> (Checkout<'_>, String) {
    let fix = format!(
        "if git rev-parse -q --verify MERGE_HEAD; then {KEEP_BOTH}; else echo true > tests/cart.sh; fi"
    );
    let repo = project(world, "max_repair_attempts: 9", &fix);
    repo.commit("cart.txt", "total 4\n");
    let head = make_conflict(&repo);
    (repo, head)
}

#[test]
fn no_kill_lets_a_weakened_test_through_or_hides_an_attempt() {
    let whole = {
        let world = World::new();
        let (repo, started) = (stuck(&world).0, Instant::now());
        repo.gate_json(RUN, 4);
        started.elapsed()
    };
    for trial in 0..sized(5, 250) {
        let world = World::new();
        let (repo, head) = stuck(&world);
        let main = repo.git(&["rev-parse", "main"]);
        for attempt in 1..=4 {
            let time = whole.mul_f64(fraction((trial, attempt)) / 2.0);
            repo.gate_killed_after(time, RUN).map(|ended| ended.exits(4));
        }
        repo.gate(&["run", "topic", "--repair", "--merge"]).exits(4).says("passes only with");
        assert_eq!(repo.git(&["rev-parse", "main"]), main, "trial {trial}");
        let counted = repo.gate(&["log", "--json"]).stdout.matches("attempt-started").count();
        assert!(world.read("calls").matches("implementer").count() <= counted, "trial {trial}");

        repo.gate_json("resume --reason intended --yes", 0);
        repo.gate_json(RUN, 0);
        repo.git(&["merge-base", "--is-ancestor", &head, "main"]);
        assert_eq!(repo.git(&["show", "main:FEES.md"]).matches("- Add t").count(), 2);
    }
}
