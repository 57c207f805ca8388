//! Finds edits of a branch that git's merge would drop, since they undo earlier ones that the base has.

use git_gate_core::Result;
use git_gate_core::id::CommitId;
use git_gate_core::patches;

use super::{KnownMerge, Own, Search, Unclear};

impl Search<'_> {
    /// `left` are the commits that have yet to land, and `start` is their merge base.
    pub(super) fn taken_back(&self, left: &[&Own], start: &CommitId) -> Result<Option<Unclear>> {
        if left.len() < 2 || start == self.base {
            return Ok(None);
        }
        let up_to = |commit: &CommitId| self.repo.patch_by_old_names(start, commit, &self.files);
        let (head, base) = (up_to(self.head)?, up_to(self.base)?);
        let own_patches = Vec::from_iter(left.iter().map(|it| &it.patch));
        for own in patches::may_be_taken_back(&own_patches, &head).into_iter().map(|it| left[it]) {
            if base.is_empty() || own.id == *self.head {
                continue;
            }
            let version = patches::written_by(&own.patch, up_to(&own.id)?);
            let theirs = patches::at_abandoned_places(&version, &head, &base);
            let mut found = patches::taken_back(&version, &head, &theirs);
            if found.is_none() && !theirs.is_empty() {
                // Another branch may have rewritten that commit's lines, and then landed.
                for tip in self.other_branches_with(&own.id)? {
                    found = found.or(patches::taken_back(&up_to(&tip)?, &head, &theirs));
                }
            }
            if let Some(hunk) = found {
                return Ok(Some(Unclear::TakenBack { file: hunk.file.clone() }));
            }
        }
        Ok(None)
    }

    /// Their tips. One that has the base has the base's lines from there, and is left out.
    fn other_branches_with(&self, commit: &CommitId) -> Result<Vec<CommitId>> {
        let git = self.repo.git().args(["for-each-ref", "--format=%(objectname)"]);
        let git = git.arg("--contains").arg(commit).arg("--no-contains").arg(self.head);
        let git = git.arg("--no-contains").arg(self.base).args(["refs/heads", "refs/remotes"]);
        git.text()?.lines().map(str::parse).collect()
    }

    /// A merge of the base after a squash starts from before the squashed commits, so it drops any
    /// edit that undoes one of them.
    pub(super) fn lost_in_merge(
        &self,
        left: &[&Own],
        known: &[KnownMerge],
    ) -> Result<Option<Unclear>> {
        for merge in left {
            let (ours, theirs) = match &merge.parents[..] {
                [ours, theirs] | [theirs, ours] if self.is_own(ours) && !self.is_own(theirs) => {
                    (ours, theirs)
                }
                _ => continue,
            };
            let files = self.still_lost(ours, theirs, known)?;
            if !files.is_empty() {
                return Ok(Some(Unclear::LostInMerge { files, before: ours.clone() }));
            }
        }
        Ok(None)
    }

    /// The files in which git's merge of the two drops an edit of `ours`, at a place that nobody has
    /// edited since.
    fn still_lost(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
        known: &[KnownMerge],
    ) -> Result<Vec<String>> {
        let repo = self.repo;
        let known = known.iter().filter(|it| repo.contains(theirs, &it.commit) == Ok(true));
        let base = repo.landed(theirs, ours, &Vec::from_iter(known.cloned()))?.base;
        let Some(start) = repo.merge_base(&base, ours)?.filter(|_| base != *theirs) else {
            return Ok(Vec::new());
        };
        let (plain, right) = (repo.remerge(ours, theirs)?, repo.remerge(ours, &base)?);
        let on_plain = |commit| repo.scratch_commit(&repo.tree_of(commit)?, &[&plain.commit]);
        let restored = repo.remerge(&on_plain(self.head)?, &on_plain(&right.commit)?)?;
        let edited = repo.paths_on((&start, ours), theirs)?;
        let mut files = repo.paths_between(&repo.tree_of(&restored.commit)?, self.head)?;
        files.retain(|it| {
            edited.contains(it)
                && !plain.conflicts.contains_key(it)
                && !restored.conflicts.contains_key(it)
        });
        Ok(files)
    }
}
