//! A change that is built on another one: its parent.

use git_gate_core::Result;
use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::{Identity, Ledger};
use git_gate_repo::landed::{KnownMerge, Owner};

use super::cleanup::KEEP;
use super::related::Related;
use super::updates::was_rebased;
use crate::Project;

#[derive(Clone, Debug)]
pub struct Parent {
    pub change: ChangeId,
    /// Its newest head, or the one that was merged.
    pub head: CommitId,
    /// Its last commit that the child has, unless the base contains that commit.
    fork: Option<CommitId>,
    pub landed: bool,
    landed_as: Option<CommitId>,
}

impl Parent {
    /// The parent that `identity` names, for as long as that one answers for the commits they share.
    /// Otherwise those commits are the child's own, and are reviewed with it.
    pub(super) fn of(
        project: &Project,
        identity: &Identity,
        commits: (&CommitId, &CommitId, &CommitId),
    ) -> Result<Option<Self>> {
        let Some(name) = &identity.parent else { return Ok(None) };
        // Since the parent landed, its name may have gone to other work.
        let latest = project.store.latest(name)?.map(Ok);
        let mut without_fork = None;
        for ledger in latest.into_iter().chain(project.store.ended(name)?) {
            match Self::in_ledger(project, identity, &ledger?, commits)? {
                Some(parent) if parent.fork.is_some() => return Ok(Some(parent)),
                parent => _ = without_fork.get_or_insert(parent),
            }
        }
        Ok(without_fork.flatten())
    }

    fn in_ledger(
        project: &Project,
        identity: &Identity,
        ledger: &Ledger,
        (head, base_tip, merge_base): (&CommitId, &CommitId, &CommitId),
    ) -> Result<Option<Self>> {
        let repo = &project.repo;
        let landed = has_landed(project, ledger, base_tip)?;
        let its_head =
            ledger.merge.as_ref().map(|it| &it.head).or(ledger.newest().map(|it| &it.head));
        // Before its first round, only the ref that keeps it knows its head.
        let kept = match its_head {
            None => repo.refs_under(&format!("{KEEP}/{}", ledger.id))?,
            Some(_) => Vec::new(),
        };
        let kept: Vec<CommitId> =
            kept.iter().flat_map(|it| it.rsplit('/').next()?.parse().ok()).collect();
        let its_head =
            its_head.or_else(|| kept.iter().find(|it| repo.contains(head, it) == Ok(true)));
        let counts = landed || (ledger.state.is_open() && ledger.identity.base == identity.base);
        let Some(its_head) = its_head.filter(|it| counts && repo.has_commit(it) == Ok(true)) else {
            return Ok(None);
        };
        let mut fork = repo.merge_base(its_head, head)?.filter(|it| it != head && it != merge_base);
        if let Some(commit) = &fork
            && !repo.contains(commit, merge_base)?
        {
            fork = None;
        }
        let landed_as = ledger.merge.as_ref().filter(|_| landed).and_then(|it| it.commit.clone());
        let (change, head) = (ledger.change().clone(), its_head.clone());
        Ok((landed || fork.is_some()).then_some(Self { change, head, fork, landed, landed_as }))
    }

    /// Where the child's own commits start, while the parent is open.
    pub(super) fn open_fork(&self) -> Option<&CommitId> {
        self.fork.as_ref().filter(|_| !self.landed)
    }
}

/// What the ledgers know to have landed of the commits that `head` adds to `base_tip`, oldest first.
pub(super) fn known_merges(
    project: &Project,
    identity: &Identity,
    (head, base_tip): (&CommitId, &CommitId),
    parent: Option<&Parent>,
) -> Result<Vec<KnownMerge>> {
    let mut known = Vec::from_iter(parent.and_then(|parent| {
        let commit = parent.landed_as.clone()?;
        Some(KnownMerge { head: parent.head.clone(), commit, owner: Owner::Parent })
    }));
    for (own, _) in project.repo.commits_with_parents(base_tip, head)?.into_iter().rev() {
        for ledger in project.store.about_commit(&own)? {
            let landed_as =
                ledger.merge.as_ref().filter(|it| it.head == own).and_then(|it| it.commit.clone());
            if let (Some(commit), true) = (landed_as, has_landed(project, &ledger, base_tip)?) {
                let is_own = ledger.identity.branch == identity.branch;
                let owner = if is_own { Owner::Branch } else { Owner::Other };
                known.push(KnownMerge { head: own.clone(), commit, owner });
            }
        }
    }
    Ok(known)
}

/// Whether `fork` is the head of an earlier try at this work, which the base merged and then undid.
/// Git would leave that work out, since the base has its commits.
pub(super) fn is_reverted_try(
    project: &Project,
    identity: &Identity,
    (fork, base_tip): (&CommitId, &CommitId),
) -> Result<bool> {
    for ledger in project.store.about_commit(fork)? {
        let (Some(merge), Some(target)) = (&ledger.merge, ledger.newest()) else { continue };
        let commit = merge.commit.clone().unwrap_or_else(|| fork.clone());
        // After a fast-forward, any new branch starts there.
        let is_try = ledger.identity.branch == identity.branch || commit != *fork;
        let known = KnownMerge { head: fork.clone(), commit, owner: Owner::Branch };
        if is_try
            && merge.head == *fork
            && has_landed(project, &ledger, base_tip)?
            && project.repo.has_commit(&target.merge_base)?
            && project.repo.has_undone(base_tip, &target.merge_base, &known)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether it was merged, and `base_tip` still contains that merge.
pub(crate) fn has_landed(project: &Project, ledger: &Ledger, base_tip: &CommitId) -> Result<bool> {
    let merged = ledger.merge.as_ref().map(|it| it.commit.as_ref().unwrap_or(&it.head));
    merged.map_or(Ok(false), |commit| project.repo.contains(base_tip, commit))
}

/// The nearest of the open changes that this one is built on.
pub(super) fn find_parent(
    project: &Project,
    identity: &Identity,
    related: &[Related],
) -> Result<Option<ChangeId>> {
    let mut nearest: Option<(&Related, &CommitId)> = None;
    for other in related.iter().filter(|it| it.ledger.identity.base == identity.base) {
        let Some(fork) = other.built_on.as_ref() else { continue };
        let is_nearer = nearest.map_or(Ok(true), |(_, near)| project.repo.contains(fork, near))?;
        if is_nearer && !is_stacked_on(project, &other.ledger, identity)? {
            nearest = Some((other, fork));
        }
    }
    Ok(nearest.map(|(other, _)| other.ledger.change().clone()))
}

/// Two branches that have merged each other must not wait for each other.
fn is_stacked_on(project: &Project, ledger: &Ledger, identity: &Identity) -> Result<bool> {
    let branch = identity.own_branch().cloned().map(ChangeId::Branch);
    let (mut seen, mut next) = (Vec::new(), ledger.identity.parent.clone());
    while let Some(parent) = next.filter(|it| !seen.contains(it)) {
        if parent == identity.change || Some(&parent) == branch.as_ref() {
            return Ok(true);
        }
        next = project.store.find(&parent)?.and_then(|it| it.identity.parent);
        seen.push(parent);
    }
    Ok(false)
}

/// Where the base is a change that has landed, nothing that lands on it would go any further.
/// Gives that change, and the branch that it landed on.
pub(super) fn landed_base(
    project: &Project,
    base: &BranchName,
) -> Result<Option<(ChangeId, BranchName)>> {
    let (mut found, mut seen) = (None::<(ChangeId, BranchName)>, vec![base.clone()]);
    while let Some(base) = seen.last().filter(|it| !project.is_protected(it)) {
        let Some(ledger) = project.store.latest(&ChangeId::Branch(base.clone()))? else { break };
        let next = &ledger.identity.base;
        let is_over = match (&ledger.merge, project.tip(base)?, project.tip(next)?) {
            (Some(merge), Some(tip), _) => {
                project.repo.contains(&merge.head, &tip)?
                    || (ledger.change().pr().is_some() && was_rebased(&project.repo, &tip)?)
            }
            (Some(_), None, _) => true,
            // It was merged by hand, and no run has noticed yet.
            (None, Some(tip), Some(its_base)) => {
                ledger.head().is_some() && project.repo.contains(&its_base, &tip)?
            }
            (None, ..) => false,
        };
        if !is_over || seen.contains(next) {
            break;
        }
        found = Some((found.map_or(ledger.change().clone(), |(first, _)| first), next.clone()));
        seen.push(next.clone());
    }
    Ok(found)
}
