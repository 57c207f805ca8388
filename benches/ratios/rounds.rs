//! What a second run costs.

use crate::support::{Github, World};
use crate::table;
use crate::{POLICY, start_change};

fn lines(world: &World, file: &str) -> u64 {
    world.read(file).lines().count() as u64
}

pub fn nothing_changed(world: &World) {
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
    let names = ["reviewers", "verifications", "`gh` calls"];
    for ((what, before), after) in names.into_iter().zip(first).zip(counts()) {
        table::amount(&format!("Running again with nothing changed: {what}"), after - before);
    }
}
