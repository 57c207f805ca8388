//! `gate.jobs` and `gate.testJobs`.

use std::io::{BufRead, BufReader};

use crate::support::{Checkout, World};

/// A second repository of the same user, on a copy of the branch.
fn second<'a>(world: &'a World, name: &str) -> Checkout<'a> {
    world.at("").git(&["clone", "--quiet", "repo", name]);
    let repo = world.at(name);
    repo.git(&["branch", "main", "origin/main"]);
    repo.git(&["remote", "remove", "origin"]);
    repo
}

/// A script that stays for a moment, and notes how many of its kind are running.
fn counting(kind: &str) -> String {
    format!("d=$WORLD/{kind}; mkdir -p $d/$$; ls $d | wc -l >> $d.seen; sleep 0.3; rm -r $d/$$\n")
}

#[test]
fn the_caps_hold_across_runs_and_repositories() {
    let world = World::new();
    world.script("busy", &counting("tests"));
    let gates = ["one", "two", "three"];
    gates.iter().for_each(|gate| drop(world.write(&format!("before-{gate}"), counting("agents"))));
    world.install_critic();
    let repo = world.change(
        "gates: [lint, vet, one, two, three]\nverification: [{name: test, run: busy}]\nsetup: [busy]\n\
         reviewers: {lint: &tool {run: busy, format: exit}, vet: *tool, \
         one: &agent {run: critic}, two: *agent, three: *agent}",
    );
    repo.git(&["config", "--global", "gate.jobs", "2"]);
    repo.git(&["config", "--global", "gate.testJobs", "1"]);
    let other = second(&world, "other");
    std::thread::scope(|scope| {
        scope.spawn(|| other.gate(&[]).exits(0));
        repo.gate(&[]).exits(0);
    });
    let seen = |kind| -> Vec<u32> {
        world
            .read(&format!("{kind}.seen"))
            .split_whitespace()
            .map(|it| it.parse().unwrap())
            .collect()
    };
    assert_eq!(seen("tests"), [1; 12]);
    assert!(seen("agents").len() == 6 && seen("agents").iter().all(|count| *count <= 2));
}

#[test]
fn a_run_says_what_it_waits_for_and_goes_on_when_the_holder_dies() {
    let world = World::new();
    let repo = world.criticised(&["code-review"], "");
    repo.git(&["config", "--global", "gate.jobs", "1"]);
    let other = second(&world, "other");
    world.write("before-code-review", "rm $WORLD/before-*; echo > $WORLD/started; sleep 600");
    let mut holder = repo.command("git-gate", &[]).spawn().unwrap();
    world.await_line("started");

    let mut waiter = other.command("git-gate", &[]).spawn().unwrap();
    let mut said = BufReader::new(waiter.stderr.take().unwrap()).lines().map(Result::unwrap);
    let notice = said.find(|line| line.contains("waiting"));
    holder.kill().and_then(|()| holder.wait()).unwrap();
    let running = format!("code-review of branch topic (process {})", holder.id());
    let expected =
        format!("code-review of branch topic is waiting, since gate.jobs is 1. Running: {running}");
    assert_eq!(notice, Some(expected));
    assert!(waiter.wait().unwrap().success());
}

#[test]
fn a_nested_run_does_not_wait_for_the_job_that_started_it() {
    for start in ["", "env -u GIT_GATE_RUN"] {
        let world = World::new();
        let nest = format!("mkdir $WORLD/once || exit 0; cd $WORLD/other; {start} git gate");
        world.script("nest", &nest);
        let repo = world
            .criticised(&["code-review"], "verification: [{name: test, run: nest, timeout: 2m}]");
        repo.git(&["config", "--global", "gate.testJobs", "1"]);
        let other = second(&world, "other");
        repo.gate(&[]).exits(0);
        other.gate(&["check"]).exits(0);
    }
}

#[test]
fn a_cap_that_is_no_number_is_refused_and_one_that_cannot_be_held_is_noted() {
    let world = World::new();
    let repo = world.criticised(&["code-review"], "");
    for value in ["0", "-1", "many"] {
        repo.git(&["config", "gate.testJobs", value]);
        repo.gate(&[]).exits(2).says("gate.testJobs").says("not a number above 0");
    }
    repo.git(&["config", "--unset", "gate.testJobs"]);
    world.write("home/.cache/git-gate/jobs", "");
    repo.gate(&[]).exits(0).says("gate.jobs is not applied");
}
