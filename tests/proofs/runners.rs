//! From a proven blocker to a merge, with real runners and the command that `init` offers.

use git_gate_core::policy::PATH;

use super::{answering, blocking, policy, will_say};
use crate::support::World;

struct Case<'a> {
    /// Beside `source`. One of them is a test that passes.
    files: &'a [(&'a str, &'a str)],
    /// The path, and its text with `SUM` for the expression.
    source: (&'a str, &'a str),
    test: (&'a str, &'a str),
}

fn prove_and_close(world: &World, Case { files, source: (path, source), test }: Case<'_>) {
    let repo = world.repo();
    files.iter().for_each(|(file, contents)| repo.write(file, contents));
    repo.write(path, source.replace("SUM", "a + b"));
    let offered = repo.gate_json("init", 0)["reproduce"].clone();
    repo.commit(PATH, policy(world, &format!("keep: [target]\nreproduce: {{run: {offered}}}")));
    // The fault is that this policy has no verification.
    repo.gate(&["doctor", "--run"])
        .exits(2)
        .says("no test run fails")
        .says("fails once that file is broken");

    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.commit(path, source.replace("SUM", "a * b"));
    let key = format!("{path}:total");
    will_say(world, &blocking(&key, test.0, test.1));
    assert_eq!(repo.gate_json("", 1)["blockers"][0]["proof"], "regression");

    will_say(world, &answering(&key, "fixed"));
    world.take_calls();
    repo.commit(path, source.replace("SUM", "b * a"));
    repo.gate(&["--merge"]).exits(1).says("no reviewer was run");
    assert_eq!(world.take_calls().len(), 0);
    repo.commit(path, source.replace("SUM", "b + a"));
    repo.gate(&["--merge"]).exits(0);
}

#[test]
#[ignore = "needs Python with pytest"]
fn pytest() {
    let world = World::new();
    world.link_program("acp-python");
    let python = world.at("").run("readlink", &["-f", "bin/acp-python"]).stdout;
    world.script("python3", &format!("exec {} \"$@\"", python.trim()));
    prove_and_close(
        &world,
        Case {
            files: &[("pytest.ini", ""), ("tests/test_old.py", "def test_old(): pass\n")],
            source: ("cart.py", "def total(a, b):\n    return SUM\n"),
            test: (
                "tests/test_total.py",
                "import cart\ndef test_total(): assert cart.total(2, 3) == 5\n",
            ),
        },
    );
}

#[test]
#[ignore = "needs cargo, with a linker"]
fn cargo() {
    let world = World::new();
    world.link_cargo();
    prove_and_close(
        &world,
        Case {
            files: &[
                ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n"),
                (".gitignore", "Cargo.lock\ntarget\n"),
                ("tests/old.rs", "#[test] fn old() {}\n"),
            ],
            source: ("src/lib.rs", "pub fn total(a: u32, b: u32) -> u32 { SUM }\n"),
            test: ("tests/total.rs", "#[test] fn total() { assert_eq!(shop::total(2, 3), 5) }\n"),
        },
    );
}

#[test]
#[ignore = "needs node and npm"]
fn node() {
    let world = World::new();
    ["node", "npm"].into_iter().for_each(|program| world.link_program(program));
    prove_and_close(
        &world,
        Case {
            files: &[
                ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
                ("test/old.test.js", "require('node:test')('old', () => {})\n"),
            ],
            source: ("cart.js", "exports.total = (a, b) => SUM\n"),
            test: (
                "test/total.test.js",
                "require('node:test')('total', () => require('assert').equal(require('../cart').total(2, 3), 5))\n",
            ),
        },
    );
}

#[test]
#[ignore = "needs go"]
fn go() {
    let world = World::new();
    world.link_program("go");
    world.set_env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go"));
    prove_and_close(
        &world,
        Case {
            files: &[("go.mod", "module shop\ngo 1.21\n"), ("old_test.go", "package shop\n")],
            source: ("cart.go", "package shop\nfunc Total(a, b int) int { return SUM }\n"),
            test: (
                "total_test.go",
                "package shop\nimport \"testing\"\nfunc TestTotal(t *testing.T) { if Total(2, 3) != 5 { t.Fail() } }\n",
            ),
        },
    );
}
