//! A head against a base, as git shows them now.

use std::sync::{Arc, OnceLock};

use git_gate_core::id::CommitId;
use git_gate_core::ledger::{Identity, Ledger, Move, Target};
use git_gate_core::policy::SecurityDecision;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::diff::Diff;

use crate::Project;

/// A head against a base.
pub struct Span {
    pub identity: Identity,
    pub head: CommitId,
    pub base_tip: CommitId,
    pub merge_base: CommitId,
    diff: OnceLock<Diff>,
}

impl Span {
    /// Against the base as last fetched.
    pub fn new(project: &Project, identity: &Identity, head: CommitId) -> Result<Self> {
        let base_tip = project.base_tip(identity)?;
        let merge_base = project.repo.merge_base(&base_tip, &head)?.ok_or_else(|| {
            let Identity { change, base, .. } = identity;
            let hint = match project.repo.is_shallow() {
                true => "fetch the whole history: git fetch --unshallow".to_owned(),
                false => format!("rebase it onto {base}, or name its real base with --base BRANCH"),
            };
            Refusal::new(
                Code::UnrelatedHistories,
                format!("{change} and {base} share no history"),
                hint,
            )
        })?;
        Ok(Self { identity: identity.clone(), head, base_tip, merge_base, diff: OnceLock::new() })
    }

    /// From the merge base. An empty one is refused: it is never a pass.
    pub fn diff(&self, repo: &Repo) -> Result<&Diff> {
        if let Some(diff) = self.diff.get() {
            return Ok(diff);
        }
        let diff = repo.diff(&self.merge_base, &self.head)?;
        if diff.is_empty() {
            let Identity { change, base, .. } = &self.identity;
            return Err(Refusal::new(
                Code::EmptyDiff,
                format!("{change} changes nothing against {base}"),
                "commit your work first, or name another change: git gate run BRANCH",
            ));
        }
        Ok(self.diff.get_or_init(|| diff))
    }

    pub fn target(&self, repo: &Repo) -> Result<Target> {
        Ok(Target {
            head: self.head.clone(),
            base: self.identity.base.clone(),
            merge_base: self.merge_base.clone(),
            footprint: Arc::new(self.diff(repo)?.footprint()),
        })
    }

    /// The generation's target, once it has one.
    pub(crate) fn target_in(&self, repo: &Repo, ledger: &Ledger) -> Result<Target> {
        ledger.generation.target.clone().map_or_else(|| self.target(repo), Ok)
    }

    /// What the generation reviews, where that is not this. The merge base alone may differ: a
    /// base that has taken in a part of the change is no move.
    pub(crate) fn as_reviewed(&self, ledger: &Ledger) -> Option<Self> {
        let Target { head, merge_base, .. } = ledger.generation.target.as_ref()?;
        (*head != self.head || *merge_base != self.merge_base).then(|| Self {
            identity: self.identity.clone(),
            head: head.clone(),
            base_tip: self.base_tip.clone(),
            merge_base: merge_base.clone(),
            diff: OnceLock::new(),
        })
    }

    pub fn security_decision(&self, project: &Project) -> Result<SecurityDecision> {
        let diff = self.diff(&project.repo)?;
        let (source, paths) = (self.identity.branch.as_ref(), diff.paths().collect::<Vec<_>>());
        Ok(project.policy.security_decision(source, &self.identity.base, &paths, diff.patch()))
    }

    /// How this differs from the ledger's generation, if it does.
    pub fn move_from(&self, project: &Project, ledger: &Ledger) -> Result<Option<Move>> {
        let Some(old) = &ledger.generation.target else { return Ok(None) };
        let repo = &project.repo;
        let same_base =
            old.base == self.identity.base && repo.contains(&self.merge_base, &old.merge_base)?;
        if same_base && old.head == self.head {
            return Ok(None);
        }
        let base_only = same_base
            && repo.has_commit(&old.head)?
            && repo.merge_tree(&self.merge_base, &old.head)?.clean()
                == Some(&repo.tree_of(&self.head)?);
        self.as_move(project, ledger, base_only).map(Some)
    }

    pub(crate) fn as_move(
        &self,
        project: &Project,
        ledger: &Ledger,
        base_only: bool,
    ) -> Result<Move> {
        Ok(Move {
            from: ledger.generation.number,
            target: self.target(&project.repo)?,
            base_only,
            security_required: ledger.rules.has_security_review()
                && self.security_decision(project)?.required,
        })
    }
}
