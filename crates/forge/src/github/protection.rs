//! Reads the repository's merge settings, and a branch's classic protection and rulesets.

use git_gate_core::Result;
use git_gate_core::id::BranchName;
use git_gate_core::policy::MergeMethod::{self, Merge, Rebase, Squash};
use git_gate_core::protection::Protection;
use serde_json::{Value, json};

use super::gh::Gh;
use crate::FailureCause;

pub(super) fn read(gh: &Gh, base: &BranchName) -> Result<Protection> {
    let variables = json!({ "base": base, "ref": base.to_ref() });
    match gh.try_query(include_str!("protection.graphql"), variables, "") {
        Ok(repository) => Ok(of(&repository)),
        // A job's token may not read the rules, and an older Enterprise server has no rulesets.
        Err(failed)
            if matches!(
                failed.cause,
                FailureCause::Refused | FailureCause::Forbidden | FailureCause::Token
            ) =>
        {
            let settings =
                gh.query(include_str!("methods.graphql"), json!({ "base": base }), "")?;
            let unread = Some(failed.refusal.message);
            Ok(Protection { up_to_date: None, unread, ..of(&settings) })
        }
        Err(failed) => Err(failed.refusal),
    }
}

/// Where rules overlap, the strictest holds.
fn of(repository: &Value) -> Protection {
    let branch = &repository["ref"];
    // The first is shown only to an administrator, and the second may be hidden from one.
    let (whole, public) = (&branch["branchProtectionRule"], &branch["refUpdateRule"]);
    let rules = items(&branch["rules"]["nodes"]);
    let all = || [whole, public].into_iter().chain(rules.iter().map(|it| &it["parameters"]));
    let any = |names: &[&str]| {
        all().any(|it| names.iter().any(|name| it[name] == true))
            || rules.iter().any(|it| names.iter().any(|name| it["type"] == *name))
    };

    let settings = [
        (Merge, "mergeCommitAllowed"),
        (Squash, "squashMergeAllowed"),
        (Rebase, "rebaseMergeAllowed"),
    ];
    let mut methods: Vec<_> =
        settings.into_iter().filter(|it| repository[it.1] == true).map(|it| it.0).collect();
    for allowed in all().filter_map(|it| it["allowedMergeMethods"].as_array()) {
        methods.retain(|it| allowed.iter().any(|name| method(name) == Some(*it)));
    }
    methods
        .retain(|it| *it != Merge || !any(&["requiresLinearHistory", "REQUIRED_LINEAR_HISTORY"]));

    let has_checks = whole["requiresStatusChecks"] != false;
    let classic =
        all().filter(|_| has_checks).flat_map(|it| items(&it["requiredStatusCheckContexts"]));
    let of_rules = all().flat_map(|it| items(&it["requiredStatusChecks"])).map(|it| &it["context"]);
    let mut checks: Vec<_> =
        classic.chain(of_rules).filter_map(Value::as_str).map(str::to_owned).collect();
    checks.sort();
    checks.dedup();

    // GitHub applies that setting only where some check is required.
    let is_strict = !checks.is_empty()
        && (any(&["strictRequiredStatusChecksPolicy"])
            || (has_checks && whole["requiresStrictStatusChecks"] == true));
    let is_hidden = whole.is_null() && !public.is_null();
    let approvals = all().filter_map(|it| it["requiredApprovingReviewCount"].as_u64()).max();
    Protection {
        methods,
        queue: method(&repository["mergeQueue"]["configuration"]["mergeMethod"]),
        checks,
        up_to_date: (is_strict || !is_hidden).then_some(is_strict),
        approvals: approvals.unwrap_or_default() as usize,
        code_owners: any(&["requiresCodeOwnerReviews", "requireCodeOwnerReview"]),
        resolved_threads: any(&[
            "requiresConversationResolution",
            "requiredReviewThreadResolution",
        ]),
        signed_commits: any(&[
            "requiresCommitSignatures",
            "requiresSignatures",
            "REQUIRED_SIGNATURES",
        ]),
        unread: None,
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn method(name: &Value) -> Option<MergeMethod> {
    serde_json::from_value(name.as_str()?.to_lowercase().into()).ok()
}
