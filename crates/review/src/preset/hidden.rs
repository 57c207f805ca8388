//! Keeps the change's agent settings and instruction files out of an agent's way.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_repo::files::At;
use git_gate_repo::git::Git;

use super::Rights;
use crate::Job;

/// Each is renamed where it stands, so the agent can still read it as part of the change. They are
/// put back when this is dropped; after a crash, the worktree's next reset does that.
pub(super) struct Hidden {
    paths: Vec<PathBuf>,
    extension: String,
    rights: Rights,
}

impl Hidden {
    /// Hides the tracked files and folders with these names, at any depth and in any case. From an
    /// implementer, which needs the project's settings, it hides only files that the change touches.
    pub fn new(job: Job<'_>, rights: Rights, names: &[&str]) -> Result<Self> {
        // No commit can hold a name with its own id in it.
        let extension = format!("under-review-{}", job.head.short());
        let mut hidden = Self { paths: vec![], extension, rights };
        if names.is_empty() {
            return Ok(hidden);
        }
        let listing: &[&str] = match rights {
            Rights::Read => &["ls-tree"],
            Rights::Edit => &["diff-tree", "--diff-filter=d", job.merge_base.as_str()],
        };
        let git = Git::at(job.worktree).arg(listing[0]).args(["-r", "-z", "--name-only"]);
        let listed = git.args(&listing[1..]).arg(job.head).bytes()?;
        let obeyed = |path: &&Path| {
            path.file_name().is_some_and(|own| names.iter().any(|it| own.eq_ignore_ascii_case(it)))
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
