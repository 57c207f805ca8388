//! Runs the verifications again with the tests as they were before an unattended repair.

use git_gate_core::batch::Company;
use git_gate_core::green::{WITH_OLD_TESTS, command_digest};
use git_gate_core::id::TreeId;
use git_gate_core::policy::NamedCommand;
use git_gate_core::{Result, text};
use git_gate_review::redact;

use super::on_commit;
use crate::change::Change;

/// The most characters of the diff that an escalation keeps.
const DIFF: usize = 20_000;

/// Once every verification has passed on `new`, runs those that are owed with the old tests, and
/// escalates if one fails.
pub(super) fn run_owed(change: &mut Change<'_>, new: &TreeId) -> Result<()> {
    let policy = &change.project.policy;
    let mut owed = change.terms()?.verifications;
    let has_passed = |command: &NamedCommand, tree| {
        let run = change.ledger.verification(tree, &command_digest(command, policy));
        run.is_some_and(|run| run.passed)
    };
    let files = text::clip(&text::list(change.ledger.guarded_tests().keys()), 300);
    if files.is_empty() || owed.is_empty() || !owed.iter().all(|it| has_passed(it, new)) {
        return Ok(());
    }
    let Some(old) = change.with_old_tests(new)? else {
        let reason = format!(
            "a repair edited {files}, and this clone lacks the commit that holds them as they \
             were. Resuming accepts the edits"
        );
        return change.update(|draft| draft.escalate_edited_tests(&reason, ""));
    };
    owed.retain(|command| !has_passed(command, &old));
    if owed.is_empty() {
        return Ok(());
    }
    let (repo, parents) = (&change.project.repo, [&change.span.base_tip, &change.span.head]);
    let commit = repo.scratch_commit(&old, &parents)?;
    let edits = repo.diff(&commit, &repo.scratch_commit(new, &parents)?)?;
    let edits = text::clip(&redact(&String::from_utf8_lossy(edits.patch())), DIFF);
    for command in owed {
        let reason = format!(
            "the verification `{}` passes only with a repair's edits of {files}. Resuming accepts \
             those edits",
            command.name
        );
        let command = NamedCommand { name: command.name.clone() + WITH_OLD_TESTS, ..command };
        let mut run = on_commit(change, &command, &commit, Company::Any)?;
        if !run.passed && change.request.goal.confirms_failures() {
            run = on_commit(change, &command, &commit, Company::Alone)?;
        }
        let passed = run.passed;
        change.update(|draft| {
            draft.record_verification(run)?;
            if passed { Ok(()) } else { draft.escalate_edited_tests(&reason, &edits) }
        })?;
        if !passed {
            break;
        }
    }
    Ok(())
}
