//! Merges made again to compare with, and trees put together from several commits.

use std::collections::BTreeMap;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, TreeId};

use crate::Repo;
use crate::diff::Diff;
use crate::files::At;
use crate::git::Git;
use crate::history::fields;
use crate::landing::REPAIR_TRAILER;
use crate::resolve::{GitMerge, Texts};

/// A merge as git leaves it before anyone resolves it.
pub struct Remerge {
    /// Only for reading and comparing. Its files hold the conflict markers.
    pub commit: CommitId,
    /// The blobs of each file that conflicts: the ancestor's, ours and theirs. Renames are followed.
    pub conflicts: BTreeMap<String, [Option<String>; 3]>,
}

impl Repo {
    pub fn remerge(&self, ours: &CommitId, theirs: &CommitId) -> Result<Remerge> {
        let merge = GitMerge::of(self.bare_git(), ours, theirs)?;
        let conflicts = merge.conflicts.into_iter().map(|(path, it)| (path, it.blobs())).collect();
        Ok(Remerge { commit: self.scratch_commit(&merge.tree, &[])?, conflicts })
    }

    pub(crate) fn write_blob(&self, contents: Vec<u8>) -> Result<String> {
        self.git()
            .with(|git| git.stdin_bytes(contents))
            .args(["hash-object", "-w", "--stdin"])
            .text()
    }

    /// `entries` is input for `git update-index -z --index-info`.
    pub(crate) fn with_entries(&self, tree: &TreeId, entries: String) -> Result<TreeId> {
        if entries.is_empty() {
            return Ok(tree.clone());
        }
        let scratch = tempfile::tempdir().at("create", &std::env::temp_dir())?;
        let index = scratch.path().join("index");
        let git = || self.bare_git().own_write().with(|git| git.env("GIT_INDEX_FILE", &index));
        git().arg("read-tree").arg(tree).run()?;
        git()
            .with(|git| git.stdin_bytes(entries))
            .args(["update-index", "-z", "--index-info"])
            .run()?;
        git().arg("write-tree").parse()
    }

    pub fn read_blob(&self, id: &str) -> Result<Vec<u8>> {
        self.git().args(["cat-file", "blob", id]).bytes()
    }

    /// The files that the commits from `old` to `head` change, leaving out merges and `base`'s commits.
    pub fn edited_outside_merges(
        &self,
        old: &CommitId,
        head: &CommitId,
        base: &CommitId,
    ) -> Result<Vec<String>> {
        let commits = self.git().args(["rev-list", "--no-merges"]).arg(head).arg("--not");
        let commits = commits.args([old, base]).bytes()?;
        let options = ["diff-tree", "--stdin", "--no-commit-id", "-r", "-z", "--name-only"];
        Ok(fields(&self.git().with(|git| git.stdin_bytes(commits)).args(options).bytes()?)
            .collect())
    }

    /// Runs away from any checkout, whose attributes could choose a merge driver.
    pub(crate) fn bare_git(&self) -> Git {
        Git::at(self.git_dir()).with(|git| git.args(["--git-dir", "."]))
    }

    /// `tree`, with each of these files as it is in its own commit merged with `base`. Where that
    /// merge conflicts, the file has the lines of both sides.
    pub fn with_files_from(
        &self,
        tree: &TreeId,
        files: &BTreeMap<&str, &CommitId>,
        base: &CommitId,
    ) -> Result<TreeId> {
        let mut by_commit: BTreeMap<_, Vec<_>> = BTreeMap::new();
        files.iter().for_each(|(path, commit)| by_commit.entry(*commit).or_default().push(*path));
        let mut entries = String::new();
        for (commit, paths) in by_commit {
            let merged = self.remerge(commit, base)?;
            let listed =
                self.bare_git().args(["ls-tree", "-r", "-z"]).arg(&merged.commit).bytes()?;
            let listed: Vec<_> = fields(&listed).collect();
            let listed: BTreeMap<_, _> =
                listed.iter().filter_map(|it| it.split_once('\t')).map(|(a, b)| (b, a)).collect();
            // The base may have renamed one, and then the edit is under the new name.
            let is_gone = |path: &&str| !listed.contains_key(path);
            let since = paths.iter().any(is_gone).then(|| self.diff(commit, &merged.commit));
            let since = since.transpose()?;
            let renamed = since.iter().flat_map(Diff::files);
            let renamed =
                renamed.filter(|it| it.renamed_from.is_some_and(|it| paths.contains(&it)));
            for path in paths.iter().copied().chain(renamed.map(|file| file.path)) {
                let sides = merged.conflicts.get(path);
                let both = sides.map(|it| self.union(it)).transpose()?.flatten();
                let entry = match (listed.get(path), both) {
                    // Mode 0 removes the file.
                    (None, _) => format!("0 {}", "0".repeat(tree.as_str().len())),
                    (Some(entry), Some(blob)) => format!("{} {blob}", &entry[..6]),
                    (Some(entry), None) => (*entry).to_owned(),
                };
                entries += &format!("{entry}\t{path}\0");
            }
        }
        self.with_entries(tree, entries)
    }

    /// A new blob with the lines of both sides. `None` if a side lacks the file, or it is binary.
    fn union(&self, blobs: &[Option<String>; 3]) -> Result<Option<String>> {
        let [_, Some(_), Some(_)] = blobs else { return Ok(None) };
        // With --diff3 each side stays whole. Otherwise two new tests would share one closing brace.
        let merged = Texts::of_blobs(self, blobs)?.merge_file(&["--union", "--diff3"])?;
        merged.status.success().then(|| self.write_blob(merged.stdout)).transpose()
    }

    /// The messages of the commits from `base` to `head` that change one of `paths`, oldest first,
    /// without merges.
    pub fn messages_about(
        &self,
        base: &CommitId,
        head: &CommitId,
        paths: &[String],
    ) -> Result<Vec<String>> {
        let options = [
            "rev-list",
            "--reverse",
            "-n50",
            "--no-merges",
            "--no-commit-header",
            "--format=%B%x00",
        ];
        let paths = paths.iter().take(100).map(|path| format!(":(top,literal){path}"));
        let git = self.git().args(options).arg(format!("{base}..{head}")).arg("--").args(paths);
        Ok(fields(&git.bytes()?)
            .map(|it| it.trim().to_owned())
            .filter(|it| !it.is_empty())
            .collect())
    }

    /// The messages of the commits from `base` to `head` along first parents, merges too, but not those
    /// that the gate wrote.
    pub fn own_messages(&self, base: &CommitId, head: &CommitId) -> Result<String> {
        let options = ["rev-list", "--first-parent", "--no-commit-header", "--format=%B"];
        let by_others = ["--invert-grep", "--fixed-strings", "--grep", REPAIR_TRAILER];
        self.git().args(options).args(by_others).arg(format!("{base}..{head}")).text()
    }
}
