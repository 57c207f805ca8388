//! Keeps a ledger and those who write to it under one policy.

use std::collections::BTreeSet;

use super::PendingEvents;
use crate::id::GateName;
use crate::ledger::{Event, Kind, Rules};
use crate::machine::Trigger;
use crate::policy::Policy;
use crate::{Code, Refusal, Result};

/// What the asker's policy says, as far as requests are held to it.
#[derive(Clone, Debug)]
pub(super) struct Read {
    rules: Rules,
    /// The gates that name a program, and no reviewer from outside.
    programs: BTreeSet<GateName>,
    refuses_outside_reviews: bool,
    has_design_reviewer: bool,
}

impl PendingEvents {
    /// Says which policy the asker has read. `rules` are that policy's.
    pub fn asked_under(&mut self, policy: &Policy, rules: &Rules) {
        let chains = policy.reviewers.iter();
        let programs = chains.filter(|(_, chain)| chain.iter().all(|it| !it.route.is_outside()));
        self.policy = Some(Read {
            rules: rules.clone(),
            programs: programs.map(|(gate, _)| gate.clone()).collect(),
            refuses_outside_reviews: policy.refuses_outside_reviews,
            has_design_reviewer: policy.has_design_reviewer(),
        });
    }

    /// Puts the ledger under the asker's policy. Only one who has just read it may ask for that.
    pub fn follow(&mut self) -> Result<()> {
        let is_new = |read: &Read| !read.rules.is_same_as(&self.rules);
        let Some(read) = self.policy.clone().filter(is_new) else { return Ok(()) };
        self.record_submitted_failures()?;
        let is_typed_in = |gate: &GateName| {
            let verdict = self.round.verdicts.get(gate).map(|it| &it.usage);
            let handed_in = self.unspent_permits().filter(|it| it.gate == *gate);
            verdict.into_iter().chain(handed_in.filter_map(|it| it.usage())).any(|it| it.typed_in)
        };
        // Only an edit of the policy voids a verdict, and never an upgrade.
        let is_edited = read.rules.digest != self.rules.digest;
        let void = read.rules.gates.iter().filter(|(name, gate)| {
            self.rules.gates.get(*name) != Some(gate)
                || (is_edited && read.refuses_outside_reviews && is_typed_in(name))
        });
        let voided = void.map(|(name, _)| name.clone()).collect();
        self.fire(Trigger::PolicyChanged, Event::PolicyChanged { rules: read.rules, voided })
    }

    /// Refuses if another run has put the ledger under another policy. The asker would run that
    /// policy's gates with the reviewers of its own.
    pub fn check_policy(&self) -> Result<()> {
        if self.policy.as_ref().is_none_or(|read| read.rules.digest == self.rules.digest) {
            return Ok(());
        }
        let message = "the policy changed while this command ran";
        Err(Refusal::new(Code::LedgerChanged, message, self.change().run_command()).passing())
    }

    /// For a result that no run of the gate produced. Says whether it stands in for a program.
    pub fn check_from_outside(&self, gate: &GateName) -> Result<bool> {
        if self.rules.kind(gate) == Kind::Tool {
            let message = format!("{gate} is a tool, and its verdict comes only from running it");
            let hint = format!("run it: git gate ledger run-tools {}", self.change().word());
            return Err(Refusal::new(Code::ToolGate, message, hint));
        }
        match self.policy.as_ref().filter(|read| read.programs.contains(gate)) {
            Some(read) if read.refuses_outside_reviews => Err(Refusal::new(
                Code::OutsideReview,
                format!("the policy names a program for {gate}, and lacks `outside_reviews: true`"),
                format!("let that program review: {}", self.change().run_command()),
            )),
            read => Ok(read.is_some()),
        }
    }

    pub(super) fn has_design_reviewer(&self) -> bool {
        self.policy.as_ref().is_some_and(|read| read.has_design_reviewer)
    }
}
