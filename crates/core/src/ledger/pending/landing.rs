//! From clear gates to a merge.

use super::PendingEvents;
use crate::green::Green;
use crate::id::CommitId;
use crate::ledger::{Event, Merge, MergeAttempt, OwnMerge, Verification};
use crate::machine::{State, Trigger};
use crate::policy::MergeMethod;
use crate::{Code, Refusal, Result};

impl PendingEvents {
    /// Records nothing if a person has escalated or closed the change while it ran.
    pub fn record_verification(&mut self, verification: Verification) -> Result<()> {
        if matches!(self.state, State::EscalateHuman | State::Closed) {
            return Ok(());
        }
        self.fire(Trigger::VerificationRecorded, Event::VerificationRecorded { verification })
    }

    pub fn record_green(&mut self, green: &Green) -> Result<()> {
        self.allow(Trigger::GreenRecorded)?;
        self.confirm(green)?;
        if green.batch.is_some() {
            return Err(self.no_longer_green());
        }
        self.fire(Trigger::GreenRecorded, Event::GreenRecorded { marker: green.marker().clone() })
    }

    pub fn clear_green(&mut self) -> Result<()> {
        match self.marker {
            Some(_) => self.fire(Trigger::GreenCleared, Event::GreenCleared),
            None => Ok(()),
        }
    }

    /// Before the commit is on any branch. `round` is the one whose review it was made from.
    pub fn record_own_resolution(&mut self, round: u32, merge: OwnMerge) -> Result<()> {
        if merge.resolutions.is_empty() {
            return Ok(());
        } else if round != self.round.number || self.state != State::GatesClear {
            return Err(self.no_longer_green());
        }
        self.fire(Trigger::ConflictsResolved, Event::ConflictsResolved { merge })
    }

    /// `commit` is the one that will land, where the gate writes it.
    pub fn start_merge(
        &mut self,
        green: &Green,
        method: MergeMethod,
        commit: Option<CommitId>,
        attested: Vec<String>,
    ) -> Result<()> {
        self.allow(Trigger::MergeStarted)?;
        self.confirm(green)?;
        let marker = self.marker.clone().filter(|marker| green.is_marked_by(marker));
        let marker = marker.or_else(|| green.batch.map(|_| green.marker().clone()));
        let marker = marker.ok_or_else(|| self.no_longer_green())?;
        // In a batch, another change's verification may have run on it.
        let untested =
            green.is_untested && (green.batch.is_none() || self.round.verified.is_empty());
        let attempt =
            MergeAttempt { marker, method, commit, attested, batch: green.batch, untested };
        self.fire(Trigger::MergeStarted, Event::MergeStarted { attempt })
    }

    /// Records that `head` was merged, whoever did it.
    pub fn record_merged(
        &mut self,
        head: &CommitId,
        commit: Option<CommitId>,
        without_repairs: bool,
    ) -> Result<()> {
        self.merged(head, commit, false, without_repairs)
    }

    /// Records the merge that this run has started and seen through.
    pub fn record_own_merge(
        &mut self,
        head: &CommitId,
        commit: Option<CommitId>,
        without_repairs: bool,
    ) -> Result<()> {
        self.merged(head, commit, true, without_repairs)
    }

    fn merged(
        &mut self,
        head: &CommitId,
        commit: Option<CommitId>,
        is_own: bool,
        without_repairs: bool,
    ) -> Result<()> {
        let attempt = self.merge_attempt.as_ref().filter(|attempt| attempt.marker.head == *head);
        let by_gate = attempt.is_some_and(|it| it.commit.is_none() || it.commit == commit);
        let marked = self.marker.as_ref().is_some_and(|marker| marker.head == *head);
        // On a forge, someone else may have merged it after a batch was given up.
        let in_batch =
            attempt.is_some_and(|it| it.batch.is_some() && (is_own || it.commit.is_some()));
        // A hold that came during the merge has removed the marker.
        let is_its_own = by_gate && (in_batch || (is_own && self.hold.is_some()));
        let covered = self.state == State::GatesClear && (marked || is_its_own);
        self.fire(
            Trigger::Merged,
            Event::Merged {
                merge: Merge { head: head.clone(), commit, by_gate, covered, without_repairs },
            },
        )
    }

    /// The decision was made without the ledger's lock, so its grounds are checked under it.
    fn confirm(&self, green: &Green) -> Result<()> {
        if green.still_holds(self) { Ok(()) } else { Err(self.no_longer_green()) }
    }

    fn no_longer_green(&self) -> Refusal {
        let message = format!("the ledger of {} changed while this command ran", self.change());
        Refusal::new(Code::LedgerChanged, message, self.change().run_command()).passing()
    }
}
