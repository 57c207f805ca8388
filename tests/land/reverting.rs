//! `git gate revert`, and what becomes of a change that was reverted.

use super::pushing::{METHODS, pushed, shared};
use super::{branch, on_main, outcomes, project, test_runs};
use crate::support::{Checkout, World};

/// In `script`, `on BRANCH FILE [TEXT]` commits a line to a file of that branch.
pub fn sh(repo: &Checkout, script: &str) {
    let on = r#"on() { git switch -q $1; echo "${3:-fine}" >> $2; git add -A; git commit -qm Work
        git switch -q main; }"#;
    repo.run("sh", &["-ec", &format!("{on}\n{script}")]).exits(0);
}

/// The standing of the newest landing of this branch.
pub fn standing(repo: &Checkout, branch: &str) -> String {
    let list = repo.gate_json("list", 0);
    let entry = list["landed"].as_array().unwrap().iter().find(|it| it["branch"] == branch);
    entry.unwrap()["standing"].as_str().unwrap().to_owned()
}

fn with_method<'w>(world: &'w World, method: &str, names: &[&str]) -> Checkout<'w> {
    world.write("before-code-review", r#"cat "$GIT_GATE_DIFF" > "$WORLD/shown""#);
    project(world, &format!("merge_to_integration: {method}"), names)
}

fn revert(name: &str) -> String {
    format!("revert {name} --reason Broken --yes")
}

#[test]
fn one_landing_of_a_batch_is_undone_with_a_test_and_no_review_and_comes_back_whole() {
    for (method, name) in METHODS.into_iter().flat_map(|it| [(it, "a"), (it, "b")]) {
        let world = World::new();
        let repo = with_method(&world, method, &["a", "b", "c"]);
        sh(&repo, "on a a2.txt; on b b2.txt; on c c2.txt; git gate land a b c");
        let (_, tests) = (world.take_calls(), test_runs(&world));
        repo.gate_json(&revert(name), 0);
        let rest = if name == "a" { "b b2 c c2" } else { "a a2 c c2" };
        assert_eq!(on_main(&repo), rest, "{method}");
        assert_eq!((world.take_calls().len(), test_runs(&world)), (0, tests + 1));
        assert_eq!([standing(&repo, name), standing(&repo, "c")], ["reverted", "landed"]);
        let message = repo.git(&["log", "-1", "--format=%B"]);
        assert_eq!(message.matches("Skipped-gate: code-review").count(), 1, "{message}");
        assert_eq!(message.contains("Reviewed-head"), method != "rebase", "{message}");
        assert_eq!(repo.git(&["branch", "--list", "revert-*"]), "");
        let stats = repo.gate_json("stats", 0);
        assert_eq!([&stats["landed"], &stats["landed_without_a_person"]], [4, 3]);

        for again in [revert(name), format!("run {name} --merge")] {
            assert_eq!(repo.gate_json(&again, 2)["error"]["code"], "reverted");
        }
        sh(&repo, &format!("git gate gc --merged; on {name} fix.txt; git gate land {name}"));
        assert_eq!(on_main(&repo), "a a2 b b2 c c2 fix", "{method} {name}");
        assert!(world.read("shown").contains(&format!("+++ b/{name}2.txt")), "{method} {name}");
        assert_eq!(standing(&repo, name), "landed");

        repo.gate_json(&revert(name), 0);
        assert_eq!(on_main(&repo), rest, "{method} {name}");
        sh(&repo, &format!("on {name} {name}.txt; git gate land {name}"));
        assert_eq!(on_main(&repo), "a a2 b b2 c c2 fix", "{method} {name}");
    }
}

#[test]
fn a_revert_by_hand_counts_until_it_is_reverted_itself() {
    for (method, how) in METHODS.into_iter().zip(["-m 1 HEAD", "HEAD", "HEAD~2.."]) {
        let world = World::new();
        let repo = with_method(&world, method, &["a"]);
        sh(&repo, "on a a2.txt; git gate land a");
        assert_eq!(standing(&repo, "a"), "landed");
        sh(&repo, &format!("git revert -n {how}; git commit -qm Undo"));
        assert_eq!(standing(&repo, "a"), "reverted", "{method}");
        repo.gate(&["list"]).says("reverted");
        sh(&repo, "git revert --no-edit HEAD");
        assert_eq!(standing(&repo, "a"), "landed", "{method}");
    }
}

#[test]
fn a_change_that_was_merged_by_hand_is_reverted_too() {
    for merge in
        ["merge -q --no-ff --no-edit a", "merge -q a", "merge -q --squash a; git commit -qm S"]
    {
        let world = World::new();
        let repo = with_method(&world, "merge", &["a"]);
        sh(&repo, &format!("on a a2.txt; git gate run a; git {merge}; on main m.txt"));
        repo.gate_json(&revert("a"), 0);
        assert_eq!(on_main(&repo), "m", "{merge}");
    }
}

#[test]
fn work_that_was_reviewed_before_the_revert_or_took_in_the_base_is_reviewed_whole() {
    let scripts = [
        "on a fix.txt; git gate run a",
        "on main m.txt; git switch -q a; git merge -q --no-edit main; on a fix.txt",
    ];
    for (method, script) in METHODS.into_iter().flat_map(|it| scripts.map(|script| (it, script))) {
        let world = World::new();
        let repo = with_method(&world, method, &["a"]);
        sh(&repo, &format!("git gate land a; {script}; git gate {}; git gate land a", revert("a")));
        assert!(on_main(&repo).starts_with("a fix"), "{method}: {script}");
        assert!(world.read("shown").contains("+++ b/a.txt"), "{method}: {script}");
    }
}

#[test]
fn new_work_does_not_land_without_its_change_in_the_batch_that_reverts_that() {
    let world = World::new();
    let repo = with_method(&world, "merge", &["a"]);
    sh(&repo, "git gate land a; on a fix.txt; git switch -qc undo; git revert --no-edit -m 1 HEAD");
    sh(&repo, "git switch -q main; git gate run undo; git gate run a");
    assert_eq!(outcomes(&repo.gate_json("land undo a", 0)), "undo:merged a:merged");
    assert_eq!(on_main(&repo), "a fix");
}

#[test]
fn later_changes_that_need_it_are_named_and_nothing_changes() {
    let needs = "[ ! -f user.txt ] || [ -f a.txt ] || exit 1";
    for (method, script, how) in [
        (
            "merge",
            "git gate land a; git branch user; on user a.txt; git gate land user",
            "conflicts in a.txt",
        ),
        ("squash", "git branch user a; on user other.txt; git gate land a user", "stacked"),
        (
            "rebase",
            "git gate land a; git branch user; on user user.txt; on user u2.txt; git gate land user",
            "test fails",
        ),
    ] {
        let world = World::new();
        let repo = with_method(&world, method, &["a", "z"]);
        world.write("before-test", needs);
        sh(&repo, &format!("{script}; git gate land z"));
        let before = repo.git(&["branch", "-v"]);
        let refused = &repo.gate_json(&revert("a"), 2)["error"];
        let message = refused["message"].as_str().unwrap();
        assert!(message.contains("needed by branch user,") && message.contains(how), "{message}");
        assert_eq!(repo.git(&["branch", "-v"]), before);
        assert_eq!(repo.gate_json("list", 0)["changes"], serde_json::json!([]));
        repo.gate_json(&revert("user"), 0);
        repo.gate_json(&revert("a"), 0);
        assert_eq!(on_main(&repo), "z");
    }
}

#[test]
fn only_the_exact_revert_goes_without_a_review() {
    let world = World::new();
    let repo = with_method(&world, "merge", &["a"]);
    sh(&repo, "git gate land a");
    branch(&repo, "revert-a", "main", "extra.txt", "fine\n");
    sh(
        &repo,
        "git switch -q revert-a; git rm -q a.txt; git commit -q --amend --no-edit; git switch -q main",
    );
    world.write("before-test", "[ -f a.txt ] || exit 1");
    world.take_calls();
    assert_eq!(repo.gate_json(&revert("a"), 1)["branch"], "revert-a-2");
    assert_eq!(repo.gate_json(&revert("a"), 1)["branch"], "revert-a-2");
    assert!(world.take_calls().is_empty());
    world.write("before-test", "");
    sh(&repo, "on revert-a-2 more.txt 'blocking code-review total'");
    assert_eq!(outcomes(&repo.gate_json("land revert-a-2", 1)), "revert-a-2:blocked");
    assert_eq!(on_main(&repo), "a");
}

#[test]
fn it_is_a_persons_decision_about_a_change_that_landed() {
    let world = World::new();
    let repo = with_method(&world, "merge", &["a", "b"]);
    sh(&repo, "git gate land a");
    let code = |line: &str| repo.gate_json(line, 2)["error"]["code"].clone();
    assert_eq!(code(&revert("b")), "wrong-state");
    assert_eq!(code("revert a --reason Broken"), "confirmation-needed");
    world.set_env("CLAUDECODE", "1");
    assert_eq!(code(&revert("a")), "person-only");
    assert_eq!(repo.git(&["branch", "--list", "revert-*"]), "");
}

#[test]
fn a_revert_is_pushed_on_top_of_a_teammates_work() {
    for (method, land) in METHODS.into_iter().zip(["a", "a --push", "a"]) {
        let world = World::new();
        let repo = shared(&world, &format!("merge_to_integration: {method}"), &["a"]);
        sh(&repo, &format!("git gate land {land}; teammate t.txt"));
        repo.gate_json(&format!("{} --push", revert("a")), 0);
        assert_eq!([pushed(&world), on_main(&repo), standing(&repo, "a")], ["t", "t", "reverted"]);
        assert!(!repo.git(&["log", "--format=%an"]).contains("git-gate"));
    }
}

/// For a repository on a forge, with `ci: none`, and the branches `a` and `b`.
pub fn on_a_forge(repo: &Checkout, method: &str) {
    let files = || {
        sh(repo, "git pull -q --ff-only");
        on_main(repo)
    };
    sh(repo, "on a a2.txt; git gate run a --open-pr; git gate run b --open-pr");
    repo.gate_json("land 1 2 --wait=1m", 0);
    repo.world.take_calls();
    assert_eq!(repo.gate_json(&format!("{} --wait=1m --push", revert("1")), 0)["pr"], 3);
    assert_eq!([files(), standing(repo, "a")], ["b", "reverted"], "{method}");
    assert!(repo.world.take_calls().is_empty());
    sh(repo, "on a fix.txt; git gate run a --open-pr --merge --wait=1m");
    assert_eq!(files(), "a a2 b fix", "{method}");
    assert!(repo.world.read("shown").contains("+++ b/a2.txt"), "{method}");
}

/// Gives such a repository its policy and its branches.
pub fn prepare(repo: &Checkout, method: &str) {
    super::install(repo.world);
    repo.world.write("before-code-review", r#"cat "$GIT_GATE_DIFF" > "$WORLD/shown""#);
    let policy = format!("{}ci: none\nmerge_to_integration: {method}\n", super::POLICY);
    repo.commit(".orchestration/config.yaml", policy);
    repo.push();
    ["a", "b"].into_iter().for_each(|it| branch(repo, it, "main", &format!("{it}.txt"), "fine\n"));
}

#[test]
fn a_revert_is_told_from_a_rename_and_is_seen_in_lines_that_only_moved() {
    for method in ["merge", "squash"] {
        let world = World::new();
        let repo = with_method(&world, method, &[]);
        sh(
            &repo,
            r#"seq 30 > old.md; printf 'save\nx\ny\ncheck\n' > order.md
            git add -A; git commit -qm Files
            new() { git switch -qc $1 main; eval "$2"; git add -A; git commit -qm $1
                git switch -q main; git gate land $1; }
            new edit 'sed -i s/^7$/seven/ old.md; echo fine > part.txt'
            new order "printf 'check\nx\ny\nsave\n' > order.md"
            new add 'seq 100 130 > added.md'
            new rename 'git mv old.md new.md; git mv added.md moved.md'"#,
        );
        ["edit", "order"].iter().for_each(|it| _ = repo.gate_json(&revert(it), 0));
        let standings = ["edit", "order", "add"].map(|it| standing(&repo, it));
        assert_eq!(standings, ["reverted", "reverted", "landed"], "{method}");
        assert_eq!(repo.gate_json("status edit", 0)["outcome"], "blocked");
        assert_eq!(repo.gate_json("submit edit", 2)["error"]["code"], "reverted");

        sh(&repo, "on edit e.txt; on order o.txt; on add a.txt; git gate land edit order add");
        assert_eq!(on_main(&repo), "a e o part", "{method}");
        assert!(repo.git(&["show", "main:new.md"]).contains("seven"));
        assert!(repo.git(&["show", "main:order.md"]).starts_with("check"));
        assert_eq!(repo.git(&["ls-tree", "main", "added.md"]), "");
    }
}

#[test]
fn code_that_has_moved_to_another_file_is_not_reverted_until_it_is_removed_there() {
    let world = World::new();
    let repo = with_method(&world, "merge", &[]);
    sh(
        &repo,
        "seq 30 > old.md; git add -A; git commit -qm Old; git branch a; on a new.md total
        git gate land a; cat new.md >> old.md; git rm -q new.md; git commit -qam Move",
    );
    assert_eq!(standing(&repo, "a"), "landed");
    sh(&repo, "seq 30 > old.md; echo total >> README.md; git commit -qam Again");
    assert_eq!(standing(&repo, "a"), "landed");
    sh(&repo, "git checkout -q HEAD^ README.md; git commit -qam Remove");
    assert_eq!(standing(&repo, "a"), "reverted");
}
