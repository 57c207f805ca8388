//! Asks git each question about commit ids once. A run asks the same ones whenever it reads a change.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use git_gate_core::Result;

use crate::Repo;

/// By repository and question. `None` is git's "no".
static ANSWERS: Mutex<BTreeMap<(PathBuf, String), Option<String>>> = Mutex::new(BTreeMap::new());

impl Repo {
    /// For a question that names commits only by id, whose answer never changes. A shallow clone
    /// may still gain history, so its answers are not kept.
    pub(crate) fn ask_history(&self, args: &[&str]) -> Result<Option<String>> {
        let answers = || ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
        let question = (self.common_dir().to_owned(), args.join(" "));
        if let Some(answer) = answers().get(&question) {
            return Ok(answer.clone());
        }
        let is_shallow = self.is_shallow();
        let answer = self.git().args(args).answer()?;
        answers().extend((!is_shallow).then(|| (question, answer.clone())));
        Ok(answer)
    }
}
