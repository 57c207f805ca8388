//! Takes a change as far as it can go.

use std::path::PathBuf;
use std::time::Duration;

use git_gate_core::green::Offer;
use git_gate_core::id::GateName;
use git_gate_core::ledger::Next;
use git_gate_core::machine::State;
use git_gate_core::{Code, Refusal, Result, text};

use crate::change::{Access, Change, Found};
use crate::land::{self, commit_status, merge};
use crate::repair::{self, Repaired};
use crate::report::{Fault, Report};
use crate::{Request, redesign, review, sync};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Merge on green, under these terms.
    pub merge: Option<merge::Terms>,
    /// Let the implementer and the design reviewer work.
    pub repair: bool,
    /// How long to wait for CI.
    pub wait: Option<Duration>,
    /// The user's word that the new commits are the repair.
    pub repaired: bool,
    pub plan: Option<PathBuf>,
}

/// Every turn of the loop records a verdict, a design or a repair, or spends one of a bounded
/// number of tries, and the ledger caps the first three.
struct Run<'a> {
    options: &'a Options,
    plan: Option<String>,
    has_worked: bool,
    has_repaired: bool,
    /// Repairs that spent no cycle: those that failed, and those of what only tools found.
    free_repairs: u32,
    last_failure: Option<Refusal>,
}

enum Turn {
    GoOn,
    /// A repair has moved the head.
    Reload,
    Land,
    Stop(Box<Report>),
}

pub fn run(request: &Request<'_>, options: &Options) -> Result<Report> {
    sync::after(request, advance(request, options))
}

fn advance(request: &Request<'_>, options: &Options) -> Result<Report> {
    let plan = options.plan.as_deref().map(redesign::read_plan).transpose()?;
    let access = options.wait.map_or(Access::Work, |wait| Access::Queue(Some(wait)));
    let mut found = Change::gather(request, access, None)?.take_move(options.repaired)?;
    if let (Found::Live(change), Some(terms)) = (&found, &options.merge) {
        land::history::check_method(change, terms.message.as_deref())?;
    }
    let mut run = Run {
        options,
        plan,
        has_worked: false,
        has_repaired: false,
        free_repairs: 0,
        last_failure: None,
    };
    loop {
        let mut change = match found {
            Found::Live(change) => change,
            Found::Settled(settled) => return Ok(Report::settled(*settled)),
        };
        found = match run.turn(&mut change)? {
            Turn::GoOn => Found::Live(change),
            Turn::Reload => change.reload()?,
            Turn::Land => {
                return land::land(*change, options.merge.as_ref(), options.wait, run.has_worked);
            }
            Turn::Stop(report) => return Ok(commit_status::held(&change, *report)),
        };
    }
}

impl Run<'_> {
    fn turn(&mut self, change: &mut Change<'_>) -> Result<Turn> {
        let before = (change.ledger.state, change.ledger.generation.number);
        let turn = match change.ledger.state {
            State::Review => self.review(change)?,
            State::Repair if self.options.repair => self.repair(change)?,
            State::Redesign => self.redesign(change)?,
            State::GatesClear if self.has_repaired && change.offer == Offer::Unpushed => {
                self.has_repaired = false;
                if repair::push(change, &change.span.head)? { Turn::Reload } else { Turn::Land }
            }
            State::GatesClear => Turn::Land,
            State::Repair if !self.has_worked => Turn::Stop(still_blocked(change)?.into()),
            _ => Turn::Stop(Report::of(change).into()),
        };
        // A move that had to wait, for a design review say, may count now.
        let has_changed = before != (change.ledger.state, change.ledger.generation.number);
        if has_changed && matches!(turn, Turn::GoOn) && change.moved.is_some() {
            change.take_move(self.options.repaired && !self.has_repaired)?;
        }
        Ok(turn)
    }

    fn review(&mut self, change: &mut Change<'_>) -> Result<Turn> {
        self.has_worked = true;
        let unfinished = review::review(change)?;
        let goes_on =
            unfinished.is_empty() || (change.ledger.state == State::Repair && self.options.repair);
        Ok(if goes_on { Turn::GoOn } else { Turn::Stop(unfinished.report(change).into()) })
    }

    fn repair(&mut self, change: &mut Change<'_>) -> Result<Turn> {
        let is_free = !change.ledger.blockers().any(|blocker| blocker.costs_a_cycle());
        let is_spent = self.free_repairs >= change.ledger.rules.max_repair_cycles.max(1);
        if is_spent && (is_free || self.last_failure.is_some()) {
            return Ok(Turn::Stop(self.out_of_tries(change).into()));
        }
        self.has_worked = true;
        match repair::repair(change, self.last_failure.take().as_ref()) {
            Ok(Repaired::Recorded { spent_cycle }) => {
                self.free_repairs += u32::from(!spent_cycle);
                self.has_repaired = true;
                Ok(Turn::Reload)
            }
            Ok(Repaired::Failed(refusal)) => {
                change.request.console.note(&format!("the repair failed: {refusal}"));
                self.free_repairs += 1;
                self.last_failure = Some(refusal);
                Ok(Turn::GoOn)
            }
            Err(refusal) => Ok(Turn::Stop(
                Report::of(change).failing(vec![Fault::new("implementer", refusal)]).into(),
            )),
        }
    }

    /// A repair that was tried and is not good enough leaves the change blocked. One that gave no
    /// result is an error.
    fn out_of_tries(&mut self, change: &Change<'_>) -> Report {
        let mut report = Report::of(change);
        let tries = text::count(self.free_repairs as usize, "automatic repair");
        report.notes.push(format!("stopped after {tries} that spent no cycle"));
        match self.last_failure.take().map(|refusal| Fault::new("implementer", refusal)) {
            Some(fault) if fault.refusal.code != Code::RepairFailed => report.failing(vec![fault]),
            fault => Report { errors: fault.into_iter().collect(), ..report },
        }
    }

    fn redesign(&mut self, change: &mut Change<'_>) -> Result<Turn> {
        review::recover(change)?;
        let (State::Redesign, Some(key)) =
            (change.ledger.state, change.ledger.redesign_required().pop_first())
        else {
            return Ok(Turn::GoOn);
        };
        let mut report = Report::of(change);
        if !change.project.policy.reviewers.contains_key(&GateName::design_review()) {
            report.conclusion = report.conclusion.without_design_reviewer(&change.ledger);
            return Ok(Turn::Stop(report.into()));
        } else if self.plan.is_none() && !self.options.repair {
            if self.options.plan.is_some() {
                let again = format!("{} --plan FILE", change.ledger.change().run_command());
                report.conclusion.next = Next::new("revise the plan, then run", again);
            }
            return Ok(Turn::Stop(report.into()));
        }
        self.has_worked = true;
        let unfinished = redesign::review(change, &key, self.plan.as_deref())?;
        // One plan may answer several components, but a plan that failed is not tried again.
        self.plan.take_if(|_| change.ledger.redesign_required().contains(&key));
        Ok(if unfinished.is_empty() {
            Turn::GoOn
        } else {
            Turn::Stop(unfinished.report(change).into())
        })
    }
}

/// The usual reason for running it again on the same head is a repair that was not committed.
fn still_blocked(change: &Change<'_>) -> Result<Report> {
    let (repo, mut report) = (&change.project.repo, Report::of(change));
    let is_here =
        repo.work_dir().is_some() && repo.current_branch()?.as_ref() == Some(change.branch());
    if is_here && repo.has_tracked_changes()? {
        report
            .notes
            .push("this checkout has uncommitted edits, and only commits are reviewed".into());
    }
    Ok(report)
}
