//! Leaves a gate out of one round, by a path rule or on a person's word. A skip is never a pass.

use super::PendingEvents;
use crate::id::GateName;
use crate::ledger::{Event, Skip, Target};
use crate::machine::{State, Trigger};
use crate::policy::Policy;
use crate::{Code, Refusal, Result, text};

impl PendingEvents {
    /// `paths` are all that `target` touches, under their old and new names.
    pub fn skip_by_paths(
        &mut self,
        policy: &Policy,
        target: &Target,
        paths: &[String],
    ) -> Result<()> {
        self.check_policy()?;
        let skipped = self.missing_gates().filter(|gate| policy.skips(gate.as_str(), paths));
        for gate in skipped.cloned().collect::<Vec<_>>() {
            self.record_submitted_failures()?;
            if self.state == State::Review && !self.has_open_blocker(&gate) {
                self.bind(target)?;
                let skip = Skip {
                    gate,
                    by: None,
                    reason: "every changed path matches a rule that skips it".to_owned(),
                };
                self.record_skip(skip)?;
            }
        }
        Ok(())
    }

    /// A person's decision, for this head only.
    pub fn skip(&mut self, gate: &GateName, target: &Target, reason: &str) -> Result<()> {
        self.check_policy()?;
        self.record_submitted_failures()?;
        let change = self.change().word();
        let refuse = |why: String, hint: String| Err(Refusal::new(Code::CannotSkip, why, hint));
        if self.has_open_blocker(gate) {
            let hint =
                format!("repair it, or else: git gate dismiss {change} --key KEY --reason REASON");
            return refuse(format!("{gate} has an open blocker, which a skip would hide"), hint);
        } else if *gate == GateName::diff_check() {
            return refuse(
                format!("{gate} is built in, and always runs"),
                self.change().run_command(),
            );
        } else if !self.missing_gates().any(|it| it == gate) {
            let hint = match text::list(self.missing_gates()) {
                missing if missing.is_empty() => self.hint().to_string(),
                missing => format!("name a gate that has no verdict: {missing}"),
            };
            return refuse(format!("this head needs no verdict from {gate}"), hint);
        }
        self.allow(Trigger::GateSkipped)?;
        self.bind(target)?;
        let (by, reason) = (Some(self.stamp.actor.clone()), reason.to_owned());
        self.record_skip(Skip { gate: gate.clone(), by, reason })
    }

    /// Cancels a review that is still out. Otherwise its FAIL could be accepted and never count.
    fn record_skip(&mut self, skip: Skip) -> Result<()> {
        let out = self.unspent_permits().filter(|it| it.gate == skip.gate && it.result().is_none());
        for token in out.map(|it| it.token.clone()).collect::<Vec<_>>() {
            self.cancel_permit(&token, "its gate was skipped")?;
        }
        self.fire(Trigger::GateSkipped, Event::GateSkipped { skip })
    }
}
