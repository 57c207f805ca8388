//! Which verbs may run.

use super::*;

const FILE: &str = "home/.config/git-gate/allowlist.json";

fn save_touch(world: &World, extra: Option<(&str, &str)>) {
    let mut touch = verb("touch", &[task("a", &[], "touch ran")]);
    extra.into_iter().for_each(|(key, value)| touch[key] = value.into());
    save(world, DARKMUX_FOLDER, &touch);
}

#[test]
fn it_is_off_at_first_and_closed_on_both_counts() {
    let world = World::new();
    let repo = world.repo();
    save_touch(&world, None);
    run(&repo, &["touch"]).exits(2).says("git gate verb allow touch");
    for (list, why) in [
        (r#"{"cmd": {"enabled": false, "allowed": ["touch"]}}"#, "is off"),
        (r#"{"cmd": {"enabled": true, "allowed": ["touch-2"]}}"#, "does not list touch"),
        (r#"{"cmd": {"enabled": "yes", "allowed": ["touch"]}}"#, "cmd.enabled"),
    ] {
        world.write(FILE, list);
        run(&repo, &["touch"]).exits(2).says(why);
    }
    assert!(!repo.dir.join("ran").exists() && audit(&repo).is_empty());
}

#[test]
fn allow_adds_and_deny_removes_under_the_verbs_own_name() {
    for key in ["cmd", "gh_verb"] {
        let world = World::new();
        let repo = world.repo();
        save_touch(&world, Some((key, "toucher")));
        world.at("nowhere").gate(&["verb", "allow", "gate-status"]).exits(0);
        let list = repo.gate(&["verb", "allow", "touch", "--json"]).exits(0).json();
        assert_eq!(list["cmd"], json!({ "enabled": true, "allowed": ["gate-status", "toucher"] }));
        run(&repo, &["touch"]).exits(0);

        repo.gate(&["verb", "deny", "touch"]).exits(0).says("allowing gate-status.");
        run(&repo, &["touch"]).exits(2);
        repo.gate(&["verb", "deny", "--all"]).exits(0).says("off");
    }
}

#[test]
fn a_damaged_list_is_not_written_over() {
    let world = World::new();
    world.write(FILE, "{\"cmd\": [");
    world.repo().gate(&["verb", "allow", "gate-status"]).exits(2).says("allowlist.json");
    assert_eq!(world.read(FILE), "{\"cmd\": [");
}
