//! `submit --all`: every worktree's branch, and the user's own open pull requests.

use git_gate_core::id::ChangeId;
use git_gate_core::ledger::Unfinished;
use git_gate_core::next::Takes;
use git_gate_core::{Code, Result};
use git_gate_forge::Pull;

use super::{HeadToSubmit, NotSubmitted, Submitted, SubmittedHead, has_landed};
use crate::change::unfinished::signs;
use crate::{Project, Request};

enum Taken {
    Submitted(SubmittedHead),
    Unfinished(String),
    /// It has no commit of its own, or has landed, or was closed at this head.
    NoChange,
}

/// It lifts no hold, and leaves what looks unfinished.
pub fn submit_all(request: &Request<'_>) -> Result<Submitted> {
    request.caller().check_outside_the_gate("`submit`")?;
    let (project, mut answer) = (request.project()?, Submitted::new(request)?);
    let mut pulls = own_pulls(&project).unwrap_or_else(|refusal| {
        answer.refuse("pull requests".into(), refusal);
        Vec::new()
    });
    let (mut changes, rebased) = (Vec::new(), project.repo.being_rebased()?);
    for branch in project.repo.local_branches()? {
        let is_checked_out = branch.worktree.is_some() || rebased.contains(&branch.name.to_ref());
        if is_checked_out && !project.is_protected(&branch.name) {
            let pull = pulls.extract_if(.., |it| it.branch == branch.name).next();
            changes.push((ChangeId::Branch(branch.name), pull));
        }
    }
    changes.extend(pulls.into_iter().rev().map(|it| (ChangeId::Pr(it.number), Some(it))));
    for (change, pull) in changes {
        match take(&Request { change: Some(change.argument()), ..request.clone() }, pull) {
            Ok(Taken::Submitted(submitted)) => answer.submitted.push(submitted),
            Ok(Taken::Unfinished(reason)) => {
                let hint = format!("once it is finished: {}", change.submit_command());
                answer.left.push(NotSubmitted { name: change.word(), reason, hint });
            }
            Ok(Taken::NoChange) => {}
            Err(refusal) => answer.refuse(change.word(), refusal),
        }
    }
    Ok(answer)
}

fn own_pulls(project: &Project) -> Result<Vec<Pull>> {
    if project.location.is_none() {
        return Ok(Vec::new());
    }
    let forge = project.forge()?;
    let (user, mut pulls) = (forge.user()?, forge.open_pulls(None)?);
    pulls.retain(|it| it.author.eq_ignore_ascii_case(&user));
    Ok(pulls)
}

fn take(request: &Request<'_>, pull: Option<Pull>) -> Result<Taken> {
    let landed = has_landed(request);
    if landed.as_ref().is_err_and(|it| it.code == Code::Reverted) || landed?.is_some() {
        return Ok(Taken::NoChange);
    } else if pull.as_ref().is_some_and(|it| it.draft) {
        return Ok(Taken::Unfinished("the pull request is a draft".into()));
    }
    let base = pull.as_ref().map(|it| it.base.clone());
    let request = &Request { base, ..request.clone() };
    let live = match HeadToSubmit::find(request, pull) {
        Err(refusal) if refusal.code == Code::EmptyDiff => return Ok(Taken::NoChange),
        live => live?,
    };
    let (HeadToSubmit { project, range, preview }, local_tip) = (&live, live.local_tip()?);
    if live.closed_head()?.as_ref() == Some(&range.head) {
        return Ok(Taken::NoChange);
    }
    let signs = || signs(&project.repo, &range.head, range.identity.own_branch());
    let unfinished =
        match preview.unfinished(Takes::All, (&range.head, local_tip.as_ref()), signs)? {
            Some(Unfinished::NewCommits) => signs()?,
            unfinished => unfinished,
        };
    Ok(match unfinished {
        Some(why) => Taken::Unfinished(why.describe(preview)),
        // It keeps its place.
        None if preview.is_submitted(&range.head) => {
            let (change, head) = (preview.change().clone(), range.head.clone());
            Taken::Submitted(SubmittedHead { change, head, notes: Vec::new() })
        }
        None => Taken::Submitted(live.submit(request, false, None)?),
    })
}
