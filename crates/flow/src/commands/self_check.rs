//! The policy's `self_check`, on the checkout as it is. It records nothing.

use git_gate_core::Result;
use git_gate_core::id::RunId;
use git_gate_core::policy::NamedCommand;
use git_gate_repo::environment;
use git_gate_repo::files::{self, At};
use git_gate_repo::process::Command;

use crate::report::{Verified, VerifiedStatus};
use crate::workspace::{Ran, export_trusted, watched};
use crate::{Request, naming};

pub fn self_check(request: &Request<'_>) -> Result<Vec<Verified>> {
    let project = request.project()?;
    let here =
        naming::here(&project.repo)?.map(|change| project.store.latest(&change)).transpose()?;
    if let Some(ledger) = here.flatten().filter(|ledger| ledger.identity.fork) {
        request.trust(
            &format!("of {}", ledger.change()),
            "the self-check",
            "git gate self-check",
        )?;
    }
    // In the worktree's own git dir, so that two worktrees can check at once.
    let logs = match environment::os_variable("GIT_GATE_SANDBOX") {
        Some(_) => std::env::temp_dir().join("gate-self-check"),
        None => project.repo.git_dir().join("gate-self-check"),
    };
    files::remove_dir(&logs)?;
    let trusted = tempfile::tempdir().at("create", &std::env::temp_dir())?;
    export_trusted(&project, &trusted.path().join("trusted"))?;
    // Their values are masked from here on.
    project.private_files()?;
    let run: RunId = environment::random_id(4)?;

    let check = |(index, command): (usize, &NamedCommand)| {
        let shell = Command::shell(&command.run).dir(project.repo.top()).env("GIT_GATE_RUN", &run);
        let shell = shell.env("GIT_GATE_TRUSTED", trusted.path().join("trusted"));
        let shell = shell.env("CI", environment::variable("CI").unwrap_or("true".to_owned()));
        let ran = watched(request.console, command, || {
            Ran::run(command, &shell, &logs.join(index.to_string()))?
                .check_machine(command, project.repo.top())
        })?;
        let status =
            if ran.ending.succeeded() { VerifiedStatus::Passed } else { VerifiedStatus::Failed };
        Ok(Verified {
            name: command.name.clone(),
            status,
            failure: ran.failure(),
            flaky: false,
            base_fails: false,
            log: Some(ran.log),
            duration_ms: Some(ran.duration_ms),
        })
    };
    project.policy.self_check.iter().enumerate().map(check).collect()
}
