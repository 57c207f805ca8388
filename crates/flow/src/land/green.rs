//! Asks whether a change is green now, and keeps its marker in step with the answer.

use git_gate_core::Result;
use git_gate_core::ci::Ci;
use git_gate_core::green::{self, Green, Live, Obstacle, Offer};
use git_gate_core::id::{ChangeId, TreeId};
use git_gate_core::ledger::{InBatch, Next};
use git_gate_core::machine::State;
use git_gate_core::policy::Terms;
use git_gate_repo::environment;

use crate::change::{Access, Change, Found, Writer};
use crate::land::commit_status;
use crate::land::verify::{self, Trees};
use crate::report::{Conclusion, Outcome, Report, Verified, VerifiedStatus};
use crate::{Request, naming};

pub struct Judgement {
    pub green: Result<Green, Vec<Obstacle>>,
    /// `None` if the forge was not asked, since something else stands in the way.
    pub ci: Option<Ci>,
    pub(crate) trees: Result<Trees, Vec<String>>,
    terms: Terms,
}

/// A change among others that land on one test run.
#[derive(Clone, Copy)]
pub(crate) struct Batched<'a> {
    pub ahead: &'a [ChangeId],
    pub place: InBatch,
    /// The base with all of them merged in.
    pub tree: &'a TreeId,
}

/// Runs nothing, and records nothing.
pub fn judge(change: &Change<'_>) -> Result<Judgement> {
    judge_in(change, None)
}

pub(crate) fn judge_in(change: &Change<'_>, batch: Option<Batched<'_>>) -> Result<Judgement> {
    let (span, offer) = (&change.span, change.offer);
    let is_asked =
        change.ledger.state == State::GatesClear && matches!(offer, Offer::Open | Offer::Draft);
    let ci = is_asked.then(|| ci(change)).transpose()?;
    let pull = change.pull.as_ref().filter(|_| is_asked);
    let requests = pull.map(|pull| change.forge.change_requests(pull.number)).transpose()?;
    let trees = match batch {
        Some(Batched { tree, .. }) => Ok(Trees { landing: tree.clone(), verified: tree.clone() }),
        None => verify::trees(change)?,
    };
    let old_tests =
        trees.as_ref().ok().map(|trees| verify::old_tests::tree(change, &trees.verified));
    let old_tests = old_tests.transpose()?.flatten();
    let live = Live {
        held: &change.held,
        paths: &span.ruled_paths(&change.project)?,
        requests: &requests.unwrap_or_default(),
        branch: change.branch(),
        head: &span.head,
        base: &span.identity.base,
        base_tip: &span.base_tip,
        moved: change.moved.as_ref(),
        offer,
        tree: trees.as_ref().ok().map(|trees| &trees.verified),
        old_tests: old_tests.as_ref(),
        ci: &ci.clone().unwrap_or_else(unknown_ci),
    };
    let (ledger, policy, now) = (&change.ledger, &change.project.policy, environment::now());
    let green = match batch {
        Some(it) => green::decide_in_batch(ledger, policy, live, (it.ahead, it.place), now),
        None => green::decide(ledger, policy, live, now),
    };
    Ok(Judgement { green, ci, trees, terms: change.terms()? })
}

/// Never green.
fn unknown_ci() -> Ci {
    Ci::judge(&[], &[], false)
}

pub(crate) fn ci(change: &Change<'_>) -> Result<Ci> {
    let (policy, span) = (&change.project.policy, &change.span);
    if change.project.location.is_none() {
        return Ok(Ci::not_required());
    }
    let required = policy.terms(&span.identity.base).ci_checks;
    Ok(Ci::judge(&change.forge.checks(&span.head)?, &required, policy.ci_may_be_absent))
}

impl Judgement {
    /// Green, and under a fresh marker.
    pub fn marked(&self, change: &Change<'_>) -> Option<&Green> {
        let marker = change.ledger.marker.as_ref()?;
        self.green.as_ref().ok().filter(|green| green.is_marked_by(marker))
    }

    /// Records a marker where it is green, and clears one where it is not.
    pub(crate) fn mark(&self, change: &mut Change<'_>) -> Result<()> {
        match &self.green {
            Ok(_) if self.marked(change).is_some() => {}
            Ok(green) => change.update(|draft| draft.record_green(green))?,
            Err(_) if change.ledger.marker.is_none() => {}
            Err(_) => change.update(|draft| draft.clear_green())?,
        }
        self.publish(change)
    }

    pub(crate) fn publish(&self, change: &Change<'_>) -> Result<()> {
        match self.marked(change) {
            Some(green) => commit_status::succeed(change, green),
            None => commit_status::hold(change, &self.report_of_marker(change)),
        }
    }

    pub fn report(&self, change: &Change<'_>) -> Report {
        let (project, mut report) = (&change.project, Report::of(change));
        let is_verified = change.ledger.state == State::GatesClear
            || !change.ledger.generation.verified.is_empty();
        if let (true, Ok(trees)) = (is_verified, &self.trees) {
            let verified = |(name, command): &(String, _)| {
                Verified::new(
                    &project.repo,
                    name,
                    change.ledger.verification(&trees.verified, command),
                )
                .beside_base(change)
            };
            let owed = green::owed_on_the_tree(&change.ledger, &project.policy, &self.terms);
            let old_tests = change.ledger.generation.verified.values();
            let old_tests = old_tests.filter(|run| run.name.ends_with(green::WITH_OLD_TESTS));
            let old_tests = old_tests.map(|run| Verified::new(&project.repo, &run.name, Some(run)));
            let skipped = self.terms.skipped.iter().map(|name| Verified {
                status: VerifiedStatus::Skipped,
                ..Verified::new(&project.repo, name, None)
            });
            report.verification =
                owed.iter().map(verified).chain(old_tests).chain(skipped).collect();
        }
        let (ci, conflicts) =
            (self.ci.clone().unwrap_or_else(unknown_ci), self.trees.as_ref().err());
        report.conclusion = match &self.green {
            Ok(_) => Conclusion::green(change),
            Err(_) if report.dismissed_elsewhere => report.conclusion,
            Err(obstacles) => Conclusion::of_obstacles(
                change,
                obstacles,
                &ci,
                conflicts.map_or(&[], Vec::as_slice),
            ),
        };
        if let Some(failed) =
            report.verification.iter().find(|it| it.status == VerifiedStatus::Failed)
        {
            report.conclusion.explain_failure(failed, &change.span.identity.base);
        }
        report.change_requests = (self.green.as_ref().err().into_iter().flatten())
            .filter_map(|it| {
                if let Obstacle::ChangesRequested(it) = it { Some(it.clone()) } else { None }
            })
            .collect();
        report.queued = change.is_queued();
        if report.queued && self.green.is_err() {
            report.notes.push(
                "it is in the merge queue, but is no longer green: take it out of the queue".into(),
            );
        }
        Report { ci: self.ci.clone(), green: self.green.is_ok(), ..report }
    }

    /// As [`Self::report`], for those who need the marker too.
    pub fn report_of_marker(&self, change: &Change<'_>) -> Report {
        let report = self.report(change);
        if self.green.is_err() || self.marked(change).is_some() {
            return report;
        }
        let why = match change.ledger.marker {
            Some(_) => "its green marker is stale",
            None => "it has no green marker",
        };
        let next = Next::new("record one", change.ledger.change().run_command());
        Report { conclusion: Conclusion::new(Outcome::Waiting, why, next), green: false, ..report }
    }
}

/// Is it green now, or just: are its gates clear for the live head?
pub fn check(request: &Request<'_>, review_only: bool) -> Result<Report> {
    let change = match Change::load(request, Access::Look)? {
        Found::Live(change) => change,
        Found::Settled(settled) => {
            return Ok(check_settled(Report::settled(*settled), review_only));
        }
    };
    if !review_only {
        return Ok(judge(&change)?.report(&change));
    }
    let (span, report) = (&change.span, Report::of(&change));
    let live = (&span.head, &span.identity.base);
    Ok(
        match green::review_obstacle(
            &change.ledger,
            &change.project.policy,
            live,
            change.moved.as_ref(),
        ) {
            Some(obstacle) if !report.dismissed_elsewhere => Report {
                conclusion: Conclusion::of_obstacles(&change, &[obstacle], &unknown_ci(), &[]),
                ..report
            },
            _ => report,
        },
    )
}

/// That it was merged does not make it green.
fn check_settled(mut report: Report, review_only: bool) -> Report {
    let (ledger, conclusion) = (&report.ledger, &mut report.conclusion);
    if ledger.merge.is_some() && !(report.green || (review_only && ledger.merged_clear)) {
        conclusion.outcome = Outcome::Blocked;
        if !ledger.merged_clear {
            conclusion.why = "it was merged without being cleared".to_owned();
        }
        conclusion.next = Next::new(
            "see what its review found",
            format!("git gate status {}", ledger.change().word()),
        );
    }
    report
}

/// Records the marker, or refuses with what stands in the way.
pub fn record(request: &Request<'_>) -> Result<Report> {
    let mut change = Change::load(request, Access::Work)?.live()?;
    let judgement = judge(&change)?;
    judgement.mark(&mut change)?;
    only_if_green(judgement.report(&change))
}

/// Refuses unless the live change is green under a fresh marker. Records nothing.
pub fn assert(request: &Request<'_>) -> Result<Report> {
    assert_marked(&Change::load(request, Access::Look)?.live()?)
}

pub fn assert_marked(change: &Change<'_>) -> Result<Report> {
    only_if_green(judge(change)?.report_of_marker(change))
}

fn only_if_green(report: Report) -> Result<Report> {
    if report.green { Ok(report) } else { Err(report.refusal()) }
}

pub fn clear(request: &Request<'_>) -> Result<Report> {
    let repo = request.repo()?;
    let mut ledger = naming::ledger(&repo, request.change.as_deref())?;
    let marker = ledger.marker.clone();
    // Here a status that cannot be taken back is an error, and not only a note.
    Writer::for_person(&repo, None, request.console)
        .write(&mut ledger, |draft| draft.clear_green())?;
    marker.map(|void| request.project()?.retract_status(&void)).transpose()?;
    Ok(Report::stored(ledger))
}
