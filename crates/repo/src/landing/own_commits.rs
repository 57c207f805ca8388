//! Reads the commits that a change adds.

use std::ffi::OsStr;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, TreeId};

use super::NewCommits;
use crate::Repo;

pub(super) struct Commit {
    pub id: CommitId,
    pub tree: TreeId,
    pub parents: Vec<CommitId>,
    pub author: Author,
    pub message: String,
    /// The last paragraph of the message, if git takes it for trailers.
    pub trailer_block: String,
    /// The trailers in that paragraph, each on one line.
    pub trailers: Vec<String>,
}

pub(super) struct Author {
    pub name: String,
    pub email: String,
    /// Seconds and a time zone.
    pub date: String,
}

/// Parents come before their children.
pub(super) fn list(repo: &Repo, new: &NewCommits) -> Result<Vec<Commit>> {
    only_in(repo, &new.head, new.since.iter().chain([&new.parent]))
}

/// Those that `tip` has and none of `others` has. Each of those is a commit or an option of `rev-list`.
pub(super) fn only_in(
    repo: &Repo,
    tip: &CommitId,
    others: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<Vec<Commit>> {
    const FIELDS: [&str; 9] =
        ["%H", "%T", "%P", "%an", "%ae", "%ad", "%B", "%(trailers)", "%(trailers:only,unfold)"];
    let options = ["--reverse", "--topo-order", "--no-commit-header", "--date=raw"];
    let git = repo.git().arg("rev-list").args(options).arg("--encoding=UTF-8");
    let git = git.arg(format!("--format={}%x00", FIELDS.join("%x00")));
    let listed = git.arg(tip).arg("--not").args(others).text()?;
    let fields: Vec<_> = listed.split('\0').collect();
    let read = |fields: &[&str; 9]| {
        let [id, tree, parents, name, email, date, message, trailer_block, trailers] = *fields;
        Ok(Commit {
            id: id.trim().parse()?,
            tree: tree.parse()?,
            parents: parents.split_whitespace().map(str::parse).collect::<Result<_>>()?,
            author: Author { name: name.into(), email: email.into(), date: date.into() },
            message: message.into(),
            trailer_block: trailer_block.into(),
            trailers: trailers.lines().map(str::to_owned).collect(),
        })
    };
    fields.as_chunks().0.iter().map(read).collect()
}
