//! Names the later work on the base that needs the change which is to be reverted.

use git_gate_core::batch::first_to_fail;
use git_gate_core::id::{ChangeId, CommitId, TreeId};
use git_gate_core::ledger::Ledger;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::history::MergedTree;
use git_gate_repo::resolve::Resolved;

use super::Revert;
use crate::change::reverted::{LandedDiff, landed_as};
use crate::jobs::verify::first_failure;

/// A later landing, or a commit that was made on the base without the gate.
struct Later {
    ledger: Option<Ledger>,
    commit: CommitId,
}

impl Revert<'_> {
    /// Gives the tree without the change, unless a later one is stacked on it or edits its lines.
    pub(super) fn check_nothing_depends(&self, undone: &Resolved) -> Result<TreeId> {
        let (repo, identity) = (&self.project.repo, &self.ledger.identity);
        let names =
            [Some(identity.change.clone()), identity.own_branch().cloned().map(ChangeId::Branch)];
        let files = match &undone.outcome {
            _ if undone.finished().is_some() => Vec::new(),
            MergedTree::Conflicts(files) => files.clone(),
            MergedTree::Clean(_) => undone.resolutions.iter().map(|it| it.path.clone()).collect(),
        };
        let (mut dependents, mut before) = (Vec::new(), self.landed.commit.clone());
        for later in self.later()? {
            let before = std::mem::replace(&mut before, later.commit.clone());
            let parent = later.ledger.as_ref().map(|it| &it.identity.parent);
            let is_stacked = parent.is_some_and(|it| it.is_some() && names.contains(it));
            let edits = || -> Result<bool> {
                let paths = repo.paths_between(&repo.tree_of(&later.commit)?, &before)?;
                Ok(paths.iter().any(|it| files.contains(it)))
            };
            if (is_stacked || (!files.is_empty() && edits()?)) && !self.is_undone(&later)? {
                dependents.push(later);
            }
        }
        match undone.finished() {
            Some(tree) if tree == repo.tree_of(&self.tip)? => Err(Refusal::new(
                Code::EmptyDiff,
                format!("later commits have removed or moved all that {} added", identity.change),
                "if its code is now in other files, remove it there on a new branch",
            )),
            Some(tree) if dependents.is_empty() => Ok(tree),
            Some(_) => Err(self.needed_by(&dependents, "as a stacked change")),
            None => {
                let files = text::clip(&text::line(&text::list(files)), 300);
                Err(self.needed_by(&dependents, &format!("since its revert conflicts in {files}")))
            }
        }
    }

    /// For a revert that has failed a test: finds the first later change with which it fails.
    pub(super) fn needed_by_a_test(&self) -> Result<Option<Refusal>> {
        let (later, mut failures) = (self.later()?, Vec::new());
        let mut passes = |count: usize| {
            let onto = count.checked_sub(1).map_or(&self.landed.commit, |it| &later[it].commit);
            let failure = self.failure_on(onto).ok().flatten();
            let passes = failure.is_none();
            failures.extend(failure);
            passes
        };
        if later.is_empty() || passes(later.len()) {
            return Ok(None);
        }
        let found = first_to_fail(later.len(), passes).zip(failures.first());
        Ok(found.map(|(at, failure)| {
            self.needed_by(&later[at..=at], &format!("since without it {failure}"))
        }))
    }

    fn failure_on(&self, onto: &CommitId) -> Result<Option<String>> {
        let Some(tree) = self.undone_on(onto)?.finished() else { return Ok(None) };
        let (console, commit) =
            (self.request.console, self.project.repo.scratch_commit(&tree, &[onto])?);
        console.note(&format!("testing the revert on {}", onto.short()));
        first_failure(&self.project, console, &self.ledger.identity.base, &commit)
    }

    /// Oldest first.
    fn later(&self) -> Result<Vec<Later>> {
        let (project, mut later, mut rebased) = (&self.project, Vec::new(), Vec::new());
        for commit in project.repo.first_parents(&self.landed.commit, &self.tip)? {
            if rebased.contains(&commit) || !project.repo.contains(&commit, &self.landed.commit)? {
                continue;
            }
            let ledger = landed_as(project, &commit)?;
            if let Some(LandedDiff { before, after, .. }) = self.diff_of(ledger.as_ref())? {
                rebased = project.repo.first_parents(&before, &after)?;
            }
            later.push(Later { ledger, commit });
        }
        later.reverse();
        Ok(later)
    }

    fn diff_of(&self, ledger: Option<&Ledger>) -> Result<Option<LandedDiff>> {
        ledger.map_or(Ok(None), |it| LandedDiff::of(&self.project, it, &self.tip))
    }

    fn is_undone(&self, later: &Later) -> Result<bool> {
        let landed = self.diff_of(later.ledger.as_ref())?;
        landed.map_or(Ok(false), |it| it.is_undone(&self.project.repo, &self.tip))
    }

    fn needed_by(&self, dependents: &[Later], how: &str) -> Refusal {
        let name = |it: &Later| match &it.ledger {
            Some(ledger) => ledger.change().to_string(),
            None => format!("commit {}", it.commit.short()),
        };
        let (change, base) = (self.ledger.change(), &self.ledger.identity.base);
        let names = match dependents {
            [] => format!("later work on {base}"),
            _ => text::list(dependents.iter().map(name)),
        };
        let by_hand = "undo it by hand on a new branch, and land that";
        let hint = match dependents.last().and_then(|it| it.ledger.as_ref()) {
            Some(last) => format!(
                "{by_hand}; or revert those first, the newest first: git gate revert {} --reason REASON",
                last.change().word()
            ),
            None => format!("{by_hand}: git gate land"),
        };
        let message = format!("nothing was reverted: {change} is needed by {names}, {how}");
        Refusal::new(Code::HasDependents, message, hint)
    }
}
