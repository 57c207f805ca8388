//! A permit's way from issued to completed.

use std::sync::Arc;

use super::PendingEvents;
use crate::formats::ReviewResult;
use crate::id::{Digest, GateName, RunId, Token};
use crate::key::Key;
use crate::ledger::{Event, InvalidAnswer, Runner, Stage, Target, Usage};
use crate::machine::Trigger;
use crate::{Code, Refusal, Result, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issued {
    pub token: Token,
    pub reused: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completed {
    pub receipt: Digest,
    pub already: bool,
}

impl PendingEvents {
    /// Gives the gate's unstarted permit, or issues `fresh`.
    pub fn issue_permit(
        &mut self,
        gate: &GateName,
        target: &Target,
        fresh: Token,
    ) -> Result<Issued> {
        self.check_policy()?;
        self.allow(Trigger::PermitIssued)?;
        if self.head().is_some() {
            self.bind(target)?;
        }
        if !self.missing_gates().any(|missing| missing == gate) {
            let owed = text::list(self.missing_gates().map(GateName::role));
            return Err(Refusal::new(
                Code::NotOwed,
                format!("{gate} is not owed in round {} of {}", self.round.number, self.change()),
                format!("ask for a role that is owed: {owed}"),
            ));
        }
        self.bind(target)?;
        self.issue(Trigger::PermitIssued, gate.clone(), None, fresh)
    }

    /// For `key`, or for the first key that needs a design.
    pub fn issue_design_permit(&mut self, key: Option<&Key>, fresh: Token) -> Result<Issued> {
        self.check_policy()?;
        self.allow(Trigger::DesignPermitIssued)?;
        let subject = self.design_subject(key)?;
        self.issue(Trigger::DesignPermitIssued, GateName::design_review(), Some(subject), fresh)
    }

    fn issue(
        &mut self,
        trigger: Trigger,
        gate: GateName,
        subject: Option<Key>,
        token: Token,
    ) -> Result<Issued> {
        let held = self.unspent_permits().find(|it| it.gate == gate && it.subject == subject);
        match held {
            Some(permit) if permit.stage == Stage::Issued => {
                Ok(Issued { token: permit.token.clone(), reused: true })
            }
            Some(permit) => Err(self.permit_refusal(permit)),
            None => {
                self.fire(trigger, Event::PermitIssued { token: token.clone(), gate, subject })?;
                Ok(Issued { token, reused: false })
            }
        }
    }

    pub fn start_permit(&mut self, token: &Token, run: &RunId, runner: Runner) -> Result<()> {
        self.check_policy()?;
        let permit = self.permit(token)?;
        if permit.stage != Stage::Issued {
            return Err(self.permit_refusal(permit));
        }
        let trigger = if permit.gate.is_design() {
            Trigger::DesignPermitStarted
        } else {
            Trigger::PermitStarted
        };
        self.fire(trigger, Event::PermitStarted { token: token.clone(), run: run.clone(), runner })
    }

    /// `by` is the run that started the permit; `None` for a reviewer from outside.
    pub fn complete_permit(
        &mut self,
        token: &Token,
        by: Option<&RunId>,
        result: ReviewResult,
        mut usage: Usage,
    ) -> Result<Completed> {
        let permit = self.permit(token)?;
        if permit.gate != result.gate {
            return Err(Refusal::new(
                Code::WrongGate,
                format!(
                    "gate: the result is for {}, but the permit is for {}",
                    result.gate, permit.gate
                ),
                format!("hand in the result of {}, or use the other gate's permit", permit.gate),
            ));
        }
        if let Some(claim) = result.ci_claims().find(|claim| claim.head_sha != permit.head) {
            return Err(Refusal::new(
                Code::WrongHead,
                format!(
                    "evidence.head_sha: {} is not the reviewed head {}",
                    claim.head_sha, permit.head
                ),
                "cite a check that ran on the reviewed head",
            ));
        }
        let receipt = permit.receipt_for(&result);
        match &permit.stage {
            Stage::Issued if by.is_none() => {
                usage.typed_in = self.check_from_outside(&permit.gate)?
            }
            Stage::Started { run, .. } if by == Some(run) => {}
            Stage::Completed { receipt: held, .. } | Stage::Consumed { receipt: held } => {
                if *held == receipt {
                    return Ok(Completed { receipt, already: true });
                }
                let message = format!("the permit {token} was completed with another result");
                return Err(Refusal::new(
                    Code::OtherResult,
                    message,
                    self.permit_refusal(permit).hint,
                ));
            }
            _ => return Err(self.permit_refusal(permit)),
        }
        self.check_answers(permit, &result)?;
        let (token, result) = (token.clone(), Arc::new(result));
        let event = Event::PermitCompleted { token, receipt: receipt.clone(), result, usage };
        self.fire(Trigger::PermitCompleted, event)?;
        Ok(Completed { receipt, already: false })
    }

    /// A completed permit stays, so that no blocker is lost. The exception holds none: a result
    /// that cites CI, which could otherwise be neither recorded nor replaced if CI says no.
    pub fn cancel_permit(&mut self, token: &Token, reason: &str) -> Result<()> {
        let permit = self.permit(token)?;
        let cancellable = match &permit.stage {
            Stage::Issued | Stage::Started { .. } => true,
            Stage::Completed { result, .. } => {
                !self.holds_a_blocker(permit) && result.ci_claims().next().is_some()
            }
            _ => false,
        };
        if !cancellable {
            return Err(self.permit_refusal(permit));
        }
        let (token, reason) = (token.clone(), reason.to_owned());
        let event = Event::PermitCancelled { token, reason, invalid_fail: None };
        self.fire(Trigger::PermitCancelled, event)
    }

    /// Cancels a started permit whose answer says FAIL in no valid result, and keeps that FAIL as
    /// a blocker. While an earlier one awaits its correction, that one stays as it is.
    pub fn keep_invalid_fail(&mut self, token: &Token, fail: InvalidAnswer) -> Result<()> {
        let permit = self.permit(token)?;
        if !matches!(permit.stage, Stage::Started { .. }) {
            return Err(self.permit_refusal(permit));
        }
        let invalid_fail = self.owed_correction(&permit.gate).is_none().then_some(fail);
        let (token, reason) = (token.clone(), Code::BadResult.as_str().to_owned());
        self.fire(Trigger::PermitCancelled, Event::PermitCancelled { token, reason, invalid_fail })
    }
}
