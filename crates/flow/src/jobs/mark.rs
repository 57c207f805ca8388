//! Keeps the green marker in step with a change, and tells the forge how the change stands: by a
//! commit status under `publish_status`, and by a comment under `publish_findings`.

use std::path::Path;

use git_gate_core::green::{Green, Marker, Offer};
use git_gate_core::machine::State;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_forge::{CommitStatus, PostedFailure};
use git_gate_repo::files::{self, At};

use crate::change::cleanup::logs_dir;
use crate::change::{Change, Judgement};
use crate::project::commit_status::REVIEWED;
use crate::report::{Outcome, Public, Report, comment};

pub(crate) const TASK: &str = "publish_status";

/// Records a marker where it is green, and clears one where it is not.
pub(crate) fn record(change: &mut Change<'_>, judgement: &Judgement) -> Result<()> {
    match &judgement.green {
        Ok(_) if judgement.marked(change).is_some() => Ok(()),
        Ok(green) => change.update(|draft| draft.record_green(green)),
        Err(_) if change.ledger.marker.is_none() => Ok(()),
        Err(_) => change.update(|draft| draft.clear_green()),
    }
}

/// `green` is under its marker, or in a batch.
pub(crate) fn succeed(change: &Change<'_>, green: &Green) -> Result<()> {
    let Marker { base, base_tip, .. } = green.marker();
    post(change, CommitStatus::Success, &format!("green on {base} at {}", base_tip.short()))
}

pub(crate) fn publish(change: &Change<'_>, judgement: &Judgement, report: &Report) -> Result<()> {
    if let Some(green) = judgement.marked(change) {
        return succeed(change, green);
    } else if !matches!(change.offer, Offer::Open | Offer::Draft) {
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
        // It only waits for a person to land it.
        Outcome::Escalated
            if ledger.state == State::GatesClear && report.change_requests.is_empty() =>
        {
            CommitStatus::Pending
        }
        Outcome::Blocked | Outcome::Redesign | Outcome::Escalated => CommitStatus::Failure,
        _ => CommitStatus::Pending,
    };
    let reason = Public::of(&project.repo, ledger)?.reason(report);
    let has_passed = ledger.state == State::GatesClear
        && ledger.generation.verified.values().all(|it| it.passed);
    let lead = if status == CommitStatus::Failure && has_passed { REVIEWED } else { "" };
    post(change, status, &format!("{lead}{reason}"))
}

/// Only a later pass replaces another clone's failure. Any other status would let an older pass follow.
fn post(change: &Change<'_>, status: CommitStatus, description: &str) -> Result<()> {
    let Change { project, ledger, pull, span, .. } = change;
    let note = logs_dir(&project.repo, ledger).join(format!("failure-{}", span.head));
    // A success follows the reading of CI at once.
    let is_known =
        status == CommitStatus::Success && change.forge.saw_no_posted_failure(&span.head);
    let standing = if is_known { None } else { project.standing_failure(&span.head)? };
    if let Some(theirs) = standing.filter(|it| !is_noted(it, &note)) {
        if status != CommitStatus::Success {
            return Ok(());
        } else if !ledger.has_passed_since(theirs.time.as_ref().and_then(|it| it.parse().ok())) {
            return Err(outdated(change, &theirs));
        }
    }
    let link = comment::publish(project, ledger, pull.as_ref(), change.request.console);
    if status == CommitStatus::Failure && project.posts_statuses() {
        // Both stay noted, in case the post fails.
        let earlier = std::fs::read_to_string(&note).unwrap_or_default();
        let last = earlier.lines().last().unwrap_or_default();
        files::write(&note, format!("{last}\n{}\n", letters(description)))?;
    }
    project.post_status(&span.head, status, description, link.as_deref())?;
    match status {
        CommitStatus::Failure => Ok(()),
        _ => files::optional(std::fs::remove_file(&note)).at("remove", &note).map(drop),
    }
}

/// Whether this clone posted it.
fn is_noted(failure: &PostedFailure, note: &Path) -> bool {
    let (noted, shown) = (std::fs::read_to_string(note), letters(&failure.description));
    noted.is_ok_and(|noted| noted.lines().any(|line| line.starts_with(&shown)))
}

/// What a forge keeps of a description, unless it cuts off the end.
fn letters(description: &str) -> String {
    description.chars().filter(char::is_ascii_alphanumeric).collect()
}

fn outdated(Change { ledger, span, .. }: &Change<'_>, failure: &PostedFailure) -> Refusal {
    Refusal::new(
        Code::NotGreen,
        format!(
            "another clone has posted a failure on {}, and the pass here is no newer: {}",
            span.head.short(),
            text::line(&failure.description)
        ),
        format!(
            "push a repair, or settle it in that clone and run the gate there. To see its blockers \
             here, sync there and then here: git gate sync {}",
            ledger.change().word()
        ),
    )
}
