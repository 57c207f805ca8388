//! Syncs that are killed at random moments.

use std::time::Instant;

use serde_json::json;

use super::{clone, refs, status, with_origin};
use crate::support::{World, fraction, sized};

#[test]
fn a_sync_that_is_killed_loses_no_blocker_or_spent_cycle() {
    let (rounds, tries) = sized((3, 2), (30, 4));
    let world = World::new();
    let repo = with_origin(&world);
    repo.start_feature("max_repair_cycles: 99");
    repo.commit("Cart.txt", "BUG\n");
    repo.push();
    let (writer, reader) = (clone(&world, "writer"), clone(&world, "reader"));
    writer.gate(&[]).exits(1);
    let started = Instant::now();
    writer.gate(&["sync"]).exits(0);
    let whole = started.elapsed();

    let mut killed = 0;
    for round in 1..=rounds {
        world.set_env("SYMBOL", format!("defect{round}"));
        writer.commit("Cart.txt", format!("BUG {round}\n"));
        writer.gate(&[]).exits(1);
        for (side, clone) in [&writer, &reader].into_iter().enumerate() {
            for attempt in 0..tries {
                let time = whole.mul_f64(fraction((round, side, attempt)));
                match clone.gate_killed_after(time, "sync") {
                    Some(ended) => drop(ended.exits(0)),
                    None => killed += 1,
                }
            }
            clone.gate(&["sync"]).exits(0);
            let status = status(clone);
            let blocker = json!(format!("cart.txt:defect{round}"));
            assert!(status["open_blocking"].as_array().unwrap().contains(&blocker), "{status}");
            assert_eq!(
                (&status["fix_cycles"], &status["state"]),
                (&json!(round), &json!("repair"))
            );
        }
    }
    assert!(killed > 0);
    assert_eq!(refs(&world).len(), 1);
    world.at("origin").git(&["fsck", "--no-dangling"]);
}
