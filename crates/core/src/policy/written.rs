//! The policy file as it is written. Every key may be left out.
//!
//! Serialising these types gives the keys that we know, and their doc comments become the
//! descriptions in the JSON Schema.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::terms::When;
use super::{
    ForgeChoice, Level, MergeMethod, OnRebase, PrePush, Provider, Sync, TrustProfile, Vendor,
    VerifyOn,
};

type List<T = String> = Option<Vec<T>>;
pub(super) type Named<T> = Option<BTreeMap<String, Option<T>>>;

/// The policy of git-gate, in `.orchestration/config.yaml`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Policy")]
pub(crate) struct File {
    /// 1 (the default) or 2.
    #[schemars(range(min = 1, max = 2))]
    pub(super) schema_version: Option<u32>,
    /// An older git-gate issues no permit, marker or merge.
    pub(super) minimum_gate_version: Option<String>,
    pub(super) forge: Option<ForgeChoice>,
    /// The base of a change that names none. Empty: the default branch.
    pub(super) integration_branch: Option<String>,
    /// Every other base counts as integration.
    pub(super) production_branch: Option<String>,
    pub(super) merge_to_integration: Option<MergeMethod>,
    pub(super) merge_to_production: Option<MergeMethod>,
    /// The reviews that a change must pass, besides diff-check. Empty: code-review and security-review.
    pub(super) gates: List,
    /// Who reviews each gate. In a list, the next is tried after an error.
    pub(super) reviewers: Named<OneOrMany<Entry>>,
    /// With `true`, a verdict can be typed in for a gate that names a program.
    pub(super) outside_reviews: Option<bool>,
    /// Who repairs a change under `--repair`.
    pub(super) implementer: Option<Entry>,
    pub(super) max_repair_cycles: Option<u32>,
    /// The most repairs of one change that spend no review cycle. The default is 5.
    pub(super) max_repair_attempts: Option<u32>,
    /// The most changes that `land` tests together. The default is 1 with a forge, and else all.
    pub(super) land_batch: Option<usize>,
    /// The most dollars that agents may use on one change.
    pub(super) max_cost: Option<f64>,
    /// With `true`, a repair's edits of tests, their runner and CI need no person.
    pub(super) repair_may_edit_tests: Option<bool>,
    /// Test files that the usual conventions do not find.
    pub(super) test_paths: List,
    pub(super) max_design_rounds: Option<u32>,
    pub(super) require_repair_report: Option<bool>,
    /// With `keep`, a clean rebase keeps its review.
    pub(super) on_rebase: Option<OnRebase>,
    /// `always`, or a list of words, path fragments and globs to look for in the diff.
    pub(super) security_required_when: Option<OneOrMany<String>>,
    pub(super) security_required_source_branches: List,
    pub(super) security_required_target_branches: List,
    /// Commands that run before a tool, a verification or the implementer.
    pub(super) setup: List<super::setup::Entry>,
    /// Ignored files, such as `.env`, that those commands get from your checkout.
    pub(super) copy: List,
    /// Untracked folders that survive a worktree's reset.
    pub(super) keep: List,
    /// Commands that write a generated file again, where it conflicts with the base.
    pub(super) regenerate: List<super::regenerate::Written>,
    /// Reviewers get a diffstat for these paths, in place of their diff.
    pub(super) summarize_paths: List,
    /// Paths that diff-check passes over.
    pub(super) diff_check_allow: List,
    /// Commands that a repair must pass.
    pub(super) self_check: List<Step>,
    /// Commands that must pass before a merge.
    pub(super) verification: List<Step>,
    pub(super) verify_on: Option<VerifyOn>,
    /// How to run a test that a reviewer wrote to prove a finding.
    pub(super) reproduce: Option<super::reproduce::WrittenReproduce>,
    /// The CI checks that must pass. Empty: all that are reported.
    pub(super) ci_checks_integration: List,
    pub(super) ci_checks_production: List,
    /// With `none`, a commit that has no checks can be green.
    pub(super) ci: Option<Ci>,
    /// How long a green marker lasts, such as `1h`.
    pub(super) green_max_age: Option<String>,
    pub(super) pre_push: Option<PrePush>,
    pub(super) sync: Option<Sync>,
    pub(super) publish_status: Option<bool>,
    /// With `true`, one comment on the pull request shows the findings.
    pub(super) publish_findings: Option<bool>,
    /// What a change skips, is told or must have approved, by the paths that it touches.
    pub(super) path_rules: List<super::path_rules::Written>,
    /// Files that every reviewer is given.
    pub(super) rules_docs: List,
    pub(super) worker_trust_profile: Option<TrustProfile>,
    /// The route of a gate that has no entry in `reviewers`.
    pub(super) llm: Option<Llm>,
    /// Version 2: the branch or branches of each role.
    pub(super) branches: Named<Role>,
    pub(super) ci_categories: Named<Category>,
    pub(super) approvals: Named<Declared>,
    pub(super) adapters: Named<Declared>,
    pub(super) environments: Named<Environment>,
    pub(super) merge_guard: Option<MergeGuard>,
    pub(super) workflow: Option<Workflow>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Ci {
    Required,
    None,
}

/// Exactly one of `run`, `preset`, `acp`, `api` and `desktop`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(expecting = "a map such as {preset: claude} or {run: my-reviewer}")]
pub(super) struct Entry {
    pub run: Option<String>,
    pub format: Option<Format>,
    pub block_on: Option<Level>,
    pub preset: Option<Vendor>,
    /// The command that starts an agent which speaks the Agent Client Protocol.
    pub acp: Option<String>,
    pub model: Option<String>,
    pub args: List,
    pub api: Option<Api>,
    pub desktop: Option<bool>,
    /// The version of the review result that it is asked for.
    #[schemars(range(min = 1, max = 2))]
    pub result_version: Option<u32>,
    /// With `false`, it runs outside the sandbox.
    pub sandbox: Option<bool>,
    pub timeout: Option<String>,
    pub max_diff_bytes: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Format {
    Result,
    Sarif,
    Exit,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Api {
    pub provider: Option<Provider>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub max_tokens: Option<u32>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct Llm {
    pub execution: Option<Execution>,
    pub provider: Option<Provider>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub max_tokens: Option<u32>,
    pub fallback: Option<Fallback>,
    pub timeout: Option<String>,
    pub max_diff_bytes: Option<u64>,
    /// What differs for a role, such as `security-reviewer`.
    pub roles: Named<Llm>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Execution {
    Desktop,
    Api,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Fallback {
    None,
    Desktop,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Step {
    pub name: Option<String>,
    pub run: Option<String>,
    pub timeout: Option<String>,
    /// For a verification: the bases that it applies to. The default is `always`.
    pub when: Option<When>,
    /// For a verification: how many more times it is run after a failure. The default is 0.
    pub retries: Option<u32>,
    /// With `false`, it runs outside the sandbox.
    pub sandbox: Option<bool>,
}

/// Either `name`, or a `template` such as `release/{version}`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct Role {
    pub name: Option<String>,
    pub template: Option<String>,
    pub protected: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Category {
    pub checks: List,
}

/// Only its name is read.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Declared {}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct Environment {
    pub deploy_adapter: Option<String>,
    pub verify_adapter: Option<String>,
    pub promote_adapter: Option<String>,
    pub rollback_adapter: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct MergeGuard {
    pub block_squash: Option<bool>,
    pub blocked_merge_roles: List,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Workflow {
    pub states: List,
    pub initial_state: Option<String>,
    pub terminal_states: List,
    pub transitions: List<Transition>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Transition {
    pub name: Option<String>,
    pub from: Option<OneOrMany<String>>,
    pub to: Option<String>,
    pub source_role: Option<String>,
    pub destination_role: Option<String>,
    pub branch_role: Option<String>,
    pub environment_role: Option<String>,
    pub adapter: Option<String>,
    pub requires_completed: List,
    pub required_ci: List,
    pub required_evidence: List,
    pub required_approvals: List,
    pub human_approval: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

// serde's own untagged enums lose both the cause of an error and the spelling of a number.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = OneOrMany<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("one entry or a list")
            }

            fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Self::Value, E> {
                T::deserialize(StrDeserializer::new(text)).map(OneOrMany::One)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(OneOrMany::One)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(OneOrMany::Many)
            }
        }

        deserializer.deserialize_any(Either(PhantomData))
    }
}
