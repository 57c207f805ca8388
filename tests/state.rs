//! The files in `state/`: those that are generated, and the frozen ledgers.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use git_gate_core::Code;
use git_gate_core::ledger::Event;
use git_gate_core::machine::State;
use git_gate_repo::store::{self, LedgerLine};

use crate::support::World;

fn in_project(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(file)
}

fn printed(args: &[&str]) -> String {
    World::new().at("no-repository").gate(args).exits(0).stdout
}

#[track_caller]
fn assert_current(file: &str, expected: &str) {
    let path = in_project(file);
    if std::env::var_os("UPDATE_STATE").is_some() {
        fs::write(&path, expected).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|held| held == expected);
    assert!(is_current, "{file} is out of date: UPDATE_STATE=1 cargo test --workspace state::");
}

#[test]
fn the_table_and_the_schemas_are_current() {
    assert_current("state/table.md", &printed(&["table"]));
    assert_current("state/table.json", &printed(&["table", "--format", "json"]));
    assert_current("state/diagram.mmd", &printed(&["table", "--format", "mermaid"]));
    for name in ["outputs", "policy", "repair-report", "review-result"] {
        assert_current(&format!("state/schemas/{name}.json"), &printed(&["schema", name]));
    }
    let second = printed(&["schema", "review-result", "--result-version", "2"]);
    assert_current("state/schemas/review-result-2.json", &second);
}

#[test]
fn the_command_reference_is_current() {
    assert_current("docs/commands.md", &printed(&["man", "--markdown"]));
}

#[test]
fn the_list_of_error_codes_is_current() {
    let rows = Code::ALL.iter().map(|(name, meaning)| format!("| `{name}` | {meaning} |\n"));
    let head = "# Error codes\n\n\
        Under `--json`, a refusal is `{\"error\": {\"code\", \"message\", \"hint\"}}`. A script can \
        rely on the code.\nThe message and the hint are for people.\n\n| Code | Meaning |\n|---|---|\n";
    assert_current("docs/errors.md", &rows.fold(head.to_owned(), |page, row| page + &row));
}

#[test]
fn the_diagram_in_the_manual_is_current() {
    let diagram = printed(&["table", "--format", "mermaid"]);
    let page = fs::read_to_string(in_project("docs/machine.md")).unwrap();
    let (before, rest) = page.split_once("```mermaid\n").unwrap();
    let (_, after) = rest.split_once("```").unwrap();
    assert_current("docs/machine.md", &format!("{before}```mermaid\n{diagram}```{after}"));
}

#[test]
fn the_manual_names_every_key_of_the_policy() {
    let page = fs::read_to_string(in_project("docs/policy.md")).unwrap();
    let schema = git_gate_core::formats::schema::policy();
    let objects = schema["definitions"].as_object().unwrap().values().chain([&schema]);
    let keys = objects.filter_map(|it| it["properties"].as_object()).flat_map(|it| it.keys());
    let missing: Vec<_> = keys.filter(|key| !page.contains(&format!("`{key}`"))).collect();
    assert!(missing.is_empty(), "docs/policy.md lacks {missing:?}");
}

#[test]
fn the_table_is_one_object_under_json_and_a_schema_can_fit_one_gate() {
    assert_eq!(printed(&["table", "--json"]), printed(&["table", "--format", "json"]));
    let world = World::new();
    let gate = |args| world.at("no-repository").gate(args);
    assert!(gate(&["table", "--json", "--format", "mermaid"]).json()["mermaid"].is_string());
    let schema = gate(&["schema", "review-result", "--gate", "security-reviewer"]).json();
    assert_eq!(schema["properties"]["gate"]["enum"], serde_json::json!(["security-review"]));
    gate(&["schema", "policy", "--gate", "lint"]).exits(2).says("review-result --gate lint");
    gate(&["schema", "ledger"]).exits(2).says("repair-report");
}

fn frozen(format: u32, name: &str) -> String {
    fs::read_to_string(in_project(&format!("state/ledgers/format-{format}-{name}.jsonl"))).unwrap()
}

#[test]
fn ledgers_of_format_1_open_whole() {
    let closed = store::replay(frozen(1, "closed").as_bytes()).unwrap();
    assert_eq!((closed.state, closed.spent_cycles), (State::Closed, 1));

    let merged = store::replay(frozen(1, "merged").as_bytes()).unwrap();
    assert_eq!((merged.state, merged.round.number, merged.spent_cycles), (State::Merged, 6, 2));
    assert!(merged.merge.as_ref().is_some_and(|merge| merge.by_gate && merge.covered));
    let claims = merged.keys.iter().flat_map(|(key, history)| {
        history.claims.iter().map(move |(gate, it)| format!("{key} {gate} {}", it.strikes))
    });
    assert_eq!(
        claims.collect::<Vec<_>>(),
        [
            "src/cart.rs:total code-review 2",
            "src/keys.rs:token diff-check 1",
            "src/tax.rs:rate code-review 1"
        ]
    );
    assert_eq!((merged.open_keys().len(), merged.advisories().len()), (0, 1));
    assert_eq!((merged.dismissals.len(), merged.decisions.len(), merged.designs.len()), (1, 3, 1));
}

#[test]
fn ledgers_with_the_events_of_0_2_open_whole() {
    for (name, state, cycles, blockers) in [
        ("asked-review", State::GatesClear, 1, 0),
        ("broken-setup", State::Merged, 0, 0),
        ("edited-by-author", State::EscalateHuman, 0, 0),
        ("failed-attempt", State::EscalateHuman, 0, 0),
        ("failed-plans", State::EscalateHuman, 1, 1),
        ("inherited-test", State::Repair, 1, 1),
        ("invalid-fail", State::EscalateHuman, 0, 0),
        ("landing-diff", State::Merged, 0, 0),
        ("owed-correction", State::Review, 0, 1),
        ("planner-fault", State::Redesign, 1, 1),
        ("renamed-while-red", State::EscalateHuman, 0, 0),
        ("resolved", State::Merged, 0, 0),
        ("reused-name", State::Closed, 0, 0),
        ("rewritten-file", State::GatesClear, 0, 0),
        ("stack", State::Merged, 0, 0),
        ("submitted", State::Merged, 1, 0),
        ("typed-in", State::Repair, 0, 1),
    ] {
        let ledger = store::replay(frozen(1, name).as_bytes()).unwrap();
        let found = (ledger.state, ledger.spent_cycles, ledger.open_keys().len());
        assert_eq!(found, (state, cycles, blockers), "{name}");
    }
}

#[test]
fn a_ledger_that_landed_without_its_repair_opens_whole() {
    let ledger = store::replay(frozen(1, "dropped-repair").as_bytes()).unwrap();
    assert!(ledger.attempts.all[0].work().is_some());
    assert_eq!((ledger.state, ledger.marks().altered), (State::Merged, false));
}

#[test]
fn the_frozen_ledgers_hold_every_kind_of_event_and_every_field() {
    let mut held = BTreeSet::new();
    let files = fs::read_dir(in_project("state/ledgers")).unwrap();
    let ledgers: Vec<_> = files.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    ledgers.iter().for_each(|ledger| drop(store::replay(ledger.as_bytes()).unwrap()));
    for text in ledgers.concat().lines() {
        let written: serde_json::Value = serde_json::from_str(text).unwrap();
        let line: LedgerLine = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::json!(line.events), written["events"], "the format has changed");
        let entries = written["events"].as_array().unwrap().iter();
        held.extend(entries.map(|entry| entry["event"]["type"].as_str().unwrap().to_owned()));
    }
    // serde lists every kind when it refuses an unknown one.
    let refusal = serde_json::from_str::<Event>(r#"{"type": "?"}"#).unwrap_err().to_string();
    let kinds = refusal.split('`').skip(3).step_by(2).map(str::to_owned).collect();
    assert_eq!(held, kinds, "a new kind of event needs a frozen ledger that holds it");
}
