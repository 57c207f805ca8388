//! The policy, with every default filled in. Both schema versions read into this one shape.

mod chains;
mod fault;
mod lost_checks;
mod outline;
mod path_rules;
mod paths;
mod read;
mod regenerate;
mod reproduce;
mod resolve;
mod reviewer;
mod roles;
mod routing;
mod scripts;
mod security;
mod setup;
mod terms;
#[cfg(test)]
mod tests;
mod workflow;
pub(crate) mod written;

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};

pub use paths::PathSet;
pub use regenerate::Regenerate;
pub use reproduce::Reproduce;
pub use reviewer::{Acp, Api, Format, Level, Preset, Provider, Reviewer, Route, Vendor};
pub use routing::Routing;
pub use security::{ReasonKind, SecurityDecision, SecurityReason};
pub use setup::SetupStep;
pub use terms::{MergeTerms, Offered, Unmet};

use crate::id::{BranchName, Digest, GateName};
use crate::{Code, Refusal, Result, VERSION, is_unset};

/// Where the policy stands in the default branch.
pub const PATH: &str = ".orchestration/config.yaml";

/// Holds the policy, and the scripts and briefs that go with it.
pub const FOLDER: &str = ".orchestration";

/// The findings that people have dismissed for good. Reviewers are given it.
pub const DECISIONS: &str = ".orchestration/decisions.md";

/// In any case of letters, since some file systems ignore it.
pub fn is_in_policy_folder(path: &str) -> bool {
    path.split('/').next().is_some_and(|top| top.eq_ignore_ascii_case(FOLDER))
}

/// The most bytes in a policy.
pub const LIMIT: u64 = 1 << 20;

/// Its JSON is what the digest is made from, and markers and clearances of earlier versions must
/// still match. So a field is never renamed or moved, and a new one, here or in a type below, is
/// marked `#[serde(skip_serializing_if = "is_unset")]`.
#[derive(Clone, Debug, Serialize)]
pub struct Policy {
    /// The digest of the settings, not the bytes: comments, line endings and layout do not change it.
    #[serde(skip)]
    pub digest: Digest,
    pub schema_version: u32,
    pub minimum_gate_version: Option<Version>,
    pub forge: ForgeChoice,
    /// `None` stands for the default branch.
    pub integration_branch: Option<BranchName>,
    /// `None` where there is none, so that every base counts as integration.
    pub production_branch: Option<BranchName>,
    /// Always holds `diff-check`. Where the file does not list it, the digest leaves it out.
    pub gates: Vec<GateName>,
    /// Who reviews, then who is tried after an error: for every gate, and for `design-review`
    /// where it is configured. No list is empty.
    pub reviewers: BTreeMap<GateName, Vec<Reviewer>>,
    pub implementer: Option<Reviewer>,
    pub max_repair_cycles: u32,
    pub max_design_rounds: u32,
    pub require_repair_report: bool,
    pub on_rebase: OnRebase,
    pub setup: Vec<SetupStep>,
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
    /// The paths, such as `llm.effort`, of the keys that have no effect.
    #[serde(skip)]
    pub ignored_keys: Vec<String>,
    /// The digest of the files beside the policy, if it runs any.
    #[serde(skip)]
    scripts: Option<Digest>,
    /// What `llm` says to whoever reviews a gate from outside.
    desktop_models: routing::Models,
    to_integration: terms::Target,
    to_production: terms::Target,
    verifications: Vec<terms::Verification>,
    triggers: security::Triggers,
    workflow: workflow::Workflow,
    /// Whether a gate that names a program takes that program's verdict only.
    #[serde(skip)]
    pub refuses_outside_reviews: bool,
    /// The same where the file says it, so that the default is no part of the digest.
    #[serde(rename = "refuses_outside_reviews", skip_serializing_if = "is_unset")]
    written_refusal: Option<bool>,
    /// How reviewers' tests are run. With none, no test is.
    #[serde(skip_serializing_if = "is_unset")]
    pub reproduce: Option<Reproduce>,
    #[serde(skip_serializing_if = "is_unset")]
    pub max_repair_attempts: Option<u32>,
    #[serde(skip_serializing_if = "is_unset")]
    pub max_cost: Option<crate::Cost>,
    #[serde(skip_serializing_if = "is_unset")]
    pub repair_may_edit_tests: bool,
    /// Tests that the usual conventions do not find.
    #[serde(skip_serializing_if = "PathSet::is_empty")]
    pub test_paths: PathSet,
    /// Ignored files of the user's checkout, from the repository's root.
    #[serde(skip_serializing_if = "is_unset")]
    pub copy: Vec<String>,
    #[serde(skip_serializing_if = "is_unset")]
    land_batch: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    path_rules: Vec<path_rules::PathRule>,
    #[serde(skip_serializing_if = "is_unset")]
    pub publish_findings: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub regenerate: Vec<Regenerate>,
}

impl Policy {
    /// What applies where there is no policy file: the only gate is `diff-check`.
    pub fn builtin() -> Self {
        let file = written::File {
            gates: Some(vec![GateName::DIFF_CHECK.to_owned()]),
            ..Default::default()
        };
        resolve::policy(file, None, vec![]).expect("the defaults are valid")
    }

    pub fn has_design_reviewer(&self) -> bool {
        self.reviewers.keys().any(GateName::is_design)
    }

    /// The command of a gate with `format: exit`, and its entry.
    pub fn exit_command(&self, gate: &GateName) -> Option<(&String, &Reviewer)> {
        self.reviewers.get(gate)?.iter().find_map(|it| Some((it.route.exit_command()?, it)))
    }

    /// The most changes that land on one test run.
    pub fn land_batch(&self, has_forge: bool) -> usize {
        match self.verify_on {
            VerifyOn::Head => 1,
            // A forge merges one pull request at a time, so an interrupted batch leaves an untested tree.
            VerifyOn::Merge => self.land_batch.unwrap_or(if has_forge { 1 } else { usize::MAX }),
        }
    }

    /// Refuses if this git-gate is older than the policy allows.
    pub fn check_version(&self) -> Result<()> {
        check_version(self.minimum_gate_version.as_ref())
    }
}

fn check_version(minimum: Option<&Version>) -> Result<()> {
    let ours: Version = VERSION.parse().expect("Cargo checks the version");
    match minimum {
        Some(minimum) if ours.cmp_precedence(minimum).is_lt() => Err(Refusal::new(
            Code::VersionTooOld,
            format!("the policy needs git-gate {minimum} or later, and this is {ours}"),
            "install a newer git-gate, then run `git gate policy version`",
        )),
        _ => Ok(()),
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NamedCommand {
    pub name: String,
    pub run: String,
    pub timeout: Duration,
    /// How many more times a verification that fails is run.
    #[serde(skip_serializing_if = "is_unset")]
    pub retries: u32,
    #[serde(skip_serializing_if = "is_unset")]
    pub sandbox: Sandboxed,
}

/// The `sandbox` key of a step or an agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Sandboxed {
    #[default]
    Yes,
    No,
}

impl From<Option<bool>> for Sandboxed {
    fn from(written: Option<bool>) -> Self {
        if written == Some(false) { Self::No } else { Self::Yes }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ForgeChoice {
    #[default]
    Auto,
    Local,
    Github,
    Gitea,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum MergeMethod {
    #[default]
    Merge,
    Squash,
    Rebase,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnRebase {
    #[default]
    Review,
    Keep,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum VerifyOn {
    #[default]
    Merge,
    Head,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PrePush {
    #[default]
    Protected,
    All,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sync {
    #[default]
    Manual,
    Auto,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TrustProfile {
    #[default]
    CooperativeWorker,
    IsolatedWorker,
}
