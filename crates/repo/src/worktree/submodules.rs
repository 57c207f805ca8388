//! The submodules in a worktree. Git's reset, clean and add all pass them by.

use std::path::{Path, PathBuf};

use git_gate_core::Result;

use super::Worktree;
use super::borrower::{Lender, git_in};
use super::submodule_sources::{Submodule, Superproject, gitlinks};
use crate::git::Git;
use crate::{Repo, files};

impl Worktree {
    /// The folders of the submodules in the index, but for one that a link has replaced.
    fn submodule_dirs(&self) -> Result<Vec<PathBuf>> {
        let found = in_index(self.git(), &self.path)?.into_iter().map(|it| self.path.join(it.0));
        Ok(found.filter(|dir| is_real(dir)).collect())
    }

    /// For a reviewer, who may have checked them out.
    pub(super) fn empty_submodules(&self) -> Result<()> {
        let dirs = self.submodule_dirs()?;
        dirs.iter().try_for_each(|dir| files::remove_dir(dir).and_then(|()| files::create_dir(dir)))
    }

    /// Their files stay, so that a build need not start again.
    pub(super) fn remove_submodule_repositories(&self) -> Result<()> {
        self.submodule_dirs()?.iter().try_for_each(|dir| files::remove_any(&dir.join(".git")))
    }

    /// Each gets a repository of its own, and is clean at the commit that the index records.
    pub(super) fn check_out_submodules(&self, repo: &Repo) -> Result<()> {
        if !self.path.join(".gitmodules").exists() {
            return Ok(());
        }
        self.check_out_in(repo, &Superproject::top(repo)?, self.git(), &self.path)
    }

    fn check_out_in(&self, repo: &Repo, parent: &Superproject, git: Git, top: &Path) -> Result<()> {
        let recorded = in_index(git.clone(), top)?;
        let submodules = parent.submodules(repo, git, "", recorded.clone())?;
        for (path, _) in recorded.iter().filter(|(path, _)| is_real(&top.join(path))) {
            let (dir, own) = (top.join(path), top.join(path).join(".git"));
            let wanted = submodules.iter().find(|it| it.path == *path && it.is_wanted);
            let Some(submodule @ Submodule { commit, .. }) = wanted else {
                files::remove_dir(&dir).and_then(|()| files::create_dir(&dir))?;
                continue;
            };
            let source = submodule.source(repo)?;
            files::remove_any(&own)?;
            let git = || self.git_at(&dir);
            // The user's checkout of it may be gone, which git would refuse.
            let lender = git_in(&source).with(|git| git.args(["--work-tree", "."]));
            Lender { git: lender, git_dir: &source, top: &source }.lend_to(&own, commit, &[])?;
            // The first finds the files that are right already.
            git().args(["reset", "--quiet"]).run()?;
            git().args(["read-tree", "--reset", "-u", "HEAD"]).run()?;
            if !git().args(["clean", "-ffdx"]).bytes()?.is_empty() {
                self.forget_setup()?;
            }
            self.check_out_in(repo, submodule.as_parent(), git(), &dir)?;
        }
        Ok(())
    }

    fn git_at(&self, submodule: &Path) -> Git {
        let place = ["--git-dir", ".git", "--work-tree", "."];
        self.isolated(Git::at(submodule).with(|git| git.args(place)))
    }

    /// A patch of how their files differ from what the gate checked out, committed or not.
    pub fn changes_in_submodules(&self) -> Result<Vec<u8>> {
        let mut waiting = in_index(self.git(), &self.path)?;
        let ignored = format!("core.excludesFile={}", self.path.join(".gitignore").display());
        let mut patch = Vec::new();
        while let Some((path, commit)) = waiting.pop() {
            let dir = self.path.join(&path);
            if !dir.join(".git").exists() || !is_real(&dir) {
                continue;
            }
            let git = || self.git_at(&dir);
            git().config([&*ignored]).args(["add", "--all"]).run()?;
            let diff = ["diff-index", "--cached", "--binary", "--ignore-submodules"];
            let prefixes = [format!("--src-prefix=a/{path}/"), format!("--dst-prefix=b/{path}/")];
            patch.extend(git().args(diff).args(prefixes).arg(&commit).bytes()?);
            let inner = gitlinks(git(), &commit)?.into_iter();
            waiting.extend(inner.map(|(inner, commit)| (format!("{path}/{inner}"), commit)));
        }
        Ok(patch)
    }
}

fn is_real(dir: &Path) -> bool {
    dir.is_dir() && dir.canonicalize().is_ok_and(|real| real == dir)
}

fn in_index(git: Git, top: &Path) -> Result<Vec<(String, String)>> {
    if top.join(".gitmodules").exists() { gitlinks(git, "") } else { Ok(Vec::new()) }
}
