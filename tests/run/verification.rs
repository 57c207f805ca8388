//! Verification of the tree that would land, and `setup`.

use serde_json::json;

use super::CODE;
use crate::support::World;

/// Fails where `a.txt` and `b.txt` meet, or while the world is broken.
const APART: &str = r#"echo ran >> "$WORLD/runs"; echo checking
    [ ! -f "$WORLD/broken" ] && { [ ! -f a.txt ] || [ ! -f b.txt ]; }"#;
const VERIFIED: &str = "verification: [{name: apart, run: apart}]";

fn runs(world: &World) -> usize {
    world.read("runs").lines().count()
}

#[test]
fn two_changes_that_fail_together_do_not_both_land() {
    for (setting, exit) in [("", 1), ("verify_on: head", 0)] {
        let world = World::new();
        world.script("apart", APART);
        let repo = world.criticised(CODE, &format!("{VERIFIED}\n{setting}"));
        repo.commit("a.txt", "a\n");
        repo.gate(&[]).exits(0);
        repo.git(&["switch", "--quiet", "--create", "second", "main"]);
        repo.commit("b.txt", "b\n");
        repo.gate(&["--merge"]).exits(0);

        repo.gate(&["merge", "topic"]).exits(5);
        let report = repo.gate_json("run topic --merge", exit);
        let log = report["verification"][0]["log"].as_str().unwrap();
        assert_eq!(std::fs::read_to_string(log).unwrap(), "checking\n");
        assert_eq!(world.take_calls().len(), 2, "a moved base needs no new review");
    }
}

#[test]
fn a_pass_is_kept_and_a_later_failure_voids_it() {
    let world = World::new();
    world.script("apart", APART);
    let repo = world.criticised(CODE, VERIFIED);
    repo.gate(&[]).exits(0);
    repo.gate(&[]).exits(0);
    assert_eq!(runs(&world), 1);

    world.write("broken", "");
    repo.gate(&["verify", "--name", "apart"]).exits(1);
    repo.gate(&["merge"]).exits(1).says("the verification apart failed");
    repo.gate(&["verify", "--name", "other"]).exits(2).says("name one of: apart");
    std::fs::remove_file(world.path("broken")).unwrap();
    repo.gate(&["--merge"]).exits(0);
    assert_eq!(runs(&world), 4, "the failure was tried on the base too");
}

#[test]
fn a_base_that_moves_during_verification_is_verified_again() {
    let world = World::new();
    let push_on = r#"echo ran >> "$WORLD/runs"; [ -f news.txt ] && exit
        cd "$WORLD/base"; echo news > news.txt; git add .; git commit -qm News"#;
    world.script("apart", push_on);
    let repo = world.criticised(CODE, VERIFIED);
    repo.git(&["worktree", "add", "--quiet", "../base", "main"]);
    repo.gate(&["--merge"]).exits(0);
    assert_eq!(runs(&world), 2);
    assert_eq!(repo.git(&["log", "-1", "--format=%s", "main^1"]), "News");
}

#[test]
fn a_base_that_never_rests_ends_the_run() {
    let world = World::new();
    world.script(
        "apart",
        r#"cd "$WORLD/base"; echo news >> news.txt; git add .; git commit -qm News"#,
    );
    let repo = world.criticised(CODE, VERIFIED);
    repo.git(&["worktree", "add", "--quiet", "../base", "main"]);
    assert_eq!(repo.gate_json("--merge", 5)["merge"], json!(null));
}

#[test]
fn when_chooses_the_verifications_of_a_base() {
    let world = World::new();
    let verification = "production_branch: release\nverification:\n\
        - {name: unit, run: 'true', when: integration}\n\
        - {name: soak, run: 'false', when: production}\n\
        - {name: manual, run: 'false', when: never}";
    let repo = world.criticised(CODE, verification);
    repo.git(&["branch", "release", "main"]);
    for (base, exit, name) in [("main", 0, "unit"), ("release", 1, "soak")] {
        let report = repo.gate_json(&format!("--base {base}"), exit);
        let names = report["verification"].as_array().unwrap().iter().map(|it| &it["name"]);
        assert_eq!(names.collect::<Vec<_>>(), [name]);
    }
}

#[test]
fn setup_runs_once_per_head_and_only_kept_folders_survive() {
    let world = World::new();
    world.script(
        "set-up",
        r#"mkdir -p cache; echo x >> cache/n; echo x >> litter; [ ! -f "$WORLD/broken" ]"#,
    );
    world.script(
        "count",
        r#"echo "$(cat cache/n | wc -l) $(cat litter | wc -l)" | tr -d ' ' > "$WORLD/seen""#,
    );
    let settings = "setup: [set-up]\nkeep: [cache]\nverification: [{name: count, run: count}]";
    let repo = world.criticised(CODE, settings);
    repo.gate(&[]).exits(0);
    repo.gate(&["verify"]).exits(0);
    assert_eq!(world.read("seen"), "11\n");
    repo.commit("more.txt", "more\n");
    repo.gate(&[]).exits(0);
    assert_eq!(world.read("seen"), "21\n");

    world.write("broken", "");
    repo.commit("more.txt", "yet more\n");
    assert_eq!(repo.gate_json("--merge", 2)["error"]["code"], "setup-failed");
}

#[test]
fn self_check_runs_on_the_checkout_as_it_is() {
    let world = World::new();
    let repo = world.criticised(CODE, "self_check: [{name: tidy, run: test ! -f litter}]");
    repo.gate(&["self-check"]).exits(0);
    repo.write("litter", "");
    repo.gate(&["self-check"]).exits(1).says("tidy");
}

#[test]
fn nothing_passes_on_what_an_earlier_setup_made() {
    let script = r#"['sh "$GIT_GATE_TRUSTED"/.orchestration/setup.sh']"#;
    for check in [
        "gates: [diff-check]\nverify_on: head\nverification: [{name: test, run: test -f made}]",
        "gates: [test]\nreviewers: {test: {run: test -f made, format: exit}}",
    ] {
        let policy = |setup| format!("{check}\nsetup: {setup}\n");
        for (file, edited) in [
            ("setup.sh", "touch other".to_owned()),
            ("config.yaml", policy("[touch other]")),
            ("config.yaml", policy("[]")),
        ] {
            let world = World::new();
            let repo = world.change(&policy(script));
            repo.commit_on_main(".orchestration/setup.sh", "touch made");
            repo.gate(&[]).exits(0);
            repo.commit_on_main(&format!(".orchestration/{file}"), &edited);
            repo.gate(&["--merge"]).exits(1);
        }
    }
}
