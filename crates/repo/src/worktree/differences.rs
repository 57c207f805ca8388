//! The quick reset: where nothing has changed since the last one, only what differs is written.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git_gate_core::Result;
use git_gate_core::id::CommitId;

use super::Worktree;
use super::mark::Mark;

/// Git matches each named file against the whole index, so naming many is slow.
const FEW_FILES: usize = 20;

impl Worktree {
    /// Brings the files and the index from the mark's commit to another. `false` if anything else
    /// has changed since the mark: some files may have been written, and a full reset must follow.
    pub(super) fn write_differences(&self, mark: &Mark, to: &CommitId) -> Result<bool> {
        let options = ["diff-tree", "-r", "-z", "--name-status", "--ignore-submodules=none"];
        let listed = self.git().without_index().args(options).args([&mark.head, to]).bytes()?;
        let listed: Vec<_> = listed.split(|byte| *byte == 0).collect();
        let changes = listed.as_chunks().0;
        let has_attributes = changes.iter().any(|[_, path]| path.ends_with(b".gitattributes"));
        let is_plain = |[status, _]: &[&[u8]; 2]| matches!(*status, b"A" | b"M");
        if (1..=FEW_FILES).contains(&changes.len())
            && changes.iter().all(is_plain)
            && !has_attributes
        {
            let paths: Vec<_> = changes.iter().map(|[_, path]| *path).collect();
            return self.write_few(mark, to, &paths);
        }
        if !mark.all_older(vec![self.path.clone()]) {
            return Ok(false);
        }
        if has_attributes {
            self.remove_tracked_files()?;
            self.git().args(["read-tree", "--reset", "-u"]).arg(to).run()?;
        } else if !changes.is_empty() {
            self.git().args(["read-tree", "-m", "-u"]).args([&mark.head, to]).run()?;
        }
        Ok(true)
    }

    /// Checks the folders that lead to these files first, and the others while git writes. If git
    /// writes in one of the others, the check fails and a full reset follows.
    fn write_few(&self, mark: &Mark, to: &CommitId, paths: &[&[u8]]) -> Result<bool> {
        let files: Vec<_> = paths.iter().map(|it| self.path.join(OsStr::from_bytes(it))).collect();
        let leads_to_one = |folder: &Path| files.iter().any(|file| file.starts_with(folder));
        let Some(others) = mark.check(vec![self.path.clone()], leads_to_one) else {
            return Ok(false);
        };
        let named: Vec<_> = paths.iter().flat_map(|path| [b":(literal)", *path, b"\0"]).collect();
        // This reads only the trees that lead to these files, and `read-tree` reads them all.
        // Preloading would start twenty threads to look at a few files.
        let checkout = (self.git().config(["core.preloadIndex=false"]))
            .with(|git| git.stdin_bytes(named.concat()))
            .args(["checkout", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"])
            .arg(to);
        std::thread::scope(|scope| {
            let check = scope.spawn(|| mark.all_older(others));
            checkout.run().map(|()| check.join().unwrap_or(false))
        })
    }
}
