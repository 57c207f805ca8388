//! The whole loop, in every way that a repository can be laid out or named.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use crate::support::{Checkout, World};

const FLAWED: &str = "blocking code-review total\n";

/// A repository in `repo`, on `main`, for other layouts to be cloned from.
fn project(world: &World) -> Checkout<'_> {
    world.script("mend", "echo mended > cart.txt");
    let settings = "forge: local\nimplementer: {run: mend}\n\
                    verification: [{name: whole, run: test -f README.md}]";
    let repo = world.criticised(&["code-review"], settings);
    repo.git(&["switch", "--quiet", "main"]);
    repo
}

fn clone<'w>(world: &'w World, options: &[&str], folder: &str) -> Checkout<'w> {
    project(world).git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", world.path("repo").display());
    world.at("").git(&[&["clone", "--quiet"], options, &["--", &url, folder]].concat());
    world.at(folder)
}

fn block(repo: &Checkout, branch: &str) {
    let name = format!("refs/heads/{branch}");
    repo.git(&["update-ref", &name, "HEAD"]);
    repo.git(&["symbolic-ref", "HEAD", &name]);
    repo.commit("cart.txt", FLAWED);
    assert_eq!(repo.gate_json("", 1)["open_blocking"], json!(["cart.txt:total"]));
}

#[track_caller]
fn repair_and_land(repo: &Checkout) {
    let next = repo.gate_json("status", 0)["next_command"].as_str().unwrap().to_owned();
    repo.run("sh", &["-c", &next]).exits(1).says("cart.txt:total");
    assert_eq!(repo.gate_json("--repair --merge", 0)["fix_cycles"], 1);
    assert_eq!(repo.git(&["rev-parse", "main^2"]), repo.head());
    assert_eq!(repo.git(&["show", "main:cart.txt"]), "mended");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    assert_eq!(repo.gate_json("worktree list", 0)["worktrees"], json!([]));
    assert_eq!(repo.git(&["for-each-ref", "refs/gate"]), "");
}

/// The hook reads refs and objects by itself, so each layout tries it too.
#[track_caller]
fn lands_and_is_guarded(repo: &Checkout) {
    let origin = repo.world.at("repo");
    origin.git(&["switch", "--quiet", "--detach"]);
    repo.gate(&["hooks", "install"]).exits(0);
    block(repo, "work");
    repo.run("git", &["push", "--force", "origin", "work:main"]).exits(1).says("hint:  ");
    repair_and_land(repo);
    repo.git(&["push", "--quiet", "origin", "main"]);
    assert_eq!(origin.git(&["show", "main:cart.txt"]), "mended");
}

#[test]
fn a_bare_repository_with_worktrees() {
    let world = World::new();
    let bare = clone(&world, &["--bare"], "project.git");
    bare.git(&["worktree", "add", "--quiet", "--detach", "../work", "main"]);
    lands_and_is_guarded(&world.at("work"));
    bare.gate(&["status", "work"]).exits(0).says("merged");
}

#[test]
fn a_separate_git_dir() {
    let world = World::new();
    lands_and_is_guarded(&clone(&world, &["--separate-git-dir", "elsewhere"], "work"));
    assert!(world.path("elsewhere/gate/archive").exists());
}

#[test]
fn a_submodule_has_a_ledger_of_its_own() {
    let world = World::new();
    project(&world);
    let outer = world.at("outer");
    outer.git(&["init", "--quiet"]);
    outer.git(&["submodule", "--quiet", "add", "../repo", "inner"]);
    outer.commit("README.md", "Outer.\n");
    lands_and_is_guarded(&world.at("outer/inner"));
    assert!(!world.path("outer/.git/gate").exists());

    outer.git(&["switch", "--quiet", "--create", "bump"]);
    let head = outer.commit("NEWS", "A newer inner.\n");
    outer.gate(&["--merge"]).exits(0);
    assert_eq!(outer.git(&["rev-parse", "main^2"]), head);
}

#[test]
fn a_partial_clone() {
    let world = World::new();
    let repo = clone(&world, &["--filter=blob:none"], "work");
    // The policy's new text is not in the clone until something asks for it.
    let policy = world.read("repo/.orchestration/config.yaml") + "max_repair_cycles: 7\n";
    world.at("repo").commit(".orchestration/config.yaml", policy);
    repo.git(&["fetch", "--quiet"]);
    lands_and_is_guarded(&repo);
    assert_eq!(repo.gate_json("status", 0)["max_rounds"], 7);
}

#[test]
fn sha_256() {
    let world = World::new();
    world.set_env("GIT_DEFAULT_HASH", "sha256");
    let repo = clone(&world, &[], "work");
    lands_and_is_guarded(&repo);
    assert_eq!(repo.head().len(), 64);
}

#[test]
#[ignore = "needs git 2.45 or later, as newest-git"]
fn reftable() {
    let world = World::new();
    world.use_newest_git();
    lands_and_is_guarded(&clone(&world, &["--ref-format=reftable"], "work"));
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_files_are_reviewed_as_pointers_and_land_whole() {
    let world = World::new();
    world.link_program("git-lfs");
    let repo = project(&world);
    repo.git(&["lfs", "install"]);
    repo.git(&["lfs", "track", "*.bin"]);
    repo.commit("old.bin", "the old picture");
    repo.git(&["switch", "--quiet", "--detach"]);
    repo.git(&["worktree", "add", "--quiet", "../base", "main"]);
    repo.write("new.bin", "the new picture");
    block(&repo, "work");
    assert!(world.read("prompt-code-review").contains("+oid sha256:"));
    repair_and_land(&repo);
    assert_eq!(world.read("base/new.bin"), "the new picture");
}

#[test]
#[ignore = "needs git-lfs"]
fn setup_can_fill_in_lfs_files_and_a_repair_stores_new_ones_in_lfs() {
    let world = World::new();
    world.link_program("git-lfs");
    world.script("mend", "echo mended > cart.txt; echo 'a new picture' > new.bin");
    // The touch makes git read the file, as it does whenever the index is no newer.
    let settings = "forge: local\nimplementer: {run: mend}\n\
                    setup: [git lfs checkout && touch -t 200101010000 old.bin]\n\
                    verification: [{name: whole, run: grep picture old.bin}]";
    let repo = world.criticised(&["code-review"], settings);
    repo.git(&["lfs", "install"]);
    repo.git(&["lfs", "track", "*.bin"]);
    repo.commit("old.bin", "the old picture");
    block(&repo, "work");
    repair_and_land(&repo);
    assert!(repo.git(&["show", "main:new.bin"]).contains("oid sha256:"));
    assert_eq!(world.read("repo/new.bin"), "a new picture\n");
}

#[test]
fn a_missing_git_lfs_stops_no_review() {
    let world = World::new();
    let repo = project(&world);
    repo.write(".gitattributes", "*.bin filter=lfs\n");
    repo.commit("old.bin", "a pointer");
    repo.git(&["switch", "--quiet", "--create", "work"]);
    repo.commit("cart.txt", "sound\n");
    repo.git(&["switch", "--quiet", "--orphan", "elsewhere"]);
    repo.git(&["config", "filter.lfs.process", "git-lfs filter-process"]);
    repo.git(&["config", "filter.lfs.required", "true"]);
    assert_eq!(repo.gate_json("run work", 2)["state"], "gates-clear");
    repo.git(&["config", "lfs.fetchexclude", "*"]);
    assert_eq!(repo.gate_json("run work", 0)["green"], true);
}

#[test]
fn a_repository_that_is_moved_keeps_its_ledger() {
    let world = World::new();
    block(&project(&world), "work");
    fs::rename(world.path("repo"), world.path("moved")).unwrap();
    repair_and_land(&world.at("moved"));
}

#[test]
fn names_with_spaces_slashes_dashes_and_any_script() {
    for branch in ["team/größe/修正", "-leading", "12", "it's;$(touch${IFS}ran)&#!"] {
        let world = World::new();
        world.set_env("GIT_GATE_WORKTREES", world.path("cache of 'ours'/-ü"));
        let repo = clone(&world, &[], "-my prøject's $HOME");
        for file in ["-rf", "a b/ü 计.txt", "quote\"d\ttab", ":(top)magic", "*"] {
            repo.write(file, "sound\n");
        }
        block(&repo, branch);
        repair_and_land(&repo);
    }
}

#[test]
fn files_that_are_not_utf_8_are_reviewed_and_land_as_they_are() {
    let world = World::new();
    let repo = project(&world);
    repo.git(&["switch", "--quiet", "--create", "work"]);
    // macOS allows no such name.
    let name: &[u8] = if cfg!(target_os = "linux") { b"caf\xe9.txt" } else { b"cafe.txt" };
    let file = repo.dir.join(OsStr::from_bytes(name));
    let conflict = ["<", "=", ">"].map(|mark| mark.repeat(7)).join(" caf\n");
    fs::write(&file, [b"caf\xe9\n", conflict.as_bytes(), b" \xff\n"].concat()).unwrap();
    repo.commit("picture.bin", b"\0\xff\xfe");
    repo.gate(&[]).exits(1).says("conflict");

    fs::write(&file, b"caf\xe9 au lait\n").unwrap();
    repo.commit("wide.txt", b"\xff\xfew\0i\0d\0e\0");
    repo.gate(&["--merge"]).exits(0);
    assert!(world.read("prompt-code-review").contains("au lait"));
    assert_eq!(repo.git(&["diff", "main", "work"]), "");
}
