//! Landing many changes.

use std::time::{Duration, Instant};

use crate::support::{Checkout, World};
use crate::table;
use crate::{POLICY, start_change};

/// A new repository with ungated branches, which each add a file. `test` runs before the check.
fn branches<'a>(world: &'a World, count: usize, test: &str) -> (Checkout<'a>, Vec<String>) {
    for old in ["repo", "tests"] {
        world.at("home").run("rm", &["-rf", &format!("../{old}")]).exits(0);
    }
    world.script("check", &format!("echo >> \"$WORLD/tests\"; {test}; test ! -f broken"));
    let repo = world.repo();
    start_change(&repo, &format!("{POLICY}verification: [{{name: test, run: check}}]\n"));
    let names: Vec<_> = (0..count).map(|number| format!("change-{number}")).collect();
    for name in &names {
        repo.git(&["switch", "--quiet", "--create", name, "main"]);
        repo.commit(name, "A change.\n");
    }
    repo.git(&["switch", "--quiet", "main"]);
    (repo, names)
}

/// Gives the time and the number of test runs, once it has checked how many changes landed.
fn measure(repo: &Checkout, must_land: usize, work: impl FnOnce()) -> (Duration, u64) {
    let start = Instant::now();
    work();
    let time = start.elapsed();
    let landed = repo.git(&["ls-tree", "--name-only", "main"]).matches("change-").count();
    assert_eq!(landed, must_land);
    (time, repo.world.read("tests").lines().count() as u64)
}

fn land(repo: &Checkout, names: &[String], must_land: usize) -> (Duration, u64) {
    let args: Vec<_> = ["land"].into_iter().chain(names.iter().map(String::as_str)).collect();
    measure(repo, must_land, || drop(repo.gate(&args)))
}

pub fn twenty(world: &World) {
    let (repo, names) = branches(world, 20, "sleep 3");
    let merge_each = || names.iter().for_each(|name| drop(repo.gate(&["run", name, "--merge"])));
    let one_by_one = ("20 times `--merge`", measure(&repo, 20, merge_each).0);
    let row = |work: &str, (time, runs): (Duration, u64)| {
        table::amount(&format!("{work}: test runs"), runs);
        table::ratio((&format!("{work}, a 3 s test"), time), one_by_one);
    };

    let (repo, names) = branches(world, 20, "sleep 3");
    row("`land`, 20 good changes", land(&repo, &names, 20));

    let (repo, names) = branches(world, 20, "sleep 3");
    repo.git(&["switch", "--quiet", &names[13]]);
    repo.commit("broken", "");
    repo.git(&["switch", "--quiet", "main"]);
    row("`land`, 20 with one bad", land(&repo, &names, 19));

    let (repo, names) = branches(world, 20, "sleep 3");
    let at_once = || {
        let start =
            |name: &String| repo.command("git-gate", &["run", name, "--merge", "--wait"]).spawn();
        for run in Vec::from_iter(names.iter().map(start)) {
            assert!(run.unwrap().wait_with_output().unwrap().status.success());
        }
    };
    row("20 concurrent `--merge --wait`", measure(&repo, 20, at_once));
}

pub fn two_hundred(world: &World) {
    let [few, many] = [20, 200].map(|count| {
        let (repo, names) = branches(world, count, "true");
        land(&repo, &names, count).0
    });
    table::ratio(("`land`, 200 changes, an instant test", many), ("20 changes", few));
}
