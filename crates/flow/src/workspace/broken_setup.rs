//! Tells a `setup` that a change has broken from one that this machine cannot run.

use std::path::PathBuf;

use git_gate_core::id::CommitId;
use git_gate_core::{Code, Result};
use git_gate_repo::files;
use git_gate_repo::worktree::{Slot, Worktree};

use super::{RunFolder, Workspace};

/// It failed twice on a commit, and passed on the base in between.
pub(crate) struct BrokenSetup {
    pub message: String,
    pub log: PathBuf,
}

impl BrokenSetup {
    /// The end of its output, and then what went wrong.
    pub fn output(&self) -> String {
        format!("{}\n[{}]", files::tail(&self.log, 64 << 10).unwrap_or_default(), self.message)
    }
}

impl Workspace<'_> {
    /// As [`Self::set_up_worktree`]. Where the base fails too, that is the outer error.
    pub fn set_up_or_blame(
        &self,
        slot: Slot,
        commit: &CommitId,
        attempt: &RunFolder,
    ) -> Result<Result<Worktree, BrokenSetup>> {
        let base = &self.range.base_tip;
        let failed = match self.set_up_worktree(slot.clone(), commit, attempt) {
            Err(failed) if failed.code == Code::SetupFailed && commit != base => failed,
            other => return other.map(Ok),
        };
        let on_base = self.attempt(&format!("{} on {}", attempt.task, self.range.identity.base))?;
        self.set_up_worktree(slot.clone(), base, &on_base).map_err(|_| failed)?;
        let failed = match self.set_up_worktree(slot, commit, attempt) {
            Err(failed) if failed.code == Code::SetupFailed => failed,
            other => return other.map(Ok),
        };
        let number =
            |log: &PathBuf| log.file_stem()?.to_str()?.strip_prefix("setup-")?.parse::<u32>().ok();
        let logs = files::entries(&attempt.dir)?.into_iter().filter(|it| number(it).is_some());
        let newest =
            logs.max_by_key(|it| (it.metadata().and_then(|it| it.modified()).ok(), number(it)));
        newest.map(|log| Err(BrokenSetup { message: failed.message.clone(), log })).ok_or(failed)
    }
}
