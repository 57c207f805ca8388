//! Remembers what the policy's `setup` made, so that it runs once per head and worktree.

use std::fs;

use git_gate_core::Result;
use git_gate_core::id::CommitId;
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
    commands: Vec<String>,
    made: Vec<String>,
}

impl Worktree {
    pub fn is_set_up(&self, head: &CommitId, commands: &[String]) -> bool {
        self.stamp(head).is_some_and(|stamp| {
            stamp.commands == commands
                && stamp.made.iter().all(|path| self.path.join(path).exists())
        })
    }

    pub(super) fn was_set_up_at(&self, head: &CommitId) -> bool {
        self.stamp(head).is_some()
    }

    pub(super) fn forget_setup(&self) -> Result<()> {
        let path = self.git_dir.join(STAMP);
        files::optional(fs::remove_file(&path)).map(drop).at("remove", &path)
    }

    pub fn remember_setup(&self, head: &CommitId, commands: &[String]) -> Result<()> {
        let untracked = self.git().args(["ls-files", "-z", "--others", "--directory"]).bytes()?;
        let stamp = Stamp {
            head: head.clone(),
            commands: commands.to_vec(),
            made: fields(&untracked).collect(),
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

    fn stamp(&self, head: &CommitId) -> Option<Stamp> {
        let stamp: Stamp =
            serde_json::from_slice(&fs::read(self.git_dir.join(STAMP)).ok()?).ok()?;
        (stamp.head == *head).then_some(stamp)
    }
}
