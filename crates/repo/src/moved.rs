//! Finds where a file, or a line, has gone.

use std::collections::BTreeMap;

use git_gate_core::Result;
use git_gate_core::id::CommitId;

use crate::Repo;
use crate::history::fields;

/// A file that is renamed back and forth must not be followed for ever.
const MOST_RENAMES: usize = 10;

impl Repo {
    /// The name at `tip` of a file that an earlier commit had. `None` if it was deleted.
    pub fn follow_renames(&self, tip: &CommitId, path: &str) -> Result<Option<String>> {
        let mut path = path.to_owned();
        for _ in 0..MOST_RENAMES {
            if self.read_file(tip, &path)?.is_some() {
                return Ok(Some(path));
            }
            let Some(commit) = self.last_to_change(tip, &[&path])? else { break };
            let Some(new) = self.renames(&format!("{commit}^"), &commit)?.remove(&path) else {
                break;
            };
            path = new;
        }
        Ok(None)
    }

    /// The new name of each file that is renamed between the two.
    pub fn renames(&self, from: &str, to: &CommitId) -> Result<BTreeMap<String, String>> {
        let git = self.git().args(["diff-tree", "-r", "-z", "-M", "--diff-filter=R"]);
        let listed = git.args(["--name-status", from, to.as_str()]).bytes()?;
        let listed = Vec::from_iter(fields(&listed));
        Ok(listed.as_chunks().0.iter().map(|[_, old, new]| (old.clone(), new.clone())).collect())
    }

    /// The files of `commit` that hold this text.
    pub fn files_with(&self, commit: &CommitId, text: &str) -> Result<Vec<String>> {
        let git = self.git().args(["grep", "--no-color", "--full-name", "-IlzF", "-e", text]);
        let found = git.args([commit.as_str(), "--", ":/"]).answer()?.unwrap_or_default();
        Ok(fields(found.as_bytes()).filter_map(|it| Some(it.split_once(':')?.1.into())).collect())
    }
}
