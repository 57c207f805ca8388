//! `demo` and `doctor`.

use super::CODE;
use crate::support::World;

#[test]
fn the_demo_goes_through_to_a_merge_and_leaves_nothing() {
    let world = World::new();
    world.write("home/.gitconfig", "[commit]\ngpgSign = true\n");
    let demo = world.at("empty").gate(&["demo"]).exits(0);
    // Which change lands first depends on whose repair ends first.
    let (mut landed, mut lines): (Vec<_>, Vec<_>) =
        demo.stdout.lines().partition(|it| it.starts_with("landed"));
    landed.sort_unstable();
    lines.extend(landed);
    insta::with_settings!({filters => vec![
        (r"\b[0-9a-f]{7,12}\b", "[id]"),
        (r" +(\d+m)?\d+(\.\d)?[sm]\b", " [time]"),
        (r"\d+ test runs", "[some] test runs"),
        (r"/\S+\.log", "[log]"),
    ]}, { insta::assert_snapshot!("demo", lines.join("\n")) });
    assert_eq!(std::fs::read_dir(world.path("tmp")).unwrap().count(), 0);
    assert!(!world.path("home/.cache/git-gate/worktrees").exists());
}

#[test]
fn doctor_gives_a_mend_for_each_fault() {
    let world = World::new();
    let repo = world.criticised(CODE, "implementer: {preset: codex}");
    let found = repo.gate_json("doctor", 2);
    let check = |name: &str| {
        found["checks"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone()
    };
    for healthy in ["git", "policy", "forge", "code-review", "worktrees"] {
        assert_eq!(check(healthy)["health"], "ok", "{found}");
    }
    assert_eq!(check("implementer")["health"], "fault");
    assert!(check("implementer")["mend"].as_str().unwrap().contains("codex"));
    assert_eq!(check("pre-push hook")["mend"], "git gate hooks install");

    world.script("codex", "exit 1");
    repo.gate(&["doctor"]).exits(0);
    repo.commit_on_main(".orchestration/config.yaml", "gates: {");
    repo.gate(&["doctor"]).exits(2).says("policy").says("line 1");
}
