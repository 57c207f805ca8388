//! `git gate stats`, and what `git gate show` says of tests.

use super::*;

#[test]
fn show_prints_the_summary_the_test_and_its_output_and_writes_the_test_out() {
    let world = World::new();
    let repo = proven(&world, "");
    let shown = repo.gate(&["show"]).exits(0).says("Changes the total.").says("cart.txt:1");
    shown.says("tests/total.sh").says("grep right cart.txt").says("| the total is wrong");

    for _ in 0..2 {
        repo.gate(&["show", "--reproduction", KEY]).exits(0).says("tests/total.sh");
        assert_eq!(world.read("repo/tests/total.sh"), TEST);
    }
    repo.write("tests/total.sh", "my own work\n");
    repo.gate(&["show", "--reproduction", KEY]).exits(2).says("was not written");
    assert_eq!(world.read("repo/tests/total.sh"), "my own work\n");
    repo.gate(&["show", "--reproduction", "cart.txt:other"]).exits(2).says("git gate show topic");
}

#[test]
fn stats_count_the_runs_and_blockers_of_open_and_ended_changes() {
    let world = World::new();
    let repo = proven(&world, "");
    repo.commit("cart.txt", "right\n\n");
    world.write("answer", "no result");
    repo.gate(&[]).exits(2);
    will_say(&world, &answering(KEY, "fixed"));
    repo.gate(&["--merge"]).exits(0);

    let start = |name: &str, said: &Value, exit| {
        repo.git(&["switch", "--quiet", "--create", name, "main"]);
        repo.commit(name, "more\n");
        will_say(&world, said);
        repo.gate(&[]).exits(exit);
    };
    start("dismissed", &result("code-review", &["dismissed:key"]), 1);
    repo.gate(&["dismiss", "--key", "dismissed:key", "--reason", "it is meant", "--yes"]).exits(0);
    repo.gate(&["--merge"]).exits(0);
    start("open", &blocking("open:key", "tests/passes.sh", "true"), 0);

    let stats = repo.gate_json("stats --since 30d", 0);
    let sum = |field: &str| -> u64 {
        stats["reviewers"].as_array().unwrap().iter().map(|it| it[field].as_u64().unwrap()).sum()
    };
    let fields = [
        "runs",
        "errors",
        "raised",
        "proven",
        "not_reproduced",
        "dismissed",
        "fixed",
        "found_alone",
    ];
    assert_eq!(fields.map(sum), [9, 1, 3, 1, 1, 1, 1, 3]);
    let overall = ["changes", "landed", "landed_without_a_person", "median_rounds"];
    assert_eq!(overall.map(|field| stats[field].as_u64().unwrap()), [3, 2, 1, 2]);
    repo.gate(&["stats"]).exits(0).says("2 of 3 changes landed").says("(50%)");
    assert_eq!(repo.gate_json("stats --since 1ns", 0)["changes"], 0);

    world.write("repo/.git/gate/ledgers/pr-9.jsonl", "damaged\n");
    repo.gate(&["stats"]).exits(0).says("pr-9.jsonl").says("2 of 3 changes landed");
}

#[test]
fn a_blocker_that_another_gate_found_too_is_not_found_alone() {
    let world = World::new();
    let repo = world.criticised(&["code-review", "second"], "");
    repo.commit("a.txt", "blocking code-review both\nblocking second both\nblocking second only\n");
    repo.gate(&[]).exits(1);
    let stats = repo.gate_json("stats", 0);
    let rows = stats["reviewers"].as_array().unwrap().iter();
    let rows: Vec<_> = rows
        .map(|it| {
            format!("{} {} {}", it["gate"].as_str().unwrap(), it["raised"], it["found_alone"])
        })
        .collect();
    assert_eq!(rows, ["code-review 1 0", "diff-check 0 0", "second 2 1"]);
}
