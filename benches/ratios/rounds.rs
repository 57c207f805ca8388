//! What a second run costs.

use std::cell::Cell;

use crate::support::{Github, World};
use crate::table::{Bar, Table};
use crate::timing::{medians, time};
use crate::{POLICY, start_change};

fn lines(world: &World, file: &str) -> u64 {
    world.read(file).lines().count() as u64
}

pub fn later_round(world: &World, table: &mut Table) {
    let repo = world.repo();
    for number in 0..50_000 {
        let path = format!("src/{}/{}/{number}.txt", number % 25, number % 1000);
        repo.write(&path, format!("File {number}.\n").repeat(20));
    }
    start_change(&repo, POLICY);
    repo.git(&["gc", "--quiet"]);
    repo.gate(&[]).exits(0);

    let rounds = Cell::new(1);
    let round = || {
        rounds.set(rounds.get() + 1);
        repo.commit("topic.txt", format!("Round {}.\n", rounds.get()));
        time(&repo, "git-gate", &[])
    };
    let fresh = || {
        time(&repo, "git", &["worktree", "add", "--quiet", "--detach", "../fresh"])
            + time(&repo, "git", &["worktree", "remove", "../fresh"])
    };
    let [round, fresh] = medians(7, [&round, &fresh]);
    assert_eq!(lines(world, "reviews"), rounds.get());
    table.ratio(
        ("A later round with an instant reviewer, 50,000 files", round),
        ("`git worktree add --detach`, then `remove`", fresh),
        Bar::Faster(10.0),
    );
}

pub fn nothing_changed(world: &World, table: &mut Table) {
    let (github, repo) = Github::start(world);
    let verification =
        "verification: [{name: tests, run: 'echo >> \"$WORLD/tests\"', when: always}]";
    start_change(&repo, &format!("{POLICY}{verification}\n"));
    repo.git(&["push", "--quiet", "origin", "main"]);
    github.open_pr(&repo);
    github.check(&repo.git(&["rev-parse", "HEAD"]), "build", "SUCCESS");
    std::fs::rename(world.path("bin/gh"), world.path("bin/real-gh")).unwrap();
    world.script("gh", "echo >> \"$WORLD/calls\"; exec real-gh \"$@\"");

    let counts = || ["reviews", "tests", "calls"].map(|file| lines(world, file));
    repo.gate(&[]).exits(0);
    let first = counts();
    assert!(!first.contains(&0), "the first run did not do it all: {first:?}");
    repo.gate(&[]).exits(0);
    let bars = [("reviewers", 0), ("verifications", 0), ("`gh` calls", 4)];
    for (((what, most), before), after) in bars.into_iter().zip(first).zip(counts()) {
        table.amount(
            &format!("Running again with nothing changed: {what}"),
            after - before,
            most,
            "",
        );
    }
}
