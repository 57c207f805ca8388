//! Brings a base and its upstream together, where there is no forge.

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::ledger::Ledger;
use git_gate_core::{Code, Refusal, Result};

use super::lock_merges;
use crate::change::has_landed;
use crate::jobs::verify::first_failure;
use crate::project::pushes::tested_merge_ref;
use crate::{Project, Request};

/// Pushes `tip`, and then moves the local base to it.
pub(super) fn push(
    request: &Request<'_>,
    project: &Project,
    base: &BranchName,
    tip: &CommitId,
) -> Result<()> {
    project.push_base(base, tip)?;
    request.console.note(&format!("pushed {base} at {}", tip.short()));
    follow(request, project, base, tip);
    Ok(())
}

/// The remote has `tip`, so a local base that cannot follow is only behind, as after anyone's push.
fn follow(request: &Request<'_>, project: &Project, base: &BranchName, tip: &CommitId) {
    let is_there = project.repo.resolve(&base.to_ref()).is_ok_and(|it| it.as_ref() == Some(tip));
    if !is_there && let Err(failed) = project.repo.move_base(base, tip, tip) {
        request.console.note(&format!("the local {base} stays behind the remote's: {failed}"));
    }
}

/// Under `--push`, for a change that was merged by an earlier run, which did not push or was killed.
pub(crate) fn finish_landing(request: &Request<'_>, ledger: &Ledger) -> Result<()> {
    let (project, base) = (request.project()?, &ledger.identity.base);
    let has_it =
        |tip: Option<CommitId>| tip.map_or(Ok(false), |it| has_landed(&project, ledger, &it));
    let is_done = project.location.is_some()
        || (has_it(project.upstream_tip(base)?)? && has_it(project.repo.resolve(&base.to_ref())?)?);
    if is_done { Ok(()) } else { finish(request, &project, base) }
}

/// Whether the usual base has commits that its upstream lacks, as last fetched.
pub(crate) fn is_ahead(project: &Project) -> Result<bool> {
    let base = project.integration();
    Ok(project
        .upstream_tip(&base)?
        .zip(project.tip(&base)?)
        .is_some_and(|(there, here)| there != here))
}

/// For when `land` may have had no batch to do this with.
pub(crate) fn finish_base(request: &Request<'_>) -> Result<()> {
    let project = request.project()?;
    let base = project.integration();
    if project.location.is_some() || !(request.pushes || is_ahead(&project)?) {
        return Ok(());
    }
    request.fetch_upstream(&project, &base)?;
    finish(request, &request.project()?, &base)
}

/// Merges the upstream in if the two have diverged and that passes, and pushes if that is asked for.
fn finish(request: &Request<'_>, project: &Project, base: &BranchName) -> Result<()> {
    request.check_may_push(project, base)?;
    let Some(tested) = project.tip(base)? else { return Ok(()) };
    let divergence = project.divergence(base)?.filter(|it| it.merge.as_ref() == Some(&tested));
    if let Some(diverged) = &divergence {
        request.console.note(&format!("{}, so testing their merge", diverged.describe()));
        if let Some(failure) = first_failure(project, request.console, base, &tested)? {
            return Err(diverged.refusal(&format!("on their merge {failure}")));
        }
    } else if !request.pushes {
        return Ok(());
    }
    let _lock = lock_merges(&project.repo, &format!("the merge of {base}"), request.console)?;
    let moved = || -> Result<()> {
        if project.tip(base)?.as_ref() != Some(&tested) {
            let message = format!("{base} has moved");
            return Err(Refusal::new(Code::BranchMoved, message, "run the command again"));
        }
        request.check_may_push(project, base)?;
        let tip = project.commit_for(base, &tested)?;
        if divergence.is_some() {
            project.repo.set_ref(&tested_merge_ref(base), &tip)?;
        }
        if !request.pushes {
            project.repo.move_base(base, &tip, &tip)?;
            request
                .console
                .note(&format!("merged its upstream into {base}, which can now be pushed"));
        } else if project.upstream_tip(base)?.as_ref() == Some(&tip) {
            follow(request, project, base, &tip);
        } else {
            push(request, project, base, &tip)?;
        }
        Ok(())
    };
    moved().map_err(|it| if it.code == Code::BranchMoved { it.passing() } else { it })
}
