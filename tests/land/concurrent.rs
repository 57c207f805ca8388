//! Several `--merge --wait` at once.

use std::process::Child;

use super::{on_main, project, test_runs};
use crate::support::{Checkout, Outcome, World};

/// Starts the first run, whose test goes on until `go` exists, and then the others, which wait.
fn queue_up(repo: &Checkout, names: &[&str]) -> Vec<Child> {
    let world = repo.world;
    world.write("before-test", "until [ -f \"$WORLD/go\" ]; do sleep 0.1; done");
    let start = |name| {
        repo.command("git-gate", &["run", name, "--merge", "--wait", "--json"]).spawn().unwrap()
    };
    let mut runs = vec![start(names[0])];
    world.await_line("tested");
    runs.extend(names[1..].iter().map(|name| start(name)));
    let count = format!(
        "until [ $(ls .git/gate/waiting | grep -c 'json$') = {} ]; do sleep 0.1; done",
        names.len() - 1
    );
    repo.run("sh", &["-c", &count]).exits(0);
    runs
}

fn end(run: Child) -> Outcome {
    run.wait_with_output().unwrap().into()
}

#[test]
fn waiting_runs_share_one_test_run_and_each_prints_its_own_result() {
    let world = World::new();
    let names = ["a", "b", "c", "d", "e"];
    let repo = project(&world, "", &names);
    let runs = queue_up(&repo, &names);
    world.write("go", "");
    for (run, name) in runs.into_iter().zip(names) {
        let report = end(run).exits(0).json();
        assert_eq!(report["merge"]["head"], repo.git(&["rev-parse", name]));
        assert_eq!(report["verification"][0]["status"], "passed");
    }
    assert_eq!(test_runs(&world), 2);
}

#[test]
fn a_run_that_has_died_is_not_taken_along_and_a_failing_one_is_told() {
    let world = World::new();
    let names = ["a", "dead", "b", "bad", "c"];
    let repo = project(&world, "", &names);
    let mut runs = queue_up(&repo, &names);
    runs[1].kill().unwrap();
    runs.remove(1).wait().unwrap();
    world.write("go", "");
    for (run, exit) in runs.into_iter().zip([0, 0, 1, 0]) {
        end(run).exits(exit);
    }
    assert_eq!(on_main(&repo), "a b c");
}

#[test]
fn a_run_whose_time_is_up_says_what_it_waited_for_and_does_not_land_later() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b"]);
    let first = queue_up(&repo, &["a"]).remove(0);
    repo.gate(&["run", "b", "--merge", "--wait=1s"]).exits(5).says("git gate run a --merge --wait");
    repo.gate(&["land", "b", "--wait=1s"]).exits(5).says("another run is landing");
    world.write("go", "");
    end(first).exits(0);
    assert_eq!(on_main(&repo), "a");
}
