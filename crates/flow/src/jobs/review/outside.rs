//! The `desktop` route: a gate that a person or another agent reviews.

use std::path::PathBuf;

use git_gate_core::formats::{self, ReviewResult, Verdict};
use git_gate_core::id::Token;
use git_gate_core::ledger::{Ledger, Permit, Usage};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::files::At;
use git_gate_repo::worktree::Slot;
use git_gate_repo::{Repo, files};

use super::{Review, Reviewed};
use crate::change::cleanup::logs_dir;
use crate::report::Outside;
use crate::workspace::RunFolder;

const RESULT: &str = "result.json";

fn prompt_file(repo: &Repo, ledger: &Ledger, token: &Token) -> PathBuf {
    logs_dir(repo, ledger).join(format!("outside-{token}")).join("prompt.md")
}

/// Records the result that has been saved for the gate's permit, or else prepares its review.
pub(super) fn review(review: &Review<'_>, ledger: &mut Ledger) -> Result<Reviewed> {
    let token = review.writer().write(ledger, |pending| review.issue(pending))?;
    let (workspace, repo) = (review.workspace, &review.workspace.project.repo);
    let file = prompt_file(repo, ledger, &token).with_file_name(RESULT);
    if !file.exists() {
        return prepare(review, ledger, token);
    }
    let again = ledger.change().run_command();
    let unusable = |refusal: Refusal| {
        refusal
            .during(file.display())
            .with_hint(format!("correct that file or remove it, then run: {again}"))
    };
    let result = files::read_limited(&file, formats::LIMIT)
        .and_then(|it| ReviewResult::parse(&it, review.gate));
    let result = result.map_err(unusable)?;
    let evidence = workspace.material.ci_evidence.as_ref();
    // A FAIL stands in any case, so that no second review takes its place.
    if result.verdict() == Verdict::Pass {
        if let Err(touched) = check_untouched(repo, ledger, ledger.permit(&token)?) {
            workspace.console.note(&format!("{touched}, so its PASS does not count"));
            std::fs::rename(&file, file.with_extension("discarded")).at("rename", &file)?;
            return prepare(review, ledger, token);
        }
        result.check_ci_claims(&review.target.head, evidence).map_err(unusable)?;
    }
    let usage = Usage { by: Some("desktop".to_owned()), ..Usage::default() };
    let completed =
        review.writer().write(ledger, |it| it.complete_permit(&token, None, result, usage));
    completed.map_err(unusable)?;
    review.record(ledger, &token).map(|_| Reviewed::Recorded)
}

/// Asking again leaves a reviewer at work undisturbed.
fn prepare(review: &Review<'_>, ledger: &Ledger, permit: Token) -> Result<Reviewed> {
    let (workspace, gate, head) = (review.workspace, review.gate, &review.target.head);
    let repo = &workspace.project.repo;
    let slot = Slot::Review(gate.clone());
    let ready = repo.ready_worktree(ledger, slot.clone(), head)?;
    let prompt = prompt_file(repo, ledger, &permit);
    let worktree = match ready {
        Some(worktree) if prompt.exists() => worktree,
        _ => workspace.worktree(slot, head)?,
    };
    let attempt = RunFolder::named(repo, ledger, &format!("outside-{permit}").parse()?)?;
    files::write(
        &prompt,
        git_gate_review::prompt(workspace.job(gate, &attempt, &worktree.path, &review.brief)?)?,
    )?;

    let result = attempt.dir.join(RESULT);
    let (change, file, role) = (ledger.change().word(), files::word(&result), gate.role());
    let commands = vec![
        format!(
            "git gate ledger complete-review {change} --role {role} --phase-permit {permit} --result {file}"
        ),
        format!(
            "git gate ledger record {change} --gate {gate} --head {head} --phase-permit {permit} --result {file}"
        ),
    ];
    let (gate, worktree) = (gate.clone(), worktree.path);
    Ok(Reviewed::Outside(Outside { gate, worktree, prompt, result, permit, commands }.into()))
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
