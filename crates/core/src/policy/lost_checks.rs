//! Refuses a policy in which a check is written, and would not be made.

use serde_json::Value;

use super::fault::{Checked, Fault, is_marked_as_unused};
use super::outline::{Outline, join};
use crate::id::GateName;

/// The keys that ask for a check. One of these below a key that we ignore is in the wrong place.
const CHECKS: &str = "gates reviewers code-review security-review verification self_check \
    reproduce path_rules approval rules_docs require_repair_report minimum_gate_version pre_push \
    security_required_when security_required_source_branches security_required_target_branches \
    ci_checks_integration ci_checks_production merge_guard block_squash blocked_merge_roles";

const SECURITY_TRIGGERS: [&str; 3] = [
    "security_required_when",
    "security_required_source_branches",
    "security_required_target_branches",
];

/// `known` has the keys that we read, in the shape of the file.
pub(super) fn refuse(file: &Outline, known: &Value) -> Checked<()> {
    let has = |key| file.get(key).is_some_and(|value| !value.is_blank());
    let is_blank = |key: &&str| file.get(key).is_some_and(Outline::is_blank);
    // With no trigger at all, every change gets a security review.
    if SECURITY_TRIGGERS.into_iter().any(has)
        && let Some(key) = SECURITY_TRIGGERS.into_iter().find(is_blank)
    {
        return Err(no_value(key));
    }
    walk(file, known, "", &[])
}

/// The triggers that have no gate to require. They are no error, since a user who takes the gate
/// out of the policy that `init` wrote leaves them behind.
pub(super) fn unused_triggers(file: &Outline, gates: &[GateName]) -> Vec<String> {
    let is_unused =
        |key: &&str| file.get(key).is_some() && !gates.iter().any(GateName::is_security);
    SECURITY_TRIGGERS.into_iter().filter(is_unused).map(str::to_owned).collect()
}

/// `keys` is the path `at` without its list indexes.
fn walk(node: &Outline, known: &Value, at: &str, keys: &[&str]) -> Checked<()> {
    for (n, item) in node.items().iter().enumerate() {
        walk(item, &known[n], &format!("{at}[{n}]"), keys)?;
    }
    let Value::Object(known) = known else { return Ok(()) };
    for (key, value) in node.entries() {
        let (at, keys) = (join(at, key), [keys, &[key]].concat());
        match known.get(key) {
            Some(_) if value.is_blank() && needs_a_value(&keys) => return Err(no_value(&at)),
            Some(known) => walk(value, known, &at, &keys)?,
            None if is_marked_as_unused(key) => {}
            None if may_be_for_another_tool(&keys) => refuse_check_inside(&at, &keys, value)?,
            None => return Err(unknown(&at, key, known.keys())),
        }
    }
    Ok(())
}

/// Left out, each of these asks for nothing, which is not what its writer meant.
fn needs_a_value(keys: &[&str]) -> bool {
    matches!(
        keys,
        ["verification" | "self_check" | "reproduce" | "path_rules" | "require_repair_report"]
            | ["rules_docs" | "pre_push" | "merge_guard" | "workflow"]
            | ["ci_checks_integration" | "ci_checks_production"]
            | ["path_rules", "approval" | "instructions"]
            | ["branches", _, "protected"]
            | ["ci_categories", _]
            | ["ci_categories", _, "checks"]
            | ["merge_guard", _]
            | ["workflow", "transitions"]
            | ["workflow", "transitions", "destination_role" | "human_approval"]
            | ["workflow", "transitions", "required_ci" | "required_evidence"]
            | ["workflow", "transitions", "required_approvals"]
    )
}

/// Where the orchestration scripts, which read the same file, have keys of their own.
fn may_be_for_another_tool(keys: &[&str]) -> bool {
    matches!(
        keys,
        [_] | ["approvals" | "adapters" | "environments", _, _]
            | ["workflow", "transitions", _]
            | ["workflow", "state_dir"]
            | ["branches", _, "temporary"]
            | ["llm", .., "effort" | "allowed_tools" | "budgets" | "pricing"]
    )
}

fn refuse_check_inside(at: &str, keys: &[&str], value: &Outline) -> Checked<()> {
    // An adapter is a command too, but no check.
    let names_a_program =
        |key: &str| keys[0] != "adapters" && matches!(key, "run" | "preset" | "acp");
    let is_check = |key: &str| names_a_program(key) || CHECKS.split(' ').any(|it| it == key);
    let fault = match (keys.last().filter(|key| is_check(key)), value.find_key(&is_check)) {
        (Some(_), _) => "it has no effect here; check its indentation".to_owned(),
        (None, Some("run")) => "unknown key, so the `run` in it would never run; \
                                put it under `verification`, `self_check` or `reviewers`"
            .to_owned(),
        (None, Some(key)) => {
            format!("unknown key, so the `{key}` in it has no effect; check its indentation")
        }
        (None, None) => return Ok(()),
    };
    Err(Fault::new(at, format!("{fault}. If it is for another tool, start its name with `x-`")))
}

fn unknown<'a>(at: &str, key: &str, known: impl Iterator<Item = &'a String>) -> Fault {
    let advice = match key {
        "paths" => "to leave a check out for some paths, use `path_rules`".to_owned(),
        _ => format!("check its indentation, or use one of: {}", crate::text::list(known)),
    };
    Fault::new(at, format!("unknown key here; {advice}"))
}

fn no_value(at: &str) -> Fault {
    Fault::new(at, "it has no value, so it would check nothing; give it one, or delete the key")
}
