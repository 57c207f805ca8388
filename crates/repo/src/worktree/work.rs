//! Gives an implementer a merge to finish, and takes what it has left into the user's repository.

use std::fs;
use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_core::id::{CommitId, TreeId};
use walkdir::WalkDir;

use super::Worktree;
use super::borrower::git_in;
use crate::Repo;
use crate::files::{self, At};
use crate::git::Git;
use crate::history::fields;

/// What is in a worktree. The user's repository has all its objects.
pub struct LeftWork {
    pub head: CommitId,
    /// The commit that is being merged, if a merge is under way.
    pub merging: Option<CommitId>,
    /// With all that is not ignored, kept or made by `setup`.
    pub tree: TreeId,
    /// The commits of `head` that were made in the worktree, and not fetched.
    pub made: Vec<CommitId>,
    /// Work in a stash or on another branch, that the user's repository did not have yet.
    pub set_aside: Vec<CommitId>,
    /// The hidden files that `tree` has as they were written anew, without their copies' lines.
    pub overwritten: Vec<PathBuf>,
}

impl LeftWork {
    /// Commits what is not committed, and so finishes a merge.
    pub fn commit(&self, repo: &Repo, message: &str) -> Result<CommitId> {
        if self.merging.is_none() && self.tree == repo.tree_of(&self.head)? {
            return Ok(self.head.clone());
        }
        repo.commit_tree(&self.tree, &self.parents(), message)
    }

    /// For an implementer that was interrupted. A signing key that is locked must not lose its work.
    pub fn commit_to_keep(&self, repo: &Repo) -> Result<CommitId> {
        self.commit(repo, "Keep the edits of an interrupted repair")
            .or_else(|_| repo.scratch_commit(&self.tree, &self.parents()))
    }

    fn parents(&self) -> Vec<&CommitId> {
        [&self.head].into_iter().chain(&self.merging).collect()
    }
}

impl Worktree {
    /// Merges the tree of `side`, commits nothing, and names `parent` as the commit being merged.
    /// The files of `resolved` are taken from its commit.
    pub fn start_merge(
        &self,
        repo: &Repo,
        side: &CommitId,
        parent: &CommitId,
        resolved: (CommitId, Vec<String>),
    ) -> Result<()> {
        let git = self.git().config(["rerere.enabled=false", "merge.conflictStyle=diff3"]);
        let options = ["--no-commit", "--no-ff", "--no-autostash", "--no-verify-signatures"];
        let git = git.arg("merge").args(options).arg(side);
        let output = git.output()?;
        if self.merging()?.is_none() {
            git.succeeded(output)?;
        }
        if let (commit, paths @ [_, ..]) = (resolved.0, resolved.1.as_slice()) {
            let paths = paths.iter().map(|path| format!(":(top,literal){path}"));
            self.git().args(["checkout", "--quiet"]).arg(commit).arg("--").args(paths).run()?;
        }
        files::write(&self.git_dir.join("MERGE_HEAD"), format!("{parent}\n"))?;
        self.share_index(repo)
    }

    pub(super) fn merging(&self) -> Result<Option<CommitId>> {
        let found = self.git().args(["rev-parse", "--quiet", "--verify", "MERGE_HEAD"]).answer()?;
        found.map(|id| id.parse()).transpose()
    }

    /// Shows the files as `git commit` shows them to a hook: staged, on the commit at the start.
    pub(super) fn stage(&self, tip: &CommitId) -> Result<()> {
        self.git().args(["read-tree", "--reset"]).arg(tip).run()?;
        self.git().args(["update-index", "-q", "--refresh"]).output().map(drop)
    }

    /// The gate's git, on a copy of the index that is in `dir`, and that copy.
    pub(super) fn with_copy_of_index(&self, dir: &Path) -> Result<(Git, PathBuf)> {
        let index = self.git_dir.join("gate-work-index");
        files::copy_with_time(&dir.join("index"), &index)?;
        Ok((self.git().with(|git| git.env("GIT_INDEX_FILE", &index)), index))
    }

    pub fn take_work(&self, repo: &Repo, keep: &[String]) -> Result<LeftWork> {
        let (start, (git, index)) = (self.head()?, self.with_copy_of_index(&self.git_dir)?);
        // If a program has removed the repository or started a new one, its files are all there is.
        let own = self.own_git_dir().filter(|dir| dir.join("objects/info/alternates").exists());
        let Some((dir, head)) = own.zip(self.own_commit("HEAD")) else {
            let overwritten = self.bring_back_hidden(&git)?;
            let (merging, tree) = (self.merging()?, self.stage_all(&git, keep)?);
            return Ok(LeftWork {
                head: start,
                merging,
                tree,
                made: Vec::new(),
                set_aside: Vec::new(),
                overwritten,
            });
        };
        files::copy_with_time(&dir.join("index"), &index)?;
        let ids =
            |git: Git| -> Result<Vec<CommitId>> { git.text()?.lines().map(str::parse).collect() };
        let made =
            git_in(&dir).args(["rev-list", "--ignore-missing", "HEAD", "--not", start.as_str()]);
        let others = [
            "for-each-ref",
            "--format=%(objectname)",
            "--no-merged=HEAD",
            "refs/heads",
            "refs/stash",
        ];
        let mut set_aside = ids(git_in(&dir).args(others))?;
        set_aside.retain(|commit| repo.has_commit(commit) == Ok(false));
        // Its objects and its index, under our config.
        let git = git.with(|git| git.env("GIT_OBJECT_DIRECTORY", dir.join("objects")));
        let left = LeftWork {
            head,
            merging: self.own_commit("MERGE_HEAD"),
            overwritten: self.bring_back_hidden(&git)?,
            tree: self.stage_all(&git, keep)?,
            made: ids(made.args(["--remotes", "FETCH_HEAD", "--"]))?,
            set_aside,
        };
        let wanted = left.parents().into_iter().chain(&left.set_aside);
        let wanted: String = wanted.map(|id| format!("{id}\n")).collect();
        let pack = git.with(|git| git.stdin_bytes(format!("{wanted}{}\n^{start}\n", left.tree)));
        let pack =
            pack.args(["pack-objects", "--quiet", "--revs", "--local", "--stdout"]).bytes()?;
        repo.git().with(|git| git.stdin_bytes(pack)).args(["unpack-objects", "-q"]).run()?;

        let ours = repo.lfs_dir();
        let large = WalkDir::new(dir.join("lfs/objects")).into_iter().flatten();
        for file in large.filter(|it| it.file_type().is_file()).map(|it| it.into_path()) {
            let to = ours.join(file.strip_prefix(dir.join("lfs")).unwrap_or(&file));
            if !to.exists() {
                files::replace(&to, fs::read(&file).at("read", &file)?, 0o666)?;
            }
        }
        Ok(left)
    }

    fn stage_all(&self, git: &Git, keep: &[String]) -> Result<TreeId> {
        // Only at the top: `target` must not hide a new file in `src/target`.
        let kept =
            keep.iter().map(|folder| format!("--exclude=/{}", folder.trim_start_matches('/')));
        let excluded = Some(self.path.join(".git/info/exclude")).filter(|file| file.is_file());
        let excluded =
            excluded.iter().flat_map(|file| ["--exclude-from".as_ref(), file.as_os_str()]);
        let listed = super::checkout::unignored(git.clone()).args(excluded).args(kept).bytes()?;
        let mut not_new = self.files_of_setup();
        not_new.extend(self.copied());
        let new = listed.split_inclusive(|byte| *byte == 0);
        let new = new.filter(|path| fields(path).all(|path| !not_new.contains(&path)));
        let new: Vec<u8> = new.flatten().copied().collect();
        let modified = super::checkout::modified(git.clone(), "dirty")?;
        let untouched = modified.iter().filter_map(|entry| self.as_checked_out(entry));
        let left_out = untouched.map(|path| format!(":(exclude,literal){path}\0"));
        git.clone()
            .with(|git| git.stdin_bytes(left_out.collect::<String>()))
            .args(["add", "--update", "--pathspec-from-file=-", "--pathspec-file-nul"])
            .run()?;
        git.clone()
            .with(|git| git.stdin_bytes(new))
            .args(["update-index", "--add", "-z", "--stdin"])
            .run()?;
        git.clone().arg("write-tree").parse()
    }
}
