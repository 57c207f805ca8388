//! Questions about commits, and merges that touch no checkout.

mod answers;
mod branches;

use bstr::ByteSlice;
use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::{Refusal, Result};

pub use self::branches::LocalBranch;
use crate::Repo;
use crate::git::Git;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergedTree {
    Clean(TreeId),
    /// The files that conflict.
    Conflicts(Vec<String>),
}

impl MergedTree {
    pub fn conflicts(&self) -> &[String] {
        match self {
            Self::Clean(_) => &[],
            Self::Conflicts(files) => files,
        }
    }

    pub fn clean(&self) -> Option<&TreeId> {
        match self {
            Self::Clean(tree) => Some(tree),
            Self::Conflicts(_) => None,
        }
    }
}

impl Repo {
    /// `None` if the histories are unrelated.
    pub fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>> {
        self.ask_history(&["merge-base", a.as_str(), b.as_str()])?.map(|id| id.parse()).transpose()
    }

    /// A commit that this clone does not have is nothing's ancestor.
    pub fn contains(&self, tip: &CommitId, ancestor: &CommitId) -> Result<bool> {
        if ancestor == tip {
            return Ok(true);
        }
        match self.ask_history(&["merge-base", "--is-ancestor", ancestor.as_str(), tip.as_str()]) {
            Err(_) if !self.has_commit(ancestor)? => Ok(false),
            answer => Ok(answer?.is_some()),
        }
    }

    /// Whether the ref contains the commit, or did at some time that its reflog remembers.
    pub fn ever_contained(&self, name: &str, commit: &CommitId) -> Result<bool> {
        if self.resolve(name)?.is_none() {
            return Ok(false);
        }
        let fork_point =
            self.git().args(["merge-base", "--fork-point", name]).arg(commit).answer()?;
        Ok(fork_point.as_deref() == Some(commit.as_str()))
    }

    pub fn has_tracked_changes(&self) -> Result<bool> {
        self.has_tracked_changes_in(self.top())
    }

    pub fn has_tracked_changes_in(&self, checkout: &std::path::Path) -> Result<bool> {
        let options = ["--untracked-files=no", "--ignore-submodules=dirty"];
        Ok(!crate::git::Git::at(checkout).status(options)?.is_empty())
    }

    pub fn subject(&self, commit: &CommitId) -> Result<String> {
        let args = ["rev-list", "-1", "--no-commit-header", "--format=%s", commit.as_str()];
        self.ask_history(&args).map(Option::unwrap_or_default)
    }

    /// Writes a commit's `folder` under `dir`, with no filter applied.
    pub fn export(&self, commit: &CommitId, folder: &str, dir: &std::path::Path) -> Result<()> {
        use std::os::unix::fs::{PermissionsExt, symlink};

        use crate::files::{self, At};

        let list = self.git().args(["ls-tree", "--full-tree", "-r", "-z"]).arg(commit).arg(folder);
        for entry in fields(&list.bytes()?) {
            let Some((mode, name)) = entry.split_once('\t') else { continue };
            let Some(contents) = self.read_file(commit, name)? else { continue };
            let path = dir.join(name);
            files::create_parent(&path)?;
            if mode.starts_with("120000") {
                symlink(contents.to_os_str_lossy(), &path).at("link", &path)?;
            } else {
                files::write(&path, contents)?;
                let mode = if mode.starts_with("100755") { 0o755 } else { 0o644 };
                std::fs::set_permissions(&path, PermissionsExt::from_mode(mode))
                    .at("write", &path)?;
            }
        }
        Ok(())
    }

    pub fn has_commit(&self, commit: &CommitId) -> Result<bool> {
        Ok(self.find_commit(commit.as_str())?.is_some())
    }

    pub fn has_tree(&self, tree: &TreeId) -> Result<bool> {
        Ok(self.git().args(["cat-file", "-e", tree.as_str()]).answer()?.is_some())
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        let ask_git = || self.git().args(["rev-parse", &format!("{commit}^{{tree}}")]).text();
        self.tree_in_process(commit.as_str()).map_or_else(ask_git, Ok)?.parse()
    }

    /// What `tip` adds to `base` along first parents, newest first.
    pub fn first_parents(&self, base: &CommitId, tip: &CommitId) -> Result<Vec<CommitId>> {
        let listed = self.git().args(["rev-list", "--first-parent", &format!("{base}..{tip}")]);
        listed.text()?.lines().map(str::parse).collect()
    }

    /// Each path that a commit changes, once for each commit that `tip` adds to `base` along first parents.
    pub fn paths_changed_since(&self, base: &CommitId, tip: &CommitId) -> Result<Vec<String>> {
        let options =
            ["--first-parent", "--diff-merges=first-parent", "--name-only", "--no-renames", "-z"];
        let git = self.git().arg("log").args(options).args(["--format=", "--no-show-signature"]);
        Ok(fields(&git.arg(format!("{base}..{tip}")).arg("--").bytes()?).collect())
    }

    pub fn has_path(&self, tree: &TreeId, path: &str) -> Result<bool> {
        let object = format!("{tree}:{}", path.trim_start_matches("./"));
        Ok(self.git().args(["rev-parse", "--quiet", "--verify", &object]).answer()?.is_some())
    }

    pub fn merge_tree(&self, ours: &CommitId, theirs: &CommitId) -> Result<MergedTree> {
        let options = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];
        let git = self.bare_git().args(options).args([ours, theirs]);
        let output = git.output()?;
        if output.status.code() == Some(1) && !output.stdout.is_empty() {
            return Ok(MergedTree::Conflicts(fields(&output.stdout).skip(1).collect()));
        }
        fields(&git.succeeded(output)?).next().unwrap_or_default().parse().map(MergedTree::Clean)
    }

    /// A commit by the user, signed if theirs are.
    pub fn commit_tree(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        self.commit_tree_with(self.git(), tree, parents, message)
    }

    pub(crate) fn commit_tree_with(
        &self,
        git: Git,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let signs = self.git().args(["config", "--type=bool", "commit.gpgSign"]).answer()?;
        let git = commit_tree(git, tree, parents, message);
        git.args((signs.as_deref() == Some("true")).then_some("-S")).parse().map_err(
            |refusal: Refusal| {
                refusal.with_hint(
                    "check that `git commit` works here: user.name, user.email and any signing key",
                )
            },
        )
    }

    /// A commit that is only for checking out, and needs no identity.
    pub fn scratch_commit(&self, tree: &TreeId, parents: &[&CommitId]) -> Result<CommitId> {
        let git = self.git_as_the_gate();
        commit_tree(git, tree, parents, "The tree that would land").parse()
    }

    /// For a commit that never lands, and so needs no identity of the user's.
    pub(crate) fn git_as_the_gate(&self) -> Git {
        self.git().config(["user.name=git-gate", "user.email=git-gate@localhost"])
    }

    /// A commit with the tree of `commit` whose first parent is `base`, as CI tests a pull request.
    /// The same two give the same one, so that `setup` need not run again for it.
    pub fn on_top_of(&self, base: &CommitId, commit: &CommitId) -> Result<CommitId> {
        let list = self.git().args(["rev-list", "--no-walk", "--timestamp", "--parents"]);
        let listed = list.arg(commit).arg("--").text()?;
        let words: Vec<_> = listed.split(' ').collect();
        if commit == base || words.get(2) == Some(&base.as_str()) {
            return Ok(commit.clone());
        }
        let tree = self.tree_of(commit)?;
        self.scratch_commit_at(words[0], &tree, &[base, commit], "The tree that would land")
    }

    /// `time` is in seconds since 1970.
    pub(crate) fn scratch_commit_at(
        &self,
        time: &str,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let (git, date) = (self.git_as_the_gate(), format!("@{time} +0000"));
        let git =
            git.with(|git| git.env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date));
        commit_tree(git, tree, parents, message).parse()
    }

    /// The messages of the commits that `head` adds to `others`, oldest first, without merges.
    pub fn messages(&self, others: &[&CommitId], head: &CommitId) -> Result<Vec<String>> {
        let options =
            ["rev-list", "--reverse", "--no-merges", "--no-commit-header", "--format=%B%x00"];
        let listed = self.git().args(options).arg(head).arg("--not").args(others).bytes()?;
        Ok(fields(&listed)
            .map(|message| message.trim().to_owned())
            .filter(|it| !it.is_empty())
            .collect())
    }

    /// The paths in a commit, under `folder` if it is not empty.
    pub fn paths_in(
        &self,
        commit: &CommitId,
        folder: &str,
        recursive: bool,
    ) -> Result<Vec<String>> {
        let git = self.git().args(["ls-tree", "--full-tree", "--name-only", "-z"]);
        let git = git
            .args(recursive.then_some("-r"))
            .arg(commit)
            .args((!folder.is_empty()).then_some(folder));
        Ok(fields(&git.bytes()?).collect())
    }
}

fn commit_tree(git: Git, tree: &TreeId, parents: &[&CommitId], message: &str) -> Git {
    let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
    git.with(|git| git.stdin_bytes(message)).arg("commit-tree").arg(tree).args(parents)
}

/// The non-empty fields of NUL-separated output.
pub(crate) fn fields(bytes: &[u8]) -> impl Iterator<Item = String> {
    bytes
        .split_str(b"\0")
        .filter(|field| !field.is_empty())
        .map(|field| field.to_str_lossy().into_owned())
}
