//! What git, or a hook manager in its place, says that a push will do.

use std::io::{self, IsTerminal};
use std::path::Path;

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::remote::Remote;
use git_gate_repo::{Repo, environment, files};

use crate::install;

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
        Code::BadHookInput,
        format!("cannot tell what is being pushed: {cause}"),
        "to try the hook: git push --dry-run\nto check how it is set up: git gate hooks status",
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_remote_ref_and_the_commit_are_read_whatever_the_source_is(
            source in "(refs/heads/|[a-z@{} ^:/]){1,12}",
            branch in "[a-zé]{1,8}(/[a-z]{1,8})?",
            to in "1([0-9a-f]{39}|[0-9a-f]{63})",
        ) {
            let line = format!("{source} {to} refs/heads/{branch} {}", "0".repeat(to.len()));
            let update = parse(&line).unwrap().unwrap();
            prop_assert_eq!(update.branch.as_str(), branch);
            prop_assert_eq!((update.from, update.to), (None, to.parse().ok()));
        }

        #[test]
        fn a_line_that_is_cut_short_is_refused(length in 0..102usize) {
            let line = format!("HEAD {0} refs/heads/main {0}", "1".repeat(40));
            prop_assert!(parse(&line[..length]).is_err());
        }
    }
}
