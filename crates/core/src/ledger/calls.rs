//! Every run of a reviewer, a tool, the planner or the implementer, with or without a result.

use jiff::Timestamp;

use super::{Ending, Event, Kind, Ledger, Usage};
use crate::id::{GateName, RunId, Token};

/// The task that the planner's runs are recorded under.
pub(super) const PLAN: &str = "plan";

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// A gate's name, `planner` or `implementer`.
    pub role: String,
    /// False for a tool.
    pub is_model: bool,
    /// When it ended, or else when it started.
    pub time: Timestamp,
    /// Empty while it runs, and after its run was killed.
    pub usage: Usage,
    /// It gave no result that could be used.
    pub failed: bool,
    running: Option<Running>,
}

#[derive(Clone, Debug, PartialEq)]
enum Running {
    Review(Token),
    Repair(RunId),
}

impl Ledger {
    /// Takes from any event what concerns calls, before the event is applied.
    pub(super) fn note_call(&mut self, event: &Event, time: Timestamp) {
        let call = |role: &str, usage: &Usage, failed| {
            let gate = self.rules.gates.iter().find(|(gate, _)| gate.as_str() == role);
            let is_model = gate.map_or(role != GateName::diff_check().as_str(), |(_, gate)| {
                gate.kind == Kind::Reviewer
            });
            Call { role: role.into(), is_model, time, usage: usage.clone(), failed, running: None }
        };
        let start = |role, running| Call { running, ..call(role, &Usage::default(), false) };
        let review = |token: &Token| Some(Running::Review(token.clone()));
        let repair = |run: &RunId| Some(Running::Repair(run.clone()));
        let gate = |token| self.permits.get(token).map_or("", |it| it.gate.as_str());
        let is_running =
            |token| self.calls.iter().any(|it| it.running.is_some() && it.running == review(token));
        let (ended, new) = match event {
            Event::PermitStarted { token, .. } => (None, Some(start(gate(token), review(token)))),
            Event::PermitCompleted { token, usage, .. } => {
                (review(token), Some(call(gate(token), usage, false)))
            }
            Event::PermitCancelled { token, .. } if is_running(token) => {
                // Where its usage is known, the same write has just recorded that.
                let is_its = |it: &Call| it.failed && it.time == time && it.role == gate(token);
                let unknown = call(gate(token), &Usage::default(), true);
                (review(token), (!self.calls.last().is_some_and(is_its)).then_some(unknown))
            }
            Event::UsageRecorded { task, usage, failed } if task == PLAN => {
                (None, Some(call("planner", usage, *failed)))
            }
            Event::UsageRecorded { task, usage, .. } => (None, Some(call(task, usage, true))),
            Event::AttemptStarted { run, .. } => (None, Some(start("implementer", repair(run)))),
            Event::AttemptEnded { run, ending, usage, .. } => {
                let failed = !matches!(ending, Ending::Accepted(_));
                (repair(run), Some(call("implementer", usage, failed)))
            }
            // Older ledgers record an implementer's run only with its repair.
            Event::RepairRecorded { repair }
                if repair.usage.by.is_some() && self.attempts.that_made(&repair.head).is_none() =>
            {
                (None, Some(call("implementer", &repair.usage, false)))
            }
            _ => return,
        };
        if let Some(at) = ended
            .and_then(|ended| self.calls.iter().rposition(|it| it.running.as_ref() == Some(&ended)))
        {
            self.calls.remove(at);
        }
        self.calls.extend(new);
    }
}
