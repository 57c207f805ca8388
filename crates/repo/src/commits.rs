//! The commits of a change one by one, and what each of them adds.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use git_gate_core::Result;
use git_gate_core::id::CommitId;

use crate::Repo;
use crate::diff::{Diff, LIMIT};
use crate::history::fields;

pub struct Commit {
    pub id: CommitId,
    pub parents: Vec<CommitId>,
    pub message: String,
}

impl Repo {
    /// The commits that `head` has and none of `others` has, parents first. One of `others` that
    /// this clone lacks is passed over.
    pub fn commits_only_in(&self, head: &CommitId, others: &[&CommitId]) -> Result<Vec<Commit>> {
        let order = ["rev-list", "--reverse", "--topo-order", "--ignore-missing"];
        let git = self.git().args(order).args(["--no-commit-header", "--format=%H %P%n%B%x00"]);
        let listed = git.arg(head).arg("--not").args(others).arg("--").bytes()?;
        let commit = |record: String| {
            let (ids, message) = record.trim_start().split_once('\n')?;
            let mut ids = ids.split_whitespace().flat_map(str::parse);
            Some(Commit { id: ids.next()?, parents: ids.collect(), message: message.to_owned() })
        };
        Ok(fields(&listed).filter_map(commit).collect())
    }

    /// The commits of `head` whose patch is also that of a commit of `base`, as `git cherry` finds them.
    pub fn commits_copied_to(&self, base: &CommitId, head: &CommitId) -> Result<Vec<CommitId>> {
        let git = self.git().args(["rev-list", "--cherry", &format!("{base}...{head}"), "--"]);
        git.text()?.lines().filter_map(|it| it.strip_prefix('=')).map(str::parse).collect()
    }

    /// Those that may add a line for which `is_wanted` holds. One call of git rules out the rest,
    /// however many they are. A merge is never ruled out.
    pub fn commits_adding<'a>(
        &self,
        commits: &'a [Commit],
        is_wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<BTreeSet<&'a CommitId>> {
        let ids: String = commits.iter().map(|commit| format!("{}\n", commit.id)).collect();
        let git = self.git().without_index().with(|git| git.stdin_bytes(ids));
        let git = git.args(["diff-tree", "--stdin", "--always", "--root", "-r", "--unified=0"]);
        let git = git.args(["--text", "--find-renames", "--no-ext-diff", "--no-textconv"]);
        let Some(patches) = git.bytes_limited(LIMIT)? else {
            return Ok(commits.iter().map(|commit| &commit.id).collect());
        };
        let merges = commits.iter().filter(|commit| commit.parents.len() > 1);
        let mut found: BTreeSet<_> = merges.map(|commit| &commit.id).collect();
        let (mut rest, mut current) = (commits.iter().map(|commit| &commit.id).peekable(), None);
        for line in patches.split_str(b"\n") {
            current = rest.next_if(|id| id.as_str().as_bytes() == line).or(current);
            found.extend(current.filter(|_| line.strip_prefix(b"+").is_some_and(&is_wanted)));
        }
        Ok(found)
    }

    /// Its diff against each parent, the last parent first. A root commit has one, against nothing.
    pub fn diffs_of(&self, commit: &Commit) -> impl Iterator<Item = Result<Diff>> {
        let empty_tree = || self.git().args(["hash-object", "-t", "tree", "/dev/null"]).parse();
        let parents = commit.parents.iter().rev().cloned().map(Ok);
        let parents = parents.chain(commit.parents.is_empty().then(empty_tree));
        parents.map(|parent| self.diff(&parent?, &commit.id))
    }
}
