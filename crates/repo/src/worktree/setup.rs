//! Remembers what the policy's `setup` made, so that it runs once per head and worktree.

use std::collections::BTreeSet;
use std::fs;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, Digest};
use serde::{Deserialize, Serialize};

use super::Worktree;
use crate::files::{self, At};
use crate::history::fields;

const STAMP: &str = "gate-setup.json";

/// Each goes on a command line. Past this many, setup runs again instead.
const MOST_PATHS: usize = 2000;

#[derive(Serialize, Deserialize)]
struct Stamp {
    head: CommitId,
    setup: Digest,
    /// Files, and whole folders.
    made: Vec<String>,
    /// Each file of those that git would add.
    unignored: BTreeSet<String>,
}

impl Worktree {
    /// After a reset, which forgets any other setup.
    pub fn is_set_up(&self, head: &CommitId) -> bool {
        self.stamp(head).is_some_and(|it| it.made.iter().all(|path| self.path.join(path).exists()))
    }

    pub(super) fn was_set_up(&self, head: &CommitId, setup: Option<&Digest>) -> bool {
        self.stamp(head).is_some_and(|stamp| Some(&stamp.setup) == setup)
    }

    pub(super) fn forget_setup(&self) -> Result<()> {
        let path = self.git_dir.join(STAMP);
        files::optional(fs::remove_file(&path)).map(drop).at("remove", &path)
    }

    pub fn remember_setup(&self, head: &CommitId, setup: Digest) -> Result<()> {
        let untracked = self.git().args(["ls-files", "-z", "--others", "--directory"]).bytes()?;
        let stamp = Stamp {
            head: head.clone(),
            setup,
            made: fields(&untracked).collect(),
            unignored: fields(&self.unignored().bytes()?).collect(),
        };
        if stamp.made.len() > MOST_PATHS {
            return Ok(());
        }
        files::write(
            &self.git_dir.join(STAMP),
            serde_json::to_vec(&stamp).expect("a stamp has string keys"),
        )
    }

    /// As ignore patterns that match exactly those paths.
    pub(super) fn made_by_setup(&self, head: &CommitId) -> impl Iterator<Item = String> {
        let literal = |c: char| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
        let made = self.stamp(head).into_iter().flat_map(|stamp| stamp.made);
        made.map(move |path| std::iter::once('/').chain(path.chars().flat_map(literal)).collect())
    }

    pub(super) fn files_of_setup(&self) -> BTreeSet<String> {
        self.last_stamp().map(|stamp| stamp.unignored).unwrap_or_default()
    }

    fn stamp(&self, head: &CommitId) -> Option<Stamp> {
        self.last_stamp().filter(|stamp| stamp.head == *head)
    }

    fn last_stamp(&self) -> Option<Stamp> {
        serde_json::from_slice(&fs::read(self.git_dir.join(STAMP)).ok()?).ok()
    }
}
