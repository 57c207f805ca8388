//! Runs the checks again with the old version of each test that was edited.

use git_gate_core::batch::Company;
use git_gate_core::green::{WITH_OLD_TESTS, command_digest, owed_with_old_tests};
use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::policy::NamedCommand;
use git_gate_core::{Result, text};

use super::on_commit;
use crate::change::Change;
use crate::change::edits::shown_diff;

/// Once every verification has passed on `new`, runs what is owed with the old tests, and escalates
/// if any of it fails or cannot be run.
pub(super) fn run_owed(change: &mut Change<'_>, new: &TreeId) -> Result<()> {
    let terms = change.terms()?;
    if change.ledger.guarded_tests().is_empty()
        || !terms.verifications.iter().all(|it| has_passed(change, it, new))
    {
        return Ok(());
    }
    let edits = edits(change);
    let Some(trees) = change.with_old_tests(new)? else {
        let reason = format!(
            "it has {edits}, and the old version cannot be run. Resuming accepts those edits"
        );
        let own = change.ledger.authors_edits.iter();
        let unanswered =
            own.filter(|it| change.ledger.edits_to_answer().any(|test| it.tests.contains(test)));
        let diff: String = unanswered.map(|it| it.diff.as_str()).collect();
        return change.update(|pending| pending.escalate_edited_tests(&reason, &diff));
    };
    for old in trees {
        for command in owed_with_old_tests(&change.ledger, &change.project.policy, &terms) {
            if has_passed(change, &command, &old) {
                continue;
            }
            let commit = commit_of(change, &old)?;
            let mut run = on_commit(change, &command, &commit, Company::Any)?;
            if !run.passed && change.request.goal.confirms_failures() {
                run = on_commit(change, &command, &commit, Company::Alone)?;
            }
            if run.passed {
                change.update(|pending| pending.record_verification(run))?;
                continue;
            }
            let name = command.name.trim_end_matches(WITH_OLD_TESTS);
            let kind = if change.project.policy.verification(name).is_some() {
                "verification"
            } else {
                "gate"
            };
            let reason = format!(
                "the {kind} `{name}` passes only with {edits}. Resuming accepts those edits"
            );
            let diff =
                shown_diff(change.project.repo.diff(&commit, &commit_of(change, new)?)?.patch());
            return change.update(|pending| {
                pending.record_verification(run)?;
                pending.escalate_edited_tests(&reason, &diff)
            });
        }
    }
    Ok(())
}

fn has_passed(change: &Change<'_>, command: &NamedCommand, tree: &TreeId) -> bool {
    let run = change.ledger.verification(tree, &command_digest(command, &change.project.policy));
    run.is_some_and(|run| run.passed)
}

fn commit_of(Change { project, range, .. }: &Change<'_>, tree: &TreeId) -> Result<CommitId> {
    project.repo.scratch_commit(tree, &[&range.base_tip, &range.head])
}

/// Whose edits, and of what.
fn edits(change: &Change<'_>) -> String {
    let files = |by_author: bool| {
        let tests =
            change.ledger.guarded_tests().into_iter().filter(|it| it.by_author == by_author);
        let paths = std::collections::BTreeSet::from_iter(tests.map(|it| &it.path));
        (!paths.is_empty()).then(|| text::clip(&text::line(&text::list(paths)), 300))
    };
    let by_repair = files(false).map(|files| format!("a repair's edits of {files}"));
    let by_author = files(true).map(|files| {
        format!("its author's edits of {files}, which followed a failure and which no reviewer has accepted")
    });
    Vec::from_iter(by_repair.into_iter().chain(by_author)).join(", and ")
}
