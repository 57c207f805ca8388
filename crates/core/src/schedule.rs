//! Chooses what a run starts next, given what comes next for each of its changes.

mod merge_order;
pub mod queue;
#[cfg(test)]
mod tests;
mod waits;

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::time::Duration;

use jiff::Timestamp;

use self::merge_order::InLine;
use crate::id::ChangeId;
use crate::next::{Goal, Job, Next, Repair, Until};

/// For how long a clear change waits for others to join its batch, unless a test run takes longer.
pub const BATCH_WAIT: Duration = Duration::from_secs(15);

/// Between two looks at what a change waits for.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A job that has waited for longer than this reads its change again first.
const FRESH: Duration = Duration::from_secs(5);

/// How many changes are read, or have their tools run, at once.
const READERS: usize = 4;

/// A run takes up no more changes while this many have work to do.
const MOST_AT_WORK: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub agents: usize,
    pub tests: usize,
    /// The most changes in a batch.
    pub batch: usize,
    /// The forge answers for many pull requests in one request.
    pub looks_together: bool,
}

/// Work for one thread. Each number is a change's place in the run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    Read(usize),
    /// One request about all these waiting pull requests. Those that have changed are read.
    Look(Vec<usize>),
    Job {
        place: usize,
        job: Job,
        is_stale: bool,
    },
    /// In order. The job takes as many as fit into one batch.
    Land(Vec<usize>),
    /// The run has no more to do for this change.
    Finish(usize),
}

impl Start {
    pub fn places(&self) -> &[usize] {
        match self {
            Self::Read(place) | Self::Job { place, .. } | Self::Finish(place) => {
                std::slice::from_ref(place)
            }
            Self::Land(places) | Self::Look(places) => places,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lane {
    Reading,
    Looking,
    Tools,
    Agents,
    Tests,
    Landing,
    Finishing,
}

#[derive(Clone, Debug)]
struct ScheduledChange {
    /// `None` if it could not be read when the run began.
    id: Option<ChangeId>,
    /// The lowest lands first. It is below zero for a change that was put at the front.
    rank: i64,
    /// `None` if it must be read.
    next: Option<Next>,
    lane: Option<Lane>,
    is_finished: bool,
    /// It has ended, and finishing it had a fault that is tried again then.
    finish_at: Option<Timestamp>,
    files: BTreeSet<String>,
    /// Since when `next` has been of this kind, and how often it has been read since.
    since: Timestamp,
    looks: u32,
    read_at: Timestamp,
    /// How many changes had landed when the work began that ended with that reading.
    landed_then: usize,
    /// The base has been merged into it, so the next landing would undo that work.
    is_up_to_date: bool,
    /// It was ready to land, and another change's landing has sent it back to its reviewers.
    is_sent_back: bool,
    place_in_line: InLine,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    goal: Goal,
    /// A new policy may change them.
    pub limits: Limits,
    slots: Vec<ScheduledChange>,
    /// How many ranks have been given.
    ranks: i64,
    landed: usize,
    /// When a job last ended.
    worked_at: Timestamp,
    /// No [`Start::Look`] comes before this.
    next_look: Timestamp,
    /// Nothing more can happen, and the changes that still wait are being finished.
    is_closing: bool,
    /// How long the longest test run has taken.
    pub test_time: Duration,
}

impl Schedule {
    /// The changes are in the order in which they are to land.
    pub fn new(
        changes: impl IntoIterator<Item = Option<ChangeId>>,
        goal: Goal,
        limits: Limits,
        now: Timestamp,
    ) -> Self {
        let mut schedule = Self {
            goal,
            limits,
            slots: Vec::new(),
            ranks: 0,
            landed: 0,
            worked_at: now,
            next_look: now,
            is_closing: false,
            test_time: Duration::ZERO,
        };
        changes.into_iter().for_each(|id| _ = schedule.add(id, now));
        schedule
    }

    /// Puts a change last, and gives its place. That may be the place of one that has finished.
    pub fn add(&mut self, id: Option<ChangeId>, now: Timestamp) -> usize {
        self.ranks += 1;
        let slot = ScheduledChange {
            id,
            rank: self.ranks,
            next: None,
            lane: None,
            is_finished: false,
            finish_at: None,
            files: BTreeSet::new(),
            since: now,
            looks: 0,
            read_at: now,
            landed_then: self.landed,
            is_up_to_date: false,
            is_sent_back: false,
            place_in_line: InLine::Waiting,
        };
        self.is_closing = false;
        let place = self.slots.iter().position(|it| it.is_finished).unwrap_or(self.slots.len());
        self.slots.splice(place..self.slots.len().min(place + 1), [slot]);
        place
    }

    /// Its jobs start before all others, and it waits for no batch to fill.
    pub fn put_first(&mut self, place: usize) {
        self.ranks += 1;
        self.slots[place].rank = -self.ranks;
    }

    /// How many more changes the run should take up now.
    pub fn room(&self) -> usize {
        let at_work =
            |it: &&ScheduledChange| !it.is_finished && matches!(it.next, None | Some(Next::Do(_)));
        MOST_AT_WORK.saturating_sub(self.slots.iter().filter(at_work).count())
    }

    /// A change is back from its work, and has been read.
    pub fn report(&mut self, place: usize, next: Next, files: BTreeSet<String>, now: Timestamp) {
        self.keep_first(place, &next);
        let slot = &mut self.slots[place];
        if matches!(slot.next, Some(Next::Do(_))) {
            self.worked_at = now;
        }
        let is_same = match (&slot.next, &next) {
            (Some(Next::Wait(Until::Forge(old))), Next::Wait(Until::Forge(new))) => {
                discriminant(old) == discriminant(new)
            }
            (Some(Next::Wait(old)), Next::Wait(new)) => discriminant(old) == discriminant(new),
            (old, new) => old.as_ref() == Some(new),
        };
        (slot.since, slot.looks) = if is_same { (slot.since, slot.looks + 1) } else { (now, 1) };
        slot.is_sent_back = matches!(next, Next::Do(Job::Tools | Job::Review))
            && (slot.is_sent_back || slot.next == Some(Next::Do(Job::Land)));
        self.landed += usize::from(next == Next::Done && !is_same);
        (slot.next, slot.lane, slot.files, slot.read_at) = (Some(next), None, files, now);
    }

    /// A change is back, and nothing new is known of it.
    pub fn release(&mut self, place: usize) {
        let slot = &mut self.slots[place];
        slot.is_finished = slot.lane.take() == Some(Lane::Finishing);
    }

    /// A change is back, and could not be finished yet.
    pub fn finish_later(&mut self, place: usize, at: Timestamp) {
        let slot = &mut self.slots[place];
        (slot.lane, slot.finish_at) = (None, Some(at));
    }

    /// Has a change read again, since something outside the run has happened to it.
    pub fn forget(&mut self, place: usize) {
        (self.slots[place].next, self.slots[place].finish_at, self.is_closing) =
            (None, None, false);
    }

    /// Whether the run will look again at what this change waits for.
    pub fn will_wait(&self, place: usize) -> bool {
        self.look_at(&self.slots[place]).is_some()
    }

    pub fn is_finished(&self, place: usize) -> bool {
        self.slots[place].is_finished
    }

    pub fn is_over(&self) -> bool {
        self.slots.iter().all(|slot| slot.is_finished)
    }

    /// The changes that could land now, if the run had its turn.
    pub fn batch(&self, now: Timestamp) -> Vec<usize> {
        let mut batch = self.ready_to_land(now);
        let (Some(&first), Some(due), false) =
            (batch.first(), self.batch_due(), self.is_busy(Lane::Landing))
        else {
            return Vec::new();
        };
        let rank = |place: &usize| self.slots[*place].rank;
        let last = batch.get(self.limits.batch - 1).map_or(i64::MAX, rank);
        let is_awaited = |it: &ScheduledChange| it.rank < last && self.is_on_its_way(it);
        if now < due && rank(&first) > 0 && self.slots.iter().any(is_awaited) {
            return Vec::new();
        }
        for (place, slot) in self.idle().filter(|(_, it)| it.rank > rank(&first)) {
            let is_parent = |at: &usize| matches!(&slot.next, Some(Next::Wait(Until::Landed(it))) if self.slots[*at].is(it));
            batch.extend((self.goal.batches && batch.iter().any(is_parent)).then_some(place));
        }
        batch.sort_unstable_by_key(rank);
        batch
    }

    /// Marks what it gives as under way. `may_land` is false while another run is landing changes.
    pub fn start(&mut self, now: Timestamp, may_land: bool) -> Vec<Start> {
        let (mut starts, is_closing) = (Vec::new(), self.is_closing);
        self.pass_over_the_slow(now);
        let batch = if may_land { self.batch(now) } else { Vec::new() };
        if !batch.is_empty() {
            batch.iter().for_each(|place| self.slots[*place].lane = Some(Lane::Landing));
            starts.push(Start::Land(batch));
        }
        for place in Vec::from_iter(self.idle().map(|it| it.0).filter(|_| !is_closing)) {
            starts.extend(self.wanted(place, now).and_then(|start| self.take(start)));
        }
        starts.extend((!is_closing).then(|| self.look(now)).flatten());
        let is_idle = self.slots.iter().all(|it| it.lane.is_none_or(|it| it == Lane::Finishing))
            && self.wake_at(now).is_none()
            && self.batch(now).is_empty();
        if is_idle {
            // What a change waits for may have happened meanwhile, in this run or another.
            let is_old = |it: &ScheduledChange| {
                !it.is_final()
                    && (it.landed_then < self.landed || it.read_at + FRESH < self.worked_at)
            };
            let old: Vec<_> =
                self.idle().filter(|(_, it)| is_old(it)).map(|it| Start::Read(it.0)).collect();
            self.is_closing = old.is_empty();
            let rest = if old.is_empty() {
                self.idle().map(|it| Start::Finish(it.0)).collect()
            } else {
                old
            };
            starts.extend(rest.into_iter().filter_map(|start| self.take(start)));
        }
        starts
    }

    /// When time alone next gives it something to start.
    pub fn wake_at(&self, now: Timestamp) -> Option<Timestamp> {
        let looks = self.idle().filter_map(|(_, slot)| self.look_at(slot));
        looks.chain(self.batch_due()).filter(|at| *at > now).min()
    }

    /// In the order in which they are to land.
    fn idle(&self) -> impl Iterator<Item = (usize, &ScheduledChange)> {
        let mut idle = Vec::from_iter(self.slots.iter().enumerate());
        idle.retain(|(_, it)| it.lane.is_none() && !it.is_finished);
        idle.sort_unstable_by_key(|(_, it)| it.rank);
        idle.into_iter()
    }

    fn is_busy(&self, lane: Lane) -> bool {
        self.slots.iter().any(|it| it.lane == Some(lane))
    }

    fn job(&self, slot: &ScheduledChange) -> Option<Job> {
        match slot.next {
            Some(Next::Do(job)) if !slot.is_finished && self.goal.allows(job) => Some(job),
            _ => None,
        }
    }

    /// Whether it may soon be ready to land, with no landing before that.
    fn is_on_its_way(&self, slot: &ScheduledChange) -> bool {
        match (self.job(slot), slot.lane) {
            (_, Some(lane)) => !matches!(lane, Lane::Finishing | Lane::Looking),
            (Some(Job::Review), None) if slot.is_sent_back => false,
            (Some(job), None) => !matches!(
                job,
                Job::Land | Job::UpdateBranch | Job::MergeBase | Job::Repair(Repair::Conflict)
            ),
            (None, None) => match &slot.next {
                Some(Next::Wait(Until::Time(at, _))) => *at <= slot.read_at + BATCH_WAIT,
                next => next.is_none(),
            },
        }
    }

    fn batch_due(&self) -> Option<Timestamp> {
        let ready = self.idle().filter(|(_, it)| self.job(it) == Some(Job::Land));
        Some(ready.map(|(_, it)| it.since).min()? + BATCH_WAIT.max(self.test_time))
    }

    fn wanted(&self, place: usize, now: Timestamp) -> Option<Start> {
        let slot = Some(&self.slots[place]).filter(|it| it.lane.is_none() && !it.is_finished)?;
        let is_old = slot.landed_then < self.landed;
        let has_landed = |other: &ChangeId| {
            self.slots.iter().any(|it| it.is(other) && it.next == Some(Next::Done))
        };
        match (&slot.next, self.job(slot)) {
            _ if let Some(at) = slot.finish_at => (at <= now).then_some(Start::Finish(place)),
            (None, _) => Some(Start::Read(place)),
            (_, Some(Job::Land)) => None,
            (_, Some(job)) => self.may_start(place, job, now).then_some(Start::Job {
                place,
                job,
                is_stale: is_old || now > slot.read_at + FRESH,
            }),
            (Some(Next::Wait(until)), _) => {
                let is_due = match until {
                    Until::Landed(other) | Until::Settled(other) => is_old && has_landed(other),
                    until => is_old && matches!(until, Until::BasePasses(_)),
                };
                let at = self.look_at(slot).filter(|_| !self.shares_looks(slot));
                let read = (is_due || at.is_some_and(|at| at <= now)).then_some(Start::Read(place));
                read.or(self.is_left_to_the_queue(slot, until).then_some(Start::Finish(place)))
            }
            _ => Some(Start::Finish(place)),
        }
    }

    fn take(&mut self, start: Start) -> Option<Start> {
        let (place, lane, width) = match start {
            Start::Job { place, job: Job::Tools, .. } => (place, Lane::Tools, READERS),
            // One more than may run, so that the next is ready when an agent ends.
            Start::Job { place, job: Job::Review | Job::Plan | Job::Repair(_), .. } => {
                (place, Lane::Agents, self.limits.agents + 1)
            }
            Start::Job { place, job: Job::Verify, .. } => (place, Lane::Tests, self.limits.tests),
            Start::Job { place, .. } | Start::Read(place) => (place, Lane::Reading, READERS),
            Start::Finish(place) => (place, Lane::Finishing, 1),
            Start::Land(_) | Start::Look(_) => return Some(start),
        };
        (self.slots.iter().filter(|it| it.lane == Some(lane)).count() < width).then_some(())?;
        let slot = &mut self.slots[place];
        slot.lane = Some(lane);
        slot.landed_then = self.landed;
        slot.is_up_to_date |= matches!(
            start,
            Start::Job {
                job: Job::UpdateBranch | Job::MergeBase | Job::Repair(Repair::Conflict),
                ..
            }
        );
        if matches!(start, Start::Job { job: Job::UpdateBranch, .. }) {
            slot.place_in_line = InLine::First;
        }
        Some(start)
    }
}

impl ScheduledChange {
    fn is(&self, change: &ChangeId) -> bool {
        self.id.as_ref() == Some(change)
    }

    fn is_final(&self) -> bool {
        self.finish_at.is_some()
            || matches!(self.next, Some(Next::Done | Next::Stopped(_) | Next::NeedsPerson(_)))
    }
}
