//! Runs verifications on the tree that would land.

use git_gate_core::green::{command_digest, review_obstacle};
use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::ledger::Verification;
use git_gate_core::policy::{NamedCommand, VerifyOn};
use git_gate_core::{Refusal, Result, text};
use git_gate_repo::history::MergedTree;
use git_gate_repo::worktree::Slot;

use crate::case::{Access, Case};
use crate::report::{Report, Verified};
use crate::self_check::watched;
use crate::workshop::Workshop;
use crate::{Request, green};

/// The trees of a change that merges cleanly.
pub(crate) struct Trees {
    pub landing: TreeId,
    pub verified: TreeId,
}

/// The error lists the files that conflict.
pub(crate) fn trees(case: &Case<'_>) -> Result<Result<Trees, Vec<String>>> {
    let (repo, span) = (&case.site.repo, &case.change.span);
    let landing = match repo.merge_tree(&span.base_tip, &span.head)? {
        MergedTree::Clean(tree) => tree,
        MergedTree::Conflicts(files) => return Ok(Err(files)),
    };
    let verified = match case.site.policy.verify_on {
        VerifyOn::Merge => landing.clone(),
        VerifyOn::Head => repo.tree_of(&span.head)?,
    };
    Ok(Ok(Trees { landing, verified }))
}

/// Runs the named verification, or all that apply, whether or not they have passed before.
pub fn verify(request: &Request<'_>, name: Option<&str>) -> Result<(Report, Vec<Verified>)> {
    let mut case = Case::load(request, Access::Work)?.live()?;
    let (policy, span) = (&case.site.policy, &case.change.span);
    let commands = match name {
        None => policy.terms(&span.identity.base).verifications,
        Some(name) => vec![policy.verification(name).cloned().ok_or_else(|| {
            let hint = match policy.verification_names().as_slice() {
                [] => "add one under `verification:` in the policy".to_owned(),
                names => format!("name one of: {}", text::list(names)),
            };
            Refusal::new(
                "unknown-verification",
                format!("the policy has no verification {name}"),
                hint,
            )
        })?],
    };
    let is_clear = review_obstacle(
        &case.ledger,
        policy,
        (&span.head, &span.identity.base),
        case.moved.as_ref(),
    )
    .is_none();
    let (true, Ok(trees)) = (is_clear, trees(&case)?) else {
        return Err(green::judge(&case)?.report(&case).refusal());
    };
    let runs = run(&mut case, &commands, &trees.verified)?;
    let verified =
        runs.iter().map(|run| Verified::new(&case.site.repo, &run.name, Some(run))).collect();
    Ok((Report::of(&case), verified))
}

/// Runs those that have not passed on this tree. Says whether there were any.
pub(crate) fn run_owed(case: &mut Case<'_>) -> Result<bool> {
    let mut owed = case.site.policy.terms(&case.change.span.identity.base).verifications;
    let (false, Ok(Trees { verified, .. })) = (owed.is_empty(), trees(case)?) else {
        return Ok(false);
    };
    owed.retain(|command| {
        let run = case.ledger.verification(&verified, &command_digest(command, &case.site.policy));
        !run.is_some_and(|run| run.passed)
    });
    run(case, &owed, &verified).map(|runs| !runs.is_empty())
}

/// One at a time, since tests tend to want the whole machine.
fn run(case: &mut Case<'_>, commands: &[NamedCommand], tree: &TreeId) -> Result<Vec<Verification>> {
    if commands.is_empty() {
        return Ok(Vec::new());
    }
    case.trust("verification")?;
    let commit = commit_of(case, tree)?;
    let run_one = |command: &NamedCommand| {
        let workshop = Workshop::of(case)?;
        let attempt = workshop.attempt(&format!("verify-{}", command.name))?;
        let ran = watched(workshop.console, command, || {
            workshop.script(
                command,
                &workshop.set_up_worktree(Slot::Verify, &commit, &attempt)?,
                &attempt,
            )
        })?;
        let log = ran.log.strip_prefix(case.site.repo.gate_dir()).ok();
        let verification = Verification {
            name: command.name.clone(),
            tree: tree.clone(),
            command: command_digest(command, &case.site.policy),
            passed: ran.ending.succeeded(),
            log: log.map(|log| log.to_string_lossy().into_owned()),
            duration_ms: ran.duration_ms,
        };
        case.update(|draft| draft.record_verification(verification.clone())).map(|()| verification)
    };
    commands.iter().map(run_one).collect()
}

fn commit_of(case: &Case<'_>, tree: &TreeId) -> Result<CommitId> {
    let (repo, span) = (&case.site.repo, &case.change.span);
    if repo.tree_of(&span.head)? == *tree {
        return Ok(span.head.clone());
    }
    repo.scratch_commit(tree, &[&span.base_tip, &span.head])
}
