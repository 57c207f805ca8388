//! The outputs that a command puts together itself.

use git_gate_core::Refusal;
use git_gate_core::green::GreenMarker;
use git_gate_core::id::{BranchName, ChangeId, CommitId, Digest, GateName, PrNumber};
use git_gate_flow::report::{ReportJson, Verified};
use git_gate_flow::steps::answers::ApiRun;
use git_gate_panel::{Allowlist, Run};
use git_gate_repo::store::LedgerLine;
use git_gate_setup::{ci_files::CiFiles, doctor::Diagnosis, init::Written};
use schemars::JsonSchema;
use serde::Serialize;

/// Each struct is an output, and all its fields are public.
macro_rules! answers {
    ($($name:ident $(<$life:lifetime>)? { $($(#[$meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Serialize, JsonSchema)]
        pub struct $name $(<$life>)? { $($(#[$meta])* pub $field: $type),* }
    )*};
}

answers! {
    Refused<'a> { error: &'a Refusal }
    Allowed { allowed: bool }
    ApiSent { #[serde(flatten)] run: ApiRun, ticket: Option<String> }
    Approved<'a> { pr: PrNumber, head: &'a CommitId, approved: bool }
    Brief<'a> { brief: &'a str }
    Completions<'a> { script: &'a str }
    Diagram<'a> { mermaid: &'a str }
    Doctor { healthy: bool, checks: Vec<Diagnosis> }
    Green<'a> { #[serde(flatten)] report: ReportJson<'a>, marker: Option<&'a GreenMarker> }
    Handoff<'a> { handoff: &'a str }
    Init {
        #[serde(flatten)]
        policy: Option<Written>,
        ci: Option<CiFiles>,
        #[serde(skip_serializing_if = "Option::is_none")]
        agent_command: Option<String>,
    }
    Log { log: Vec<LedgerLine> }
    PolicyVersion { status: &'static str, active_version: &'static str, minimum_version: Option<String> }
    Pulls<'a> { pulls: Vec<PullEntry<'a>> }
    PullEntry<'a> {
        number: PrNumber,
        title: &'a str,
        author: &'a str,
        draft: bool,
        branch: &'a BranchName,
        base: &'a BranchName,
        head: &'a CommitId,
        url: &'a str,
        gate: &'a str,
    }
    SelfChecks { status: Colour, checks: Vec<Verified> }
    ValidPolicy<'a> {
        status: &'static str,
        source: String,
        digest: &'a Digest,
        schema_version: u32,
        gates: &'a [GateName],
        ignored_keys: &'a [String],
        not_in_force: Option<&'a str>,
    }
    Verbs<'a> { cmd: &'a Allowlist }
    VerbList<'a> { verbs: Vec<VerbEntry<'a>>, cmd: &'a Allowlist }
    VerbEntry<'a> { id: &'a str, source: String, allowed: bool, #[serde(flatten)] verb: VerbFile<'a> }
    VerbRun<'a> { verb: &'a str, success: bool, #[serde(flatten)] run: &'a Run }
    Verifications { status: Colour, verification: Vec<Verified> }
    Worktrees { worktrees: Vec<WorktreeEntry> }
    WorktreeEntry { path: String, change: ChangeId, purpose: String, head: Option<CommitId> }
    WorktreesRemoved { removed: Vec<String> }
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Colour {
    Green,
    Red,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Man<'a> {
    Page(&'a str),
    Path(&'a str),
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum VerbFile<'a> {
    Valid { cmd: &'a str, description: &'a str, hint: Option<&'a str>, gated: bool },
    Invalid { error: &'a Refusal },
}
