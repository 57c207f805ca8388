//! The submodules that `setup` has checked out. Git's reset, clean and add all pass them by.

use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::CommitId;

use super::Worktree;
use super::checkout::isolated;
use crate::files;
use crate::git::Git;
use crate::history::fields;

struct Submodule {
    name: String,
    dir: PathBuf,
    /// As the outer commit records it.
    commit: String,
}

impl Worktree {
    /// Their objects stay in the git dir, so `setup` has nothing to download again.
    pub(super) fn empty_submodules(&self, head: &CommitId) -> Result<()> {
        for Submodule { dir, .. } in self.submodules(head)? {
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
        let mut patch = Vec::new();
        for Submodule { name, dir, commit } in self.submodules(head)? {
            if !dir.join(".git").exists() {
                continue;
            }
            let git = || isolated(Git::at(&dir).with(|git| git.args(["--git-dir", ".git"])));
            git().args(["add", "--all"]).run()?;
            let prefixes = [format!("--src-prefix=a/{name}/"), format!("--dst-prefix=b/{name}/")];
            let diff = git().args(["diff-index", "--cached", "--binary"]).args(prefixes);
            patch.extend(diff.arg(commit).bytes()?);
        }
        Ok(patch)
    }

    fn submodules(&self, head: &CommitId) -> Result<Vec<Submodule>> {
        if !self.path.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let listed = self.git().args(["ls-tree", "-r", "-z"]).arg(head).bytes()?;
        let submodules = fields(&listed).filter_map(|entry| {
            let (commit, name) = entry.strip_prefix("160000 commit ")?.split_once('\t')?;
            Some(Submodule { name: name.into(), dir: self.path.join(name), commit: commit.into() })
        });
        Ok(submodules.collect())
    }
}
