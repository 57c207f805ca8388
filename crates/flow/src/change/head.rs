//! Fetches a change's exact head, and chooses between the forge's and unpushed work.

use std::time::Duration;

use git_gate_core::green::Offer;
use git_gate_core::id::{CommitId, PrNumber};
use git_gate_core::ledger::Ledger;
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::{Forge, Pull};
use git_gate_repo::Repo;
use git_gate_repo::remote::Remote;

use super::Subject;
use crate::Project;

/// A forge takes a moment to notice a push.
const WAITS_MS: [u64; 5] = [100, 400, 1000, 1500, 2000];

pub(crate) fn pull_ref(number: PrNumber) -> String {
    format!("refs/gate/pull/{number}")
}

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
) -> Result<(CommitId, Offer)> {
    let local = subject.local_tip(project)?;
    let (Some(pull), Some(remote)) = (&mut subject.pull, &project.remote) else {
        return Ok((
            subject.offered_head(project)?,
            if project.location.is_some() { Offer::NoPullRequest } else { Offer::Open },
        ));
    };
    fetch(project, forge, remote, pull)?;

    let tracking =
        push_remote(&project.repo, Some(remote), pull).map(|it| it.tracking_ref(&pull.branch));
    let is_unpushed = |commit: &CommitId| -> Result<bool> {
        let was_pushed = |name: &String| project.repo.ever_contained(name, commit);
        Ok(!project.repo.contains(&pull.head, commit)?
            && !tracking.as_ref().map_or(Ok(false), was_pushed)?)
    };
    // Once the ledger follows unpushed work, the forge's older head is no move.
    let known = ledger.and_then(Ledger::newest);
    let follows_local = || known.map_or(Ok(false), |known| is_unpushed(&known.head));
    Ok(match local {
        Some(local) if is_unpushed(&local)? && (subject.as_branch || follows_local()?) => {
            (local, if pull.is_open() { Offer::Unpushed } else { Offer::Closed })
        }
        _ if !pull.is_open() => (pull.head.clone(), Offer::Closed),
        _ => (pull.head.clone(), if pull.draft { Offer::Draft } else { Offer::Open }),
    })
}

/// Stops unless the forge, its pull ref and the branch itself agree on the head.
fn fetch(project: &Project, forge: &dyn Forge, remote: &Remote, pull: &mut Pull) -> Result<()> {
    let (theirs, ours) = (format!("refs/pull/{}/head", pull.number), pull_ref(pull.number));
    let branch = pull.branch.to_ref();
    let mut waits = WAITS_MS.into_iter();
    loop {
        let tips = remote.list(&project.repo, &[&theirs, &branch])?.tips;
        if tips.contains_key(&theirs) && project.repo.resolve(&ours)?.as_ref() != tips.get(&theirs)
        {
            remote.fetch(&project.repo, &[], &[format!("+{theirs}:{ours}")])?;
        }
        let fetched = project.repo.resolve(&ours)?.filter(|_| tips.contains_key(&theirs));
        let branch_tips =
            tips.get(&branch).filter(|_| pull.fork.is_none()).into_iter().chain(&pull.branch_tip);
        let mut others = branch_tips.filter(|_| pull.is_open()).map(Some).chain([fetched.as_ref()]);
        let Some(other) = others.find(|other| *other != Some(&pull.head)) else { return Ok(()) };
        let other = other.map_or(format!("no {theirs}"), |other| other.short().to_owned());
        drop(others);
        let Some(wait) = waits.next() else {
            return Err(Refusal::new(
                Code::HeadMismatch,
                format!(
                    "the forge says that PR #{} is at {}, but the remote {} has {}",
                    pull.number,
                    pull.head.short(),
                    remote.0,
                    other,
                ),
                format!("a push may be under way; run it again: git gate {}", pull.number),
            ));
        };
        std::thread::sleep(Duration::from_millis(wait));
        let newer = forge.pull(pull.number)?;
        (pull.head, pull.branch_tip) = (newer.head, newer.branch_tip);
    }
}
