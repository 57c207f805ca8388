//! Decides whether a change needs a security review.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecurityDecision {
    pub required: bool,
    pub source_branch: Option<String>,
    pub target_branch: String,
    pub reasons: Vec<SecurityReason>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecurityReason {
    pub kind: ReasonKind,
    /// The branch or path that matched. Never a line of the diff, which may hold a secret.
    pub value: String,
    pub pattern: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReasonKind {
    SourceBranch,
    TargetBranch,
    DiffPath,
    DiffContent,
    /// Any change at all.
    Diff,
}

impl std::fmt::Display for ReasonKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
