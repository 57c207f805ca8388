//! A change as git and the forge show it now.

mod head;
mod subject;

use std::sync::{Arc, OnceLock};

use git_gate_core::green::Offer;
use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::ledger::{Identity, Ledger, Move, Target};
use git_gate_core::policy::SecurityDecision;
use git_gate_core::{Refusal, Result};
use git_gate_forge::Pull;
use git_gate_repo::Repo;
use git_gate_repo::diff::Diff;

pub(crate) use self::head::{check_head, find_head, pull_ref, push_remote};
pub(crate) use self::subject::{Subject, adoptable_ledger};
use crate::Site;

pub struct Change {
    pub pull: Option<Pull>,
    pub offer: Offer,
    pub span: Span,
}

/// A head against a base.
pub struct Span {
    pub identity: Identity,
    pub head: CommitId,
    pub base_tip: CommitId,
    pub merge_base: CommitId,
    diff: OnceLock<Diff>,
}

impl Change {
    pub fn branch(&self) -> &BranchName {
        self.span.identity.branch.as_ref().expect("a live change is on a branch")
    }
}

impl Span {
    /// Against the base as last fetched.
    pub fn new(site: &Site, identity: &Identity, head: CommitId) -> Result<Self> {
        let base_tip = site.base_tip(identity)?;
        let merge_base = site.repo.merge_base(&base_tip, &head)?.ok_or_else(|| {
            let Identity { change, base, .. } = identity;
            let hint = match site.repo.is_shallow() {
                true => "fetch the whole history: git fetch --unshallow".to_owned(),
                false => format!("rebase it onto {base}, or name its real base with --base BRANCH"),
            };
            Refusal::new(
                "unrelated-histories",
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
                "empty-diff",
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

    pub fn security_decision(&self, site: &Site) -> Result<SecurityDecision> {
        let diff = self.diff(&site.repo)?;
        let (source, paths) = (self.identity.branch.as_ref(), diff.paths().collect::<Vec<_>>());
        Ok(site.policy.security_decision(source, &self.identity.base, &paths, diff.patch()))
    }

    /// How this differs from the ledger's generation, if it does.
    pub fn move_from(&self, site: &Site, ledger: &Ledger) -> Result<Option<Move>> {
        let Some(old) = &ledger.generation.target else { return Ok(None) };
        let repo = &site.repo;
        let same_base =
            old.base == self.identity.base && repo.contains(&self.merge_base, &old.merge_base)?;
        if same_base && old.head == self.head {
            return Ok(None);
        }
        let base_only = same_base
            && repo.has_commit(&old.head)?
            && repo.merge_tree(&self.merge_base, &old.head)?.clean()
                == Some(&repo.tree_of(&self.head)?);
        self.as_move(site, ledger, base_only).map(Some)
    }

    pub(crate) fn as_move(&self, site: &Site, ledger: &Ledger, base_only: bool) -> Result<Move> {
        Ok(Move {
            from: ledger.generation.number,
            target: self.target(&site.repo)?,
            base_only,
            security_required: ledger.rules.has_security_review()
                && self.security_decision(site)?.required,
        })
    }
}
