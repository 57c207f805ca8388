//! Publishes this clone's own ledger.

use git_gate_core::Result;
use git_gate_core::formats::Verdict;
use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::Ledger;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Project;
use crate::change::Span;
use crate::exchange::refs::{Memory, Place, SyncRefs};
use crate::exchange::signature;
use crate::exchange::snapshot::Snapshot;

/// What the remote now holds of this clone's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sent {
    /// It has done no work on the change, so it needs no leave to push.
    Nothing,
    Ledger,
    /// The gates are clear, but no signing key is set.
    Unsigned,
    Clearance,
}

pub(super) fn send(project: &Project, ledger: &Ledger, refs: &mut SyncRefs<'_>) -> Result<Sent> {
    let (repo, place) = (&project.repo, Place::of(ledger));
    let last = refs.recall(Memory::Sent, &place)?;
    if !ledger.state.is_open() || (last.is_none() && !ledger.holds_own_work()) {
        return Ok(Sent::Nothing);
    }
    let earlier = last.as_ref().and_then(|last| Snapshot::read(repo, last).ok());
    let own = ledger.clearance().filter(|_| !ledger.is_cleared_by_import());
    let was_signed = earlier.as_ref().and_then(|earlier| earlier.clearance.as_ref());
    let (signed, sent) = match own.map(|it| signature::sign(repo, it, was_signed)).transpose()? {
        None => (None, Sent::Ledger),
        Some(None) => (None, Sent::Unsigned),
        Some(signed) => (signed, Sent::Clearance),
    };
    let snapshot = Snapshot::of(repo, ledger, signed)?;
    let theirs = refs.tips.get(&place).cloned();
    if earlier.as_ref() == Some(&snapshot) && theirs == last {
        return Ok(sent);
    }

    // A copy of this clone writes to the same ref. What it wrote has been received, or else the
    // push is refused.
    let received = refs.recall(Memory::Received, &place)?.filter(|it| Some(it) != last.as_ref());
    let parents: Vec<_> =
        last.iter().chain(&received).chain(travelling_head(project, refs, ledger)?).collect();
    refs.push(&place, &snapshot.write(repo, &parents)?)?;
    Ok(sent)
}

/// A head that the remote lacks stays at home if it may hold a leaked key: `diff-check` has not
/// passed it, or has blocked a commit in its history, or a scan of its commits finds one.
fn travelling_head<'a>(
    project: &Project,
    refs: &SyncRefs<'_>,
    ledger: &'a Ledger,
) -> Result<Option<&'a CommitId>> {
    let (check, Some(head)) = (GateName::diff_check(), ledger.head()) else { return Ok(None) };
    let verdict = ledger.generation.verdicts.get(&check).map(|record| record.claimed_verdict);
    let mut may_leak = ledger.rules.gates.contains_key(&check) && verdict != Some(Verdict::Pass);
    for claim in ledger.components.values().filter_map(|it| it.claims.get(&check)) {
        may_leak = may_leak || refs.repo.contains(head, &claim.head)?;
    }
    let scan =
        || Span::new(project, &ledger.identity, head.clone())?.open_secret(project, ledger, None);
    may_leak = may_leak || !matches!(scan(), Ok(None));
    let tracking = ledger.identity.own_branch().map(|branch| refs.remote.tracking_ref(branch));
    let is_pushed = || tracking.map_or(Ok(false), |name| refs.repo.ever_contained(&name, head));
    Ok((!may_leak || is_pushed()?).then_some(head))
}
