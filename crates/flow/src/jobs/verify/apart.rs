//! Runs the policy's commands on a commit that belongs to no change.

use git_gate_core::Result;
use git_gate_core::id::{BranchName, ChangeId, CommitId, LedgerId, RunId};
use git_gate_repo::process::Command;
use git_gate_repo::worktree::{Label, Slot};
use git_gate_repo::{environment, files};

use crate::change::cleanup::trusted_dir;
use crate::workspace::{Steps, export_trusted, watched};
use crate::{Console, Project};

/// The worktrees that `work` makes under the label are removed afterwards. The logs stay.
pub(crate) fn with_steps<T>(
    project: &Project,
    console: &dyn Console,
    (base, tip): (&BranchName, &CommitId),
    work: impl FnOnce(&Steps<'_>, &Label) -> Result<T>,
) -> Result<T> {
    let repo = &project.repo;
    let (ledger, run): (LedgerId, RunId) = (environment::random_id(8)?, environment::random_id(4)?);
    let (trusted, logs) = (trusted_dir(repo, &ledger)?, repo.gate_dir().join("logs"));
    let logs = logs.join(ledger.as_str());
    export_trusted(project, &trusted)?;
    let describe = |shell: Command| {
        let shell = shell.env("GIT_GATE_RUN", &run).env("GIT_GATE_TRUSTED", &trusted);
        let shell = shell.env("GIT_GATE_CHANGE", base.as_str()).env("GIT_GATE_ROUND", "1");
        shell.env("GIT_GATE_HEAD", tip).env("GIT_GATE_BASE", tip)
    };
    let steps =
        Steps { project, console, task: base.as_str(), logs: &logs, base, describe: &describe };
    let done =
        work(&steps, &Label::new(ChangeId::Branch(base.clone()), ledger.clone(), Slot::Verify));

    let ours = repo.gate_worktrees()?.into_iter().filter(|it| it.label.ledger == ledger);
    ours.into_iter().try_for_each(|worktree| repo.remove_worktree(&worktree))?;
    files::remove_dir(&trusted).and(done)
}

/// Says which of the base's verifications is the first to fail on `commit`, after its retries.
pub(crate) fn first_failure(
    project: &Project,
    console: &dyn Console,
    base: &BranchName,
    commit: &CommitId,
) -> Result<Option<String>> {
    with_steps(project, console, (base, commit), |steps, label| {
        let private = project.private_files()?;
        for command in project.policy.terms(base).verifications {
            for retries in (0..=command.retries).rev() {
                let worktree = steps.worktree(label.clone(), commit, &private)?;
                let ran = watched(console, &command, || steps.run(&command, &worktree))?;
                if ran.failure().is_none() {
                    break;
                } else if retries == 0 {
                    let (name, log) = (&command.name, ran.log.display());
                    return Ok(Some(format!("the verification {name} fails (log: {log})")));
                }
            }
        }
        Ok(None)
    })
}
