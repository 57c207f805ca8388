//! Whether ten times the input costs about ten times as much.

use std::cell::Cell;

use crate::support::{Checkout, World};
use crate::table;
use crate::timing::{cost, medians};
use crate::{POLICY, ledgers, start_change};

fn compare(work: &str, args: &[&str], repos: &[Checkout; 2], reset: fn(&Checkout)) {
    let peak = Cell::new(0);
    let run = |repo: &Checkout| {
        reset(repo);
        let cost = cost(repo, repo.command("git-gate", args));
        peak.set(peak.get().max(cost.peak_memory));
        cost.time
    };
    let [tenth, whole] = medians(7, [&|| run(&repos[0]), &|| run(&repos[1])]);
    table::ratio((work, whole), ("a tenth of it", tenth));
    table::amount(&format!("{work}: peak memory"), format!("{} MB", peak.get()));
}

fn started<'world>(world: &'world World, size: usize, policy: &str) -> Checkout<'world> {
    let repo = world.at(&size.to_string());
    repo.git(&["init", "--quiet"]);
    start_change(&repo, policy);
    repo
}

pub fn long_ledger(world: &World) {
    let repos = [10_000, 100_000].map(|events| {
        let repo = started(world, events, POLICY);
        ledgers::lengthen(&repo, events);
        repo
    });
    compare("`status` on a ledger of 100,000 events", &["status"], &repos, |_| {});
}

pub fn large_diff(world: &World) {
    let repos = [10, 100].map(|megabytes| {
        let repo = started(world, megabytes, "gates: [diff-check]\n");
        // Each file is 2,000 lines of 50 bytes.
        for file in 0..megabytes * 10 {
            let line =
                |line| format!("    let total_{file:04} = add(first_{line:04}, second * 2);\n");
            repo.write(&format!("src/{file}.rs"), (0..2000).map(line).collect::<String>());
        }
        repo.commit("topic.txt", "A large change.\n");
        repo
    });
    let forget = |repo: &Checkout| _ = std::fs::remove_dir_all(repo.dir.join(".git/gate"));
    compare("A 100 MB diff through `diff-check`", &[], &repos, forget);
}
