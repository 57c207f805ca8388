//! Merges made again to compare with, and trees put together from several commits.

use std::collections::BTreeMap;
use std::path::Path;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, TreeId};

use crate::Repo;
use crate::diff::Diff;
use crate::files::{self, At};
use crate::git::Git;
use crate::history::fields;
use crate::landing::REPAIR_TRAILER;

/// A merge as git leaves it before anyone resolves it.
pub struct Remerge {
    /// Only for reading and comparing. Its files hold the conflict markers.
    pub commit: CommitId,
    /// The blobs of each file that conflicts: the ancestor's, ours and theirs. Renames are followed.
    pub conflicts: BTreeMap<String, [Option<String>; 3]>,
}

impl Repo {
    pub fn remerge(&self, ours: &CommitId, theirs: &CommitId) -> Result<Remerge> {
        if self.known_to_contain(ours, theirs) == Some(true) {
            return Ok(Remerge { commit: ours.clone(), conflicts: BTreeMap::new() });
        }
        let git = self.bare_git().config(["merge.conflictStyle=merge"]);
        let git =
            git.args(["merge-tree", "--write-tree", "--no-messages", "-z"]).args([ours, theirs]);
        let output = git.output()?;
        let has_conflicts = output.status.code() == Some(1) && !output.stdout.is_empty();
        let printed = if has_conflicts { output.stdout } else { git.succeeded(output)? };
        let mut fields = fields(&printed);
        let commit = self.scratch_commit(&fields.next().unwrap_or_default().parse()?, &[])?;
        let mut conflicts = BTreeMap::<_, [_; 3]>::new();
        for field in fields {
            let (entry, path) = field.split_once('\t').unwrap_or_default();
            let [mode, blob, stage] = entry.split(' ').collect::<Vec<_>>()[..] else { continue };
            let Some(at) = ["1", "2", "3"].iter().position(|it| *it == stage) else { continue };
            // A submodule's entry is no blob.
            let blob = (mode != "160000").then(|| blob.to_owned());
            conflicts.entry(path.to_owned()).or_default()[at] = blob;
        }
        Ok(Remerge { commit, conflicts })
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
        let scratch = tempfile::tempdir().at("create", &std::env::temp_dir())?;
        let index = scratch.path().join("index");
        let git = || self.bare_git().with(|git| git.env("GIT_INDEX_FILE", &index));
        git().arg("read-tree").arg(tree).run()?;
        for (commit, paths) in by_commit {
            let merged = self.remerge(commit, base)?;
            let listed = git().args(["ls-tree", "-r", "-z"]).arg(&merged.commit).bytes()?;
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
            let mut entries = String::new();
            for path in paths.iter().copied().chain(renamed.map(|file| file.path)) {
                let sides = merged.conflicts.get(path);
                let both = sides.map(|it| self.union(it, scratch.path())).transpose()?.flatten();
                let entry = match (listed.get(path), both) {
                    // Mode 0 removes the file.
                    (None, _) => format!("0 {}", "0".repeat(tree.as_str().len())),
                    (Some(entry), Some(blob)) => format!("{} {blob}", &entry[..6]),
                    (Some(entry), None) => (*entry).to_owned(),
                };
                entries += &format!("{entry}\t{path}\0");
            }
            let update = ["update-index", "-z", "--index-info"];
            git().with(|git| git.stdin_bytes(entries)).args(update).run()?;
        }
        git().arg("write-tree").parse()
    }

    /// A new blob with the lines of both sides. `None` if a side lacks the file, or it is binary.
    fn union(&self, blobs: &[Option<String>; 3], scratch: &Path) -> Result<Option<String>> {
        let [ancestor, ours @ Some(_), theirs @ Some(_)] = blobs else { return Ok(None) };
        let names = ["ours", "ancestor", "theirs"];
        for (name, blob) in names.iter().zip([ours, ancestor, theirs]) {
            let text = blob.as_ref().map(|id| self.read_blob(id)).transpose()?;
            files::write(&scratch.join(name), text.unwrap_or_default())?;
        }
        // With --diff3 each side stays whole. Otherwise two new tests would share one closing brace.
        let options = ["merge-file", "--stdout", "--union", "--diff3"];
        let merged = Git::at(scratch).args(options).args(names).output()?;
        let store = self.git().with(|git| git.stdin_bytes(merged.stdout));
        merged
            .status
            .success()
            .then(|| store.args(["hash-object", "-w", "--stdin"]).text())
            .transpose()
    }

    /// The messages of the commits from `base` to `head` that change one of `paths`, oldest first.
    pub fn messages_about(
        &self,
        base: &CommitId,
        head: &CommitId,
        paths: &[String],
    ) -> Result<Vec<String>> {
        let options = ["rev-list", "--reverse", "-n50", "--no-commit-header", "--format=%B%x00"];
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
