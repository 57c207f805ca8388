//! Decides whether an agent may run, and records what it used.

use super::PendingEvents;
use crate::Result;
use crate::id::{Digest, RunId, TreeId};
use crate::ledger::calls::PLAN;
use crate::ledger::withheld::LAST_FAILURE;
use crate::ledger::{Ending, Escalation, Event, Problem, Target, Usage};
use crate::machine::Trigger;
use crate::repair::RedCheck;

impl PendingEvents {
    /// Counts the attempt before it runs, so that a killed one counts too. Returns false, and
    /// escalates, if a cap forbids it.
    pub fn start_attempt(
        &mut self,
        run: &RunId,
        problem: Problem,
        target: &Target,
    ) -> Result<bool> {
        self.check_policy()?;
        self.allow(Trigger::AttemptStarted)?;
        self.check_not_held()?;
        if self.head().is_none() {
            self.bind(target)?;
        }
        let (spent, most) = (self.attempts.spent(), self.max_attempts());
        // A repair of a reviewer's blockers spends a cycle instead. It counts only if it fails, so
        // its first try is allowed even where other repairs have used up the attempts.
        let is_first_try = problem == Problem::Blockers
            && self.blockers().any(|it| it.costs_a_cycle())
            && self.attempts.all.last().is_none_or(|it| it.round < self.round.number);
        // For blockers, a repeat only ends this run's tries.
        let repeats = problem != Problem::Blockers
            && self.attempts.has_repeated(&problem, (&target.head, self.round.number));
        if (spent >= most && !is_first_try) || repeats {
            let left = problem.describe();
            let failure = self.attempts.all.last().and_then(|it| it.failure());
            let last = failure.map(|why| format!("{LAST_FAILURE}{why}")).unwrap_or_default();
            let why = match spent >= most {
                true => format!("{most} of {most} repair attempts are spent (max_repair_attempts)"),
                false => "the implementer repeated an earlier attempt".to_owned(),
            };
            self.escalate(&format!("{left} is left to fix, and {why}{last}"))?;
            return Ok(false);
        }
        if !self.may_spend()? {
            return Ok(false);
        }
        self.fire(Trigger::AttemptStarted, Event::AttemptStarted { run: run.clone(), problem })?;
        Ok(true)
    }

    /// Returns false, and escalates, if the change has cost as much as `max_cost` allows.
    pub fn may_spend(&mut self) -> Result<bool> {
        let Some(most) = self.reached_max_cost() else { return Ok(true) };
        let cost = self.attempts.cost();
        self.escalate(&format!("its agents have cost {cost}, and max_cost is {most}"))?;
        Ok(false)
    }

    /// An attempt ends once. Ending it again changes nothing.
    pub fn end_attempt(&mut self, run: &RunId, ending: Ending, usage: Usage) -> Result<()> {
        self.end_attempt_with(run, ending, usage, None)
    }

    /// `tree` is what the implementer left, if it ran to its end.
    pub fn end_attempt_with(
        &mut self,
        run: &RunId,
        ending: Ending,
        usage: Usage,
        tree: Option<TreeId>,
    ) -> Result<()> {
        if !self.attempts.all.iter().any(|it| it.run == *run && it.ending.is_none()) {
            return Ok(());
        }
        self.fire(
            Trigger::AttemptEnded,
            Event::AttemptEnded { run: run.clone(), ending, usage, tree },
        )
    }

    /// For a review with no result, just before its permit is cancelled.
    pub fn record_usage(&mut self, gate: &str, usage: Usage) -> Result<()> {
        let task = gate.to_owned();
        self.fire(Trigger::UsageRecorded, Event::UsageRecorded { task, usage, failed: false })
    }

    /// For the planner's run, which leaves no other record.
    pub fn record_plan<T>(&mut self, usage: Usage, plan: &Result<T>) -> Result<()> {
        let (task, failed) = (PLAN.to_owned(), plan.is_err());
        self.fire(Trigger::UsageRecorded, Event::UsageRecorded { task, usage, failed })
    }

    /// Remembers that the change is red, which only the forge knew.
    pub fn record_red_ci(&mut self) -> Result<()> {
        if self.red().contains(&RedCheck::Ci) {
            return Ok(());
        }
        self.fire(Trigger::CiFailed, Event::CiFailed)
    }

    /// Asks a person about the tests that were edited. Only resuming this escalation
    /// accepts those edits.
    pub fn escalate_edited_tests(&mut self, reason: &str, diff: &str) -> Result<()> {
        let origin = Digest::of_json(&(&self.id, "edited tests", self.decisions.len()));
        let (tests, diff) = (self.guarded_tests().into_iter().cloned().collect(), diff.to_owned());
        let escalation = Escalation { tests, diff, ..Escalation::new(reason, origin) };
        self.fire(Trigger::Escalated, Event::Escalated { escalation })
    }
}
