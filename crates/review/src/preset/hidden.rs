//! Keeps the change's agent settings and instruction files out of an agent's way.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_repo::files::At;
use git_gate_repo::git::Git;

use crate::Job;

/// Each is renamed where it stands, so the agent can still read it as part of the change. They are
/// put back when this is dropped; after a crash, the worktree's next reset does that.
pub(super) struct Hidden(Vec<(PathBuf, PathBuf)>);

impl Hidden {
    /// Hides each tracked file or folder with one of these names, at any depth and in any case.
    pub fn new(job: Job<'_>, names: &[&str]) -> Result<Self> {
        let mut hidden = Self(vec![]);
        if names.is_empty() {
            return Ok(hidden);
        }
        let listing = ["ls-tree", "-r", "-z", "--name-only", job.head.as_str()];
        let tracked = Git::at(job.worktree).args(listing).bytes()?;
        let obeyed = |path: &&Path| {
            path.file_name().is_some_and(|own| names.iter().any(|it| own.eq_ignore_ascii_case(it)))
        };
        let outermost = |path| Path::new(OsStr::from_bytes(path)).ancestors().filter(obeyed).last();
        let paths: BTreeSet<_> = tracked.split(|byte| *byte == 0).filter_map(outermost).collect();
        for path in paths.into_iter().map(|path| job.worktree.join(path)) {
            // No commit can hold a name with its own id in it.
            let aside = path.with_added_extension(format!("under-review-{}", job.head.short()));
            if path.symlink_metadata().is_ok() {
                fs::rename(&path, &aside).at("hide", &path)?;
                hidden.0.push((aside, path));
            }
        }
        Ok(hidden)
    }
}

impl Drop for Hidden {
    /// One that cannot be put back shows as a changed worktree, which discards the review.
    fn drop(&mut self) {
        for (aside, path) in &self.0 {
            // An agent may have made its own empty settings file or folder meanwhile.
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
            let _ = fs::rename(aside, path);
        }
    }
}
