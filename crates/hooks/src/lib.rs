//! The hooks, which keep what is not green from being pushed to a protected branch or merged by an
//! agent, and their installation.

pub mod agent;
pub mod install;
mod intent;
pub mod push;

use git_gate_core::policy::{MergeTerms, Offered, Unmet};
use git_gate_core::{Code, Refusal, Result, text};

/// Refuses where the policy asks more of a merge than a green marker, which only `git gate merge`
/// can see to.
fn check_marker_is_enough(terms: &MergeTerms, squash: bool, change: &str) -> Result<()> {
    match terms.unmet(&Offered { squash, ..Offered::default() }) {
        None => Ok(()),
        Some(Unmet::Forbidden(why)) => {
            let hint = format!(
                "git gate merge {change}, or ask a person to change merge_guard in the policy"
            );
            Err(Refusal::new(Code::MergeForbidden, why, hint))
        }
        Some(Unmet::Missing { evidence, approvals }) => {
            let message =
                format!("the merge also needs {}", text::list(approvals.iter().chain(&evidence)));
            Err(Refusal::new(Code::EvidenceMissing, message, format!("git gate merge {change}")))
        }
    }
}
