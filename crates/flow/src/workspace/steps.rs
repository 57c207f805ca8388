//! Runs the policy's commands in one of the gate's worktrees, `setup` first.

use std::collections::BTreeSet;
use std::path::Path;

use git_gate_core::id::{BranchName, CommitId, Digest};
use git_gate_core::policy::{NamedCommand, SetupStep};
use git_gate_core::sandbox::{Role, mentions_a_denial};
use git_gate_core::{Code, FaultKind, Refusal, Result};
use git_gate_repo::files;
use git_gate_repo::process::Command;
use git_gate_repo::worktree::{
    ForSteps, KeptFiles, Label, PrivateFiles, Slot, Variables, Worktree, writable_folders,
};

use super::programs::{check_own_cache, shown};
use super::{Ran, watched};
use crate::{Console, Project};

pub(crate) struct Steps<'a> {
    pub project: &'a Project,
    pub console: &'a dyn Console,
    /// What the worktree is for, in progress messages.
    pub task: &'a str,
    pub logs: &'a Path,
    /// The change's base, which the steps' repository has as a branch.
    pub base: &'a BranchName,
    /// Adds the `GIT_GATE_*` variables, but for `GIT_GATE_HEAD`.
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
        let (worktree, setup) = self.checked_out(label, commit, private)?;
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

    /// As [`Self::worktree`], but `setup` has not run. Also gives the digest that names it.
    pub fn checked_out(
        &self,
        label: Label,
        commit: &CommitId,
        private: &PrivateFiles,
    ) -> Result<(Worktree, Digest)> {
        let Project { repo, policy, default_branch, .. } = self.project;
        let setup = Digest::of_json(&(policy.setup_digest(), private.digest()?));
        let branches = &[self.base.clone(), default_branch.clone()];
        let for_steps = Some(ForSteps { setup: &setup, private, branches });
        let worktree =
            repo.prepare_worktree(label, commit, KeptFiles { keep: &policy.keep, for_steps })?;
        private.mask_decrypted(&worktree.path).map(|()| (worktree, setup))
    }

    fn set_up(&self, worktree: &Worktree, commit: &CommitId, setup: &Digest) -> Result<()> {
        let Project { repo, policy, .. } = self.project;
        let (kept, mut must_run) = (worktree.untracked()?, policy.keep.is_empty());
        for (index, step) in policy.setup.iter().enumerate() {
            if step.inputs.is_empty() {
                self.run_setup(index, step, worktree, commit)?;
                continue;
            }
            let read = |path: &str| repo.read_file(commit, path).ok().flatten();
            let inputs = match step.runs_install_scripts(&repo.paths_in(commit, "", true)?, read) {
                true => Digest::of_json(&repo.tree_of(commit)?),
                false => worktree.digest_of_files(commit, &step.inputs)?,
            };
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
        SetupStep { name, run, timeout, sandbox, .. }: &SetupStep,
        worktree: &Worktree,
        commit: &CommitId,
    ) -> Result<()> {
        let (log, run) = (format!("setup-{}", index + 1), run.clone());
        let command =
            NamedCommand { name: log, run, timeout: *timeout, retries: 0, sandbox: *sandbox };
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
        let repo = &self.project.repo;
        let variables =
            repo.checkouts(worktree)?.variables_for_step(&command.run, is_for_a_tool(worktree))?;
        let shell = variables.apply((self.describe)(Command::shell(&command.run)));
        let sandbox =
            repo.sandbox(Role::Step, command.sandbox, &writable_folders(&worktree.path))?;
        let shell =
            shell.env("GIT_GATE_HEAD", worktree.head()?).dir(&worktree.path).in_sandbox(sandbox);
        let ran = Ran::run(command, &shell, self.logs)?.check_machine(command, &worktree.path)?;
        let output = || files::tail(&ran.log, 64 << 10).unwrap_or_default();
        if shell.is_in_sandbox()
            && !ran.ending.succeeded()
            && !ran.ending.never_ran()
            && mentions_a_denial(&output())
        {
            self.console.note(&format!(
                "{} was denied something. If it must write outside its worktree: \
                 git config --add gate.writable PATH",
                command.name
            ));
        }
        Ok(ran)
    }
}

pub(crate) fn variables(project: &Project, worktree: &Worktree) -> Result<Variables> {
    project.repo.checkouts(worktree)?.variables(is_for_a_tool(worktree))
}

fn is_for_a_tool(worktree: &Worktree) -> bool {
    matches!(worktree.label.slot, Slot::Review(_))
}
