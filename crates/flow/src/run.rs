//! Takes a change as far as it can go.

use std::path::PathBuf;
use std::time::Duration;

use git_gate_core::green::Offer;
use git_gate_core::id::GateName;
use git_gate_core::ledger::Next;
use git_gate_core::machine::State;
use git_gate_core::{Refusal, Result, text};

use crate::case::{Access, Case, Found};
use crate::repair::{self, Repaired};
use crate::report::{Fault, Report};
use crate::{Request, commit_status, design, landing, merge, round, sync};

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
    let plan = options.plan.as_deref().map(design::read_plan).transpose()?;
    let access = if options.wait.is_some() { Access::Queue } else { Access::Work };
    let mut found = Case::gather(request, access, None)?.take_move(options.repaired)?;
    let mut run = Run {
        options,
        plan,
        has_worked: false,
        has_repaired: false,
        free_repairs: 0,
        last_failure: None,
    };
    loop {
        let mut case = match found {
            Found::Live(case) => case,
            Found::Settled(report) => return Ok(*report),
        };
        found = match run.turn(&mut case)? {
            Turn::GoOn => Found::Live(case),
            Turn::Reload => case.reload()?,
            Turn::Land => return landing::land(*case, options, run.has_worked),
            Turn::Stop(report) => return Ok(commit_status::held(&case, *report)),
        };
    }
}

impl Run<'_> {
    fn turn(&mut self, case: &mut Case<'_>) -> Result<Turn> {
        let before = (case.ledger.state, case.ledger.generation.number);
        let turn = match case.ledger.state {
            State::Review => self.review(case)?,
            State::Repair if self.options.repair => self.repair(case)?,
            State::Redesign => self.redesign(case)?,
            State::GatesClear if self.has_repaired && case.change.offer == Offer::Unpushed => {
                self.has_repaired = false;
                if repair::push(case, &case.change.span.head)? { Turn::Reload } else { Turn::Land }
            }
            State::GatesClear => Turn::Land,
            State::Repair if !self.has_worked => Turn::Stop(still_blocked(case)?.into()),
            _ => Turn::Stop(Report::of(case).into()),
        };
        // A move that had to wait, for a design review say, may count now.
        let has_changed = before != (case.ledger.state, case.ledger.generation.number);
        if has_changed && matches!(turn, Turn::GoOn) && case.moved.is_some() {
            case.take_move(self.options.repaired && !self.has_repaired)?;
        }
        Ok(turn)
    }

    fn review(&mut self, case: &mut Case<'_>) -> Result<Turn> {
        self.has_worked = true;
        let unfinished = round::review(case)?;
        let goes_on =
            unfinished.is_empty() || (case.ledger.state == State::Repair && self.options.repair);
        Ok(if goes_on { Turn::GoOn } else { Turn::Stop(unfinished.report(case).into()) })
    }

    fn repair(&mut self, case: &mut Case<'_>) -> Result<Turn> {
        let is_free = !case.ledger.blockers().any(|blocker| blocker.costs_a_cycle());
        let is_spent = self.free_repairs >= case.ledger.rules.max_repair_cycles.max(1);
        if is_spent && (is_free || self.last_failure.is_some()) {
            return Ok(Turn::Stop(self.out_of_tries(case).into()));
        }
        self.has_worked = true;
        match repair::repair(case, self.last_failure.take().as_ref()) {
            Ok(Repaired::Recorded { spent_cycle }) => {
                self.free_repairs += u32::from(!spent_cycle);
                self.has_repaired = true;
                Ok(Turn::Reload)
            }
            Ok(Repaired::Failed(refusal)) => {
                case.request.console.note(&format!("the repair failed: {refusal}"));
                self.free_repairs += 1;
                self.last_failure = Some(refusal);
                Ok(Turn::GoOn)
            }
            Err(refusal) => Ok(Turn::Stop(
                Report::of(case).failing(vec![Fault::new("implementer", refusal)]).into(),
            )),
        }
    }

    /// A repair that was tried and is not good enough leaves the change blocked. One that gave no
    /// result is an error.
    fn out_of_tries(&mut self, case: &Case<'_>) -> Report {
        let mut report = Report::of(case);
        let tries = text::count(self.free_repairs as usize, "automatic repair");
        report.notes.push(format!("stopped after {tries} that spent no cycle"));
        match self.last_failure.take().map(|refusal| Fault::new("implementer", refusal)) {
            Some(fault) if fault.refusal.code != "repair-failed" => report.failing(vec![fault]),
            fault => Report { errors: fault.into_iter().collect(), ..report },
        }
    }

    fn redesign(&mut self, case: &mut Case<'_>) -> Result<Turn> {
        round::recover(case)?;
        let (State::Redesign, Some(key)) =
            (case.ledger.state, case.ledger.redesign_required().pop_first())
        else {
            return Ok(Turn::GoOn);
        };
        let mut report = Report::of(case);
        if !case.site.policy.reviewers.contains_key(&GateName::design_review()) {
            report.conclusion = report.conclusion.without_design_reviewer(&case.ledger);
            return Ok(Turn::Stop(report.into()));
        } else if self.plan.is_none() && !self.options.repair {
            if self.options.plan.is_some() {
                let again = format!("{} --plan FILE", case.ledger.change().run_command());
                report.conclusion.next = Next::new("revise the plan, then run", again);
            }
            return Ok(Turn::Stop(report.into()));
        }
        self.has_worked = true;
        let unfinished = design::review(case, &key, self.plan.as_deref())?;
        // One plan may answer several components, but a plan that failed is not tried again.
        self.plan.take_if(|_| case.ledger.redesign_required().contains(&key));
        Ok(if unfinished.is_empty() {
            Turn::GoOn
        } else {
            Turn::Stop(unfinished.report(case).into())
        })
    }
}

/// The usual reason for running it again on the same head is a repair that was not committed.
fn still_blocked(case: &Case<'_>) -> Result<Report> {
    let (repo, mut report) = (&case.site.repo, Report::of(case));
    let is_here =
        repo.work_dir().is_some() && repo.current_branch()?.as_ref() == Some(case.change.branch());
    if is_here && repo.has_tracked_changes()? {
        report
            .notes
            .push("this checkout has uncommitted edits, and only commits are reviewed".into());
    }
    Ok(report)
}
