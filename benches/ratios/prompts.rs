//! What a reviewer is sent after a small repair of a large change.

use crate::support::World;
use crate::table;

pub fn after_a_repair(world: &World) {
    let repo = world.criticised(&["code-review"], "");
    let file = |number: u32| -> String {
        (0..100)
            .map(|line| format!("let total_{number}_{line} = price * {line} + tax;\n"))
            .collect()
    };
    (1..49).for_each(|number| repo.write(&format!("src/{number}.rs"), file(number)));
    repo.commit("src/0.rs", file(0) + "blocking code-review total\n");
    let sent = |exit| {
        repo.gate(&[]).exits(exit);
        world.read("prompt-code-review").len()
    };
    let first = sent(1);
    repo.commit("src/0.rs", file(0));
    let second = sent(0);
    let work = format!(
        "The prompt after a one-file repair of a 50-file change: {} kB, against the first one's {} kB",
        second / 1000,
        first / 1000
    );
    table::amount(&work, format!("{}%", (second * 100).div_ceil(first)));
}
