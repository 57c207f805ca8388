//! Brings a pull request up to date on the forge. The local branch stays where it is.

use git_gate_core::{Code, Result};
use git_gate_forge::{FailureCause, Update};

use super::asked::{ACCEPTED, ForgeRequest, UNANSWERED};
use super::memory::Memory;
use super::repair;
use crate::change::Change;
use crate::change::updates::{HeadNote, rebased_ref};

pub(super) fn update(change: &Change<'_>, memory: &mut Memory) -> Result<()> {
    let (repo, range) = (&change.project.repo, &change.range);
    let (pull, head) = (change.pull.as_ref().expect("only a forge asks for that"), &range.head);
    let base = &pull.base;
    if repo.contains(head, &range.base_tip)? {
        return start_ci(change, memory);
    }
    let how = if change.only_rebases()? { Update::Rebase } else { Update::Merge };
    if how == Update::Rebase && !range.resolved(repo, &range.base_tip)?.resolutions.is_empty() {
        let why = format!(
            "its author must rebase it onto {base}, since it has a conflict and no merge commit can land there"
        );
        memory.asked.refuse(ForgeRequest::Update, why);
        return Ok(());
    }
    let mut notes = vec![HeadNote::Updated.name(&change.ledger, head)];
    notes.extend((how == Update::Rebase).then(|| rebased_ref(head)));
    // Those of an earlier request stay, since the forge may still carry that out.
    notes.retain(|it| repo.resolve(it) == Ok(None));
    notes.iter().try_for_each(|it| repo.set_ref(it, head))?;
    let what = match how {
        Update::Merge => format!("merge {base} into it"),
        Update::Rebase => format!("rebase it onto {base}"),
    };
    match change.forge.update_branch(pull, how) {
        Ok(()) => {
            change.request.console.note(&format!("asked the forge to {what}"));
            let late = format!("the forge was asked to {what}, and has not done so");
            memory.asked.wait_for(
                ForgeRequest::Update,
                ACCEPTED,
                change.again(Code::ForgeFailed, late).passing(),
            );
        }
        Err(failed) if failed.cause == FailureCause::OutcomeUnknown => {
            memory.asked.wait_for(ForgeRequest::Update, UNANSWERED, failed.refusal);
        }
        Err(failed) => {
            repo.delete_refs(&notes)?;
            if !matches!(
                failed.cause,
                FailureCause::Refused | FailureCause::Forbidden | FailureCause::InStack
            ) {
                return Err(failed.refusal);
            }
            let why = format!("its author must {what}, since {}", failed.refusal);
            memory.asked.refuse(ForgeRequest::Update, why);
            return Ok(());
        }
    }
    if how == Update::Rebase {
        memory
            .notes
            .push(format!("its head from before the rebase is kept as {}", rebased_ref(head)));
        memory.notes.dedup();
    }
    memory.bases += 1;
    Ok(())
}

/// No forge updates a branch that has all of its base, so an empty commit gives it a new head.
fn start_ci(change: &Change<'_>, memory: &mut Memory) -> Result<()> {
    let (repo, head, base) =
        (&change.project.repo, &change.range.head, &change.range.identity.base);
    let message = format!("ci: run the checks against {base}\n");
    let tip = repo.commit_tree(&repo.tree_of(head)?, &[head], &message)?;
    repo.set_ref(&HeadNote::Updated.name(&change.ledger, head), head)?;
    if !change.range.identity.fork && repair::push(change, &tip)? {
        change
            .request
            .console
            .note(&format!("pushed an empty commit, so that CI runs against {base}"));
    } else {
        let why = format!("its author must push to it, so that CI runs against {base}");
        memory.asked.refuse(ForgeRequest::Update, why);
    }
    memory.bases += 1;
    Ok(())
}
