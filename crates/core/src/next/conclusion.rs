//! The outcome, reason and command that every view prints for a change.

mod words;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::Outcome::{Blocked, Error, Escalated, Waiting};
use super::Fault;
use crate::id::ChangeId;
use crate::ledger::{Hint, Ledger};
use crate::{Code, FaultKind, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

/// Who or what can move a change. Ordered as `git gate list` sorts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// Only a person can move it.
    NeedsYou,
    Blocked,
    Running,
    Waiting,
    Unreviewed,
    /// Reviewed, and nothing is known against it. That is less than green: tests may not have run.
    Ready,
    Ungated,
    Landed,
    /// It landed, and its base has since undone it.
    Reverted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conclusion {
    pub outcome: Outcome,
    pub standing: Standing,
    pub why: String,
    /// In place of `why`, in a list, which shows no findings or checks beside it.
    in_a_list: Option<String>,
    pub next: Hint,
    /// In place of `next`, in a list: the command that shows those, or that repairs them.
    next_in_a_list: Option<Hint>,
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

impl Conclusion {
    pub fn new(outcome: Outcome, why: impl Into<String>, next: Hint) -> Self {
        let standing = match outcome {
            Outcome::Green | Outcome::Clear => Standing::Ready,
            Outcome::Merged => Standing::Landed,
            Blocked | Error | Outcome::Redesign => Standing::Blocked,
            Escalated => Standing::NeedsYou,
            Waiting => Standing::Waiting,
        };
        Self { outcome, standing, why: why.into(), in_a_list: None, next, next_in_a_list: None }
    }

    pub fn reason(&self) -> &str {
        self.in_a_list.as_ref().unwrap_or(&self.why)
    }

    /// The reason, and what to do next, for a change's one line in a list.
    pub fn for_a_list(self) -> (String, Hint) {
        (self.in_a_list.unwrap_or(self.why), self.next_in_a_list.unwrap_or(self.next))
    }

    /// The conclusion for a fault that ends a change's run.
    pub fn of_fault(Fault { task, refusal }: &Fault) -> Self {
        let mut why = match task.as_str() {
            "" => refusal.message.clone(),
            task => format!("{task}: {}", refusal.message),
        };
        if let (Code::UsageLimit, FaultKind::Passing(Some(at))) = (refusal.code, refusal.kind) {
            why += &format!(" (not tried again before {})", text::time(at));
        }
        Self::new(Error, why, Hint { advice: refusal.hint.clone(), command: None })
    }

    /// The conclusion for a fault after which the run pauses.
    pub fn of_pause(at: jiff::Timestamp, Fault { task, refusal }: &Fault, again: String) -> Self {
        let task = if task.is_empty() { String::new() } else { format!("{task}: ") };
        let cause = refusal.message.lines().next().unwrap_or_default();
        let why = format!("paused until {}: {task}{cause}", text::time(at));
        Self::new(Waiting, why, Hint::new("if no run is waiting for that, run", again))
    }

    pub fn of_reverted(ledger: &Ledger) -> Self {
        let why = format!(
            "{} has undone it. New work on its branch brings it back",
            ledger.identity.base
        );
        let next =
            Hint { advice: "to land it again, commit a fix on its branch".into(), command: None };
        Self::new(Blocked, why, next).standing(Standing::Reverted)
    }

    /// With `git gate land` as the command that goes on.
    #[must_use]
    pub fn for_land(mut self, change: &ChangeId) -> Self {
        let run = change.run_command();
        if [run.clone(), run + " --merge"].iter().any(|it| self.next.command.as_ref() == Some(it)) {
            self.next.command = Some(change.land_command());
        }
        self
    }

    /// Nobody is there to read an error, and another `submit` is what has it tried again.
    #[must_use]
    pub fn for_a_submitted_change(mut self, change: &ChangeId) -> Self {
        if matches!(self.outcome, Blocked | Error)
            && self.next.command == Some(change.run_command())
        {
            self.next.command = Some(change.submit_command());
        }
        if self.outcome == Error { self.standing(Standing::NeedsYou) } else { self }
    }

    fn standing(self, standing: Standing) -> Self {
        Self { standing, ..self }
    }

    fn in_a_list(self, reason: impl Into<String>) -> Self {
        Self { in_a_list: Some(reason.into()), ..self }
    }
}
