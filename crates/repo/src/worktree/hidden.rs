//! Keeps tracked files from an implementer, so that none of its git commands loses or commits them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git_gate_core::Result;

use super::Worktree;
use crate::files::{self, At};
use crate::git::Git;

/// In the gate's git dir: the paths that are hidden.
pub(super) const LIST: &str = "gate-hidden";

/// Where a hidden file is, from the top of the worktree. Git neither cleans nor adds that folder.
pub fn hidden_place(path: &Path) -> PathBuf {
    Path::new(".git/under-review").join(path).with_added_extension("hidden")
}

impl Worktree {
    /// Moves the files away until [`Self::take_work`]. Git takes them for unchanged meanwhile.
    pub fn hide(&self, paths: &[PathBuf]) -> Result<()> {
        let paths = Vec::from_iter(paths.iter().filter(|it| self.has_no_link_above(it)));
        let list = joined(paths.iter().map(|it| it.as_os_str().as_bytes()));
        files::write(&self.git_dir.join(LIST), &list)?;
        let Some(dir) = self.own_git_dir() else {
            return paths.iter().try_for_each(|it| files::remove_any(&self.path.join(it)));
        };
        let (git, index) = self.with_copy_of_index(&dir)?;
        // A file that conflicts cannot be marked.
        if self.merging()?.is_some() {
            update_index(&git, "--add", &list)?;
        }
        update_index(&git, "--skip-worktree", &list)?;
        files::remove_any(&dir.join("index"))?;
        files::copy_with_time(&index, &dir.join("index"))?;
        files::remove_any(&dir.join("under-review"))?;
        paths.iter().try_for_each(|it| self.rename(it, &hidden_place(it)))
    }

    /// One that was written anew stays. One whose copy is gone comes from the index of `git`.
    pub(super) fn bring_back_hidden(&self, git: &Git) -> Result<()> {
        let file = self.git_dir.join(LIST);
        let Some(list) = files::optional(fs::read(&file)).at("read", &file)? else { return Ok(()) };
        let exists = |path: &Path| self.path.join(path).symlink_metadata().is_ok();
        let tracked = git.clone().args(["ls-files", "-z"]).bytes()?;
        let tracked = BTreeSet::from_iter(tracked.split(|byte| *byte == 0));
        let names = list.split(|byte| *byte == 0).filter(|it| !it.is_empty());
        let marked = names.clone().filter(|it| tracked.contains(it));
        update_index(git, "--no-skip-worktree", &joined(marked))?;
        for name in names {
            let path = Path::new(OsStr::from_bytes(name));
            if exists(path) {
                continue;
            } else if exists(&hidden_place(path)) && self.has_no_link_above(path) {
                self.rename(&hidden_place(path), path)?;
            } else if tracked.contains(name) {
                git.clone().args(["checkout-index", "--force", "--"]).arg(path).run()?;
            }
        }
        Ok(())
    }

    /// A link could lead out of the worktree.
    fn has_no_link_above(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().skip(1).filter(|it| it.file_name().is_some());
        !folders.any(|it| self.path.join(it).is_symlink())
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        let (from, to) = (self.path.join(from), self.path.join(to));
        files::create_parent(&to)?;
        fs::rename(&from, to).at("move", &from)
    }
}

fn joined<'a>(names: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    names.flat_map(|name| name.iter().chain(&[0])).copied().collect()
}

fn update_index(git: &Git, flag: &str, list: &[u8]) -> Result<()> {
    let git = git.clone().with(|git| git.stdin_bytes(list.to_vec()));
    git.args(["update-index", flag, "-z", "--stdin"]).run()
}
