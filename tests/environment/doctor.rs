//! `doctor` finds a broken set-up before any review.

use super::{project, testing};
use crate::support::World;

#[test]
fn a_steps_missing_program_is_a_fault() {
    for (run, settings, exit) in [
        ("cd . && A=1 absent | cat", "", 2),
        ("true", "setup: [{run: absent, inputs: [lock]}]", 2),
        ("true", "self_check: [{name: tidy, run: /no/such/absent}]", 2),
        ("set -e; ./built-later; [ -f a ] || exit 1", "", 0),
        (". venv/bin/activate && absent", "", 0),
        ("PATH=bin:$PATH absent", "", 0),
    ] {
        let world = World::new();
        let found = project(&world, &testing(run, settings), &[]).gate(&["doctor"]).exits(exit);
        assert_eq!(found.stdout.contains("absent, or fix the policy"), exit == 2, "{found}");
    }
}

#[test]
fn a_folder_in_which_no_worktree_can_be_made_is_a_fault() {
    let world = World::new();
    let repo = project(&world, &testing("true", ""), &[]);
    world.write("home/.cache", "a file");
    repo.gate(&["doctor"]).exits(2).says("git config gate.worktrees");
}

#[test]
fn run_tries_the_steps_on_the_base_in_a_fresh_worktree() {
    for (run, settings, exit, said) in [
        ("sh test.sh", "copy: [.env]", 0, "passes on main"),
        ("sh test.sh", "", 2, "fails on main in a fresh worktree: exit 1"),
        ("sh test.sh", "setup: [exit 3]", 2, "the setup `exit 3` failed"),
        ("cd $WORLD/repo; sh test.sh", "", 2, "still passes with the project's sources broken"),
    ] {
        let world = World::new();
        let files =
            [("test.sh", "test -f .env && sh cart.sh"), ("cart.sh", ""), (".gitignore", ".env\n")];
        let repo = project(&world, &testing(run, settings), &files);
        repo.write(".env", "");
        repo.gate(&["doctor"]).exits(0);
        repo.gate(&["doctor", "--run"]).exits(exit).says(said);
        assert_eq!(repo.git(&["worktree", "list"]).lines().count(), 1);
        assert_eq!(repo.git(&["status", "--short"]), "");
    }
}

#[test]
fn run_breaks_the_sources_and_then_the_tests() {
    let code = [
        ("cart.sh", ":"),
        ("test.sh", ". ./cart.sh"),
        ("tests/a.sh", ". ./cart.sh"),
        ("tests/b.sh", ":"),
    ];
    let docs = [("a.md", ""), ("b.md", ""), ("publish.sh", "")];
    let (real, lint) =
        ("{name: unit, run: sh tests/a.sh}", "{name: lint, run: cat cart.sh tests/b.sh | sh -n}");
    let cases: [(&[_], &str, i32, &str); 9] = [
        (&code, real, 0, "fails with the sources broken"),
        (&code, "{name: test, run: sh test.sh}", 2, "tests broken (2 files, such as tests/a.sh)"),
        (&code, &format!("{lint}, {{name: test, run: sh test.sh}}"), 2, "tests broken"),
        (
            &code,
            &format!("{lint}, {{name: test, run: sh tests/b.sh}}"),
            2,
            "sources broken (1 file",
        ),
        (
            &code,
            &format!("{real}, {{name: docs, run: test -f README.md}}"),
            0,
            "does not check the source",
        ),
        (&code, "{name: docs, run: test -f README.md}", 2, "add one that runs the tests"),
        (&docs, "{name: docs, run: test -f README.md}", 0, "does not check the source"),
        (&docs[..2], "{name: test, run: test -f README.md}", 0, "no source code to break"),
        (&code[..1], "{name: test, run: cat cart.sh | sh}", 0, "no test file was found"),
    ];
    for (files, steps, exit, said) in cases {
        let world = World::new();
        let policy = format!("gates: [diff-check]\nverification: [{steps}]\n");
        project(&world, &policy, files).gate(&["doctor", "--run"]).exits(exit).says(said);
    }
}

#[test]
fn run_takes_only_a_test_run_as_a_sign_that_the_tests_are_run() {
    let files = [("cart.sh", ":"), ("tests/a.sh", ". ./cart.sh")];
    let builds = "setup: [cat cart.sh tests/a.sh | sh -n]";
    for (name, run, setup, exit, said) in [
        ("test", "echo none", builds, 2, "could not tell if it checks the sources"),
        ("test", "sh tests/a.sh", builds, 0, "fails with the sources broken"),
        ("test", "echo built", "setup: [cat tests/a.sh | sh]", 0, "could not tell if they are run"),
        ("build", "cat cart.sh | sh", "", 2, "tests broken (1 file"),
        ("build", "sh tests/a.sh", "", 0, "could not tell if they are run"),
        ("test", "sh tests/a.sh || nonesuch", "", 2, "with files broken: "),
        ("test", "cat cart.sh tests/a.sh | sh -n", "", 2, "tests broken (1 file"),
    ] {
        let world = World::new();
        let policy =
            format!("gates: [diff-check]\nverification: [{{name: {name}, run: {run}}}]\n{setup}");
        project(&world, &policy, &files).gate(&["doctor", "--run"]).exits(exit).says(said);
    }
}

#[test]
fn run_checks_the_tests_of_each_project() {
    let files = [
        ("api/pytest.ini", ""),
        ("api/a.py", ":\n"),
        ("api/test_a.py", ":\n"),
        ("web/package.json", "{}"),
        ("web/b.js", ":\n"),
        ("web/b.test.js", ":\n"),
    ];
    for (web, exit) in [("web/b.js", 2), ("web/*.js", 0)] {
        let world = World::new();
        let steps =
            format!("{{name: api, run: cat api/*.py | sh}}, {{name: web, run: cat {web} | sh}}");
        let repo =
            project(&world, &format!("gates: [diff-check]\nverification: [{steps}]"), &files);
        let found = repo.gate(&["doctor", "--run"]).exits(exit);
        found.says("with them broken (1 file, such as api/test_a.py)").says("web/b.test.js");
    }
}

#[test]
fn run_tries_the_reproduce_command_on_one_of_the_projects_tests() {
    for (run, file, exit, said) in [
        (
            r#"sh "$GIT_GATE_REPRODUCTION""#,
            "tests/cart.sh",
            0,
            "it passes tests/cart.sh, and fails",
        ),
        ("true", "tests/cart.sh", 2, "the command does not run it"),
        ("echo no runner; exit 1", "tests/cart.sh", 2, "no runner"),
        ("true", "cart.sh", 0, "no test file to try"),
    ] {
        let world = World::new();
        let policy = testing(&format!("cat {file} | sh"), &format!("reproduce: {{run: '{run}'}}"));
        let repo = project(&world, &policy, &[(file, "true\n")]);
        repo.gate(&["doctor", "--run"]).exits(exit).says(said);
        assert_eq!(repo.git(&["worktree", "list"]).lines().count(), 1);
    }
}
