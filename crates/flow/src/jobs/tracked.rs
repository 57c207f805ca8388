//! One change, from the start of a run to its end: reads it, and asks what comes next.

use std::sync::Arc;

use git_gate_core::id::ChangeId;
use git_gate_core::ledger::PendingEvents;
use git_gate_core::machine::State;
use git_gate_core::next::{self, Facts, Fault, ForgeObstacle, Next, StopAt, Streak, Until, Why};
use git_gate_core::{Code, FaultKind, Result};
use git_gate_forge::Pull;
use git_gate_repo::environment;

use super::land::waiting::Waiter;
use super::land::{self, Landings, MergeOptions};
use super::memory::{Memory, notes};
use super::{mark, open_pull, reviewer_tests};
use crate::Request;
use crate::change::{Access, Batched, Change, Gathered, Judgement, Moved};
use crate::report::Report;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub merge: MergeOptions,
    /// The user's word that the new commits are the repair.
    pub repaired: bool,
    pub plan: Option<String>,
    /// What the change is for.
    pub intent: Option<String>,
    pub delete_branch: bool,
    /// Records nothing, and takes no lock.
    pub only_looks: bool,
    pub is_one_of_many: bool,
    /// What the user has vouched for holds only for the head that the change has at the start.
    pub pins_head: bool,
}

pub(crate) struct Tracked<'a> {
    pub request: Request<'a>,
    pub options: Arc<Options>,
    pub landings: Arc<Landings>,
    /// How to find it again. The checkout may be on another branch by then.
    pub name: Option<ChangeId>,
    /// `None` while it waits, so that other runs can have it.
    pub found: Option<Gathered<'a>>,
    pub memory: Memory,
    /// The other run that asked for this merge, if it was not this one.
    pub waiter: Option<Waiter>,
    /// Its pull request, just read together with others. The next reading uses it up.
    pub fetched: Option<Pull>,
    pub(super) fault: Option<Streak>,
}

impl<'a> Tracked<'a> {
    pub fn new(request: Request<'a>, options: Arc<Options>, landings: Arc<Landings>) -> Self {
        Self {
            request,
            options,
            landings,
            name: None,
            found: None,
            memory: Memory::default(),
            waiter: None,
            fetched: None,
            fault: None,
        }
    }

    pub fn change(&self) -> Option<&Change<'a>> {
        if let Some(Gathered::Open(change)) = &self.found { Some(change) } else { None }
    }

    pub fn live(&mut self) -> Option<(&mut Change<'a>, &mut Memory)> {
        if let Some(Gathered::Open(change)) = &mut self.found {
            Some((change, &mut self.memory))
        } else {
            None
        }
    }

    /// Reads everything again: policy, forge, head and base.
    pub fn read(&mut self) -> Result<()> {
        let lock = match self.found.take() {
            Some(Gathered::Open(change)) => {
                self.request.trust_fork = change.is_trusted();
                change.into_lock()
            }
            _ => None,
        };
        let access = if self.options.only_looks { Access::Look } else { Access::Work };
        let pull = match (self.fetched.take(), self.name.as_ref().and_then(ChangeId::pr)) {
            (None, Some(number)) => self.request.pulls(&[number])?.pop(),
            (fetched, _) => fetched,
        };
        let held = self.name.clone().map(|name| (name, lock));
        let mut found = Change::gather_with(&self.request, access, held, pull)?;
        let (options, memory) = (&self.options, &mut self.memory);
        if let Gathered::Open(change) = &mut found {
            memory.follow_head(change)?;
        }
        let is_as_asked = |change: &Change<'_>| {
            !memory.has_started || change.ledger.attempts.all.len() == memory.earlier_attempts
        };
        let moved = match &found {
            Gathered::Open(change) if options.repaired && is_as_asked(change) => Moved::AsARepair,
            _ => Moved::ByAnyone,
        };
        let mut found = match access {
            // Half of an author's repair must not spend a cycle.
            _ if self.request.goal.batches && memory.unfinished.is_some() => found,
            Access::Work => reviewer_tests::then_take_move(found, moved)?,
            _ => found.take_move(moved)?,
        };
        if let Gathered::Settled(ended) = &found
            && self.request.pushes
            && access == Access::Work
            && ended.ledger.merge.is_some()
        {
            land::base::finish_landing(&self.request, &ended.ledger)?;
        }
        if let Gathered::Open(change) = &mut found {
            self.name = Some(change.name());
            if !memory.has_started {
                start(change, options)?;
                (memory.has_started, memory.earlier_attempts) =
                    (true, change.ledger.attempts.all.len());
                memory.head.get_or_insert_with(|| change.range.head.clone());
                self.request.head =
                    memory.head.clone().filter(|_| options.pins_head).or(self.request.head.take());
            }
            memory.follow(change);
        }
        self.found = Some(found);
        self.follow_request()
    }

    /// Takes the end of a job. A fault's pauses grow until a job succeeds.
    pub fn note(&mut self, mut ended: Result<(), Fault>) {
        // The base can have a pull request's merge before the forge shows it as merged.
        if let (Err(Fault { refusal, .. }), Some(ChangeId::Pr(_))) = (&mut ended, &self.name)
            && refusal.code == Code::EmptyDiff
        {
            refusal.kind = FaultKind::Unknown;
        }
        self.fault =
            ended.err().map(|it| Streak::after(self.fault.as_ref(), it, environment::now()));
    }

    /// Someone has asked for it again, so it does not wait for a pause to end.
    pub fn forget_fault(&mut self) {
        self.fault = None;
    }

    /// Takes a fault that ended no job.
    pub fn fail(&mut self, fault: impl Into<Fault>) {
        self.note(Err(fault.into()));
    }

    /// What comes next, if it is live and has not ended.
    pub fn decide(&self, batch: Option<Batched<'_>>) -> Result<Option<(Next, Judgement, Facts)>> {
        let Some(change) = self.change().filter(|it| it.ledger.state.is_open()) else {
            return Ok(None);
        };
        let (judgement, memory) = (change.judge_in(batch)?, &self.memory);
        let facts = change.facts(&judgement)?;
        let facts = Facts {
            moved_meanwhile: memory.head.as_ref() != Some(&change.range.head),
            unfinished: memory.unfinished.clone(),
            conflicts_with: self.landings.conflicting(change, &facts.conflicts),
            failure: memory.failure.clone().or(facts.failure),
            rewrite: memory.rewrite.clone(),
            forge: memory.asked.obstacle(facts.forge),
            has_old_body: change.records()
                && change.ledger.state == State::GatesClear
                && land::body::is_old(change)?,
            was_queued: memory.was_queued,
            unmet: self.options.merge.unmet(&judgement.terms),
            done: memory.done.clone(),
            fault: self.fault.clone(),
            outside: match self.request.goal.runs {
                true => memory.outside.iter().map(|it| it.gate.clone()).collect(),
                false => facts.outside,
            },
            has_plan: self.options.plan.is_some() && !memory.plan_has_failed,
            earlier_attempts: memory.earlier_attempts,
            bases: memory.bases,
            no_turn: memory.no_turn.clone(),
            ..facts
        };
        Ok(Some((next::next(&change.ledger, &facts, &self.request.goal), judgement, facts)))
    }

    /// What comes next, and its report. The error is of a change that could not be read. Unless a job
    /// comes next, the marker and the forge are brought in step.
    pub fn conclude(&mut self) -> (Next, Result<Report>) {
        let (goal, began) = (self.request.goal, environment::now());
        let of_fault = |it: &Self| {
            it.fault.as_ref().and_then(|it| Some((it.next(&goal, began)?, it.last.refusal.clone())))
        };
        let concluded = match of_fault(self) {
            // A service that is down is not asked again for the sake of a report.
            Some((next @ Next::Wait(_), refusal)) => (next, Err(refusal)),
            Some((next, refusal)) if self.found.is_none() => (next, Err(refusal)),
            known => match self.report() {
                Ok((next, report)) => (next, Ok(report)),
                Err(refusal) => {
                    let (next, refusal) = known.unwrap_or_else(|| {
                        self.fail(refusal);
                        of_fault(self).expect("its pause has only begun")
                    });
                    (next, Err(refusal))
                }
            },
        };
        if !matches!(concluded, (Next::Do(_), _) | (_, Err(_))) {
            self.fault = None;
        }
        concluded
    }

    /// Lets other runs have the change.
    pub fn let_go(&mut self) {
        self.request.trust_fork |= self.change().is_some_and(Change::is_trusted);
        self.found = None;
    }

    fn report(&mut self) -> Result<(Next, Report)> {
        let goal = self.request.goal;
        let Some((mut next, judgement, mut facts)) = self.decide(None)? else {
            let (next, mut report) = match &self.found {
                Some(Gathered::Open(change)) => {
                    Report::ended(&change.project, change.ledger.clone(), change.asked_ci())
                }
                Some(Gathered::Settled(busy)) if busy.busy.is_some() => Report::settled(busy),
                Some(Gathered::Settled(ended)) => {
                    Report::ended(&self.request.project()?, ended.ledger.clone(), None)
                }
                None => return self.read().and_then(|()| self.report()),
            };
            report.notes.extend(self.memory.notes.clone());
            return Ok((next, report));
        };
        let (change, memory) = self.live().expect("it was decided");
        memory.was_queued |= change.is_queued();
        if change.records() && facts.ci.as_ref().is_some_and(|ci| !ci.failed.is_empty()) {
            change.update(PendingEvents::record_red_ci)?;
        }
        let is_under_way = matches!(
            next,
            Next::Do(_) | Next::Wait(Until::Time(..) | Until::Forge(ForgeObstacle::Merging))
        );
        let is_left = goal.batches && matches!(next, Next::Wait(Until::Submitted(_)));
        let rests = !is_under_way && !is_left && change.records();
        let has_a_fault = matches!(next, Next::Stopped(Why::Fault(_)));
        if rests && !has_a_fault && goal.runs && goal.stop_at != StopAt::Clear {
            mark::record(change, &judgement)?;
            facts.is_marked = judgement.marked(change).is_some();
        }
        let mut report = Report::judged(change, &judgement, &next, &facts);
        let others: Vec<_> = memory
            .errors
            .iter()
            .filter(|it| report.errors.iter().all(|told| told.task != it.task))
            .cloned()
            .collect();
        report.errors.extend(others);
        report.outside.clone_from(&memory.outside);
        report.notes.extend(notes(change, memory, &next, &facts));
        if rests && memory.published.as_ref() != Some(&report.conclusion.why) {
            let until = if let Next::Wait(until) = &next { Some(until) } else { None };
            match mark::publish(change, &judgement, until, &report) {
                Ok(()) => memory.published = Some(report.conclusion.why.clone()),
                Err(failed) if failed.is_passing() && !has_a_fault => return Err(failed),
                Err(failed) => {
                    let fault = Fault::new(mark::TASK, failed);
                    (next, report) =
                        (Next::Stopped(Why::Fault(fault.clone())), report.failing(vec![fault]));
                }
            }
        }
        Ok((next, report))
    }
}

/// Refuses what could not be done in the end, so that no review is paid for first.
fn start(change: &mut Change<'_>, options: &Options) -> Result<()> {
    let goal = change.request.goal;
    if goal.runs && goal.stop_at == StopAt::Merged {
        land::check_method(change, options.merge.message.as_deref())?;
    }
    change.request.check_may_push(&change.project, &change.range.identity.base)?;
    goal.opens_pull.then(|| open_pull::forge_of(change)).transpose()?;
    options.intent.iter().try_for_each(|it| change.update(|pending| pending.record_intent(it)))
}
