//! Keeps the green marker in step with a change, and tells the forge how the change stands: by a
//! commit status under `publish_status`, and by a comment under `publish_findings`.

use std::path::Path;

use git_gate_core::green::{Green, GreenMarker, HeadStatus};
use git_gate_core::machine::State;
use git_gate_core::next::{ForgeObstacle, Until};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_forge::{CommitStatus, PostedStatus};
use git_gate_repo::files::{self, At};

use crate::change::cleanup::logs_dir;
use crate::change::{Change, Judgement};
use crate::project::commit_status::{REVIEWED, is_posted, letters, standing_failure};
use crate::report::{Outcome, Public, Report, comment};

pub(crate) const TASK: &str = "publish_status";

/// Records a marker where it is green, and clears one where it is not.
pub(crate) fn record(change: &mut Change<'_>, judgement: &Judgement) -> Result<()> {
    match &judgement.green {
        Ok(_) if judgement.marked(change).is_some() => Ok(()),
        Ok(green) => change.update(|pending| pending.record_green(green)),
        Err(_) if change.ledger.marker.is_none() => Ok(()),
        Err(_) => change.update(|pending| pending.clear_green()),
    }
}

/// `green` is under its marker, or in a batch. Says whether it posted a status.
pub(crate) fn succeed(change: &Change<'_>, green: &Green) -> Result<bool> {
    let GreenMarker { base, base_tip, .. } = green.marker();
    post(change, CommitStatus::Success, &format!("green on {base} at {}", base_tip.short()))
}

pub(crate) fn publish(
    change: &Change<'_>,
    judgement: &Judgement,
    until: Option<&Until>,
    report: &Report,
) -> Result<()> {
    if let Some(green) = judgement.marked(change) {
        return succeed(change, green).map(drop);
    } else if !matches!(change.head_status, HeadStatus::Open | HeadStatus::Draft) {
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
    let reason = match until {
        // The head is about to be replaced.
        Some(Until::Forge(ForgeObstacle::Updating)) => return Ok(()),
        // A hold's reason is not for the public.
        Some(Until::Submitted(_)) => "it is held".to_owned(),
        // The forge lists the checks itself, and naming them would take a post each time one ends.
        Some(Until::Ci(_) | Until::Forge(ForgeObstacle::Checks(_) | ForgeObstacle::Unknown)) => {
            "it passed review, and waits for the other checks".to_owned()
        }
        _ => Public::of(&project.repo, ledger)?.reason(report),
    };
    let has_passed =
        ledger.state == State::GatesClear && ledger.round.verified.values().all(|it| it.passed);
    let lead = if status == CommitStatus::Failure && has_passed { REVIEWED } else { "" };
    post(change, status, &format!("{lead}{reason}")).map(drop)
}

/// Only a later pass replaces another clone's failure. Any other status would let an older pass follow.
fn post(change: &Change<'_>, status: CommitStatus, description: &str) -> Result<bool> {
    let Change { project, ledger, pull, range, .. } = change;
    let note = logs_dir(&project.repo, ledger).join(format!("failure-{}", range.head));
    let is_there =
        |shown: &Option<_>| is_posted(&range.head, shown.as_ref(), (status, description));
    let shown = match change.forge_said().map(|it| it.own_status.clone()) {
        // A success follows the reading of CI at once. Any other post may follow a long review.
        Some(shown) if status == CommitStatus::Success || is_there(&shown) => shown,
        _ => project.posted_status(&range.head)?,
    };
    let standing = standing_failure(shown.as_ref()).filter(|_| project.posts_statuses());
    if let Some(theirs) = standing.filter(|it| !is_noted(it, &note)) {
        if status != CommitStatus::Success {
            return Ok(false);
        } else if !ledger.has_passed_since(theirs.time.as_ref().and_then(|it| it.parse().ok())) {
            return Err(outdated(change, theirs));
        }
    }
    let link = comment::publish(project, ledger, pull.as_ref(), change.request.console);
    let lacks_link = link.is_some() && shown.as_ref().is_some_and(|it| it.link.is_none());
    if !project.posts_statuses() || (is_there(&shown) && !lacks_link) {
        return Ok(false);
    } else if status == CommitStatus::Failure {
        // Both stay noted, in case the post fails.
        let earlier = std::fs::read_to_string(&note).unwrap_or_default();
        let last = earlier.lines().last().unwrap_or_default();
        files::write(&note, format!("{last}\n{}\n", letters(description)))?;
    }
    project.post_status(&range.head, status, description, link.as_deref())?;
    match status {
        CommitStatus::Failure => Ok(true),
        _ => files::optional(std::fs::remove_file(&note)).at("remove", &note).map(|_| true),
    }
}

/// Whether this clone posted it.
fn is_noted(failure: &PostedStatus, note: &Path) -> bool {
    let (noted, shown) = (std::fs::read_to_string(note), letters(&failure.description));
    noted.is_ok_and(|noted| noted.lines().any(|line| line.starts_with(&shown)))
}

fn outdated(Change { ledger, range, .. }: &Change<'_>, failure: &PostedStatus) -> Refusal {
    Refusal::new(
        Code::NotGreen,
        format!(
            "another clone has posted a failure on {}, and the pass here is no newer: {}",
            range.head.short(),
            text::line(&failure.description)
        ),
        format!(
            "push a repair, or settle it in that clone and run the gate there. To see its blockers \
             here, sync there and then here: git gate sync {}",
            ledger.change().word()
        ),
    )
}
