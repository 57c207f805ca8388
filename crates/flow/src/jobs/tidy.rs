//! Removes the local branch and the worktree of a change that has landed.

use std::fmt;
use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::{BranchName, ChangeId};
use git_gate_core::ledger::Ledger;
use git_gate_repo::Deletion;
use schemars::JsonSchema;
use serde::Serialize;

use crate::change::has_landed;
use crate::change::reverted::is_reverted;
use crate::change::updates::has_nothing_beyond;
use crate::report::Report;
use crate::{Project, Request};

/// What became of a landed change's local branch.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Tidied {
    pub branch: BranchName,
    /// The worktree that was removed with it.
    pub worktree: Option<PathBuf>,
    /// Why it was not deleted.
    pub spared: Option<String>,
}

/// For `--delete-branch`. The merge stands whatever happens here, so a fault is only a note.
pub fn delete_branch(request: &Request<'_>, report: &mut Report) {
    if report.ledger.merge.is_some() {
        report.notes.extend(match request.project().and_then(|it| tidy(&it, &report.ledger)) {
            Ok(tidied) => tidied.map(|it| it.to_string()),
            Err(failed) => Some(format!("kept its branch: {failed}")),
        });
    }
}

/// For `gc --merged`: every local branch whose last change has landed.
pub(crate) fn delete_merged_branches(project: &Project) -> Result<Vec<Tidied>> {
    let mut all = vec![];
    for name in project.repo.refs_under("refs/heads")? {
        let branch: BranchName = name["refs/heads/".len()..].parse()?;
        let ledger = project.store.latest(&ChangeId::Branch(branch.clone()));
        match ledger.and_then(|it| it.map_or(Ok(None), |ledger| tidy(project, &ledger))) {
            Ok(tidied) => all.extend(tidied),
            Err(failed) => {
                all.push(Tidied { branch, worktree: None, spared: Some(failed.message) })
            }
        }
    }
    Ok(all)
}

/// `None` if it was not merged, or this clone has no branch for it.
fn tidy(project: &Project, ledger: &Ledger) -> Result<Option<Tidied>> {
    let (repo, identity) = (&project.repo, &ledger.identity);
    let (Some(merge), Some(branch)) = (&ledger.merge, identity.own_branch()) else {
        return Ok(None);
    };
    let Some(tip) = repo.resolve(&branch.to_ref())? else { return Ok(None) };
    // An update on the forge leaves the local branch where it was.
    let is_updated = identity.change.pr().is_some() && has_nothing_beyond(repo, &tip, &merge.head)?;
    let landed = if is_updated { &tip } else { &merge.head };
    let deletion = if project.is_protected(branch) || *branch == identity.base {
        Deletion::Spared("it is a protected branch".into())
    } else if project.store.find(&ChangeId::Branch(branch.clone()))?.is_some() {
        Deletion::Spared("another change is open on it".into())
    } else if !is_on_a_base(project, ledger)? {
        Deletion::Spared(format!("{} does not contain its merge", identity.base))
    } else if is_reverted(project, ledger)? {
        Deletion::Spared(format!("{} has reverted it", identity.base))
    } else {
        let deleted = repo.delete_branch(branch, landed, &project.policy.keep);
        deleted.unwrap_or_else(|failed| Deletion::Spared(failed.message))
    };
    let (worktree, spared) = match deletion {
        Deletion::Deleted(worktree) => (worktree, None),
        Deletion::Spared(why) => (None, Some(why)),
    };
    Ok(Some(Tidied { branch: branch.clone(), worktree, spared }))
}

/// After a reset of the base, the branch may be the only copy. A base that was a change itself may
/// have landed and been deleted.
fn is_on_a_base(project: &Project, ledger: &Ledger) -> Result<bool> {
    let tip = project.tip(&ledger.identity.base)?.or(project.tip(&project.integration())?);
    tip.map_or(Ok(false), |tip| has_landed(project, ledger, &tip))
}

impl fmt::Display for Tidied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let branch = &self.branch;
        match (&self.spared, &self.worktree) {
            (Some(why), _) => {
                write!(f, "kept the branch {branch}: {why}. To try again: git gate gc --merged")
            }
            (None, Some(dir)) => {
                write!(f, "deleted the local branch {branch} and its worktree {}", dir.display())
            }
            (None, None) => write!(f, "deleted the local branch {branch}"),
        }
    }
}
