//! Syncs that are killed at random moments. `GATE_STRESS=1` gives the full size.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use serde_json::json;

use super::{clone, refs, status, with_origin};
use crate::support::{Checkout, World};

/// From 0 to 1, and the same for the same place in the test.
fn fraction(place: impl Hash) -> f64 {
    let mut hasher = DefaultHasher::new();
    place.hash(&mut hasher);
    hasher.finish() as f64 / u64::MAX as f64
}

/// Says whether the kill came before the end. Any git that it leaves behind holds descriptor 3,
/// and so is waited for.
fn sync_for(clone: &Checkout, time: Duration) -> bool {
    let mut sync = clone.command("sh", &["-c", "exec git-gate sync 3>&1"]).spawn().unwrap();
    std::thread::sleep(time);
    sync.kill().unwrap();
    let ended = sync.wait_with_output().unwrap();
    assert!(matches!(ended.status.code(), None | Some(0)), "{ended:?}");
    ended.status.code().is_none()
}

#[test]
fn a_sync_that_is_killed_loses_no_blocker_or_spent_cycle() {
    let is_full = std::env::var("GATE_STRESS").is_ok_and(|value| value == "1");
    let (rounds, tries) = if is_full { (30, 4) } else { (3, 2) };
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
                killed += u32::from(sync_for(clone, time));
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
