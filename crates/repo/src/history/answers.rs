//! Remembers git's answers about commits for as long as this process runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::{Mutex, MutexGuard, PoisonError};

use git_gate_core::Result;
use git_gate_core::id::CommitId;

use crate::Repo;

/// By repository and question. `None` is git's "no".
type Answers = BTreeMap<OsString, BTreeMap<String, Option<String>>>;

fn answers() -> MutexGuard<'static, Answers> {
    static ANSWERS: Mutex<Answers> = Mutex::new(BTreeMap::new());
    ANSWERS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Repo {
    /// For a question that names commits only by id, whose answer never changes. A shallow clone
    /// may still gain history, so its answers are not kept.
    pub(crate) fn ask_history(&self, args: &[&str]) -> Result<Option<String>> {
        if let Some(answer) = self.known_answer(args) {
            return Ok(answer);
        }
        let is_shallow = self.is_shallow();
        let answer = self.git().args(args).answer()?;
        if !is_shallow {
            answers()
                .entry(self.common_dir().into())
                .or_default()
                .insert(args.join(" "), answer.clone());
        }
        Ok(answer)
    }

    pub(crate) fn known_answer(&self, args: &[&str]) -> Option<Option<String>> {
        answers().get(self.common_dir().as_os_str())?.get(&args.join(" ")).cloned()
    }

    /// Whether a merge base that git has already given shows that `tip` contains `ancestor`.
    pub(crate) fn is_known_ancestor(&self, ancestor: &CommitId, tip: &CommitId) -> bool {
        let merge_base = self.known_answer(&["merge-base", ancestor.as_str(), tip.as_str()]);
        ancestor == tip || merge_base.flatten().as_deref() == Some(ancestor.as_str())
    }

    pub(crate) fn count_known_answers(&self) -> usize {
        answers().get(self.common_dir().as_os_str()).map_or(0, BTreeMap::len)
    }
}
