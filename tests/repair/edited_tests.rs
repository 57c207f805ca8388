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
    let repo = red(&world, "", &format!("{WEAKEN}; touch conftest.py"));
    repo.gate(&["--repair", "--merge"]).exits(4).says("added conftest.py");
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
