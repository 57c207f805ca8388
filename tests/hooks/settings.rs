use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::*;

const SETTINGS: &str = "repo/.claude/settings.json";

fn ours() -> Value {
    json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": "git-gate hook agent" }] })
}

#[test]
fn the_file_is_made_and_removed() {
    let world = World::new();
    let repo = world.repo();
    world.at("repo/src").gate(&["hooks", "install", "--agent"]).exits(0);
    repo.gate(&["hooks", "status"]).says("agent: active");
    let settings: Value = serde_json::from_str(&world.read(SETTINGS)).unwrap();
    assert_eq!(settings, json!({ "hooks": { "PreToolUse": [ours()] } }));
    repo.gate(&["hooks", "uninstall", "--agent"]).exits(0).says("agent: not active");
    assert!(!world.path(SETTINGS).exists());
}

#[test]
fn the_rest_of_the_file_stays_byte_for_byte() {
    let world = World::new();
    let repo = world.repo();
    let theirs = r#"{"matcher": "Edit", "hooks": [{"type": "command", "command": "fmt"}]}"#;
    let start = format!(
        "\u{feff}{{\r\n\t\"z\": 1.50,\r\n\t\"hooks\": {{\r\n\t\t\"PreToolUse\": [\r\n\t\t\t{theirs}"
    );
    let original = format!("{start}\r\n\t\t]\r\n\t}},\r\n\t\"a\": \"\\u00e9\"\r\n}}\r\n");
    let real = world.write("dotfiles/settings.json", &original);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, world.at("repo/.claude").dir.join("settings.json")).unwrap();

    repo.gate(&["hooks", "install", "--agent"]).exits(0);
    let once = world.read("dotfiles/settings.json");
    assert!(once.starts_with(&start), "{once}");
    let settings: Value = serde_json::from_str(&once[3..]).unwrap();
    assert_eq!(settings["hooks"]["PreToolUse"][1], ours());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    repo.gate(&["hooks", "install", "--agent"]).exits(0);
    assert_eq!(world.read(SETTINGS), once);

    repo.gate(&["hooks", "uninstall", "--agent"]).exits(0);
    assert_eq!(world.read(SETTINGS), original);
}

#[test]
fn a_file_that_cannot_be_used_is_refused_and_left() {
    let world = World::new();
    let repo = world.repo();
    let deep = "[".repeat(100_000);
    for text in ["{\"a\": 1,}", "[]", "{\"hooks\": 3}", "{\"hooks\": {\"PreToolUse\": {}}}", &deep]
    {
        world.write(SETTINGS, text);
        repo.gate(&["hooks", "install", "--agent"])
            .exits(2)
            .says("cannot use .claude/settings.json");
        assert_eq!(world.read(SETTINGS), text);
    }
}

#[test]
fn hooks_that_are_switched_off_are_not_active() {
    let world = World::new();
    let repo = world.repo();
    world.write(SETTINGS, r#"{"disableAllHooks": true}"#);
    repo.gate(&["hooks", "install", "--agent"])
        .says("agent: not active: all hooks are switched off");
}
