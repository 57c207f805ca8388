//! `git gate land`, with no forge.

mod blame;
mod concurrent;
mod faults;
mod following;
mod histories;
mod messages;
mod outages;
mod overlap;
pub mod pushing;
pub mod resolving;
pub mod reverting;
mod squashed;
mod stacks;
mod submitting;
pub mod watching;

use serde_json::Value;

use crate::support::{Checkout, World};

/// It fails on a file that says `broken`, and where both `left.txt` and `right.txt` exist. It first
/// runs the test's own `before-test`, if there is one.
const TEST: &str = r#"
git rev-parse 'HEAD^{tree}' >> "$WORLD/tested"
if [ -f "$WORLD/before-test" ]; then . "$WORLD/before-test"; fi
! grep -qs broken ./*.txt && ! { [ -f left.txt ] && [ -f right.txt ]; }"#;

pub const POLICY: &str = "gates: [code-review]\nreviewers: {code-review: {run: critic}}\n\
                          verification: [{name: test, run: check}]\n";

/// The programs that [`POLICY`] names.
pub fn install(world: &World) {
    world.install_critic();
    world.script("check", TEST);
}

/// On `main`, with a branch for each name, which adds a file of that name. `bad…` breaks the test.
pub fn project<'a>(world: &'a World, settings: &str, names: &[&str]) -> Checkout<'a> {
    install(world);
    let repo = world.repo();
    repo.commit(".orchestration/config.yaml", format!("{POLICY}{settings}\n"));
    for name in names {
        let contents = if name.starts_with("bad") { "broken\n" } else { "fine\n" };
        branch(&repo, name, "main", &format!("{name}.txt"), contents);
    }
    repo
}

pub fn branch(repo: &Checkout, name: &str, from: &str, file: &str, contents: &str) {
    repo.git(&["switch", "--quiet", "--create", name, from]);
    repo.commit(file, contents);
    repo.git(&["switch", "--quiet", "main"]);
}

/// Each change and its outcome, as in `a:merged b:blocked`.
pub fn outcomes(answer: &Value) -> String {
    let line = |it: &Value| {
        let name =
            it["change"]["branch"].as_str().map_or(it["change"]["pr"].to_string(), str::to_owned);
        format!("{name}:{}", it["outcome"].as_str().unwrap())
    };
    answer["changes"].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_reason(answer: &Value, index: usize, words: &str) {
    let reason = answer["changes"][index]["reason"].as_str().unwrap();
    assert!(reason.contains(words), "{reason}");
}

/// Waits, in a script, for the test to make this file.
pub fn until(file: &str) -> String {
    format!("until [ -f \"$WORLD/{file}\" ] || [ ! -d \"$WORLD\" ]; do sleep 0.1; done")
}

/// Lands these branches, all of which must merge.
#[track_caller]
fn land_all(repo: &Checkout, names: &[&str], options: &str) -> Value {
    let answer = repo.gate_json(&format!("land {} {options}", names.join(" ")), 0);
    assert_eq!(outcomes(&answer).matches(":merged").count(), names.len());
    answer
}

pub fn test_runs(world: &World) -> usize {
    world.read("tested").lines().count()
}

fn on_main(repo: &Checkout) -> String {
    let files = repo.git(&["ls-tree", "--name-only", "main"]);
    files.lines().filter_map(|it| it.strip_suffix(".txt")).collect::<Vec<_>>().join(" ")
}

/// Every tree that `main` has had since `start` was given to the test.
#[track_caller]
fn assert_only_tested_trees_landed(repo: &Checkout, start: &str) {
    let tips = repo.git(&["log", "--walk-reflogs", "--format=%H %T", "main", "--"]);
    for tip in tips.lines().take_while(|it| !it.starts_with(start)) {
        assert!(repo.world.read("tested").contains(&tip[41..]), "{tip} was never tested");
    }
}

#[test]
fn good_changes_land_on_one_test_run_and_one_move_of_the_base() {
    for method in ["merge", "squash", "rebase"] {
        let world = World::new();
        let repo = project(&world, &format!("merge_to_integration: {method}"), &["a", "b", "c"]);
        let start = repo.head();
        assert_eq!(outcomes(&repo.gate_json("land c a b a", 0)), "c:merged a:merged b:merged");
        assert_eq!((test_runs(&world), on_main(&repo)), (1, "a b c".into()), "{method}");
        assert_eq!(repo.git(&["rev-parse", "main@{1}"]), start);
        assert_eq!(repo.git(&["ls-tree", "--name-only", "main~2", "a.txt", "c.txt"]), "c.txt");
        assert_only_tested_trees_landed(&repo, &start);
        assert_eq!(repo.git(&["status", "--porcelain"]), "");
        repo.gate(&["check", "a"]).exits(0);
        repo.gate(&["land", "a", "b"]).exits(0).says("2 of 2 changes merged");
    }
}

#[test]
fn twenty_with_one_bad_take_at_most_ten_test_runs() {
    let world = World::new();
    let names: Vec<_> =
        (0..20).map(|n| if n == 13 { "bad".into() } else { format!("c{n}") }).collect();
    let repo = project(&world, "", &names.iter().map(String::as_str).collect::<Vec<_>>());
    let start = repo.head();
    let answer = repo.gate_json(&format!("land {}", names.join(" ")), 1);
    assert_eq!(outcomes(&answer).matches(":merged").count(), 19);
    assert_eq!(answer["changes"][13]["outcome"], "blocked");
    assert_eq!(answer["changes"][13]["next_command"], "git gate land bad");
    assert!(!answer["changes"][13]["reason"].as_str().unwrap().contains("together"));
    assert!(test_runs(&world) <= 10, "{}", test_runs(&world));
    assert_only_tested_trees_landed(&repo, &start);
}

#[test]
fn all_takes_what_has_been_gated_oldest_first_and_exits_with_the_gravest_outcome() {
    let world = World::new();
    let repo = project(&world, "", &["z", "a", "stuck", "gone", "never-gated"]);
    branch(&repo, "flawed", "main", "f.txt", "blocking code-review total\n");
    repo.gate(&["land", "--all"]).exits(0).says("No change is open");
    for name in ["z", "flawed", "stuck", "gone", "a"] {
        repo.gate(&["run", name]);
    }
    repo.gate(&["escalate", "stuck", "--reason", "ask the owner"]).exits(0);
    repo.git(&["branch", "--quiet", "-D", "gone"]);
    let answer = repo.gate_json("land --all", 2);
    assert_eq!(outcomes(&answer), "z:merged flawed:blocked stuck:escalated a:merged gone:error");
    repo.gate(&["close", "gone", "--reason", "deleted", "--yes"]).exits(0);
    repo.gate(&["land", "--all"]).exits(4).says("ask the owner");
    assert_eq!(on_main(&repo), "a z");
}

#[test]
fn with_no_argument_it_lands_the_current_change() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b"]);
    repo.git(&["switch", "--quiet", "b"]);
    assert_eq!(outcomes(&repo.gate_json("land", 0)), "b:merged");
}

#[test]
fn a_change_that_fails_only_with_another_names_it() {
    for settings in ["", "land_batch: 1"] {
        let world = World::new();
        let repo = project(&world, settings, &["a", "left", "b", "right", "c"]);
        let answer = repo.gate_json("land a left b right c", 1);
        assert_eq!(outcomes(&answer), "a:merged left:merged b:merged right:blocked c:merged");
        assert_reason(&answer, 3, "only together with branch left");
    }
}

#[test]
fn a_conflict_stays_behind_and_a_dry_run_shows_it_and_does_nothing() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    branch(&repo, "one", "main", "README.md", "One.\n");
    branch(&repo, "two", "main", "README.md", "Two.\n");
    let plan = repo.gate_json("land one two a --dry-run", 0);
    assert_eq!(outcomes(&plan), "one:waiting two:blocked a:waiting");
    assert_reason(&plan, 1, "conflicts with branch one in README.md");
    assert_reason(&plan, 2, "number 2 to land on main");
    assert_eq!((world.take_calls().len(), test_runs(&world)), (0, 0));
    assert_eq!(repo.gate_json("land --all", 0)["changes"], serde_json::json!([]));

    let answer = repo.gate_json("land one two a", 1);
    assert_eq!(outcomes(&answer), "one:merged two:blocked a:merged");
    assert_reason(&answer, 1, "conflicts with branch one");
    assert_eq!(test_runs(&world), 1);
}

#[test]
fn a_conflict_with_the_base_costs_no_review() {
    let world = World::new();
    let repo = project(&world, "", &[]);
    branch(&repo, "old", "main", "README.md", "Old.\n");
    repo.commit("README.md", "New.\n");
    assert_reason(&repo.gate_json("land old", 1), 0, "conflicts with main");
    assert_eq!(world.take_calls().len(), 0);
}

#[test]
fn a_red_base_blames_nobody_and_a_fix_lands() {
    for settings in ["", "land_batch: 1"] {
        let world = World::new();
        let repo = project(&world, settings, &["a", "b"]);
        repo.commit("base.txt", "broken\n");
        branch(&repo, "fix", "main", "base.txt", "fine\n");
        let answer = repo.gate_json("land a b", 5);
        assert_eq!(outcomes(&answer), "a:waiting b:waiting");
        assert_reason(&answer, 1, "main fails too");
        assert_eq!(test_runs(&world), if settings.is_empty() { 2 } else { 3 });
        assert_eq!(outcomes(&repo.gate_json("land a b fix", 0)), "a:merged b:merged fix:merged");
    }
}

#[test]
fn land_batch_limits_what_is_tested_together() {
    for (most, runs) in [(1, 3), (2, 2)] {
        let world = World::new();
        let repo = project(&world, &format!("land_batch: {most}"), &["a", "b", "c"]);
        repo.gate_json("land a b c", 0);
        assert_eq!(test_runs(&world), runs);
    }
}

#[test]
fn the_changes_after_a_new_policy_are_held_to_it() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b"]);
    branch(&repo, "c", "main", "c.txt", "blocking second total\n");
    let stricter = "gates: [code-review, second]\nverification: [{name: test, run: check}]\n\
                    reviewers: {code-review: {run: critic}, second: {run: critic}}\n";
    branch(&repo, "policy", "main", ".orchestration/config.yaml", stricter);
    let answer = repo.gate_json("land a policy b c", 1);
    assert_eq!(outcomes(&answer), "a:merged policy:merged b:merged c:blocked");
    assert_eq!(world.take_calls().iter().filter(|it| *it == "second").count(), 2);
}

#[test]
fn what_a_person_vouches_for_is_for_one_change() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b"]);
    for option in ["--approval=dba", "--evidence=plan=README.md", "--trust-fork"] {
        repo.gate(&["land", "a", "b", option]).exits(2).says("for one change");
        repo.gate(&["land", "--all", option]).exits(2).says("for one change");
    }
    repo.gate(&["land", "a", "--approval=dba"]).exits(0);
    repo.gate(&["log", "a", "--json"]).exits(0).says("approval dba");
}

#[test]
fn the_hook_lets_a_batch_be_pushed_only_whole() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b"]);
    repo.git(&["init", "--quiet", "--bare", "../remote"]);
    repo.git(&["remote", "add", "origin", "../remote"]);
    repo.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);
    repo.gate(&["hooks", "install"]).exits(0);
    repo.gate(&["land", "a", "b"]).exits(0).says("git push origin main");
    repo.run("git", &["push", "origin", "main~:main"]).exits(1).says("push the whole batch");
    repo.git(&["push", "--quiet", "origin", "main"]);
}
