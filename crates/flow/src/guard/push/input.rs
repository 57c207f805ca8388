//! What git, or a hook manager in its place, says that a push will do.

use std::io::{self, IsTerminal};
use std::path::Path;

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::{Refusal, Result, text};
use git_gate_repo::remote::Remote;
use git_gate_repo::{Repo, environment, files};

use crate::guard::install;

/// The most bytes on standard input.
const LIMIT: u64 = 64 << 20;

/// A change to one branch of the remote.
pub struct Update {
    pub branch: BranchName,
    /// The local branch that is pushed, if it is one. Only for advice.
    pub source: Option<BranchName>,
    /// `None` if the push creates the branch.
    pub from: Option<CommitId>,
    /// `None` if the push deletes the branch.
    pub to: Option<CommitId>,
}

pub fn read(repo: &Repo) -> Result<Vec<Update>> {
    if io::stdin().is_terminal() {
        return Err(missing("git runs this during a push, with the pushed refs on standard input"));
    }
    let bytes = files::read_limited(Path::new("-"), LIMIT)?;
    let input = String::from_utf8_lossy(&bytes);
    if !input.trim().is_empty() {
        let lines = input.lines().filter(|line| !line.is_empty());
        return lines.filter_map(|line| parse(line).transpose()).collect();
    }
    if environment::variable("PRE_COMMIT").is_some() {
        return from_pre_commit(repo).map(Vec::from_iter);
    }
    // Git says nothing when there is nothing to push, and so does a manager that lost the input.
    install::check_input_arrives(repo).map(|()| Vec::new())
}

/// `None` for a ref that is no branch.
fn parse(line: &str) -> Result<Option<Update>> {
    let malformed = || missing(&format!("{:?} is not a line of git's", text::clip(line, 120)));
    // The first is a revision as the user wrote it, which may hold spaces.
    let fields: Vec<_> = line.rsplitn(4, ' ').collect();
    let [from, name, to, source] = fields[..] else { return Err(malformed()) };
    let id = |id: &str| {
        let commit: CommitId = id.parse().map_err(|_| malformed())?;
        Ok(id.contains(|digit| digit != '0').then_some(commit))
    };
    if !name.starts_with("refs/") {
        return Err(malformed());
    }
    update(name, source, id(from)?, id(to)?)
}

fn update(
    name: &str,
    source: &str,
    from: Option<CommitId>,
    to: Option<CommitId>,
) -> Result<Option<Update>> {
    let branch = |name: &str| name.strip_prefix("refs/heads/").map(str::parse).transpose();
    let source = branch(source).ok().flatten();
    Ok(branch(name)?.map(|branch| Update { branch, source, from, to }))
}

/// pre-commit and prek keep the input, and tell of one ref in the environment. They leave out the
/// commits where the whole history is new to the remote.
fn from_pre_commit(repo: &Repo) -> Result<Option<Update>> {
    let variable = |name: &str| environment::variable(&format!("PRE_COMMIT_{name}"));
    let untold = || missing("pre-commit did not say what is being pushed");
    let name = variable("REMOTE_BRANCH").ok_or_else(untold)?;
    let source = variable("LOCAL_BRANCH").unwrap_or_default();
    let to = match variable("TO_REF") {
        Some(id) => id.parse()?,
        None => repo.find_commit(&source)?.ok_or_else(untold)?,
    };
    let from = variable("FROM_REF").map(|id| id.parse()).transpose()?;
    let Some(mut update) = update(&name, &source, from, Some(to))? else { return Ok(None) };
    if update.from.is_none() {
        let remote = Remote(variable("REMOTE_NAME").ok_or_else(untold)?);
        update.from = repo.find_commit(&remote.tracking_ref(&update.branch))?;
    }
    Ok(Some(update))
}

fn missing(cause: &str) -> Refusal {
    Refusal::new(
        "bad-hook-input",
        format!("cannot tell what is being pushed: {cause}"),
        "to try the hook: git push --dry-run\nto check how it is set up: git gate hooks status",
    )
}
