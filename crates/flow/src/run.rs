//! Takes a change as far as it can go.

use std::path::PathBuf;
use std::time::Duration;

use git_gate_core::green::Offer;
use git_gate_core::id::CommitId;
use git_gate_core::ledger::{Draft, Kind, Next};
use git_gate_core::machine::State;
use git_gate_core::{Code, Refusal, Result, text};

use crate::change::{Access, Change, Found};
use crate::fix::{self, Fixed};
use crate::land::{self, commit_status, green, merge, open_pull, verify};
use crate::repair::{self, Repaired, Start};
use crate::report::{Fault, Outcome, Report};
use crate::train::waiting::merge_in_turn;
use crate::{Request, last_run, redesign, reproduce, review, sync};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Merge on green, under these terms.
    pub merge: Option<merge::Terms>,
    /// Let the implementer and the design reviewer work.
    pub repair: bool,
    /// With `repair`: leave all but the blockers alone, and run no verification.
    pub blockers_only: bool,
    /// Review even a change that conflicts, and stop once the gates are clear.
    pub review_only: bool,
    /// How long to wait for CI.
    pub wait: Option<Duration>,
    /// The user's word that the new commits are the repair.
    pub repaired: bool,
    pub plan: Option<PathBuf>,
    /// What the change is for.
    pub intent: Option<String>,
    /// Once the review is clear, push the branch and open its pull request.
    pub open_pr: bool,
}

/// Every turn of the loop records a verdict, a design or an attempt at a repair, and the ledger
/// caps them all.
struct Run<'a> {
    options: &'a Options,
    plan: Option<String>,
    has_worked: bool,
    has_repaired: bool,
    /// The head that this run last pushed.
    pushed: Option<CommitId>,
    /// Repairs of blockers that spent no cycle: those that failed, and those of what only tools found.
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
    let ran = advance(request, options).inspect(|report| last_run::record(request, report));
    sync::after(request, ran)
}

fn advance(request: &Request<'_>, options: &Options) -> Result<Report> {
    let access = options.wait.map_or(Access::Work, |wait| Access::Queue(Some(wait)));
    // A plan that cannot be read is refused before a ledger is opened.
    options.plan.as_deref().map(redesign::read_plan).transpose()?;
    let mut found =
        reproduce::then_take_move(Change::gather(request, access, None)?, options.repaired)?;
    if let (Found::Live(change), Some(terms)) = (&found, &options.merge) {
        land::history::check_method(change, terms.message.as_deref())?;
    }
    if let Found::Live(change) = &mut found {
        options.open_pr.then(|| open_pull::forge_of(change)).transpose()?;
        options.intent.iter().try_for_each(|it| change.update(|draft| draft.record_intent(it)))?;
    }
    let (mut last_blocked, mut may_open) = (None, options.open_pr);
    loop {
        let (change, has_worked) = match until_clear(found, options)? {
            Reached::Clear(change, has_worked) => (change, has_worked),
            Reached::Ended(report) => return Ok(*report),
        };
        if std::mem::take(&mut may_open) && open_pull::open(&change)? {
            found = change.reload()?;
            continue;
        }
        let at = Some((change.span.head.clone(), change.span.base_tip.clone()));
        let report = match (&options.merge, options.wait) {
            (Some(terms), Some(wait)) => merge_in_turn(*change, terms, wait, has_worked)?,
            (terms, wait) => land::land(*change, terms.as_ref(), wait, has_worked)?,
        };
        // CI may have turned red during the wait, or another change may have landed.
        let may_be_fixed = options.fixes() && report.conclusion.outcome == Outcome::Blocked;
        if !may_be_fixed || last_blocked == at {
            return Ok(report);
        }
        last_blocked = at;
        let named = Some((report.ledger.change().clone(), None));
        found = Change::gather(request, access, named)?.take_move(false)?;
    }
}

pub(crate) enum Reached<'a> {
    /// With whether anything has run since the change was read.
    Clear(Box<Change<'a>>, bool),
    Ended(Box<Report>),
}

/// Reviews and repairs until the gates are clear, or something stops the change.
pub(crate) fn until_clear<'a>(mut found: Found<'a>, options: &Options) -> Result<Reached<'a>> {
    let mut run = Run {
        options,
        plan: options.plan.as_deref().map(redesign::read_plan).transpose()?,
        has_worked: false,
        has_repaired: false,
        pushed: None,
        free_repairs: 0,
        last_failure: None,
    };
    loop {
        let mut change = match found {
            Found::Live(change) => change,
            Found::Settled(settled) => return Ok(Reached::Ended(Report::settled(*settled).into())),
        };
        found = match run.turn(&mut change)? {
            Turn::GoOn => Found::Live(change),
            Turn::Reload => change.reload()?,
            Turn::Land => return Ok(Reached::Clear(change, run.has_worked)),
            Turn::Stop(report) => {
                return Ok(Reached::Ended(commit_status::held(&change, *report).into()));
            }
        };
    }
}

impl Options {
    fn fixes(&self) -> bool {
        self.repair && !self.blockers_only
    }
}

impl Run<'_> {
    fn turn(&mut self, change: &mut Change<'_>) -> Result<Turn> {
        let before = (change.ledger.state, change.ledger.generation.number);
        let turn = match change.ledger.state {
            State::Review => self.review(change)?,
            State::Repair if self.options.review_only && change.ledger.is_ended_by_tests() => {
                change.update(Draft::ask_for_review).map(|()| Turn::GoOn)?
            }
            State::Repair if self.options.repair => self.repair(change)?,
            State::Redesign => self.redesign(change)?,
            State::GatesClear if self.options.review_only => Turn::Stop(Report::of(change).into()),
            State::GatesClear if self.options.repair => self.fix_and_push(change)?,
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
        let round = change.ledger.generation.number;
        let mut unfinished = review::run(change, &[Kind::Tool])?;
        let is_on =
            change.ledger.state == State::Review && change.ledger.generation.number == round;
        if is_on && unfinished.is_empty() {
            if let Some(turn) = self.before_reviewers(change)? {
                return Ok(turn);
            }
            unfinished = review::run(change, &[Kind::Reviewer])?;
        }
        let goes_on =
            unfinished.is_empty() || (change.ledger.state == State::Repair && self.options.repair);
        Ok(if goes_on { Turn::GoOn } else { Turn::Stop(unfinished.report(change).into()) })
    }

    /// Reviewers cost the most, so they do not look at a head that must change anyway.
    fn before_reviewers(&mut self, change: &mut Change<'_>) -> Result<Option<Turn>> {
        if self.options.review_only {
            return Ok(None);
        }
        if let Some(turn) = self.fix(change)? {
            return Ok(Some(turn));
        }
        if verify::trees(change)?.is_ok() {
            return Ok(None);
        }
        let (mut report, run) =
            (green::judge(change)?.report(change), change.ledger.change().run_command());
        report
            .notes
            .push(format!("no reviewer was started; to review it as it is: {run} --review-only"));
        Ok(Some(Turn::Stop(report.into())))
    }

    fn fix(&mut self, change: &mut Change<'_>) -> Result<Option<Turn>> {
        if !self.options.fixes() {
            return Ok(None);
        }
        self.has_worked = true;
        Ok(match fix::fix(change)? {
            Fixed::NothingToFix => None,
            Fixed::Moved => Some(Turn::Reload),
            Fixed::Stopped(report) => Some(Turn::Stop(report)),
        })
    }

    /// A repair's push may have had to wait for the review, or for a person.
    fn fix_and_push(&mut self, change: &mut Change<'_>) -> Result<Turn> {
        if let Some(turn) = self.fix(change)? {
            return Ok(turn);
        }
        let head = &change.span.head;
        let is_due = change.offer == Offer::Unpushed
            && change.ledger.attempts.that_made(head).is_some()
            && self.pushed.replace(head.clone()).as_ref() != Some(head);
        Ok(if is_due && repair::push(change, head)? { Turn::Reload } else { Turn::Land })
    }

    fn repair(&mut self, change: &mut Change<'_>) -> Result<Turn> {
        let is_free = !change.ledger.blockers().any(|blocker| blocker.costs_a_cycle());
        let is_spent = self.free_repairs >= change.ledger.rules.max_repair_cycles.max(1);
        if is_spent && (is_free || self.last_failure.is_some()) {
            return Ok(Turn::Stop(self.out_of_tries(change).into()));
        }
        self.has_worked = true;
        self.last_failure = None;
        match repair::repair(change, None, Start::AtHead) {
            Ok(Repaired::Delivered) => {
                self.free_repairs += u32::from(is_free);
                self.has_repaired = true;
                Ok(Turn::Reload)
            }
            Ok(Repaired::Escalated) => Ok(Turn::GoOn),
            Ok(Repaired::Failed(refusal)) => {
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
        if !change.project.policy.has_design_reviewer() {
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
