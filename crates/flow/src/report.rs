//! Where a change stands when a command ends, and what to do next.

pub(crate) mod comment;
mod conclusion;
mod elsewhere;
mod json;
pub mod metrics;
mod placed;
mod public;
pub(crate) mod runs;

use std::path::PathBuf;

use git_gate_core::ci::Ci;
use git_gate_core::green::Offer;
use git_gate_core::id::{CommitId, GateName, Token};
use git_gate_core::ledger::{Ledger, Next, StepFailure};
use git_gate_core::machine::State;
use git_gate_core::people::ChangeRequest;
use git_gate_core::{Code, Refusal};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::conclusion::Conclusion;
pub(crate) use self::conclusion::after_failure;
pub use self::json::{FindingEntry, ReportJson};
pub use self::placed::Placed;
pub(crate) use self::public::Public;
use crate::change::{Change, Found, Settled};

#[derive(Clone, Debug)]
pub struct Report {
    pub ledger: Ledger,
    /// The live head, where git was asked for it.
    pub head: Option<CommitId>,
    pub conclusion: Conclusion,
    pub verification: Vec<Verified>,
    /// `None` if the forge was not asked.
    pub ci: Option<Ci>,
    /// `None` if the live change was not looked at.
    pub offer: Option<Offer>,
    /// Those that stand on the pull request, if the forge was asked.
    pub change_requests: Vec<ChangeRequest>,
    pub green: bool,
    pub queued: bool,
    /// The forge holds the merge back for a reason that passes by itself.
    pub awaits_forge: bool,
    /// Another clone has dismissed every open blocker, but has not signed that.
    pub dismissed_elsewhere: bool,
    pub errors: Vec<Fault>,
    pub outside: Vec<Outside>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Green,
    /// The gates are clear, and no more was asked.
    Clear,
    Merged,
    Blocked,
    Error,
    Redesign,
    Escalated,
    Waiting,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Green | Self::Clear | Self::Merged => 0,
            Self::Blocked => 1,
            Self::Error => 2,
            Self::Redesign => 3,
            Self::Escalated => 4,
            Self::Waiting => 5,
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Verified {
    pub name: String,
    pub status: VerifiedStatus,
    pub log: Option<PathBuf>,
    pub duration_ms: Option<u64>,
    /// Why it did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<StepFailure>,
    /// It passed after a failure on the same tree.
    #[serde(skip_serializing_if = "git_gate_core::is_unset")]
    pub flaky: bool,
    /// This run tried it on the base, where it fails too.
    #[serde(skip_serializing_if = "git_gate_core::is_unset")]
    pub base_fails: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum VerifiedStatus {
    Passed,
    Failed,
    Owed,
    /// A path rule leaves it out.
    Skipped,
}

/// A task that ended with no result.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Fault {
    pub task: String,
    #[serde(flatten)]
    pub refusal: Refusal,
}

/// What a reviewer on the `desktop` route needs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outside {
    pub gate: GateName,
    pub worktree: PathBuf,
    pub prompt: PathBuf,
    /// Where the commands expect the result.
    pub result: PathBuf,
    pub permit: Token,
    pub commands: Vec<String>,
}

impl Report {
    /// From the ledger alone.
    pub fn stored(ledger: Ledger) -> Self {
        Self {
            conclusion: Conclusion::of_state(&ledger, None),
            head: ledger.merge.as_ref().map(|merge| &merge.head).or(ledger.head()).cloned(),
            green: ledger.merge.as_ref().is_some_and(|merge| merge.covered),
            ledger,
            verification: Vec::new(),
            ci: None,
            offer: None,
            change_requests: Vec::new(),
            queued: false,
            awaits_forge: false,
            dismissed_elsewhere: false,
            errors: Vec::new(),
            outside: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Of a case whose gates are not clear, or whose green has not been looked at.
    pub(crate) fn of(change: &Change<'_>) -> Self {
        let mut report = Self {
            head: Some(change.span.head.clone()),
            offer: Some(change.offer),
            conclusion: Conclusion::of_state(&change.ledger, change.no_new_round),
            ..Self::stored(change.ledger.clone())
        };
        if !change.project.policy.has_design_reviewer() && change.ledger.state == State::Redesign {
            report.conclusion = report.conclusion.without_design_reviewer(&change.ledger);
        }
        elsewhere::explain(&change.project.repo, &mut report);
        report
    }

    pub(crate) fn settled(Settled { ledger, busy }: Settled) -> Self {
        let Some(holder) = busy else { return Self::stored(ledger) };
        let next = Next::new(
            "wait for it, then go on",
            format!("{} --wait", ledger.change().run_command()),
        );
        let conclusion = Conclusion::new(
            Outcome::Waiting,
            format!("another run has this change: {holder}"),
            next,
        );
        Self { conclusion, ..Self::stored(ledger) }
    }

    /// The first fault is what must be fixed next.
    #[must_use]
    pub(crate) fn failing(mut self, errors: Vec<Fault>) -> Self {
        if let Some(Fault { task, refusal }) = errors.first() {
            // A person must rewrite the history. No escalation is recorded, so the next run goes on.
            if let (Code::SecretInHistory, Some((advice, command))) =
                (refusal.code, refusal.hint.split_once(": git "))
            {
                let next = Next::new(advice, format!("git {command}"));
                self.conclusion = Conclusion::new(Outcome::Escalated, &refusal.message, next);
                return self;
            }
            let next = Next { advice: refusal.hint.clone(), command: None };
            self.conclusion =
                Conclusion::new(Outcome::Error, format!("{task} gave no result"), next);
        }
        self.errors.extend(errors);
        self
    }

    /// For commands that answer only yes or no.
    pub fn refusal(&self) -> Refusal {
        let Conclusion { why, next, .. } = &self.conclusion;
        let code = if self.ledger.state.is_open() { Code::NotGreen } else { Code::WrongState };
        Refusal::new(code, format!("{}: {why}", self.ledger.change()), next.to_string())
    }
}

impl<'a> Found<'a> {
    /// For commands that have nothing to say of a settled change.
    pub fn live(self) -> git_gate_core::Result<Change<'a>> {
        match self {
            Self::Live(change) => Ok(*change),
            Self::Settled(settled) => Err(Report::settled(*settled).refusal()),
        }
    }
}

impl Verified {
    pub(crate) fn new(
        repo: &git_gate_repo::Repo,
        name: &str,
        run: Option<&git_gate_core::ledger::Verification>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            status: match run {
                Some(run) if run.passed => VerifiedStatus::Passed,
                Some(_) => VerifiedStatus::Failed,
                None => VerifiedStatus::Owed,
            },
            log: run.and_then(|run| run.log.as_ref()).map(|log| repo.gate_dir().join(log)),
            duration_ms: run.map(|run| run.duration_ms),
            failure: run.and_then(|run| run.failure),
            flaky: run.is_some_and(|run| run.flaky),
            base_fails: false,
        }
    }

    /// With what this process has seen on the change's base.
    pub(crate) fn beside_base(self, change: &Change<'_>) -> Self {
        let has_failed = self.status == VerifiedStatus::Failed;
        Self { base_fails: has_failed && runs::base_fails(change, &self.name), ..self }
    }
}

impl Fault {
    pub(crate) fn new(task: impl ToString, refusal: Refusal) -> Self {
        Self { task: task.to_string(), refusal }
    }

    pub(crate) fn is_design(&self) -> bool {
        self.task == GateName::DESIGN_REVIEW
    }
}
