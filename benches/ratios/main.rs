//! Times the release binary beside a baseline, and prints the ratios as a Markdown table.
//!
//! Arguments choose groups by name; `--binary PATH` measures another build.

// As in the tests, whose fixtures these are.
#![allow(clippy::disallowed_methods, clippy::print_stdout, clippy::unwrap_used)]

mod forge;
mod landing;
mod ledgers;
mod list;
mod night;
mod prompts;
mod quick;
mod rounds;
mod sandbox;
mod sizes;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/support/mod.rs"]
mod support;
mod table;
mod timing;
mod watch;

use std::os::unix::fs::symlink;

use crate::support::{Checkout, World};

type Group = fn(&World);

const GROUPS: &[(&str, Group)] = &[
    ("night", night::twenty_branches),
    ("prompt", prompts::after_a_repair),
    ("again", rounds::nothing_changed),
    ("land", landing::twenty),
    ("requests", forge::requests),
    ("turns", forge::up_to_date),
    ("hooks", quick::hooks_and_status),
    ("list", list::fifty_changes),
    ("sandbox", sandbox::test_run_and_repair),
    ("many", landing::two_hundred),
    ("watch", watch::a_thousand_changes),
    ("events", sizes::long_ledger),
    ("diff", sizes::large_diff),
];

fn main() {
    let mut args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let binary = args
        .iter()
        .position(|arg| arg == "--binary")
        .map(|at| std::fs::canonicalize(args.drain(at..at + 2).nth(1).unwrap()).unwrap());
    let names: Vec<_> = GROUPS.iter().map(|(name, _)| *name).collect();
    assert!(args.iter().all(|arg| names.contains(&arg.as_str())), "the groups are {names:?}");

    table::start(&World::new());
    for (name, measure) in GROUPS {
        if args.is_empty() || args.iter().any(|arg| arg == name) {
            let world = World::new();
            if let Some(binary) = &binary {
                std::fs::remove_file(world.path("bin/git-gate")).unwrap();
                symlink(binary, world.path("bin/git-gate")).unwrap();
            }
            measure(&world);
        }
    }
}

const POLICY_PATH: &str = ".orchestration/config.yaml";

/// Its reviewer passes at once, and adds a line to the world's file `reviews`.
const POLICY: &str = "gates: [diff-check, code-review]\n\
    reviewers:\n  code-review: {run: instant-reviewer}\n";

/// Commits the policy to `main`, then starts the branch `topic` with one commit.
fn start_change(repo: &Checkout, policy: &str) {
    let pass = r#"{"schema_version": 1, "gate": "code-review", "verdict": "PASS", "checks": [], "findings": []}"#;
    repo.world.script("instant-reviewer", &format!("echo >> \"$WORLD/reviews\"; echo '{pass}'"));
    repo.commit(POLICY_PATH, policy);
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.commit("topic.txt", "A change.\n");
}
