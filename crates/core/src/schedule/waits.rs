//! When a change that waits is looked at again, and when the run stops waiting for it.

use std::time::Duration;

use jiff::Timestamp;

use super::merge_order::InLine;
use super::{FRESH, LONGEST_PAUSE, Lane, Schedule, ScheduledChange, Start};
use crate::next::{ForgeObstacle, Next, StopAt, Takes, Until, pause};

/// For a forge to work out its rules, even without `--wait`.
const FORGE_TIME: Duration = Duration::from_secs(15);

/// For an update or a merge that the forge was asked for, even without `--wait`.
const REQUEST_TIME: Duration = Duration::from_secs(90);

/// Between two looks at all waiting pull requests: this much for each of them, up to the second.
const LOOK_GAP: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(10));

impl Schedule {
    /// Once any waiting pull request is due, all are looked at.
    pub(super) fn look(&mut self, now: Timestamp) -> Option<Start> {
        let waiting = || self.idle().filter(|(_, it)| self.shares_looks(it));
        let is_due = waiting().any(|(_, it)| self.look_at(it).is_some_and(|at| at <= now));
        let places: Vec<_> = waiting().map(|it| it.0).collect();
        (is_due && !self.is_busy(Lane::Looking)).then_some(())?;
        for place in &places {
            let slot = &mut self.slots[*place];
            (slot.lane, slot.landed_then) = (Some(Lane::Looking), self.landed);
        }
        self.next_look = now + (LOOK_GAP.0 * places.len() as u32).min(LOOK_GAP.1);
        Some(Start::Look(places))
    }

    pub(super) fn shares_looks(&self, slot: &ScheduledChange) -> bool {
        self.limits.looks_together
            && slot.finish_at.is_none()
            && slot.id.as_ref().is_some_and(|it| it.pr().is_some())
            && matches!(&slot.next, Some(Next::Wait(it)) if self.wait_ends(slot, it).is_some())
    }

    /// When what it waits for is next looked at. `None` if only this run's own work can end the wait.
    pub(super) fn look_at(&self, slot: &ScheduledChange) -> Option<Timestamp> {
        let (Some(Next::Wait(until)), None) = (&slot.next, slot.finish_at) else {
            return slot.finish_at;
        };
        if let Until::Time(at, _) = until {
            return Some(*at);
        }
        let longest = match until {
            Until::OtherRun(_) | Until::Forge(ForgeObstacle::Updating | ForgeObstacle::Merging) => {
                FRESH
            }
            _ => LONGEST_PAUSE,
        };
        let own = slot.read_at + pause(slot.looks, longest);
        let at = if self.shares_looks(slot) { own.max(self.next_look) } else { own };
        self.wait_ends(slot, until).map(|end| end.min(at))
    }

    /// `None` if looking again cannot help, or its time is up.
    fn wait_ends(&self, slot: &ScheduledChange, until: &Until) -> Option<Timestamp> {
        let at_least = match until {
            Until::Time(..)
            | Until::Submitted(_)
            | Until::OpenForMerging(_)
            | Until::OutsideReview(_)
            | Until::Turn(_) => return None,
            Until::Landed(other) | Until::Settled(other)
                if self.goal.stop_at != StopAt::Merged
                    || self.goal.takes == Takes::Submitted
                    || self.slots.iter().any(|it| it.is(other)) =>
            {
                return None;
            }
            Until::Forge(ForgeObstacle::Unknown) => Some(FORGE_TIME),
            // The gate has just posted its status.
            Until::Forge(ForgeObstacle::Blocked(_)) if slot.place_in_line == InLine::First => {
                Some(FORGE_TIME)
            }
            Until::Forge(ForgeObstacle::Updating | ForgeObstacle::Merging) => Some(REQUEST_TIME),
            _ => None,
        };
        let end = self.goal.deadline.max(at_least.map(|it| slot.since + it));
        end.filter(|end| slot.read_at < *end)
    }

    /// Under `--watch` there may never be a moment at which all changes are idle.
    pub(super) fn is_left_to_the_queue(&self, slot: &ScheduledChange, until: &Until) -> bool {
        let is_at_work = |other| self.slots.iter().any(|it| it.is(other) && !it.is_finished);
        self.goal.takes == Takes::Submitted
            && self.look_at(slot).is_none()
            && !matches!(until, Until::Landed(other) | Until::Settled(other) if is_at_work(other))
    }
}
