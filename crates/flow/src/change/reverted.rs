//! What a change has put on its base, and whether the base has undone that.

use std::collections::BTreeMap;

use git_gate_core::id::{ChangeId, CommitId};
use git_gate_core::ledger::{Identity, Ledger};
use git_gate_core::policy::MergeMethod;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::landed::{KnownMerge, Owner};
use git_gate_repo::resolve::Resolver;

use super::has_landed;
use crate::Project;

/// One landing, by any method. The diff from `before` to `after` is what it added to the base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LandedDiff {
    pub before: CommitId,
    pub after: CommitId,
    /// The base has had it since this commit.
    pub commit: CommitId,
}

impl LandedDiff {
    /// `None` unless `base_tip` has its merge, and the gate knows which commits that added.
    pub fn of(project: &Project, ledger: &Ledger, base_tip: &CommitId) -> Result<Option<Self>> {
        let (repo, true, Some(merge)) =
            (&project.repo, has_landed(project, ledger, base_tip)?, &ledger.merge)
        else {
            return Ok(None);
        };
        let commit = merge.commit.clone().unwrap_or_else(|| merge.head.clone());
        let method = ledger.merge_attempt.as_ref().filter(|_| merge.by_gate).map(|it| it.method);
        let parents = merge.commit.as_ref().map_or(Ok(Vec::new()), |it| repo.parents(it))?;
        let (before, after) = match (parents.as_slice(), method, ledger.newest()) {
            ([_], Some(MergeMethod::Rebase), _) => {
                (before_rebase(project, ledger, &commit)?, &commit)
            }
            ([first], Some(_), _) => (first.clone(), &commit),
            ([first, head], ..) if *head == merge.head => (first.clone(), &commit),
            // Someone else has squashed, rebased or fast-forwarded it.
            (.., Some(target)) if target.head == merge.head && repo.has_commit(&target.head)? => {
                (target.merge_base.clone(), &target.head)
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { before, after: after.clone(), commit }))
    }

    /// By its lines, so it does not matter who reverted it, or with which message.
    pub fn is_undone(&self, repo: &Repo, base_tip: &CommitId) -> Result<bool> {
        let Self { before, after, commit } = self.clone();
        Ok(commit != *base_tip
            && repo.has_undone(
                base_tip,
                &before,
                &KnownMerge { head: after, commit, owner: Owner::Branch },
            )?)
    }
}

/// The ledger names only the last commit of a rebase. Before its first is the base that it was
/// tested on, the last commit of another change in its batch, or what a merge queue took before it.
fn before_rebase(project: &Project, ledger: &Ledger, last: &CommitId) -> Result<CommitId> {
    let (repo, target) = (&project.repo, ledger.newest());
    let tested_on = ledger.merge_attempt.iter().map(|it| &it.marker.base_tip);
    let known = Vec::from_iter(tested_on.chain(target.map(|it| &it.merge_base)));
    let commits = repo.commits_only_in(last, &known)?;
    let commits = BTreeMap::from_iter(commits.iter().map(|it| (&it.id, it)));
    let head =
        ledger.merge.as_ref().map(|it| &it.head).filter(|it| repo.has_commit(it) == Ok(true));
    let own =
        head.zip(target).map(|(head, it)| repo.messages(&[&it.merge_base], head)).transpose()?;
    let subject = |message: &str| message.trim().lines().next().unwrap_or_default().to_owned();
    let mut at = last;
    while let Some(commit) = commits.get(at)
        && let [parent] = commit.parents.as_slice()
        && (at == last
            || (landed_as(project, at)?.is_none()
                && own
                    .iter()
                    .all(|own| own.iter().any(|it| subject(it) == subject(&commit.message)))))
    {
        at = parent;
    }
    Ok(at.clone())
}

/// The change whose landing ends with this commit.
pub(crate) fn landed_as(project: &Project, commit: &CommitId) -> Result<Option<Ledger>> {
    let is_its =
        |it: &Ledger| it.merge.as_ref().is_some_and(|it| it.commit.as_ref() == Some(commit));
    Ok(project.store.about_commit(commit)?.into_iter().find(is_its))
}

/// Whether it was merged, and its base has since undone that.
pub(crate) fn is_reverted(project: &Project, ledger: &Ledger) -> Result<bool> {
    let Some(tip) = project.tip(&ledger.identity.base)? else { return Ok(false) };
    let landed = LandedDiff::of(project, ledger, &tip)?;
    landed.map_or(Ok(false), |it| it.is_undone(&project.repo, &tip))
}

/// A change is not called merged while its base lacks it, and does not land again as it was.
pub(crate) fn check_not_reverted(project: &Project, ledger: &Ledger) -> Result<()> {
    if !is_reverted(project, ledger)? {
        return Ok(());
    }
    let Identity { change, branch, base, .. } = &ledger.identity;
    let again = branch.clone().map_or(change.clone(), ChangeId::Branch).run_command();
    Err(Refusal::new(
        Code::Reverted,
        format!("{change} landed on {base}, and has been reverted there"),
        format!(
            "commit a fix on its branch, which brings all of it back for review, then run: {again}"
        ),
    ))
}

/// The earlier landings of this branch that `head` still has and `base_tip` has undone, oldest first.
/// Git's merge would leave their work out, since both sides have their commits.
pub(crate) fn to_bring_back(
    project: &Project,
    identity: &Identity,
    (head, base_tip): (&CommitId, &CommitId),
) -> Result<Vec<LandedDiff>> {
    let (Project { repo, store, .. }, mut found) = (project, Vec::<LandedDiff>::new());
    let fork = repo.merge_base(base_tip, head)?.filter(|it| ![base_tip, head].contains(&it));
    let (Some(branch), Some(fork)) = (identity.own_branch(), fork) else { return Ok(found) };
    let name = ChangeId::Branch(branch.clone());
    let mut earlier = store.ended(&name)?.flatten().chain(store.latest(&name)?).collect::<Vec<_>>();
    // A pull request's ledger is not kept under its branch's name.
    for commit in repo.commits_with_parents(base_tip, head)?.iter().flat_map(|it| &it.1) {
        earlier.extend(store.about_commit(commit)?);
    }
    let mut seen = Vec::new();
    loop {
        earlier.retain(|it| it.identity.own_branch() == Some(branch) && !seen.contains(&it.id));
        let Some(ledger) = earlier.iter().max_by_key(|it| it.updated).cloned() else { break };
        seen.push(ledger.id.clone());
        let (Some(merge), Some(landed)) =
            (&ledger.merge, LandedDiff::of(project, &ledger, base_tip)?)
        else {
            continue;
        };
        // A later landing that brought this one back holds all of it.
        let is_in_a_later_one = |later: &LandedDiff| landed.is_undone(repo, &later.before);
        if repo.contains(head, &merge.head)?
            && (repo.contains(&fork, &merge.head)? || repo.contains(&fork, &landed.commit)?)
            && landed.is_undone(repo, base_tip)?
            && !landed.is_undone(repo, &fork)?
            && !found.last().map_or(Ok(false), is_in_a_later_one)?
        {
            found.push(landed);
            if let Some(target) = ledger.newest() {
                earlier.extend(store.about_commit(&target.merge_base)?);
            }
        }
    }
    found.reverse();
    Ok(found)
}

/// `onto`, with these landings made again in commits that never land. `None` if that conflicts.
pub(super) fn brought_back(
    repo: &Repo,
    resolver: &Resolver,
    onto: &CommitId,
    landings: &[LandedDiff],
) -> Result<Option<CommitId>> {
    let mut tip = onto.clone();
    for landed in landings {
        let Some(tree) = resolver.apply(repo, &tip, (&landed.before, &landed.after))?.finished()
        else {
            return Ok(None);
        };
        tip = repo.scratch_commit(&tree, &[&tip])?;
    }
    Ok(Some(tip))
}
