//! Which open changes a run takes up while it runs, and when it takes one up again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use crate::Code;
use crate::id::{ChangeId, CommitId, Digest, LedgerId};
use crate::ledger::{Ledger, Unfinished};
use crate::next::{Next, Takes, Until, Why, pause};

/// The pauses before a change is tried again start at about 10 seconds.
const FIRST_RETRY: u32 = 7;
const LONGEST_RETRY: Duration = Duration::from_secs(15 * 60);

/// Someone may put these right without telling the gate, and no model is paid to find that out.
const RETRIED: [Code; 12] = [
    Code::UngatedCommits,
    Code::BaseDiverged,
    Code::NoBase,
    Code::CheckoutInTheWay,
    Code::RepairUndelivered,
    Code::SetupFailed,
    Code::GitFailed,
    Code::RemoteFailed,
    Code::ForgeLogin,
    Code::ForgeFailed,
    Code::MergeFailed,
    Code::TimedOut,
];

/// The little that the queue needs of an open ledger.
#[derive(Clone, Debug)]
pub struct OpenChange {
    pub id: LedgerId,
    pub change: ChangeId,
    /// Its branch, if that is in this repository. A pull request and its branch are one change.
    pub name: ChangeId,
    opened: Timestamp,
    submitted: Option<Timestamp>,
    pub submitted_head: Option<CommitId>,
    pub is_first: bool,
    decisions: usize,
    /// Differs once its review has gone on. A test that fails again does not count.
    progress: Digest,
    is_unsettled: bool,
}

impl OpenChange {
    /// `None` for work on the base itself, which is pushed and not merged.
    pub fn of(ledger: &Ledger) -> Option<Self> {
        let (identity, submission) = (&ledger.identity, ledger.submission.as_ref());
        let head = ledger.newest().map(|it| &it.head);
        let counts = (ledger.round.number, ledger.records.len(), ledger.designs.len());
        let marks = (ledger.marker.is_some(), ledger.hold.is_some());
        (ledger.state.is_open() && identity.own_branch() != Some(&identity.base)).then(|| Self {
            id: ledger.id.clone(),
            change: identity.change.clone(),
            name: identity.own_branch().cloned().map_or(identity.change.clone(), ChangeId::Branch),
            opened: ledger.opened,
            submitted: submission.map(|it| it.time),
            submitted_head: submission.map(|it| it.head().clone()),
            is_first: submission.is_some_and(|it| it.first),
            decisions: ledger.decisions.len(),
            progress: Digest::of_json(&(ledger.state, head, counts, marks)),
            is_unsettled: ledger.is_unsettled(),
        })
    }

    pub fn is_taken_by(&self, takes: Takes) -> bool {
        takes != Takes::Submitted || self.submitted.is_some()
    }

    /// The last `--first` leads. The rest go by when they were submitted, or else opened.
    pub fn order(&self) -> impl Ord + use<> {
        (Reverse(self.submitted.filter(|_| self.is_first)), self.submitted.unwrap_or(self.opened))
    }
}

/// What every change depends on. Each is a digest, or `None` where it cannot be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Surroundings {
    pub policy: Option<Digest>,
    pub bases: Option<Digest>,
}

pub struct Queue {
    takes: Takes,
    /// One request shows whether any of many pull requests has changed.
    looks_together: bool,
    known: BTreeMap<LedgerId, Known>,
}

struct Known {
    /// As it was when it was last taken up.
    change: OpenChange,
    surroundings: Surroundings,
    /// `None` while the run works on it.
    left: Option<Left>,
    retries: u32,
    /// It has been taken up since this other change got out of its way.
    passed: Option<ChangeId>,
}

struct Left {
    next: Next,
    /// As the run left it. `None` until the next look, if the run could not read it.
    seen: Option<OpenChange>,
    retry_at: Option<Timestamp>,
}

impl Queue {
    pub fn new(takes: Takes, looks_together: bool) -> Self {
        Self { takes, looks_together, known: BTreeMap::new() }
    }

    /// Those to take up now, in order: `room` of them, and any that was put first.
    pub fn take<'a>(
        &mut self,
        open: &'a [OpenChange],
        (surroundings, room): (&Surroundings, usize),
        now: Timestamp,
    ) -> Vec<&'a OpenChange> {
        let ids = BTreeSet::from_iter(open.iter().map(|it| &it.id));
        self.known.retain(|id, it| it.left.is_none() || ids.contains(id));
        let at_work = self.known.values().filter(|it| it.left.is_none());
        let at_work = BTreeSet::from_iter(at_work.map(|it| it.change.name.clone()));
        let mut due = Vec::from_iter(open);
        due.retain(|it| {
            !at_work.contains(&it.name)
                && match self.known.get_mut(&it.id) {
                    Some(known) => known.is_due(it, open, surroundings, now),
                    None => it.is_taken_by(self.takes),
                }
        });
        due.sort_by_key(|it| it.order());
        due.truncate(room.max(due.iter().filter(|it| it.is_first).count()));
        for change in &due {
            let earlier = self.known.remove(&change.id);
            let passed = earlier.as_ref().and_then(|it| it.left.as_ref()?.freed_by(open).cloned());
            let retries = earlier.filter(|it| it.change.submitted == change.submitted);
            let known = Known {
                change: (*change).clone(),
                surroundings: surroundings.clone(),
                left: None,
                retries: retries.map_or(0, |it| it.retries),
                passed,
            };
            self.known.insert(change.id.clone(), known);
        }
        due
    }

    /// Whether a change that the run works on has been submitted again, held or decided on. If so,
    /// the caller has it read again.
    pub fn take_news(&mut self, live: &OpenChange) -> bool {
        let known = self.known.get_mut(&live.id).filter(|it| it.left.is_none());
        let Some(Known { change, .. }) = known else { return false };
        let old = std::mem::replace(change, live.clone());
        (old.submitted, old.decisions) != (live.submitted, live.decisions)
    }

    /// The run has no more to do for a change. `seen` is its ledger as the run last read it.
    pub fn leave(&mut self, id: &LedgerId, next: Next, seen: Option<OpenChange>, now: Timestamp) {
        let Some(known) = self.known.get_mut(id) else { return };
        let is_retried = match &next {
            Next::Stopped(Why::Fault(fault)) => RETRIED.contains(&fault.refusal.code),
            next => next.is_the_forges() && !self.looks_together,
        };
        let retry_at = (is_retried && self.takes == Takes::Submitted)
            .then(|| now + pause(FIRST_RETRY + known.retries, LONGEST_RETRY));
        known.retries = if is_retried { known.retries + 1 } else { 0 };
        known.left = Some(Left { next, seen, retry_at });
    }

    /// Its pull request has changed. With `has_moved`, it has another head, or has ended.
    pub fn note_change(&mut self, id: &LedgerId, has_moved: bool, now: Timestamp) {
        let left = self.known.get_mut(id).and_then(|it| it.left.as_mut());
        left.filter(|it| has_moved || it.next.is_the_forges())
            .into_iter()
            .for_each(|it| it.retry_at = Some(now));
    }

    /// Whether a new policy or a new base on the remote could help a change that was left.
    pub fn needs_the_remote(&self) -> bool {
        let mut left = self.known.values().filter_map(|it| it.left.as_ref());
        left.any(|it| !matches!(it.next, Next::Wait(Until::Submitted(_))))
    }
}

impl Known {
    fn is_due(
        &mut self,
        live: &OpenChange,
        open: &[OpenChange],
        surroundings: &Surroundings,
        now: Timestamp,
    ) -> bool {
        let Some(left) = &mut self.left else { return false };
        if self.change.submitted != live.submitted || left.retry_at.is_some_and(|at| at <= now) {
            return true;
        }
        // Its author is at work, and a reading would take the change's lock from their `git gate`.
        if let Next::Wait(Until::Submitted(
            Unfinished::Held | Unfinished::NotSubmitted | Unfinished::NewCommits,
        )) = left.next
        {
            return false;
        }
        let seen = left.seen.get_or_insert_with(|| live.clone());
        let has_gone_on = (&seen.progress, seen.decisions) != (&live.progress, live.decisions);
        let freed_by = left.freed_by(open);
        self.passed.take_if(|_| freed_by.is_none());
        let follows_base = match &left.next {
            Next::Stopped(Why::Fault(it)) => {
                matches!(it.refusal.code, Code::UngatedCommits | Code::BaseDiverged)
            }
            next => matches!(
                next,
                Next::Wait(Until::Landed(_) | Until::Settled(_)) | Next::Stopped(Why::Conflict)
            ),
        };
        has_gone_on
            || self.surroundings.policy != surroundings.policy
            || (follows_base && self.surroundings.bases != surroundings.bases)
            || freed_by != self.passed.as_ref()
    }
}

impl Left {
    /// The change that it waited for, if that is no longer in its way.
    fn freed_by(&self, open: &[OpenChange]) -> Option<&ChangeId> {
        let find =
            |other: &ChangeId| open.iter().find(|it| [&it.change, &it.name].contains(&other));
        match &self.next {
            Next::Wait(Until::Landed(other)) => find(other).is_none().then_some(other),
            Next::Wait(Until::Settled(other)) => {
                find(other).is_none_or(|it| !it.is_unsettled).then_some(other)
            }
            _ => None,
        }
    }
}

impl Next {
    /// Whether something that is done on the forge can end this stop.
    fn is_the_forges(&self) -> bool {
        matches!(
            self,
            Self::Wait(Until::OpenForMerging(_))
                | Self::Stopped(Why::CiFailed(_))
                | Self::NeedsPerson(Why::ChangesRequested(_))
        )
    }
}
