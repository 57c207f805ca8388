//! Keeps tracked files from an implementer, so that none of its git commands loses or commits them.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_core::id::Digest;

use super::Worktree;
use crate::files::{self, At};
use crate::git::Git;

/// In the gate's git dir: each path that is hidden, and then the digest of its file.
pub(super) const LIST: &str = "gate-hidden";

/// Where a hidden file is, from the top of the worktree. Git neither cleans nor adds that folder.
pub fn hidden_place(path: &Path) -> PathBuf {
    Path::new(".git/under-review").join(path).with_added_extension("hidden")
}

impl Worktree {
    /// Moves the files away until [`Self::take_work`]. Git takes them for unchanged meanwhile.
    pub fn hide(&self, paths: &[PathBuf]) -> Result<()> {
        let paths = Vec::from_iter(paths.iter().filter(|it| self.has_no_link_above(it)));
        let entry = |path: &&PathBuf| {
            let digest = self.digest(path).unwrap_or_default();
            joined([path.as_os_str().as_bytes(), digest.as_bytes()].into_iter())
        };
        files::write(&self.git_dir.join(LIST), Vec::from_iter(paths.iter().flat_map(entry)))?;
        let Some(dir) = self.own_git_dir() else {
            return paths.iter().try_for_each(|it| files::remove_any(&self.path.join(it)));
        };
        let (git, index) = self.with_copy_of_index(&dir)?;
        // A file that conflicts cannot be marked, and its markers must get into no commit.
        let conflicts = git.clone().args(["diff-files", "--diff-filter=U", "--name-only", "-z"]);
        let conflicts = conflicts.bytes()?;
        for path in paths.iter().filter(|it| names(&conflicts).any(|other| other == **it)) {
            git.clone().args(["reset", "--quiet", "--"]).arg(literal(path)).run()?;
        }
        update_index(&git, "--skip-worktree", paths.iter().map(|it| it.as_path()))?;
        files::remove_any(&dir.join("index"))?;
        files::copy_with_time(&index, &dir.join("index"))?;
        files::remove_any(&dir.join("under-review"))?;
        paths.iter().try_for_each(|it| self.rename(it, &hidden_place(it)))
    }

    /// One whose copy is gone comes from the index of `git`. Gives those that were written anew at
    /// their own paths. They stay so, though they may lack lines of their copies.
    pub(super) fn bring_back_hidden(&self, git: &Git) -> Result<Vec<PathBuf>> {
        let file = self.git_dir.join(LIST);
        let Some(list) = files::optional(fs::read(&file)).at("read", &file)? else {
            return Ok(Vec::new());
        };
        let tracked = git.clone().args(["ls-files", "-z"]).bytes()?;
        let (tracked, mut overwritten) = (BTreeSet::from_iter(names(&tracked)), Vec::new());
        let list = Vec::from_iter(names(&list));
        let marked = list.iter().step_by(2).copied().filter(|it| tracked.contains(it));
        update_index(git, "--no-skip-worktree", marked)?;
        for &[path, original] in list.as_chunks().0 {
            let (now, copy) = (self.digest(path), self.digest(&hidden_place(path)));
            let is_tracked = tracked.contains(path);
            let is_edited = copy.as_ref().is_some_and(|it| original != Path::new(it));
            if now.is_some() {
                // Git writes it again when it merges or checks out another version.
                let diff = git.clone().args(["diff", "--quiet", "--"]).arg(literal(path));
                if copy.is_some() && copy != now && (is_edited || diff.answer()?.is_none()) {
                    overwritten.push(path.to_owned());
                }
            } else if copy.is_some() && (is_tracked || is_edited) && self.has_no_link_above(path) {
                self.rename(&hidden_place(path), path)?;
            } else if is_tracked {
                git.clone().args(["checkout-index", "--force", "--"]).arg(path).run()?;
            }
        }
        Ok(overwritten)
    }

    /// Of a file's contents, or of a link's target. `None` if nothing is there.
    fn digest(&self, path: &Path) -> Option<String> {
        let path = self.path.join(path);
        let bytes = match path.symlink_metadata().ok()?.is_file() {
            true => fs::read(path),
            false => fs::read_link(path).map(|it| it.into_os_string().into_encoded_bytes()),
        };
        Some(Digest::of(bytes.unwrap_or_default()).to_string())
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

fn update_index<'a>(git: &Git, flag: &str, paths: impl Iterator<Item = &'a Path>) -> Result<()> {
    let list = joined(paths.map(|it| it.as_os_str().as_bytes()));
    git.clone()
        .with(|git| git.stdin_bytes(list))
        .args(["update-index", flag, "-z", "--stdin"])
        .run()
}

fn names(list: &[u8]) -> impl Iterator<Item = &Path> {
    let list = list.strip_suffix(&[0]).unwrap_or(list);
    list.split(|byte| *byte == 0).map(|it| Path::new(OsStr::from_bytes(it)))
}

fn literal(path: &Path) -> OsString {
    OsString::from_iter([OsStr::new(":(literal)"), path.as_os_str()])
}
