//! Runs the user's `pre-commit` hook on a repair. It runs the change's code, so it is confined too.

use std::time::Duration;

use git_gate_core::batch::Company;
use git_gate_core::id::CommitId;
use git_gate_core::policy::NamedCommand;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::files;
use git_gate_repo::worktree::{LeftWork, Worktree};

use crate::change::Change;
use crate::workspace::{RunFolder, Workspace, watched};

const HOOK: &str = "pre-commit";
const TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// Gives `tip`, with one more commit if the hook edited files, as a formatter does.
pub(super) fn pre_commit(
    change: &Change<'_>,
    workspace: &Workspace<'_>,
    worktree: &Worktree,
    attempt: &RunFolder,
    tip: &CommitId,
    message: &str,
) -> Result<CommitId> {
    let (repo, policy) = (&change.project.repo, &change.project.policy);
    let Some(folder) = repo.folder_with_hook(HOOK)? else { return Ok(tip.clone()) };
    let command = NamedCommand {
        name: HOOK.to_owned(),
        run: format!("git -c core.hooksPath={} hook run {HOOK}", files::word(&folder)),
        timeout: TIMEOUT,
        retries: 0,
        sandbox: policy.implementer.as_ref().map(|it| it.sandbox).unwrap_or_default(),
    };
    let run = |tip: &CommitId| -> Result<_> {
        workspace.stage_for_a_hook(worktree, tip)?;
        let script = || workspace.script(&command, worktree, attempt, Company::Any);
        let ran = watched(workspace.console, &command, script)?;
        // A file that the hook has made and not staged is left out.
        let edits = worktree.take_work(repo, &["*".to_owned()])?;
        let left = LeftWork { head: tip.clone(), merging: None, ..edits };
        Ok((ran, left.commit(repo, message)?))
    };
    let (ran, tip) = match run(tip)? {
        // Some hooks fail whenever they have edited a file.
        (ran, edited) if !ran.ending.succeeded() && edited != *tip => run(&edited)?,
        first => first,
    };
    if ran.ending.succeeded() {
        return Ok(tip);
    }
    let (code, fix) = match ran.ending.never_ran() {
        true => (Code::ProgramMissing, "have the policy's `setup` install what the hook needs"),
        false => (Code::RepairFailed, "repair it by hand, or try again"),
    };
    let said = git_gate_review::redact(&files::tail(&ran.log, 1000)?);
    Err(Refusal::new(
        code,
        format!("after the repair, the {HOOK} hook {}: {said}", ran.ending),
        format!("{fix}; its output: cat {}", files::word(&ran.log)),
    ))
}
