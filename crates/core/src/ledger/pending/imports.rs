//! Decides what to take from other ledgers of the same change.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::PendingEvents;
use crate::Result;
use crate::id::{CommitId, Digest};
use crate::ledger::exchange::{Import, SharedBlocker};
use crate::ledger::{Cause, Clearance, Escalation, Event, Ledger, Overlap, SharedState, Used};
use crate::machine::Trigger;

/// No real change comes near this, and past it a counter could overflow.
const MOST_ROUNDS: u32 = 1_000_000;

impl PendingEvents {
    /// Takes what makes the gate stricter, each thing once. Returns whether anything was new.
    pub fn import(&mut self, standings: &[SharedState]) -> Result<bool> {
        self.record_submitted_failures()?;
        let untouched = self.records.is_empty() && self.repairs.is_empty();
        let newest =
            standings.iter().filter_map(|it| it.round.as_ref()).max_by_key(|it| it.started);
        let round = newest.filter(|round| {
            let is_older = self.round.cause == Cause::Import && round.started <= self.round.started;
            let is_this = self.round.target.as_ref().is_some_and(|it| it.is_same(&round.target));
            untouched
                && !is_this
                && !is_older
                && round.number < MOST_ROUNDS
                && !self.seen.contains(&round.origin())
        });
        let adopted_head =
            round.map(|round| &round.target.head).or(self.head()).filter(|_| untouched);

        let mut blockers: Vec<_> = (standings.iter().flat_map(|standing| &standing.blockers))
            .map(|it| SharedBlocker {
                current: it.current && Some(&it.claim.head) == adopted_head,
                ..it.clone()
            })
            .filter(|it| {
                let becomes_current = it.current && (round.is_some() || !self.is_current(it));
                becomes_current
                    || !self.seen.contains(&it.claim.origin)
                    || self.withheld_copy_of(it).is_some()
            })
            .collect();
        // Where two ledgers hold one claim, the stricter view of it is taken.
        blockers.sort_by_key(|blocker| {
            (!blocker.current, !blocker.survived, blocker.claim.is_withheld())
        });
        let mut taken = BTreeSet::new();
        blockers.retain(|blocker| taken.insert(blocker.claim.origin.clone()));

        let escalations = (standings.iter().flat_map(|standing| &standing.escalations))
            .filter(|it| !self.seen.contains(&it.origin) && taken.insert(it.origin.clone()))
            .map(|escalation| Escalation { imported: true, ..escalation.clone() })
            .collect();
        let spent = standings.iter().map(|standing| standing.spent_cycles.min(MOST_ROUNDS));
        let spent_cycles = spent.fold(self.spent_cycles, u32::max);
        let mut used = self.attempts.used.clone();
        standings.iter().for_each(|standing| used.take(&standing.used));
        let used = Some(used).filter(|used| *used != self.attempts.used).unwrap_or_default();
        let import = Import { spent_cycles, blockers, escalations, round: round.cloned(), used };

        let is_new = spent_cycles > self.spent_cycles
            || import.round.is_some()
            || !crate::is_unset(&import.used)
            || !import.blockers.is_empty()
            || !import.escalations.is_empty();
        if is_new {
            self.fire(Trigger::Imported, Event::Imported { import })?;
        }
        Ok(is_new)
    }

    /// Takes over from an earlier ledger of the same work in this clone. Where that one's branch is
    /// gone, what people dismissed in it stays dismissed, for as long as the lines stay the same.
    pub fn carry_on(&mut self, previous: &Ledger, overlap: &Overlap) -> Result<()> {
        self.inherit_tests(&previous.tests.proven)?;
        if let (None, Some(intent)) = (&self.intent, &previous.intent) {
            self.record_intent(intent)?;
        }
        self.take_over_hold(previous)?;
        self.import(&[previous.legacy()])?;
        let is_same_round = self.round.target == previous.round.target;
        for dismissal in
            previous.standing_dismissals().filter(|_| is_same_round && !overlap.goes_on_beside)
        {
            if !self.dismissals.contains(dismissal) {
                let event = Event::BlockerDismissed { dismissal: dismissal.clone() };
                self.fire(Trigger::BlockerDismissed, event)?;
            }
        }
        Ok(())
    }

    /// For a change that would land commits of other ones, which may be open or closed. It must pass
    /// the tests that proved a blocker there, and those that a repair edited there.
    pub fn take_tests_on(&mut self, found: &[(Ledger, CommitId)]) -> Result<()> {
        let mut newest_first: Vec<_> = found.iter().collect();
        newest_first.sort_by_key(|(other, _)| Reverse(other.updated));
        for (other, commit) in newest_first {
            let proven = other.proven_tests().filter(|test| {
                other.heads_with_test(test).any(|head| head == commit)
                    && !self.tests.proven.iter().any(|own| own.may_have_replaced(test))
            });
            self.inherit_tests(proven.collect::<Vec<_>>())?;
        }

        let mut used = Used::default();
        for (other, commit) in found {
            used.add_tests(other.unaccepted_tests().filter(|edit| {
                other.heads_with_edit(edit).any(|head| head == commit)
                    && !self.attempts.used.edited_tests.contains(edit)
                    && !found.iter().any(|(it, _)| it.resumed.contains(&edit.origin()))
            }));
        }
        if used.edited_tests.is_empty() {
            return Ok(());
        }
        self.import(&[SharedState { used, ..SharedState::default() }]).map(drop)
    }

    fn is_current(&self, SharedBlocker { key, gate, .. }: &SharedBlocker) -> bool {
        let claim = self.keys.get(key).and_then(|history| history.claims.get(gate));
        claim.is_some_and(|claim| claim.round == self.round.number)
    }

    /// The caller has checked the signature, and [`Clearance::mismatch`].
    /// Returns whether it was taken.
    pub fn import_clearance(&mut self, clearance: &Clearance, signer: &str) -> Result<bool> {
        let Clearance { target, verifications, tests, dismissals, resumed, .. } = clearance;
        let adds_nothing = self.holds_clear(&target.head, &target.base)
            && tests.iter().all(|test| self.seen.contains(&test.origin()))
            && dismissals.iter().all(|it| self.holds_dismissal(it))
            && resumed.iter().all(|origin| self.resumed.contains(origin))
            && verifications
                .iter()
                .all(|pass| self.verification(&pass.tree, &pass.command).is_some());
        let is_taken = self.round.clearances.contains(&Digest::of_json(clearance));
        if adds_nothing
            || is_taken
            || clearance.policy != self.rules.digest
            || !clearance.is_clear()
        {
            return Ok(false);
        }
        self.record_submitted_failures()?;
        let event =
            Event::ClearanceImported { clearance: clearance.clone(), signer: signer.to_owned() };
        self.fire(Trigger::Imported, event).map(|()| true)
    }
}
