//! Runs the policy's commands in one of the gate's worktrees, `setup` first.

use std::collections::BTreeSet;
use std::path::Path;

use git_gate_core::id::{CommitId, Digest};
use git_gate_core::policy::{NamedCommand, SetupStep};
use git_gate_core::{Code, FaultKind, Refusal, Result};
use git_gate_repo::files;
use git_gate_repo::process::Command;
use git_gate_repo::worktree::{Label, PrivateFiles, Slot, Spared, Variables, Worktree};

use super::programs::{check_own_cache, shown};
use super::{Ran, watched};
use crate::{Console, Project};

pub(crate) struct Steps<'a> {
    pub project: &'a Project,
    pub console: &'a dyn Console,
    /// What the worktree is for, in progress messages.
    pub task: &'a str,
    pub logs: &'a Path,
    /// Adds the `GIT_GATE_*` variables.
    pub describe: &'a dyn Fn(Command) -> Command,
}

impl Steps<'_> {
    /// Clean at `commit`, with the private files and with `setup` run.
    pub fn worktree(
        &self,
        label: Label,
        commit: &CommitId,
        private: &PrivateFiles,
    ) -> Result<Worktree> {
        let Project { repo, policy, .. } = self.project;
        let setup = Digest::of_json(&(policy.setup_digest(), private.digest()?));
        let spared = Spared { keep: &policy.keep, setup: Some(&setup), private: Some(private) };
        let worktree = repo.prepare_worktree(label, commit, spared)?;
        private.mask_decrypted(repo, &worktree.path, self.project.trusted_commit()?.as_ref())?;
        let is_due = !policy.setup.is_empty() && !worktree.is_set_up(commit);
        if is_due {
            self.set_up(&worktree, commit, &setup)?;
        }
        repo.checkouts(&worktree)?.check_links(is_due)?;
        if is_due {
            worktree.remember_setup(commit, setup)?;
        }
        Ok(worktree)
    }

    fn set_up(&self, worktree: &Worktree, commit: &CommitId, setup: &Digest) -> Result<()> {
        let policy = &self.project.policy;
        let (kept, mut must_run) = (worktree.untracked()?, policy.keep.is_empty());
        for (index, step) in policy.setup.iter().enumerate() {
            if step.inputs.is_empty() {
                self.run_setup(index, step, worktree, commit)?;
                continue;
            }
            let inputs = worktree.digest_of_files(commit, &step.inputs)?;
            let inputs = Digest::of_json(&(setup, &policy.keep, inputs));
            // An install may remove what the steps after it made.
            must_run |= !worktree.has_run(index, &inputs);
            if must_run {
                worktree.forget_steps_from(index)?;
                let before = worktree.untracked()?;
                self.run_setup(index, step, worktree, commit)?;
                let mut made: BTreeSet<_> = worktree.untracked()?;
                made.retain(|path| kept.contains(path) || !before.contains(path));
                worktree.remember_step(index, inputs, made)?;
            }
        }
        Ok(())
    }

    fn run_setup(
        &self,
        index: usize,
        SetupStep { name, run, timeout, .. }: &SetupStep,
        worktree: &Worktree,
        commit: &CommitId,
    ) -> Result<()> {
        let (log, run) = (format!("setup-{}", index + 1), run.clone());
        let command = NamedCommand { name: log, run, timeout: *timeout, retries: 0 };
        let name = format!("{} for {}", name.as_deref().unwrap_or("setup"), self.task);
        let ran = watched(self.console, &NamedCommand { name, ..command.clone() }, || {
            self.run(&command, worktree)
        });
        let ran = ran.map_err(|refusal| match refusal.code {
            Code::ProgramMissing => Refusal { code: Code::SetupFailed, ..refusal },
            _ => refusal,
        })?;
        let fault = match ran.failure() {
            None if worktree.is_untouched(commit)? => return Ok(()),
            None => "changed a tracked file".to_owned(),
            Some(failure) => format!("failed: {failure}"),
        };
        Err(Refusal::new(
            Code::SetupFailed,
            format!("the setup `{}` {fault}", shown(&command.run)),
            format!(
                "fix the cause, then run the command again; its output: cat {}",
                files::word(&ran.log)
            ),
        )
        .of_kind(if ran.failure().is_some() {
            FaultKind::Unknown
        } else {
            FaultKind::Lasting
        }))
    }

    pub fn run(&self, command: &NamedCommand, worktree: &Worktree) -> Result<Ran> {
        check_own_cache(&command.run, &worktree.path)?;
        let shell = (self.describe)(Command::shell(&Variables::script(&command.run)));
        let shell = variables(self.project, worktree)?.apply(shell).dir(&worktree.path);
        Ran::run(command, &shell, self.logs)?.check_machine(command, &worktree.path)
    }
}

pub(crate) fn variables(project: &Project, worktree: &Worktree) -> Result<Variables> {
    project.repo.checkouts(worktree)?.variables(matches!(worktree.label.slot, Slot::Review(_)))
}
