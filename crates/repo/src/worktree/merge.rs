//! A merge in one of the gate's worktrees, left for an implementer to finish.

use git_gate_core::Result;
use git_gate_core::id::CommitId;

use super::Worktree;
use crate::files;

impl Worktree {
    /// Merges the tree of `side`, commits nothing, and names `parent` as the commit being merged.
    pub fn start_merge(&self, side: &CommitId, parent: &CommitId) -> Result<()> {
        let git = self.git().config(["rerere.enabled=false", "merge.conflictStyle=diff3"]);
        let options = ["--no-commit", "--no-ff", "--no-autostash", "--no-verify-signatures"];
        let git = git.arg("merge").args(options).arg(side);
        let output = git.output()?;
        if self.merging()?.is_none() {
            git.succeeded(output)?;
        }
        files::write(&self.git_dir.join("MERGE_HEAD"), format!("{parent}\n"))
    }

    /// The commit that is being merged, if a merge is under way.
    pub fn merging(&self) -> Result<Option<CommitId>> {
        let found = self.git().args(["rev-parse", "--quiet", "--verify", "MERGE_HEAD"]).answer()?;
        found.map(|id| id.parse()).transpose()
    }
}
