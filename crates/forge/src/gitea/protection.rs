//! Reads the repository's merge settings, and a branch's protection.

use git_gate_core::Result;
use git_gate_core::id::BranchName;
use git_gate_core::policy::MergeMethod::{Merge, Rebase, Squash};
use git_gate_core::protection::Protection;
use serde::Deserialize;
use serde_json::Value;

use super::tea::Tea;
use crate::FailureCause;

/// What any reader is shown.
#[derive(Default, Deserialize)]
struct Branch {
    protected: bool,
    required_approvals: usize,
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
    /// Empty for all but an administrator.
    effective_branch_protection_name: String,
}

#[derive(Deserialize)]
struct Rule {
    rule_name: String,
    block_on_outdated_branch: bool,
    require_signed_commits: bool,
}

pub(super) fn read(tea: &Tea, base: &BranchName) -> Result<Protection> {
    let repository: Value = tea.get("")?;
    let settings =
        [(Merge, "allow_merge_commits"), (Squash, "allow_squash_merge"), (Rebase, "allow_rebase")];
    let escape = |byte: u8| match byte {
        b'/' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let path = format!("branches/{}", base.as_str().bytes().map(escape).collect::<String>());
    let branch = match tea.try_get::<Branch>(&path) {
        // Gitea learns of a new branch a moment after the push has ended.
        Err(failed) if failed.cause == FailureCause::NotFound => Branch::default(),
        read => read.map_err(|it| it.refusal)?,
    };
    let name = &branch.effective_branch_protection_name;
    let rules: Vec<Rule> =
        if name.is_empty() { Vec::new() } else { tea.get("branch_protections")? };
    let rule = rules.iter().find(|it| it.rule_name == *name);
    Ok(Protection {
        methods: settings
            .into_iter()
            .filter(|it| repository[it.1] == true)
            .map(|it| it.0)
            .collect(),
        checks: branch
            .status_check_contexts
            .filter(|_| branch.enable_status_check)
            .unwrap_or_default(),
        up_to_date: rule
            .map(|it| it.block_on_outdated_branch)
            .or((!branch.protected).then_some(false)),
        approvals: branch.required_approvals,
        signed_commits: rule.is_some_and(|it| it.require_signed_commits),
        ..Protection::default()
    })
}
