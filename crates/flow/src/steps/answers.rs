//! What each step adds to the plan in its JSON.

use std::path::PathBuf;

use git_gate_core::formats::{ResultFile, Verdict};
use git_gate_core::id::{CommitId, Digest, GateName, RunId, Token};
use git_gate_core::key::Key;
use git_gate_core::ledger::Record;
use git_gate_core::policy::SecurityDecision;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Serialize, JsonSchema)]
pub struct PermitIssued {
    pub review_phase_permit: Token,
    pub review_phase_permit_reused: bool,
    pub role: String,
    pub head: CommitId,
    #[serde(rename = "component")]
    pub key: Option<Key>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ReviewCompleted {
    pub completion_receipt: Digest,
    pub already_completed: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PermitCancelled {
    pub cancelled_permit: Token,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Recorded {
    Gate(Box<Record>),
    Design { gate: GateName, effective_verdict: Verdict },
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SecurityRecorded {
    pub security_gate: Option<SecurityDecision>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct DesignRecorded {
    pub key: Key,
    pub verdict: Verdict,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct RepairRecorded {
    pub head: CommitId,
    pub spent_cycle: Option<bool>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum ApiRun {
    Completed {
        run_id: RunId,
        completion_receipt: Digest,
        result: ResultFile,
        result_file: PathBuf,
    },
    Cancelled {
        run_id: RunId,
        cancelled_permit: Token,
    },
}
