//! The lines that `hooks install` prints, under the real programs.

use super::*;

/// Checks that the lines are printed, and that nothing is written.
#[track_caller]
fn assert_printed(repo: &Checkout, lines: &str) {
    let files = || repo.run("sh", &["-c", "find . -type f -exec ls -il {} + | sort"]).stdout;
    let before = files();
    repo.gate(&["hooks", "install"]).exits(0).says("pre-push: not active").says(lines);
    assert_eq!(files(), before);
}

/// What a manager that sees only changed files, or only one ref, would let through.
#[track_caller]
fn assert_fully_guarded(repo: &Checkout) {
    assert_eq!(status(repo)["pre_push"]["fix"], serde_json::Value::Null);
    assert_guarded(repo);
    repo.git(&["branch", "--quiet", "--set-upstream-to", "origin/topic"]);
    push(repo, &["topic:a", "topic:main", "topic:z"]).exits(1).says("is protected");
    push(repo, &[":main"]).exits(1).says("cannot be deleted");
    push(repo, &["topic"]).exits(0).says("up-to-date");
}

#[test]
#[ignore = "needs lefthook"]
fn lefthook() {
    let world = World::new();
    world.link_program("lefthook");
    let repo = pushed(&world, POLICY);
    start_topic(&repo);
    repo.commit("lefthook.yml", "colors: false\n");
    let (config, script) =
        (include_str!("../../hooks/lefthook.yml"), include_str!("../../hooks/lefthook.sh"));
    assert_printed(&repo, config);
    assert_printed(&repo, script);
    repo.write("lefthook.yml", config);
    repo.commit(".lefthook/pre-push/git-gate", script);
    assert_eq!(status(&repo)["pre_push"]["fix"], "lefthook install");
    repo.run("lefthook", &["install"]).exits(0);
    assert_fully_guarded(&repo);

    let another = "    other:\n      runner: sh\n      use_stdin: true\n";
    write_script(&repo, ".lefthook/pre-push/other", "true");
    repo.commit("lefthook.yml", config.replace("      use_stdin: true\n", another));
    repo.gate(&["hooks", "status"]).says("not active").says("lacks `use_stdin: true`");
    // It then gives the hook a terminal, or with this an empty input.
    for options in ["", "no_tty: true\n"] {
        repo.write("lefthook-local.yml", options);
        push(&repo, &["topic:main"]).exits(1).says("cannot tell what is being pushed");
    }
}

#[test]
#[ignore = "needs husky and node"]
fn husky() {
    let world = World::new();
    world.link_program("node");
    world.link_program("husky");
    let repo = pushed(&world, POLICY);
    start_topic(&repo);
    repo.run("husky", &[]).exits(0);
    let lines = include_str!("../../hooks/husky.sh");
    assert_printed(&repo, lines);
    repo.commit(".husky/pre-push", format!("{lines}cat > \"$WORLD/later\"\n"));
    assert_fully_guarded(&repo);
    assert_eq!(world.read("later"), "");
    push(&repo, &["topic:one", "topic:two"]).exits(0);
    assert_eq!(world.read("later").lines().count(), 2);

    // husky's own folder is not tracked.
    repo.git(&["worktree", "add", "--quiet", "../other"]);
    repo.gate(&["hooks", "status"]).says("runs here, but not in");
    assert_eq!(status(&world.at("other"))["pre_push"]["fix"], "npx husky");

    repo.commit(".husky/pre-push", format!("cat > /dev/null\n{lines}"));
    push(&repo, &["topic:main"]).exits(1).says("has lines before the call");
}

#[test]
#[ignore = "needs pre-commit"]
fn pre_commit() {
    under_pre_commit("pre-commit");
}

#[test]
#[ignore = "needs prek"]
fn prek() {
    under_pre_commit("prek");
}

fn under_pre_commit(program: &str) {
    let world = World::new();
    for program in [program, "bash"] {
        world.link_program(program);
    }
    let repo = pushed(&world, POLICY);
    start_topic(&repo);
    repo.commit(".pre-commit-config.yaml", "repos: []\n");
    // Its config alone owns no hook, and it keeps the shim when it is installed later.
    repo.gate(&["hooks", "install"]).exits(0).says("pre-push: active");
    push(&repo, &["topic:main"]).exits(1).says("is protected");
    repo.run(program, &["install", "--hook-type", "pre-push"]).exits(0);
    repo.gate(&["hooks", "status"]).says("pre-push: active").says("pre-push.legacy");
    push(&repo, &["topic:main"]).exits(1).says("is protected");
    repo.gate(&["hooks", "uninstall"]).exits(0);

    let lines = include_str!("../../hooks/pre-commit.yaml");
    assert_printed(&repo, lines);
    repo.commit(".pre-commit-config.yaml", format!("repos:\n{lines}"));
    repo.gate(&["hooks", "status"]).says("pre-push: active").says("one ref of a push");
    assert_guarded(&repo);
    repo.run(program, &["run", "--hook-stage", "pre-push"]).exits(1).says("did not say what");

    let source = world.at("source");
    source.git(&["init", "--quiet"]);
    let rev = source.commit(".pre-commit-hooks.yaml", include_str!("../../.pre-commit-hooks.yaml"));
    let url = source.dir.display();
    let config = format!("repos:\n- repo: {url}\n  rev: '{rev}'\n  hooks:\n  - id: git-gate\n");
    repo.commit(".pre-commit-config.yaml", config);
    assert_guarded(&repo);

    repo.git(&["switch", "--quiet", "--orphan", "unrelated"]);
    repo.git(&["checkout", "topic", "--", ".pre-commit-config.yaml"]);
    repo.commit("new.txt", "Another history.\n");
    push(&repo, &["--force", "unrelated:main"]).exits(1).says("would rewind");

    repo.git(&["switch", "--quiet", "topic"]);
    let other = lines.replace("git-gate hook pre-push", "'true'").replace("git-gate", "other");
    repo.commit(".pre-commit-config.yaml", format!("repos:\n{other}"));
    repo.gate(&["hooks", "install", "--ahead"]).exits(0).says("pre-push.legacy");
    assert_fully_guarded(&repo);
    repo.gate(&["hooks", "uninstall"]).exits(0);
    push(&repo, &["topic:main"]).exits(0);
}

#[test]
#[ignore = "needs git-lfs"]
fn git_lfs_still_uploads() {
    let world = World::new();
    world.link_program("git-lfs");
    let repo = pushed(&world, POLICY);
    repo.git(&[
        "remote",
        "set-url",
        "origin",
        &format!("file://{}", world.path("origin.git").display()),
    ]);
    repo.git(&["lfs", "install", "--local"]);
    repo.gate(&["hooks", "install"]).exits(0).says("which then runs");
    start_topic(&repo);
    repo.git(&["lfs", "track", "*.bin"]);
    repo.commit("large.bin", "The large file's contents.");
    assert_guarded(&repo);
    repo.run("grep", &["-r", "large file's contents", "../origin.git/lfs/objects"]).exits(0);
}
