//! Merges a base's upstream into it, where each has commits that the other lacks.

use std::sync::{Mutex, PoisonError};

use git_gate_core::Result;
use git_gate_core::id::CommitId;

use crate::Repo;
use crate::resolve::Resolver;

impl Repo {
    /// A commit for testing on, which is on no branch. The same two give the same one in every
    /// process, so that a green marker can name it. `None` if the merge needs a person.
    pub fn upstream_merge(
        &self,
        local: &CommitId,
        upstream: &CommitId,
    ) -> Result<Option<CommitId>> {
        static LAST: Mutex<Option<([CommitId; 2], Option<CommitId>)>> = Mutex::new(None);
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        let parents = [local.clone(), upstream.clone()];
        if let Some((_, merge)) = last.as_ref().filter(|it| it.0 == parents) {
            return Ok(merge.clone());
        } else if self.merge_base(local, upstream)?.is_none() {
            return Ok(None);
        }
        let (regenerate, test_paths) = Default::default();
        let resolver = Resolver { base_tip: upstream.clone(), regenerate, test_paths };
        let merged = resolver.merge(self, upstream, local)?;
        let tree = merged.finished();
        let merge = tree.map(|tree| {
            let times = self.git().args(["rev-list", "--no-walk", "--timestamp"]).args(&parents);
            let newest_first = times.arg("--").text()?;
            let time = newest_first.split(' ').next().unwrap_or_default();
            self.scratch_commit_at(time, &tree, &[local, upstream], "Merge the upstream branch")
        });
        Ok(last.insert((parents, merge.transpose()?)).1.clone())
    }

    /// Whether `commit` merges a part of `upstream`, and adds nothing of its own.
    pub fn is_merge_of_upstream(&self, commit: &CommitId, upstream: &CommitId) -> Result<bool> {
        let [local, theirs] = &self.parents(commit)?[..] else { return Ok(false) };
        let merge = self.contains(upstream, theirs)?.then(|| self.upstream_merge(local, theirs));
        let tree = merge.transpose()?.flatten().map(|it| self.tree_of(&it)).transpose()?;
        Ok(tree == Some(self.tree_of(commit)?))
    }

    pub fn parents(&self, commit: &CommitId) -> Result<Vec<CommitId>> {
        let listed = self.git().args(["rev-parse", &format!("{commit}^@")]).text()?;
        listed.lines().map(str::parse).collect()
    }
}
