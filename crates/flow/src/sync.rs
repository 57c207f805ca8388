//! Exchanges ledgers through a git remote. Each clone writes only its own ref.

mod ended;
mod pushed;
mod send;

use git_gate_core::id::ChangeId;
use git_gate_core::ledger::Ledger;
use git_gate_core::machine::State;
use git_gate_core::policy::Sync;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::exchange::refs::SyncRefs;
pub use git_gate_repo::exchange::signature::SIGNERS;
use git_gate_repo::remote::Remote;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::send::Sent;
pub use crate::change::receive::Received;
use crate::change::{Access, Change, Gathered, receive};
use crate::{Project, Request, naming};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Synced {
    pub remote: String,
    /// `None` where there was no open change to sync.
    #[serde(flatten)]
    pub exchanged: Option<Exchanged>,
    /// How many refs of ended changes were removed from the remote.
    pub removed: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Exchanged {
    pub change: ChangeId,
    pub state: State,
    #[serde(flatten)]
    pub received: Received,
    pub sent: Sent,
}

/// `remote` is a remote's name or URL; by default, the one that changes land on.
pub fn sync(request: &Request<'_>, remote: Option<String>) -> Result<Synced> {
    let remote = remote.map(Remote).or(git_gate_forge::choose_remote(&request.repo()?));
    let remote = remote.ok_or_else(|| {
        let hint = "git remote add origin URL, or name one: git gate sync --remote URL";
        Refusal::new(Code::NoRemote, "this repository has no remote to sync with", hint)
    })?;
    let request = Request { receives: Some(false), ..request.clone() };
    let found = match Change::gather(&request, Access::Queue, None) {
        // Back on the base branch, or after a close, there may still be refs to remove.
        Err(none) if none.code == Code::EmptyDiff && request.change.is_none() => None,
        Err(none) if none.code == Code::PrClosed => None,
        found => Some(found?),
    };
    let project = request.project()?;
    let mut refs = SyncRefs::open(&project.repo, &remote)?;
    let (received, ledger) = match found {
        Some(Gathered::Open(mut change)) => {
            (receive::receive(&mut change, &mut refs), Some(change.ledger))
        }
        Some(Gathered::Settled(settled)) => (Ok(Received::default()), Some(settled.ledger)),
        None => (Ok(Received::default()), None),
    };
    let exchange = |ledger: &Ledger| {
        // Another clone's damaged ref must not keep this one's blockers at home.
        let sent = send::send(&project, ledger, &mut refs);
        let (change, state) = (ledger.change().clone(), ledger.state);
        Ok(Exchanged { change, state, received: received?, sent: sent? })
    };
    let exchanged = ledger.as_ref().map(exchange).transpose()?;
    let removed = ended::remove_own(&project, ledger.as_ref(), &mut refs)?
        + ended::remove_merged_pulls(&project, ledger.as_ref(), &mut refs)?;
    Ok(Synced { remote: remote.0.clone(), exchanged, removed })
}

/// Under `sync: auto`, sends what a run recorded, whether or not the run then failed.
pub(crate) fn after(request: &Request<'_>, change: Option<ChangeId>) -> Result<()> {
    let project = request.project().ok().filter(|project| project.policy.sync == Sync::Auto);
    project.map_or(Ok(()), |project| send_latest(request, &project, change))
}

/// Under `sync: auto`. The merge queue's own check looks for the clearance.
pub(crate) fn before_queueing(Change { request, project, ledger, .. }: &Change<'_>) -> Result<()> {
    if project.policy.sync != Sync::Auto {
        return Ok(());
    }
    send_latest(request, project, Some(ledger.change().clone()))
}

fn send_latest(request: &Request<'_>, project: &Project, change: Option<ChangeId>) -> Result<()> {
    let change =
        change.map_or_else(|| naming::resolve(&project.repo, request.change.as_deref()), Ok)?;
    let (Some(remote), Some(ledger)) = (&project.remote, project.store.latest(&change)?) else {
        return Ok(());
    };
    let mut refs = SyncRefs::open(&project.repo, remote)?;
    send::send(project, &ledger, &mut refs)?;
    ended::remove_own(project, Some(&ledger), &mut refs).map(drop)
}
