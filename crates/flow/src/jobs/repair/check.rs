//! Refuses an implementer's work that could not be recorded, or that fails a self-check.

use std::path::Path;

use git_gate_core::batch::Company;
use git_gate_core::formats::{RepairReport, RepairedFinding};
use git_gate_core::id::CommitId;
use git_gate_core::ledger::{Problem, Usage};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::files;

use super::{RepairStart, Task};
use crate::change::{Change, CommitRange};
use crate::jobs::verify;
use crate::workspace::{RunFolder, Workspace, once_more_if_unknown, watched};

pub(super) fn failed(change: &Change<'_>, message: impl Into<String>) -> Refusal {
    let again = change.ledger.change().run_command();
    Refusal::new(
        Code::RepairFailed,
        message,
        format!("repair it by hand, or try again: {again} --repair"),
    )
}

pub(super) fn check(
    change: &Change<'_>,
    Task { problem, from, start, .. }: &Task,
    tip: &CommitId,
    report: Option<&RepairReport>,
) -> Result<()> {
    let (project, repo, old) = (&change.project, &change.project.repo, &change.range);
    let unchanged = || failed(change, "the implementer changed nothing");
    if !repo.contains(tip, from)? {
        return Err(failed(change, "the implementer rewrote history"));
    } else if *start == RepairStart::InMerge && !repo.contains(tip, &old.base_tip)? {
        return Err(failed(change, "the implementer did not finish the merge"));
    } else if *start != RepairStart::InMerge && repo.tree_of(tip)? == repo.tree_of(from)? {
        return Err(unchanged());
    }
    let range = CommitRange::new(project, &old.identity, tip.clone())?;
    if repo.tree_of(&range.merge_base)? == repo.tree_of(tip)? {
        return Err(failed(change, "the implementer undid the whole change"));
    } else if *problem != Problem::Blockers {
        return Ok(());
    }
    let moved = range.move_from(project, &change.ledger)?.filter(|moved| !moved.base_only);
    let moved = moved.ok_or_else(unchanged)?;
    if report.is_none() && change.ledger.rules.require_repair_report {
        return Err(failed(change, "the implementer wrote no report, and the policy requires one"));
    }
    // In a merge, a finding may also be about a file that conflicts.
    let findings = report.map(|report| about_blockers(change, report, *start));
    project.store.preview(&mut change.ledger.clone(), |pending| {
        pending.record_repair(&moved, findings, Usage::default())
    })
}

pub(super) fn about_blockers(
    change: &Change<'_>,
    report: &RepairReport,
    start: RepairStart,
) -> Vec<RepairedFinding> {
    let keys = change.ledger.open_keys();
    let findings =
        report.findings.iter().filter(|it| start != RepairStart::InMerge || keys.contains(&it.key));
    findings.cloned().collect()
}

/// Delivering it would name a commit that only the gate's worktree has, or drop the edits.
pub(super) fn changed_a_submodule(change: &Change<'_>, patch: &Path) -> Refusal {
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

/// In a worktree for tests, so that nothing it leaves behind is taken for the implementer's work.
pub(super) fn self_check(
    change: &Change<'_>,
    workspace: &Workspace<'_>,
    tip: &CommitId,
    attempt: &RunFolder,
) -> Result<()> {
    let refused = |what: String, log: &Path| {
        let said = git_gate_review::redact(&files::tail(log, 1500)?);
        let hint = format!("repair it by hand, or try again; its output: cat {}", files::word(log));
        Err(Refusal::new(Code::RepairFailed, format!("after the repair, {what}: {said}"), hint))
    };
    for command in &workspace.project.policy.self_check {
        let tip = &workspace.project.repo.on_top_of(&workspace.range.base_tip, tip)?;
        let (slot, _lock) = verify::take_slot(change, command)?;
        let worktree =
            match once_more_if_unknown(|| workspace.set_up_or_blame(slot.clone(), tip, attempt))? {
                Ok(worktree) => worktree,
                Err(broken) => return refused(broken.message, &broken.log),
            };
        let run = |company| {
            watched(workspace.console, command, || {
                workspace.script(command, &worktree, attempt, company)
            })
        };
        // A failure starts another implementer, so it must not be due to another test.
        let ran = run(Company::Any)
            .and_then(|ran| if ran.ending.succeeded() { Ok(ran) } else { run(Company::Alone) })?;
        if !ran.ending.succeeded() {
            return refused(format!("the self-check {} {}", command.name, ran.ending), &ran.log);
        }
    }
    Ok(())
}
