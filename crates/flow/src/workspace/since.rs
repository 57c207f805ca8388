//! Works out what is new to a reviewer that has seen a change before.

use std::collections::BTreeSet;

use git_gate_core::Result;
use git_gate_core::id::GateName;
use git_gate_core::key::normalise_path;
use git_gate_core::policy::Reviewer;
use git_gate_review::{Since, describe};

use super::Workspace;

/// `None` if the reviewer gets the whole diff.
pub(crate) fn since_last_review(
    Workspace { project, ledger, range, .. }: &Workspace<'_>,
    gate: &GateName,
    reviewer: &Reviewer,
) -> Result<Option<Since>> {
    let (repo, name) = (&project.repo, describe(reviewer));
    // Two reviewers of one name cannot be told apart in the ledger.
    let chain = project.policy.reviewers.get(gate).into_iter().flatten();
    let gets_everything = reviewer.route.is_tool()
        || gate.as_str().starts_with(GateName::SECURITY_REVIEW)
        || chain.filter(|it| describe(it) == name).count() > 1;
    let Some(seen) = ledger.last_seen(gate, &name).filter(|_| !gets_everything) else {
        return Ok(None);
    };
    let has_same_base =
        seen.base == range.identity.base && repo.contains(&range.merge_base, &seen.merge_base)?;
    // Another round on the same head can only have been asked for to look at all of it again.
    if !has_same_base || seen.head == range.head || !repo.has_commit(&seen.head)? {
        return Ok(None);
    }
    // The diff between the two heads shows all that is new only if each is its change's diff.
    if seen.landing.is_some()
        || range.target(repo)?.landing.is_some()
        || repo.merge_base(&seen.head, &range.merge_base)?.as_ref() != Some(&seen.merge_base)
    {
        return Ok(None);
    }
    let merged = repo.remerge(&seen.head, &range.merge_base)?;
    if !merged.conflicts.is_empty() && !repo.contains(&range.head, &seen.head)? {
        return Ok(None);
    }
    let diff = repo.diff(&merged.commit, &range.head)?;
    let lapsed = ledger.dismissals.iter().filter(|it| it.lapsed).map(|it| &it.key);
    let inherited = ledger.round.inherited.keys().map(|(key, _)| key);
    let keys = ledger.blockers().map(|blocker| blocker.key).chain(inherited).chain(lapsed);
    let keys: BTreeSet<_> = keys.collect();
    let is_named = |file: String| keys.iter().any(|key| key.may_name(&file));
    let files = range.diff(repo)?.paths().filter(|it| is_named(normalise_path(it)));
    let files = files.map(str::to_owned).chain(merged.conflicts.keys().cloned()).collect();
    Ok(Some(Since {
        head: seen.head.clone(),
        diff,
        has_conflicts: !merged.conflicts.is_empty(),
        files,
    }))
}
