//! Where a test may be written, what it gets, and whose tests are run.

use super::*;
use crate::support::Github;

const LEAVES_A_TRACE: &str = r#"echo ran >> "$HOME/ran"; grep right cart.txt"#;

#[test]
fn a_test_that_may_not_be_written_is_not_run_and_its_finding_blocks() {
    let large = format!("{LEAVES_A_TRACE}\n#{}", "x".repeat(64 << 10));
    for (path, content, why) in [
        ("../outside.sh", LEAVES_A_TRACE, "not a file inside the worktree"),
        ("link/test.sh", LEAVES_A_TRACE, "link is a symlink"),
        ("tests/old.sh", LEAVES_A_TRACE, "the base has a file at its path"),
        ("made-by-setup", LEAVES_A_TRACE, "its file cannot be written"),
        ("tests/large.sh", &large, "larger than 64 KiB"),
    ] {
        let world = World::new();
        let repo = change(&world, &format!("{SHELL}\nsetup: [touch made-by-setup]"));
        std::os::unix::fs::symlink(world.path("home"), repo.dir.join("link")).unwrap();
        repo.commit("cart.txt", "wrong\n");
        will_say(&world, &blocking(KEY, path, content));
        let report = repo.gate(&["--json"]).exits(1).says(why).json();
        assert_eq!(report["blockers"][0]["proof"], "not-run");
        assert!(!world.path("home/ran").exists() && !world.path("home/test.sh").exists());
    }
}

#[test]
fn a_test_runs_after_setup_with_only_the_listed_variables() {
    let world = World::new();
    world.set_env("DEPLOY_PASSWORD", "dummy");
    world.set_env("CART_LOCALE", "nl");
    let settings = SHELL.replace('}', ", env: [CART_LOCALE]}\nsetup: [touch is-set-up]");
    let repo = change(&world, &settings);
    will_say(&world, &blocking(KEY, "tests/env.sh", r#"env > "$HOME/env"; ls is-set-up"#));
    repo.gate(&[]).exits(0);
    let env = world.read("home/env");
    assert!(env.contains("CART_LOCALE=nl") && !env.contains("DEPLOY_PASSWORD"), "{env}");
}

#[test]
fn a_test_that_arrives_by_unsigned_sync_is_never_run() {
    let world = World::new();
    let repo = change(&world, SHELL);
    world.at("origin").git(&["init", "--quiet", "--bare"]);
    repo.git(&["remote", "add", "origin", "../origin"]);
    repo.git(&["push", "--quiet", "origin", "main", "topic"]);
    will_say(&world, &blocking(KEY, "tests/total.sh", LEAVES_A_TRACE));
    repo.gate(&[]).exits(1);
    repo.gate(&["sync"]).exits(0);
    world.write("home/ran", "");

    let other = world.at("other");
    other.git(&["clone", "--quiet", "../origin", "."]);
    other.git(&["switch", "--quiet", "topic"]);
    other.gate(&["sync"]).exits(0);
    assert_eq!(other.gate_json("", 1)["blockers"][0]["proof"], "not-run");
    other.commit("cart.txt", "wrong 2\n");
    will_say(&world, &answering(KEY, "withdrawn"));
    other.gate(&[]).exits(0);
    assert_eq!(world.read("home/ran"), "");
}

#[test]
#[ignore = "needs gh"]
fn a_test_runs_on_a_fork_only_when_it_is_trusted() {
    for (flags, proof) in [("1", "not-run"), ("1 --trust-fork", "regression")] {
        let world = World::new();
        let (github, repo) = Github::start(&world);
        repo.write("cart.txt", "right\n");
        repo.commit(".orchestration/config.yaml", policy(&world, SHELL));
        repo.push();
        repo.git(&["switch", "--quiet", "--create", "feature"]);
        repo.commit("cart.txt", "wrong\n");
        github.open_fork_pr(&repo);
        will_say(&world, &blocking(KEY, "tests/total.sh", LEAVES_A_TRACE));
        assert_eq!(github.clone("maintainer").gate_json(flags, 1)["blockers"][0]["proof"], proof);
        assert_eq!(world.path("home/ran").exists(), proof == "regression");
    }
}
