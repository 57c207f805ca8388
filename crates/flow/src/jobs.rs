//! The jobs that `next` can ask for. Each does its work once, and neither loops nor waits.

mod asked;
pub(crate) mod land;
pub(crate) mod mark;
mod memory;
mod open_pull;
pub(crate) mod redesign;
mod regenerate;
pub(crate) mod repair;
pub(crate) mod review;
pub(crate) mod reviewer_tests;
pub mod tidy;
mod tracked;
mod update;
pub mod verify;

use git_gate_core::ledger::{Kind, PendingEvents};
use git_gate_core::machine::State;
use git_gate_core::next::{Fault, Job, Repair, StopAt};
use git_gate_core::{Code, FaultKind, Result};

pub use self::land::MergeOptions;
use self::memory::Memory;
pub use self::redesign::read_plan;
use self::review::UnfinishedRound;
pub use self::tracked::Options;
pub(crate) use self::tracked::Tracked;
use crate::change::{Change, cleanup};

impl Tracked<'_> {
    /// Any job but [`Job::Land`], which takes several changes.
    pub(crate) fn perform(&mut self, job: Job) -> Result<(), Fault> {
        let (options, goal) = (self.options.clone(), self.request.goal);
        let (change, memory) = self.live().expect("only a live change has a job");
        memory.errors.clear();
        let (before, done) = (change.ledger.state, perform(job, change, memory, &options));
        if let Err(Fault { refusal, .. }) = &done
            && refusal.code == Code::SecretInHistory
        {
            self.read()?;
            let Some((change, memory)) = self.live() else { return Ok(()) };
            memory.rewrite = change.rewrite()?;
            return if memory.rewrite.is_some() { Ok(()) } else { done };
        }
        done?;
        let is_clear = change.ledger.state == State::GatesClear;
        if is_clear && goal.batches && before == State::Review && options.is_one_of_many {
            // What stays is removed when the change ends.
            _ = cleanup::remove_reviewers_worktrees(change);
        }
        // What is green must be the live head. A batch reads its changes again itself.
        let is_stale = match job {
            Job::Tools | Job::Review | Job::Plan | Job::Verify => {
                change.moved.is_some()
                    || (is_clear && !goal.batches && goal.stop_at != StopAt::Clear)
            }
            Job::EditBody => !goal.batches,
            _ => true,
        };
        if is_stale { self.read().map_err(Fault::from) } else { Ok(()) }
    }
}

fn perform(
    job: Job,
    change: &mut Change<'_>,
    memory: &mut Memory,
    options: &Options,
) -> Result<(), Fault> {
    match job {
        Job::Tools if change.ledger.state == State::Repair => {
            return Ok(change.update(PendingEvents::ask_for_review)?);
        }
        Job::Tools => {
            let unfinished = review::run(change, &[Kind::Tool])?;
            // Where another tool has blocked, that is what to fix first.
            take(unfinished, memory).or_else(|fault| {
                if change.ledger.state == State::Review { Err(fault) } else { Ok(()) }
            })?;
        }
        Job::Review => take(review::run(change, &[Kind::Reviewer])?, memory)
            .map_err(|it| it.of_a_review(&change.request.goal, &mut memory.has_reconciled))?,
        Job::Plan => {
            let Some(key) = change.ledger.redesign_required().pop_first() else { return Ok(()) };
            let plan = options.plan.as_deref().filter(|_| !memory.plan_has_failed);
            take(redesign::review(change, &key, plan)?, memory)?;
            // One plan may answer several keys, but a plan that failed is not tried again.
            memory.plan_has_failed |= change.ledger.redesign_required().contains(&key);
        }
        Job::Repair(what) => {
            return repair(what, change, memory).map_err(|it| Fault::new(repair::TASK, it));
        }
        Job::Verify => {
            memory.failure = verify::run_owed(change).map_err(|it| Fault::new(verify::TASK, it))?
        }
        Job::Push => _ = repair::push(change, &change.range.head)?,
        Job::OpenPull => open_pull::open(change)?,
        Job::MergeBase => repair::merge_base_in(change, &mut memory.own_head)?,
        Job::UpdateBranch | Job::StartCi => update::update(change, memory)?,
        Job::EditBody => _ = land::body::publish(change)?,
        Job::Land => unreachable!("the landing lane does that job"),
    }
    memory.done.insert(job);
    if job == Job::Review {
        // The base may have moved since the tests that ran before it.
        memory.done.remove(&Job::Verify);
    }
    Ok(())
}

/// The fault that decides whether the review is tried again: a lasting one, if there is any.
fn take(
    UnfinishedRound { errors, outside }: UnfinishedRound,
    memory: &mut Memory,
) -> Result<(), Fault> {
    (memory.errors, memory.outside) = (errors, outside);
    let gravest = memory
        .errors
        .iter()
        .min_by_key(|it| (it.refusal.is_passing(), it.refusal.kind != FaultKind::Lasting));
    gravest.cloned().map_or(Ok(()), Err)
}

/// One attempt. The ledger counts it, and `next` says whether another follows.
fn repair(what: Repair, change: &mut Change<'_>, memory: &mut Memory) -> Result<()> {
    let mut problems = repair::problems(change, what)?;
    if let Some(why) = problems.stops.first().and_then(repair::lacks_logs) {
        memory.not_repaired = Some(format!("{why}. Read it on the forge, and commit a fix"));
        memory.done.insert(Job::Repair(what));
        return Ok(());
    }
    change.update(PendingEvents::clear_green)?;
    repair::add_failed_self_checks(change, &mut problems);
    let mut start = repair::start(change, &problems)?;
    let cannot_merge = start != repair::RepairStart::AtHead && change.only_rebases()?;
    if cannot_merge && what == Repair::Blockers {
        start = repair::RepairStart::AtHead;
    } else if cannot_merge {
        let base = &change.range.identity.base;
        memory.not_repaired = Some(format!(
            "that takes a merge of {base}, and only a rebase can land there. Rebase it onto {base}"
        ));
        memory.done.insert(Job::Repair(what));
        return Ok(());
    }
    match repair::repair(change, problems, start)? {
        // Work that is not good enough leaves the change blocked. No result at all is an error.
        Some(refusal)
            if what == Repair::Blockers
                && change.ledger.is_out_of_tries(memory.earlier_attempts) =>
        {
            if refusal.code != Code::RepairFailed {
                return Err(refusal.of_kind(FaultKind::Lasting));
            }
            memory.errors.push(Fault::new(repair::TASK, refusal));
        }
        _ => {}
    }
    Ok(())
}
