//! The totals and marks of `land` and `list`, and the calls that `stats` counts.

use serde_json::{Value, json};

use crate::land::{branch, project, test_runs};
use crate::support::{Checkout, World};

const FIXER: &str = "implementer: {run: fixer}";

fn gate_all(repo: &Checkout, names: &[&str]) {
    for name in names {
        repo.gate(&["run", name]);
    }
}

#[track_caller]
fn assert_totals(answer: &Value, expected: &Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&answer["totals"][field], value, "{field} of {}", answer["totals"]);
    }
}

#[test]
fn totals_count_each_real_call_and_test_run_once() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b", "bad", "c", "closed", "escalated"]);
    gate_all(&repo, &["closed", "escalated"]);
    repo.gate_json("close closed --reason dropped --yes", 0);
    repo.gate(&["escalate", "escalated", "--reason", "unsure"]);
    let (calls, tests) = (world.take_calls().len(), test_runs(&world));
    assert_eq!((calls, tests), (2, 2));

    let landed = repo.gate_json("land a b bad c escalated", 4);
    let of_the_run = json!({"landed": 3, "needs_you": 1, "model_calls": 4, "cost_usd": null,
        "calls_of_unknown_cost": 4, "test_runs": test_runs(&world) - tests, "altered": 0, "flaky": 0});
    assert_totals(&landed, &of_the_run);
    assert!(landed["totals"]["duration_ms"].as_u64().unwrap() > 0);

    repo.gate_json("gc", 0);
    let of_the_day =
        json!({"landed": 3, "needs_you": 1, "model_calls": 6, "test_runs": test_runs(&world)});
    assert_totals(&repo.gate_json("list", 0), &of_the_day);
    let screen = repo.gate(&["list"]).exits(0).stdout;
    let last = screen.lines().last().unwrap();
    assert!(last.starts_with("Last 24 hours: 3 landed, 1 needs you, "), "{screen}");
    assert!(last.contains("6 model calls, cost unknown, ") && !screen.contains('$'), "{screen}");
}

#[test]
fn a_batch_shares_one_test_run_and_yesterdays_runs_drop_out() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b", "c"]);
    let old = repo.dir.join(".git/gate/test-runs/2026-01-02.jsonl");
    let sample = include_str!("../state/test-runs.jsonl");
    let opened = sample.lines().map(serde_json::from_str::<git_gate_core::totals::TestTime>);
    assert_eq!(Vec::from_iter(opened.map(|it| it.unwrap().duration_ms)), [61_250, 900]);
    repo.write(".git/gate/test-runs/2026-01-02.jsonl", sample);
    assert_totals(&repo.gate_json("list", 0), &json!({"test_runs": 0, "cost_usd": 0.0}));

    let screen = repo.gate(&["land", "a", "b", "c"]).exits(0).stdout;
    let last = screen.lines().last().unwrap();
    assert!(last.starts_with("Totals: 3 landed, 0 need you, "), "{screen}");
    assert!(last.ends_with("3 model calls, cost unknown, 1 test run."), "{screen}");
    assert_totals(&repo.gate_json("list", 0), &json!({"test_runs": 1}));
    assert!(!old.exists());
}

#[test]
fn a_landing_is_marked_if_the_implementer_altered_it_and_stats_counts_each_try() {
    let world = World::new();
    let repo = project(&world, FIXER, &["a"]);
    branch(&repo, "b", "main", "b.txt", "blocking code-review total\n");
    let fails_once = r#"if [ ! -f "$WORLD/tried" ]; then touch "$WORLD/tried" x; exit 1; fi"#;
    world.script("fixer", &format!("{fails_once}; echo fine > b.txt"));
    let landed = repo.gate_json("land a b --repair", 0);
    assert_totals(&landed, &json!({"landed": 2, "altered": 1, "model_calls": 5}));
    let altered = |it: &Value| it["altered"].as_bool().unwrap();
    assert_eq!([0, 1].map(|at| altered(&landed["changes"][at])), [false, true]);

    let listed = repo.gate_json("list", 0);
    assert_totals(&listed, &json!({"landed": 2, "altered": 1, "model_calls": 5}));
    let marked = listed["landed"].as_array().unwrap().iter().filter(|it| altered(it));
    assert_eq!(Vec::from_iter(marked.map(|it| &it["branch"])), ["b"]);
    let narrow = repo.command("git-gate", &["list"]).env("COLUMNS", "60").output().unwrap().stdout;
    let narrow = String::from_utf8(narrow).unwrap();
    assert_eq!(narrow.matches("implementer").count(), 1, "{narrow}");

    let stats = repo.gate_json("stats", 0);
    let rows =
        stats["reviewers"].as_array().unwrap().iter().filter(|it| it["gate"] != "diff-check");
    let rows = rows.map(|it| format!("{} {} {}", it["gate"], it["runs"], it["errors"]));
    assert_eq!(Vec::from_iter(rows), [r#""code-review" 3 0"#, r#""implementer" 2 1"#]);
    repo.gate(&["stats"]).exits(0).says("implementer");
}

#[test]
fn stats_counts_the_planner_and_a_reviewer_that_gave_no_result() {
    let world = World::new();
    world.install_critic();
    let repo = world.change(
        "gates: [code-review]\nimplementer: {run: fixer}\n\
         reviewers: {code-review: [{run: 'false'}, {run: critic}], design-review: {run: critic}}",
    );
    repo.commit("cart.txt", "blocking code-review total\n");
    world.script("fixer", r#"[ -z "$GIT_GATE_PLAN" ] && echo tried >> cart.txt"#);
    let totals = repo.gate(&["land", "--repair", "--json"]).json();
    let stats = repo.gate_json("stats", 0);
    let rows =
        stats["reviewers"].as_array().unwrap().iter().filter(|it| it["gate"] != "diff-check");
    let rows = rows.map(|it| {
        (it["gate"].as_str().unwrap(), [&it["runs"], &it["errors"]].map(|it| it.as_u64().unwrap()))
    });
    let expected = [
        ("code-review", [2, 0]),
        ("code-review", [2, 2]),
        ("implementer", [1, 0]),
        ("planner", [3, 3]),
    ];
    assert_eq!(Vec::from_iter(rows), expected);
    for answer in [totals, repo.gate_json("list", 0)] {
        assert_totals(&answer, &json!({"model_calls": 8}));
    }
}

#[test]
fn each_landing_of_a_batch_that_passed_as_flaky_is_marked() {
    for names in [&["a"][..], &["a", "b"]] {
        let world = World::new();
        let repo = project(&world, "", names);
        world.write("before-test", r#"rm "$WORLD/before-test"; exit 1"#);
        let screen = repo.gate(&[&["land"], names].concat()).exits(0).stdout;
        assert_eq!(screen.matches("test passed as flaky").count(), names.len(), "{screen}");
        let listed = repo.gate_json("list", 0);
        assert_totals(&listed, &json!({"flaky": names.len(), "test_runs": test_runs(&world)}));
        assert_eq!(listed["landed"][0]["flaky"], true);
    }
}

#[test]
fn land_all_names_the_ungated_work_that_it_left() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b", "c", "no-worktree"]);
    for name in ["a", "b", "c"] {
        repo.git(&["worktree", "add", "--quiet", &format!("../{name}"), name]);
    }
    let said = repo.gate(&["land", "--all"]).exits(0).says("Left 3 ungated changes: ");
    assert!(!said.says("git gate submit --all").stdout.contains("No change is open"));
    assert!(world.take_calls().is_empty());

    gate_all(&repo, &["a", "b"]);
    let left = &repo.gate_json("land --all --dry-run", 0)["ungated"];
    assert_eq!(left.as_array().unwrap().len(), 1);
    assert_eq!([&left[0]["branch"], &left[0]["next"]], ["c", "git gate submit c"]);
    let landed = repo.gate(&["land", "--all"]).exits(0).says("2 of 2 changes merged");
    landed.says("Left 1 ungated change: c").says("git gate submit c");
}

#[test]
fn a_landing_is_not_marked_as_altered_if_nothing_of_the_repair_is_left() {
    for (script, altered) in [
        ("git reset --hard HEAD^; echo mine > b.txt; git commit -am Mine", 0),
        ("git reset --soft main; echo more >> b.txt; git commit -am Squashed", 1),
        ("echo mine > b.txt; git commit -a --amend --no-edit", 1),
        ("echo mine > b.txt; git commit -am Mine", 1),
    ] {
        let world = World::new();
        let repo = project(&world, FIXER, &[]);
        branch(&repo, "b", "main", "b.txt", "blocking code-review total\n");
        world.script("fixer", "echo fine > b.txt");
        repo.git(&["switch", "--quiet", "b"]);
        repo.gate(&["--repair"]).exits(0);
        repo.run("sh", &["-ec", &format!("{script}; git switch main")]).exits(0);
        for command in ["land b", "list"] {
            assert_totals(&repo.gate_json(command, 0), &json!({"landed": 1, "altered": altered}));
        }
    }
}
