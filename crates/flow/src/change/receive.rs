//! Takes from other clones what makes the gate stricter, and the clearances that count.

use git_gate_core::id::CommitId;
use git_gate_core::ledger::{Clearance, SharedState};
use git_gate_core::policy::Sync;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::exchange::refs::{LedgerPlace, Memory, SyncRefs};
use git_gate_repo::exchange::signature::{self, SIGNERS, Signer};
use git_gate_repo::exchange::snapshot::Snapshot;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Change, CommitRange};

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Received {
    /// How many other clones' ledgers the remote holds.
    pub ledgers: usize,
    /// Whether they held a cycle, a blocker, an escalation or a round that was new here.
    pub imported: bool,
    /// The signers of the clearances that count.
    pub cleared_by: Vec<String>,
    /// Why each other clearance does not.
    pub passed_over: Vec<String>,
}

/// Takes in the other clones' ledgers, where the policy or the request asks for that.
pub(super) fn if_asked(change: &mut Change<'_>) -> Result<()> {
    let receives = change.request.receives.unwrap_or(change.project.policy.sync == Sync::Auto);
    let Some(remote) = change.project.remote.clone().filter(|_| receives) else { return Ok(()) };
    let repo = change.request.repo()?;
    let received = receive(change, &mut SyncRefs::open(&repo, &remote)?)?;
    if change.ledger.clearance().is_none() {
        received.passed_over.iter().for_each(|why| change.request.console.note(why));
    }
    Ok(())
}

/// After a fault in any ledger, the sound ones still make the gate stricter, but no clearance is
/// taken: the faulty one may have held a blocker.
pub(crate) fn receive(change: &mut Change<'_>, refs: &mut SyncRefs<'_>) -> Result<Received> {
    let identity = change.ledger.identity.clone();
    refs.fetch(&identity)?;
    let (mut received, mut fault) = (Received::default(), None);
    let (mut standings, mut clearances) = (Vec::new(), Vec::new());
    for (place, tip) in refs.tips.iter().filter(|(place, _)| place.is_for(&identity)) {
        if refs.recalls(Memory::Sent, place, tip)? {
            continue;
        }
        let read = read(refs, place, tip).and_then(|snapshot| {
            let Snapshot { standing, clearance, pushed_head, .. } = snapshot;
            standings.push(with_known_round(change, standing, pushed_head)?);
            match clearance.map(|commit| judge(change, &commit)).transpose()? {
                Some(Ok(counts)) => clearances.push(counts),
                Some(Err(why)) => received.passed_over.push(text::line(&why)),
                None => {}
            }
            refs.remember(Memory::Received, place, tip)
        });
        fault = fault.or(read.err().map(|fault| refs.blame(place, fault)));
    }

    received.ledgers = standings.len();
    if !standings.is_empty() {
        received.imported = change.update(|pending| pending.import(&standings))?;
    }
    fault.map_or(Ok(()), Err)?;
    for (clearance, signer) in clearances {
        change.update(|pending| pending.import_clearance(&clearance, &signer))?;
        received.cleared_by.push(signer);
    }
    Ok(received)
}

fn read(refs: &SyncRefs<'_>, place: &LedgerPlace, tip: &CommitId) -> Result<Snapshot> {
    let snapshot = Snapshot::read(refs.repo, tip)?;
    // Its owner starts anew rather than send again what an earlier release did not withhold.
    let is_restart = |earlier| {
        snapshot.filtered && Snapshot::read(refs.repo, earlier).is_ok_and(|it| !it.filtered)
    };
    match &refs.recall(Memory::Received, place)? {
        Some(earlier) if !refs.repo.contains(tip, earlier)? && !is_restart(earlier) => {
            let message = format!("it was rewritten: it no longer holds {}", earlier.short());
            Err(Refusal::new(Code::SyncRewritten, message, ""))
        }
        _ => Ok(snapshot),
    }
}

/// A round of a head that was not pushed comes with no footprint. It can be adopted once that head
/// is here. Until then its blockers hold the head that the remote has, and elsewhere they are claims.
fn with_known_round(
    Change { project, range, .. }: &Change<'_>,
    mut standing: SharedState,
    pushed_head: Option<CommitId>,
) -> Result<SharedState> {
    let (repo, Some(round)) = (&project.repo, &mut standing.round) else { return Ok(standing) };
    if !repo.has_commit(&round.target.head)? {
        return Ok(match pushed_head.as_ref() == Some(&range.head) {
            true => standing.held_against(range.target(repo)?),
            false => SharedState { round: None, ..standing },
        });
    }
    if *round.target.footprint == Default::default() {
        match CommitRange::new(project, &range.identity, round.target.head.clone())
            .and_then(|it| it.target(repo))
        {
            Ok(target) => round.target = target,
            Err(_) => standing.round = None,
        }
    }
    Ok(standing)
}

/// The clearance and its signer, or why it does not count. A forged one is an error.
fn judge(change: &Change<'_>, commit: &CommitId) -> Result<Result<(Clearance, String), String>> {
    let (project, range) = (&change.project, &change.range);
    let clearance = signature::clearance_in(&project.repo, commit)?;
    let mismatch =
        clearance.mismatch(&range.identity, &range.head, &range.merge_base, &project.rules.digest);
    if let Some(mismatch) = mismatch {
        return Ok(Err(format!("a clearance {mismatch}")));
    }

    let listed = project.trusted_commit()?.map(|tip| project.repo.read_file(&tip, SIGNERS));
    let listed = listed.transpose()?.flatten().unwrap_or_default();
    Ok(match signature::signer(&project.repo, commit, &listed)? {
        Signer::Allowed(name) => Ok((clearance, name)),
        Signer::Unknown(key) => Err(format!(
            "a clearance is signed by {key}, which is not in {SIGNERS} on {}",
            project.default_branch
        )),
    })
}
