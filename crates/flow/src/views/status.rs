//! Where one change stands. Asks no forge and runs nothing.

use git_gate_core::Result;
use git_gate_core::ledger::{Ledger, WithPlan};
use git_gate_core::machine::State;
use git_gate_core::next::{Conclusion, Outcome, Standing};
use git_gate_repo::Repo;
use git_gate_repo::store::{LedgerLine, Store};

use super::list;
use crate::change::reverted::is_reverted;
use crate::report::{Report, Verified};
use crate::{Request, naming};

pub fn status(request: &Request<'_>) -> Result<Report> {
    let repo = request.repo()?;
    of(request, &repo, naming::ledger(&repo, request.change.as_deref())?)
}

pub fn log(request: &Request<'_>) -> Result<(Ledger, Vec<LedgerLine>)> {
    let repo = request.repo()?;
    let ledger = naming::ledger(&repo, request.change.as_deref())?;
    let lines = Store::new(&repo).history(ledger.change())?;
    Ok((ledger, lines))
}

/// A command's own fields, with the plan and the next command that `status` would give.
pub fn with_plan<T>(request: &Request<'_>, ledger: &Ledger, fields: T) -> WithPlan<T> {
    let repo = request.repo().ok().filter(|_| ledger.state.is_open());
    ledger
        .with_plan(repo.and_then(|it| list::conclusion(request, &it, ledger).next.command), fields)
}

/// The ledger as it is stored, with what comes next for the live head.
pub(crate) fn of(request: &Request<'_>, repo: &Repo, ledger: Ledger) -> Result<Report> {
    let verified =
        ledger.round.verified.iter().map(|(name, run)| Verified::new(repo, name, Some(run)));
    let mut report = Report { verification: verified.collect(), ..Report::stored(ledger) };
    let (ledger, round) = (&report.ledger, &report.ledger.round);
    if !ledger.state.is_open() {
        if request.project().is_ok_and(|it| is_reverted(&it, ledger) == Ok(true)) {
            (report.conclusion, report.green) = (Conclusion::of_reverted(ledger), false);
        }
        return Ok(report);
    }
    let known: Vec<_> = round.target.iter().chain(&round.moved_to).map(|it| &it.head).collect();
    let tip =
        ledger.identity.own_branch().map(|branch| repo.resolve(&branch.to_ref())).transpose()?;
    if let Some(tip) = tip.flatten().filter(|tip| !known.is_empty() && !known.contains(&tip)) {
        report.notes.push(format!(
            "the local branch is at {}, which is not the head shown here",
            tip.short()
        ));
    }
    // New commits lift no blocker until they are reviewed.
    let live = list::conclusion(request, repo, ledger);
    let is_blocked = matches!(ledger.state, State::Repair | State::Redesign);
    match is_blocked && live.standing == Standing::Unreviewed {
        true => report.conclusion.next = live.next,
        false => report.conclusion = live,
    }
    report.green = report.conclusion.outcome == Outcome::Green;
    Ok(report)
}
