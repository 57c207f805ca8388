//! What the ledgers say. Asks no forge and runs nothing.

use git_gate_core::Result;
use git_gate_core::green::Marker;
use git_gate_core::ledger::{Ledger, Next};
use git_gate_core::machine::State;
use git_gate_repo::store::{Line, Store};
use git_gate_repo::{Repo, environment};

use crate::report::{Conclusion, Outcome, Report, Verified, after_failure};
use crate::{Project, Request, naming};

pub fn status(request: &Request<'_>) -> Result<Report> {
    let repo = request.repo()?;
    let ledger = naming::ledger(&repo, request.change.as_deref())?;
    let mut report = stored(&repo, ledger)?;
    if report.ledger.state == State::Redesign
        && request.project().is_ok_and(|it| !it.policy.has_design_reviewer())
    {
        report.conclusion = report.conclusion.without_design_reviewer(&report.ledger);
    }
    let Some(marker) =
        report.ledger.marker.as_ref().filter(|_| report.conclusion.outcome == Outcome::Clear)
    else {
        return Ok(report);
    };
    // A marker that cannot be checked is not shown as green.
    let project = Project::read(repo, request.config.as_deref())
        .and_then(|it| it.for_change(&report.ledger.identity));
    report.green = project.and_then(|it| still_stands(&it, &report.ledger, marker)) == Ok(true);
    if report.green {
        let why = format!(
            "{} was marked green at {}",
            marker.head.short(),
            marker.time.strftime("%H:%M UTC")
        );
        let next =
            Next::new("merge it", format!("git gate merge {}", report.ledger.change().word()));
        report.conclusion = Conclusion::new(Outcome::Green, why, next);
    } else {
        report.conclusion.why += ", but the green marker is stale";
    }
    Ok(report)
}

pub fn log(request: &Request<'_>) -> Result<(Ledger, Vec<Line>)> {
    let repo = request.repo()?;
    let ledger = naming::ledger(&repo, request.change.as_deref())?;
    let lines = Store::new(&repo).history(ledger.change())?;
    Ok((ledger, lines))
}

/// The ledger's word, and whether the branch has gone on since.
pub(crate) fn stored(repo: &Repo, ledger: Ledger) -> Result<Report> {
    let verified =
        ledger.generation.verified.iter().map(|(name, run)| Verified::new(repo, name, Some(run)));
    let mut report = Report { verification: verified.collect(), ..Report::stored(ledger) };
    let (ledger, generation) = (&report.ledger, &report.ledger.generation);
    let failed = generation.verified.iter().find(|(_, run)| !run.passed);
    if let (State::GatesClear, Some((name, _))) = (ledger.state, failed) {
        report.conclusion.why += &format!(", but the verification {name} failed");
        report.conclusion.next =
            Next::new(after_failure(ledger, name), ledger.change().run_command());
    }
    let known: Vec<_> =
        generation.target.iter().chain(&generation.moved_to).map(|it| &it.head).collect();
    let tip = ledger
        .identity
        .own_branch()
        .map(|branch| repo.resolve(&branch.to_ref()))
        .transpose()?
        .flatten();
    if let Some(tip) =
        tip.filter(|tip| ledger.state.is_open() && !known.is_empty() && !known.contains(&tip))
    {
        report.notes.push(format!(
            "the local branch is at {}, which is not the head shown here",
            tip.short()
        ));
        if ledger.state == State::GatesClear && ledger.change().pr().is_none() {
            let next = Next::new("review it", ledger.change().run_command());
            report.conclusion = Conclusion::new(
                Outcome::Waiting,
                "the branch has commits that were not reviewed",
                next,
            );
        }
    }
    Ok(report)
}

/// As far as can be told without the forge.
fn still_stands(project: &Project, ledger: &Ledger, marker: &Marker) -> Result<bool> {
    let (repo, identity) = (&project.repo, &ledger.identity);
    let tip = identity.own_branch().map(|branch| repo.resolve(&branch.to_ref())).transpose()?;
    // A pull request's local branch may be behind its head.
    let is_behind =
        |tip: &_| ledger.change().pr().is_some() && repo.contains(&marker.head, tip) == Ok(true);
    let head = tip.flatten().filter(|tip| !is_behind(tip));
    let base = (&identity.base, Some(&project.base_tip(identity)?));
    Ok(marker.is_fresh(&project.policy, environment::now())
        && marker.covers(head.as_ref().unwrap_or(&marker.head), base))
}
