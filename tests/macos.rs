//! What differs on macOS, as far as Linux can imitate it.

use std::os::unix::fs::symlink;

use crate::support::World;

const POLICY: &str = "gates: [lint]\nreviewers: {lint: {run: 'true', format: exit}}\n";

#[test]
fn the_files_that_finder_leaves_in_folders_are_ignored() {
    let world = World::new();
    let repo = world.change(POLICY);
    repo.gate(&["--merge"]).exits(0);
    repo.git(&["switch", "--quiet", "--create", "second"]);
    repo.commit("second.txt", "More.\n");
    repo.gate(&[]).exits(0);
    let litter = r#"rm .git/gate/index/complete-2
        for dir in $(find .git/gate -type d) $(find ~/.cache/git-gate -maxdepth 2 -type d); do
            echo Bud1 | tee "$dir/.DS_Store" > "$dir/._pr-1.jsonl"
        done"#;
    repo.run("sh", &["-ec", litter]).exits(0);
    for command in ["status", "list", "doctor", "gc", "--merge"] {
        repo.gate(&[command]).exits(0);
    }
}

/// `/tmp` and `/var` are such links.
#[test]
fn the_repository_and_the_cache_may_be_reached_through_links() {
    let world = World::new();
    let repo = world.change(POLICY);
    symlink(world.path(""), world.path("link")).unwrap();
    world.set_env("HOME", world.path("link/home"));
    world.set_env("TMPDIR", world.path("link/tmp"));
    let script = r#"cd "$WORLD/link/repo"; git worktree add --quiet "$WORLD/link/base" main
        git gate hooks install --agent=claude; git gate --merge; git gate gc; git gate doctor"#;
    repo.run("sh", &["-ec", script]).exits(0).says("pre-push: active").says("agent: active");
    assert_eq!(world.read("base/cart.py"), world.read("repo/cart.py"));
    assert_ne!(world.read("base/cart.py"), "");
}
