//! The type that each command prints as JSON. Only a type that is listed here can be printed.

mod answers;

use std::collections::BTreeMap;

use git_gate_core::ledger::metrics;
use git_gate_core::ledger::{Plan, WithPlan};
use git_gate_flow::report::ReportJson;
use git_gate_flow::steps::{self, answers as step};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};

pub use self::answers::*;

pub trait Output: Serialize {}

macro_rules! outputs {
    ($($($command:literal)|+ => $output:ty,)*) => {
        $(impl Output for $output {})*

        fn by_command(generator: &mut SchemaGenerator) -> BTreeMap<&'static str, Schema> {
            BTreeMap::from([$($(($command, generator.subschema_for::<$output>()),)+)*])
        }
    };
}

outputs! {
    "error" => Refused<'_>,
    "run" | "status" | "check" | "merge" | "demo" | "pr merge" | "pr run" | "pr resume"
        | "dismiss" | "resume" | "skip" | "escalate" | "close" | "hold" => WithPlan<ReportJson<'_>>,
    "advisories" => git_gate_flow::advisories::Advisories,
    "advisories --done" => git_gate_flow::advisories::MarkedDone,
    "api run" => WithPlan<ApiSent>,
    "api reconcile" => WithPlan<step::ApiRun>,
    "completions" => Completions<'_>,
    "doctor" => Doctor,
    "gc" => git_gate_flow::commands::gc::Collected,
    "green record" | "green assert" | "green clear" => WithPlan<Green<'_>>,
    "hook pre-push" | "hook agent" => Allowed,
    "hooks install" | "hooks uninstall" | "hooks status" => git_gate_hooks::install::Status,
    "init" => Init,
    "land" => git_gate_flow::schedule::Summary,
    "ledger open" | "ledger status" | "ledger run-tools" => WithPlan<steps::Overview>,
    "ledger metrics" => WithPlan<metrics::Metrics>,
    "ledger brief" | "ledger repair-brief" => WithPlan<Brief<'_>>,
    "ledger handoff" => WithPlan<Handoff<'_>>,
    "ledger permit-review" => WithPlan<step::PermitIssued>,
    "ledger complete-review" => WithPlan<step::ReviewCompleted>,
    "ledger cancel-permit" => WithPlan<step::PermitCancelled>,
    "ledger record" => WithPlan<step::Recorded>,
    "ledger record-security-gate" => WithPlan<step::SecurityRecorded>,
    "ledger record-repair" => WithPlan<step::RepairRecorded>,
    "ledger complete-repair-review" | "ledger rebind-generation" => Plan,
    "ledger redesign" => WithPlan<step::DesignRecorded>,
    "list" => git_gate_flow::views::list::List,
    "log" => WithPlan<Log>,
    "man" => Man<'_>,
    "policy plan" => BTreeMap<String, String>,
    "policy route" => git_gate_core::policy::Routing,
    "policy security-gate" => git_gate_core::policy::SecurityDecision,
    "policy validate" => ValidPolicy<'_>,
    "policy version" => PolicyVersion,
    "pr approve" => Approved<'_>,
    "pr info" => git_gate_flow::commands::pr::PullFacts,
    "pr list" => Pulls<'_>,
    "self-check" => SelfChecks,
    "show" => WithPlan<git_gate_flow::views::show::Shown>,
    "show --reproduction" => git_gate_flow::views::show::WrittenTests,
    "stats" => git_gate_core::stats::Stats,
    "submit" => git_gate_flow::commands::submit::Submitted,
    "sync" => git_gate_flow::sync::Synced,
    "table" => git_gate_core::machine::Table,
    "table --format mermaid" => Diagram<'_>,
    "verb allow" | "verb deny" => Verbs<'_>,
    "verb audit" => git_gate_panel::audit::Record,
    "verb install" => git_gate_panel::darkmux::Installation,
    "verb list" => VerbList<'_>,
    "verb run" => VerbRun<'_>,
    "verify" => WithPlan<Verifications>,
    "worktree add" => WorktreeEntry,
    "worktree list" => Worktrees,
    "worktree remove" => WorktreesRemoved,
}

/// One JSON Schema, with a property for each command.
pub fn schema() -> Value {
    let for_readers = RecursiveTransform(|schema: &mut Schema| {
        // Doc comments are written for the code's readers, and later versions add fields.
        schema.remove("description");
        if schema.get("additionalProperties") == Some(&Value::Bool(false)) {
            schema.remove("additionalProperties");
        }
    });
    let settings = SchemaSettings::draft07().for_serialize().with_transform(for_readers);
    let mut generator = settings.into_generator();
    json!({
        "$schema": generator.settings().meta_schema,
        "description": "What each git gate command prints under --json. `error` is a refusal.",
        "properties": by_command(&mut generator),
        "definitions": generator.take_definitions(true),
    })
}
