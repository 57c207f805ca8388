//! Has a plan judged for a blocker that survived a repair.

use std::path::Path;

use git_gate_core::id::GateName;
use git_gate_core::key::Key;
use git_gate_core::{Code, Refusal, Result, formats, text};
use git_gate_repo::environment;
use git_gate_repo::files;
use git_gate_repo::process::Jobs;
use git_gate_repo::worktree::Slot;
use git_gate_review::{brief, describe};

use crate::change::{Change, Writer};
use crate::jobs::repair;
use crate::jobs::review::{Review, UnfinishedRound};
use crate::workspace::Workspace;

pub fn read_plan(path: &Path) -> Result<String> {
    let plan = String::from_utf8_lossy(&files::read_limited(path, formats::LIMIT)?).into_owned();
    match text::without_bom(&plan).trim() {
        "" => Err(Refusal::new(
            Code::BadPlan,
            format!("{} is empty", path.display()),
            "write the plan there first",
        )),
        plan => Ok(plan.to_owned()),
    }
}

fn is_judged(change: &Change<'_>, key: &Key, plan: &str) -> bool {
    let judged = change.ledger.designs.iter().filter(|design| design.key == *key);
    judged
        .filter_map(|design| design.plan.as_deref())
        .any(|judged| judged.split_whitespace().eq(plan.split_whitespace()))
}

/// Judges the user's plan, or else one that the implementer writes.
pub(crate) fn review(
    change: &mut Change<'_>,
    key: &Key,
    plan: Option<&str>,
) -> Result<UnfinishedRound> {
    change.project.policy.check_version()?;
    let (gate, mut unfinished) = (GateName::design_review(), UnfinishedRound::default());
    if !change.update(|pending| pending.may_spend())? {
        return Ok(unfinished);
    }
    // The plan answers the round's head, whatever has been committed since.
    let reviewed = change.range.as_reviewed(&change.project.repo, &change.ledger)?;
    let workspace = Workspace::briefed(change, reviewed.as_ref().unwrap_or(&change.range))?;
    let target = workspace.range.target_in(&change.project.repo, &change.ledger)?;
    let review = Review {
        workspace: &workspace,
        request: &change.request,
        gate: &gate,
        target: &target,
        brief: String::new(),
        design: None,
        trust_tests: &|| Ok(()),
    };

    let reviewed = review.check_ready().and_then(|()| {
        let plan =
            plan.map_or_else(|| write_plan(change, &workspace, key), |plan| Ok(plan.to_owned()))?;
        if is_judged(change, key, &plan) {
            let hint =
                format!("revise it, then: {} --plan FILE", change.ledger.change().run_command());
            return Err(Refusal::new(
                Code::PlanJudged,
                format!("this plan for {key} has been judged already"),
                hint,
            ));
        }
        Review {
            brief: brief::design_review(&change.ledger, key, &plan),
            design: Some((key, &plan)),
            ..review
        }
        .run()
    });
    unfinished.add(&gate, reviewed);
    change.refresh()?;
    Ok(unfinished)
}

fn write_plan(change: &Change<'_>, workspace: &Workspace<'_>, key: &Key) -> Result<String> {
    let (implementer, role) = repair::implementer(change)?;
    let _job = workspace.take_job(Jobs::Agents, "plan");
    change.request.budget.check(implementer, environment::now())?;
    let attempt = workspace.attempt("plan")?;
    let worktree = workspace.set_up_worktree(Slot::Implementer, &workspace.range.head, &attempt)?;
    let brief = brief::design_request(&change.ledger, key);
    let job = workspace.job(&role, &attempt, &worktree.path, &brief)?;
    workspace
        .console
        .started("plan", &format!("{} for {}", describe(implementer), text::line(key.as_str())));
    let mut plan = git_gate_review::plan(implementer, job);
    workspace.console.finished(
        "plan",
        if plan.is_ok() { "written" } else { "no result" },
        plan.is_ok(),
    );
    let usage = attempt.usage(implementer);
    change.request.budget.charge(implementer, &usage, plan.as_mut().err(), environment::now());
    Writer::new(&change.project, workspace.console)
        .write(&mut change.ledger.clone(), |pending| pending.record_plan(usage, &plan))?;
    plan
}
