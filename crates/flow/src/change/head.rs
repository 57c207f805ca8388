//! Chooses between the forge's head and unpushed work.

use git_gate_core::green::HeadStatus;
use git_gate_core::id::CommitId;
use git_gate_core::ledger::Ledger;
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::{Forge, Pull, fetch_head};
use git_gate_repo::Repo;
use git_gate_repo::remote::Remote;

use super::Subject;
use super::updates::was_rebased;
use crate::Project;

/// The remote that holds the pull request's branch. `base` is the one that it lands on.
pub(crate) fn push_remote(repo: &Repo, base: Option<&Remote>, pull: &Pull) -> Option<Remote> {
    let Some(fork) = &pull.fork else { return base.cloned() };
    let branch = &pull.branch;
    let chosen = [
        format!("branch.{branch}.pushRemote"),
        "remote.pushDefault".into(),
        format!("branch.{branch}.remote"),
    ];
    let names = chosen.iter().filter_map(|key| repo.config(key)).chain(["origin".to_owned()]);
    names.map(Remote).find(|remote| remote.addresses(repo).iter().any(|it| it.is_of(fork)))
}

pub(crate) fn find_head(
    project: &Project,
    forge: &dyn Forge,
    subject: &mut Subject,
    ledger: Option<&Ledger>,
) -> Result<(CommitId, HeadStatus)> {
    let local = subject.local_tip(project)?;
    let (Some(pull), Some(remote)) = (&mut subject.pull, &project.remote) else {
        return Ok((
            subject.head_to_review(project)?,
            if project.location.is_some() { HeadStatus::NoPullRequest } else { HeadStatus::Open },
        ));
    };
    fetch_head(&project.repo, forge, remote, pull)?;

    let source = push_remote(&project.repo, Some(remote), pull);
    if let Some(fork) = source.as_ref().filter(|_| pull.fork.is_some() && pull.is_open()) {
        check_fork_is_shown(&project.repo, fork, pull)?;
    }
    let tracking = source.map(|it| it.tracking_ref(&pull.branch));
    let is_unpushed =
        |commit: &_| is_unpushed(&project.repo, commit, &pull.head, tracking.as_ref());
    // Once the ledger follows unpushed work, the forge's older head is no move.
    let known = ledger.and_then(Ledger::newest);
    let follows_local = || known.map_or(Ok(false), |known| is_unpushed(&known.head));
    let is_meant = subject.as_branch
        || ledger.zip(local.as_ref()).is_some_and(|(it, tip)| it.is_submitted(tip));
    Ok(match local {
        Some(local) if is_unpushed(&local)? && (is_meant || follows_local()?) => {
            (local, if pull.is_open() { HeadStatus::Unpushed } else { HeadStatus::Closed })
        }
        _ if !pull.is_open() => (pull.head.clone(), HeadStatus::Closed),
        _ => (pull.head.clone(), if pull.draft { HeadStatus::Draft } else { HeadStatus::Open }),
    })
}

/// Whether a local commit is work that the pull request, now at `pushed`, has never had.
pub(crate) fn is_unpushed(
    repo: &Repo,
    commit: &CommitId,
    pushed: &CommitId,
    tracking: Option<&String>,
) -> Result<bool> {
    Ok(commit != pushed
        && !repo.contains(pushed, commit)?
        && !was_rebased(repo, commit)?
        && !tracking.map_or(Ok(false), |name| repo.ever_contained(name, commit))?)
}

/// The base's remote knows no more of a push to a fork than the forge does.
fn check_fork_is_shown(repo: &Repo, fork: &Remote, pull: &Pull) -> Result<()> {
    let (branch, pushed) = (pull.branch.to_ref(), repo.resolve(&fork.tracking_ref(&pull.branch))?);
    let Some(pushed) = pushed.filter(|it| *it != pull.head) else { return Ok(()) };
    // The fork may have been deleted, which does not keep its pull request from landing.
    if fork.list(repo, &[&branch]).unwrap_or_default().tips.get(&branch) != Some(&pushed) {
        return Ok(());
    }
    let message = format!("PR #{} does not show the push of {} yet", pull.number, pushed.short());
    let hint = format!("wait for it: git gate {} --wait", pull.number);
    Err(Refusal::new(Code::HeadMismatch, message, hint).passing())
}
