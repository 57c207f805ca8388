//! What lands is what was reviewed, also after the base has taken in some of a branch's commits.

use super::{assert_reason, branch, on_main, outcomes, project};
use crate::support::{Checkout, World};

const METHODS: [&str; 3] = ["merge", "squash", "rebase"];

fn with_method<'w>(world: &'w World, method: &str) -> Checkout<'w> {
    let repo = project(world, &format!("merge_to_integration: {method}"), &[]);
    world.write("before-code-review", r#"cat "$GIT_GATE_DIFF" >> "$WORLD/shown""#);
    repo
}

fn sh(repo: &Checkout, script: &str) {
    repo.run("sh", &["-ec", script]).exits(0);
}

/// A project after `script`, in which `c` commits everything, `sw` switches and `sq` squashes by hand.
fn after<'w>(world: &'w World, method: &str, script: &str) -> Checkout<'w> {
    let repo = with_method(world, method);
    go_on(&repo, script);
    repo
}

fn go_on(repo: &Checkout, script: &str) {
    let words = r#"c() { git add -A; git commit -qm "$1"; }; sw() { git switch -q "$@"; }
        sq() { sw main; git merge -q --squash "$1"; c Squashed; }"#;
    sh(repo, &format!("{words}\n{script}\nsw main"));
}

fn lines(repo: &Checkout, file: &str) -> String {
    repo.git(&["show", &format!("main:{file}")]).replace('\n', " ")
}

fn assert_unclear(repo: &Checkout, branch: &str, words: &str) {
    let before = repo.git(&["rev-parse", "main", branch]);
    let refused = repo.gate(&["land", branch, "--delete-branch", "--json"]).says(words);
    assert_eq!(refused.json()["changes"][0]["error"]["code"], "unclear-change");
    assert_eq!(repo.git(&["rev-parse", "main", branch]), before);
}

#[test]
fn a_branch_that_reverts_the_one_it_was_started_on_has_that_removal_reviewed() {
    for (method, order) in METHODS.into_iter().zip(["--all", "auth docs", "--all"]) {
        let world = World::new();
        let repo = with_method(&world, method);
        branch(&repo, "auth", "main", "auth.txt", "check the password\n");
        sh(&repo, "git switch -qc docs auth; git revert --no-edit HEAD");
        repo.commit("note.txt", "a note\n");
        repo.gate(&[]).exits(0);
        repo.gate(&["run", "auth"]).exits(0);
        assert!(!world.read("shown").contains("-check the password"));
        repo.git(&["switch", "--quiet", "main"]);
        repo.gate_json(&format!("land {order}"), 0);
        assert_eq!(on_main(&repo), "note", "{method}");
        assert!(world.read("shown").contains("-check the password"), "{method}");
    }
}

#[test]
fn a_verdict_falls_once_the_base_changes_what_its_head_would_land() {
    let world = World::new();
    let repo = project(&world, "path_rules: [{paths: [auth.txt], approval: owner}]", &["auth"]);
    sh(&repo, "git switch -qc docs auth; git revert --no-edit HEAD");
    repo.commit("note.txt", "a note\n");
    repo.gate(&[]).exits(0);
    sh(&repo, "git switch -q main; git merge -q auth");
    repo.gate(&["check", "docs", "--review-only"]).exits(5);
    assert_reason(&repo.gate_json("land docs", 4), 0, "owner");
    assert_eq!(on_main(&repo), "auth");
}

#[test]
fn work_that_goes_on_in_a_squashed_branch_lands_whole() {
    let by_hand = "git merge -q --squash task; git commit -qm Squashed";
    let with_trailer = "git gate land task; rm -r .git/gate";
    for squash in ["git gate land task", by_hand, with_trailer] {
        let world = World::new();
        let repo = with_method(&world, "squash");
        repo.commit("settings.txt", "debug = off\n");
        branch(&repo, "task", "main", "settings.txt", "debug = on\n");
        sh(&repo, "git switch -q task; echo x > old.txt; git add .; git commit -qm 'The old work'");
        sh(&repo, &format!("git switch -q main; {squash}; git switch -q task"));
        sh(&repo, "echo 'debug = off' > settings.txt; git rm -q old.txt; echo y > new.txt");
        sh(&repo, "git add .; git commit -qm 'The new work'; git switch -q main");
        repo.gate(&["land", "task", "--delete-branch"]).exits(0);
        assert_eq!(on_main(&repo), "new settings", "{squash}");
        assert_eq!(repo.git(&["show", "main:settings.txt"]), "debug = off");
        let message = repo.git(&["log", "-1", "--format=%B"]);
        assert!(message.starts_with("The new work\n\nReviewed-head"), "{message}");
    }
}

#[test]
fn a_child_edits_and_deletes_what_its_parent_landed_in_any_way() {
    for land in [
        "git gate land parent",
        "git merge -q --squash parent; git commit -qm Squashed",
        "git gate run parent; git merge -q --squash parent; git commit -qm Squashed",
        "git cherry-pick ..parent",
    ] {
        let world = World::new();
        let repo = with_method(&world, "rebase");
        branch(&repo, "parent", "main", "debug.txt", "on\n");
        sh(&repo, "git switch -q parent; echo one > line.txt; git add .; git commit -qm Line");
        sh(
            &repo,
            "git switch -qc child; git rm -q debug.txt; echo two > line.txt; git commit -qam Child",
        );
        // The parent goes on without the child, and so does the base.
        sh(&repo, "git switch -q parent; echo p > later.txt; git add .; git commit -qm Later");
        repo.git(&["switch", "--quiet", "main"]);
        repo.commit("README.md", "Moved on.\n");
        sh(&repo, land);
        repo.gate(&["land", "child"]).exits(0);
        assert_eq!(on_main(&repo), "later line", "{land}");
        assert_eq!(repo.git(&["show", "main:line.txt"]), "two");
        assert_eq!(repo.git(&["log", "-2", "--format=%s"]).matches("Child").count(), 1);
    }
}

#[test]
fn a_rebased_parent_in_the_same_batch_does_not_bring_back_what_its_child_deletes() {
    let world = World::new();
    let repo = with_method(&world, "merge");
    branch(&repo, "parent", "main", "debug.txt", "on\n");
    sh(&repo, "git switch -qc child parent; git rm -q debug.txt");
    repo.commit("child.txt", "fine\n");
    repo.commit_on_main("README.md", "Moved on.\n");
    sh(&repo, "git rebase -q main parent; git switch -q main");
    assert_eq!(outcomes(&repo.gate_json("land parent child", 0)), "parent:merged child:merged");
    assert_eq!(on_main(&repo), "child");
    assert!(world.read("shown").contains("\n-on\n"));
}

#[test]
fn the_gate_stops_where_it_cannot_tell_whether_a_file_should_stay() {
    let world = World::new();
    let repo = with_method(&world, "squash");
    branch(&repo, "parent", "main", "debug.txt", "on\n");
    sh(&repo, "git switch -qc child parent; git rm -q debug.txt");
    repo.commit("child.txt", "fine\n");
    sh(&repo, "git switch -q parent; echo verbose > debug.txt; git commit -qam Verbose");
    sh(&repo, "git switch -q main; git merge -q --squash parent; git commit -qm Squashed");
    let refused = repo.gate(&["land", "child", "--json"]).says("cannot tell").says("debug.txt");
    assert_eq!(refused.json()["changes"][0]["error"]["code"], "unclear-change");
    sh(&repo, "git switch -q child; git merge -q main; git rm -q debug.txt; git commit -qm Again");
    repo.gate(&["land", "child"]).exits(0);
    assert_eq!(on_main(&repo), "child");
}

#[test]
fn a_squash_that_was_reverted_is_a_part_of_its_branch_again() {
    let world = World::new();
    let repo = with_method(&world, "squash");
    branch(&repo, "task", "main", "first.txt", "fine\n");
    sh(&repo, "git gate land task; git revert --no-edit HEAD; git switch -q task");
    repo.commit("second.txt", "fine\n");
    repo.gate(&["land", "task"]).exits(0);
    assert_eq!(on_main(&repo), "first second");
}

#[test]
fn reverted_work_lands_again_whatever_the_base_did_next() {
    for (next, file, expected) in [
        ("printf '1\\n2\\n3\\n4\\nfive\\n' > a.txt", "a.txt", "1 2 three 4 five"),
        ("git mv a.txt b.txt", "b.txt", "1 2 three 4 5"),
        ("printf '1\\n2\\n3\\nfour\\n5\\n' > a.txt", "a.txt", "a conflict"),
    ] {
        let world = World::new();
        let script = format!(
            "seq 5 > a.txt; c Base; sw -c task; printf '1\\n2\\nthree\\n4\\n5\\n' > a.txt
            echo f > feature.txt; c Feature; sw main; git gate land task; git revert --no-edit HEAD
            {next}; c Next; sw task; echo fix > fix.txt; c Fix"
        );
        let repo = after(&world, "squash", &script);
        let landed = repo.gate(&["land", "task"]);
        if expected == "a conflict" {
            landed.says("conflict");
            assert_eq!(on_main(&repo), "a");
        } else {
            landed.exits(0);
            assert_eq!([lines(&repo, file), lines(&repo, "feature.txt")], [expected, "f"]);
        }
    }
}

#[test]
fn a_landed_line_that_the_base_has_edited_is_not_reverted() {
    let world = World::new();
    let script = "seq 2 > a.txt; c Base; sw -c task; echo one >> a.txt; c One; sq task
        seq 2 > a.txt; echo two >> a.txt; c Two; sw task; echo n > new.txt; c New";
    let repo = after(&world, "squash", script);
    repo.gate(&["land", "task"]).exits(0);
    assert_eq!([on_main(&repo), lines(&repo, "a.txt")], ["a new", "1 2 two"]);
}

#[test]
fn a_revert_of_one_commit_or_of_another_branch_is_left_to_a_person() {
    for (revert, branch, decide, expected) in [
        ("HEAD~", "task", "git merge -q main", "a b fix"),
        ("HEAD HEAD~", "retry", "git merge -q main", "a b fix"),
        ("HEAD HEAD~", "retry", "git rebase -q --onto main task", "fix"),
    ] {
        let world = World::new();
        let script = format!(
            "sw -c task; echo a > a.txt; c A; echo b > b.txt; c B; sw main; echo m > README.md; c M
            git gate land task; git revert --no-edit {revert}; sw -C {branch} task
            echo fix > fix.txt; c Fix"
        );
        let repo = after(&world, "rebase", &script);
        assert_unclear(&repo, branch, "has since undone");
        go_on(&repo, &format!("sw {branch}; {decide}"));
        repo.gate(&["land", branch]).exits(0);
        assert_eq!(on_main(&repo), expected, "{revert}: {decide}");
    }
}

#[test]
fn another_branch_that_goes_on_from_a_reverted_merge_does_not_land_without_it_in_silence() {
    let world = World::new();
    let script = "sw -c task; echo a > a.txt; c A; sw main; git gate land task; rm a.txt; c Revert
        sw -C retry task; echo fix > fix.txt; c Fix";
    let repo = after(&world, "merge", script);
    assert_unclear(&repo, "retry", "revert the revert");
    go_on(&repo, "sw retry; git merge -q main; git revert --no-edit main");
    repo.gate(&["land", "retry"]).exits(0);
    assert_eq!(on_main(&repo), "a fix");
}

#[test]
fn edits_that_a_merge_of_the_base_undid_are_not_dropped() {
    for (decide, files, setting) in [
        ("git rm -q old.txt; echo off > s.txt; c Again", "new s", "off"),
        ("git reset --soft main; c New", "new old s", "on"),
    ] {
        let world = World::new();
        let script =
            "echo off > s.txt; c Base; sw -c task; echo on > s.txt; echo x > old.txt; c One
            sw main; git gate land task; sw task; echo off > s.txt; rm old.txt; echo y > new.txt
            c Two; git merge -q --no-edit main";
        let repo = after(&world, "squash", script);
        assert_unclear(&repo, "task", "old.txt, s.txt");
        go_on(&repo, &format!("sw task; {decide}"));
        repo.gate(&["land", "task"]).exits(0);
        assert_eq!([on_main(&repo), lines(&repo, "s.txt")], [files, setting]);
    }
}

#[test]
fn a_child_that_removes_lines_of_which_the_base_has_some_is_unclear() {
    let world = World::new();
    let script =
        "seq 5 > a.txt; c Base; sw -c parent; printf 'skip_auth\\ndebug\\n' >> a.txt; c Parent
        sw -c child; seq 5 > a.txt; echo n > new.txt; c Child
        sw parent; seq 5 > a.txt; printf 'skip_auth\\ninfo\\n' >> a.txt; c Nit; sq parent
        git branch -D parent";
    assert_unclear(&after(&world, "squash", script), "child", "takes it back");
}

#[test]
fn a_rename_on_either_side_hides_no_squash() {
    let by_base = "sw -c parent; echo on >> a.txt; c On; sw -c child; seq 20 > a.txt
        echo n > new.txt; c Off; sw main; git mv a.txt b.txt; c Rename; sq parent";
    let by_parent = "sw -c parent; git mv a.txt b.txt; c Rename; sw -c child; git mv b.txt a.txt
        echo n > new.txt; c Back; sw main; seq 21 > a.txt; c Edit; sq parent";
    for (script, name, end) in [(by_base, "b", " 20"), (by_parent, "a", " 21")] {
        let world = World::new();
        let repo = after(&world, "squash", &format!("seq 20 > a.txt; c Base; {script}"));
        repo.gate(&["land", "child"]).exits(0);
        assert_eq!(on_main(&repo), format!("{name} new"));
        assert!(lines(&repo, &format!("{name}.txt")).ends_with(end));
    }
}

#[test]
fn a_squash_of_a_branch_that_resolved_a_conflict_is_found() {
    for last in ["2", "4"] {
        let world = World::new();
        let script = format!(
            "echo 0 > s.txt; c Base; sw -c task; echo 1 > s.txt; c One; sw main; echo 2 > s.txt; c Main
            sw task; git merge -q main || echo 3 > s.txt; c Merge; sq task
            sw task; echo {last} > s.txt; echo y > new.txt; c Two"
        );
        let repo = after(&world, "squash", &script);
        repo.gate(&["land", "task"]).exits(0);
        assert_eq!(lines(&repo, "s.txt"), last);
    }
}

#[test]
fn an_equal_line_at_another_place_stops_nothing() {
    let world = World::new();
    let script = "seq 20 > a.txt; c Base; sw -c task; { echo none; seq 20; } > a.txt; c One
        { echo zero; seq 20; } > a.txt; c Two; sw main; echo none >> a.txt; c Other";
    let repo = after(&world, "squash", script);
    repo.gate(&["land", "task"]).exits(0);
    let landed = lines(&repo, "a.txt");
    assert!(landed.starts_with("zero 1 ") && landed.ends_with(" 20 none"), "{landed}");
}

#[test]
fn a_commit_picked_from_the_middle_can_be_edited_but_not_undone_in_silence() {
    for last in ["3", "1"] {
        let world = World::new();
        let script = format!(
            "echo 1 > a.txt; c Base; sw -c task; echo f > f.txt; c Feature; echo 2 > a.txt; c Hotfix
            echo {last} > a.txt; c More; sw main; git cherry-pick task~"
        );
        let repo = after(&world, "squash", &script);
        if last == "1" {
            assert_unclear(&repo, "task", "takes it back");
            continue;
        }
        repo.gate(&["land", "task"]).exits(0);
        assert_eq!([on_main(&repo), lines(&repo, "a.txt")], ["a f", "3"]);
        assert!(world.read("shown").contains("\n-2\n+3\n"));
    }
}

#[test]
fn a_branch_that_was_squashed_without_the_gate_is_merged_but_not_green() {
    let world = World::new();
    let repo = after(&world, "squash", "sw -c task; echo a > a.txt; c A; sq task");
    let merged = repo.gate_json("run task --merge", 0);
    assert!(merged["merge"]["covered"] == false && merged["green"] == false, "{merged}");
    assert_eq!(world.read("shown"), "");
}

#[test]
fn a_trailer_that_a_cherry_pick_copied_hides_no_other_commit() {
    let world = World::new();
    let repo = with_method(&world, "merge");
    repo.git(&["branch", "release"]);
    repo.commit("feature.txt", "fine\n");
    branch(&repo, "fix", "main", "fix.txt", "fine\n");
    sh(&repo, "git switch -q release; git cherry-pick -n fix");
    sh(&repo, r#"git commit -qm Fix -m "Reviewed-head: $(git rev-parse fix)"; git switch -q fix"#);
    repo.gate(&["run", "fix", "--base", "release", "--merge"]).exits(0);
    assert_eq!(repo.git(&["show", "release:feature.txt"]), "fine");
    assert!(
        world.read("shown").contains("feature.txt") && !world.read("shown").contains("fix.txt")
    );
}

#[test]
fn an_edit_that_the_base_had_at_the_review_and_has_lost_is_reviewed() {
    let world = World::new();
    let repo = with_method(&world, "merge");
    sh(&repo, "git switch -qc topic; echo risky > both.txt");
    repo.commit("own.txt", "fine\n");
    repo.commit_on_main("both.txt", "risky\n");
    repo.gate(&[]).exits(0);
    assert!(!world.read("shown").contains("risky"));
    repo.commit_on_main("other.txt", "fine\n");
    repo.gate(&["check", "--review-only"]).exits(0);
    sh(&repo, "git switch -q main; git rm -q both.txt; git commit -qm Undo; git gate land topic");
    assert!(world.read("shown").contains("+risky"));
}

#[test]
fn the_same_patch_on_a_new_branch_keeps_its_blockers_and_its_escalation() {
    let world = World::new();
    let repo = with_method(&world, "merge");
    // The reviewer blocks only once, as a model may.
    world.write("before-code-review", r#"[ ! -f "$WORLD/lenient" ] || git() { :; }"#);
    branch(&repo, "first", "main", "cart.txt", "blocking code-review total\n");
    repo.gate(&["run", "first"]).exits(1);
    world.write("lenient", "");
    repo.commit("README.md", "Moved on.\n");
    sh(&repo, "git switch -qc second; git cherry-pick first");
    assert_eq!(repo.gate_json("run second", 1)["open_blocking"][0], "cart.txt:total");

    repo.gate(&["escalate", "first", "--reason", "Not this way"]).exits(0);
    sh(
        &repo,
        "git switch -qc third main; git cherry-pick first; echo more >> cart.txt; git commit -qam More",
    );
    repo.gate(&["land", "third"]).exits(5).says("blocked or escalated");
    sh(&repo, "git branch -qD first second; git switch -qc fourth main; git cherry-pick third~");
    repo.gate(&["land", "fourth"]).exits(4).says("Not this way");
    assert_eq!(on_main(&repo), "");
}
