//! Explains a blocker that another clone has dismissed without a signed clearance.

use git_gate_core::id::GateName;
use git_gate_core::key::Key;
use git_gate_core::ledger::{Dismissal, Ledger, Next};
use git_gate_core::machine::State;
use git_gate_core::text;
use git_gate_repo::Repo;

use super::Report;
use crate::exchange::refs;
use crate::exchange::signature::SIGNERS;
use crate::exchange::snapshot::Snapshot;

pub(super) fn explain(repo: &Repo, report: &mut Report) {
    let ledger = &report.ledger;
    let blockers = || ledger.blockers().map(|it| (it.key, it.gate));
    let covers =
        |it: &Dismissal, (key, gate): (&Key, &GateName)| it.key == *key && it.gates.contains(gate);
    let mut dismissals = received_dismissals(repo, ledger).unwrap_or_default();
    dismissals.retain(|it| blockers().any(|blocker| covers(it, blocker)));
    let Some(Dismissal { by, key, .. }) = dismissals.first() else { return };
    report.dismissed_elsewhere = matches!(ledger.state, State::Repair | State::Redesign)
        && blockers().all(|blocker| dismissals.iter().any(|it| covers(it, blocker)));
    if report.dismissed_elsewhere {
        report.conclusion.why = format!(
            "{} dismissed a blocker in another clone, without a signature that counts",
            text::line(by)
        );
        let dismiss = format!(
            "git gate dismiss {} --key {} --reason REASON",
            ledger.change().word(),
            key.word()
        );
        report.conclusion.next = Next::new("have them sign it, or dismiss it here too", dismiss);
    }
    report.notes.extend(dismissals.iter().map(|Dismissal { by, key, reason, .. }| {
        text::line(&format!(
            "{by} dismissed {key} in another clone: \"{}\". To make that count, they finish the \
             review there and run `git gate sync`, with user.signingkey set to an SSH key that \
             is listed in {SIGNERS}",
            text::clip(reason, 300)
        ))
    }));
}

/// Those of this round's head. It asks no remote, and leaves it to sync to report a fault.
fn received_dismissals(repo: &Repo, ledger: &Ledger) -> Option<Vec<Dismissal>> {
    ledger.blockers().next()?;
    let tips = refs::last_received(repo, &ledger.identity).ok()?;
    let snapshots = tips.iter().filter_map(|tip| Snapshot::read(repo, tip).ok());
    let is_current =
        |it: &Snapshot| it.standing.round.as_ref().map(|round| &round.target.head) == ledger.head();
    Some(snapshots.filter(is_current).flat_map(|it| it.dismissals).collect())
}
