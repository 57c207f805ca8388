//! Detached worktrees for people and agents who review step by step.

use std::path::PathBuf;

use git_gate_core::id::CommitId;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::store::Store;
use git_gate_repo::worktree::{KeptFiles, Label, Slot, Worktree};
use git_gate_repo::{Repo, files};

use crate::change::{Access, Change, Writer, open};
use crate::{Request, naming};

/// At `head`, or else at the live head.
pub fn add(request: &Request<'_>, head: Option<&str>) -> Result<Worktree> {
    let repo = request.repo()?;
    let known = Store::new(&repo).find(&naming::resolve(&repo, request.change.as_deref())?)?;
    let at_hand = head.map(|head| repo.find_commit(head)).transpose()?.flatten();
    let (ledger, head) = match (known, at_hand) {
        (Some(ledger), Some(head)) => (ledger, head),
        _ => {
            let change = Change::load(request, Access::Look)?.live()?;
            let head = head.map_or(Ok(change.range.head.clone()), |head| commit(&repo, head))?;
            let Change { project, range, .. } = change;
            let writer = Writer::new(&project, request.console);
            (open(&project, writer, range.identity, range.head, None)?.ledger, head)
        }
    };
    let slot = Slot::Manual(head.clone());
    // Someone may be at work in it, so one that is fit for review is left as it is.
    match repo.ready_worktree(&ledger, slot.clone(), &head)? {
        Some(worktree) => Ok(worktree),
        None => repo.prepare_worktree(Label::of(&ledger, slot), &head, KeptFiles::default()),
    }
}

pub(crate) fn commit(repo: &Repo, revision: &str) -> Result<CommitId> {
    repo.find_commit(revision)?.ok_or_else(|| {
        Refusal::new(
            Code::UnknownCommit,
            format!("this clone has no commit {revision}"),
            "check the id, or fetch it: git fetch",
        )
    })
}

/// Removes those that were lent for the change, or the one at the path given in its place.
pub fn remove(request: &Request<'_>, force: bool) -> Result<Vec<PathBuf>> {
    let repo = request.repo()?;
    let mut lent = repo.gate_worktrees()?;
    lent.retain(|worktree| matches!(worktree.label.slot, Slot::Manual(_)));
    let path = request.change.as_ref().and_then(|path| request.dir.join(path).canonicalize().ok());
    if lent.iter().any(|worktree| Some(&worktree.path) == path.as_ref()) {
        lent.retain(|worktree| Some(&worktree.path) == path.as_ref());
    } else {
        let ledger = naming::ledger(&repo, request.change.as_deref())?;
        lent.retain(|it| it.label.ledger == ledger.id || it.label.change == *ledger.change());
    }
    for worktree in &lent {
        if !force && worktree.holds_work()? {
            let path = files::word(&worktree.path);
            return Err(Refusal::new(
                Code::WorktreeInUse,
                format!("{path} holds changes or commits that are nowhere else"),
                format!("keep what you need, then: git gate worktree remove {path} --force"),
            ));
        }
    }
    lent.into_iter()
        .map(|worktree| repo.remove_worktree(&worktree).map(|()| worktree.path))
        .collect()
}
