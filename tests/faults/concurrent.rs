//! Many processes in eight worktrees of one repository.

use std::collections::BTreeSet;

use crate::support::{Checkout, Outcome, World, sized};

const WORKTREES: usize = 8;

/// Worktree `n` is on `topic-n`, which adds a file of its own.
fn worktrees(world: &World) -> Vec<Checkout<'_>> {
    let repo = world.criticised(&["code-review", "security-review"], "");
    let add = |n| {
        let name = format!("topic-{n}");
        repo.git(&["worktree", "add", "--quiet", "-b", &name, &format!("../{name}"), "main"]);
        let worktree = world.at(&name);
        worktree.commit(&format!("{name}.txt"), "sound\n");
        worktree
    };
    (0..WORKTREES).map(add).collect()
}

/// Starts every process before it waits for any.
fn at_once(worktrees: &[Checkout], line: impl Fn(usize) -> String) -> Vec<Outcome> {
    let start = |n| {
        let line = line(n);
        let args: Vec<_> = line.split(' ').collect();
        worktrees[n % WORKTREES].command("git-gate", &args).spawn().unwrap()
    };
    let running: Vec<_> = (0..sized(24, 64)).map(start).collect();
    std::thread::scope(|scope| {
        let waits = running.into_iter().map(|it| scope.spawn(|| it.wait_with_output().unwrap()));
        waits.collect::<Vec<_>>().into_iter().map(|wait| wait.join().unwrap().into()).collect()
    })
}

#[test]
fn runs_on_one_change_ask_each_gate_once() {
    let world = World::new();
    let worktrees = worktrees(&world);
    for outcome in at_once(&worktrees, |_| "run topic-0 --wait".into()) {
        outcome.exits(0);
    }
    assert_eq!(world.take_calls(), ["code-review", "security-review"]);
    assert_eq!(worktrees[7].events_of("topic-0", "opened").len(), 1);
    assert_eq!(worktrees[7].events_of("topic-0", "gate-recorded").len(), 3);
}

#[test]
fn a_run_on_a_busy_change_says_who_holds_it() {
    let world = World::new();
    let worktrees = worktrees(&world);
    let stall = r#"echo > "$WORLD/started"; until [ -f "$WORLD/go" ]; do sleep 0.1; done"#;
    world.write("before-code-review", stall);
    let holder = worktrees[0].command("git-gate", &[]).spawn().unwrap();
    world.await_line("started");
    for outcome in at_once(&worktrees, |_| "run topic-0".into()) {
        outcome.exits(5).says(&holder.id().to_string()).says("--wait");
    }
    world.write("go", "");
    Outcome::from(holder.wait_with_output().unwrap()).exits(0);
    assert_eq!(world.take_calls(), ["code-review", "security-review"]);
}

#[test]
fn runs_that_merge_different_changes_land_each_once() {
    let world = World::new();
    let worktrees = worktrees(&world);
    for outcome in at_once(&worktrees, |_| "--merge --wait".into()) {
        outcome.exits(0);
    }
    assert_eq!(world.take_calls().len(), 2 * WORKTREES);
    let merges = worktrees[0].git(&["rev-list", "--first-parent", "--merges", "--count", "main"]);
    assert_eq!(merges, WORKTREES.to_string());
    for (n, worktree) in worktrees.iter().enumerate() {
        assert_eq!(worktree.git(&["show", &format!("main:topic-{n}.txt")]), "sound");
        let merged = worktree.events_of(&format!("topic-{n}"), "merged");
        assert_eq!((merged.len(), merged[0]["merge"]["covered"].as_bool()), (1, Some(true)));
    }
    assert_eq!(worktrees[0].git(&["worktree", "list"]).lines().count(), 1 + WORKTREES);
}

#[test]
fn no_write_is_lost_or_doubled() {
    let world = World::new();
    let worktrees = worktrees(&world);
    for worktree in &worktrees[..2] {
        worktree.gate(&[]).exits(0);
    }
    let asked = at_once(&worktrees, |n| format!("escalate topic-{} --reason {n}", n % 2));
    let count = asked.len();
    asked.into_iter().for_each(|outcome| drop(outcome.exits(0)));
    let events = ["topic-0", "topic-1"].map(|branch| worktrees[0].events_of(branch, "escalated"));
    let reasons: Vec<_> = events.iter().flatten().map(|it| &it["escalation"]["reason"]).collect();
    let distinct: BTreeSet<_> = reasons.iter().map(|reason| reason.as_str().unwrap()).collect();
    assert_eq!((reasons.len(), distinct.len()), (count, count));
}
