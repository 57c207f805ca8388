//! One repair by the implementer: commit, self-check, deliver, record.

mod deliver;
mod keeping;

use std::path::Path;

use git_gate_core::formats::RepairReport;
use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::Usage;
use git_gate_core::policy::Reviewer;
use git_gate_core::{Refusal, Result, text};
use git_gate_repo::files;
use git_gate_repo::worktree::Slot;
use git_gate_review::{brief, check_installed, check_trusted, describe};

pub(crate) use self::deliver::push;
use self::keeping::{commit_the_rest, keep, keep_submodules, rescue};
use crate::case::Case;
use crate::change::Span;
use crate::workshop::{Attempt, Workshop};

const TASK: &str = "implementer";

pub(crate) enum Repaired {
    Recorded {
        spent_cycle: bool,
    },
    /// Nothing was delivered, and a fresh implementer may try.
    Failed(Refusal),
}

struct Work {
    tip: CommitId,
    report: Option<RepairReport>,
    usage: Usage,
}

/// The implementer and its role, once it is known that it can run.
pub(crate) fn implementer<'case>(case: &'case Case<'_>) -> Result<(&'case Reviewer, GateName)> {
    let implementer = case.site.policy.implementer.as_ref().ok_or_else(|| {
        let hint =
            "add one to the policy, such as `implementer: {preset: claude}`, or repair by hand";
        Refusal::new(
            "no-implementer",
            "--repair needs an implementer, and the policy names none",
            hint,
        )
    })?;
    check_installed(implementer, case.site.repo.top())?;
    check_trusted(implementer, case.change.span.diff(&case.site.repo)?)?;
    case.trust("the implementer")?;
    Ok((implementer, TASK.parse()?))
}

/// `earlier` is why the attempt before this one failed.
pub(crate) fn repair(case: &mut Case<'_>, earlier: Option<&Refusal>) -> Result<Repaired> {
    let (implementer, role) = implementer(case)?;
    let workshop = Workshop::briefed(case, &case.change.span)?;
    let (attempt, head) = (workshop.attempt(TASK)?, &case.change.span.head);
    // An implementer whose run was killed may have left work, which a reset would lose.
    rescue(case)?;
    let worktree = workshop.set_up_worktree(Slot::Implementer, head, &attempt)?;
    let mut brief = brief::repair(&case.ledger);
    brief.extend(
        earlier
            .map(|why| format!("\n## The last attempt failed\n\n{}\n", text::line(&why.message))),
    );

    let as_set_up = worktree.changes_in_submodules(head)?;
    workshop.console.started(TASK, &describe(implementer));
    let answer = git_gate_review::repair(
        implementer,
        workshop.job(&role, &attempt, &worktree.path, &brief)?,
    );
    workshop.console.finished(
        TASK,
        if answer.is_ok() { "done" } else { "no result" },
        answer.is_ok(),
    );
    let patch = keep_submodules(case, &worktree, &as_set_up)?;
    let tip = commit_the_rest(case, &worktree)?;
    let kept = (tip != *head).then(|| keep(case, &tip)).transpose()?;
    let naming_it = |refusal: Refusal| match &kept {
        Some(name) => {
            Refusal { message: format!("{refusal}\nthe repair is kept as {name}"), ..refusal }
        }
        None => refusal,
    };

    let answer = patch.map_or(answer, |patch| Err(changed_a_submodule(case, &patch)));
    let checked = answer.and_then(|answer| {
        let work =
            Work { tip, report: answer.value, usage: attempt.usage(implementer, answer.cost_usd) };
        let moved = check(case, &work)?;
        self_check(&workshop, &work.tip, &attempt).map(|()| (work, moved))
    });
    let (Work { tip, report, usage }, moved) = match checked {
        Ok(checked) => checked,
        Err(refusal) => return Ok(Repaired::Failed(naming_it(refusal))),
    };
    let pushed = deliver::deliver(case, &tip).map_err(naming_it)?;
    case.update(|draft| draft.record_repair(&moved, report.map(|report| report.findings), usage))?;
    crate::leftovers::keep(&case.site.repo, &case.ledger, &tip)?;
    case.site.repo.delete_refs(kept.as_slice())?;
    pushed?;
    Ok(Repaired::Recorded {
        spent_cycle: case.ledger.repairs.last().is_some_and(|it| it.spent_cycle),
    })
}

/// Delivering it would name a commit that only the gate's worktree has, or drop the edits.
fn changed_a_submodule(case: &Case<'_>, patch: &Path) -> Refusal {
    Refusal::new(
        "repair-failed",
        format!(
            "the implementer changed a submodule, which the gate cannot deliver; that is kept as {}",
            patch.display()
        ),
        format!(
            "merge any repair that was kept, apply this on the branch, then commit and push in the \
             submodule: git -C {} apply {}",
            files::word(case.site.repo.top()),
            files::word(patch)
        ),
    )
}

/// Refuses what could not be recorded, before anything is delivered.
fn check(case: &Case<'_>, work: &Work) -> Result<git_gate_core::ledger::Move> {
    let (site, old) = (&case.site, &case.change.span);
    let failed = |message: &str| {
        let hint = format!(
            "repair it by hand, or try again: {} --repair",
            case.ledger.change().run_command()
        );
        Refusal::new("repair-failed", message, hint)
    };
    if !site.repo.contains(&work.tip, &old.head)? {
        return Err(failed("the implementer rewrote history"));
    }
    let span = Span::new(site, &old.identity, work.tip.clone())?;
    let has_changed = site.repo.tree_of(&work.tip)? != site.repo.tree_of(&old.head)?;
    let moved = span.move_from(site, &case.ledger)?.filter(|moved| has_changed && !moved.base_only);
    let moved = moved.ok_or_else(|| failed("the implementer changed nothing"))?;
    if work.report.is_none() && case.ledger.rules.require_repair_report {
        return Err(failed("the implementer wrote no report, and the policy requires one"));
    }
    let findings = work.report.as_ref().map(|report| report.findings.clone());
    site.store.imagine(&mut case.ledger.clone(), |draft| {
        draft.record_repair(&moved, findings, Usage::default())
    })?;
    Ok(moved)
}

fn self_check(workshop: &Workshop<'_>, tip: &CommitId, attempt: &Attempt) -> Result<()> {
    for command in &workshop.site.policy.self_check {
        let worktree = workshop.set_up_worktree(Slot::Implementer, tip, attempt)?;
        let ran = crate::self_check::watched(workshop.console, command, || {
            workshop.script(command, &worktree, attempt)
        })?;
        if !ran.ending.succeeded() {
            let said = git_gate_review::redact(&files::tail(&ran.log, 1000)?);
            return Err(Refusal::new(
                "repair-failed",
                format!("after the repair, the self-check {} {}: {said}", command.name, ran.ending),
                format!(
                    "repair it by hand, or try again; its output: cat {}",
                    files::word(&ran.log)
                ),
            ));
        }
    }
    Ok(())
}
