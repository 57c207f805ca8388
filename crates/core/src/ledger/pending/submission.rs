//! Decides `submit` and `hold`.

use super::PendingEvents;
use crate::caller::Caller;
use crate::id::{CommitId, Digest};
use crate::ledger::{Event, Hold, Ledger, Target};
use crate::machine::Trigger;
use crate::{Result, text};

impl PendingEvents {
    /// Says that `head` is finished, and lifts a hold. `local_tip` is that of its branch in this clone.
    pub fn submit(
        &mut self,
        (head, local_tip): (&CommitId, Option<&CommitId>),
        first: bool,
        caller: Caller,
    ) -> Result<()> {
        caller.check_outside_the_gate("`submit`")?;
        if let Some(hold) = self.hold.as_ref().filter(|it| it.by_person) {
            let reason = hold.reason.as_ref().map(|it| format!(" ({})", text::line(it)));
            let (change, reason) = (self.change(), reason.unwrap_or_default());
            caller.check_may_decide(&format!("lifting {}'s hold of {change}{reason}", hold.by))?;
        }
        let (head, local_tip) = (head.clone(), local_tip.filter(|it| *it != head).cloned());
        self.fire(Trigger::Submitted, Event::Submitted { head, first, local_tip })
    }

    /// For a commit that the gate has built on `from`, or has asked the forge to build.
    pub fn extend_submission(&mut self, from: &CommitId, head: &CommitId) -> Result<()> {
        if !self.is_submitted(from) || self.is_submitted(head) {
            return Ok(());
        }
        self.fire(Trigger::Submitted, Event::SubmissionExtended { head: head.clone() })
    }

    /// An agent's hold does not replace a person's.
    pub fn hold(
        &mut self,
        live: Option<&Target>,
        reason: Option<&str>,
        caller: Caller,
    ) -> Result<()> {
        self.allow(Trigger::Held)?;
        let by_person = caller.check_may_decide("a hold").is_ok();
        if !by_person && self.hold.as_ref().is_some_and(|it| it.by_person) {
            return Ok(());
        }
        // So that its commits are known under any other name.
        if let (None, Some(live)) = (self.head(), live) {
            self.bind(live)?;
        }
        let origin = Digest::of_json(&(&self.id, "hold", self.seen.len()));
        let (by, reason) = (self.stamp.actor.clone(), reason.map(str::to_owned));
        self.fire(Trigger::Held, Event::Held { hold: Hold { by, by_person, reason, origin } })
    }

    /// For the commits that came after the head that `merged` was merged at.
    pub fn take_over_the_rest(&mut self, merged: &Ledger) -> Result<()> {
        self.take_over_hold(merged)?;
        let (Some(it), None) = (&merged.submission, &self.hold) else { return Ok(()) };
        let (head, first, local_tip) = (it.head().clone(), it.first, it.local_tip.clone());
        self.fire(Trigger::Submitted, Event::Submitted { head, first, local_tip })
    }

    /// A new name for the same work lifts no hold.
    pub(super) fn take_over_hold(&mut self, previous: &Ledger) -> Result<()> {
        let is_new = |it: &Hold| {
            !self.seen.contains(&it.origin) && self.hold.as_ref().is_none_or(|own| !own.by_person)
        };
        let hold = previous.hold.clone().filter(is_new);
        hold.map_or(Ok(()), |hold| self.fire(Trigger::Held, Event::Held { hold }))
    }
}
