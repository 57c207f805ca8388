//! What people decide.

use std::collections::BTreeSet;

use super::PendingEvents;
use crate::id::Digest;
use crate::key::Key;
use crate::ledger::{Dismissal, Escalation, Event};
use crate::machine::Trigger;
use crate::{Code, Refusal, Result, text};

impl PendingEvents {
    pub fn dismiss(&mut self, key: &Key, reason: &str) -> Result<()> {
        self.allow(Trigger::BlockerDismissed)?;
        // The test of a closed blocker can still fail on the tree that lands.
        let tested = self.proven_tests().filter(|it| it.key() == key).map(|it| &it.gate);
        let blocking = self.blockers().filter(|it| it.key == key).map(|it| it.gate);
        let gates: BTreeSet<_> = blocking.chain(tested).cloned().collect();
        if gates.is_empty() {
            let open = self.open_keys();
            let hint = if open.is_empty() {
                self.hint().to_string()
            } else {
                format!("name one that is: {}", text::list(open.iter().map(Key::word)))
            };
            return Err(Refusal::new(
                Code::NoSuchBlocker,
                format!("{key} is not an open blocker"),
                hint,
            ));
        }
        let target = self.round.target.as_ref();
        let dismissal = Dismissal {
            key: key.clone(),
            findings: gates.iter().flat_map(|gate| self.findings_to_dismiss(key, gate)).collect(),
            gates,
            reason: reason.to_owned(),
            by: self.stamp.actor.clone(),
            lines: target.and_then(|target| Dismissal::lines_of(key, &target.footprint)),
            lapsed: false,
        };
        self.fire(Trigger::BlockerDismissed, Event::BlockerDismissed { dismissal })
    }

    pub fn escalate(&mut self, reason: &str) -> Result<()> {
        let origin = Digest::of_json(&(&self.id, "escalation", self.decisions.len()));
        let escalation = Escalation::new(reason, origin);
        self.fire(Trigger::Escalated, Event::Escalated { escalation })
    }

    /// Grants `cycles` more, or else enough to leave one.
    pub fn resume(&mut self, reason: &str, cycles: Option<u32>) -> Result<()> {
        let left = self.cycles_left();
        let wanted = cycles.map_or(left, |more| left.saturating_add(more)).max(1);
        let granted = self.spent_cycles.saturating_add(wanted) - self.policy_cycles();
        self.fire(Trigger::Resumed, Event::Resumed { reason: reason.to_owned(), granted })
    }

    pub fn close(&mut self, reason: &str) -> Result<()> {
        self.fire(Trigger::Closed, Event::Closed { reason: reason.to_owned(), replaced: false })
    }

    /// Ends the ledger of a branch whose name has gone to other work.
    pub fn close_as_replaced(&mut self) -> Result<()> {
        let reason = "its branch now holds other work".to_owned();
        self.fire(Trigger::Closed, Event::Closed { reason, replaced: true })
    }
}
