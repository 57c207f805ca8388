//! Has a plan judged for a component that survived a repair.

use std::path::Path;

use git_gate_core::id::GateName;
use git_gate_core::key::Key;
use git_gate_core::{Refusal, Result, formats, text};
use git_gate_repo::files;
use git_gate_repo::worktree::Slot;
use git_gate_review::{brief, describe};

use crate::case::Case;
use crate::repair;
use crate::round::{Review, Unfinished};
use crate::workshop::Workshop;

pub(crate) fn read_plan(path: &Path) -> Result<String> {
    let plan = String::from_utf8_lossy(&files::read_limited(path, formats::LIMIT)?).into_owned();
    match plan.trim_start_matches('\u{feff}').trim() {
        "" => Err(Refusal::new(
            "bad-plan",
            format!("{} is empty", path.display()),
            "write the plan there first",
        )),
        plan => Ok(plan.to_owned()),
    }
}

fn is_judged(case: &Case<'_>, key: &Key, plan: &str) -> bool {
    let judged = case.ledger.designs.iter().filter(|design| design.key == *key);
    judged
        .filter_map(|design| design.plan.as_deref())
        .any(|judged| judged.split_whitespace().eq(plan.split_whitespace()))
}

/// Judges the user's plan, or else one that the implementer writes.
pub(crate) fn review(case: &mut Case<'_>, key: &Key, plan: Option<&str>) -> Result<Unfinished> {
    case.site.policy.check_version()?;
    let (gate, mut unfinished) = (GateName::design_review(), Unfinished::default());
    // The plan answers the round's head, whatever has been committed since.
    let reviewed = case.change.span.as_reviewed(&case.ledger);
    let workshop = Workshop::briefed(case, reviewed.as_ref().unwrap_or(&case.change.span))?;
    let target = workshop.span.target_in(&case.site.repo, &case.ledger)?;
    let review = Review {
        workshop: &workshop,
        gate: &gate,
        target: &target,
        brief: String::new(),
        design: None,
    };

    let reviewed = review.check_ready().and_then(|()| {
        let plan =
            plan.map_or_else(|| write_plan(case, &workshop, key), |plan| Ok(plan.to_owned()))?;
        if is_judged(case, key, &plan) {
            let hint =
                format!("revise it, then: {} --plan FILE", case.ledger.change().run_command());
            return Err(Refusal::new(
                "plan-judged",
                format!("this plan for {key} has been judged already"),
                hint,
            ));
        }
        Review {
            brief: brief::design_review(&case.ledger, key, &plan),
            design: Some((key, &plan)),
            ..review
        }
        .run()
    });
    unfinished.add(&gate, reviewed);
    case.refresh()?;
    Ok(unfinished)
}

fn write_plan(case: &Case<'_>, workshop: &Workshop<'_>, key: &Key) -> Result<String> {
    let (implementer, role) = repair::implementer(case)?;
    let attempt = workshop.attempt("plan")?;
    let worktree = workshop.set_up_worktree(Slot::Implementer, &workshop.span.head, &attempt)?;
    let brief = brief::design_request(&case.ledger, key);
    let job = workshop.job(&role, &attempt, &worktree.path, &brief)?;
    workshop
        .console
        .started("plan", &format!("{} for {}", describe(implementer), text::line(key.as_str())));
    let plan = git_gate_review::plan(implementer, job);
    workshop.console.finished(
        "plan",
        if plan.is_ok() { "written" } else { "no result" },
        plan.is_ok(),
    );
    Ok(plan?.value)
}
