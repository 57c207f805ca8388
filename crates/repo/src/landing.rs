//! Writes the commits by which a change lands. Nothing here moves a ref.

mod message;
mod own_commits;
mod rebase;
mod recommit;

use git_gate_core::id::{BranchName, CommitId, TreeId};
use git_gate_core::policy::MergeMethod;
use git_gate_core::{Code, Refusal, Result};

pub use self::message::{
    REPAIR_TRAILER, REVIEWED_HEAD, SKIPPED_GATE, is_repair, without_skipping_ci,
};
use self::own_commits::Author;
use crate::Repo;
pub use crate::hook::MessageSource;
use crate::resolve::Resolver;

/// One change, to be put on top of one commit.
#[derive(Clone, Debug)]
pub struct NewCommits {
    pub method: MergeMethod,
    pub branch: BranchName,
    pub base: BranchName,
    /// The reviewed head.
    pub head: CommitId,
    /// The change's own commits are those that none of these has.
    pub since: Vec<CommitId>,
    /// The base's tip, or the last commit that was written for an earlier change.
    pub parent: CommitId,
    /// The tree of the last new commit, whatever the method.
    pub tree: TreeId,
    /// For the conflicts of a rebase.
    pub resolver: Resolver,
    /// The user's message for a merge or a squash.
    pub message: Option<String>,
    /// One line for each gate that a person skipped.
    pub skipped: Vec<String>,
}

impl NewCommits {
    /// The method that will be used: a rebase that cannot give `tree` becomes a squash.
    pub fn possible_method(&self, repo: &Repo) -> Result<MergeMethod> {
        // A rebase keeps its messages, so it could not say that a gate was skipped.
        let is_impossible = self.method == MergeMethod::Rebase
            && (!self.skipped.is_empty() || rebase::plan(repo, self)?.is_none());
        Ok(if is_impossible { MergeMethod::Squash } else { self.method })
    }

    /// The message of a merge or a squash, before any hook has seen it.
    pub fn full_message(&self, repo: &Repo) -> Result<String> {
        message::compose(repo, self, &own_commits::list(repo, self)?)
    }

    /// Writes the commit or commits, and gives the new tip.
    pub fn write(&self, repo: &Repo) -> Result<CommitId> {
        let tip = self.write_unchecked(repo)?;
        self.check_signature(repo, &tip).map(|()| tip)
    }

    /// `git merge` would accept a signed head, or a fast-forward to a signed `tip`.
    fn check_signature(&self, repo: &Repo, tip: &CommitId) -> Result<()> {
        let setting = repo.git().args(["config", "--type=bool", "merge.verifySignatures"]);
        let verify = |commit| repo.git().arg("verify-commit").arg(commit).run();
        if setting.answer()?.as_deref() != Some("true")
            || verify(&self.head).or_else(|_| verify(tip)).is_ok()
        {
            return Ok(());
        }
        let head = self.head.short();
        Err(Refusal::new(
            Code::UnsignedCommit,
            format!("merge.verifySignatures is set, and {head} has no valid signature"),
            format!(
                "sign the last commit of {} with `git commit --amend -S`, or unset that option, then run the command again",
                self.branch
            ),
        ))
    }

    fn write_unchecked(&self, repo: &Repo) -> Result<CommitId> {
        if self.method != MergeMethod::Merge && repo.tree_of(&self.parent)? == self.tree {
            return Err(Refusal::new(
                Code::EmptyDiff,
                format!("{} changes nothing against {}", self.branch, self.base),
                format!("if it has landed: git gate close {} --reason REASON", self.branch.word()),
            ));
        }
        if self.method == MergeMethod::Rebase
            && let Some(steps) = rebase::plan(repo, self)?
        {
            return rebase::write(repo, &self.parent, &steps);
        }
        let commits = own_commits::list(repo, self)?;
        let source = match (self.method, &self.message) {
            (MergeMethod::Merge, _) => MessageSource::Merge,
            (_, Some(_)) => MessageSource::Message,
            (_, None) => MessageSource::Squash,
        };
        let message = repo.accepted_message(&message::compose(repo, self, &commits)?, source)?;
        if self.method == MergeMethod::Merge {
            return repo.commit_tree(&self.tree, &[&self.parent, &self.head], &message);
        }
        let author = message::authored(&commits).first().map(|commit| &commit.author);
        commit_as(repo, author, &self.tree, &[&self.parent], &message)
    }
}

/// The user is the committer, and the author too if `author` is `None`.
fn commit_as(
    repo: &Repo,
    author: Option<&Author>,
    tree: &TreeId,
    parents: &[&CommitId],
    message: &str,
) -> Result<CommitId> {
    let git = repo.git().config(["i18n.commitEncoding=UTF-8"]).with(|git| match author {
        Some(Author { name, email, date }) => git
            .env("GIT_AUTHOR_NAME", name)
            .env("GIT_AUTHOR_EMAIL", email)
            .env("GIT_AUTHOR_DATE", format!("@{date}")),
        None => git,
    });
    repo.commit_tree_with(git, tree, parents, message)
}
