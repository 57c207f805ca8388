//! A local merge into a base that is checked out, while something goes wrong in that checkout.

use std::fs;

use crate::support::{Checkout, World};

/// `main` is checked out with work in it, and `topic` changes, adds and removes files.
fn with_main_checked_out(world: &World) -> Checkout<'_> {
    let repo = world.repo();
    repo.git(&["switch", "--quiet", "main"]);
    for file in ["changed.txt", "mine.txt", "removed.txt"] {
        repo.commit(file, "old\n");
    }
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.git(&["rm", "--quiet", "removed.txt"]);
    for file in ["added/file.txt", "changed.txt", "written-last.txt"] {
        repo.commit(file, "new\n");
    }
    repo.git(&["switch", "--quiet", "main"]);
    repo.write("mine.txt", "unsaved\n");
    repo
}

/// Runs `script` in the checkout after git has written every other file, then fails.
fn fail_at_the_last_file(repo: &Checkout, script: &str) {
    repo.world.script("failing", &format!("{script}\nexit 1"));
    repo.write(".git/info/attributes", "written-last.txt filter=last\n");
    for (key, value) in [("smudge", "failing"), ("clean", "cat"), ("required", "true")] {
        repo.git(&["config", &format!("filter.last.{key}"), value]);
    }
}

fn read(repo: &Checkout, file: &str) -> String {
    fs::read_to_string(repo.dir.join(file)).unwrap()
}

#[track_caller]
fn assert_undone_then_lands(repo: &Checkout, fault: &str) {
    repo.gate(&["run", "topic", "--merge"]).exits(2).says("cannot be updated").says("fix what git");
    assert_eq!(repo.git(&["status", "--porcelain"]).trim(), "M mine.txt");

    fs::remove_file(repo.dir.join(fault)).unwrap();
    repo.gate(&["run", "topic", "--merge"]).exits(0).says("merged:");
    assert_eq!(repo.git(&["status", "--porcelain"]).trim(), "M mine.txt");
    assert_eq!([read(repo, "changed.txt"), read(repo, "mine.txt")], ["new\n", "unsaved\n"]);
}

#[test]
fn files_written_before_the_failure_are_put_back() {
    let world = World::new();
    let repo = with_main_checked_out(&world);
    fail_at_the_last_file(&repo, "");
    assert_undone_then_lands(&repo, ".git/info/attributes");
}

#[test]
fn an_index_written_before_the_failure_is_put_back() {
    let world = World::new();
    let repo = with_main_checked_out(&world);
    repo.write(".git/refs/heads/main.lock", "");
    assert_undone_then_lands(&repo, ".git/refs/heads/main.lock");
}

#[test]
fn a_file_saved_meanwhile_is_kept() {
    let world = World::new();
    let repo = with_main_checked_out(&world);
    fail_at_the_last_file(&repo, "echo saved > changed.txt");
    repo.gate(&["run", "topic", "--merge"]).exits(2).says("cannot be updated");
    assert_eq!([read(&repo, "changed.txt"), read(&repo, "removed.txt")], ["saved\n", "old\n"]);
}

#[test]
fn an_edit_that_looks_like_a_cut_write_is_kept() {
    let world = World::new();
    let repo = with_main_checked_out(&world);
    repo.write("changed.txt", "ne");
    repo.gate(&["run", "topic", "--merge"]).exits(2).says("cannot be updated");
    assert_eq!(read(&repo, "changed.txt"), "ne");
}

#[test]
fn a_stale_index_lock_is_named_and_no_stash_is_advised() {
    let world = World::new();
    let repo = with_main_checked_out(&world);
    repo.write(".git/index.lock", "");
    repo.gate(&["run", "topic", "--merge"]).exits(2).says("index.lock");
    assert_undone_then_lands(&repo, ".git/index.lock");
}

#[test]
fn a_branch_made_during_the_merge_does_not_get_it() {
    let world = World::new();
    let repo = with_main_checked_out(&world);
    let before = repo.head();
    fail_at_the_last_file(&repo, "git switch --quiet --create mine; exec cat");
    repo.gate(&["run", "topic", "--merge"]).exits(0);
    assert_eq!(repo.git(&["branch", "--show-current"]), "mine");
    assert_eq!(repo.git(&["rev-parse", "mine", "main^"]), format!("{before}\n{before}"));
    assert_eq!(repo.git(&["status", "--porcelain"]).trim(), "M mine.txt");
}

#[test]
fn a_base_whose_worktree_was_moved_waits_for_its_repair() {
    let world = World::new();
    let repo = with_main_checked_out(&world);
    repo.git(&["switch", "--quiet", "topic"]);
    repo.git(&["worktree", "add", "--quiet", "../base", "main"]);
    fs::rename(world.path("base"), world.path("moved")).unwrap();
    let moved = world.at("moved");
    repo.gate(&["--merge"]).exits(2).says("git worktree repair");
    moved.git(&["worktree", "repair"]);
    repo.gate(&["--merge"]).exits(0);
    assert_eq!([moved.git(&["status", "--porcelain"]), read(&moved, "changed.txt")], ["", "new\n"]);
}

#[test]
fn the_post_merge_hook_runs_and_its_background_job_holds_nothing_up() {
    let world = World::new();
    let repo = with_main_checked_out(&world);
    let job = r#"while [ -d "$WORLD" ]; do sleep 1; done &"#;
    world.script("post-merge", &format!("git diff --name-only ORIG_HEAD > ../merged\n{job}"));
    repo.git(&["config", "core.hooksPath", world.path("bin").to_str().unwrap()]);
    repo.gate(&["run", "topic", "--merge"]).exits(0);
    assert!(world.read("merged").contains("changed.txt"));
}

#[test]
fn an_ignored_file_is_never_overwritten() {
    for file in ["added", "added/file.txt", "written-last.txt/inside"] {
        let world = World::new();
        let repo = with_main_checked_out(&world);
        repo.write(".git/info/exclude", "added\nwritten-last.txt\n");
        repo.write(file, "precious\n");
        repo.gate(&["run", "topic", "--merge"]).exits(2).says(&format!("would be lost: {file}"));
        assert_eq!(read(&repo, file), "precious\n");
    }
}
