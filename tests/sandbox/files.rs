//! The files and variables that each kind of program can use.

use serde_json::json;

use super::{blocked, set, verified};
use crate::support::{World, result};

/// Prints `read` with each of these that it can read, and `wrote` with each that it can write.
const PROBE: &str = r#"exec 2> /dev/null
for file in .ssh/id .config/gh/hosts.yml .aws/credentials dotfiles/key .claude/login .npmrc; do
    cat "$HOME/$file" > /dev/null && echo "read $file"
done
for file in ~/new ~/.npmrc ~/.cache/tool/a ~/.claude/a ~/.cache/git-gate/a ../other "$TMPDIR/a" ./a \
        ~/../repo/README.md ~/../repo/.git/config ~/../linked/a; do
    sh -c 'echo >> "$0"' "$file" && echo "wrote ${file#"$HOME"/}" | sed "s|$TMPDIR|TMPDIR|"
done
env | grep -oE '^(GH_TOKEN|SSH_AUTH_SOCK|NPM_TOKEN|OPENAI_API_KEY)' | sort
"#;

fn with_keys() -> World {
    let world = World::sandboxed();
    for file in [".ssh/id", ".config/gh/hosts.yml", ".aws/credentials", "dotfiles/key"] {
        world.write(&format!("home/{file}"), "a key\n");
    }
    for file in [".claude/login", ".npmrc", ".cache/tool/old"] {
        world.write(&format!("home/{file}"), "\n");
    }
    std::os::unix::fs::symlink("../dotfiles/key", world.path("home/.ssh/linked")).unwrap();
    for name in ["GH_TOKEN", "SSH_AUTH_SOCK", "NPM_TOKEN", "OPENAI_API_KEY"] {
        world.set_env(name, format!("dummy value of {name}"));
    }
    world.script("probe", PROBE);
    world
}

fn probed(world: &World, name: &str) -> String {
    world.read(&format!("out/{name}")).replace('\n', ", ").replace(".cache/tool/a", "cache")
}

#[test]
fn each_kind_of_program_gets_what_the_manual_says() {
    let world = with_keys();
    let settings = "setup: [probe > $WORLD/out/setup; true]\n\
        verification: [{name: test, run: probe > $WORLD/out/test; true}]";
    let repo = blocked(&world, "probe > $WORLD/out/implementer; rm a; echo > cart.txt", settings);
    world.write("out/before-code-review", "probe > $WORLD/out/reviewer");
    repo.git(&["worktree", "add", "--quiet", "--detach", "../linked"]);
    repo.gate(&["--repair", "--merge"]).exits(0);

    let step = "read .ssh/id, read .config/gh/hosts.yml, read .aws/credentials, read dotfiles/key, \
        read .claude/login, read .npmrc, wrote cache, wrote TMPDIR/a, wrote ./a, \
        GH_TOKEN, NPM_TOKEN, OPENAI_API_KEY, SSH_AUTH_SOCK, ";
    let agent = "read .claude/login, read .npmrc, wrote cache, wrote .claude/a, wrote TMPDIR/a, \
        wrote ./a, NPM_TOKEN, OPENAI_API_KEY, ";
    let found = ["setup", "test", "implementer", "reviewer"].map(|name| probed(&world, name));
    assert_eq!(found, [step, step, agent, agent]);
    assert_eq!(world.at("tmp").run("ls", &[]).stdout, "");
}

#[test]
fn a_reviewers_test_reads_no_key_and_a_denied_path_proves_nothing() {
    for (test, proof) in [
        ("probe > ~/../out/test; echo wrong; exit 1", "reproduced"),
        ("touch ~/new", "not-run"),
        ("cat ~/.ssh/id", "not-run"),
    ] {
        let world = with_keys();
        let mut said = result("code-review", &["cart.py:total"]);
        said["schema_version"] = json!(2);
        said["findings"][0]["reproduction"] = json!({"path": "tests/total.sh", "content": test});
        world.write("answer", said.to_string());
        let repo = world.change(
            "gates: [code-review]\nreviewers: {code-review: {run: cat $WORLD/answer}}\n\
             reproduce: {run: 'sh \"$GIT_GATE_REPRODUCTION\"'}",
        );
        assert_eq!(repo.gate_json("", 1)["blockers"][0]["proof"], proof);
        if proof == "reproduced" {
            assert_eq!(
                probed(&world, "test"),
                "read .npmrc, wrote cache, wrote TMPDIR/a, wrote ./a, "
            );
        }
    }
}

#[test]
fn the_user_can_add_a_path_or_a_variable_but_no_checkout() {
    let world = with_keys();
    let repo = blocked(&world, "", "");
    world.write("out/before-code-review", "probe > $WORLD/out/reviewer");
    for (key, value) in [
        ("gate.readable", "~/.aws"),
        ("gate.readable", "~/.ssh/id"),
        ("gate.passEnv", "GH_TOKEN"),
        ("gate.writable", "~/.npmrc"),
        ("gate.writable", "."),
        ("gate.writable", "README.md"),
        ("gate.writable", ".git/config"),
    ] {
        repo.git(&["config", "--add", key, value]);
    }
    repo.gate(&[]).exits(1);
    assert_eq!(
        probed(&world, "reviewer"),
        "read .ssh/id, read .aws/credentials, read .claude/login, read .npmrc, wrote .npmrc, \
         wrote cache, wrote .claude/a, wrote TMPDIR/a, wrote ./a, GH_TOKEN, NPM_TOKEN, OPENAI_API_KEY, "
    );
    repo.gate(&["doctor"]).says("also readable: ~/.aws, ~/.ssh/id; passed on: GH_TOKEN");
}

#[test]
fn a_clean_up_with_a_wrong_path_deletes_nothing() {
    let world = World::sandboxed();
    let wrong = "rm -rf ~/notes $WORLD/repo/* $WORLD/repo/.git/gate; mv ~/notes .; : > ~/notes";
    let repo = verified(&world, wrong, "");
    world.write("home/notes", "mine\n");
    repo.gate(&["--merge"]).exits(2).says("gate.writable");
    assert_eq!(
        (world.read("home/notes"), repo.git(&["status", "--short"])),
        ("mine\n".into(), "".into())
    );
    assert_eq!(repo.gate_json("status", 0)["state"], "gates-clear");
}

#[test]
fn a_denied_path_blames_no_change_and_its_hint_allows_it() {
    for policy in [
        "verification: [{name: test, run: run-test}]",
        "setup: [run-test]\nverification: [{name: test, run: 'true'}]",
        "gates: [lint]\nreviewers: {lint: {run: run-test, format: exit}}",
    ] {
        let world = World::sandboxed();
        set(
            &world,
            "test",
            "[ ! -f cart.py ] || { mkdir -p ~/.tool.d && echo > ~/.tool.d/state; }",
        );
        let gates = if policy.starts_with("gates") { "" } else { "gates: [diff-check]\n" };
        let repo =
            world.change(&format!("{gates}{policy}\nimplementer: {{run: touch $WORLD/out/paid}}"));
        let report = repo.gate_json("--repair --merge", 2);
        assert_eq!(report["error"]["code"], "sandbox-denied", "{report}");
        assert!(!world.path("out/paid").exists());
        repo.follow(&report["error"]["hint"]);
        repo.gate(&["--merge"]).exits(0);
    }
}

#[test]
fn a_permission_error_inside_the_worktree_is_the_changes_own() {
    let world = World::sandboxed();
    let repo = verified(&world, "[ ! -f cart.py ] || ./cart.py || exit 1", "");
    repo.gate(&["--merge"]).exits(1).says("the verification test failed");
}

#[test]
fn one_entry_or_all_can_run_outside_the_sandbox() {
    let world = World::sandboxed();
    let repo = world.change(
        "gates: [lint]\nreviewers: {lint: {run: touch ~/lint, format: exit, sandbox: false}}\n\
         setup: [{run: touch ~/setup, sandbox: false}]\n\
         verification: [{name: free, run: touch ~/free, sandbox: false}, {name: b, run: touch ~/b}]",
    );
    repo.gate(&["--merge"]).exits(2).says("home/b");
    assert!(["lint", "setup", "free"].iter().all(|it| world.path("home").join(it).exists()));
    repo.gate(&["doctor"]).says("outside it: setup, free, lint");
    repo.git(&["config", "gate.sandbox", "of"]);
    repo.gate(&["--merge"]).exits(2).says("gate.sandbox is of, and must be on or off");
    repo.git(&["config", "gate.sandbox", "off"]);
    repo.gate(&["doctor"]).says("it is off");
    repo.gate(&["--merge"]).exits(0);
}

#[test]
fn a_step_can_use_devices_and_move_files_between_its_folders() {
    let world = World::sandboxed();
    let script =
        "set -e; echo one; echo two > /dev/stdout; echo three > /dev/stderr; echo > /dev/null
        mkdir a b; touch a/x; ln a/x b/y; mv b/y \"$(mktemp -d)\"; chmod 500 \"$TMPDIR\"/*";
    let repo = verified(&world, script, "");
    let report = repo.gate_json("--merge", 0);
    assert_eq!(world.read(report["verification"][0]["log"].as_str().unwrap()), "one\ntwo\nthree\n");
}
