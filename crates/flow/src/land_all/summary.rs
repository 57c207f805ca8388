//! What became of each change. Its fields are a public interface.

use git_gate_core::id::{ChangeId, CommitId};
use git_gate_core::{Code, Refusal, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::report::{Outcome, Report, Verified};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Summary {
    /// In the order in which they were to land.
    pub changes: Vec<Line>,
    pub dry_run: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Line {
    /// `None` for a ledger that cannot be read, or a name that is no change.
    pub change: Option<ChangeId>,
    pub outcome: Fate,
    pub reason: String,
    pub next_advice: String,
    pub next_command: Option<String>,
    pub head: Option<CommitId>,
    /// The commit that it landed as.
    pub commit: Option<CommitId>,
    pub verification: Vec<Verified>,
    pub notes: Vec<String>,
    pub error: Option<Refusal>,
}

/// The first of these that any change has gives the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Error,
    Escalated,
    Redesign,
    Blocked,
    Waiting,
    Merged,
}

impl Summary {
    pub fn exit_code(&self) -> u8 {
        let outcome = match self.changes.iter().map(|line| line.outcome).min() {
            Some(Fate::Error) => Outcome::Error,
            _ if self.dry_run => Outcome::Merged,
            Some(Fate::Escalated) => Outcome::Escalated,
            Some(Fate::Redesign) => Outcome::Redesign,
            Some(Fate::Blocked) => Outcome::Blocked,
            Some(Fate::Waiting) => Outcome::Waiting,
            Some(Fate::Merged) | None => Outcome::Merged,
        };
        outcome.exit_code()
    }
}

impl Line {
    pub(super) fn new(change: Option<ChangeId>, report: Result<Report>) -> Self {
        let Report { ledger, head, conclusion, verification, notes, errors, .. } = match report {
            Ok(report) => report,
            Err(refusal) => return Self::refused(change, refusal),
        };
        let outcome = match conclusion.outcome {
            Outcome::Merged => Fate::Merged,
            Outcome::Blocked => Fate::Blocked,
            Outcome::Error => Fate::Error,
            Outcome::Redesign => Fate::Redesign,
            Outcome::Escalated => Fate::Escalated,
            Outcome::Waiting | Outcome::Green | Outcome::Clear => Fate::Waiting,
        };
        let error = errors.into_iter().next().map(|fault| fault.refusal);
        Self {
            change,
            outcome,
            reason: match error.as_ref().filter(|_| outcome == Fate::Error) {
                Some(error) => format!("{}: {}", conclusion.why, error.message),
                None => conclusion.why,
            },
            next_advice: conclusion.next.advice,
            next_command: conclusion.next.command,
            head,
            commit: ledger.merge.and_then(|merge| merge.commit),
            verification,
            notes,
            error,
        }
    }

    fn refused(change: Option<ChangeId>, refusal: Refusal) -> Self {
        Self {
            change,
            outcome: match refusal.code {
                Code::AttestationMissing => Fate::Escalated,
                _ => Fate::Error,
            },
            reason: refusal.message.clone(),
            next_advice: refusal.hint.clone(),
            next_command: None,
            head: None,
            commit: None,
            verification: Vec::new(),
            notes: Vec::new(),
            error: Some(refusal),
        }
    }
}
