//! Finds the ledger that a new change carries on, so that a new name is no second draw.

use git_gate_core::Result;
use git_gate_core::id::BranchName;
use git_gate_core::ledger::Ledger;
use git_gate_forge::{Forge, PullState};

use crate::change::Span;
use crate::{Console, Project};

/// `forge` is that of the change's pull request, if it has one.
pub(crate) fn find(
    project: &Project,
    span: &Span,
    forge: Option<&dyn Forge>,
) -> Result<Option<Ledger>> {
    let Some(branch) = span.identity.own_branch() else { return Ok(None) };
    let mut earlier = Vec::new();
    for other in project.store.list()? {
        // One that cannot be read may be the very one.
        let other = other?;
        let is_earlier = match (other.identity.own_branch(), forge) {
            _ if *other.change() == span.identity.change => false,
            (Some(its), Some(forge)) if its == branch => {
                let pull = other.change().pr().map(|number| forge.pull(number)).transpose()?;
                pull.is_none_or(|pull| pull.state == PullState::Closed)
            }
            (Some(its), _) if its != branch => {
                is_same_work(project, (span, branch), (&other, its))?
            }
            _ => false,
        };
        earlier.extend(is_earlier.then_some(other));
    }
    Ok(earlier.into_iter().max_by_key(|ledger| ledger.updated))
}

fn is_same_work(
    Project { repo, .. }: &Project,
    (span, branch): (&Span, &BranchName),
    (other, its_branch): (&Ledger, &BranchName),
) -> Result<bool> {
    let Some(head) = other.head().filter(|_| other.identity.base == span.identity.base) else {
        return Ok(false);
    };
    // While its branch exists, work on top of it is another change in a stack.
    Ok(*head == span.head
        || other.change().pr().is_none()
            && repo.resolve(&its_branch.to_ref())?.is_none()
            && (repo.contains(&span.head, head)? || repo.was_named(branch, its_branch)?)
            && !repo.contains(&span.merge_base, head)?)
}

/// Once `ledger` has imported it. A branch's own ledger would hide its pull request's from `status`
/// and the hooks, and one whose branch is gone would stay open for ever.
pub(crate) fn retire(
    project: &Project,
    ledger: &Ledger,
    mut earlier: Ledger,
    console: &dyn Console,
) -> Result<()> {
    console.note(&format!(
        "this carries on {}: its blockers, spent cycles and escalations count, \
         but not its passes, dismissals or granted cycles",
        earlier.change()
    ));
    let branch = earlier.identity.own_branch().filter(|_| earlier.change().pr().is_none());
    let Some(branch) = branch else { return Ok(()) };
    let tracking = project.remote.iter().map(|remote| remote.tracking_ref(branch));
    for name in tracking.chain([branch.to_ref()]) {
        if Some(branch) != ledger.identity.own_branch() && project.repo.resolve(&name)?.is_some() {
            return Ok(());
        }
    }
    let reason = format!("carried on in {}", ledger.change());
    project.store.update(&mut earlier, |draft| draft.close(&reason))
}
