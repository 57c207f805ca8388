//! One run of a reviewer, an implementer or a test: its id, its folder, and its sign of life.

use std::path::PathBuf;
use std::time::Instant;

use git_gate_core::id::RunId;
use git_gate_core::ledger::{Ledger, Usage};
use git_gate_core::policy::Reviewer;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::lock::Lock;
use git_gate_repo::{Repo, environment};
use git_gate_review::{describe, reported_usage};

use crate::change::cleanup::logs_dir;

pub(crate) struct RunFolder {
    pub run: RunId,
    pub dir: PathBuf,
    /// Its name in progress messages.
    pub task: String,
    started: Instant,
    /// While it is held, the run is alive.
    _lock: Lock,
}

impl RunFolder {
    pub fn start(repo: &Repo, ledger: &Ledger, task: &str) -> Result<Self> {
        let unique: RunId = environment::random_id(4)?;
        let name = super::script::file_name(task);
        let run = format!("r{}-{name}-{unique}", ledger.round.number).parse()?;
        let mut attempt = Self::named(repo, ledger, &run)?;
        task.clone_into(&mut attempt.task);
        Ok(attempt)
    }

    /// Refuses while another process runs under that id.
    pub fn named(repo: &Repo, ledger: &Ledger, run: &RunId) -> Result<Self> {
        let dir = logs_dir(repo, ledger).join(run.as_str());
        let path = dir.join(".lock");
        let lock = Lock::try_acquire(&path, "git gate")?.ok_or_else(|| {
            let message = format!("the run {run} is still going, in {}", Lock::holder(&path));
            Refusal::new(Code::RunAlive, message, "wait for it to end, or stop that process")
        })?;
        Ok(Self {
            run: run.clone(),
            dir,
            task: run.to_string(),
            started: Instant::now(),
            _lock: lock,
        })
    }

    /// So far, and however it has ended.
    pub fn usage(&self, by: &Reviewer) -> Usage {
        let duration_ms = u64::try_from(self.started.elapsed().as_millis()).ok();
        Usage { by: Some(describe(by)), duration_ms, ..reported_usage(&self.dir) }
    }
}
