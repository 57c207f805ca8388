//! Puts a repair on its branch, by fast-forward only.

use git_gate_core::id::CommitId;
use git_gate_core::policy::PrePush;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::files;

use crate::change::{Change, push_remote};

/// The outer error means that nothing has moved. The inner one is a push that failed after the
/// local branch had moved.
pub(super) fn deliver(change: &Change<'_>, tip: &CommitId) -> Result<Result<()>> {
    let (project, branch) = (&change.project, change.branch());
    if change.span.identity.fork {
        return Err(Refusal::new(
            Code::RepairUndelivered,
            format!("{branch} is in a fork that this clone does not push to"),
            format!("send it to the author: git format-patch {}..{tip}", change.span.head),
        ));
    }
    // The hint must name the branch: this checkout may well be on the base.
    let merge = match project.repo.checkout_of(branch)? {
        Some(checkout) => format!("git -C {} merge {tip}", files::word(&checkout)),
        None => format!("git switch -- {} && git merge {tip}", branch.word()),
    };
    let by_hand = |why: String| {
        let hint = format!(
            "commit or stash any work of yours, take the repair, then run the gate again: {merge}"
        );
        Refusal::new(Code::RepairUndelivered, why, hint)
    };
    if project.is_protected(branch) {
        return Err(by_hand(format!("{branch} is a protected branch")));
    }
    let local = project.repo.resolve(&branch.to_ref())?;
    if !local.as_ref().map_or(Ok(true), |local| project.repo.contains(tip, local))? {
        return Err(by_hand(format!("{branch} has commits that the repair lacks")));
    }
    // The pre-push hook lets only a cleared head through, so the push waits for the review.
    let waits = project.policy.pre_push == PrePush::All;
    if local.is_none() && change.pull.is_some() && !waits && change.check_no_secrets(tip).is_ok() {
        return push(change, tip).map(|_| Ok(()));
    }
    project
        .repo
        .advance_branch(branch, local.as_ref(), tip)
        .map_err(|failed| by_hand(failed.message))?;
    Ok(if waits { Ok(()) } else { push(change, tip).map(drop) })
}

/// Pushes to the open pull request's branch, unless that would rewrite it. Says whether it did.
pub(crate) fn push(change: &Change<'_>, tip: &CommitId) -> Result<bool> {
    let (project, repo) = (&change.project, &change.project.repo);
    let Some(pull) = change.pull.as_ref().filter(|pull| pull.is_open()) else {
        return Ok(false);
    };
    let remote = push_remote(repo, project.remote.as_ref(), pull);
    let (Some(remote), true) = (remote, repo.contains(tip, &pull.head)?) else { return Ok(false) };
    change.check_no_secrets(tip)?;
    let refspec = format!("{tip}:{}", pull.branch.to_ref());
    let hint = format!(
        "push it, then run the gate again: git push {} {}",
        remote.word(),
        git_gate_core::text::shell(&refspec)
    );
    remote.push(repo, &[], &[refspec]).map_err(|failed| failed.with_hint(hint))?;
    Ok(true)
}
