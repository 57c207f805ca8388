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

    /// Whether `tip` contains `ancestor`, if git has already given their merge base.
    pub(crate) fn known_to_contain(&self, tip: &CommitId, ancestor: &CommitId) -> Option<bool> {
        if ancestor == tip {
            return Some(true);
        }
        let known =
            |a: &CommitId, b: &CommitId| self.known_answer(&["merge-base", a.as_str(), b.as_str()]);
        let merge_base = known(ancestor, tip).or_else(|| known(tip, ancestor))?;
        Some(merge_base.as_deref() == Some(ancestor.as_str()))
    }

    pub(crate) fn count_known_answers(&self) -> usize {
        answers().get(self.common_dir().as_os_str()).map_or(0, BTreeMap::len)
    }
}
