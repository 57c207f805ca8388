//! The folder and the variables, as far as the text of a command line tells.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git_gate_repo::environment;

use super::{UNKNOWN, is_known};

/// What a command inherits from those before it.
#[derive(Clone, Debug)]
pub struct Scope {
    /// `None` if only running the command would tell.
    pub dir: Option<PathBuf>,
    /// Those that the command line sets. All count as exported.
    pub variables: BTreeMap<String, String>,
}

impl Scope {
    pub fn enter(&mut self, dir: &str) {
        let from = self.dir.take().or_else(|| dir.starts_with('/').then(PathBuf::new));
        self.dir = from.map(|from| from.join(dir)).filter(|to| is_known(dir) && to.is_dir());
    }

    pub(super) fn value(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned().or_else(|| match name {
            "PWD" => Some(self.dir.as_ref()?.to_string_lossy().into_owned()),
            "HOME" | "CLAUDE_PROJECT_DIR" => environment::variable(name),
            _ => None,
        })
    }

    /// Whether the word was `NAME=value`.
    pub(super) fn assign(&mut self, word: &str) -> bool {
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let pair = word.split_once('=').map(|(name, value)| match name.split_once(['+', '[']) {
            Some((name, _)) => (name, UNKNOWN),
            None => (name, value),
        });
        let pair = pair.filter(|(name, _)| is_name(name));
        pair.map(|(name, value)| self.variables.insert(name.into(), value.into())).is_some()
    }

    /// Forgets whatever differs in `other`, where the shell may have reached either.
    pub(super) fn or(&mut self, other: &Self) {
        self.dir.take_if(|dir| other.dir.as_ref() != Some(dir));
        for (name, value) in &other.variables {
            if self.variables.get(name) != Some(value) {
                self.variables.insert(name.clone(), UNKNOWN.into());
            }
        }
    }
}
