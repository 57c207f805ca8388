//! Asks git each question about commit ids once. A run asks the same ones whenever it reads a change.

use std::path::PathBuf;

use git_gate_core::Result;

use crate::{Memo, Repo};

/// By repository and question. `None` is git's "no".
static ANSWERS: Memo<(PathBuf, String), Option<String>> = Memo::new(1024);

impl Repo {
    /// For a question that names commits only by id, whose answer never changes. A shallow clone
    /// may still gain history, so its answers are not kept.
    pub(crate) fn ask_history(&self, args: &[&str]) -> Result<Option<String>> {
        let question = (self.common_dir().to_owned(), args.join(" "));
        if let Some(answer) = ANSWERS.get(&question) {
            return Ok(answer);
        }
        let is_shallow = self.is_shallow();
        let answer = self.git().args(args).answer()?;
        if !is_shallow {
            ANSWERS.insert(question, answer.clone());
        }
        Ok(answer)
    }
}
