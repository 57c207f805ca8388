//! One brief for all that is known.

use super::{FIX, KEEP_BOTH, attempts, make_conflict, project, red};
use crate::land::resolving::{CHANGELOG, with_entry};
use crate::support::World;

const SELF_CHECK: &str = "self_check: [{name: quick, run: sh tests/cart.sh}]";

/// It does what its brief names, and nothing else.
fn obedient() -> String {
    let named =
        |words: &str, fix: &str| format!("if grep -q '{words}' \"$WORLD/brief\"; then {fix}; fi\n");
    named("These files conflict", KEEP_BOTH)
        + &named("FAILED: got", FIX)
        + &named("saw total fail", "rm flaw.txt")
}

#[test]
fn a_red_test_and_a_conflict_take_one_attempt() {
    for (settings, is_known) in [("", true), (SELF_CHECK, true), (SELF_CHECK, false)] {
        let world = World::new();
        let repo = red(&world, settings, &obedient());
        repo.commit("FEES.md", "Changes\n=======\n- Add tax.\n");
        is_known.then(|| repo.gate(&[]).exits(1));
        repo.commit_on_main("FEES.md", "Changes\n=======\n- Add tips.\n");
        repo.gate(&["land", "--repair"]).exits(0);
        assert_eq!(attempts(&world), 1, "{settings} {is_known}");
        assert!(!world.read("brief").contains("nothing else"));
    }
}

#[test]
fn a_blocker_and_a_conflict_take_one_attempt_and_a_resolution_alone_no_cycle() {
    let one_at_a_time =
        format!("if git rev-parse -q --verify MERGE_HEAD; then {KEEP_BOTH}; else rm flaw.txt; fi");
    for (fix, tries) in [(obedient(), 1), (one_at_a_time, 2)] {
        let world = World::new();
        let repo = project(&world, "", &fix);
        make_conflict(&repo);
        repo.commit("flaw.txt", "blocking code-review total\n");
        repo.gate(&["--review-only"]).exits(1);
        repo.gate(&["ledger", "repair-brief"]).says("These files conflict").says("saw total fail");
        assert_eq!(repo.gate_json("--repair --merge", 0)["fix_cycles"], 1);
        assert_eq!(attempts(&world), tries);
    }
}

#[test]
fn every_failure_is_told_without_colours_and_a_repeated_tree_ends_the_attempts() {
    let world = World::new();
    let check = r#"seq 1000 3000 | sed 's/$/ passed/'; printf '\033[31mwrong: %s\033[0m\n' "$(cat cart.txt)"; exit 1"#;
    world.script("quick", check);
    let fix = r#"echo >> "$WORLD/tries"; case $(wc -l < "$WORLD/tries") in *2) echo two;; *) echo one;; esac > cart.txt"#;
    let repo = red(&world, "self_check: [{name: quick, run: quick}]", fix);
    repo.gate(&["--repair"]).exits(4).says("repeated an earlier attempt");
    assert_eq!(attempts(&world), 3);
    let brief = world.read("brief");
    assert!(brief.contains("> wrong: one\n") && brief.contains("> wrong: two\n"), "{brief}");
    let first = brief.lines().find(|line| line.contains("the self-check quick")).unwrap();
    assert_eq!(first.rsplit(": ").next().unwrap().len(), "2900 passed".len(), "{first}");
}

#[test]
fn a_conflict_has_its_own_role_and_only_what_the_gate_could_not_resolve() {
    let world = World::new();
    let repo = project(&world, "", KEEP_BOTH);
    repo.commit_on_main("CHANGELOG.md", CHANGELOG);
    repo.git(&["rebase", "--quiet", "main"]);
    repo.write("CHANGELOG.md", with_entry("tax"));
    repo.commit("FEES.md", "Changes\n=======\n- Add tax.\n");
    for (name, file, text) in [("a", "FEES.md", "- Add tips.\n"), ("b", "FEES.md", "")] {
        repo.git(&["switch", "--quiet", "--create", name, "main"]);
        repo.write("CHANGELOG.md", with_entry(name));
        let fees = if text.is_empty() {
            "Fees\n=======\n".to_owned()
        } else {
            format!("Changes\n=======\n{text}")
        };
        repo.commit(file, fees);
    }
    repo.gate(&["land", "a", "b"]).exits(0);
    world.write("fix", KEEP_BOTH.replace("Changes", "Fees"));
    repo.gate(&["land", "topic", "--repair"]).exits(0);
    assert_eq!(repo.git(&["show", "main:CHANGELOG.md"]), with_entry("a\n- b\n- tax").trim());
    let brief = world.read("brief");
    assert!(brief.starts_with("# Your role: resolver") && !brief.contains("role: implementer"));
    assert!(!brief.contains("- `CHANGELOG.md`") && !brief.contains("Merge branch"), "{brief}");
}

#[test]
fn an_implementer_must_move_an_entry_out_of_a_release() {
    let released = CHANGELOG.replace("## Unreleased", "## Unreleased\n\n## 1.1");
    let moved = released.replace("## Unreleased\n", "## Unreleased\n\n- tax\n");
    for (fix, exit) in [("", 4), (r#"cp "$WORLD/moved" CHANGELOG.md"#, 0)] {
        let world = World::new();
        world.write("moved", &moved);
        let repo = project(&world, "", fix);
        repo.commit_on_main("CHANGELOG.md", CHANGELOG);
        repo.git(&["rebase", "--quiet", "main"]);
        repo.commit("CHANGELOG.md", with_entry("tax"));
        repo.commit_on_main("CHANGELOG.md", &released);
        repo.gate(&["--repair", "--merge"]).exits(exit);
        assert!(world.read("brief").contains("an entry under 1.1"));
    }
}

#[test]
fn what_a_self_check_leaves_behind_is_nobodys_work() {
    let world = World::new();
    let repo = red(&world, "self_check: [{name: quick, run: touch coverage.out}]", FIX);
    let landed = repo.gate(&["--repair", "--merge"]).exits(0);
    assert!(!landed.stderr.contains("interrupted"), "{landed}");
    assert_eq!(repo.git(&["for-each-ref", "refs/gate/repairs"]), "");
}
