//! From clear gates onward: verification, CI, the marker and, if asked for, the merge.

use std::time::{Duration, Instant};

use git_gate_core::Result;
use git_gate_core::ci::Status;
use git_gate_core::green::Obstacle;
use git_gate_core::ledger::Next;
use git_gate_core::machine::State;

use crate::case::{Case, Found};
use crate::green::{self, Judgement};
use crate::merge::{self, Merged};
use crate::report::{Conclusion, Fault, Outcome, Report};
use crate::run::Options;
use crate::verify;

/// How often the base may move under one run.
const MOST_BASES: usize = 5;

/// `is_stale` if time has passed since the case was read: what is green must be the live head.
pub(crate) fn land(mut case: Case<'_>, options: &Options, mut is_stale: bool) -> Result<Report> {
    let deadline = options.wait.and_then(|wait| Instant::now().checked_add(wait));
    let head = case.change.span.head.clone();
    let mut bases = 0;
    loop {
        if case.change.span.head != head || case.ledger.state != State::GatesClear {
            return moved_meanwhile(&case);
        }
        let base_tip = case.change.span.base_tip.clone();
        let verified = verify::run_owed(&mut case);
        if let Err(refusal) = verified {
            return Ok(green::judge(&case)?
                .report(&case)
                .failing(vec![Fault::new("verification", refusal)]));
        }
        is_stale |= verified?;

        let judgement = loop {
            if std::mem::take(&mut is_stale) {
                case = match case.reload()? {
                    Found::Live(case) => *case,
                    Found::Settled(report) => return Ok(*report),
                };
            }
            if case.change.span.head != head {
                return moved_meanwhile(&case);
            }
            let judgement = green::judge(&case)?;
            match deadline.filter(|deadline| awaits_ci(&judgement) && Instant::now() < *deadline) {
                Some(deadline) => wait_for_ci(&case, deadline)?,
                None => break judgement,
            }
            is_stale = true;
        };
        judgement.mark(&mut case)?;
        bases += 1;
        let may_go_on = bases < MOST_BASES;
        let is_owed = |obstacle: &Obstacle| matches!(obstacle, Obstacle::VerificationOwed(_));
        match (&judgement.green, &options.merge) {
            (Err(obstacles), _)
                if may_go_on
                    && case.change.span.base_tip != base_tip
                    && obstacles.iter().any(is_owed) => {}
            (Ok(green), Some(terms)) => {
                match merge::merge(case, green, terms, merge::Marker::Renew)? {
                    Merged::BaseMoved(moved, _) if may_go_on => case = *moved,
                    Merged::BaseMoved(_, report) | Merged::Ended(report) => return Ok(*report),
                }
            }
            _ => return Ok(judgement.report(&case)),
        }
        case.request.console.note(&format!(
            "{} has moved; verifying what would land now",
            case.ledger.identity.base
        ));
    }
}

/// Nobody asked for the new head to be merged, so the run ends here.
pub(crate) fn moved_meanwhile(case: &Case<'_>) -> Result<Report> {
    let mut report = Report::of(case);
    if matches!(case.ledger.state, State::Review | State::GatesClear) {
        let next = Next::new("go on from here", case.ledger.change().run_command());
        report.conclusion = Conclusion::new(
            Outcome::Waiting,
            "the change or its policy moved during this run",
            next,
        );
    }
    Ok(report)
}

fn awaits_ci(judgement: &Judgement) -> bool {
    let is_only_ci = judgement.green.as_ref().is_err_and(|obstacles| *obstacles == [Obstacle::Ci]);
    is_only_ci && judgement.ci.as_ref().is_some_and(|ci| ci.status != Status::Failure)
}

fn wait_for_ci(case: &Case<'_>, deadline: Instant) -> Result<()> {
    let console = case.request.console;
    console.started("CI", "waiting for the checks");
    let (mut pause, mut failures) = (Duration::from_secs(1), 0);
    let ci = loop {
        std::thread::sleep(pause.min(deadline.saturating_duration_since(Instant::now())));
        pause = pause.mul_f32(1.5).min(Duration::from_secs(20));
        let is_over = Instant::now() >= deadline;
        match green::ci(case) {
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
