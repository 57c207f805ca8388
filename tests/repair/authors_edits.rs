//! An author cannot get a red change green by weakening the base's tests.

use serde_json::json;

use super::{TEST, calls, project, red};
use crate::support::{Checkout, World};

const KEY: &str = "tests/cart.sh:test-edit";

/// The gate has seen the test fail.
fn failed(world: &World) -> Checkout<'_> {
    let repo = red(world, "", "");
    repo.gate(&[]).exits(1);
    repo
}

fn answer(world: &World, answers: serde_json::Value) {
    let result = json!({"schema_version": 2, "gate": "code-review", "summary": null, "verdict": "PASS",
                        "checks": [], "findings": [], "answers": answers});
    world.write("before-code-review", format!("echo '{result}'; exit"));
}

#[test]
fn the_reviewer_gets_the_failure_and_the_edit_and_silence_is_no_answer() {
    for (line, answers) in
        [("--merge", None), ("land", Some(json!([]))), ("--merge --repair", None)]
    {
        let world = World::new();
        let repo = failed(&world);
        answers.into_iter().for_each(|it| answer(&world, it));
        repo.commit("tests/cart.sh", "true\n");
        assert!(repo.gate_json(line, 4).to_string().contains("which no reviewer has accepted"));
        let prompt = world.read("prompt-code-review");
        for part in [KEY, "FAILED: got total 4", "-grep -qx 'total 3'"] {
            assert!(prompt.contains(part), "no {part} in {prompt}");
        }
        repo.gate_json("resume --reason intended --yes", 0);
        repo.gate_json(line, 0);
    }
}

#[test]
fn a_reviewer_can_say_that_the_ticket_asks_for_it() {
    let world = World::new();
    let repo = failed(&world);
    answer(&world, json!([{"component": KEY, "status": "fixed", "reason": "The total is now 4."}]));
    repo.commit("tests/cart.sh", TEST.replace('3', "4"));
    calls(&world);
    repo.gate(&["--merge"]).exits(0);
    assert_eq!(calls(&world), "code-review unit");
}

#[test]
fn neither_a_rebase_nor_a_new_name_nor_a_head_in_between_hides_it() {
    for steps in [
        "git reset -q --soft main; git commit -qm all",
        "git branch -m other",
        "git stash -q; git commit -q --allow-empty -m wait; git gate --review-only; git stash pop -q",
    ] {
        let world = World::new();
        let repo = failed(&world);
        repo.write("tests/cart.sh", "true\n");
        repo.run("sh", &["-c", &format!("{steps}; git commit -qa --allow-empty -m more")]).exits(0);
        repo.commit_on_main("news.txt", "news\n");
        repo.git(&["rebase", "--quiet", "main"]);
        repo.gate(&["--merge"]).exits(4).says("its author's edits of tests/cart.sh");
    }
}

#[test]
fn nothing_more_is_needed_where_the_old_version_passes_or_the_edit_is_not_of_the_bases_test() {
    let world = World::new();
    let repo = failed(&world);
    repo.write("cart.txt", "total 3\n");
    repo.commit("tests/cart.sh", "grep -q 3 cart.txt\n");
    repo.gate(&["--merge"]).exits(0).says("with the old tests");

    let world = World::new();
    let repo = project(&world, "", "");
    repo.commit("tests/cart.sh", format!("{TEST}grep -q tax cart.txt\n"));
    repo.gate(&[]).exits(1);
    repo.commit("tests/cart.sh", TEST);
    repo.gate(&["--merge"]).exits(0);
    assert!(!world.read("prompt-code-review").contains(KEY));

    let world = World::new();
    let repo = failed(&world);
    repo.commit_on_main("tests/cart.sh", "true\n");
    repo.git(&["merge", "--quiet", "--no-edit", "main"]);
    repo.commit("more.txt", "more\n");
    repo.gate(&["--merge"]).exits(0);
    assert!(!world.read("prompt-code-review").contains(KEY));
}

#[test]
fn an_inline_test_counts_as_failing_until_it_is_put_back() {
    for (last, exit) in [("", 4), ("// total\n#[test]\nfn total() {}\n", 0)] {
        let world = World::new();
        let repo = red(&world, "", "");
        repo.commit_on_main("lib.rs", "#[test]\nfn total() {}\n");
        repo.git(&["rebase", "--quiet", "main"]);
        repo.gate(&[]).exits(1);
        repo.commit("lib.rs", "");
        repo.gate(&["--review-only"]).exits(0);
        repo.write("lib.rs", last);
        repo.commit("cart.txt", "total 3\n");
        repo.gate(&["--merge"]).exits(exit);
    }
}

#[test]
fn the_prompt_and_the_line_name_the_tests_that_any_change_deletes_or_skips() {
    let world = World::new();
    let repo = project(&world, "", "");
    let test = |name: &str| format!("def test_{name}():\n    assert {name}()\n\n");
    repo.commit_on_main("test_cart.py", &["tax", "tip", "fee", "sum"].map(test).concat());
    repo.commit_on_main("tests/old.sh", "true\n");
    repo.git(&["rebase", "--quiet", "main"]);
    repo.git(&["rm", "--quiet", "tests/old.sh"]);
    repo.write("test_fee.py", test("fee"));
    repo.commit("test_cart.py", format!("@pytest.mark.skip\n{}{}", test("tip"), test("sum")));
    let names = ["test_cart.py: test_tax", "test_cart.py: test_tip", "tests/old.sh"];
    let reason = repo.gate_json("land", 0)["changes"][0]["reason"].clone();
    assert!(
        reason.as_str().unwrap().ends_with(&format!("it deletes or skips {}", names.join(", "))),
        "{reason}"
    );
    assert!(world.read("prompt-code-review").contains(&names.join("\n")));
}
