//! Runs verifications on the tree that would land.

pub(crate) mod old_tests;
mod run;

use git_gate_core::green::{command_digest, review_obstacle};
use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::ledger::Verification;
use git_gate_core::machine::State;
use git_gate_core::policy::{NamedCommand, VerifyOn};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::history::MergedTree;

pub use self::run::{base_failure, last_lines, on_commit};
use crate::change::{Access, Change};
use crate::land::green;
use crate::report::{Report, Verified, runs};
use crate::{Request, reproduce};

/// The trees of a change that merges cleanly.
pub(crate) struct Trees {
    pub landing: TreeId,
    pub verified: TreeId,
}

/// The error lists the files that conflict.
pub(crate) fn trees(change: &Change<'_>) -> Result<Result<Trees, Vec<String>>> {
    let (repo, span) = (&change.project.repo, &change.span);
    let landing = match span.merged_into(repo, &span.base_tip)? {
        MergedTree::Clean(tree) => tree,
        MergedTree::Conflicts(files) => return Ok(Err(files)),
    };
    let verified = match change.project.policy.verify_on {
        VerifyOn::Merge => landing.clone(),
        VerifyOn::Head => repo.tree_of(&span.head)?,
    };
    Ok(Ok(Trees { landing, verified }))
}

/// Runs the named verification, or all that apply, whether or not they have passed before.
pub fn verify(request: &Request<'_>, name: Option<&str>) -> Result<(Report, Vec<Verified>)> {
    let mut change = Change::load(request, Access::Work)?.live()?;
    let (policy, span) = (&change.project.policy, &change.span);
    let commands = match name {
        None => change.terms()?.verifications,
        Some(name) => vec![policy.verification(name).cloned().ok_or_else(|| {
            let hint = match policy.verification_names().as_slice() {
                [] => "add one under `verification:` in the policy".to_owned(),
                names => format!("name one of: {}", text::list(names)),
            };
            Refusal::new(
                Code::UnknownVerification,
                format!("the policy has no verification {name}"),
                hint,
            )
        })?],
    };
    let is_clear = review_obstacle(
        &change.ledger,
        policy,
        (&span.head, &span.identity.base),
        change.moved.as_ref(),
    )
    .is_none();
    let (true, Ok(trees)) = (is_clear, trees(&change)?) else {
        return Err(green::judge(&change)?.report(&change).refusal());
    };
    let runs = run(&mut change, &commands, &trees.verified)?;
    run_the_changes_own(&mut change, &trees.verified)?;
    let shown = |run: &Verification| {
        Verified::new(&change.project.repo, &run.name, Some(run)).beside_base(&change)
    };
    let verified = runs.iter().map(shown).collect();
    Ok((Report::of(&change), verified))
}

/// Runs those that have not passed on this tree. Says whether there were any.
pub(crate) fn run_owed(change: &mut Change<'_>) -> Result<bool> {
    let mut owed = change.terms()?.verifications;
    let has_tests = change.ledger.proven_tests().next().is_some();
    let (true, Ok(Trees { verified, .. })) = (has_tests || !owed.is_empty(), trees(change)?) else {
        return Ok(false);
    };
    owed.retain(|command| {
        let key = (
            verified.clone(),
            command_digest(command, &change.project.policy),
            change.ledger.identity.fork,
        );
        // A failure is tried again by the next run, and not by the one that saw it.
        let is_known = |run: &Verification| run.passed || runs::all().get(&key) == Some(run);
        !change.ledger.verification(&key.0, &key.1).is_some_and(is_known)
    });
    let has_run = !run(change, &owed, &verified)?.is_empty();
    Ok(run_the_changes_own(change, &verified)? || has_run)
}

/// The tests that proved its blockers, and the verifications with the tests from before a repair.
fn run_the_changes_own(change: &mut Change<'_>, tree: &TreeId) -> Result<bool> {
    let mut has_run = false;
    // Until the gates are clear, the review runs them on the head.
    if change.ledger.state == State::GatesClear && change.ledger.proven_tests().next().is_some() {
        has_run = !reproduce::on_landing_commit(change, &commit_of(change, tree)?)?.is_empty();
    }
    Ok(old_tests::run_owed(change, tree)? || has_run)
}

/// One at a time, since tests tend to want the whole machine.
fn run(
    change: &mut Change<'_>,
    commands: &[NamedCommand],
    tree: &TreeId,
) -> Result<Vec<Verification>> {
    if commands.is_empty() {
        return Ok(Vec::new());
    }
    let commit = commit_of(change, tree)?;
    let run_one = |command: &NamedCommand| {
        let verification = on_commit(change, command, &commit)?;
        let earlier = change.ledger.verification(tree, &verification.command);
        let verification = verification.after(earlier);
        change
            .update(|draft| draft.record_verification(verification.clone()))
            .map(|()| verification)
    };
    let runs = commands.iter().map(run_one).collect::<Result<Vec<_>>>()?;
    for (command, _) in commands.iter().zip(&runs).filter(|(_, run)| !run.passed) {
        // The change's own result stands, whatever happens here.
        if let Err(refusal) = base_failure(change, command) {
            let base = &change.span.identity.base;
            change
                .request
                .console
                .note(&format!("cannot try {} on {base}: {refusal}", command.name));
        }
    }
    Ok(runs)
}

fn commit_of(change: &Change<'_>, tree: &TreeId) -> Result<CommitId> {
    let (repo, span) = (&change.project.repo, &change.span);
    if repo.tree_of(&span.head)? == *tree {
        return Ok(span.head.clone());
    }
    repo.scratch_commit(tree, &[&span.base_tip, &span.head])
}
