//! What the reviewers, implementers and tests of one head share: worktrees, material and logs.

mod attempt;
mod material;
mod repository;
mod script;
mod since;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::Ledger;
use git_gate_core::policy::{NamedCommand, SetupStep};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files;
use git_gate_repo::process::{Command, JobLock, Jobs};
use git_gate_repo::worktree::{Slot, Spared, Worktree};
use git_gate_review::{Job, Listener, Material, environment};

pub(crate) use self::attempt::Attempt;
pub(crate) use self::material::{ci_evidence, export_trusted, material};
pub(crate) use self::script::{Ran, watched};
pub(crate) use self::since::since_last_review;
use crate::change::{Change, Span, cleanup};
use crate::{Console, Project};

pub(crate) struct Workspace<'a> {
    pub project: &'a Project,
    pub ledger: &'a Ledger,
    pub span: &'a Span,
    pub console: &'a dyn Console,
    pub material: Material,
    trusted: PathBuf,
    exported: OnceLock<Result<()>>,
}

impl<'a> Workspace<'a> {
    pub fn new(
        project: &'a Project,
        ledger: &'a Ledger,
        span: &'a Span,
        console: &'a dyn Console,
    ) -> Result<Self> {
        let trusted = cleanup::trusted_dir(&project.repo, &ledger.id)?;
        Ok(Self {
            project,
            ledger,
            span,
            console,
            material: Material::default(),
            trusted,
            exported: OnceLock::new(),
        })
    }

    /// For the live head, with no material for a prompt.
    pub fn of(change: &'a Change<'_>) -> Result<Self> {
        Self::new(&change.project, &change.ledger, &change.span, change.request.console)
    }

    /// With all that a prompt holds.
    pub fn briefed(change: &'a Change<'_>, span: &'a Span) -> Result<Self> {
        let material =
            material(&change.project, span, change.pull.as_ref(), change.request.console)?;
        let material = Material { ci_evidence: ci_evidence(change), ..material };
        Ok(Self { span, material, ..Self::of(change)? })
    }

    /// Waits until `gate.jobs` or `gate.testJobs` lets the task start.
    pub fn take_job(&self, jobs: Jobs, task: &str) -> JobLock {
        jobs.take(&format!("{task} of {}", self.ledger.change()), &|note| self.console.note(note))
    }

    pub fn attempt(&self, task: &str) -> Result<Attempt> {
        Attempt::start(&self.project.repo, self.ledger, task)
    }

    pub fn job<'job>(
        &'job self,
        gate: &'job GateName,
        attempt: &'job Attempt,
        worktree: &'job Path,
        brief: &'job str,
    ) -> Result<Job<'job>> {
        Ok(Job {
            change: self.ledger.change(),
            gate,
            round: self.ledger.generation.number,
            head: &self.span.head,
            merge_base: &self.span.merge_base,
            run: &attempt.run,
            worktree,
            scratch: &attempt.dir,
            trusted: &self.trusted,
            diff: self.span.diff(&self.project.repo)?,
            policy: &self.project.policy,
            material: &self.material,
            brief,
            since: None,
            task: &attempt.task,
            listener: self,
            repository: self,
        })
    }

    /// Clean at `commit`.
    pub fn worktree(&self, slot: Slot, commit: &CommitId) -> Result<Worktree> {
        self.exported.get_or_init(|| export_trusted(self.project, &self.trusted)).clone()?;
        let (keep, setup) = (&self.project.policy.keep, self.project.policy.setup_digest());
        self.project.repo.prepare_worktree(
            self.ledger,
            slot,
            commit,
            Spared { keep, setup: Some(&setup) },
        )
    }

    /// Clean at `commit`, and with the policy's `setup` run.
    pub fn set_up_worktree(
        &self,
        slot: Slot,
        commit: &CommitId,
        attempt: &Attempt,
    ) -> Result<Worktree> {
        let (worktree, setup) = (self.worktree(slot, commit)?, &self.project.policy.setup);
        if setup.is_empty() || worktree.is_set_up(commit) {
            return Ok(worktree);
        }
        for (index, SetupStep { run, timeout, .. }) in setup.iter().enumerate() {
            let name = format!("setup-{}", index + 1);
            let command = NamedCommand { name, run: run.clone(), timeout: *timeout, retries: 0 };
            let ran = self.script(&command, &worktree, attempt)?;
            let fault = match ran.ending.succeeded() {
                true if worktree.is_untouched(commit)? => continue,
                true => "changed a tracked file".to_owned(),
                false => ran.ending.to_string(),
            };
            return Err(Refusal::new(
                Code::SetupFailed,
                format!("the setup `{}` {fault}", text::clip(&text::line(run), 100)),
                format!(
                    "fix the cause, then run the command again; its output: cat {}",
                    files::word(&ran.log)
                ),
            ));
        }
        worktree.remember_setup(commit, self.project.policy.setup_digest())?;
        Ok(worktree)
    }

    /// As [`Self::set_up_worktree`], for code that must get no copied or decrypted file.
    #[allow(dead_code)]
    pub fn set_up_without_secrets(
        &self,
        slot: Slot,
        commit: &CommitId,
        attempt: &Attempt,
    ) -> Result<Worktree> {
        self.set_up_worktree(slot, commit, attempt)
    }

    /// Runs one of the policy's commands.
    pub fn script(
        &self,
        command: &NamedCommand,
        worktree: &Worktree,
        attempt: &Attempt,
    ) -> Result<Ran> {
        let task = "script".parse()?;
        let job = self.job(&task, attempt, &worktree.path, "")?;
        let shell = environment(job, Command::shell(&command.run)).env_remove("GIT_GATE_GATE");
        let _job = self.take_job(Jobs::Tests, &command.name);
        Ran::run(command, &shell.dir(&worktree.path), &attempt.dir)
    }
}

impl Listener for Workspace<'_> {
    fn doing(&self, task: &str, activity: &str) {
        self.console.doing(task, activity);
    }
}
