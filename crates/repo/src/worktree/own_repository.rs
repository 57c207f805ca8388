//! The repository that steps and the implementer find in their worktree's `.git`.
//!
//! The gate itself goes on using the worktree's git dir in the user's repository, which they cannot
//! write. So nothing that they do to their config, hooks or index misleads it.

use std::fs;
use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::{BranchName, CommitId};
use walkdir::WalkDir;

use super::borrower::{Lender, git_in};
use super::{PrivateFiles, Worktree};
use crate::Repo;
use crate::files::{self, At};

/// In the gate's git dir: the own repository's config, as it was made.
const FIRST_CONFIG: &str = "gate-own-config";

impl Worktree {
    /// `None` if a program has removed it, or put a link in its place.
    pub(super) fn own_git_dir(&self) -> Option<PathBuf> {
        let dir = self.path.join(".git");
        (self.label.own_repository && dir.is_dir() && !dir.is_symlink()).then_some(dir)
    }

    /// Before a reset.
    pub(super) fn remove_own_repository(&self) -> Result<()> {
        self.remove_submodule_repositories()?;
        files::remove_any(&self.git_dir.join(super::hidden::LIST))?;
        files::remove_any(&self.path.join(".git"))
    }

    /// With the HEAD and the index that the gate has checked out.
    pub(super) fn make_own_repository(
        &self,
        repo: &Repo,
        branches: &[BranchName],
        private: &PrivateFiles,
    ) -> Result<()> {
        let (dir, branches) = (self.path.join(".git"), branches.iter().map(BranchName::to_ref));
        let lender = Lender { git: repo.git(), git_dir: repo.common_dir(), top: repo.top() };
        lender.lend_to(&dir, self.head()?.as_str(), &branches.collect::<Vec<_>>())?;
        private.link_keys(&dir)?;
        fs::copy(dir.join("config"), self.git_dir.join(FIRST_CONFIG)).at("read", &dir)?;
        self.share_index(repo)
    }

    /// Gives the own repository the gate's index and any merge that is under way.
    pub(super) fn share_index(&self, repo: &Repo) -> Result<()> {
        for name in ["index", "MERGE_HEAD", "MERGE_MSG"] {
            let to = self.path.join(".git").join(name);
            files::remove_any(&to)?;
            files::copy_with_time(&self.git_dir.join(name), &to)?;
        }
        self.check_out_submodules(repo)
    }

    /// What a revision is in the own repository.
    pub(super) fn own_commit(&self, name: &str) -> Option<CommitId> {
        let verify = git_in(&self.own_git_dir()?).args(["rev-parse", "--quiet", "--verify", name]);
        verify.parse().ok()
    }

    /// Whether it has refs or settings that the next one will lack. A step that only chooses a
    /// folder of hooks, as Husky does, need not run again for that.
    pub(super) fn own_repository_has_changed(&self) -> bool {
        let Some(dir) = self.own_git_dir() else { return true };
        let lines = |file: PathBuf| -> Vec<String> {
            let text = fs::read_to_string(file).unwrap_or_default().to_lowercase();
            text.lines().filter(|line| !line.contains("hookspath")).map(Into::into).collect()
        };
        let mut refs = WalkDir::new(dir.join("refs")).into_iter().flatten();
        refs.any(|it| it.file_type().is_file() && it.file_name() != "HEAD")
            || dir.join("FETCH_HEAD").exists()
            || lines(dir.join("config")) != lines(self.git_dir.join(FIRST_CONFIG))
    }
}
