//! One run at a time tests and lands changes, and it takes along the runs that wait for their turn.
//!
//! A waiting run leaves its request in a file, and holds a lock beside it to show that it is alive.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use git_gate_core::Result;
use git_gate_core::id::{ChangeId, CommitId, Digest};
use git_gate_core::ledger::Next;
use git_gate_repo::lock::Lock;
use git_gate_repo::{Repo, environment, files};
use serde::{Deserialize, Serialize};

use super::batch::apart_from_tests;
use super::{Ended, Entry, Train};
use crate::Request;
use crate::change::{Access, Change, Found};
use crate::land::merge::{self, Terms};
use crate::land::{self, green};
use crate::report::{Conclusion, Outcome, Report};

/// How often a waiting run looks whether it has been taken along.
const POLL: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
struct Asked {
    change: ChangeId,
    head: CommitId,
    policy: Digest,
    terms: Terms,
}

/// A request's file. Dropping this removes it, which tells the waiting run to look at its change.
pub(super) struct Waiter(PathBuf);

impl Waiter {
    pub fn is_gone(&self) -> bool {
        !self.0.exists()
            || !matches!(Lock::try_acquire(&self.0.with_extension("lock"), ""), Ok(None))
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        for extension in ["json", "lock", "taken"] {
            _ = fs::remove_file(self.0.with_extension(extension));
        }
    }
}

pub(crate) fn lock_path(repo: &Repo) -> PathBuf {
    repo.gate_dir().join("locks/train")
}

fn requests_dir(repo: &Repo) -> PathBuf {
    repo.gate_dir().join("waiting")
}

impl<'a> Train<'a> {
    /// As [`Self::run`], with the changes of the waiting runs after these. The caller has the lock.
    pub fn run_with_waiting(
        &mut self,
        request: &Request<'a>,
        mut entries: Vec<Entry<'a>>,
    ) -> Vec<(usize, Ended)> {
        let first = entries.iter().map(|entry| entry.place + 1).max().unwrap_or(0);
        let paths = request.repo().and_then(|repo| files::entries(&requests_dir(&repo)));
        let requests = paths
            .unwrap_or_default()
            .into_iter()
            .filter(|it| it.extension().is_some_and(|it| it == "json"));
        let mut others: Vec<_> =
            requests.filter_map(|path| take_along(request, Waiter(path))).collect();
        others.sort_by_key(|entry| entry.change.ledger.opened);
        for (entry, place) in others.into_iter().zip(first..) {
            request.console.note(&format!(
                "taking along {}, which another run waits to merge",
                entry.change.ledger.change()
            ));
            entries.push(Entry { place, ..entry });
        }
        let mut ended = self.run(entries);
        ended.retain(|(place, _)| *place < first);
        ended
    }
}

/// `None` leaves the change to its own run, which reports whatever is wrong with it.
fn take_along<'a>(request: &Request<'a>, waiter: Waiter) -> Option<Entry<'a>> {
    let asked: Asked = serde_json::from_slice(&fs::read(&waiter.0).ok()?).ok()?;
    // The waiting run holds the change's own lock, and does nothing meanwhile.
    let lock = Lock::try_acquire(&waiter.0.with_extension("taken"), "")
        .ok()?
        .filter(|_| !waiter.is_gone())?;
    let request = Request {
        change: None,
        base: None,
        head: Some(asked.head),
        trust_fork: false,
        ..request.clone()
    };
    // Loading under another `--config` would put its ledger under that policy.
    (request.project().ok()?.policy.digest == asked.policy).then_some(())?;
    let found = Change::gather(&request, Access::Work, Some((asked.change, Some(lock))));
    let change = found.and_then(|found| found.take_move(false)?.live()).ok()?;
    Some(Entry { waiter: Some(waiter), ..Entry::new(0, change, asked.terms) })
}

/// `--merge --wait`, for a change whose gates are clear.
pub(crate) fn merge_in_turn(
    mut change: Change<'_>,
    terms: &Terms,
    wait: Duration,
    is_stale: bool,
) -> Result<Report> {
    // A run inside a test would wait for the train that waits for that test.
    let Some(deadline) = Instant::now().checked_add(wait).filter(|_| !environment::inside_a_gate())
    else {
        return land::land(change, Some(terms), Some(wait), is_stale);
    };
    let (request, id) = (change.request.clone(), change.ledger.change().clone());
    if apart_from_tests(green::judge(&change)?).is_some_and(|it| land::awaits_ci(&it)) {
        // No other run is kept waiting for this change's CI.
        let pinned = Request {
            head: Some(change.span.head.clone()),
            trust_fork: change.is_trusted(),
            ..request.clone()
        };
        let report = land::land(change, None, Some(wait), is_stale)?;
        if report.conclusion.outcome != Outcome::Green {
            return Ok(report);
        }
        change = match Change::gather(&pinned, Access::Work, Some((id.clone(), None)))?
            .take_move(false)?
        {
            Found::Live(change) => *change,
            Found::Settled(settled) => return Ok(Report::settled(*settled)),
        };
    }
    let path = lock_path(&change.project.repo);
    let lock = wait_for_turn(&change, terms, &path, deadline)?;
    let stored = change.project.store.latest(&id)?.filter(|it| it.id == change.ledger.id);
    if let Some(merged) = stored.filter(|ledger| ledger.merge.is_some()) {
        return Ok(merge::report(&change.project, merged));
    } else if lock.is_none() {
        return Ok(no_turn(&change, &path));
    }
    let entries = vec![Entry::new(0, change, terms.clone())];
    Train::default().run_with_waiting(&request, entries).remove(0).1.report
}

/// `None` if the change has been merged meanwhile, or the time is up.
fn wait_for_turn(
    change: &Change<'_>,
    terms: &Terms,
    path: &Path,
    deadline: Instant,
) -> Result<Option<Lock>> {
    let (id, started) = (change.ledger.change(), Instant::now());
    let holder = format!("{} --merge --wait", id.run_command());
    if let Some(lock) = Lock::try_acquire(path, &holder)? {
        return Ok(Some(lock));
    }
    let mut asked = (!change.ledger.identity.fork).then(|| ask(change, terms)).transpose()?;
    let mut has_told = false;
    while Instant::now() < deadline {
        if let Some(lock) = Lock::acquire_until(path, &holder, Instant::now() + POLL, &|_| {})? {
            return Ok(Some(lock));
        } else if asked.take_if(|(waiter, _)| !waiter.0.exists()).is_some()
            && change.project.store.find(id)?.is_none()
        {
            return Ok(None);
        } else if started.elapsed() >= Duration::from_secs(1)
            && !std::mem::replace(&mut has_told, true)
        {
            change
                .request
                .console
                .note(&format!("waiting for {}, which is landing changes", Lock::holder(path)));
        }
    }
    // The request is taken back under the merge lock, so that the change cannot land afterwards.
    let _lock = merge::lock(change)?;
    drop(asked);
    Ok(None)
}

fn ask(Change { project, ledger, span, .. }: &Change<'_>, terms: &Terms) -> Result<(Waiter, Lock)> {
    let waiter = Waiter(requests_dir(&project.repo).join(format!(
        "{}-{}.json",
        ledger.id,
        std::process::id()
    )));
    let lock = Lock::acquire(&waiter.0.with_extension("lock"))?;
    let (change, head, policy) =
        (ledger.change().clone(), span.head.clone(), project.policy.digest.clone());
    let asked = Asked { change, head, policy, terms: terms.with_absolute_paths()? };
    // A path that is not UTF-8 cannot be written, and then the run waits for a turn of its own.
    files::replace(&waiter.0, serde_json::to_vec(&asked).unwrap_or_default(), 0o644)?;
    Ok((waiter, lock))
}

pub(crate) fn no_turn(change: &Change<'_>, path: &Path) -> Report {
    let next = Next::new("try again", format!("{} --wait", change.ledger.change().land_command()));
    let why = format!("another run is landing changes: {}", Lock::holder(path));
    Report { conclusion: Conclusion::new(Outcome::Waiting, why, next), ..Report::of(change) }
}
