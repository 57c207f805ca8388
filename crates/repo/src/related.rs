//! Compares changes with each other, and with their own earlier heads.

use std::collections::BTreeSet;

use git_gate_core::Result;
use git_gate_core::id::{BranchName, CommitId, TreeId};
use git_gate_core::patches::are_alike;

use crate::Repo;
use crate::history::{MergedTree, fields};

impl Repo {
    /// What `head` adds to `base`, newest first, and the refs under `prefix` that contain any of it.
    pub fn commits_and_refs(
        &self,
        base: &CommitId,
        head: &CommitId,
        prefix: &str,
    ) -> Result<(Vec<CommitId>, Vec<String>)> {
        let listed = self.commits_with_parents(base, head)?;
        let own: BTreeSet<_> = listed.iter().map(|(commit, _)| commit).collect();
        let oldest =
            listed.iter().filter(|(_, parents)| parents.iter().all(|it| !own.contains(it)));
        let oldest: Vec<_> = oldest.map(|(commit, _)| commit.as_str()).collect();
        if oldest.is_empty() {
            return Ok(Default::default());
        }
        let filters = oldest.iter().map(|it| format!("--contains={it}"));
        let git = self.git().args(["for-each-ref", "--format=%(refname)"]).args(filters);
        let refs = git.arg(prefix).text()?.lines().map(str::to_owned).collect();
        Ok((listed.into_iter().map(|(commit, _)| commit).collect(), refs))
    }

    /// What `head` adds to `base`, newest first.
    pub fn commits_with_parents(
        &self,
        base: &CommitId,
        head: &CommitId,
    ) -> Result<Vec<(CommitId, Vec<CommitId>)>> {
        let listed = self.ask_history(&["rev-list", "--parents", &format!("{base}..{head}")])?;
        let commit = |line: &str| {
            let mut ids = line.split(' ').map(str::parse).collect::<Result<Vec<_>>>()?;
            Ok((ids.remove(0), ids))
        };
        listed.unwrap_or_default().lines().map(commit).collect()
    }

    /// The names that the branch had before, as far as its reflog remembers.
    pub fn former_names(&self, branch: &BranchName) -> Result<Vec<BranchName>> {
        let log =
            ["log", "--walk-reflogs", "--ignore-missing", "--no-show-signature", "--format=%gs"];
        let log = self.git().args(log).args([&branch.to_ref(), "--"]).text()?;
        let renames = log.lines().filter_map(|it| it.strip_prefix("Branch: renamed refs/heads/"));
        renames.filter_map(|it| it.split(' ').next()).map(str::parse).collect()
    }

    /// Applies to `onto` what `head` changes since `from`, whatever history they share.
    pub fn apply_onto(
        &self,
        onto: &CommitId,
        from: &CommitId,
        head: &CommitId,
    ) -> Result<MergedTree> {
        self.merge_tree(&self.as_child_of(from, onto)?, head)
    }

    /// Whether `head` has a copy of every commit that `tip` adds to it, as after a rebase. Commits in
    /// a row may have been squashed into one, as a parent change's are when it lands.
    pub fn has_copies_of(&self, head: &CommitId, tip: &CommitId) -> Result<bool> {
        let fork = self.merge_base(head, tip)?;
        let Some(mut from) = fork.filter(|it| it != head) else { return Ok(false) };
        let (commits, patches) = self.patches(head, &[tip], &BTreeSet::new())?;
        let mut unused: Vec<_> = commits.into_iter().zip(patches).collect();
        let message = |commit: &CommitId| {
            let log = self.git().args(["log", "-1", "--no-show-signature", "--format=%B"]);
            log.arg(commit).arg("--").text()
        };
        for own in self.first_parents(head, tip)?.into_iter().rev() {
            let patch = self.patch(&from, &own)?;
            for (position, (copy, its_patch)) in unused.iter().enumerate() {
                // Only a merge tells whether the same lines are at the same places.
                if are_alike(&patch, its_patch)
                    && self.apply_onto(copy, &from, &own)?.clean() == Some(&self.tree_of(copy)?)
                    && (own != *tip || message(copy)? == message(tip)?)
                {
                    unused.remove(position);
                    from = own;
                    break;
                }
            }
        }
        Ok(from == *tip)
    }

    /// The files in which the new head differs from the old one, once that is rebased onto the new
    /// one's merge base. Each is given as its merge base and its head.
    pub fn edited_since(
        &self,
        old: (&CommitId, &CommitId),
        (base, head): (&CommitId, &CommitId),
    ) -> Result<Vec<String>> {
        self.paths_between(&self.rebased_tree(old, base)?, head)
    }

    /// The files that `old`, given as its merge base and its head, changes once it is moved onto
    /// `base`. One that the base has renamed has its new name.
    pub fn paths_on(&self, old: (&CommitId, &CommitId), base: &CommitId) -> Result<Vec<String>> {
        self.paths_between(&self.rebased_tree(old, base)?, base)
    }

    /// The files in which the two differ.
    pub fn paths_between(&self, tree: &TreeId, commit: &CommitId) -> Result<Vec<String>> {
        let options = ["diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none"];
        Ok(fields(&self.git().without_index().args(options).arg(tree).arg(commit).bytes()?)
            .collect())
    }

    /// The tree of `old`, moved from its merge base onto `base`. It holds the markers of any conflict.
    pub fn rebased_tree(
        &self,
        (old_base, old): (&CommitId, &CommitId),
        base: &CommitId,
    ) -> Result<TreeId> {
        if old_base == base {
            return self.tree_of(old);
        }
        let git = self
            .bare_git()
            .args(["merge-tree", "--write-tree", "-z"])
            .args([&self.as_child_of(old_base, base)?, old]);
        // With conflicts it exits 1.
        let output = git.output()?;
        let printed = if output.stdout.is_empty() { git.succeeded(output)? } else { output.stdout };
        fields(&printed).next().unwrap_or_default().parse()
    }

    /// The newest of `tip`'s first parents that changes any of these paths.
    pub fn last_to_change(&self, tip: &CommitId, paths: &[&str]) -> Result<Option<CommitId>> {
        let git = self.git().args(["rev-list", "-1", "--first-parent", tip.as_str(), "--"]);
        let paths = paths.iter().take(100).map(|path| format!(":(top,literal){path}"));
        Ok(git.args(paths).text()?.parse().ok())
    }

    /// git 2.39 cannot be told a merge's base, so one side is given that parent.
    pub(crate) fn as_child_of(&self, parent: &CommitId, commit: &CommitId) -> Result<CommitId> {
        self.scratch_commit(&self.tree_of(commit)?, &[parent])
    }
}
