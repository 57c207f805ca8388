//! Keeps one change's landing from undoing the update, the CI run or the test run of another.

use std::time::Duration;

use jiff::Timestamp;

use super::{Lane, Schedule, ScheduledChange};
use crate::next::{ForgeObstacle, Job, Next, Repair, Until};

/// How long the others wait for a change whose checks, update or merge are running.
const FOR_WORK: Duration = Duration::from_secs(60 * 60);

/// The same, for a change that has nothing running. It is less than the longest pause after a fault.
const FOR_THE_FORGE: Duration = Duration::from_secs(45);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum InLine {
    Waiting,
    /// It has been updated or tested for the base as it is, so nothing else lands before it.
    First,
    /// It was first and took too long, so it is tested only when no other is ready.
    Last,
}

impl Schedule {
    /// A change that comes back from the landing job and waits for the forge stays first.
    pub(super) fn keep_first(&mut self, place: usize, next: &Next) {
        let (Next::Wait(Until::Forge(obstacle)), Some(Lane::Landing)) =
            (next, self.slots[place].lane)
        else {
            return;
        };
        let is_first = |it: &&mut ScheduledChange| it.place_in_line == InLine::First;
        if *obstacle == ForgeObstacle::Merging {
            self.slots
                .iter_mut()
                .filter(is_first)
                .for_each(|it| it.place_in_line = InLine::Waiting);
        } else if self.slots[place].place_in_line == InLine::Last
            || self.slots.iter_mut().any(|it| is_first(&it))
        {
            return;
        }
        self.slots[place].place_in_line = InLine::First;
    }

    pub(super) fn pass_over_the_slow(&mut self, now: Timestamp) {
        for slot in self.slots.iter_mut().filter(|it| it.place_in_line == InLine::First) {
            slot.place_in_line = match slot.is_in_time(now) {
                Some(true) => InLine::First,
                Some(false) => InLine::Last,
                None => InLine::Waiting,
            };
        }
    }

    /// In order.
    pub(super) fn ready_to_land(&self, now: Timestamp) -> Vec<usize> {
        // One that this run will not look at again holds nobody up.
        let is_first = |it: &ScheduledChange| {
            it.place_in_line == InLine::First
                && it.is_in_time(now) == Some(true)
                && (!matches!(it.next, Some(Next::Wait(_))) || self.look_at(it).is_some())
        };
        let has_first = self.slots.iter().any(is_first);
        let mut ready: Vec<_> =
            self.idle().filter(|it| self.job(it.1) == Some(Job::Land)).collect();
        ready.retain(|(_, it)| !has_first || is_first(it));
        if ready.iter().any(|(_, it)| it.place_in_line != InLine::Last) {
            ready.retain(|(_, it)| it.place_in_line != InLine::Last);
        }
        ready.into_iter().map(|it| it.0).collect()
    }

    /// A merge of the base is wasted if another change lands first and calls for a further one.
    pub(super) fn may_start(&self, place: usize, job: Job, now: Timestamp) -> bool {
        let own = &self.slots[place];
        let mut others = self.slots.iter().filter(|it| it.rank != own.rank && !it.is_finished);
        let awaits_forge = |it: &ScheduledChange| {
            (it.is_up_to_date || it.place_in_line == InLine::First)
                && matches!(it.next, Some(Next::Wait(_)))
                && it.is_in_time(now) == Some(true)
        };
        let is_ahead = |it: &ScheduledChange| match self.job(it) {
            Some(Job::Land) => true,
            Some(its) if its == job => {
                it.rank < own.rank || it.lane.is_some() || it.place_in_line == InLine::First
            }
            _ => it.is_up_to_date && self.is_on_its_way(it),
        };
        match job {
            Job::UpdateBranch | Job::MergeBase => {
                own.place_in_line == InLine::First
                    || !others.any(|it| is_ahead(it) || awaits_forge(it))
            }
            Job::Repair(Repair::Conflict) => !others.any(|it| {
                let is_first = is_ahead(it)
                    || self.is_on_its_way(it)
                    || (awaits_forge(it) && self.look_at(it).is_some());
                is_first && (it.next.is_none() || !it.files.is_disjoint(&own.files))
            }),
            Job::Review if own.is_sent_back => !others.any(|it| {
                let is_first = self.job(it) == Some(Job::Land)
                    || (it.is_sent_back && (it.rank < own.rank || it.lane == Some(Lane::Agents)));
                is_first && !it.files.is_disjoint(&own.files)
            }),
            _ => true,
        }
    }
}

impl ScheduledChange {
    /// Whether it is still worth waiting for. `None` if it is not about to land.
    fn is_in_time(&self, now: Timestamp) -> Option<bool> {
        let patience = match self.next.as_ref().filter(|_| !self.is_finished)? {
            Next::Do(Job::Repair(_) | Job::Plan) => return None,
            Next::Do(_) => return Some(true),
            Next::Wait(Until::Forge(ForgeObstacle::Updating | ForgeObstacle::Merging)) => FOR_WORK,
            Next::Wait(Until::Ci(ci) | Until::Forge(ForgeObstacle::Checks(ci))) => {
                if ci.pending.is_empty() { FOR_THE_FORGE } else { FOR_WORK }
            }
            Next::Wait(
                Until::Forge(
                    ForgeObstacle::Unknown | ForgeObstacle::Blocked(_) | ForgeObstacle::Rules(_),
                )
                | Until::Time(..),
            ) => FOR_THE_FORGE,
            _ => return None,
        };
        Some(now < self.since + patience)
    }
}
