//! A permit: a one-use token for one gate, head and round. It orders work.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ledger, Usage};
use crate::formats::ReviewResult;
use crate::id::{CommitId, Digest, GateName, RunId, Token};
use crate::key::Key;
use crate::{Code, Refusal, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Permit {
    pub token: Token,
    pub gate: GateName,
    /// The key that a design review is about.
    pub subject: Option<Key>,
    pub round: u32,
    pub head: CommitId,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Issued,
    Started { run: RunId, runner: Runner },
    Completed { receipt: Digest, result: Arc<ReviewResult>, usage: Usage },
    Consumed { receipt: Digest },
    Cancelled,
    Superseded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Runner {
    /// A child of the run, which dies with it.
    Local,
    /// A request that a provider may go on with after the run has died.
    Api,
}

impl Stage {
    pub fn is_unspent(&self) -> bool {
        matches!(self, Self::Issued | Self::Started { .. } | Self::Completed { .. })
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Issued => "issued",
            Self::Started { .. } => "started",
            Self::Completed { .. } => "completed",
            Self::Consumed { .. } => "consumed",
            Self::Cancelled => "cancelled",
            Self::Superseded => "superseded",
        }
    }
}

impl Permit {
    pub fn result(&self) -> Option<&ReviewResult> {
        match &self.stage {
            Stage::Completed { result, .. } => Some(result),
            _ => None,
        }
    }

    pub(super) fn usage(&self) -> Option<&Usage> {
        match &self.stage {
            Stage::Completed { usage, .. } => Some(usage),
            _ => None,
        }
    }

    /// Binds this permit to the result's canonical JSON.
    pub fn receipt_for(&self, result: &ReviewResult) -> Digest {
        Digest::of_json(&(&self.token, &self.head, result))
    }
}

impl Ledger {
    pub fn permit(&self, token: &Token) -> Result<&Permit> {
        self.permits.get(token).ok_or_else(|| {
            Refusal::new(
                Code::UnknownPermit,
                format!("{} has no permit {token}", self.change()),
                format!("`git gate ledger status {}` lists its permits", self.change().word()),
            )
        })
    }

    pub fn unspent_permits(&self) -> impl Iterator<Item = &Permit> {
        self.round.permits.iter().filter_map(|token| self.permits.get(token))
    }

    /// Whether it was completed with a blocking finding that no dismissal covers.
    pub(super) fn holds_a_blocker(&self, permit: &Permit) -> bool {
        let mut findings =
            permit.result().into_iter().flat_map(|result| self.findings_with_open_answers(result));
        findings.any(|it| it.blocks() && !self.is_covered(&permit.gate, &it))
    }

    /// Why a permit at this stage cannot do what was asked, and what it can do.
    pub fn permit_refusal(&self, permit: &Permit) -> Refusal {
        let Permit { token, gate, head, .. } = permit;
        let (change, role) = (self.change().word(), gate.role());
        let (code, hint) = match &permit.stage {
            Stage::Issued => (
                Code::PermitNotCompleted,
                format!(
                    "git gate ledger complete-review {change} --role {role} --phase-permit {token} --result FILE"
                ),
            ),
            Stage::Started { run, runner: Runner::Api } => (
                Code::PermitStarted,
                format!("once that run has ended: git gate api reconcile --run-id {run}"),
            ),
            Stage::Started { .. } => (
                Code::PermitStarted,
                format!(
                    "wait for that run to end; if it has died: {}",
                    self.change().run_command()
                ),
            ),
            Stage::Completed { result, .. } => (
                Code::PermitCompleted,
                match &permit.subject {
                    Some(key) => self.redesign_command(key, result.verdict()),
                    None => format!(
                        "git gate ledger record {change} --gate {gate} --result FILE --head {head} --phase-permit {token}"
                    ),
                },
            ),
            Stage::Consumed { .. } | Stage::Cancelled | Stage::Superseded => (
                Code::PermitSpent,
                format!("`git gate ledger status {change}` shows what is owed now"),
            ),
        };
        Refusal::new(
            code,
            format!("the permit {token} for {gate} is {}", permit.stage.name()),
            hint,
        )
    }
}
