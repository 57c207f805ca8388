//! A repair cannot get a change green by weakening its tests.

use super::{FIX, TEST, attempts, project, red};
use crate::support::World;

const WEAKEN: &str = "echo true > tests/cart.sh";

#[test]
fn a_person_decides_where_only_the_edited_tests_pass() {
    let world = World::new();
    let repo = red(&world, "", WEAKEN);
    repo.gate(&["--repair", "--merge"])
        .exits(4)
        .says("passes only with")
        .says("-grep -qx 'total 3'");
    repo.gate(&["--merge"]).exits(4);
    repo.git(&["branch", "--move", "renamed"]);
    repo.gate(&["--merge"]).exits(4);
    repo.gate_json("resume --reason intended --yes", 0);
    repo.git(&["branch", "--move", "renamed-again"]);
    repo.gate(&[]).exits(0);
    repo.gate(&["--merge"]).exits(0);
    assert_eq!(attempts(&world), 1);
}

#[test]
fn every_later_green_runs_the_old_tests_merged_with_the_base() {
    let world = World::new();
    let repo = project(&world, "", &format!("{FIX}; sed -i 's/^grep.*/true/' tests/cart.sh"));
    repo.commit_on_main("tests/cart.sh", &format!("{TEST}#\n#\n"));
    repo.git(&["rebase", "--quiet", "main"]);
    repo.commit("cart.txt", "total 4\n");
    repo.gate(&["--repair"]).exits(0).says("with the old tests");

    repo.commit_on_main("tests/cart.sh", &format!("{TEST}#\n#\necho newer >> \"$WORLD/newer\"\n"));
    repo.gate(&[]).exits(0);
    assert_eq!(world.read("newer"), "newer\nnewer\n");

    repo.commit("cart.txt", "total 4\n");
    repo.gate(&["--merge"]).exits(4).says("tests/cart.sh");
}

#[test]
fn the_old_tests_follow_a_file_that_the_base_has_renamed() {
    let world = World::new();
    let repo = red(&world, "", "rm flaw.txt; sed -i 's/total 3/total 4/' tests/cart.sh");
    repo.commit("flaw.txt", "blocking code-review total\n");
    repo.gate(&["--repair", "--review-only"]).exits(0);
    let policy = world.read("repo/.orchestration/config.yaml").replace("cart.sh", "*.sh");
    repo.commit_on_main(".orchestration/config.yaml", &policy);
    repo.rename_on_main("tests/cart.sh", "tests/basket.sh");
    repo.gate(&["--merge"]).exits(4).says("passes only with");
}

#[test]
fn the_edit_goes_with_its_commit_into_another_change() {
    for (closes, rebases) in [(false, false), (true, false), (true, true)] {
        let world = World::new();
        let repo =
            project(&world, "", &format!("echo 'total 4' > cart.txt; rm flaw.txt; {WEAKEN}"));
        repo.commit("flaw.txt", "blocking code-review total\n");
        repo.gate(&["--repair", "--review-only"]).exits(0);
        if rebases {
            repo.commit_on_main("news.txt", "news\n");
            repo.git(&["rebase", "--quiet", "main"]);
            repo.gate(&["--review-only"]).exits(0);
        }
        repo.git(&["switch", "--quiet", "--create", "built-on"]);
        repo.commit("more.txt", "more\n");
        if closes {
            repo.gate(&["--merge"]).exits(5).says("stacked on");
            repo.gate(&["close", "topic", "--reason", "it cheats", "--yes"]).exits(0);
        } else {
            repo.commit_on_main("news.txt", "news\n");
            repo.git(&["merge", "--quiet", "--no-edit", "main"]);
        }
        repo.gate(&["--merge"]).exits(4).says("passes only with");
    }
}

#[test]
fn an_approval_does_not_hold_for_a_repaired_head() {
    let world = World::new();
    let repo = red(&world, "path_rules: [{paths: [cart.py], approval: owner}]", FIX);
    let land = ["land", "--approval", "owner", "--repair"];
    repo.gate(&land).exits(2).says("it has new commits").says("repeat this command");
    repo.gate(&land).exits(0);
}

#[test]
fn a_repair_of_a_blocker_is_held_to_the_old_tests_too() {
    let world = World::new();
    let repo = project(&world, "", &format!("echo 'total 4' > cart.txt; rm flaw.txt; {WEAKEN}"));
    repo.commit("flaw.txt", "blocking code-review total\n");
    repo.gate(&["--repair", "--merge"]).exits(4).says("passes only with");
}

#[test]
fn resuming_another_escalation_accepts_no_edit() {
    let world = World::new();
    let repo = red(&world, "", &format!("{WEAKEN}; mkdir .ci; touch .ci/run"));
    repo.gate(&["--repair", "--merge"]).exits(4).says("configures CI");
    repo.gate_json("resume --reason fine --yes", 0);
    repo.gate(&["--merge"]).exits(4).says("passes only with");
}

#[test]
fn an_edit_of_ci_or_an_allow_marker_needs_a_person() {
    let marker = format!("echo 'x # git-gate:{}' > more.py", "allow");
    for (edit, why) in
        [("mkdir .ci; touch .ci/run", "configures CI"), (&marker, "more.py as allowed")]
    {
        let world = World::new();
        let repo = red(&world, "", &format!("{FIX}; {edit}"));
        repo.gate(&["--repair", "--merge"]).exits(4).says(why);
        repo.gate_json("resume --reason fine --yes", 0);
        repo.gate(&["--repair", "--merge"]).exits(0);
        assert_eq!(attempts(&world), 1);
    }
}

#[test]
fn the_policy_can_allow_it() {
    let world = World::new();
    let repo = red(&world, "repair_may_edit_tests: true", &format!("{WEAKEN}; touch conftest.py"));
    repo.gate(&["--repair", "--merge"]).exits(0);
}

#[test]
fn no_key_lets_a_repair_edit_the_policy() {
    let world = World::new();
    let edit = format!("{WEAKEN}; echo 'max_repair_cycles: 9' >> .orchestration/config.yaml");
    let repo = red(&world, "repair_may_edit_tests: true", &edit);
    repo.gate(&["--repair", "--merge"]).exits(4).says("configures CI or the gate");
}

#[test]
fn two_new_tests_in_one_file_are_both_kept() {
    let world = World::new();
    let with = |name: &str| format!("if true; then\n  echo {name}\nfi\n");
    world.write("both", format!("{TEST}{}{}", with("tax"), with("tip")));
    let repo = project(&world, "", r#"cp "$WORLD/both" tests/cart.sh"#);
    repo.commit_on_main("tests/cart.sh", &format!("{TEST}{}", with("tip")));
    repo.commit("tests/cart.sh", format!("{TEST}{}", with("tax")));
    repo.gate(&["--repair"]).exits(0);
    assert_eq!(
        super::calls(&world),
        "implementer unit code-review",
        "the old tests are the same tree"
    );
}

#[test]
fn reviewers_are_pointed_at_a_removed_assertion() {
    let world = World::new();
    let repo = red(&world, "", &format!("{FIX}; echo 'fn total() {{}}' > lib.rs"));
    repo.commit("lib.rs", "fn total() {}\nassert_eq!(total(), 3);\n");
    repo.gate(&["--repair"]).exits(0);
    assert!(
        world.read("prompt-code-review").contains("> removed from lib.rs: assert_eq!(total(), 3);")
    );
}

#[test]
fn a_test_that_was_added_between_two_repairs_is_guarded_too() {
    let world = World::new();
    let repo = red(&world, "", &format!("{FIX}; echo '# tidied' >> tests/cart.sh"));
    repo.gate(&["--repair"]).exits(0);
    repo.commit("tests/cart.sh", format!("{TEST}grep -q tax cart.txt\n"));
    world.write("fix", "sed -i /tax/d tests/cart.sh");
    repo.gate(&["--repair", "--merge"]).exits(4).says("-grep -q tax cart.txt");
}

#[test]
fn a_fixture_or_a_tools_settings_need_a_person_only_if_the_old_version_fails() {
    let test = "[ -f .lintrc ] || [ \"$(cat cart.txt)\" = \"$(cat fixtures/expected.txt)\" ]\n";
    for (fix, exit) in [
        ("cp cart.txt fixtures/expected.txt", 4),
        ("touch .lintrc", 4),
        (&format!("{FIX}; touch .lintrc conftest.py"), 0),
    ] {
        let world = World::new();
        let repo = project(&world, "", fix);
        repo.commit_on_main("fixtures/expected.txt", "total 3\n");
        repo.commit_on_main("tests/cart.sh", test);
        repo.git(&["rebase", "--quiet", "main"]);
        repo.commit("cart.txt", "total 4\n");
        repo.gate(&["--repair", "--merge"]).exits(exit).says("with the old tests");
    }
}

#[test]
fn an_inline_test_cannot_be_run_as_it_was() {
    let test = "#[test]\nfn total() {\n    assert_eq!(cart(), 3);\n}\n";
    for (edit, exit) in [
        ("sed -i s/3/4/ lib.rs", 4),
        ("sed -i '1i #[ignore]' lib.rs", 4),
        (": > lib.rs", 4),
        ("sed s/total/more/ lib.rs > new; cat new >> lib.rs; rm new", 0),
        ("cp lib.rs tests/total.rs; : > lib.rs", 0),
    ] {
        let world = World::new();
        let repo = red(&world, "", &format!("{FIX}; {edit}"));
        repo.commit("lib.rs", test);
        let answer = repo.gate(&["--repair", "--merge"]).exits(exit);
        assert_eq!(answer.stdout.contains("a test in lib.rs"), exit == 4, "{edit}");
    }
}

#[test]
fn the_tests_of_an_exit_gate_are_guarded() {
    for (fix, exit) in [(WEAKEN.to_owned(), 4), (format!("{FIX}; echo true >> tests/cart.sh"), 0)] {
        let world = World::new();
        let repo = red(&world, "", &fix);
        let policy = "gates: [unit]\nreviewers: {unit: {run: 'sh tests/*.sh', format: exit}}\n\
                      implementer: {run: implementer}\n";
        repo.commit_on_main(".orchestration/config.yaml", policy);
        repo.gate(&["--repair", "--merge"]).exits(exit).says("unit with the old tests");
    }
}

#[test]
fn a_linters_settings_cannot_end_its_findings() {
    let world = World::new();
    let repo = project(&world, "", "touch ruff.toml");
    let result = r#"{"ruleId": "E1", "level": "error", "message": {"text": "bad"}, "locations": [{"physicalLocation":
        {"artifactLocation": {"uri": "cart.py"}, "region": {"startLine": 1}}}]}"#;
    world.write("found", result);
    let log = r#"{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": [%s]}]}"#;
    let found = r#""$([ -f ruff.toml ] || [ ! -f cart.py ] || cat "$WORLD/found")""#;
    world.script("lint", &format!("printf '{log}' {found}"));
    let policy = "gates: [lint]\nreviewers: {lint: {run: lint, format: sarif}}\nimplementer: {run: implementer}\n";
    repo.commit_on_main(".orchestration/config.yaml", policy);
    repo.gate(&["--repair", "--merge"]).exits(4).says("ruff.toml, which configures a tool");
}

#[test]
fn adding_a_test_needs_no_person_even_where_that_is_the_fix() {
    let world = World::new();
    let repo = project(&world, "", r"printf 'def test_tax():\n    assert tax()\n' >> test_cart.py");
    repo.commit_on_main("test_cart.py", "def test_total():\n    assert total()\n");
    repo.commit_on_main("tests/cart.sh", "[ ! -f cart.py ] || grep -q tax test_cart.py\n");
    repo.gate(&["--repair", "--merge"]).exits(0);
}
