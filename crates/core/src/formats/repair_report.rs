//! What an implementer says of a repair. Only the next round closes anything.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::key::Key;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepairReport {
    /// Hex digits, perhaps abbreviated.
    pub head: Option<String>,
    pub findings: Vec<RepairedFinding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RepairedFinding {
    #[serde(rename = "component")]
    pub key: Key,
    pub status: Closure,
    pub root_cause: String,
    pub change: String,
    pub verification: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Closure {
    Closed,
    Unresolved,
}
