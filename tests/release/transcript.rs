//! Compares the commands of a scenario with what the release printed for them.
//!
//! Each exit status and each JSON field of the release must still be there, with the same value.
//! New fields are allowed, and sentences for people may be reworded.

use std::cell::RefCell;
use std::fs;

use serde_json::{Value, json};

use super::{dated_world, frozen, world_of_release};
use crate::support::{Checkout, World};

const SCHEMA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/state/schemas/outputs.json");

/// In a frozen file these stand for any value of their type.
const ANY_TEXT: &str = "<any text>";
const ANY_NUMBER: &str = "<any number>";

/// Fields that hold sentences, or that depend on the machine or on the wording of a commit.
const LOOSE_FIELDS: &str = "message hint detail mend next_advice handoff notes description \
    brief content guard not_in_force stderr duration_ms time ts seq commit version \
    active_version";

/// Lists that may gain entries. Every other list keeps its length.
const GROWING_LISTS: &str = "checks log next_commands notes settle transitions verbs";

#[derive(Default)]
pub struct Transcript(RefCell<Vec<Value>>);

impl Transcript {
    /// Runs `git gate LINE --json`, keeps what it did, and gives its answer.
    pub fn gate(&self, repo: &Checkout, line: &str) -> Value {
        let args: Vec<_> = line.split_whitespace().chain(["--json"]).collect();
        let outcome = repo.gate(&args);
        let mut answer = outcome.json();
        assert_in_schema(line, &answer);
        if let Some(Value::Array(lines)) = answer.get_mut("log") {
            *lines = lines.iter().flat_map(one_line_per_event).collect();
        }
        self.0.borrow_mut().push(json!({"command": line, "exit": outcome.code, "json": answer}));
        answer
    }

    pub fn each(&self, repo: &Checkout, lines: &[&str]) {
        for line in lines {
            self.gate(repo, line);
        }
    }
}

#[track_caller]
pub fn assert_kept(name: &str, scenario: fn(&World, &Transcript)) {
    let run = |world: World| {
        let transcript = Transcript::default();
        scenario(&world, &transcript);
        transcript.0.into_inner()
    };
    let released = frozen(&format!("outputs/{name}.jsonl"), || {
        // What differs between two runs is a time, a path or a random id.
        let (first, second) = (run(world_of_release()), run(world_of_release()));
        let steps = first.iter().zip(&second).map(|(first, second)| {
            let mut step = stable_part("", first, second);
            step["command"] = command_without_ids(&first["command"]);
            // A report's own reason is a sentence. A decision's reason is what the user typed.
            if let Some(reason) = step.pointer_mut("/json/reason") {
                *reason = any_like(reason);
            }
            format!("{step}\n")
        });
        steps.collect()
    });
    let steps = run(dated_world());
    assert_eq!(steps.len(), released.lines().count());
    let mut lost = Vec::new();
    for (index, (released, mut step)) in released.lines().zip(steps).enumerate() {
        step["command"] = command_without_ids(&step["command"]);
        let at = format!("line {}, {}: ", index + 1, step["command"]);
        lost.extend(differences(&at, &serde_json::from_str(released).unwrap(), &step));
    }
    assert!(lost.is_empty(), "state/release/outputs/{name}.jsonl\n{}", lost.join("\n"));
}

/// The schema of the outputs must give this command a type whose fields the answer has.
fn assert_in_schema(line: &str, answer: &Value) {
    fn fits(schema: &Value, part: &Value, answer: &Value) -> bool {
        let each = |key: &str| part[key].as_array().cloned().unwrap_or_default().into_iter();
        let target = part["$ref"].as_str().and_then(|path| schema.pointer(&path[1..]));
        target.is_none_or(|target| fits(schema, target, answer))
            && each("allOf").all(|part| fits(schema, &part, answer))
            && each("required").all(|name| answer.get(name.as_str().unwrap()).is_some())
    }
    // The shapes of these are a provider's and JSON Schema's.
    if line.starts_with("api payload") || line.starts_with("schema") {
        return;
    }
    let schema: Value = serde_json::from_str(&fs::read_to_string(SCHEMA).unwrap()).unwrap();
    let commands = schema["properties"].as_object().unwrap();
    let named = commands.iter().rfind(|(command, _)| line.starts_with(*command));
    let part = named.map_or(&commands["run"], |(_, part)| part);
    let is_known = [part, &commands["error"]].iter().any(|part| fits(&schema, part, answer));
    assert!(is_known, "the schema of `{line}` is {part}, and its answer is {answer}");
}

/// Which events of a log share a line is not part of the promise.
fn one_line_per_event(line: &Value) -> impl Iterator<Item = Value> {
    line["events"].as_array().unwrap().iter().map(|event| {
        let mut single = line.clone();
        single["events"] = json!([event]);
        single
    })
}

fn command_without_ids(command: &Value) -> Value {
    let words = command.as_str().unwrap().split(' ');
    let is_id = |word: &str| word.len() >= 32 && word.bytes().all(|it| it.is_ascii_hexdigit());
    words.map(|word| if is_id(word) { "ID" } else { word }).collect::<Vec<_>>().join(" ").into()
}

fn is_listed(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

fn any_like(value: &Value) -> Value {
    match value {
        Value::String(_) => ANY_TEXT.into(),
        Value::Number(_) => ANY_NUMBER.into(),
        other => other.clone(),
    }
}

fn stable_part(field: &str, first: &Value, second: &Value) -> Value {
    match first {
        Value::Object(fields) => {
            let stable = |(name, value): (&String, _)| {
                (name.clone(), stable_part(name, value, &second[name]))
            };
            fields.iter().map(stable).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().map(|(n, item)| stable_part(field, item, &second[n])).collect()
        }
        _ if first != second || is_listed(LOOSE_FIELDS, field) => any_like(first),
        _ => first.clone(),
    }
}

/// One line for each value of `released` that `now` has lost or changed.
fn differences(at: &str, released: &Value, now: &Value) -> Vec<String> {
    match (released, now) {
        (Value::Object(released), Value::Object(now)) => (released.iter())
            .flat_map(|(name, value)| match now.get(name) {
                Some(now) => differences(&format!("{at}.{name}"), value, now),
                None => vec![format!("{at}.{name} is gone")],
            })
            .collect(),
        (Value::Array(released), Value::Array(now)) if released.len() == now.len() => {
            let pairs = released.iter().zip(now).enumerate();
            pairs.flat_map(|(n, (was, now))| differences(&format!("{at}[{n}]"), was, now)).collect()
        }
        (Value::Array(released), Value::Array(now))
            if is_listed(GROWING_LISTS, at.rsplit('.').next().unwrap()) =>
        {
            let is_lost =
                |was: &&Value| now.iter().all(|now| !differences(at, was, now).is_empty());
            released.iter().filter(is_lost).map(|was| format!("{at} has lost {was}")).collect()
        }
        _ if released == now || *released == any_like(now) => vec![],
        _ => vec![format!("{at} was {released}, and is {now}")],
    }
}

#[test]
fn a_new_field_is_allowed_and_a_lost_or_changed_one_is_not() {
    let released = json!({"green": true, "hint": ANY_TEXT, "blockers": [], "checks": ["git"]});
    let grown = json!({"green": true, "hint": "x", "blockers": [], "checks": [1, "git"], "new": 1});
    assert_eq!(differences("", &released, &grown), [""; 0]);
    assert_eq!(
        differences("", &released, &json!({"hint": null, "blockers": [1], "checks": []})),
        [
            ".blockers was [], and is [1]",
            ".checks has lost \"git\"",
            ".green is gone",
            ".hint was \"<any text>\", and is null"
        ]
    );
}
