//! One attempt by the implementer: start it, check its work, record it, deliver it.

mod check;
mod deliver;
mod inspect;
mod pre_commit;
mod problem;
mod saved;

use std::time::{Duration, Instant};

use git_gate_core::id::{CommitId, GateName, TreeId};
use git_gate_core::ledger::{Ending, OwnMerge, PendingEvents, Problem};
use git_gate_core::machine::State;
use git_gate_core::policy::{PrePush, Reviewer};
use git_gate_core::{Code, FaultKind, Refusal, Result, text};
use git_gate_repo::environment;
use git_gate_repo::process::Jobs;
use git_gate_repo::worktree::{Slot, Worktree};
use git_gate_review::brief::{self as briefs, FailedCheck, ProblemDetails, Problems, Roles};
use git_gate_review::{check_installed, check_trusted, describe, redact};

use self::check::{changed_a_submodule, check, self_check};
pub(crate) use self::deliver::push;
use self::inspect::{Inspected, inspect, resolved_by_the_gate};
use self::pre_commit::pre_commit;
pub(crate) use self::problem::{add_failed_self_checks, brief, lacks_logs, problems, start};
use self::saved::{keep, keep_submodules, rescue, take};
use crate::Request;
use crate::change::{Change, Writer, cleanup};
use crate::jobs::{regenerate, review};
use crate::workspace::{RunFolder, Workspace};

pub(crate) const TASK: &str = "implementer";

/// An implementer that fails within this time, and has changed nothing, never got to work.
const AT_ONCE: Duration = Duration::from_secs(60);

enum Attempted {
    /// The commit to deliver.
    Accepted(CommitId),
    /// Nothing was delivered, and a fresh implementer may try.
    Failed(Refusal),
    /// A cap is reached.
    Escalated,
}

/// How the implementer finds its worktree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RepairStart {
    AtHead,
    /// In the middle of a merge of the base.
    InMerge,
    /// With a clean merge of the base committed.
    AfterMerge,
}

/// Refuses at the start of a run, and not hours later at its first repair.
pub(crate) fn check_sandbox(request: &Request<'_>) -> Result<()> {
    // A project that cannot be read is reported with its changes.
    let Some(project) = request.goal.repair.then(|| request.project().ok()).flatten() else {
        return Ok(());
    };
    let mut implementer = project.policy.implementer.iter();
    implementer.try_for_each(|it| project.repo.require_sandbox("--repair", it.sandbox))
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
    check_trusted(implementer, change.range.head_diff(&change.project.repo)?)?;
    change.trust("the implementer")?;
    change.project.repo.require_sandbox("--repair", implementer.sandbox)?;
    Ok((implementer, TASK.parse()?))
}

/// Gives why the attempt failed, if it did.
pub(crate) fn repair(
    change: &mut Change<'_>,
    problems: Problems,
    start: RepairStart,
) -> Result<Option<Refusal>> {
    review::end_dead_attempts(change)?;
    deliver::check_way(change, &problems, start)?;
    let attempted = match undelivered(change)? {
        Some(tip) => Attempted::Accepted(tip),
        None => {
            let attempted = attempt(change, problems, start);
            change.refresh()?;
            attempted?
        }
    };
    match attempted {
        Attempted::Accepted(tip) => deliver::finish(change, &tip).map(|()| None),
        Attempted::Failed(refusal) => Ok(Some(refusal)),
        Attempted::Escalated => Ok(None),
    }
}

/// Adds a merge of the base to the branch, so that a forge's merge gives the tree that must land.
pub(crate) fn merge_base_in(
    change: &mut Change<'_>,
    own_head: &mut Option<CommitId>,
) -> Result<()> {
    let (repo, base_tip) = (&change.project.repo, change.range.base_tip.clone());
    if regenerate::merge_into(change, &base_tip)?.clean().is_none() {
        return Ok(());
    }
    let (tip, round) = (saved::merge_the_base(change)?, change.ledger.round.number);
    let resolutions = change.range.resolved(repo, &base_tip)?.resolutions;
    keep(change, &tip)?;
    let merge = OwnMerge { commit: tip.clone(), base_tip, resolutions };
    change.update(|pending| pending.record_own_resolution(round, merge))?;
    *own_head = Some(tip.clone());
    deliver::finish(change, &tip)?;
    let base = &change.range.identity.base;
    let note = format!("merged {base} into it, since the forge cannot merge it as the gate would");
    change.request.console.note(&note);
    // Under `pre_push: all`, the hook lets it through only now.
    if change.project.policy.pre_push == PrePush::All && change.ledger.state == State::GatesClear {
        push(change, &tip)?;
    }
    Ok(())
}

/// An accepted repair that a kill or the user's edits kept off the branch. It is not paid for again.
fn undelivered(change: &Change<'_>) -> Result<Option<CommitId>> {
    let (repo, head) = (&change.project.repo, &change.range.head);
    let Some(work) = change.ledger.attempts.all.last().and_then(|it| it.work()) else {
        return Ok(None);
    };
    let is_kept = work.head != *head && repo.resolve(&cleanup::repair_ref(&work.head))?.is_some();
    Ok((is_kept && repo.contains(&work.head, head)?).then(|| work.head.clone()))
}

fn attempt(change: &Change<'_>, mut problems: Problems, start: RepairStart) -> Result<Attempted> {
    let (project, range, console) = (&change.project, &change.range, change.request.console);
    let problem = problems.main(&change.ledger);
    let (implementer, role) = implementer(change)?;
    change.request.budget.check(implementer, environment::now())?;
    let message = saved::message(change, &problem, start)?;
    let mut workspace = Workspace::briefed(change, range)?;
    let (attempt, target) = (workspace.attempt(TASK)?, range.target(&project.repo)?);
    // An implementer whose run was killed may have left work, which a reset would lose.
    rescue(change)?;
    let from = match start {
        RepairStart::AfterMerge => saved::merge_the_base(change)?,
        RepairStart::AtHead | RepairStart::InMerge => range.head.clone(),
    };
    let worktree = match workspace.set_up_or_blame(Slot::Implementer, &from, &attempt)? {
        Ok(worktree) => worktree,
        Err(broken) => {
            if !problems.stops.iter().any(|it| matches!(it, ProblemDetails::Verification(_))) {
                let (name, log) = ("setup".to_owned(), broken.output());
                problems.stops.push(ProblemDetails::Verification(vec![FailedCheck {
                    name,
                    command: None,
                    test: None,
                    log,
                }]));
            }
            workspace.worktree_without_setup(Slot::Implementer, &from, &attempt)?
        }
    };
    workspace.material.roles = problems.roles(&change.ledger);
    // Other agents may have used up the budget during the wait.
    let _job = workspace.take_job(Jobs::Agents, TASK);
    change.request.budget.check(implementer, environment::now())?;
    let (writer, mut ledger) = (Writer::new(project, console), change.ledger.clone());
    if !writer.write(&mut ledger, |pending| {
        pending.start_attempt(&attempt.run, problem.clone(), &target)
    })? {
        return Ok(Attempted::Escalated);
    }
    // It holds the tests as they were, whatever becomes of the branch.
    cleanup::keep(&project.repo, &ledger, &range.head)?;
    if start == RepairStart::InMerge {
        let side = range.base_to_merge(&project.repo, &range.base_tip)?;
        worktree.start_merge(
            &project.repo,
            &side,
            &range.base_tip,
            resolved_by_the_gate(change)?,
        )?;
    }

    let may_have_failed_a_check = !problems.self_checks.is_empty()
        && change.ledger.attempts.all.iter().any(|it| it.failure().is_some());
    let only_resolves = workspace.material.roles == Roles::Resolver && !may_have_failed_a_check;
    let brief = briefs::repair(&change.ledger, &problems);
    let (task, mut seen) =
        (Task { problem, start, only_resolves, role, brief, from, message }, Progress::default());
    let worked = task.perform(change, &workspace, &attempt, &worktree, &mut seen);
    let worked = worked.or_else(|refusal| worktree.check_present().and(Err(refusal)));

    let usage = attempt.usage(implementer);
    let end = |pending: &mut PendingEvents, ending| {
        pending.end_attempt_with(&attempt.run, ending, usage, seen.tree)
    };
    match worked {
        Ok(Inspected { work, concern }) => {
            let tip = work.head.clone();
            writer.write(&mut ledger, |pending| {
                end(pending, Ending::Accepted(work))?;
                concern.map_or(Ok(()), |concern| pending.escalate(&concern))
            })?;
            Ok(Attempted::Accepted(tip))
        }
        // No further attempt would get past the machine's own fault.
        Err(outage)
            if outage.is_passing()
                || !seen.has_begun
                || matches!(outage.code, Code::SandboxDenied | Code::ProgramMissing) =>
        {
            writer.write(&mut ledger, |pending| end(pending, Ending::Outage)).and(Err(outage))
        }
        Err(refusal) => {
            console.note(&format!("the repair failed: {refusal}"));
            let why = text::clip_lines(&redact(&refusal.message), 2000);
            writer.write(&mut ledger, |pending| end(pending, Ending::Failed(why)))?;
            Ok(Attempted::Failed(refusal))
        }
    }
}

/// How far an implementer has come, whatever becomes of its work.
#[derive(Default)]
struct Progress {
    has_begun: bool,
    /// What it left, if it ran to its end.
    tree: Option<TreeId>,
}

struct Task {
    problem: Problem,
    start: RepairStart,
    /// It has been told of nothing but a conflict.
    only_resolves: bool,
    role: GateName,
    brief: String,
    /// The commit that the worktree is at.
    from: CommitId,
    /// For what the implementer leaves uncommitted.
    message: String,
}

impl Task {
    fn perform(
        &self,
        change: &Change<'_>,
        workspace: &Workspace<'_>,
        attempt: &RunFolder,
        worktree: &Worktree,
        Progress { has_begun, tree }: &mut Progress,
    ) -> Result<Inspected> {
        let implementer = change.project.policy.implementer.as_ref().expect("it has been checked");
        let as_set_up = worktree.changes_in_submodules()?;
        let job = workspace.job(&self.role, attempt, &worktree.path, &self.brief)?;
        workspace
            .console
            .started(TASK, &format!("{} for {}", describe(implementer), self.problem.describe()));
        let (began, mut report) = (Instant::now(), git_gate_review::repair(implementer, job));
        *has_begun = began.elapsed() > AT_ONCE
            || report.as_ref().err().is_none_or(|it| {
                matches!(it.code, Code::BadReport | Code::ReviewerTimedOut | Code::TooLarge)
            });
        change.request.budget.charge(
            implementer,
            &attempt.usage(implementer),
            report.as_mut().err(),
            environment::now(),
        );
        let said = if report.is_ok() { "done" } else { "no result" };
        workspace.console.finished(TASK, said, report.is_ok());

        let patch = keep_submodules(change, worktree, &as_set_up)?;
        let (tip, loses_lines) = take(change, worktree, &self.message)?;
        // A merge that is under way is committed with its conflict markers, even if nobody has touched it.
        let has_edited = tip != self.from
            && (self.start != RepairStart::InMerge || !is_unresolved(change, &tip)?);
        *has_begun |= has_edited || patch.is_some();
        let mut kept = (tip != self.from && *has_begun).then(|| keep(change, &tip)).transpose()?;
        // Its words may be the output of its own tests, and each such try is paid for.
        if let Err(fault) = &mut report
            && has_edited
            && fault.is_passing()
            && fault.code != Code::UsageLimit
        {
            (fault.kind, *has_begun) = (FaultKind::Unknown, false);
        }
        let report = patch.map_or(report, |patch| Err(changed_a_submodule(change, &patch)));
        let inspected = report.and_then(|report| {
            *tree = Some(change.project.repo.tree_of(&tip)?);
            loses_lines.map_or(Ok(()), Err)?;
            check(change, self, &tip, report.as_ref())?;
            let hooked = pre_commit(change, workspace, worktree, attempt, &tip, &self.message)?;
            if hooked != tip {
                let earlier = kept.replace(keep(change, &hooked)?);
                change.project.repo.delete_refs(&Vec::from_iter(earlier))?;
            }
            let tip = hooked;
            workspace.check_no_secret(&self.from, &tip)?;
            let inspected = inspect(change, self, &tip, report.as_ref())?;
            self_check(change, workspace, &tip, attempt).map(|()| inspected)
        });
        inspected.map_err(|refusal| match kept {
            Some(name) => saved::naming(&name, refusal),
            None => refusal,
        })
    }
}

/// Whether it is the merge of the base as the gate left it, with a marker in every file that conflicts.
fn is_unresolved(
    change @ Change { project, range, .. }: &Change<'_>,
    tip: &CommitId,
) -> Result<bool> {
    let repo = &project.repo;
    let merge = repo.remerge(&range.head, &range.base_to_merge(repo, &range.base_tip)?)?;
    let (diff, (_, resolved)) = (repo.diff(&merge.commit, tip)?, resolved_by_the_gate(change)?);
    let has_marker = |path| {
        repo.read_file(tip, path).is_ok_and(|it| {
            it.is_some_and(|text| {
                text.split(|it| *it == b'\n').any(|line| line.starts_with(b"<<<<<<< "))
            })
        })
    };
    Ok(diff.paths().all(|path| {
        resolved.iter().any(|it| it == path)
            || (merge.conflicts.contains_key(path) && has_marker(path))
    }))
}
