//! Exchanges ledgers through a git remote. Each clone writes only its own ref.

mod ended;
mod parcel;
mod receive;
mod send;
mod shelf;
mod signature;

use git_gate_core::id::ChangeId;
use git_gate_core::ledger::Ledger;
use git_gate_core::machine::State;
use git_gate_core::policy::Sync;
use git_gate_core::{Refusal, Result};
use git_gate_repo::remote::Remote;
use serde::Serialize;

pub use self::receive::Received;
pub use self::send::Sent;
use self::shelf::Shelf;
pub use self::signature::SIGNERS;
use crate::case::{Access, Case, Found};
use crate::report::{Fault, Report};
use crate::{Request, Site, naming};

#[derive(Debug, Serialize)]
pub struct Synced {
    pub remote: String,
    /// `None` where there was no open change to sync.
    #[serde(flatten)]
    pub exchanged: Option<Exchanged>,
    /// How many refs of ended changes were removed from the remote.
    pub removed: usize,
}

#[derive(Debug, Serialize)]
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
        Refusal::new("no-remote", "this repository has no remote to sync with", hint)
    })?;
    let request = Request { receives: Some(false), ..request.clone() };
    let found = match Case::gather(&request, Access::Queue, None) {
        // Back on the base branch, or after a close, there may still be refs to remove.
        Err(none) if none.code == "empty-diff" && request.change.is_none() => None,
        Err(none) if none.code == "pr-closed" => None,
        found => Some(found?),
    };
    let site = request.site()?;
    let mut shelf = Shelf::open(&site.repo, &remote)?;
    let (received, ledger) = match found {
        Some(Found::Live(mut case)) => (receive::receive(&mut case, &mut shelf), Some(case.ledger)),
        Some(Found::Settled(report)) => (Ok(Received::default()), Some(report.ledger)),
        None => (Ok(Received::default()), None),
    };
    let exchange = |ledger: &Ledger| {
        // Another clone's damaged ref must not keep this one's blockers at home.
        let sent = send::send(&site, ledger, &mut shelf);
        let (change, state) = (ledger.change().clone(), ledger.state);
        Ok(Exchanged { change, state, received: received?, sent: sent? })
    };
    let exchanged = ledger.as_ref().map(exchange).transpose()?;
    let removed = ended::remove_own(&site, ledger.as_ref(), &mut shelf)?
        + ended::remove_merged_pulls(&site, ledger.as_ref(), &mut shelf)?;
    Ok(Synced { remote: remote.0.clone(), exchanged, removed })
}

/// Takes in the other clones' ledgers, where the policy or the request asks for that.
pub(crate) fn before(case: &mut Case<'_>) -> Result<()> {
    let receives = case.request.receives.unwrap_or(case.site.policy.sync == Sync::Auto);
    let Some(remote) = case.site.remote.clone().filter(|_| receives) else { return Ok(()) };
    let repo = case.request.repo()?;
    let received = receive::receive(case, &mut Shelf::open(&repo, &remote)?)?;
    if case.ledger.clearance().is_none() {
        received.passed_over.iter().for_each(|why| case.request.console.note(why));
    }
    Ok(())
}

/// Under `sync: auto`, sends what a run recorded, whether or not the run then failed.
pub(crate) fn after(request: &Request<'_>, ran: Result<Report>) -> Result<Report> {
    let change = ran.as_ref().ok().map(|report| report.ledger.change().clone());
    let Some(site) = request.site().ok().filter(|site| site.policy.sync == Sync::Auto) else {
        return ran;
    };
    match (ran, send_latest(request, &site, change)) {
        (Ok(mut report), Err(failed)) if report.ledger.merge.is_some() => {
            report
                .notes
                .push(format!("its sync refs remain ({failed}); `git gate sync` removes them"));
            Ok(report)
        }
        (Ok(report), Err(failed)) => Ok(report.failing(vec![Fault::new("sync", failed)])),
        (ran, _) => ran,
    }
}

fn send_latest(request: &Request<'_>, site: &Site, change: Option<ChangeId>) -> Result<()> {
    let change =
        change.map_or_else(|| naming::resolve(&site.repo, request.change.as_deref()), Ok)?;
    let (Some(remote), Some(ledger)) = (&site.remote, site.store.latest(&change)?) else {
        return Ok(());
    };
    let mut shelf = Shelf::open(&site.repo, remote)?;
    send::send(site, &ledger, &mut shelf)?;
    ended::remove_own(site, Some(&ledger), &mut shelf).map(drop)
}
