//! What a run has landed, so that it can name the other change where it takes two to fail.

use std::sync::{Mutex, MutexGuard, PoisonError};

use git_gate_core::batch::{Company, first_to_fail};
use git_gate_core::id::{BranchName, ChangeId, CommitId, TreeId};
use git_gate_core::ledger::Identity;
use git_gate_core::{Code, Refusal, Result};

use super::testing::test;
use crate::Project;
use crate::change::Change;
use crate::jobs::regenerate;

/// An earlier landing is not named as the other change.
const MOST_KEPT: usize = 100;

#[derive(Default)]
pub(crate) struct Landings {
    /// Oldest first.
    landed: Mutex<Vec<EarlierLanding>>,
    unchecked: Mutex<Option<Expected>>,
}

/// What a merge on the forge must have given.
struct Expected {
    identity: Identity,
    tree: TreeId,
    commit: Option<CommitId>,
}

#[derive(Clone)]
struct EarlierLanding {
    change: ChangeId,
    head: CommitId,
    base: BranchName,
    paths: Vec<String>,
    /// The base just before it.
    before: CommitId,
}

impl Landings {
    fn landed(&self) -> MutexGuard<'_, Vec<EarlierLanding>> {
        self.landed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, Change { project, range, ledger, .. }: &Change<'_>, before: CommitId) {
        let paths = range.diff(&project.repo).into_iter().flat_map(|diff| diff.paths());
        let mut landed = self.landed();
        if landed.len() == MOST_KEPT {
            landed.remove(0);
        }
        landed.push(EarlierLanding {
            change: ledger.change().clone(),
            head: range.head.clone(),
            base: range.identity.base.clone(),
            paths: paths.map(str::to_owned).collect(),
            before,
        });
    }

    /// No forge lets the base be pinned, so it is looked at afterwards: at `commit`, or else at its tip.
    pub(super) fn expect(
        &self,
        project: &Project,
        identity: Identity,
        tree: TreeId,
        commit: Option<CommitId>,
    ) -> Result<()> {
        *self.unchecked() = Some(Expected { identity, tree, commit });
        self.check_last_merge(project)
    }

    /// Nothing more lands until the last merge is known to have given the tree that was verified.
    pub(super) fn check_last_merge(&self, project: &Project) -> Result<()> {
        let mut unchecked = self.unchecked();
        let (Some(Expected { identity, tree, commit }), Some(remote)) =
            (&*unchecked, &project.remote)
        else {
            return Ok(());
        };
        let Identity { change, base, .. } = identity;
        remote.fetch(&project.repo, &[], &[remote.tracking_refspec(base)])?;
        let landed = commit.clone().map_or_else(|| project.base_tip(identity), Ok)?;
        if project.repo.tree_of(&landed)? != *tree {
            return Err(Refusal::new(
                Code::OtherTreeLanded,
                format!(
                    "nothing was merged after {change}, since {base} may not have the tree that was verified"
                ),
                format!("check {base} with `git gate doctor --run`, then run the command again"),
            ));
        }
        *unchecked = None;
        Ok(())
    }

    fn unchecked(&self) -> MutexGuard<'_, Option<Expected>> {
        self.unchecked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Those that `change` conflicts with in any of these files.
    pub fn conflicting(
        &self,
        Change { project, range, .. }: &Change<'_>,
        files: &[String],
    ) -> Vec<ChangeId> {
        let conflicts = |other: &&EarlierLanding| {
            other.base == range.identity.base
                && other.paths.iter().any(|path| files.contains(path))
                && project
                    .repo
                    .merge_tree(&other.head, &range.head)
                    .is_ok_and(|it| it.clean().is_none())
        };
        self.landed().iter().filter(conflicts).map(|other| other.change.clone()).collect()
    }

    /// The one without which the named verification passes, if there is one.
    pub(super) fn fails_with(&self, change: &Change<'_>, name: &str) -> Option<ChangeId> {
        let (repo, range) = (&change.project.repo, &change.range);
        let command = change.project.policy.verification(name)?;
        let on_base: Vec<_> =
            self.landed().iter().filter(|it| it.base == range.identity.base).cloned().collect();
        // It cannot be tested without its parent.
        let is_parent = |it: &EarlierLanding| {
            range.parent.as_ref().is_some_and(|parent| parent.change == it.change)
        };
        let others = on_base.rsplit(is_parent).next()?;
        let passes = |other: &EarlierLanding| {
            let merged = regenerate::merge_into(change, &other.before).ok()?;
            let commit =
                repo.scratch_commit(merged.clean()?, &[&other.before, &range.head]).ok()?;
            change
                .request
                .console
                .note(&format!("testing it on the base from before {}", other.change));
            let runs = test(
                change,
                std::slice::from_ref(command),
                (&commit, merged.clean()?),
                Company::Any,
            );
            Some(runs.ok()?.iter().all(|run| run.passed))
        };
        first_to_fail(others.len(), |n| passes(&others[n]) == Some(true))
            .map(|it| others[it].change.clone())
    }
}
