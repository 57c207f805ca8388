//! Remembers what the policy's `setup` made, so that it runs once per head and worktree, and a step
//! with `inputs` only when those change.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, Digest};
use git_gate_core::policy::PathSet;
use serde::{Deserialize, Serialize};

use super::Worktree;
use crate::files::{self, At};
use crate::history::fields;

const STAMP: &str = "gate-setup.json";
const STEPS: &str = "gate-setup-steps.json";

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
    /// It changed the repository, which each reset makes anew.
    #[serde(default)]
    must_run_again: bool,
}

/// For each step with `inputs` that succeeded: their digest, and the paths that it left.
type Steps = BTreeMap<usize, (Digest, BTreeSet<String>)>;

impl Worktree {
    /// Files, and whole folders.
    pub fn untracked(&self) -> Result<BTreeSet<String>> {
        Ok(fields(&self.list_untracked()?).collect())
    }

    /// As git prints them, since a name may not be UTF-8.
    pub(super) fn list_untracked(&self) -> Result<Vec<u8>> {
        self.git().args(["ls-files", "-z", "--others", "--directory"]).bytes()
    }

    pub fn digest_of_files(&self, head: &CommitId, paths: &PathSet) -> Result<Digest> {
        let listed = self.git().args(["ls-tree", "-r", "-z"]).arg(head).bytes()?;
        let is_named =
            |entry: &String| entry.split_once('\t').is_some_and(|it| paths.matches(it.1));
        Ok(Digest::of_json(&fields(&listed).filter(is_named).collect::<Vec<_>>()))
    }

    /// Whether the step has run on these inputs, and all that it made has been kept.
    pub fn has_run(&self, step: usize, inputs: &Digest) -> bool {
        self.steps().get(&step).is_some_and(|(digest, made)| {
            digest == inputs && made.iter().all(|path| self.path.join(path).exists())
        })
    }

    pub fn forget_steps_from(&self, step: usize) -> Result<()> {
        self.edit_steps(|steps| steps.retain(|index, _| *index < step))
    }

    pub fn remember_step(&self, step: usize, inputs: Digest, made: BTreeSet<String>) -> Result<()> {
        self.edit_steps(|steps| drop(steps.insert(step, (inputs, made))))
    }

    fn steps(&self) -> Steps {
        let saved = fs::read(self.git_dir.join(STEPS)).unwrap_or_default();
        serde_json::from_slice(&saved).unwrap_or_default()
    }

    fn edit_steps(&self, edit: impl FnOnce(&mut Steps)) -> Result<()> {
        let mut steps = self.steps();
        edit(&mut steps);
        files::write(&self.git_dir.join(STEPS), serde_json::json!(steps).to_string())
    }

    /// After a reset, which forgets any other setup.
    pub fn is_set_up(&self, head: &CommitId) -> bool {
        let stamp = self.stamp(head).filter(|it| !it.must_run_again);
        stamp.is_some_and(|it| it.made.iter().all(|path| self.path.join(path).exists()))
    }

    pub(super) fn was_set_up(&self, head: &CommitId, setup: Option<&Digest>) -> bool {
        self.stamp(head).is_some_and(|stamp| Some(&stamp.setup) == setup)
    }

    pub(super) fn forget_setup(&self) -> Result<()> {
        let path = self.git_dir.join(STAMP);
        files::optional(fs::remove_file(&path)).map(drop).at("remove", &path)
    }

    pub fn remember_setup(&self, head: &CommitId, setup: Digest) -> Result<()> {
        let stamp = Stamp {
            head: head.clone(),
            setup,
            must_run_again: self.own_repository_has_changed(),
            made: self.untracked()?.into_iter().collect(),
            unignored: fields(&super::checkout::unignored(self.git()).bytes()?).collect(),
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
