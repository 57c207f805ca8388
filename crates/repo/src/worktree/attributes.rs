//! Attributes decide how a file is written, as with its line endings. A checkout applies new ones
//! only to the files that it writes anyway, and obeys a `.gitattributes` that is not tracked.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use git_gate_core::Result;
use git_gate_core::id::CommitId;

use super::Worktree;
use crate::files::At;

impl Worktree {
    /// Whether a `.gitattributes` of the index, or its file here, is not as in `head`.
    pub(super) fn has_other_attributes(&self, head: &CommitId) -> Result<bool> {
        let is_same = |side: Option<&str>| {
            let diff = self.git().args(["diff", "--quiet", "--no-ext-diff", "--no-textconv"]);
            diff.args(side).arg(head).args(["--", ":(glob)**/.gitattributes"]).answer()
        };
        Ok(is_same(Some("--cached"))?.is_none() || is_same(None)?.is_none())
    }

    /// Removes those in folders that hold tracked files, even in a kept one. Says if there were any.
    pub(super) fn remove_untracked_attributes(&self) -> Result<bool> {
        let listed = self.list_untracked()?;
        let paths = listed.split(|byte| *byte == 0).map(|it| self.path.join(OsStr::from_bytes(it)));
        let found: Vec<_> =
            paths.filter(|it| it.ends_with(".gitattributes") && it.is_file()).collect();
        found.iter().try_for_each(|path| fs::remove_file(path).at("remove", path))?;
        Ok(!found.is_empty())
    }

    /// So that the next checkout writes them all.
    pub(super) fn remove_tracked_files(&self) -> Result<()> {
        let empty = self.git().args(["hash-object", "-t", "tree", "--stdin"]).text()?;
        self.git().args(["read-tree", "--reset", "-u", &empty]).run()
    }
}
