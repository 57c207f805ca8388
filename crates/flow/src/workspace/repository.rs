//! Lets a tool look at the merge base, and at the change's commits.

use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::Hint;
use git_gate_core::policy::Sandboxed;
use git_gate_core::sandbox::Role;
use git_gate_repo::process::Sandbox;
use git_gate_repo::worktree::{Slot, Variables};
use git_gate_review::{Repository, Secret};

use super::Workspace;
use crate::change::cleanup;

impl Repository for Workspace<'_> {
    fn paths_in(&self, commit: &CommitId) -> Result<Vec<String>> {
        self.project.repo.paths_in(commit, "", true)
    }

    fn read_file(&self, commit: &CommitId, path: &str) -> Result<Option<Vec<u8>>> {
        self.project.repo.read_file(commit, path)
    }

    fn base_worktree(&self, gate: &GateName) -> Result<PathBuf> {
        // A name has at most 64 characters.
        let name = format!("{:.50}.merge-base", gate.as_str());
        let (attempt, slot) = (self.attempt(&name)?, Slot::Review(name.parse()?));
        Ok(self.set_up_worktree(slot, &self.range.merge_base, &attempt)?.path)
    }

    fn variables(&self, worktree: &Path) -> Variables {
        self.known_variables().get(worktree).cloned().unwrap_or_default()
    }

    fn hide(&self, worktree: &Path, paths: &[PathBuf]) -> Result<()> {
        let worktrees = self.project.repo.worktrees_of(&self.ledger.id)?;
        worktrees.iter().filter(|it| it.path == worktree).try_for_each(|it| it.hide(paths))
    }

    fn sandbox(&self, role: Role, wanted: Sandboxed, own: &[PathBuf]) -> Result<Option<Sandbox>> {
        self.project.repo.sandbox(role, wanted, own)
    }

    fn is_from_a_fork(&self) -> bool {
        self.ledger.identity.fork
    }

    fn baselines_dir(&self) -> PathBuf {
        cleanup::baselines_dir(&self.project.repo)
    }

    fn secrets(&self) -> Result<Vec<Secret>> {
        self.range.secrets(self.project, None)
    }

    fn rewrite(&self, secret: &Secret) -> Result<Hint> {
        self.range.rewrite(self.project, secret)
    }
}
