//! Finds landed work that the base has since undone.

use std::collections::BTreeSet;

use git_gate_core::Result;
use git_gate_core::id::CommitId;
use git_gate_core::patches::{self, Patch};

use super::{KnownMerge, Owner, Search, Unclear};
use crate::Repo;
use crate::history::{MergedTree, fields};

impl Repo {
    /// Whether `base` has undone all the work from `start` to the head of `merge`.
    pub fn has_undone(
        &self,
        base: &CommitId,
        start: &CommitId,
        merge: &KnownMerge,
    ) -> Result<bool> {
        Ok(self.is_gone_from_its_files(base, start, merge)?
            && !self.has_moved(base, start, merge)?)
    }

    /// Whether the commits that removed the work's lines put them into other files, which have kept them.
    fn has_moved(&self, base: &CommitId, start: &CommitId, merge: &KnownMerge) -> Result<bool> {
        let work = self.patch(start, &merge.head)?;
        let own: BTreeSet<_> = work.iter().map(|it| it.file.clone()).collect();
        let mut files = own.clone();
        loop {
            let (count, (commits, since)) =
                (files.len(), self.patches(base, &[&merge.commit], &files)?);
            for (commit, _) in commits.iter().zip(&since).filter(|it| patches::removes(it.1, &work))
            {
                for parent in self.parents(commit)? {
                    files.extend(patches::receiving(&self.patch(&parent, commit)?, &work));
                }
            }
            if files.len() == count {
                return Ok(files != own && !patches::is_undone(&work, &[], &since));
            }
        }
    }

    fn is_gone_from_its_files(
        &self,
        base: &CommitId,
        start: &CommitId,
        merge: &KnownMerge,
    ) -> Result<bool> {
        let (head, tree) = (&merge.head, self.tree_of(base)?);
        if self.apply_onto(base, start, head)?.clean() == Some(&tree) {
            return Ok(false);
        }
        // Git's merge follows a renamed file, and sees a line that was only moved.
        let undoing = self.scratch_commit(&self.tree_of(start)?, &[head])?;
        let still_there = match self.apply_onto(base, head, &undoing)? {
            MergedTree::Clean(undone) if undone == tree => return Ok(true),
            MergedTree::Clean(undone) => self.paths_between(&undone, base)?,
            MergedTree::Conflicts(files) => files,
        };
        // The base has changed more than that since, so only its commits can tell.
        let work = self.patch(start, head)?;
        let files: BTreeSet<_> = work.iter().map(|it| it.file.clone()).collect();
        if !patches::is_undone(&work, &[], &self.patches(base, &[&merge.commit], &files)?.1) {
            return Ok(false);
        }
        // In those, a renamed file looks deleted. To git's merge, any new file like it looks renamed.
        Ok(still_there.iter().all(|it| files.contains(it))
            || !self.renamed_since(&merge.commit, base)?.iter().any(|it| files.contains(it)))
    }

    /// Both names of each file that a commit has renamed.
    fn renamed_since(&self, commit: &CommitId, tip: &CommitId) -> Result<Vec<String>> {
        let git =
            self.git().args(["log", "--first-parent", "--diff-merges=first-parent", "-M", "-z"]);
        let git =
            git.args(["--diff-filter=R", "--name-status", "--format=", "--no-show-signature"]);
        let listed =
            Vec::from_iter(fields(&git.arg(format!("{commit}..{tip}")).arg("--").bytes()?));
        Ok(listed.chunks(3).flat_map(|it| it[1..].to_vec()).collect())
    }
}

impl Search<'_> {
    /// The branch's last landings are a part of the change again if the base has undone them whole.
    /// Where it has undone only some commits, or another branch's, a person must decide.
    pub(super) fn drop_reverted(&mut self) -> Result<Option<Unclear>> {
        while let Some(last) = self.found.last().filter(|it| it.owner != Owner::Parent) {
            if !self.is_reverted(last)? {
                break;
            } else if last.owner == Owner::Other {
                let last = last.head.clone();
                return Ok(Some(Unclear::Reverted { commit: last.clone(), last }));
            }
            self.found.pop();
        }
        self.reverted_commit()
    }

    /// `last` is the last that was found.
    fn is_reverted(&self, last: &KnownMerge) -> Result<bool> {
        let (repo, base) = (self.repo, self.with_history(self.base, self.found.len() - 1)?);
        let Some(start) = repo.merge_base(&base, &last.head)? else { return Ok(false) };
        let is_there =
            repo.merge_tree(&base, &last.head)?.clean() == Some(&repo.tree_of(self.base)?);
        Ok(!is_there && repo.has_undone(self.base, &start, last)?)
    }

    fn reverted_commit(&self) -> Result<Option<Unclear>> {
        let Some(last) = self.found.last() else { return Ok(None) };
        let heads = Vec::from_iter(self.found.iter().map(|it| it.head.clone()));
        let mut commits = Vec::new();
        for (position, merge) in self.found.iter().enumerate() {
            let own = self.own_in(&merge.head, &heads[..position])?;
            commits.extend(own.into_iter().filter(|it| !it.is_merge()).map(|it| (position, it)));
        }
        let patches = Vec::from_iter(commits.iter().map(|(_, it)| &it.patch));
        for (position, merge) in self.found.iter().enumerate() {
            if merge.owner == Owner::Parent || merge.commit == *self.base {
                continue;
            }
            let since = self.since(&merge.commit)?;
            for (at, (_, own)) in commits.iter().enumerate().filter(|(_, it)| it.0 == position) {
                if patches::is_undone(&own.patch, &patches[at + 1..], &since)
                    // The base may have removed equal lines at another place.
                    && !self.adds_nothing(own, self.base)?
                {
                    let (commit, last) = (own.id.clone(), last.head.clone());
                    return Ok(Some(Unclear::Reverted { commit, last }));
                }
            }
        }
        Ok(None)
    }

    fn since(&self, commit: &CommitId) -> Result<Vec<Patch>> {
        Ok(self.repo.patches(self.base, &[commit], &self.files)?.1)
    }
}
