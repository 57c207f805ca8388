//! What a run is doing with a change, or why it stopped, so that a view need not ask the forge.
//! Nothing is merged or refused because of it.

use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::{ChangeId, CommitId};
use git_gate_core::ledger::Ledger;
use git_gate_core::machine::State;
use git_gate_core::next::RecordedStop;
use git_gate_repo::store::Store;
use git_gate_repo::{Repo, environment, files};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::change::{Change, cleanup};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LastRun {
    pub time: Timestamp,
    head: CommitId,
    state: State,
    stop: Option<RecordedStop>,
    #[serde(default)]
    base_tip: Option<CommitId>,
    /// It holds only while the run has the change.
    #[serde(default)]
    pub doing: Option<String>,
    #[serde(skip)]
    path: PathBuf,
}

/// Among the ledger's logs, so that `gc` removes it with them.
fn path(repo: &Repo, ledger: &Ledger) -> PathBuf {
    cleanup::logs_dir(repo, ledger).join("last-run.json")
}

impl LastRun {
    pub fn read(repo: &Repo, ledger: &Ledger) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path(repo, ledger)).ok()?).ok()
    }

    pub fn of(Change { project, range, ledger, .. }: &Change<'_>) -> Self {
        Self {
            time: environment::now(),
            head: range.head.clone(),
            state: ledger.state,
            stop: None,
            base_tip: Some(range.base_tip.clone()),
            doing: None,
            path: path(&project.repo, ledger),
        }
    }

    /// For a submitted change that the run could not read.
    pub fn of_unread(repo: &Repo, change: &ChangeId) -> Option<Self> {
        let ledger = Store::new(repo).find(change).ok()??;
        Some(Self {
            time: environment::now(),
            head: ledger.submission.as_ref()?.head().clone(),
            state: ledger.state,
            stop: None,
            base_tip: None,
            doing: None,
            path: path(repo, &ledger),
        })
    }

    pub fn save(&mut self, stop: Option<RecordedStop>, doing: Option<String>) -> Result<()> {
        (self.time, self.stop, self.doing) = (environment::now(), stop, doing);
        files::replace(
            &self.path,
            serde_json::to_vec(self).expect("our types have string keys"),
            0o666,
        )
    }

    /// Whether the run has said that it will try again, and that time is still to come.
    pub fn is_paused(&self) -> bool {
        matches!(self.stop, Some(RecordedStop::Failed { retry_at: Some(at), .. }) if environment::now() <= at)
    }

    /// Its stop, while the change is where that run left it.
    pub fn stop_at(
        &self,
        ledger: &Ledger,
        head: &CommitId,
        base_tip: Option<&CommitId>,
    ) -> Option<&RecordedStop> {
        let has_same_base = |it: &&RecordedStop| {
            !matches!(it, RecordedStop::BaseFails(_)) || self.base_tip.as_ref() == base_tip
        };
        self.stop
            .as_ref()
            .filter(has_same_base)
            .filter(|_| self.head == *head && self.state == ledger.state)
    }
}
