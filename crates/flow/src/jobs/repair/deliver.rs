//! Puts a repair on its branch, by fast-forward only.

use std::collections::BTreeSet;

use git_gate_core::id::CommitId;
use git_gate_core::key::normalise_path;
use git_gate_core::ledger::Moved;
use git_gate_core::machine::State;
use git_gate_core::policy::PrePush;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::diff::Diff;
use git_gate_repo::files;
use git_gate_review::brief::{ProblemDetails, Problems};

use super::RepairStart;
use super::saved::naming;
use crate::change::{Change, CommitRange, cleanup, push_remote};

/// Refuses, before the implementer is paid, if the user's own work would keep a repair off the branch.
pub(super) fn check_way(
    change: &Change<'_>,
    problems: &Problems,
    start: RepairStart,
) -> Result<()> {
    let (repo, range, branch) = (&change.project.repo, &change.range, change.branch());
    let in_the_way = |why: String, advice: &str| {
        let hint = format!("{advice}, then run: {} --repair", change.ledger.change().run_command());
        Refusal::new(Code::RepairUndelivered, format!("no repair was started: {why}"), hint)
    };
    if waits_locally(change)
        && let Some(pull) = pull_if_rebased(change)?
    {
        let why = format!(
            "it would wait on the local branch {branch}, which is from before the forge's rebase"
        );
        let pull = git_on_branch(change, &[pull])?;
        return Err(in_the_way(why, &format!("update that branch with `{pull}`")));
    }
    let Some(local) = change.local_tip()? else { return Ok(()) };
    if !repo.contains(&range.head, &local)? {
        return Err(in_the_way(format!("{branch} has commits that are not pushed"), "push them"));
    } else if repo.is_being_rebased(&branch.to_ref())? {
        return Err(in_the_way(
            format!("{branch} is in the middle of a rebase"),
            "finish or abort it",
        ));
    }
    let Some(checkout) = repo.checkout_to_advance(branch)? else { return Ok(()) };
    let edited = repo.uncommitted_in(&checkout)?;
    if edited.is_empty() {
        return Ok(());
    }
    let brought =
        (start != RepairStart::AtHead).then(|| repo.diff(&range.merge_base, &range.base_tip));
    let (brought, keys) = (brought.transpose()?, change.ledger.open_keys());
    let may_be_any = problems.stops.iter().any(|it| !matches!(it, ProblemDetails::Conflict(_)));
    let is_blocked =
        |path: &str| keys.iter().any(|key| key.paths().any(|it| it == normalise_path(path)));
    let own = range.diff(repo)?.paths().filter(|path| may_be_any || is_blocked(path));
    let likely: BTreeSet<_> = own.chain(brought.iter().flat_map(Diff::paths)).collect();
    let (needed, others): (Vec<_>, Vec<_>) =
        edited.iter().partition(|it| likely.contains(it.as_str()));
    let has = |paths| {
        let paths = text::clip(&text::line(&text::list(paths)), 200);
        format!("{} has uncommitted edits of {paths}", checkout.display())
    };
    if !needed.is_empty() {
        return Err(in_the_way(
            format!("{}, which it would change", has(needed)),
            "commit or stash them",
        ));
    }
    change.request.console.note(&format!("{}; a repair of those cannot be delivered", has(others)));
    Ok(())
}

/// The pre-push hook lets only a cleared head through, so the push waits for the review.
/// Nor is anything pushed that a person must look at first.
fn waits_locally(change: &Change<'_>) -> bool {
    change.project.policy.pre_push == PrePush::All || change.ledger.state == State::EscalateHuman
}

/// For a hint, which must name the branch: this checkout may well be on the base.
fn git_on_branch(change: &Change<'_>, commands: &[String]) -> Result<String> {
    let branch = change.branch();
    let (switch, git) = match change.project.repo.checkout_of(branch)? {
        Some(checkout) => (String::new(), format!("git -C {}", files::word(&checkout))),
        None => (format!("git switch -- {} && ", branch.word()), "git".to_owned()),
    };
    Ok(switch + &Vec::from_iter(commands.iter().map(|it| format!("{git} {it}"))).join(" && "))
}

/// The git command that updates the local branch, if the forge has rebased its commits.
fn pull_if_rebased(change: &Change<'_>) -> Result<Option<String>> {
    let (project, own) = (&change.project, change.range.identity.own_branch());
    let (Some(branch), Some(remote)) = (own, &project.remote) else { return Ok(None) };
    let is_rebased =
        project.repo.resolve(&branch.to_ref())?.is_some() && change.local_tip()?.is_none();
    Ok(is_rebased.then(|| format!("pull --rebase {} {}", remote.word(), branch.word())))
}

/// Moves the branch to an accepted repair, and has the ledger take up that move.
pub(super) fn finish(change: &mut Change<'_>, tip: &CommitId) -> Result<()> {
    let (project, kept) = (&change.project, cleanup::repair_ref(tip));
    let range = CommitRange::new(project, &change.range.identity, tip.clone())?;
    let moved = range.move_from(project, &change.ledger)?;
    let from = change.range.head.clone();
    change.update(|pending| pending.extend_submission(&from, tip))?;
    let delivered = change.ledger.check_not_held().and_then(|()| deliver(change, tip));
    let delivered = delivered.map_err(|refusal| naming(&kept, refusal))?;
    change.update(|pending| {
        moved.map(|moved| pending.take_move(&moved, Moved::ByAnyone)).transpose()
    })?;
    change.project.repo.delete_refs(&[kept])?;
    match delivered {
        Delivered::Fully => Ok(()),
        Delivered::NotPushed(refusal) => Err(refusal),
    }
}

/// How far a repair got, once the branch has moved to it.
enum Delivered {
    /// It is on the remote too, or waits locally on purpose.
    Fully,
    /// The local branch has moved, and the push failed.
    NotPushed(Refusal),
}

/// An error means that nothing has moved.
fn deliver(change: &Change<'_>, tip: &CommitId) -> Result<Delivered> {
    let (project, branch) = (&change.project, change.branch());
    if change.range.identity.fork {
        return Err(Refusal::new(
            Code::RepairUndelivered,
            format!("{branch} is in a fork that this clone does not push to"),
            format!("send it to the author: git format-patch {}..{tip}", change.range.head),
        ));
    }
    let pull = pull_if_rebased(change)?;
    let commands = Vec::from_iter(pull.iter().cloned().chain([format!("merge {tip}")]));
    let merge = git_on_branch(change, &commands)?;
    let by_hand = |why: String| {
        let hint = format!(
            "commit or stash any work of yours, take the repair, then run the gate again: {merge}"
        );
        Refusal::new(Code::RepairUndelivered, why, hint)
    };
    if project.is_protected(branch) {
        return Err(by_hand(format!("{branch} is a protected branch")));
    }
    let local = change.local_tip()?;
    if !local.as_ref().map_or(Ok(true), |local| project.repo.contains(tip, local))? {
        return Err(by_hand(format!("{branch} has commits that the repair lacks")));
    }
    let waits = waits_locally(change);
    if local.is_none() && change.pull.is_some() && !waits && change.check_no_secrets(tip).is_ok() {
        return push(change, tip).map(|_| Delivered::Fully);
    } else if pull.is_some() {
        return Err(by_hand(format!(
            "the local branch {branch} is from before the forge's rebase"
        )));
    }
    project
        .repo
        .advance_branch(branch, local.as_ref(), tip)
        .map_err(|failed| by_hand(failed.message).of_kind(failed.kind))?;
    let failure = if waits { None } else { push(change, tip).err() };
    Ok(failure.map_or(Delivered::Fully, Delivered::NotPushed))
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
