//! Explains a blocker that another clone has dismissed without a signed clearance.

use git_gate_core::ledger::{Blocker, Dismissal, Hint, Ledger};
use git_gate_core::machine::State;
use git_gate_core::next::Conclusion;
use git_gate_core::text;
use git_gate_repo::Repo;
use git_gate_repo::exchange::refs;
use git_gate_repo::exchange::signature::SIGNERS;
use git_gate_repo::exchange::snapshot::Snapshot;

use super::Report;

pub(super) fn explain(repo: &Repo, report: &mut Report) {
    let ledger = &report.ledger;
    let covers = |it: &Dismissal, Blocker { key, gate, claim, .. }: Blocker<'_>| {
        let is_covered = |finding| it.findings.is_empty() || it.covers(gate, finding);
        it.key == *key && it.gates.contains(gate) && claim.findings.iter().all(is_covered)
    };
    let mut dismissals = received_dismissals(repo, ledger).unwrap_or_default();
    dismissals.retain(|it| ledger.blockers().any(|blocker| covers(it, blocker)));
    let Some(Dismissal { by, key, .. }) = dismissals.first() else { return };
    report.dismissed_elsewhere = matches!(ledger.state, State::Repair | State::Redesign)
        && ledger.blockers().all(|blocker| dismissals.iter().any(|it| covers(it, blocker)));
    if report.dismissed_elsewhere {
        let why = format!(
            "{} dismissed a blocker in another clone, without a signature that counts",
            text::line(by)
        );
        let dismiss = format!(
            "git gate dismiss {} --key {} --reason REASON",
            ledger.change().word(),
            key.word()
        );
        let next = Hint::new("have them sign it, or dismiss it here too", dismiss);
        report.conclusion = Conclusion::new(report.conclusion.outcome, why, next);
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
