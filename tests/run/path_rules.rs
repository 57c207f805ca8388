//! `path_rules`.

use serde_json::json;

use crate::land::{branch, outcomes, project, test_runs};
use crate::support::{Checkout, World};

const RULES: &str = "path_rules:\n\
    - {paths: [docs/, '*.md'], skip: [code-review, test]}\n\
    - {paths: [migrations/], instructions: Every migration must be reversible., approval: dba}";

#[test]
fn a_change_skips_only_what_every_one_of_its_paths_skips() {
    let world = World::new();
    let repo = project(&world, RULES, &[]);
    repo.commit("cart.txt", "a cart\nof two lines\n");
    branch(&repo, "docs", "main", "docs/a.txt", "words\n");
    let report = repo.gate_json("run docs", 0);
    assert_eq!(
        [&report["skipped"][0]["gate"], &report["verification"][0]["status"]],
        ["code-review", "skipped"]
    );
    assert_eq!(
        (world.take_calls().len(), test_runs(&world), &report["gate_verdicts"]),
        (0, 0, &json!({"diff-check": "PASS"}))
    );

    repo.git(&["switch", "--quiet", "docs"]);
    for (script, runs) in
        [("git mv cart.txt docs/", 1), ("git reset --hard HEAD~; echo > .orchestration/a.md", 2)]
    {
        repo.run("sh", &["-c", &format!("{script}; git add --all; git commit --message More")])
            .exits(0);
        repo.gate(&[]).exits(0);
        assert_eq!((world.take_calls().len(), test_runs(&world)), (1, runs), "{script}");
    }
}

#[test]
fn a_skip_hides_no_blocker_and_ends_with_its_rule() {
    let world = World::new();
    let repo = project(&world, "", &[]);
    let follow = |rules: &str| {
        repo.commit(".orchestration/config.yaml", format!("{}{rules}", crate::land::POLICY))
    };
    branch(&repo, "blocked", "main", "a.md", "blocking code-review words\n");
    branch(&repo, "fresh", "main", "b.md", "words\n");
    repo.gate(&["run", "blocked"]).exits(1);
    follow(RULES);
    repo.git(&["switch", "--quiet", "blocked"]);
    repo.commit("a.md", "more\nblocking code-review words\n");
    repo.git(&["switch", "--quiet", "main"]);
    repo.gate(&["run", "blocked"]).exits(3);

    world.take_calls();
    repo.gate(&["run", "fresh"]).exits(0).says("by a path rule");
    follow("");
    repo.gate(&["check", "fresh"]).exits(5);
    repo.gate(&["run", "fresh"]).exits(0);
    assert_eq!((world.take_calls().len(), test_runs(&world)), (1, 1));
}

#[test]
fn in_a_batch_a_step_runs_if_any_change_needs_it() {
    let world = World::new();
    let repo = project(&world, RULES, &["bad"]);
    branch(&repo, "docs", "main", "a.md", "words\n");
    assert_eq!(outcomes(&repo.gate_json("land bad docs", 1)), "bad:blocked docs:merged");
}

#[test]
fn instructions_reach_reviewers_and_an_approval_is_needed_however_it_lands() {
    let world = World::new();
    world.at("origin").git(&["init", "--quiet", "--bare"]);
    let repo = project(&world, RULES, &["plain"]);
    repo.git(&["remote", "add", "origin", "../origin"]);
    repo.git(&["push", "--quiet", "origin", "main"]);
    repo.gate(&["hooks", "install"]).exits(0);
    branch(&repo, "tables", "main", "migrations/1.sql", "create\n");
    for (name, is_told) in [("plain", false), ("tables", true)] {
        repo.gate(&["run", name]).exits(0);
        assert_eq!(world.read("prompt-code-review").contains("must be reversible"), is_told);
    }
    assert_eq!(
        repo.gate_json("list", 0)["changes"][0]["next"],
        "git gate land tables --approval dba"
    );
    repo.run("git", &["push", "origin", "tables:main"]).exits(1).says("also needs dba");
    repo.gate(&["merge", "tables"]).exits(2).says("--approval dba");
    assert_eq!(outcomes(&repo.gate_json("land --all", 4)), "plain:merged tables:escalated");
    repo.gate(&["land", "tables", "--approval", "dba"]).exits(0);
}

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n";

/// On a branch `edit`, which has changed `docs/a.txt`, and is green.
fn edited<'a>(world: &'a World, settings: &str) -> Checkout<'a> {
    let repo = project(world, settings, &[]);
    repo.write("docs/other.txt", "words\n");
    repo.commit("docs/a.txt", LINES);
    repo.git(&["switch", "--quiet", "--create", "edit"]);
    repo.commit("docs/a.txt", format!("{LINES}9\n"));
    repo.gate(&[]).exits(0);
    repo
}

#[test]
fn the_rules_follow_a_file_that_the_base_has_renamed() {
    for rebases in [false, true] {
        let world = World::new();
        let repo = edited(&world, &format!("{RULES}\non_rebase: keep"));
        repo.rename_on_main("docs/a.txt", "migrations/a.txt");
        if rebases {
            repo.git(&["rebase", "--quiet", "main"]);
        }
        assert_eq!(repo.gate_json("list", 0)["changes"][0]["standing"], "unreviewed");
        repo.gate(&["check"]).exits(5);
        repo.gate(&["land"]).exits(4).says("--approval dba");
        repo.gate(&["land", "--approval", "dba"]).exits(0);
        assert_eq!((world.take_calls().len(), test_runs(&world)), (1, 1));
    }
}

#[test]
fn the_rules_follow_a_file_that_a_change_in_the_same_run_renames() {
    let world = World::new();
    let repo = edited(&world, RULES);
    repo.git(&["switch", "--quiet", "--create", "move", "main"]);
    repo.git(&["mv", "docs/a.txt", "a.txt"]);
    repo.git(&["commit", "--quiet", "--message", "Move"]);
    assert_eq!(outcomes(&repo.gate_json("land move edit", 0)), "move:merged edit:merged");
    assert_eq!(world.take_calls().len(), 2);
}

#[test]
fn a_security_review_follows_a_file_that_the_base_has_renamed() {
    let world = World::new();
    let repo =
        world.criticised(&["code-review", "security-review"], "security_required_when: [auth/]");
    repo.commit_on_main("a.txt", LINES);
    repo.git(&["rebase", "--quiet", "main"]);
    repo.commit("a.txt", format!("{LINES}9\n"));
    repo.gate(&[]).exits(0);
    assert_eq!(world.take_calls(), ["code-review"]);
    assert_eq!(repo.gate_json("list", 0)["changes"][0]["standing"], "ready");
    repo.rename_on_main("a.txt", "auth/a.txt");
    assert_eq!(repo.gate_json("list", 0)["changes"][0]["standing"], "unreviewed");
    repo.gate(&["--merge"]).exits(0);
    assert!(world.take_calls().contains(&"security-review".to_owned()));
}

#[test]
fn validate_points_out_paths_and_skips_that_have_no_effect() {
    for (policy, exit, said) in [
        ("verification: [{name: test, run: b, paths: [src/]}]", 2, "use `path_rules`"),
        ("path_rules: [{paths: [a], skip: [tset]}]", 0, "path_rules[0].skip[0] has no effect"),
    ] {
        World::new().change(policy).gate(&["policy", "validate"]).exits(exit).says(said);
    }
}
