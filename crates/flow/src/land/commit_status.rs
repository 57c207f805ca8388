//! Tells the forge how a change stands: by a commit status under `publish_status`, for branch
//! protection to require, and by a comment under `publish_findings`.

use git_gate_core::Result;
use git_gate_core::green::{Green, Marker, Offer};
use git_gate_forge::CommitStatus;

use crate::change::Change;
use crate::report::{Fault, Outcome, Public, Report, comment};

/// `green` is under its marker, or in a batch.
pub(crate) fn succeed(change: &Change<'_>, green: &Green) -> Result<()> {
    let Marker { base, base_tip, .. } = green.marker();
    post(change, CommitStatus::Success, &format!("green on {base} at {}", base_tip.short()))
}

/// Says why the pull request's head is not green.
pub(crate) fn hold(change: &Change<'_>, report: &Report) -> Result<()> {
    if !matches!(change.offer, Offer::Open | Offer::Draft) {
        return Ok(());
    }
    let Change { project, ledger, pull, .. } = change;
    let status = match report.conclusion.outcome {
        // A run that only reviews has found nothing against the success that was posted.
        Outcome::Clear if ledger.marker.is_some() => {
            comment::publish(project, ledger, pull.as_ref(), change.request.console);
            return Ok(());
        }
        _ if report.dismissed_elsewhere => CommitStatus::Pending,
        Outcome::Blocked | Outcome::Redesign | Outcome::Escalated => CommitStatus::Failure,
        _ => CommitStatus::Pending,
    };
    post(change, status, &Public::of(&project.repo, ledger)?.reason(&report.conclusion))
}

/// As [`hold`], for a run that ends with this report, which a failure to post must not hide.
pub(crate) fn held(change: &Change<'_>, report: Report) -> Report {
    match hold(change, &report) {
        Ok(()) => report,
        Err(failed) => report.failing(vec![Fault::new("publish_status", failed)]),
    }
}

fn post(change: &Change<'_>, status: CommitStatus, description: &str) -> Result<()> {
    let Change { project, ledger, pull, .. } = change;
    let link = comment::publish(project, ledger, pull.as_ref(), change.request.console);
    project.post_status(&change.span.head, status, description, link.as_deref())
}
