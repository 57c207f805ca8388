//! Remembers why a change's last run stopped, so that `git gate list` need not ask the forge.
//! Nothing is merged or refused because of it.

use std::path::PathBuf;

use git_gate_core::Code;
use git_gate_core::id::CommitId;
use git_gate_core::ledger::Ledger;
use git_gate_core::machine::State;
use git_gate_core::standing::Stop;
use git_gate_repo::{Repo, environment, files};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Request;
use crate::report::{Outcome, Report};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LastRun {
    pub time: Timestamp,
    head: CommitId,
    state: State,
    stop: Option<Stop>,
}

/// Among the ledger's logs, so that `gc` removes it with them.
fn path(repo: &Repo, ledger: &Ledger) -> PathBuf {
    crate::change::cleanup::logs_dir(repo, ledger).join("last-run.json")
}

impl LastRun {
    pub fn read(repo: &Repo, ledger: &Ledger) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path(repo, ledger)).ok()?).ok()
    }

    /// Its stop, while the change is where that run left it.
    pub fn stop_at(&self, ledger: &Ledger, head: &CommitId) -> Option<&Stop> {
        self.stop.as_ref().filter(|_| self.head == *head && self.state == ledger.state)
    }
}

/// A report with no offer is of a change that has ended, or that another run has.
pub(crate) fn record(request: &Request<'_>, report: &Report) {
    let (Some(offer), Some(head), state) = (report.offer, report.head.clone(), report.ledger.state)
    else {
        return;
    };
    let stop = match report.errors.first().filter(|_| report.conclusion.outcome == Outcome::Error) {
        Some(fault) if fault.refusal.code == Code::ForkUntrusted => Some(Stop::ForkUntrusted),
        Some(fault) => {
            let message = fault.refusal.message.lines().next().unwrap_or_default().to_owned();
            Some(Stop::Failed { task: fault.task.clone(), message })
        }
        None if let Some(request) = report.change_requests.first() => {
            Some(Stop::ChangesRequested(request.author.clone()))
        }
        None if state == State::GatesClear => {
            let is_held = report.green && report.conclusion.outcome == Outcome::Waiting;
            let held = is_held.then(|| Stop::Held(report.conclusion.why.clone()));
            Stop::on_forge(offer, report.ci.as_ref(), report.queued).or(held)
        }
        None if state == State::Repair && report.conclusion.outcome == Outcome::Escalated => {
            let (why, command) =
                (report.conclusion.why.clone(), report.conclusion.next.command.clone());
            command.map(|command| Stop::ByHand { why, command })
        }
        None => None,
    };
    let last = LastRun { time: environment::now(), head, state, stop };
    let json = serde_json::to_vec(&last).expect("our types have string keys");
    if let Err(failed) =
        request.repo().and_then(|repo| files::replace(&path(&repo, &report.ledger), json, 0o666))
    {
        request.console.note(&format!("`git gate list` will not know of this run: {failed}"));
    }
}
