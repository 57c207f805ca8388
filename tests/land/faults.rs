//! What may happen between the test run and the move of the base.

use super::{
    POLICY, assert_only_tested_trees_landed, assert_reason, branch, on_main, outcomes, project,
    test_runs,
};
use crate::support::World;

/// Runs `commands` in the user's checkout, during the first test run.
fn during_the_test(world: &World, commands: &str) {
    let script = format!("rm \"$WORLD/before-test\"; (cd \"$WORLD/repo\"; {commands}) >&2");
    world.write("before-test", script);
}

#[test]
fn what_moves_or_is_escalated_during_the_test_does_not_land() {
    let push = "git switch -q b; echo broken > b.txt; git commit -qam More; git switch -q main";
    let escalate = "env -i PATH=\"$PATH\" HOME=\"$HOME\" git-gate escalate b --reason wait";
    for (commands, exit, outcome) in [(push, 5, "waiting"), (escalate, 4, "escalated")] {
        let world = World::new();
        let repo = project(&world, "", &["a", "b", "c"]);
        let start = repo.head();
        during_the_test(&world, commands);
        let answer = repo.gate_json("land a b c", exit);
        assert_eq!(outcomes(&answer), format!("a:merged b:{outcome} c:merged"));
        assert_eq!(on_main(&repo), "a c");
        assert_only_tested_trees_landed(&repo, &start);
    }
}

#[test]
fn what_a_person_closes_or_escalates_during_the_run_stays_so() {
    let person = "env -i PATH=\"$PATH\" HOME=\"$HOME\" git-gate";
    for (decision, changes, exit, expected) in [
        ("close b --yes", "a b", 2, "a:merged b:error"),
        ("close b --yes", "b", 2, "b:error"),
        ("escalate b", "b", 4, "b:escalated"),
    ] {
        let world = World::new();
        let repo = project(&world, "", &["a", "b"]);
        during_the_test(&world, &format!("{person} {decision} --reason no"));
        let answer = repo.gate_json(&format!("land {changes}"), exit);
        assert_eq!(outcomes(&answer), expected);
        assert!(exit == 4 || answer.to_string().contains("it was closed"), "{answer}");
        assert!(!on_main(&repo).contains('b'));
    }
}

#[test]
fn a_policy_that_is_not_valid_does_not_land_and_one_that_has_landed_can_be_fixed() {
    const FILE: &str = ".orchestration/config.yaml";
    let (world, typo) = (World::new(), POLICY.replace("verification", "verificaton"));
    let repo = project(&world, "", &["a"]);
    branch(&repo, "typo", "main", FILE, &typo);
    let answer = repo.gate_json("land typo a", 2);
    assert_eq!(outcomes(&answer), "typo:error a:merged");
    assert_reason(&answer, 0, "verificaton");
    repo.gate(&["run", "typo", "--merge"]).exits(2).says("that would land");

    repo.commit(FILE, typo);
    repo.git(&["switch", "--quiet", "--create", "fix"]);
    repo.commit(FILE, POLICY);
    repo.gate(&["land"]).exits(2).says(&format!("git gate land --config {FILE}"));
    repo.gate(&["land", "--config", FILE]).exits(0);
}

#[test]
fn of_several_changes_only_a_blocked_one_keeps_its_reviewers_worktree() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b"]);
    branch(&repo, "flawed", "main", "flawed.txt", "blocking code-review total\n");
    during_the_test(&world, "git worktree list > \"$WORLD/worktrees\"");
    let answer = repo.gate_json("land a flawed b", 1);
    assert_eq!(outcomes(&answer), "a:merged flawed:blocked b:merged");
    let listed = world.read("worktrees");
    let kept: Vec<_> = listed.lines().filter(|it| it.contains("review-code-review")).collect();
    assert_eq!(kept.len(), 1, "{listed}");
    assert!(kept[0].contains(&repo.git(&["rev-parse", "--short", "flawed"])), "{listed}");
}

#[test]
fn the_worktree_of_a_review_from_outside_stays_while_its_change_is_open() {
    let world = World::new();
    let repo = world.repo();
    let policy = "gates: [code-review]\nreviewers: {code-review: {desktop: true}}\n";
    repo.commit(".orchestration/config.yaml", policy);
    ["a", "b"].iter().for_each(|it| branch(&repo, it, "main", &format!("{it}.txt"), "fine\n"));
    repo.gate(&["run", "a"]).exits(5);
    let before = repo.git(&["worktree", "list", "--porcelain"]);
    let theirs = before.lines().find(|it| it.contains("review-code-review")).unwrap();

    repo.commit("a.txt", "other\n");
    assert_eq!(outcomes(&repo.gate_json("land a b", 1)), "a:blocked b:waiting");
    assert!(repo.git(&["worktree", "list", "--porcelain"]).contains(theirs));
}

#[test]
fn a_shared_worktree_gets_the_line_endings_that_a_change_asks_for() {
    let world = World::new();
    let repo = project(&world, "keep: [target]", &["a"]);
    world.write("before-test", "! grep -q \"$(printf '\\r')\" a.txt || exit 1");
    repo.gate(&["land", "a"]).exits(0);
    branch(&repo, "crlf", "main", ".gitattributes", "a.txt text eol=crlf\n");
    assert_eq!(outcomes(&repo.gate_json("land crlf", 1)), "crlf:blocked");
}

#[test]
fn a_base_that_moves_during_the_test_is_tested_again() {
    let world = World::new();
    let repo = project(&world, "", &["a", "right"]);
    during_the_test(&world, "touch left.txt; git add left.txt; git commit -qm Left");
    assert_eq!(outcomes(&repo.gate_json("land a right", 1)), "a:merged right:blocked");
}

#[test]
fn the_users_file_stops_only_the_change_that_would_overwrite_it() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b", "c"]);
    repo.write("b.txt", "my own work\n");
    let answer = repo.gate_json("land a b c", 2);
    assert_eq!(outcomes(&answer), "a:merged b:error c:merged");
    assert_reason(&answer, 1, "b.txt");
    assert_eq!(world.read("repo/b.txt"), "my own work\n");
}

#[test]
fn a_message_that_the_hook_refuses_stops_only_its_change() {
    let world = World::new();
    let repo = project(&world, "", &["a", "wip", "c"]);
    world.script("commit-msg", "! grep -q wip \"$1\"");
    repo.git(&["config", "core.hooksPath", world.path("bin").to_str().unwrap()]);
    assert_eq!(outcomes(&repo.gate_json("land a wip c", 2)), "a:merged wip:error c:merged");
}

#[test]
fn a_change_that_breaks_the_set_up_stops_no_other() {
    let world = World::new();
    let repo = project(&world, "setup: ['test ! -f b.txt']", &["a", "b", "c"]);
    assert_eq!(outcomes(&repo.gate_json("land a b c", 1)), "a:merged b:blocked c:merged");
}

#[test]
fn a_kill_just_before_or_after_the_base_moves_loses_nothing_and_leaves_no_marker() {
    for (stage, exit, landed) in [("prepared", 1, ""), ("committed", 0, "a b c")] {
        let world = World::new();
        let repo = project(&world, "", &["a", "b", "c"]);
        repo.git(&["switch", "--quiet", "--detach"]);
        let hook = format!(
            "[ $1 = {stage} ] && grep -q refs/heads/main && [ -f \"$WORLD/pid\" ] || exit 0\n\
             gate=$(cat \"$WORLD/pid\"); rm \"$WORLD/pid\"; kill -9 $gate; exit {exit}"
        );
        world.script("reference-transaction", &hook);
        repo.git(&["config", "core.hooksPath", world.path("bin").to_str().unwrap()]);
        repo.run("sh", &["-c", "echo $$ > \"$WORLD/pid\"; exec git-gate land a b c"]);
        // Git outlives the gate by a moment.
        repo.run("sh", &["-c", "while [ -f .git/refs/heads/main.lock ]; do sleep 0.1; done"]);
        assert_eq!((on_main(&repo), world.read("pid")), (landed.to_owned(), String::new()));
        repo.gate(&["green", "assert", "a"]).exits(2);

        assert_eq!(outcomes(&repo.gate_json("land --all", 0)), "a:merged b:merged c:merged");
        assert_eq!((world.take_calls().len(), test_runs(&world)), (3, 1), "{stage}");
        assert_eq!(repo.gate_json("status b", 0)["merge"]["covered"], true);
    }
}
