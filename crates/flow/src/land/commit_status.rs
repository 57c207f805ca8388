//! Posts the gate's own commit status, under `publish_status`, for branch protection to require.

use git_gate_core::Result;
use git_gate_core::green::{Green, Marker, Offer};
use git_gate_forge::CommitStatus;

use crate::Project;
use crate::change::Change;
use crate::report::{Conclusion, Fault, Outcome, Report};

/// `green` is under its marker.
pub(crate) fn succeed(project: &Project, green: &Green) -> Result<()> {
    let Marker { head, base, base_tip, .. } = green.marker();
    project.post_status(
        head,
        CommitStatus::Success,
        &format!("green on {base} at {}", base_tip.short()),
    )
}

/// Says why the pull request's head is not green.
pub(crate) fn hold(change: &Change<'_>, conclusion: &Conclusion) -> Result<()> {
    if !matches!(change.offer, Offer::Open | Offer::Draft) {
        return Ok(());
    }
    let status = match conclusion.outcome {
        Outcome::Blocked | Outcome::Redesign | Outcome::Escalated => CommitStatus::Failure,
        _ => CommitStatus::Pending,
    };
    change.project.post_status(&change.span.head, status, &conclusion.why)
}

/// As [`hold`], for a run that ends with this report, which a failure to post must not hide.
pub(crate) fn held(change: &Change<'_>, report: Report) -> Report {
    match hold(change, &report.conclusion) {
        Ok(()) => report,
        Err(failed) => report.failing(vec![Fault::new("publish_status", failed)]),
    }
}
