//! One gate's review of one head.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::{CommitId, GateName};
use crate::key::Key;

/// A result that has been checked. Its serde form is the one that ledgers store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewResult {
    pub gate: GateName,
    pub checks: Vec<Check>,
    pub findings: Vec<Finding>,
}

impl ReviewResult {
    /// The verdict that the reviewer claims.
    pub fn verdict(&self) -> Verdict {
        Verdict::failing_if(self.findings.iter().any(Finding::blocks))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
}

impl Verdict {
    pub fn failing_if(blocked: bool) -> Self {
        if blocked { Self::Fail } else { Self::Pass }
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub status: CheckStatus,
    /// Present exactly when the status is `ci_verified`.
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Pass,
    Fail,
    NotRun,
    NotApplicable,
    CiVerified,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub ci_check: String,
    pub head_sha: CommitId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub component: Key,
    pub disposition: Disposition,
    pub severity: Severity,
    pub title: String,
    pub explanation: String,
    pub regression: bool,
    /// Where a tool saw it. Reviewers name a component only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

impl Finding {
    pub fn blocks(&self) -> bool {
        self.disposition == Disposition::Blocking
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// As the repository spells it; a key is lower-cased.
    pub path: String,
    pub line: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    Blocking,
    Advisory,
}

/// Ordered from the least to the most severe.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}
