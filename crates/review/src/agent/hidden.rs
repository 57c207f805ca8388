//! Keeps the change's agent settings and instruction files out of an agent's way.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use git_gate_core::Result;
use git_gate_repo::files::At;
use git_gate_repo::git::Git;
use git_gate_repo::worktree::hidden_place;

use super::Rights;
use super::instructions::through_links;
use crate::AgentJob;

/// Search tools skip what these list.
const IGNORE_FILES: [&str; 2] = [".ignore", ".rgignore"];

/// For a reviewer, each is renamed where it stands, so it can still be read as part of the change.
/// They are put back when this is dropped; after a crash, the worktree's next reset does that.
#[derive(Default)]
pub(crate) struct Hidden {
    paths: Vec<PathBuf>,
    /// The links that were removed, each with its target.
    links: Vec<(PathBuf, PathBuf)>,
    extension: String,
    /// An implementer's. They come back when its work is taken.
    moved: Vec<PathBuf>,
}

impl Hidden {
    /// Hides the tracked files and folders with these names, at any depth and in any case. From an
    /// implementer, which needs the project's settings, it hides only files that the change touches.
    /// A name may have a folder before it, as in `.github/hooks`.
    pub fn new(job: AgentJob<'_>, rights: Rights, names: &[&str]) -> Result<Self> {
        let git = Git::at(job.worktree);
        let list = |git: Git| -> Result<BTreeSet<PathBuf>> {
            let listed = git.args(["-r", "-z", "--name-only"]).arg(job.head).bytes()?;
            Ok(listed.split(|byte| *byte == 0).map(|it| OsStr::from_bytes(it).into()).collect())
        };
        let tracked = list(git.clone().arg("ls-tree"))?;
        let touched = list(git.arg("diff-tree").arg(job.merge_base))?;
        let names: Vec<_> =
            names.iter().map(|name| PathBuf::from(name.to_ascii_lowercase())).collect();
        let obeyed = |path: &&Path| {
            let lower = PathBuf::from(path.as_os_str().to_ascii_lowercase());
            // A link in place of `.github` would bring `.github/hooks` with it.
            let is_linked_folder = |name: &Path| {
                name.parent().is_some_and(|it| it.file_name().is_some() && lower.ends_with(it))
                    && job.worktree.join(path).is_symlink()
            };
            names.iter().any(|name| lower.ends_with(name) || is_linked_folder(name))
        };
        if rights == Rights::Read {
            // Searches skip tracked files that a `.gitignore` lists, too. The base's keeps them quick.
            let ignoring = tracked.iter().map(PathBuf::as_path).filter(|it| {
                is_named(it, &IGNORE_FILES)
                    || (is_named(it, &[".gitignore"]) && touched.contains(*it))
            });
            let settings = tracked.iter().filter_map(|it| it.ancestors().filter(obeyed).last());
            return Self::renaming(job, ignoring.chain(settings).collect());
        }
        let mut hidden = Self::default();
        for path in tracked.iter().filter(|it| it.ancestors().any(|it| obeyed(&it))) {
            let Ok(found) = job.worktree.join(path).symlink_metadata() else { continue };
            let read = |commit| through_links(job, commit, path);
            if touched.contains(path)
                || (found.is_symlink() && read(job.merge_base)? != read(job.head)?)
            {
                hidden.moved.push(path.clone());
            }
        }
        if !hidden.moved.is_empty() {
            job.repository.hide(job.worktree, &hidden.moved)?;
        }
        Ok(hidden)
    }

    /// For a reviewer that is a command.
    pub fn ignore_files(job: AgentJob<'_>) -> Result<Self> {
        let paths = job.paths.iter().map(Path::new);
        Self::renaming(job, paths.filter(|it| is_named(it, &IGNORE_FILES)).collect())
    }

    fn renaming(job: AgentJob<'_>, paths: BTreeSet<&Path>) -> Result<Self> {
        // No commit can hold a name with its own id in it.
        let extension = format!("under-review-{}", job.head.short());
        let mut hidden = Self { paths: vec![], links: vec![], extension, moved: vec![] };
        for path in paths.into_iter().map(|path| job.worktree.join(path)) {
            if path.symlink_metadata().is_ok() {
                fs::rename(&path, path.with_added_extension(&hidden.extension))
                    .at("hide", &path)?;
                hidden.paths.push(path);
            }
        }
        Ok(hidden)
    }

    /// Removes the tracked links that lead to nothing in the worktree, for an agent that would follow
    /// them. Under another name it still could.
    pub fn remove_outward_links(&mut self, job: AgentJob<'_>) -> Result<()> {
        let top = job.worktree.canonicalize().at("find", job.worktree)?;
        let listed = Git::at(job.worktree).args(["ls-tree", "-r", "-z"]).arg(job.head).bytes()?;
        let links = listed.split(|byte| *byte == 0).filter(|it| it.starts_with(b"120000 "));
        for (_, link) in links.filter_map(|entry| entry.split_once_str("\t")) {
            let link = self.now_at(&job.worktree.join(OsStr::from_bytes(link)));
            if link.is_symlink() && !link.canonicalize().is_ok_and(|it| it.starts_with(&top)) {
                let target = fs::read_link(&link).at("read", &link)?;
                fs::remove_file(&link).at("hide", &link)?;
                self.links.push((link, target));
            }
        }
        Ok(())
    }

    /// Where a tracked file is while it, or a folder above it, is hidden.
    fn now_at(&self, file: &Path) -> PathBuf {
        let renamed = self.paths.iter().find_map(|hidden| {
            let mut path = hidden.with_added_extension(&self.extension);
            path.extend(file.strip_prefix(hidden).ok()?);
            Some(path)
        });
        renamed.unwrap_or_else(|| file.to_owned())
    }

    /// A section for an implementer's prompt. Empty if nothing is hidden.
    pub fn explanation(&self) -> String {
        if self.moved.is_empty() {
            return String::new();
        }
        format!(
            "\n# Moved files\n\nWhile you work, the agent settings that this change touches are \
             moved, each to `{}`. Edit them only there, if you must. To delete one, \
             run `git rm --sparse PATH`. The gate puts them back when you finish, and commits your \
             edits to them.\n",
            hidden_place(Path::new("PATH")).display()
        )
    }
}

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|it| names.iter().any(|name| it.eq_ignore_ascii_case(name)))
}

impl Drop for Hidden {
    /// One that cannot be put back shows as a changed worktree, which discards a review.
    fn drop(&mut self) {
        for (link, target) in &self.links {
            let _ = symlink(target, link);
        }
        for path in &self.paths {
            let aside = path.with_added_extension(&self.extension);
            // An agent may have made its own empty settings file or folder meanwhile.
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
            let _ = fs::rename(aside, path);
        }
    }
}
