//! From clear gates onward: verification, CI, the marker and, if asked for, the merge.

pub(crate) mod commit_status;
pub mod green;
pub(crate) mod history;
pub mod merge;
pub mod merge_group;
pub(crate) mod open_pull;
pub mod tidy;
pub mod verify;

use std::time::{Duration, Instant};

use git_gate_core::Result;
use git_gate_core::ci::Status;
use git_gate_core::green::Obstacle;
use git_gate_core::ledger::Next;
use git_gate_core::machine::State;

use self::green::Judgement;
use self::merge::Merged;
use crate::change::{Change, Found};
use crate::report::{Conclusion, Fault, Outcome, Report};

/// How often the base may move under one run.
pub(crate) const MOST_BASES: usize = 5;

/// `is_stale` if time has passed since the change was read: what is green must be the live head.
pub(crate) fn land(
    mut change: Change<'_>,
    terms: Option<&merge::Terms>,
    wait: Option<Duration>,
    mut is_stale: bool,
) -> Result<Report> {
    let deadline = wait.and_then(|wait| Instant::now().checked_add(wait));
    let head = change.span.head.clone();
    let mut bases = 0;
    loop {
        if change.span.head != head || change.ledger.state != State::GatesClear {
            return moved_meanwhile(&change);
        }
        let base_tip = change.span.base_tip.clone();
        let verified = verify::run_owed(&mut change);
        if let Err(refusal) = verified {
            return Ok(green::judge(&change)?
                .report(&change)
                .failing(vec![Fault::new("verification", refusal)]));
        }
        is_stale |= verified?;

        let judgement = loop {
            if std::mem::take(&mut is_stale) {
                change = match change.reload()? {
                    Found::Live(change) => *change,
                    Found::Settled(settled) => return Ok(Report::settled(*settled)),
                };
            }
            if change.span.head != head {
                return moved_meanwhile(&change);
            }
            let judgement = green::judge(&change)?;
            match deadline.filter(|deadline| awaits_ci(&judgement) && Instant::now() < *deadline) {
                Some(deadline) => wait_for_ci(&change, deadline)?,
                None => break judgement,
            }
            is_stale = true;
        };
        judgement.mark(&mut change)?;
        bases += 1;
        let may_go_on = bases < MOST_BASES;
        let is_owed = |obstacle: &Obstacle| matches!(obstacle, Obstacle::VerificationOwed(_));
        match (&judgement.green, terms) {
            (Err(obstacles), _)
                if may_go_on
                    && change.span.base_tip != base_tip
                    && obstacles.iter().any(is_owed) => {}
            (Ok(green), Some(terms)) => {
                match merge::merge(change, green, terms, merge::Marker::Renew, &|| true)? {
                    Merged::BaseMoved(moved, _) if may_go_on => change = *moved,
                    merged => return Ok(merged.report()),
                }
            }
            _ => return Ok(judgement.report(&change)),
        }
        change.request.console.note(&format!(
            "{} has moved; verifying what would land now",
            change.ledger.identity.base
        ));
    }
}

/// Nobody asked for the new head to be merged, so the run ends here.
pub(crate) fn moved_meanwhile(change: &Change<'_>) -> Result<Report> {
    let mut report = Report::of(change);
    if matches!(change.ledger.state, State::Review | State::GatesClear) {
        let next = Next::new("go on from here", change.ledger.change().run_command());
        report.conclusion = Conclusion::new(
            Outcome::Waiting,
            "the change or its policy moved during this run",
            next,
        );
    }
    Ok(report)
}

pub(crate) fn awaits_ci(judgement: &Judgement) -> bool {
    let is_only_ci = judgement.green.as_ref().is_err_and(|obstacles| *obstacles == [Obstacle::Ci]);
    is_only_ci && judgement.ci.as_ref().is_some_and(|ci| ci.status != Status::Failure)
}

fn wait_for_ci(change: &Change<'_>, deadline: Instant) -> Result<()> {
    let console = change.request.console;
    console.started("CI", "waiting for the checks");
    let (mut pause, mut failures) = (Duration::from_secs(1), 0);
    let ci = loop {
        std::thread::sleep(pause.min(deadline.saturating_duration_since(Instant::now())));
        pause = pause.mul_f32(1.5).min(Duration::from_secs(20));
        let is_over = Instant::now() >= deadline;
        match green::ci(change) {
            Ok(ci) if !is_over && matches!(ci.status, Status::Pending | Status::NoChecks) => {
                failures = 0
            }
            // A long wait outlasts a dropped connection or two.
            Err(_) if !is_over && failures < 3 => failures += 1,
            ci => break ci,
        }
    };
    let said = ci.as_ref().map_or("no result".to_owned(), ToString::to_string);
    console.finished("CI", &said, ci.as_ref().is_ok_and(|ci| ci.is_green()));
    ci.map(drop)
}
