//! Asks whether a change is green now, and keeps its marker in step with the answer.

use git_gate_core::Result;
use git_gate_core::ci::Ci;
use git_gate_core::green::{self, Green, Live, Obstacle, Offer, command_digest};
use git_gate_core::ledger::Next;
use git_gate_core::machine::State;
use git_gate_forge::PullState;
use git_gate_repo::environment;
use git_gate_repo::store::Store;

use crate::case::{Access, Case, Found};
use crate::report::{Conclusion, Outcome, Report, Verified};
use crate::verify::{self, Trees};
use crate::{Request, commit_status, naming};

pub struct Judgement {
    pub green: Result<Green, Vec<Obstacle>>,
    /// `None` if the forge was not asked, since something else stands in the way.
    pub ci: Option<Ci>,
    pub(crate) trees: Result<Trees, Vec<String>>,
}

/// Runs nothing, and records nothing.
pub fn judge(case: &Case<'_>) -> Result<Judgement> {
    let (span, offer) = (&case.change.span, case.change.offer);
    let is_asked =
        case.ledger.state == State::GatesClear && matches!(offer, Offer::Open | Offer::Draft);
    let ci = is_asked.then(|| ci(case)).transpose()?;
    let trees = verify::trees(case)?;
    let live = Live {
        branch: case.change.branch(),
        head: &span.head,
        base: &span.identity.base,
        base_tip: &span.base_tip,
        moved: case.moved.as_ref(),
        offer,
        tree: trees.as_ref().ok().map(|trees| &trees.verified),
        ci: &ci.clone().unwrap_or_else(unknown_ci),
    };
    let green = green::decide(&case.ledger, &case.site.policy, live, environment::now());
    Ok(Judgement { green, ci, trees })
}

/// Never green.
fn unknown_ci() -> Ci {
    Ci::judge(&[], &[], false)
}

pub(crate) fn ci(case: &Case<'_>) -> Result<Ci> {
    let (policy, span) = (&case.site.policy, &case.change.span);
    if case.site.location.is_none() {
        return Ok(Ci::not_required());
    }
    let required = policy.terms(&span.identity.base).ci_checks;
    Ok(Ci::judge(&case.forge.checks(&span.head)?, &required, policy.ci_may_be_absent))
}

impl Judgement {
    /// Green, and under a fresh marker.
    pub fn marked(&self, case: &Case<'_>) -> Option<&Green> {
        let marker = case.ledger.marker.as_ref()?;
        self.green.as_ref().ok().filter(|green| green.is_marked_by(marker))
    }

    /// Records a marker where it is green, and clears one where it is not.
    pub(crate) fn mark(&self, case: &mut Case<'_>) -> Result<()> {
        match &self.green {
            Ok(_) if self.marked(case).is_some() => {}
            Ok(green) => case.update(|draft| draft.record_green(green))?,
            Err(_) if case.ledger.marker.is_none() => {}
            Err(_) => case.update(|draft| draft.clear_green())?,
        }
        self.publish(case)
    }

    pub(crate) fn publish(&self, case: &Case<'_>) -> Result<()> {
        match self.marked(case) {
            Some(green) => commit_status::succeed(&case.site, green),
            None => commit_status::hold(case, &self.report_of_marker(case).conclusion),
        }
    }

    pub fn report(&self, case: &Case<'_>) -> Report {
        let (site, mut report) = (&case.site, Report::of(case));
        if let (State::GatesClear, Ok(trees)) = (case.ledger.state, &self.trees) {
            let verified = |command| {
                let run = case
                    .ledger
                    .verification(&trees.verified, &command_digest(&command, &site.policy));
                Verified::new(&site.repo, &command.name, run)
            };
            let commands = site.policy.terms(&case.change.span.identity.base).verifications;
            report.verification = commands.into_iter().map(verified).collect();
        }
        let (ci, conflicts) =
            (self.ci.clone().unwrap_or_else(unknown_ci), self.trees.as_ref().err());
        report.conclusion = match &self.green {
            Ok(_) => Conclusion::green(case),
            Err(obstacles) => {
                Conclusion::of_obstacles(case, obstacles, &ci, conflicts.map_or(&[], Vec::as_slice))
            }
        };
        report.queued =
            case.change.pull.as_ref().is_some_and(|pull| pull.state == PullState::Queued);
        if report.queued && self.green.is_err() {
            report.notes.push(
                "it is in the merge queue, but is no longer green: take it out of the queue".into(),
            );
        }
        Report { ci: self.ci.clone(), green: self.green.is_ok(), ..report }
    }

    /// As [`Self::report`], for those who need the marker too.
    pub fn report_of_marker(&self, case: &Case<'_>) -> Report {
        let report = self.report(case);
        if self.green.is_err() || self.marked(case).is_some() {
            return report;
        }
        let why = match case.ledger.marker {
            Some(_) => "its green marker is stale",
            None => "it has no green marker",
        };
        let next = Next::new("record one", case.ledger.change().run_command());
        Report { conclusion: Conclusion::new(Outcome::Waiting, why, next), green: false, ..report }
    }
}

/// Is it green now, or just: are its gates clear for the live head?
pub fn check(request: &Request<'_>, review_only: bool) -> Result<Report> {
    let case = match Case::load(request, Access::Look)? {
        Found::Live(case) => case,
        Found::Settled(report) => return Ok(*report),
    };
    if !review_only {
        return Ok(judge(&case)?.report(&case));
    }
    let (span, report) = (&case.change.span, Report::of(&case));
    let live = (&span.head, &span.identity.base);
    Ok(match green::review_obstacle(&case.ledger, &case.site.policy, live, case.moved.as_ref()) {
        Some(obstacle) => Report {
            conclusion: Conclusion::of_obstacles(&case, &[obstacle], &unknown_ci(), &[]),
            ..report
        },
        None => report,
    })
}

/// Records the marker, or refuses with what stands in the way.
pub fn record(request: &Request<'_>) -> Result<Report> {
    let mut case = Case::load(request, Access::Work)?.live()?;
    let judgement = judge(&case)?;
    judgement.mark(&mut case)?;
    only_if_green(judgement.report(&case))
}

/// Refuses unless the live change is green under a fresh marker. Records nothing.
pub fn assert(request: &Request<'_>) -> Result<Report> {
    assert_marked(&Case::load(request, Access::Look)?.live()?)
}

pub(crate) fn assert_marked(case: &Case<'_>) -> Result<Report> {
    only_if_green(judge(case)?.report_of_marker(case))
}

fn only_if_green(report: Report) -> Result<Report> {
    if report.green { Ok(report) } else { Err(report.refusal()) }
}

pub fn clear(request: &Request<'_>) -> Result<Report> {
    let repo = request.repo()?;
    let mut ledger = naming::ledger(&repo, request.change.as_deref())?;
    let marker = ledger.marker.clone();
    Store::new(&repo).update(&mut ledger, |draft| draft.clear_green())?;
    marker.map(|void| commit_status::retract(&request.site()?, &void)).transpose()?;
    Ok(Report::stored(ledger))
}
