//! The local branches, in one call of git.

use std::path::PathBuf;

use bstr::ByteSlice;
use git_gate_core::Result;
use git_gate_core::id::{BranchName, CommitId};
use jiff::Timestamp;

use crate::Repo;

#[derive(Clone, Debug)]
pub struct LocalBranch {
    pub name: BranchName,
    pub tip: CommitId,
    /// Where it is checked out.
    pub worktree: Option<PathBuf>,
}

impl Repo {
    pub fn local_branches(&self) -> Result<Vec<LocalBranch>> {
        let format = "--format=%(refname:lstrip=2)%00%(objectname)%00%(worktreepath)%00";
        let listed = self.git().args(["for-each-ref", format, "refs/heads"]).bytes()?;
        let branch = |line: &[u8]| {
            let mut fields = line.split_str(b"\0");
            Some(LocalBranch {
                name: fields.next()?.to_str().ok()?.parse().ok()?,
                tip: fields.next()?.to_str().ok()?.parse().ok()?,
                worktree: fields
                    .next()
                    .filter(|it| !it.is_empty())
                    .map(|it| it.to_path_lossy().into()),
            })
        };
        Ok(listed.split_str(b"\0\n").filter_map(branch).collect())
    }

    pub fn commit_time(&self, commit: &CommitId) -> Result<Option<Timestamp>> {
        let git = self.git().args(["rev-list", "-1", "--no-commit-header", "--format=%cI"]);
        Ok(git.arg(commit).text()?.parse().ok())
    }
}
