//! Nobody is blamed on one failure, and one change's fault stops no other.

use super::{POLICY, assert_reason, branch, land_all, on_main, outcomes, project};
use crate::support::{Checkout, World};

const EIGHT: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
const REPAIRS: &str = "implementer: {run: implementer}";

fn install_implementer(world: &World) {
    let repair = "for file in $(grep -l broken ./*.txt); do echo fine > $file; done";
    world.script("implementer", &format!("echo repair >> \"$WORLD/repairs\"; {repair}"));
}

#[test]
fn a_test_that_fails_once_is_flaky_and_pays_no_implementer() {
    for names in [&EIGHT[..], &["a"]] {
        let world = World::new();
        install_implementer(&world);
        let repo = project(&world, REPAIRS, names);
        world.write("before-test", "if mkdir \"$WORLD/failed\"; then exit 1; fi");
        let answer = land_all(&repo, names, "--repair");
        assert!(answer.to_string().contains(r#""flaky":true"#), "{answer}");
        assert_eq!(world.read("repairs"), "");
    }
}

#[test]
fn tests_that_share_a_port_cause_no_needless_repair() {
    let (world, names) = (World::new(), ["a", "bad1", "b", "bad2", "c", "bad3", "d", "e"]);
    install_implementer(&world);
    let repo = project(&world, REPAIRS, &names);
    repo.git(&["config", "gate.testJobs", "4"]);
    let port = "mkdir \"$WORLD/port\" || exit 1; sleep 0.5; rm -r \"$WORLD/port\"";
    world.write("before-test", port);
    land_all(&repo, &names, "--repair --wait");
    assert_eq!(world.read("repairs").lines().count(), 3);
}

#[test]
fn a_file_of_the_user_that_is_in_one_changes_way_stops_only_that_change() {
    for (untracked, added) in
        [("notes", "notes/plan.md"), ("notes/plan.md", "notes"), ("notes", "notes")]
    {
        let world = World::new();
        let repo = project(&world, "", &["a", "b"]);
        branch(&repo, "plan", "main", added, "theirs\n");
        repo.write(untracked, "mine\n");
        let answer = repo.gate_json("land a plan b", 2);
        assert_eq!(outcomes(&answer), "a:merged plan:error b:merged");
        assert_reason(&answer, 1, "notes");
        assert_eq!(world.read(&format!("repo/{untracked}")), "mine\n");
    }
}

#[test]
fn a_blocked_change_that_also_conflicts_lands_in_one_run() {
    let world = World::new();
    world.script("implementer", "echo fine > flawed.txt; grep -q '<<<<' README.md && printf 'Ours.\\nTheirs.\\n' > README.md; true");
    let repo = project(&world, REPAIRS, &[]);
    branch(&repo, "flawed", "main", "README.md", "Ours.\n");
    repo.git(&["switch", "--quiet", "flawed"]);
    repo.commit("flawed.txt", "blocking code-review total\n");
    repo.gate(&[]).exits(1);
    repo.git(&["switch", "--quiet", "main"]);
    repo.commit("README.md", "Theirs.\n");
    land_all(&repo, &["flawed"], "--repair");
    assert_eq!(on_main(&repo), "flawed");
}

/// The policy's steps are `one` and `two`, which run these commands.
fn with_two_steps<'w>(world: &'w World, one: &str, two: &str, names: &[&str]) -> Checkout<'w> {
    install_implementer(world);
    let repo = project(world, "", names);
    let steps = format!("[{{name: one, run: '{one}'}}, {{name: two, run: '{two}'}}]");
    let policy = POLICY.replace("[{name: test, run: check}]", &steps);
    repo.commit(".orchestration/config.yaml", policy + REPAIRS);
    repo
}

#[test]
fn two_steps_that_each_fail_once_blame_nobody() {
    let world = World::new();
    let two = "! test -f b.txt || ! mkdir $WORLD/two";
    land_all(
        &with_two_steps(&world, "! mkdir $WORLD/one", two, &["a", "b"]),
        &["a", "b"],
        "--repair",
    );
    assert_eq!(world.read("repairs"), "");
}

#[test]
fn a_step_that_fails_on_the_base_blames_nobody_though_another_fails_first() {
    let world = World::new();
    let repo = with_two_steps(&world, "check", "false", &["a", "b", "bad"]);
    let answer = repo.gate_json("land a b bad", 1);
    assert_eq!(outcomes(&answer), "a:waiting b:waiting bad:blocked");
    assert_reason(&answer, 0, "main fails too");
}

#[test]
fn a_machine_that_breaks_after_a_landing_blames_nobody() {
    let world = World::new();
    install_implementer(&world);
    let repo = project(&world, &format!("{REPAIRS}\nland_batch: 1"), &["a", "b"]);
    world.write("before-test", "mkdir \"$WORLD/first\" || exit 1");
    let answer = repo.gate_json("land a b --repair", 5);
    assert_eq!(
        (outcomes(&answer).as_str(), world.read("repairs").as_str()),
        ("a:merged b:waiting", "")
    );
}

#[test]
fn a_base_whose_setup_fails_once_is_not_taken_for_green() {
    let world = World::new();
    install_implementer(&world);
    world.script("prepare", "test -f a.txt || ! mkdir \"$WORLD/failed\"");
    let repo = project(&world, &format!("{REPAIRS}\nsetup: [prepare]"), &["a"]);
    repo.commit("base.txt", "broken\n");
    assert_reason(&repo.gate_json("land a --repair", 5), 0, "main fails too");
    assert!(world.path("failed").exists());
    repo.gate(&["run", "a", "--merge"]).exits(1);
    repo.gate(&["list"]).exits(0).says("main fails too");
}

#[test]
fn a_change_is_not_blamed_for_a_tree_that_would_no_longer_land() {
    let world = World::new();
    install_implementer(&world);
    let repo = project(&world, REPAIRS, &["a", "b"]);
    let commit = "cd \"$WORLD/repo\"; touch needed; git add needed; git commit -qm Needed";
    let needs = "if [ -f b.txt ] && [ ! -f needed ]; then exit 1; fi";
    world.write("before-test", format!("if mkdir \"$WORLD/once\"; then ({commit}); fi; {needs}"));
    land_all(&repo, &["b", "a"], "--repair");
    assert_eq!(world.read("repairs"), "");
}
