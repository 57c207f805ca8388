//! What the machine, other processes and reviewers can do to a run.

mod concurrent;
mod disk;
mod halfway;
mod jobs;
mod killed;
mod killed_pushes;
mod killed_repairs;
mod killed_watch;
mod reviewers;

use serde_json::json;

use crate::support::{Checkout, World};

/// A change that `--repair --merge` lands after one repair.
fn repairable(world: &World) -> Checkout<'_> {
    world.script("mend", "echo mended > cart.txt");
    let settings = "implementer: {run: mend}\n\
                    verification: [{name: whole, run: test -f README.md}]";
    let repo = world.criticised(&["code-review", "security-review"], settings);
    repo.commit("cart.txt", "blocking code-review total\n");
    repo
}

/// `topic` is on `main` once, with its repair, and every gate passed the head that landed.
#[track_caller]
fn assert_landed_once(repo: &Checkout) {
    assert_eq!(repo.git(&["rev-list", "--merges", "--count", "main"]), "1");
    assert_eq!(repo.git(&["show", "main:cart.txt"]), "mended");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");

    let status = repo.gate_json("status topic", 0);
    let merged = repo.events_of("topic", "merged");
    assert_eq!((merged.len(), &merged[0]["merge"]["covered"]), (1, &json!(true)), "{merged:?}");
    assert_eq!(status["generation_head"], repo.git(&["rev-parse", "main^2"]));
    assert_eq!(status["fix_cycles"], 1);
    assert_eq!(
        status["gate_verdicts"],
        json!({"code-review": "PASS", "diff-check": "PASS", "security-review": "PASS"})
    );
}
