//! One change in the train, and how it can end there.

use git_gate_core::green::Obstacle;
use git_gate_core::id::CommitId;

use git_gate_core::machine::State;
use git_gate_core::{Refusal, Result};

use super::waiting::Waiter;
use crate::change::{Change, Found};
use crate::land::green::Judgement;
use crate::land::merge::Terms;
use crate::land::{self, merge};
use crate::report::{Outcome, Report};

pub(crate) struct Entry<'a> {
    /// Changes land in this order.
    pub place: usize,
    pub change: Change<'a>,
    pub terms: Terms,
    /// The other run that asked for this merge, if it was not this one.
    pub(super) waiter: Option<Waiter>,
    /// How often the base has moved under its test run.
    pub(super) bases: usize,
    /// It shares its test run with no other change.
    pub(super) alone: bool,
    /// Its tests had failed before this train.
    pub(super) was_red: bool,
}

pub(crate) struct Ended {
    pub report: Result<Report>,
    pub retry: Retry,
}

/// When it is worth trying a change again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Retry {
    Never,
    /// A new policy asks for reviews.
    Now,
    /// The forge has merged the base into it, which gave this head.
    Updated(CommitId),
    /// It waits for CI, the forge or another run.
    Soon,
    /// The forge wants it up to date, and it is not its turn.
    Behind,
    AfterALanding,
    WhenBaseIsFixed,
    AfterARepair,
    AfterResolving,
}

impl<'a> Entry<'a> {
    pub fn new(place: usize, change: Change<'a>, terms: Terms) -> Self {
        let ledger = &change.ledger;
        let was_red = ledger.generation.verified.values().any(|run| !run.passed);
        let has_own_tests =
            !ledger.guarded_tests().is_empty() || ledger.proven_tests().next().is_some();
        // A fork's code gets no secrets, so it cannot share a test run.
        let alone = was_red || ledger.identity.fork || has_own_tests;
        Self { place, change, terms, waiter: None, bases: 0, alone, was_red }
    }

    /// Nobody asked for another head to be merged, or for the change of a run that has died.
    pub(super) fn reload(self) -> Result<Self, Box<Ended>> {
        let ended = |report| Box::new(Ended::new(report, Retry::Never));
        let (head, request) = (self.change.span.head.clone(), self.change.request.clone());
        let change = match self.change.reload().map_err(|failed| ended(Err(failed)))? {
            Found::Live(change) => *change,
            Found::Settled(settled) => {
                let report = request.project().map(|it| merge::report(&it, settled.ledger));
                return Err(ended(report));
            }
        };
        if change.span.head != head || self.waiter.as_ref().is_some_and(Waiter::is_gone) {
            return Err(ended(land::moved_meanwhile(&change)));
        }
        Ok(Self { change, ..self })
    }
}

impl Ended {
    pub fn new(report: Result<Report>, retry: Retry) -> Self {
        Self { report, retry }
    }

    /// Of a change that is not green. It clears the marker, and tells the forge.
    pub(super) fn judged(change: &mut Change<'_>, judgement: &Judgement) -> Self {
        let report = judgement.mark(change).map(|()| judgement.report(change));
        let obstacles = judgement.green.as_ref().err().map_or(&[][..], Vec::as_slice);
        let has = |wanted: fn(&Obstacle) -> bool| obstacles.iter().any(wanted);
        let retry = match report.as_ref().map(|it| it.conclusion.outcome) {
            _ if !matches!(change.ledger.state, State::Review | State::GatesClear) => Retry::Never,
            _ if has(|it| matches!(it, Obstacle::Held(_))) => Retry::AfterALanding,
            _ if has(|it| *it == Obstacle::Conflict) => Retry::AfterResolving,
            _ if change.ledger.state == State::Review => Retry::Now,
            Ok(Outcome::Blocked | Outcome::Escalated) => Retry::AfterARepair,
            Ok(Outcome::Waiting) if land::awaits_ci(judgement) => Retry::Soon,
            _ => Retry::Never,
        };
        Self { report, retry }
    }
}

impl From<Refusal> for Ended {
    fn from(refusal: Refusal) -> Self {
        Self::new(Err(refusal), Retry::Never)
    }
}

impl From<Report> for Ended {
    fn from(report: Report) -> Self {
        let retry = if report.queued || report.awaits_forge { Retry::Soon } else { Retry::Never };
        Self::new(Ok(report), retry)
    }
}
