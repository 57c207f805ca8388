//! What a tool needs from the repository, beyond the diff and its own worktree.

use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::Hint;
use git_gate_core::policy::Sandboxed;
use git_gate_core::sandbox::Role;
use git_gate_repo::process::Sandbox;
use git_gate_repo::worktree::Variables;

use crate::Secret;

pub trait Repository: Sync {
    /// The path of every file in the commit.
    fn paths_in(&self, commit: &CommitId) -> Result<Vec<String>>;

    fn read_file(&self, commit: &CommitId, path: &str) -> Result<Option<Vec<u8>>>;

    /// A worktree of the gate's own at the merge base, with `setup` run in it.
    fn base_worktree(&self, gate: &GateName) -> Result<PathBuf>;

    /// What a program needs in its environment, in one of the gate's worktrees.
    fn variables(&self, _worktree: &Path) -> Variables {
        Variables::default()
    }

    /// Keeps these tracked files from the implementer that works there, until its work is taken.
    fn hide(&self, _worktree: &Path, _paths: &[PathBuf]) -> Result<()> {
        Ok(())
    }

    /// For a program that works in the `own` folders. `None` if it runs unconfined.
    fn sandbox(&self, _: Role, _: Sandboxed, _own: &[PathBuf]) -> Result<Option<Sandbox>> {
        Ok(None)
    }

    fn is_from_a_fork(&self) -> bool {
        false
    }

    /// Where linters' findings on merge bases are cached.
    fn baselines_dir(&self) -> PathBuf;

    /// The secrets that the change's commits add.
    fn secrets(&self) -> Result<Vec<Secret>>;

    /// How to take one out of the history.
    fn rewrite(&self, secret: &Secret) -> Result<Hint>;
}
