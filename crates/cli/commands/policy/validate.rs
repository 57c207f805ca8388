use git_gate_core::Result;
use git_gate_core::text::{line, list};
use git_gate_flow::project::Source;
use git_gate_flow::project::policy::{self, FoundPolicy};

use crate::output::ValidPolicy;
use crate::ui::{Exit, Ui};

/// Check the policy in this checkout, or else the one in force, and list the keys that it ignores
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, ui: &mut Ui) -> Result<Exit> {
    let FoundPolicy { policy, source, not_in_force } =
        policy::being_edited(&ui.cwd()?, ui.config.as_deref())?;
    let json = ValidPolicy {
        status: "valid",
        source: source.to_string(),
        digest: &policy.digest,
        schema_version: policy.schema_version,
        gates: &policy.gates,
        ignored_keys: &policy.ignored_keys,
        not_in_force: not_in_force.as_deref(),
    };
    let mut lines = vec![
        format!("{source} is valid (schema version {})", policy.schema_version),
        format!("gates: {}", list(&policy.gates)),
        format!("digest: {}", policy.digest.short()),
    ];
    lines.extend(policy.ignored_keys.iter().map(|key| format!("ignored: {key}")));
    ui.answer(&json, lines.iter().map(|said| line(said)).collect::<Vec<_>>().join("\n"));

    let has_security_review = policy.gates.iter().any(|gate| gate.is_security());
    for key in &policy.ignored_keys {
        let why = if key.starts_with("path_rules[") && key.contains(".skip[") {
            "it names no gate or verification that a rule may skip"
        } else if key.starts_with("security_required_") && !has_security_review {
            "`security-review` is not in `gates`; add it there, or delete this key"
        } else {
            continue;
        };
        ui.note(format_args!("warning: {} has no effect, since {why}.", line(key)));
    }
    if source == Source::Builtin {
        ui.note("There is no policy, so no reviewer is configured. To write one: git gate init");
    }
    if let Some(why) = not_in_force {
        ui.note(format_args!("It is not in force yet: {}", line(&why)));
    }
    if let Err(too_old) = policy.check_version() {
        ui.note(format_args!("It cannot be used here: {too_old}"));
    }
    Ok(Exit::OK)
}
