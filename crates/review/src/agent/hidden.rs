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

use super::Rights;
use crate::AgentJob;

/// Each is renamed where it stands, so the agent can still read it as part of the change. They are
/// put back when this is dropped; after a crash, the worktree's next reset does that.
pub(crate) struct Hidden {
    paths: Vec<PathBuf>,
    /// The links that were removed, each with its target.
    links: Vec<(PathBuf, PathBuf)>,
    extension: String,
    rights: Rights,
}

impl Hidden {
    /// Hides the tracked files and folders with these names, at any depth and in any case. From an
    /// implementer, which needs the project's settings, it hides only files that the change touches.
    /// A name may have a folder before it, as in `.github/hooks`.
    pub fn new(job: AgentJob<'_>, rights: Rights, names: &[&str]) -> Result<Self> {
        // No commit can hold a name with its own id in it.
        let extension = format!("under-review-{}", job.head.short());
        let mut hidden = Self { paths: vec![], links: vec![], extension, rights };
        if names.is_empty() {
            return Ok(hidden);
        }
        let listing: &[&str] = match rights {
            Rights::Read => &["ls-tree"],
            Rights::Edit => &["diff-tree", "--diff-filter=d", job.merge_base.as_str()],
        };
        let git = Git::at(job.worktree).arg(listing[0]).args(["-r", "-z", "--name-only"]);
        let listed = git.args(&listing[1..]).arg(job.head).bytes()?;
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
        let to_hide = |file| {
            let file = Path::new(OsStr::from_bytes(file));
            let outermost = file.ancestors().filter(obeyed).last()?;
            Some(if rights == Rights::Read { outermost } else { file })
        };
        let paths: BTreeSet<_> = listed.split(|byte| *byte == 0).filter_map(to_hide).collect();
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
        if self.paths.is_empty() {
            return String::new();
        }
        format!(
            "\n# Renamed files\n\nWhile you work, the agent settings that this change touches have \
             `.{}` added to their names. Edit them under those names if you must, and leave them \
             out of your commits. They get their names back when you finish.\n",
            self.extension
        )
    }
}

impl Drop for Hidden {
    /// One that cannot be put back shows as a changed worktree, which discards a review.
    fn drop(&mut self) {
        for (link, target) in &self.links {
            let _ = symlink(target, link);
        }
        for path in &self.paths {
            let aside = path.with_added_extension(&self.extension);
            if self.rights == Rights::Edit && path.symlink_metadata().is_ok() {
                // The implementer wrote the file anew, and that is its repair.
                let _ = fs::remove_file(aside);
                continue;
            }
            // An agent may have made its own empty settings file or folder meanwhile.
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
            let _ = fs::rename(aside, path);
        }
    }
}
