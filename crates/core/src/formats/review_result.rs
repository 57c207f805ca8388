//! One gate's review of one head.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Proof, ReviewerTest};
use crate::id::{CommitId, GateName};
use crate::is_unset;
use crate::key::Key;

/// A result that has been checked. Its serde form is the one that ledgers store, and receipts
/// are made from it, so a result of version 1 stores none of the fields of version 2.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewResult {
    pub gate: GateName,
    pub checks: Vec<Check>,
    pub findings: Vec<Finding>,
    /// What the change does.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub summary: Option<String>,
    /// `None` exactly in version 1, where leaving a blocker out closes it.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub answers: Option<Vec<BlockerAnswer>>,
}

impl ReviewResult {
    /// A result of version 1.
    pub fn new(gate: GateName, checks: Vec<Check>, findings: Vec<Finding>) -> Self {
        Self { gate, checks, findings, summary: None, answers: None }
    }

    pub fn answer_for(&self, key: &Key) -> Option<&BlockerAnswer> {
        self.answers.iter().flatten().find(|answer| answer.key == *key)
    }

    /// The answers which say that a blocker is still there.
    pub fn open_answers(&self) -> impl Iterator<Item = &BlockerAnswer> {
        self.answers.iter().flatten().filter(|answer| answer.status == AnswerStatus::Open)
    }

    /// The verdict that the reviewer claims.
    pub fn verdict(&self) -> Verdict {
        let is_open = self.open_answers().next().is_some();
        Verdict::failing_if(is_open || self.findings.iter().any(Finding::blocks))
    }
}

/// The `schema_version` of a review result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub enum ResultVersion {
    V1,
    V2,
}

impl std::str::FromStr for ResultVersion {
    type Err = &'static str;

    fn from_str(number: &str) -> Result<Self, Self::Err> {
        match number {
            "1" => Ok(Self::V1),
            "2" => Ok(Self::V2),
            _ => Err("it must be 1 or 2"),
        }
    }
}

/// What a reviewer says of a blocker that an earlier round left open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BlockerAnswer {
    #[serde(rename = "component")]
    pub key: Key,
    pub status: AnswerStatus,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnswerStatus {
    Fixed,
    Open,
    Withdrawn,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub ci_check: String,
    pub head_sha: CommitId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    #[serde(rename = "component")]
    pub key: Key,
    pub disposition: Disposition,
    pub severity: Severity,
    pub title: String,
    pub explanation: String,
    pub regression: bool,
    /// Where a tool saw it. Reviewers name a key only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Where a reviewer saw it, in the key's file.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub reproduction: Option<ReviewerTest>,
    /// The gate sets this when it records the finding. No reviewer can.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub proof: Option<Proof>,
}

impl Finding {
    pub fn blocks(&self) -> bool {
        self.disposition == Disposition::Blocking
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

impl Severity {
    /// No rule turns a serious blocking finding into an advisory. Only a person can.
    pub fn is_serious(self) -> bool {
        self >= Self::High
    }
}
