//! Publishes this clone's own ledger.

use git_gate_core::Result;
use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::{Ledger, Shared};
use git_gate_repo::exchange::refs::{LedgerPlace, Memory, SyncRefs};
use git_gate_repo::exchange::signature;
use git_gate_repo::exchange::snapshot::{LocalPaths, Snapshot};
use schemars::JsonSchema;
use serde::Serialize;

use super::pushed;
use crate::Project;

/// What the remote now holds of this clone's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sent {
    /// It has done no work on the change, so it needs no leave to push.
    Nothing,
    Ledger,
    /// The gates are clear, but no signing key is set.
    Unsigned,
    /// The gates are clear for a head that is not pushed, so the clearance waits.
    Unpushed,
    Clearance,
}

pub(super) fn send(project: &Project, ledger: &Ledger, refs: &mut SyncRefs<'_>) -> Result<Sent> {
    let (repo, place) = (&project.repo, LedgerPlace::of(ledger));
    let last = refs.recall(Memory::Sent, &place)?;
    if !ledger.state.is_open() || (last.is_none() && !ledger.holds_own_work()) {
        return Ok(Sent::Nothing);
    }
    let earlier = last.as_ref().and_then(|last| Snapshot::read(repo, last).ok());
    let pushed = pushed::of(project, ledger, refs)?;
    let Shared { standing, dismissals, clearance } =
        without_local_text(ledger.shared(&pushed), &LocalPaths::of(repo)?);
    let is_clear = ledger.clearance().is_some() && !ledger.is_cleared_by_import();
    let was_signed = earlier.as_ref().and_then(|earlier| earlier.clearance.as_ref());
    let signed = clearance.map(|it| signature::sign(repo, it, was_signed)).transpose()?;
    let (clearance, sent) = match signed {
        None if is_clear => (None, Sent::Unpushed),
        None => (None, Sent::Ledger),
        Some(None) => (None, Sent::Unsigned),
        Some(signed) => (signed, Sent::Clearance),
    };
    let is_unpushed = ledger.head().is_some_and(|head| !pushed.commits.contains(head));
    let pushed_head =
        pushed::head_on_remote(refs, &ledger.identity).filter(|_| is_unpushed).cloned();
    let (mut parents, filtered) = history(refs, &place, last.as_ref())?;
    let snapshot = Snapshot { standing, clearance, dismissals, pushed_head, filtered };
    if earlier.as_ref() == Some(&snapshot) && refs.tips.get(&place) == last.as_ref() {
        return Ok(sent);
    }
    parents.extend(head_to_keep(refs, ledger)?.cloned());
    refs.push(&place, &snapshot.write(repo, &parents.iter().collect::<Vec<_>>())?)?;
    Ok(sent)
}

/// The snapshots that the next one follows, and whether all of them are filtered. One that is not
/// is never sent again once the remote has lost it.
fn history(
    refs: &SyncRefs<'_>,
    place: &LedgerPlace,
    last: Option<&CommitId>,
) -> Result<(Vec<CommitId>, bool)> {
    let repo = refs.repo;
    // A copy of this clone writes to the same ref. What it wrote has been received, or else the
    // push is refused.
    let received = refs.recall(Memory::Received, place)?.filter(|it| Some(it) != last);
    let (mut parents, mut filtered) = (Vec::new(), true);
    for commit in last.cloned().into_iter().chain(received) {
        let is_filtered = Snapshot::read(repo, &commit).is_ok_and(|it| it.filtered);
        let is_there = match refs.tips.get(place) {
            Some(tip) => repo.has_commit(tip)? && repo.contains(tip, &commit)?,
            None => false,
        };
        if is_filtered || is_there {
            filtered &= is_filtered;
            parents.push(commit);
        }
    }
    Ok((parents, filtered))
}

/// As a parent, a pushed head outlasts a forced push, so a fresh clone can still tell a repair from
/// a rebase. Not where `diff-check` has blocked: the forced push may be there to remove a secret.
fn head_to_keep<'a>(refs: &SyncRefs<'_>, ledger: &'a Ledger) -> Result<Option<&'a CommitId>> {
    let may_leak = ledger.keys.values().any(|it| it.claims.contains_key(&GateName::diff_check()));
    let Some(head) = ledger.head().filter(|_| !may_leak) else { return Ok(None) };
    let is_there =
        refs.repo.has_commit(head)? && pushed::is_on_remote(refs, &ledger.identity, head)?;
    Ok(is_there.then_some(head))
}

/// Takes this machine's paths and known formats of secrets out of what people and reviewers wrote.
fn without_local_text(mut shared: Shared, paths: &LocalPaths) -> Shared {
    let Shared { standing, dismissals, clearance } = &mut shared;
    let mut findings: Vec<_> =
        standing.blockers.iter_mut().flat_map(|it| &mut it.claim.findings).collect();
    let mut dismissals: Vec<_> = dismissals.iter_mut().collect();
    let mut texts: Vec<_> = standing.escalations.iter_mut().map(|it| &mut it.reason).collect();
    if let Some(clearance) = clearance {
        findings.extend(clearance.tests.iter_mut().map(|test| &mut test.finding));
        dismissals.extend(&mut clearance.dismissals);
        texts.extend(clearance.skips.iter_mut().map(|skip| &mut skip.reason));
    }
    texts.extend(findings.into_iter().flat_map(|it| [&mut it.title, &mut it.explanation]));
    for dismissal in dismissals {
        texts.push(&mut dismissal.reason);
        texts.extend(dismissal.findings.iter_mut().filter_map(|it| it.title.as_mut()));
    }
    texts.into_iter().for_each(|text| *text = git_gate_review::redact(&paths.hide(text)));
    shared
}
