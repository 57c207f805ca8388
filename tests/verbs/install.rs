//! Installing the built-in verbs for darkmux.

use super::*;

const STATUS: &str = "home/.darkmux/mission-configs/gate-status.json";

fn install(world: &World, version: &str, options: &[&str]) -> Outcome {
    world.script(
        "darkmux",
        &format!(r#"echo "$*" >> "$WORLD/calls"; echo 'darkmux {version} (abc)'"#),
    );
    world.at("nowhere").gate(&[&["verb", "install", "--darkmux"], options].concat())
}

#[test]
fn each_version_gets_its_dialect_which_our_runner_reads_too() {
    let world = World::new();
    for (version, schema, key, has_panel) in [
        ("2.9.0", "2.3", "gh_verb", true),
        ("3.4.0", "3.0", "cmd", true),
        ("4.0.0", "4.0", "cmd", false),
        ("5.0.1", "4.0", "cmd", false),
    ] {
        install(&world, version, &[]).exits(0);
        let verb: Value = serde_json::from_str(&world.read(STATUS)).unwrap();
        assert_eq!((&verb["schema_version"], &verb[key]), (&json!(schema), &json!("gate-status")));
        assert_ne!(verb.get("cmd").is_some(), verb.get("gh_verb").is_some());
        assert_eq!(verb.get("panel").is_some(), has_panel);

        let list = world.at("nowhere").gate(&["verb", "list", "--json"]).exits(0).json();
        for verb in list["verbs"].as_array().unwrap() {
            assert!(verb["source"] != "built-in" && verb["cmd"] == verb["id"], "{verb}");
        }
    }
}

#[test]
fn an_unknown_version_writes_nothing_unless_a_dialect_is_named() {
    let world = World::new();
    for version in ["6.0.0", "1.9.0", "nightly"] {
        install(&world, version, &[]).exits(2);
    }
    install(&world, "3.0.0", &["--dialect", "7"]).exits(2);
    assert!(!world.path(DARKMUX_FOLDER).exists());
    install(&world, "6.0.0", &["--dialect", "4"]).exits(0).says("created");
}

#[test]
fn edited_files_are_kept_and_the_allowlist_commands_are_only_printed() {
    let world = World::new();
    let config = r#"{"gh": {"enabled": false, "allowed": ["a-verb"]}}"#;
    world.write("home/.darkmux/config.json", config);
    install(&world, "2.9.0", &[])
        .exits(0)
        .says("darkmux config set gh.enabled true")
        .says("darkmux config set gh.allowed 'a-verb,gate-handoff,");
    assert_eq!(world.read("calls"), "--version\n");
    assert_eq!(world.read("home/.darkmux/config.json"), config);

    let edited = world.read(STATUS).replace("Gate status", "Mine");
    world.write(STATUS, &edited);
    install(&world, "3.0.0", &[]).exits(0).says("kept").says("updated").says("cmd.allowed");
    assert_eq!(world.read(STATUS), edited);
}
