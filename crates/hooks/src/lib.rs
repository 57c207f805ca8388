//! The hooks, which keep what is not green from being pushed to a protected branch or merged by an
//! agent, and their installation.

pub mod agent;
pub mod install;
mod intent;
pub mod push;

use git_gate_core::id::BranchName;
use git_gate_core::{Code, Refusal, Result, text};

use git_gate_flow::Project;

/// Refuses where the policy asks more of a merge than a green marker, which only `git gate merge`
/// can see to.
fn check_marker_is_enough(project: &Project, base: &BranchName, change: &str) -> Result<()> {
    let terms = project.policy.terms(base);
    if let Some(why) = terms.forbidden {
        let hint = "merge into another base, or ask a person to change merge_guard in the policy";
        return Err(Refusal::new(Code::MergeForbidden, why, hint));
    }
    let owed = text::list(terms.approvals.iter().chain(&terms.evidence));
    if owed.is_empty() {
        return Ok(());
    }
    let message = format!("a merge into {base} also needs {owed}");
    Err(Refusal::new(Code::EvidenceMissing, message, format!("git gate merge {change}")))
}
