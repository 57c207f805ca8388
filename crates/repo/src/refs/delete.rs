//! Deletes a branch and its worktree, unless that could lose work or disturb someone.

use std::path::{Path, PathBuf};

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::{Result, text};

use crate::git::Git;
use crate::history::fields;
use crate::process::Command;
use crate::{Repo, files};

pub enum Deletion {
    /// With its worktree, if it had one.
    Deleted(Option<PathBuf>),
    /// Why both are still there.
    Spared(String),
}

impl Repo {
    /// Only while the branch is at `tip`. Of the ignored files, only those in `keep` may be lost.
    pub fn delete_branch(
        &self,
        branch: &BranchName,
        tip: &CommitId,
        keep: &[String],
    ) -> Result<Deletion> {
        let name = branch.to_ref();
        if self.resolve(&name)?.as_ref() != Some(tip) {
            return Ok(Deletion::Spared(format!("its tip is not {}, which landed", tip.short())));
        }
        if self.is_being_rebased(&name)? {
            return Ok(Deletion::Spared("it is being rebased".into()));
        }
        let mut checkouts = self.checkouts_of(branch)?;
        if checkouts.len() > 1 {
            return Ok(Deletion::Spared("it is checked out in more than one worktree".into()));
        }
        if let Some(dir) = checkouts.first() {
            if let Some(why) = self.reason_to_spare(dir, keep)? {
                return Ok(Deletion::Spared(format!("its worktree {} {why}", dir.display())));
            }
            // Git refuses one that is locked or has submodules.
            let _lock = self.lock_git()?;
            self.git().with(Command::uninterrupted).args(["worktree", "remove"]).arg(dir).run()?;
        }
        let git = self.git().with(Command::uninterrupted);
        let _lock = self.lock_git()?;
        git.clone().args(["update-ref", "--no-deref", "-d", &name, tip.as_str()]).run()?;
        // It fails where the branch has no settings.
        git.args(["config", "--local", "--remove-section", &format!("branch.{branch}")])
            .output()?;
        Ok(Deletion::Deleted(checkouts.pop()))
    }

    fn reason_to_spare(&self, dir: &Path, keep: &[String]) -> Result<Option<String>> {
        let Ok(dir) = dir.canonicalize() else {
            return Ok(Some("has been moved or deleted".into()));
        };
        if !dir.join(".git").is_file() {
            return Ok(Some("is the main checkout; switch it to another branch".into()));
        }
        if self.work_dir() == Some(&dir) {
            return Ok(Some("is where this command runs".into()));
        }
        if let Some((pid, _)) = working_folders()?.iter().find(|(_, it)| it.starts_with(&dir)) {
            return Ok(Some(format!("is in use by process {pid}")));
        }
        let work = unsaved_files(&dir, keep)?;
        Ok((!work.is_empty()).then(|| format!("holds {}", text::clip(&text::list(work), 200))))
    }
}

/// Edited, untracked and ignored files, and those whose edits git has been told not to look for.
fn unsaved_files(dir: &Path, keep: &[String]) -> Result<std::collections::BTreeSet<String>> {
    let git = || Git::at(dir).config(["core.fsmonitor=false"]);
    let changed = git().status(["--untracked-files=normal", "--ignore-submodules=none"])?;
    let others = git().args(["ls-files", "-z", "--others", "--directory", "--no-empty-directory"]);
    let others = others.args(keep.iter().map(|kept| format!("--exclude={kept}"))).bytes()?;
    let tracked = git().args(["ls-files", "-z", "-v"]).bytes()?;
    let unwatched = fields(&tracked).filter(|it| !it.starts_with('H')).map(|it| it[2..].to_owned());
    let unwatched = unwatched.filter(|path| dir.join(path).exists());
    Ok(changed
        .iter()
        .map(|line| line[3..].to_owned())
        .chain(fields(&others))
        .chain(unwatched)
        .collect())
}

/// The id and the working folder of each process that this user may look at.
fn working_folders() -> Result<Vec<(String, PathBuf)>> {
    if cfg!(target_os = "linux") {
        let of = |dir: &PathBuf| {
            let pid = dir.file_name()?.to_str().filter(|it| it.parse::<u32>().is_ok())?;
            Some((pid.to_owned(), dir.join("cwd").read_link().ok()?))
        };
        return Ok(files::entries(Path::new("/proc"))?.iter().filter_map(of).collect());
    }
    let listed = Command::new("/usr/sbin/lsof").args(["-w", "-d", "cwd", "-F", "pn"]).output()?;
    let (listed, mut pid) = (String::from_utf8_lossy(&listed.stdout), "");
    let folders = listed.lines().filter_map(|line| {
        pid = line.strip_prefix('p').unwrap_or(pid);
        Some((pid.to_owned(), line.strip_prefix('n')?.into()))
    });
    Ok(folders.collect())
}
