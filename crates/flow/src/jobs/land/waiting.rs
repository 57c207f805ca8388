//! One run at a time tests and lands changes, and it takes along the runs that wait for their turn.
//!
//! A waiting run leaves its request in a file, and holds a lock beside it to show that it is alive.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use git_gate_core::Result;
use git_gate_core::id::{ChangeId, CommitId, Digest};
use git_gate_core::next::Goal;
use git_gate_repo::lock::Lock;
use git_gate_repo::{Repo, files};
use serde::{Deserialize, Serialize};

use super::{MergeOptions, merge};
use crate::Request;
use crate::change::{Access, Change};
use crate::jobs::{Options, Tracked};

#[derive(Serialize, Deserialize)]
struct LandRequest {
    change: ChangeId,
    head: CommitId,
    policy: Digest,
    options: MergeOptions,
    is_named: bool,
    pushes: bool,
}

/// A request's file. Dropping this removes it, which tells the waiting run to look at its change.
pub(crate) struct Waiter {
    path: PathBuf,
    /// Held by the run that asks.
    _alive: Option<Lock>,
}

impl Waiter {
    /// `None` for a fork's change, which shares no test run.
    pub fn ask(tracked: &Tracked<'_>) -> Result<Option<Self>> {
        let Some(Change { project, ledger, range, .. }) =
            tracked.change().filter(|it| !it.ledger.identity.fork)
        else {
            return Ok(None);
        };
        let path =
            requests_dir(&project.repo).join(format!("{}-{}.json", ledger.id, std::process::id()));
        let waiter = Self { _alive: Some(Lock::acquire(&path.with_extension("lock"))?), path };
        let asked = LandRequest {
            change: ledger.change().clone(),
            head: range.head.clone(),
            policy: project.policy.digest.clone(),
            options: tracked.options.merge.with_absolute_paths()?,
            is_named: tracked.request.goal.is_named,
            pushes: tracked.request.pushes,
        };
        // A path that is not UTF-8 cannot be written, and then the run waits for a turn of its own.
        let json = serde_json::to_vec(&asked).ok();
        json.map(|json| files::replace(&waiter.path, json, 0o644).map(|()| waiter)).transpose()
    }

    /// Whether the run that is landing changes has finished with this one.
    pub fn is_answered(&self) -> bool {
        !self.path.exists()
    }

    /// Under the merge lock, so that the change cannot land afterwards.
    pub fn take_back(self, change: &Change<'_>) -> Result<()> {
        merge::lock(change).map(|_lock| drop(self))
    }

    fn is_gone(&self) -> bool {
        self.is_answered()
            || !matches!(Lock::try_acquire(&self.path.with_extension("lock"), ""), Ok(None))
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        for extension in ["json", "lock", "taken"] {
            _ = fs::remove_file(self.path.with_extension(extension));
        }
    }
}

fn requests_dir(repo: &Repo) -> PathBuf {
    repo.gate_dir().join("waiting")
}

impl<'a> Tracked<'a> {
    /// Whether it is another run's change, and that run has died or no longer waits.
    pub(super) fn is_given_up(&self) -> bool {
        self.waiter.as_ref().is_some_and(Waiter::is_gone)
    }

    /// The changes of the runs that wait, oldest first. The caller has the turn.
    pub fn others(&self, request: &Request<'a>) -> Vec<Self> {
        let paths = request
            .repo()
            .and_then(|repo| files::entries(&requests_dir(&repo)))
            .unwrap_or_default();
        let requests = paths.into_iter().filter(|it| it.extension().is_some_and(|it| it == "json"));
        let mut others: Vec<_> = requests
            .filter_map(|path| self.take_along(request, Waiter { path, _alive: None }))
            .collect();
        others.sort_by_key(|it| it.change().map(|it| it.ledger.opened));
        others
    }

    /// `None` leaves the change to its own run, which reports whatever is wrong with it.
    fn take_along(&self, request: &Request<'a>, waiter: Waiter) -> Option<Self> {
        let asked: LandRequest = serde_json::from_slice(&fs::read(&waiter.path).ok()?).ok()?;
        (asked.pushes == request.pushes).then_some(())?;
        // The waiting run holds the change's own lock, and does nothing meanwhile.
        let lock = Lock::try_acquire(&waiter.path.with_extension("taken"), "")
            .ok()?
            .filter(|_| !waiter.is_gone())?;
        let goal = Goal { runs: true, is_named: asked.is_named, ..Goal::view() };
        let request = Request {
            change: None,
            base: None,
            head: Some(asked.head),
            trust_fork: false,
            goal,
            ..request.clone()
        };
        // Loading under another `--config` would put its ledger under that policy.
        (request.project().ok()?.policy.digest == asked.policy).then_some(())?;
        let found =
            Change::gather(&request, Access::Work, Some((asked.change.clone(), Some(lock))))
                .ok()?;
        request
            .console
            .note(&format!("taking along {}, which another run waits to merge", asked.change));
        let options = Arc::new(Options { merge: asked.options, ..Options::default() });
        let mut other = Self::new(request, options, self.landings.clone());
        (other.name, other.found, other.waiter) = (Some(asked.change), Some(found), Some(waiter));
        Some(other)
    }
}
