//! One repair by the implementer: commit, self-check, deliver, record.

mod deliver;
mod saved;

use std::path::Path;

use git_gate_core::formats::RepairReport;
use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::Usage;
use git_gate_core::policy::Reviewer;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files;
use git_gate_repo::worktree::Slot;
use git_gate_review::{brief, check_installed, check_trusted, describe};

pub(crate) use self::deliver::push;
use self::saved::{commit_the_rest, keep, keep_submodules, rescue};
use crate::change::{Change, Span};
use crate::workspace::{Attempt, Workspace};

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
pub(crate) fn implementer<'change>(
    change: &'change Change<'_>,
) -> Result<(&'change Reviewer, GateName)> {
    change.check_repairable()?;
    let implementer = change.project.policy.implementer.as_ref().ok_or_else(|| {
        let hint =
            "add one to the policy, such as `implementer: {preset: claude}`, or repair by hand";
        Refusal::new(
            Code::NoImplementer,
            "--repair needs an implementer, and the policy names none",
            hint,
        )
    })?;
    check_installed(implementer, change.project.repo.top())?;
    check_trusted(implementer, change.span.diff(&change.project.repo)?)?;
    change.trust("the implementer")?;
    Ok((implementer, TASK.parse()?))
}

/// `earlier` is why the attempt before this one failed.
pub(crate) fn repair(change: &mut Change<'_>, earlier: Option<&Refusal>) -> Result<Repaired> {
    let (implementer, role) = implementer(change)?;
    let workspace = Workspace::briefed(change, &change.span)?;
    let (attempt, head) = (workspace.attempt(TASK)?, &change.span.head);
    // An implementer whose run was killed may have left work, which a reset would lose.
    rescue(change)?;
    let worktree = workspace.set_up_worktree(Slot::Implementer, head, &attempt)?;
    let mut brief = brief::repair(&change.ledger);
    brief.extend(
        earlier
            .map(|why| format!("\n## The last attempt failed\n\n{}\n", text::line(&why.message))),
    );

    let as_set_up = worktree.changes_in_submodules(head)?;
    workspace.console.started(TASK, &describe(implementer));
    let answer = git_gate_review::repair(
        implementer,
        workspace.job(&role, &attempt, &worktree.path, &brief)?,
    );
    workspace.console.finished(
        TASK,
        if answer.is_ok() { "done" } else { "no result" },
        answer.is_ok(),
    );
    let patch = keep_submodules(change, &worktree, &as_set_up)?;
    let tip = commit_the_rest(change, &worktree)?;
    let kept = (tip != *head).then(|| keep(change, &tip)).transpose()?;
    let naming_it = |refusal: Refusal| match &kept {
        Some(name) => {
            Refusal { message: format!("{refusal}\nthe repair is kept as {name}"), ..refusal }
        }
        None => refusal,
    };

    let answer = patch.map_or(answer, |patch| Err(changed_a_submodule(change, &patch)));
    let checked = answer.and_then(|answer| {
        let work =
            Work { tip, report: answer.value, usage: attempt.usage(implementer, answer.cost_usd) };
        let moved = check(change, &work)?;
        self_check(&workspace, &work.tip, &attempt).map(|()| (work, moved))
    });
    let (Work { tip, report, usage }, moved) = match checked {
        Ok(checked) => checked,
        Err(refusal) => return Ok(Repaired::Failed(naming_it(refusal))),
    };
    let pushed = deliver::deliver(change, &tip).map_err(naming_it)?;
    change
        .update(|draft| draft.record_repair(&moved, report.map(|report| report.findings), usage))?;

    change.project.repo.delete_refs(kept.as_slice())?;
    pushed?;
    Ok(Repaired::Recorded {
        spent_cycle: change.ledger.repairs.last().is_some_and(|it| it.spent_cycle),
    })
}

/// Delivering it would name a commit that only the gate's worktree has, or drop the edits.
fn changed_a_submodule(change: &Change<'_>, patch: &Path) -> Refusal {
    Refusal::new(
        Code::RepairFailed,
        format!(
            "the implementer changed a submodule, which the gate cannot deliver; that is kept as {}",
            patch.display()
        ),
        format!(
            "merge any repair that was kept, apply this on the branch, then commit and push in the \
             submodule: git -C {} apply {}",
            files::word(change.project.repo.top()),
            files::word(patch)
        ),
    )
}

/// Refuses what could not be recorded, before anything is delivered.
fn check(change: &Change<'_>, work: &Work) -> Result<git_gate_core::ledger::Move> {
    let (project, old) = (&change.project, &change.span);
    let failed = |message: &str| {
        let hint = format!(
            "repair it by hand, or try again: {} --repair",
            change.ledger.change().run_command()
        );
        Refusal::new(Code::RepairFailed, message, hint)
    };
    if !project.repo.contains(&work.tip, &old.head)? {
        return Err(failed("the implementer rewrote history"));
    }
    let span = Span::new(project, &old.identity, work.tip.clone())?;
    let has_changed = project.repo.tree_of(&work.tip)? != project.repo.tree_of(&old.head)?;
    let moved =
        span.move_from(project, &change.ledger)?.filter(|moved| has_changed && !moved.base_only);
    let moved = moved.ok_or_else(|| failed("the implementer changed nothing"))?;
    if work.report.is_none() && change.ledger.rules.require_repair_report {
        return Err(failed("the implementer wrote no report, and the policy requires one"));
    }
    let findings = work.report.as_ref().map(|report| report.findings.clone());
    project.store.preview(&mut change.ledger.clone(), |draft| {
        draft.record_repair(&moved, findings, Usage::default())
    })?;
    Ok(moved)
}

fn self_check(workspace: &Workspace<'_>, tip: &CommitId, attempt: &Attempt) -> Result<()> {
    for command in &workspace.project.policy.self_check {
        let worktree = workspace.set_up_worktree(Slot::Implementer, tip, attempt)?;
        let ran = crate::workspace::watched(workspace.console, command, || {
            workspace.script(command, &worktree, attempt)
        })?;
        if !ran.ending.succeeded() {
            let said = git_gate_review::redact(&files::tail(&ran.log, 1000)?);
            return Err(Refusal::new(
                Code::RepairFailed,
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
