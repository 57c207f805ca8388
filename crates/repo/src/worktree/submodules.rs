//! The submodules that `setup` has checked out. Git's reset, clean and add all pass them by.

use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_core::id::CommitId;

use super::Worktree;
use super::checkout::isolated;
use crate::files;
use crate::git::Git;
use crate::history::fields;

struct Submodule {
    /// From the top of the worktree, with a slash at its end.
    prefix: String,
    dir: PathBuf,
    /// As the outer commit records it.
    commit: String,
}

impl Worktree {
    /// Their objects stay in the git dir, so `setup` has nothing to download again.
    pub(super) fn empty_submodules(&self, head: &CommitId) -> Result<()> {
        for Submodule { dir, .. } in list(self.git(), &self.path, "", head.as_str())? {
            if !files::entries(&dir)?.is_empty() {
                self.forget_setup()?;
                files::remove_dir(&dir)?;
                files::create_dir(&dir)?;
            }
        }
        Ok(())
    }

    /// A patch of how their files differ from what `head` records, committed or not.
    pub fn changes_in_submodules(&self, head: &CommitId) -> Result<Vec<u8>> {
        let mut waiting = list(self.git(), &self.path, "", head.as_str())?;
        let ignored = format!("core.excludesFile={}", self.path.join(".gitignore").display());
        let mut patch = Vec::new();
        while let Some(Submodule { prefix, dir, commit }) = waiting.pop() {
            if !dir.join(".git").exists() {
                continue;
            }
            let git = || isolated(Git::at(&dir).with(|git| git.args(["--git-dir", ".git"])));
            git().config([&*ignored]).args(["add", "--all"]).run()?;
            let diff = ["diff-index", "--cached", "--binary", "--ignore-submodules"];
            let prefixes = [format!("--src-prefix=a/{prefix}"), format!("--dst-prefix=b/{prefix}")];
            patch.extend(git().args(diff).args(prefixes).arg(&commit).bytes()?);
            waiting.extend(list(git(), &dir, &prefix, &commit)?);
        }
        Ok(patch)
    }
}

/// Those of `commit`, which `git` has checked out in `dir`.
fn list(git: Git, dir: &Path, prefix: &str, commit: &str) -> Result<Vec<Submodule>> {
    if !dir.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let listed = git.args(["ls-tree", "-r", "-z", commit]).bytes()?;
    let submodules = fields(&listed).filter_map(|entry| {
        let (commit, name) = entry.strip_prefix("160000 commit ")?.split_once('\t')?;
        Some(Submodule {
            prefix: format!("{prefix}{name}/"),
            dir: dir.join(name),
            commit: commit.into(),
        })
    });
    Ok(submodules.collect())
}
