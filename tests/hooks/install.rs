use std::os::unix::fs::{MetadataExt, symlink};

use super::*;

const HOOK: &str = ".git/hooks/pre-push";

#[test]
fn installing_twice_changes_nothing_and_uninstalling_leaves_nothing() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    let inode = || repo.dir.join(HOOK).metadata().unwrap().ino();
    let before = inode();
    repo.gate(&["hooks", "install"]).exits(0);
    assert_eq!(inode(), before);
    assert_guarded(&repo);

    for _ in 0..2 {
        repo.gate(&["hooks", "uninstall"]).exits(0).says("pre-push: not active");
    }
    assert!(!repo.dir.join(HOOK).exists());
    push(&repo, &["HEAD:main"]).exits(0);
}

#[test]
fn one_install_from_a_worktree_of_a_bare_repository_covers_them_all() {
    let world = World::new();
    pushed(&world, POLICY);
    let home = world.at("a layout");
    home.git(&["clone", "--quiet", "--bare", "../origin.git", ".bare"]);
    home.write(".git", "gitdir: .bare\n");
    home.git(&["remote", "set-url", "origin", world.path("origin.git").to_str().unwrap()]);
    home.git(&["worktree", "add", "--quiet", "one"]);
    world.at("a layout/one").gate(&["hooks", "install"]).exits(0).says("pre-push: active");
    home.git(&["worktree", "add", "--quiet", "two"]);
    let config = world.read("a layout/.bare/config");

    let two = world.at("a layout/two");
    two.commit("two.txt", "A change.\n");
    assert_guarded(&two);
    push(&home, &["two:main"]).exits(1).says("is protected");
    assert_eq!(status(&home)["pre_push"]["active"], true);
    assert_eq!(world.read("a layout/.bare/config"), config);
}

#[test]
fn an_existing_hook_gets_the_same_arguments_and_input_and_can_refuse() {
    let world = World::new();
    let repo = pushed(&world, POLICY);
    write_script(&repo, HOOK, r#"{ echo "$# $*"; cat; } > "$WORLD/seen"; [ ! -e "$WORLD/veto" ]"#);
    let original = world.read("repo/.git/hooks/pre-push");
    start_topic(&repo);
    let seen = |args: &[&str]| {
        push(&repo, &[&["--dry-run"], args].concat()).exits(0);
        fs::read(world.path("seen"))
            .inspect(|_| fs::remove_file(world.path("seen")).unwrap())
            .unwrap()
    };
    let both = || (seen(&["topic", "topic:other"]), seen(&["main"]));
    let before = both();

    repo.gate(&["hooks", "install"]).exits(0).says("which then runs");
    repo.gate(&["hooks", "install"]).exits(0);
    assert_eq!(both(), before);
    assert_guarded(&repo);
    world.write("veto", "");
    push(&repo, &["topic:other"]).exits(1);

    repo.gate(&["hooks", "uninstall"]).exits(0);
    assert_eq!(world.read("repo/.git/hooks/pre-push"), original);
    assert!(!repo.dir.join(".git/git-gate-kept-hooks").exists());
    push(&repo, &["topic:other"]).exits(1);
}

#[test]
fn a_linked_hook_that_goes_by_its_name_and_its_neighbours_keeps_working() {
    let world = World::new();
    let repo = pushed(&world, POLICY);
    write_script(&repo, ".git/hooks/dispatch", r#""$(dirname "$0")/$(basename "$0").d/only""#);
    write_script(&repo, ".git/hooks/pre-push.d/only", "echo dispatched");
    symlink("dispatch", repo.dir.join(HOOK)).unwrap();
    repo.gate(&["hooks", "install"]).exits(0);
    push(&repo, &["main:other"]).exits(0).says("dispatched");
    repo.gate(&["hooks", "uninstall"]).exits(0);
    assert_eq!(repo.dir.join(HOOK).read_link().unwrap().to_str(), Some("dispatch"));
}

#[test]
fn no_hook_is_ever_overwritten() {
    let world = World::new();
    let repo = pushed(&world, POLICY);
    write_script(&repo, HOOK, "echo first");
    repo.gate(&["hooks", "install"]).exits(0);
    repo.write(HOOK, world.read("repo/.git/hooks/pre-push") + "echo edited\n");
    repo.gate(&["hooks", "uninstall"]).exits(2).says("may hold edits");

    write_script(&repo, HOOK, "echo second");
    for command in ["install", "uninstall"] {
        repo.gate(&["hooks", command]).exits(2).says("an earlier hook is still kept");
    }
    assert!(world.read("repo/.git/git-gate-kept-hooks/pre-push").contains("first"));
    assert!(world.read("repo/.git/hooks/pre-push").contains("second"));
}

#[test]
fn a_shim_that_git_would_not_run_is_reported_and_mended() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    repo.run("chmod", &["-x", HOOK]).exits(0);
    repo.gate(&["hooks", "status"]).exits(0).says("is not executable");
    repo.gate(&["hooks", "install"]).exits(0);
    assert_guarded(&repo);
}

#[test]
fn a_missing_binary_refuses_the_push() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    fs::rename(world.path("bin/git-gate"), world.path("bin/elsewhere")).unwrap();
    push(&repo, &["topic"]).exits(1).says("git-gate is not on PATH");
    repo.run("elsewhere", &["hooks", "status"]).says("not active: git-gate is not on PATH");
}

#[test]
fn a_hooks_path_in_the_checkout_is_used_and_each_worktree_is_checked() {
    let world = World::new();
    let repo = pushed(&world, POLICY);
    repo.git(&["config", "core.hooksPath", ".githooks"]);
    repo.gate(&["hooks", "install"]).exits(0).says(".githooks/pre-push");
    repo.git(&["worktree", "add", "--quiet", "../other"]);
    repo.gate(&["hooks", "status"])
        .says("not active: runs here, but not in")
        .says("/other gate hooks install");
    start_topic(&repo);
    assert_guarded(&repo);
}

#[test]
fn a_hooks_path_outside_the_repository_is_not_edited() {
    let world = World::new();
    let repo = pushed(&world, POLICY);
    let shared = world.at("shared");
    repo.git(&["config", "--global", "core.hooksPath", shared.dir.to_str().unwrap()]);
    let lines = include_str!("../../hooks/husky.sh");
    repo.gate(&["hooks", "install"]).exits(0).says("pre-push: not active").says(lines);
    assert_eq!(fs::read_dir(&shared.dir).unwrap().count(), 0);
    assert!(!repo.dir.join(HOOK).exists());

    write_script(&shared, "pre-push", lines);
    assert_eq!(status(&repo)["pre_push"]["active"], true);
    start_topic(&repo);
    assert_guarded(&repo);
    repo.gate(&["hooks", "uninstall"]).exits(0).says("take the call out of it yourself");
}
