use serde_json::{Value, json};

use super::*;

fn task(id: &str, depends_on: &[&str]) -> Value {
    let step = json!({ "id": format!("{id}-step"), "kind": "procedural.noop" });
    json!({ "id": id, "depends_on": depends_on, "steps": [step] })
}

fn file(tasks: &[Value]) -> Value {
    json!({ "id": "v", "name": "V", "phases": [{ "id": "main", "tasks": tasks }] })
}

fn parse(file: &Value) -> Result<Verb, String> {
    Verb::parse("v", file.to_string().as_bytes())
}

/// A sound file of two tasks, with `key` set in the object at `pointer`.
fn with(pointer: &str, key: &str, value: Value) -> Value {
    let mut file = file(&[task("a", &[]), task("b", &["a"])]);
    file.pointer_mut(pointer).unwrap()[key] = value;
    file
}

const TASK: &str = "/phases/0/tasks/0";
const STEP: &str = "/phases/0/tasks/0/steps/0";

#[test]
fn references_order_the_steps_and_the_file_breaks_ties() {
    let tasks = [task("d", &["c", "b"]), task("b", &["a"]), task("c", &["a"]), task("a", &[])];
    let steps = parse(&file(&tasks)).unwrap().steps;
    let ids: Vec<_> = steps.iter().map(|step| step.id.as_str()).collect();
    assert_eq!(ids, ["a-step", "c-step", "b-step", "d-step"]);
    assert_eq!(
        steps[3].inputs,
        [Input::new("c", Origin::Step(1)), Input::new("b", Origin::Step(2))]
    );
}

#[test]
fn either_dialects_key_is_the_allowlist_name_and_the_id_is_the_default() {
    assert_eq!(parse(&with("", "cmd", json!("x"))).unwrap().cmd, "x");
    assert_eq!(parse(&with("", "gh_verb", json!("y"))).unwrap().cmd, "y");
    assert_eq!(parse(&with("", "id", json!("pr-list"))).unwrap().cmd, "v");
}

#[test]
fn what_cannot_run_as_written_is_refused_with_its_cause() {
    let shell = |config| {
        let step = json!({ "id": "s", "kind": "procedural.shell", "config": config });
        with(TASK, "steps", json!([step]))
    };
    let mut templated = shell(json!({ "command": "echo {{args}}" }));
    templated["inputs"] = json!([{ "name": "args", "required": false }]);
    let colliding = [task("a-b", &[]), task("a_b", &[]), task("c", &["a-b", "a_b"])];
    for (file, cause) in [
        (with(TASK, "depends_on", json!(["b"])), "cycle: a -> b -> a"),
        (with(TASK, "reads", json!(["a"])), "cycle: a -> a"),
        (with(TASK, "reads", json!(["z"])), "`z`, which is no task"),
        (with(TASK, "id", json!("b")), "task id `b` is repeated"),
        (with(TASK, "id", json!("__panel_args__")), "cannot have the id"),
        (with(TASK, "steps", json!([])), "has no steps"),
        (with(TASK, "enabled", json!(false)), "`enabled`"),
        (with(TASK, "gate", json!("operator")), "`gate`"),
        (with(STEP, "id", json!("b-step")), "step id `b-step` is repeated"),
        (with(STEP, "kind", json!("dispatch.internal")), "dispatch.internal"),
        (with(STEP, "gate", json!("Operator")), "the only gate"),
        (with(STEP, "gaet", json!("operator")), "`gaet`"),
        (with(STEP, "gate", json!(true)), "phases[0].tasks[0].steps[0].gate"),
        (with("", "outcome_from", json!("a")), "`outcome_from`"),
        (with("", "schema_version", json!("9.0")), "newest known"),
        (with("", "cmd", json!("a b")), "allowlist name"),
        (with("", "inputs", json!([{ "name": "ticket" }])), "requires the input `ticket`"),
        (with("", "phases", json!([])), "0 steps"),
        (shell(json!({})), "no `config.command`"),
        (shell(json!({ "command": "true", "timeout": 1 })), "`timeout`"),
        (shell(json!({ "command": "a\0b" })), "NUL"),
        (shell(json!({ "command": ":".repeat(200_000) })), "200000 bytes"),
        (templated, "template {{args}}"),
        (file(&colliding), "both DARKMUX_STEP_INPUT_A_B"),
    ] {
        let why = parse(&file).unwrap_err();
        assert!(why.contains(cause), "no {cause:?} in {why:?}");
    }
}

#[test]
fn a_repeated_key_cannot_take_a_gate_away() {
    let text = with(STEP, "gate", json!("operator")).to_string();
    let text = text.replace(r#""gate":"operator""#, r#""gate":"operator","gate":null"#);
    assert!(Verb::parse("v", text.as_bytes()).unwrap_err().contains("duplicate field `gate`"));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let clean = crate::json::pretty(&with(STEP, "gate", json!("operator")));
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let [clean, saved] = [clean, saved].map(|text| Verb::parse("v", text.as_bytes()).unwrap());
    assert_eq!(format!("{saved:?}"), format!("{clean:?}"));
}
