//! The policy, with every default filled in. Both schema versions read into this one shape.

mod paths;
mod reviewer;
mod security;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use paths::PathSet;
pub use reviewer::{Api, Format, Level, Preset, Provider, Reviewer, Route, Vendor};
pub use security::{ReasonKind, SecurityDecision, SecurityReason};

use crate::id::{BranchName, Digest, GateName};

/// Where the policy stands in the default branch.
pub const PATH: &str = ".orchestration/config.yaml";

#[derive(Clone, Debug)]
pub struct Policy {
    /// Of the settings, not the bytes: comments, line endings and layout do not change it.
    pub digest: Digest,
    pub forge: ForgeChoice,
    /// `None` stands for the default branch.
    pub integration_branch: Option<BranchName>,
    pub production_branch: Option<BranchName>,
    /// Never empty, and never `security-review` alone.
    pub gates: Vec<GateName>,
    /// For each gate and for `design-review`: who reviews, then who is tried after an error.
    pub reviewers: BTreeMap<GateName, Vec<Reviewer>>,
    pub implementer: Option<Reviewer>,
    pub max_repair_cycles: u32,
    pub max_design_rounds: u32,
    pub require_repair_report: bool,
    pub on_rebase: OnRebase,
    pub setup: Vec<String>,
    pub keep: Vec<String>,
    /// Reviewers get a diffstat for these, in place of their diff.
    pub summarize_paths: PathSet,
    pub diff_check_allow: PathSet,
    pub self_check: Vec<NamedCommand>,
    pub verify_on: VerifyOn,
    /// `ci: none`.
    pub ci_may_be_absent: bool,
    pub green_max_age: Duration,
    pub pre_push: PrePush,
    pub sync: Sync,
    pub publish_status: bool,
    pub rules_docs: Vec<String>,
    pub worker_trust_profile: TrustProfile,
}

impl Policy {
    /// What applies where there is no policy file: the only gate is `diff-check`.
    pub fn builtin() -> Self {
        let timeout = Duration::from_secs(30 * 60);
        let diff_check = Reviewer { route: Route::DiffCheck, timeout, max_diff_bytes: None };
        Self {
            digest: Digest::of("built-in"),
            forge: ForgeChoice::default(),
            integration_branch: None,
            production_branch: None,
            gates: vec![GateName::diff_check()],
            reviewers: [(GateName::diff_check(), vec![diff_check])].into(),
            implementer: None,
            max_repair_cycles: 2,
            max_design_rounds: 5,
            require_repair_report: false,
            on_rebase: OnRebase::default(),
            setup: vec![],
            keep: vec![],
            summarize_paths: PathSet::default(),
            diff_check_allow: PathSet::default(),
            self_check: vec![],
            verify_on: VerifyOn::default(),
            ci_may_be_absent: false,
            green_max_age: Duration::from_secs(60 * 60),
            pre_push: PrePush::default(),
            sync: Sync::default(),
            publish_status: false,
            rules_docs: vec![],
            worker_trust_profile: TrustProfile::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NamedCommand {
    pub name: String,
    pub run: String,
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ForgeChoice {
    #[default]
    Auto,
    Local,
    Github,
    Gitea,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergeMethod {
    #[default]
    Merge,
    Squash,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnRebase {
    #[default]
    Review,
    Keep,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VerifyOn {
    #[default]
    Merge,
    Head,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PrePush {
    #[default]
    Protected,
    All,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sync {
    #[default]
    Manual,
    Auto,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrustProfile {
    #[default]
    CooperativeWorker,
    IsolatedWorker,
}
