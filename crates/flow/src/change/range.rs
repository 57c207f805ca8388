//! A head against a base, as git shows them now.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use git_gate_core::conflicts::Means;
use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::key::normalise_path;
use git_gate_core::ledger::{Identity, LandingDiff, Ledger, Target};
use git_gate_core::policy::SecurityDecision;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::diff::Diff;
use git_gate_repo::landed::{KnownMerge, Landed, Unclear};
use git_gate_repo::resolve::{Resolved, Resolver};

use super::reverted::{LandedDiff, brought_back, to_bring_back};
use super::stack::{Parent, is_reverted_try, known_merges};
use super::unclear::refusal;
use crate::Project;

/// A head against a base. The change is the diff from the base's tip to the tree that would land.
pub struct CommitRange {
    pub identity: Identity,
    pub head: CommitId,
    pub base_tip: CommitId,
    /// Where its own commits start: after those of its parent, and those that have landed.
    pub merge_base: CommitId,
    pub parent: Option<Parent>,
    pub landed: Landed,
    known: Vec<KnownMerge>,
    /// The branch's earlier landings that the base has reverted. They are a part of the change again.
    pub(crate) reverted: Vec<LandedDiff>,
    pub(crate) resolver: Resolver,
    merged: OnceLock<Result<Resolved>>,
    removed_tests: OnceLock<Result<Vec<String>>>,
    head_diff: OnceLock<Result<Diff>>,
    /// `None` where the head's diff serves.
    landing: OnceLock<Result<Option<(LandingDiff, Diff)>>>,
    other_names: OnceLock<Result<Vec<String>>>,
}

fn once<T>(cell: &OnceLock<Result<T>>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(find).as_ref().map_err(Refusal::clone)
}

fn landed_on(
    repo: &Repo,
    resolver: &Resolver,
    (onto, head): (&CommitId, &CommitId),
    known: &[KnownMerge],
    reverted: &[LandedDiff],
) -> Result<Landed> {
    let Some(base) = brought_back(repo, resolver, onto, reverted)? else {
        let unclear =
            reverted.last().map(|it| Unclear::RevertedAncestor { head: it.after.clone() });
        return Ok(Landed { unclear, ..repo.landed(onto, head, known)? });
    };
    repo.landed(&base, head, known)
}

impl CommitRange {
    /// Against the base as last fetched.
    pub fn new(project: &Project, identity: &Identity, head: CommitId) -> Result<Self> {
        let (repo, base_tip) = (&project.repo, project.base_tip(identity)?);
        let merge_base = repo.merge_base(&base_tip, &head)?.ok_or_else(|| {
            let Identity { change, base, .. } = identity;
            let hint = match repo.is_shallow() {
                true => "fetch the whole history: git fetch --unshallow".to_owned(),
                false => format!("rebase it onto {base}, or name its real base with --base BRANCH"),
            };
            Refusal::new(
                Code::UnrelatedHistories,
                format!("{change} and {base} share no history"),
                hint,
            )
        })?;
        let mut parent = Parent::of(project, identity, (&head, &base_tip, &merge_base))?;
        let known = known_merges(project, identity, (&head, &base_tip), parent.as_ref())?;
        let resolver = Resolver {
            base_tip: base_tip.clone(),
            regenerate: project.policy.regenerate.clone(),
            test_paths: project.policy.test_paths.clone(),
        };
        let reverted = to_bring_back(project, identity, (&head, &base_tip))?;
        let mut landed = landed_on(repo, &resolver, (&base_tip, &head), &known, &reverted)?;
        if parent.is_none()
            && reverted.is_empty()
            && ![&base_tip, &head].contains(&&merge_base)
            && is_reverted_try(project, identity, (&merge_base, &base_tip))?
        {
            landed.unclear = Some(Unclear::RevertedAncestor { head: merge_base.clone() });
        }
        // It may have been squashed by hand, which its own ledger learns only at its next run.
        if let Some(parent) = parent.as_mut().filter(|_| landed.base != base_tip)
            && let Some(fork) = parent.open_fork()
        {
            parent.landed = repo.contains(&landed.base, fork)?;
        }
        let merge_base = match parent.as_ref().and_then(Parent::open_fork) {
            Some(fork) => fork.clone(),
            None => repo.merge_base(&landed.base, &head)?.unwrap_or(merge_base),
        };
        Ok(Self {
            identity: identity.clone(),
            head,
            resolver,
            base_tip,
            merge_base,
            parent,
            landed,
            known,
            reverted,
            merged: OnceLock::new(),
            removed_tests: OnceLock::new(),
            head_diff: OnceLock::new(),
            landing: OnceLock::new(),
            other_names: OnceLock::new(),
        })
    }

    /// Its own commits are those that none of these has.
    pub(crate) fn excluded(&self) -> Vec<&CommitId> {
        [&self.merge_base, &self.base_tip].into_iter().chain(&self.landed.commits).collect()
    }

    fn landed_on(&self, repo: &Repo, onto: &CommitId) -> Result<Landed> {
        // A base from before a landing has nothing of it to bring back.
        let mut reverted = self.reverted.clone();
        reverted.retain(|it| repo.contains(onto, &it.commit) != Ok(false));
        landed_on(repo, &self.resolver, (onto, &self.head), &self.known, &reverted)
    }

    pub(super) fn is_stacked(&self) -> bool {
        self.parent.as_ref().and_then(Parent::open_fork).is_some()
    }

    /// What the change would make of `onto`, before any file is regenerated. Work that `onto` has
    /// already is not merged again.
    pub(crate) fn resolved(&self, repo: &Repo, onto: &CommitId) -> Result<Resolved> {
        let merge = || {
            let landed = self.landed_on(repo, onto)?;
            // Before any conflict: the merge that resolves one would settle the question unasked.
            match landed.unclear.as_ref().or(self.landed.unclear.as_ref()) {
                Some(unclear) => Err(refusal(&self.identity, unclear)),
                None => self.resolver.merge(repo, &landed.base, &self.head),
            }
        };
        if *onto == self.base_tip { once(&self.merged, merge).cloned() } else { merge() }
    }

    /// Whether a plain merge, which is what a forge makes, would not give the tree that must land.
    pub(crate) fn differs_from_plain_merge(&self, repo: &Repo) -> Result<bool> {
        let ours = self.merged_into(repo, &self.base_tip)?;
        let is_resolved = !self.resolved(repo, &self.base_tip)?.resolutions.is_empty();
        Ok(ours.clean().is_some()
            && (is_resolved
                || (self.landed.base != self.base_tip
                    && ours != repo.merge_tree(&self.base_tip, &self.head)?)))
    }

    /// Whether the base has all its work. An edit that a driver or a command would drop has not landed.
    pub(crate) fn adds_nothing(&self, repo: &Repo) -> Result<bool> {
        let Resolved { outcome, resolutions, .. } = self.resolved(repo, &self.base_tip)?;
        Ok(outcome.clean() == Some(&repo.tree_of(&self.base_tip)?)
            && resolutions.iter().all(|it| it.by == Means::Changelog))
    }

    /// What to merge into the head in order to bring in `base`, with no false conflict.
    pub(crate) fn base_to_merge(&self, repo: &Repo, base: &CommitId) -> Result<CommitId> {
        Ok(self.landed_on(repo, base)?.base)
    }

    /// Whether what it would make of `onto` is what the round has reviewed, applied to `onto`.
    /// `None` if it conflicts.
    pub(crate) fn lands_as_reviewed(
        &self,
        repo: &Repo,
        ledger: &Ledger,
        onto: &CommitId,
    ) -> Result<Option<bool>> {
        let merged = match self.is_stacked() && *onto == self.merge_base {
            true => Resolved::as_it_is(repo.tree_of(&self.head)?),
            false => self.resolved(repo, onto)?,
        };
        let (Some(tree), Some(reviewed)) = (merged.outcome.clean(), &ledger.round.target) else {
            return Ok(None);
        };
        for own in ledger.own_merges() {
            if repo.contains(&self.head, &own.commit)?
                && self.gives(repo, onto, (&own.base_tip, &own.commit), tree)?
            {
                return Ok(Some(true));
            }
        }
        self.is_as_reviewed(repo, reviewed, (onto, &merged)).map(Some)
    }

    /// Whether `merged` is the reviewed diff applied to `onto`.
    pub(crate) fn is_as_reviewed(
        &self,
        repo: &Repo,
        reviewed: &Target,
        (onto, merged): (&CommitId, &Resolved),
    ) -> Result<bool> {
        match &reviewed.landing {
            Some(LandingDiff { base_tip, tree }) => Ok(repo.has_commit(base_tip)?
                && repo.has_tree(tree)?
                && self.gives(
                    repo,
                    onto,
                    (base_tip, &repo.scratch_commit(tree, &[base_tip])?),
                    &merged.tree,
                )?),
            // That is the merge which gave `merged`.
            None if reviewed.head == self.head
                && !self.landed.has_merges
                && self.reverted.is_empty()
                && let landed = self.landed_on(repo, onto)?
                && landed.picked.is_empty()
                && repo.merge_base(&landed.base, &self.head)?.as_ref()
                    == Some(&reviewed.merge_base) =>
            {
                Ok(!merged.needs_review())
            }
            None => self.gives(repo, onto, (&reviewed.merge_base, &reviewed.head), &merged.tree),
        }
    }

    /// Whether applying the diff between two commits to `onto` gives `tree`, by no means that needs a review.
    fn gives(
        &self,
        repo: &Repo,
        onto: &CommitId,
        diff: (&CommitId, &CommitId),
        tree: &TreeId,
    ) -> Result<bool> {
        let applied = self.resolver.apply(repo, onto, diff)?;
        Ok(!applied.needs_review() && applied.outcome.clean() == Some(tree))
    }

    /// From the merge base to the head. Its line numbers and names are those of the head's checkout.
    pub(crate) fn head_diff(&self, repo: &Repo) -> Result<&Diff> {
        once(&self.head_diff, || repo.diff(&self.merge_base, &self.head))
    }

    /// A change that conflicts, or whose parent has yet to land, has no tree that would land.
    fn landing(&self, repo: &Repo) -> Result<Option<&(LandingDiff, Diff)>> {
        let find = || {
            let is_up_to_date = self.merge_base == self.base_tip && self.landed.unclear.is_none();
            if self.is_stacked() || is_up_to_date {
                return Ok(None);
            }
            let merged = self.resolved(repo, &self.base_tip)?;
            let Some(tree) = merged.outcome.clean() else { return Ok(None) };
            let diff = repo.diff_to_tree(&self.base_tip, tree)?;
            // In a file that a rule resolves, reviewers judge the lines that the author wrote.
            let is_resolved =
                |file: &str| merged.resolutions.iter().any(|it| normalise_path(&it.path) == file);
            let is_the_heads = !merged.needs_review()
                && diff
                    .footprint()
                    .differences(&self.head_diff(repo)?.footprint())
                    .all(is_resolved)
                && (!self.landed.has_merges
                    || self.gives(repo, &self.base_tip, (&self.merge_base, &self.head), tree)?);
            let landing = LandingDiff { base_tip: self.base_tip.clone(), tree: tree.clone() };
            Ok((!is_the_heads).then_some((landing, diff)))
        };
        once(&self.landing, find).map(Option::as_ref)
    }

    /// The change. An empty one is refused: it is never a pass.
    pub fn diff(&self, repo: &Repo) -> Result<&Diff> {
        let diff = self.landing(repo)?.map_or_else(|| self.head_diff(repo), |it| Ok(&it.1))?;
        if !diff.is_empty() {
            return Ok(diff);
        }
        let Identity { change, base, .. } = &self.identity;
        let hint = match self.landed.commits.is_empty() && self.head_diff(repo)?.is_empty() {
            true => {
                "commit your work first, or name another change: git gate run BRANCH".to_owned()
            }
            false => format!("{base} has its work already. Commit new work, or delete the branch"),
        };
        Err(Refusal::new(Code::EmptyDiff, format!("{change} changes nothing against {base}"), hint))
    }

    /// The other names of the change's files, where the base has renamed them.
    fn other_names(&self, repo: &Repo) -> Result<&Vec<String>> {
        once(&self.other_names, || {
            let mut names = Vec::new();
            if self.landing(repo)?.is_some() {
                let on_base = BTreeSet::from_iter(repo.paths_in(&self.base_tip, "", true)?);
                let gone = self.head_diff(repo)?.paths().filter(|it| !on_base.contains(*it));
                names.extend(gone.map(str::to_owned));
            } else if self.merge_base != self.base_tip
                && (self.is_stacked()
                    || self.resolved(repo, &self.base_tip)?.outcome.clean().is_none())
            {
                names = repo.paths_on((&self.merge_base, &self.head), &self.base_tip)?;
            }
            let own: BTreeSet<_> = self.diff(repo)?.paths().collect();
            names.retain(|path| !own.contains(path.as_str()));
            Ok(names)
        })
    }

    /// The change's files, under every name that it or the base gives them.
    pub(crate) fn paths(&self, repo: &Repo) -> Result<Vec<&str>> {
        let renamed = self.other_names(repo)?.iter().map(String::as_str);
        Ok(self.diff(repo)?.paths().chain(renamed).collect())
    }

    /// What path rules are matched against. Empty where the policy has none.
    pub(crate) fn ruled_paths(&self, project: &Project) -> Result<Vec<String>> {
        let paths = project.policy.has_path_rules().then(|| self.paths(&project.repo));
        Ok(paths.transpose()?.into_iter().flatten().map(str::to_owned).collect())
    }

    pub fn target(&self, repo: &Repo) -> Result<Target> {
        let landing = self.landing(repo)?.map(|(landing, _)| landing.clone());
        let tree = landing.as_ref().map(|it| &it.tree);
        Ok(Target {
            removed_tests: once(&self.removed_tests, || self.find_removed_tests(repo, tree))?
                .clone(),
            head: self.head.clone(),
            base: self.identity.base.clone(),
            merge_base: self.merge_base.clone(),
            footprint: Arc::new(self.diff(repo)?.footprint()),
            landing,
        })
    }

    /// The round's target, once it has one.
    pub(crate) fn target_in(&self, repo: &Repo, ledger: &Ledger) -> Result<Target> {
        ledger.round.target.clone().map_or_else(|| self.target(repo), Ok)
    }

    /// What the round reviews, where that is not this. All its reviewers get one diff, even if the
    /// base has taken in a part of the change meanwhile.
    pub(crate) fn as_reviewed(&self, repo: &Repo, ledger: &Ledger) -> Result<Option<Self>> {
        let Some(target) = &ledger.round.target else { return Ok(None) };
        let is_this = (&target.head, &target.merge_base) == (&self.head, &self.merge_base)
            && target.landing.as_ref() == self.landing(repo)?.map(|(landing, _)| landing);
        if is_this {
            return Ok(None);
        }
        let landing = target.landing.clone().map(|landing| {
            repo.diff_to_tree(&landing.base_tip, &landing.tree).map(|diff| (landing, diff))
        });
        Ok(Some(Self {
            identity: self.identity.clone(),
            head: target.head.clone(),
            base_tip: self.base_tip.clone(),
            merge_base: target.merge_base.clone(),
            parent: self.parent.clone(),
            landed: self.landed.clone(),
            known: self.known.clone(),
            reverted: self.reverted.clone(),
            resolver: self.resolver.clone(),
            merged: OnceLock::new(),
            removed_tests: OnceLock::new(),
            head_diff: OnceLock::new(),
            landing: OnceLock::from(landing.transpose()),
            other_names: OnceLock::from(
                self.paths(repo).map(|all| all.into_iter().map(str::to_owned).collect()),
            ),
        }))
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
        let waiver = ledger.round.security.as_ref().filter(|it| !it.required);
        let Some(waiver) = waiver else { return Ok(None) };
        let branch = self.identity.branch.as_ref().map(|it| it.as_str());
        if waiver.source_branch.as_deref() == branch
            && self.landing(&project.repo)?.is_none()
            && self.other_names(&project.repo)?.is_empty()
        {
            return Ok(None);
        }
        Ok(Some(self.security_decision(project)?).filter(|it| it.required))
    }
}
