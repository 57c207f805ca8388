//! Steps run as CI would run them.

use super::{step, verified};
use crate::support::{Checkout, World};

fn branch(repo: &Checkout, name: &str, files: &[&str]) {
    repo.git(&["switch", "--quiet", "--create", name, "main"]);
    files.iter().for_each(|file| drop(repo.commit(file, name)));
    repo.git(&["switch", "--quiet", "main"]);
}

#[test]
fn ci_is_true_unless_the_user_has_set_it() {
    for (set, seen) in [(None, "true\n"), (Some("0"), "0\n"), (Some(""), "\n")] {
        let world = World::sandboxed();
        set.into_iter().for_each(|value| world.set_env("CI", value));
        verified(&world, "echo $CI > $WORLD/out/ci", "").gate(&["--merge"]).exits(0);
        assert_eq!(world.read("out/ci"), seen);
    }
}

#[test]
fn a_test_of_what_changed_sees_every_change_of_a_batch_and_every_commit() {
    let world = World::sandboxed();
    let script = r#"set -e; test "$GIT_GATE_HEAD" = "$(git rev-parse HEAD)"
        test "$GIT_GATE_BASE" = "$(git rev-parse main)"
        [ "$GIT_GATE_HEAD" = "$GIT_GATE_BASE" ] && exit
        test "$GIT_GATE_BASE" = "$(git rev-parse HEAD^)"
        ! git diff --name-only HEAD^ HEAD | grep broken"#;
    let repo = verified(&world, script, "");
    branch(&repo, "bad", &["broken", "later"]);
    branch(&repo, "good", &["a", "b"]);
    repo.gate(&["run", "bad", "--merge"]).exits(1).says("broken");
    branch(&repo, "worse", &["broken too"]);
    repo.gate(&["land", "topic", "worse", "good"]).exits(1);
    let landed = repo.git(&["ls-tree", "--name-only", "main"]).replace('\n', " ");
    assert_eq!(landed, ".orchestration README.md a b cart.py");
}

#[test]
fn a_verification_that_rewrites_a_tracked_file_is_red_unless_it_does_on_the_base_too() {
    let world = World::sandboxed();
    let repo =
        verified(&world, "echo run >> $WORLD/out/runs; date +%N >> stamp; cp source generated", "");
    repo.git(&["switch", "--quiet", "main"]);
    ["stamp", "source", "generated"].iter().for_each(|file| drop(repo.commit(file, "old")));
    branch(&repo, "stale", &["source"]);
    branch(&repo, "fresh", &["source", "generated"]);

    let report =
        repo.gate(&["run", "stale", "--merge", "--json"]).exits(1).says("rewrote generated").json();
    assert_eq!(report["verification"][0]["failure"]["files"], serde_json::json!(["generated"]));
    assert_eq!(world.read("out/runs"), "run\nrun\n");
    repo.gate(&["status", "stale"]).says("rewrote generated").says("commit what it writes");
    repo.gate(&["run", "fresh", "--merge"])
        .exits(0)
        .says("test rewrites stamp, as it does on main");
}

#[test]
fn setup_runs_again_where_the_project_has_install_scripts() {
    for (scripts, runs) in
        [(r#"{"postinstall": "gen"}"#, 2), (r#"{"prepare": "husky"}"#, 1), ("{}", 1)]
    {
        let world = World::sandboxed();
        let setup = "keep: [node_modules]\nsetup: [{run: 'mkdir -p node_modules; echo >> $WORLD/out/runs', inputs: [package.json]}]";
        let repo = verified(&world, "true", setup);
        repo.git(&["switch", "--quiet", "main"]);
        repo.write("package.json", "{}");
        repo.commit("packages/a/package.json", format!("\u{feff}{{\"scripts\": {scripts}}}"));
        branch(&repo, "other", &["schema"]);
        ["topic", "other"].iter().for_each(|it| drop(repo.gate(&["land", it]).exits(0)));
        assert_eq!(world.read("out/runs").len(), runs, "{scripts}");
    }
}

#[test]
fn a_step_runs_as_it_is_written() {
    let world = World::sandboxed();
    let run = "echo 'PYTHONPATH=a' > $WORLD/out/said; PYTHONPATH=b env | grep -x PYTHONPATH=b";
    world.change(&step(run)).gate(&["--merge"]).exits(0);
    assert_eq!(world.read("out/said"), "PYTHONPATH=a\n");
}
