//! A head against a base, as git shows them now.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::{Identity, Ledger, Move, Target};
use git_gate_core::policy::SecurityDecision;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::diff::Diff;
use git_gate_repo::history::MergedTree;

use super::stack::Parent;
use crate::Project;

/// A head against a base.
pub struct Span {
    pub identity: Identity,
    pub head: CommitId,
    pub base_tip: CommitId,
    /// Where its own commits start. In a stack, that is a commit of the parent.
    pub merge_base: CommitId,
    pub parent: Option<Parent>,
    diff: OnceLock<Diff>,
    renamed_paths: OnceLock<Result<Vec<String>>>,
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
        let parent = Parent::of(project, identity, (&head, &base_tip, &merge_base))?;
        let merge_base = parent.as_ref().and_then(|it| it.fork.clone()).unwrap_or(merge_base);
        Ok(Self {
            identity: identity.clone(),
            head,
            base_tip,
            merge_base,
            parent,
            diff: OnceLock::new(),
            renamed_paths: OnceLock::new(),
        })
    }

    /// What the change would make of `onto`. A parent that was squashed is not merged again.
    pub fn merged_into(&self, repo: &Repo, onto: &CommitId) -> Result<MergedTree> {
        match self.parent.as_ref().and_then(|parent| parent.fork.as_ref()) {
            Some(fork)
                if !repo.contains(onto, fork)?
                    && self.parent.as_ref().is_some_and(|it| it.landed) =>
            {
                repo.apply_onto(onto, fork, &self.head)
            }
            _ => repo.merge_tree(onto, &self.head),
        }
    }

    /// What to merge into the head in order to bring in `base`. After a parent was squashed, that is
    /// a commit of the same tree which also has the parent's history.
    pub(crate) fn base_to_merge(&self, repo: &Repo, base: &CommitId) -> Result<CommitId> {
        match self.parent.as_ref().filter(|it| it.landed).and_then(|it| it.fork.as_ref()) {
            Some(fork) if *base == self.base_tip => {
                repo.scratch_commit(&repo.tree_of(base)?, &[base, fork])
            }
            _ => Ok(base.clone()),
        }
    }

    /// The files in which a merge since `old` has resolved a conflict, and that no other commit changes.
    fn resolved_since(&self, repo: &Repo, old: &Target) -> Result<Vec<String>> {
        if old.merge_base == self.merge_base || !repo.contains(&self.head, &old.head)? {
            return Ok(Vec::new());
        }
        let edited = repo.edited_outside_merges(&old.head, &self.head, &self.merge_base)?;
        let conflicts = repo.remerge(&old.head, &self.merge_base)?.conflicts.into_keys();
        Ok(conflicts.filter(|path| !edited.contains(path)).collect())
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

    /// The names that the base has given to the change's files since the merge base.
    pub(crate) fn renamed_paths(&self, repo: &Repo) -> Result<&[String]> {
        let find = || {
            if self.merge_base == self.base_tip {
                return Ok(Vec::new());
            }
            let own: BTreeSet<_> = self.diff(repo)?.paths().collect();
            let mut paths = repo.paths_on((&self.merge_base, &self.head), &self.base_tip)?;
            paths.retain(|path| !own.contains(path.as_str()));
            Ok(paths)
        };
        self.renamed_paths.get_or_init(find).as_deref().map_err(Clone::clone)
    }

    /// The change's files, under every name that it or the base gives them.
    pub(crate) fn paths(&self, repo: &Repo) -> Result<Vec<&str>> {
        let renamed = self.renamed_paths(repo)?.iter().map(String::as_str);
        Ok(self.diff(repo)?.paths().chain(renamed).collect())
    }

    /// What path rules are matched against. Empty where the policy has none.
    pub(crate) fn ruled_paths(&self, project: &Project) -> Result<Vec<String>> {
        let paths = project.policy.has_path_rules().then(|| self.paths(&project.repo));
        Ok(paths.transpose()?.into_iter().flatten().map(str::to_owned).collect())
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
            parent: self.parent.clone(),
            diff: OnceLock::new(),
            renamed_paths: OnceLock::new(),
        })
    }

    pub fn security_decision(&self, project: &Project) -> Result<SecurityDecision> {
        let diff = self.diff(&project.repo)?;
        let (source, paths) = (self.identity.branch.as_ref(), self.paths(&project.repo)?);
        Ok(project.policy.security_decision(source, &self.identity.base, &paths, diff.patch()))
    }

    /// The decision that requires a security review, where the round has waived it. A waiver may
    /// rest on a branch name that the forge does not bear out, if it was recorded step by step, or on
    /// the name of a file that the base has since renamed.
    pub(crate) fn overruled_waiver(
        &self,
        project: &Project,
        ledger: &Ledger,
    ) -> Result<Option<SecurityDecision>> {
        let waiver = ledger.generation.security.as_ref().filter(|it| !it.required);
        let Some(waiver) = waiver else { return Ok(None) };
        let branch = self.identity.branch.as_ref().map(|it| it.as_str());
        if waiver.source_branch.as_deref() == branch
            && self.renamed_paths(&project.repo)?.is_empty()
        {
            return Ok(None);
        }
        Ok(Some(self.security_decision(project)?).filter(|it| it.required))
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
        // It counts as the same change if the old head, rebased, is the new one.
        let new = (&self.merge_base, &self.head);
        let edited = repo
            .has_commit(&old.head)?
            .then(|| repo.edited_since((&old.merge_base, &old.head), new))
            .transpose()?;
        let is_same = edited.as_ref().is_some_and(Vec::is_empty);
        let landed = self.parent.as_ref().filter(|parent| parent.landed && is_same);
        let restacked = landed.map_or(Ok(false), |it| repo.contains(&it.head, &old.merge_base))?;
        let mut moved = self.as_move(project, ledger, is_same && (same_base || restacked))?;
        let footprint = Arc::unwrap_or_clone(moved.target.footprint).after(
            &old.footprint,
            &edited.unwrap_or_default(),
            &self.head,
        );
        moved.target.footprint = Arc::new(footprint);
        let mut moved = Move { restacked, ..moved };
        if same_base && !is_same {
            moved.resolved = self.resolved_since(repo, old)?;
        }
        // Otherwise a new round scans them.
        if ledger.keeps_review(&moved) && ledger.rules.gates.contains_key(&GateName::diff_check()) {
            let secrets = self.secrets(project, None)?.into_iter().filter(|it| !it.is_allowed);
            moved.secrets = secrets.map(|it| it.key).collect();
        }
        Ok(Some(moved))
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
            restacked: false,
            resolved: Vec::new(),
            secrets: vec![],
            security_required: ledger.rules.has_security_review()
                && self.security_decision(project)?.required,
        })
    }
}
