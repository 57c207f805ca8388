//! The `desktop` route: a gate that a person or another agent reviews.

use std::path::PathBuf;

use git_gate_core::id::Token;
use git_gate_core::ledger::{Ledger, Next, Permit};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::worktree::Slot;
use git_gate_repo::{Repo, files};

use super::Review;
use crate::change::cleanup::logs_dir;
use crate::report::{Conclusion, Outcome, Outside};
use crate::workspace::Attempt;

fn prompt_file(repo: &Repo, ledger: &Ledger, token: &Token) -> PathBuf {
    logs_dir(repo, ledger).join(format!("outside-{token}")).join("prompt.md")
}

/// Asking again gives the same permit, and leaves a reviewer at work undisturbed.
pub(super) fn prepare(review: &Review<'_>, ledger: &mut Ledger) -> Result<Outside> {
    let (workspace, gate, head) = (review.workspace, review.gate, &review.target.head);
    let repo = &workspace.project.repo;
    let permit = review.writer().write(ledger, |draft| review.issue(draft))?;
    let slot = Slot::Review(gate.clone());
    let ready = repo.ready_worktree(ledger, slot.clone(), head)?;
    let prompt = prompt_file(repo, ledger, &permit);
    let worktree = match ready {
        Some(worktree) if prompt.exists() => worktree,
        _ => workspace.worktree(slot, head)?,
    };
    let attempt = Attempt::named(repo, ledger, &format!("outside-{permit}").parse()?)?;
    files::write(
        &prompt,
        git_gate_review::prompt(workspace.job(gate, &attempt, &worktree.path, &review.brief)?)?,
    )?;

    let result = attempt.dir.join("result.json");
    let (change, file, role) = (ledger.change().word(), files::word(&result), gate.role());
    let commands = vec![
        format!(
            "git gate ledger complete-review {change} --role {role} --phase-permit {permit} --result {file}"
        ),
        format!(
            "git gate ledger record {change} --gate {gate} --head {head} --phase-permit {permit} --result {file}"
        ),
    ];
    Ok(Outside { gate: gate.clone(), worktree: worktree.path, prompt, result, permit, commands })
}

pub(super) fn conclusion(ledger: &Ledger, outside: &[Outside]) -> Conclusion {
    let gates = text::list(outside.iter().map(|outside| &outside.gate));
    let next = Next::new("once each review is recorded, run", ledger.change().run_command());
    Conclusion::new(Outcome::Waiting, format!("{gates} needs a review from outside"), next)
}

/// A result is about the permit's head only if the worktree that was prepared for it still is.
pub(crate) fn check_untouched(repo: &Repo, ledger: &Ledger, permit: &Permit) -> Result<()> {
    let slot = Slot::Review(permit.gate.clone());
    let was_prepared = prompt_file(repo, ledger, &permit.token).exists();
    if !was_prepared || repo.ready_worktree(ledger, slot, &permit.head)?.is_some() {
        return Ok(());
    }
    Err(Refusal::new(
        Code::WorktreeChanged,
        format!("a tracked file or HEAD has changed in the worktree of {}", permit.gate),
        format!("reset it, then review again: {}", ledger.change().run_command()),
    ))
}
