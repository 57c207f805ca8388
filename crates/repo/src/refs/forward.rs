//! Fast-forwards a user's checkout. Git writes the files, then the index, then the ref, and
//! undoes none of it when a later step fails, as on a full disk.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use git_gate_core::Result;
use git_gate_core::id::CommitId;

use crate::files::{self, At};
use crate::git::Git;
use crate::history::fields;
use crate::process::Command;

pub(super) struct Forward<'a> {
    pub checkout: &'a Path,
    pub from: Option<&'a CommitId>,
    pub to: &'a CommitId,
}

impl Forward<'_> {
    pub fn run(&self) -> Result<()> {
        let undoable = match self.from {
            Some(from) if self.dirty(from)?.is_empty() => Some(from),
            _ => None,
        };
        let options =
            ["--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
        let merged = self.git().arg("merge").args(options).arg(self.to).run();
        if let (Err(_), Some(from)) = (&merged, undoable) {
            // The first failure is the one to report, and what stays behind is refused as the user's.
            _ = self.undo(from);
        }
        merged
    }

    fn git(&self) -> Git {
        Git::at(self.checkout).with(Command::uninterrupted)
    }

    /// The lines of `git status` for the paths that the move changes.
    fn dirty(&self, from: &CommitId) -> Result<Vec<String>> {
        let diff = ["diff-tree", "-r", "-z", "--name-only", "--no-renames"];
        let changed = self.git().args(diff).arg(from).arg(self.to).bytes()?;
        let changed: BTreeSet<_> = fields(&changed).collect();
        let lines = self.git().status(["--untracked-files=all", "--ignore-submodules"])?;
        Ok(lines.into_iter().filter(|line| changed.contains(&line[3..])).collect())
    }

    fn undo(&self, from: &CommitId) -> Result<()> {
        if self.git().args(["rev-parse", "HEAD"]).parse::<CommitId>()? != *from {
            return Ok(());
        }
        let dirty = self.dirty(from)?;
        if dirty.iter().any(|line| !line.starts_with([' ', '?'])) {
            // The index was written, so git can go back by itself, and spares any edit.
            return self.git().args(["read-tree", "-m", "-u"]).arg(self.to).arg(from).run();
        }
        let mut tracked = String::new();
        for line in dirty.iter().filter(|line| self.is_gits_writing(&line[3..])) {
            let path = self.checkout.join(&line[3..]);
            files::optional(fs::remove_file(&path)).at("remove", &path)?;
            if !line.starts_with('?') {
                tracked += &format!("{}\0", &line[3..]);
            }
        }
        // This writes no index, for which there may be no room.
        let restore = ["checkout-index", "--force", "-z", "--stdin"];
        self.git().with(|git| git.stdin_bytes(tracked)).args(restore).run()
    }

    /// Whether the file is missing, or a start of the new version. An editor may have saved meanwhile.
    fn is_gits_writing(&self, name: &str) -> bool {
        let path = self.checkout.join(name);
        let link = fs::read_link(&path).map(|target| target.into_os_string().into_vec());
        let Ok(found) = files::optional(link.or_else(|_| fs::read(&path))) else { return false };
        let new = self.git().args(["cat-file", "--filters", &format!("{}:{name}", self.to)]);
        new.bytes().unwrap_or_default().starts_with(&found.unwrap_or_default())
    }
}
