//! Finds the other ledgers that share work with a change. Of the rest, it reads only those that
//! are blocked or escalated.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use git_gate_core::Result;
use git_gate_core::footprint::Footprint;
use git_gate_core::id::{ChangeId, CommitId, LedgerId};
use git_gate_core::ledger::{Ledger, Overlap, Target};
use git_gate_forge::{Forge, PullState};

use super::cleanup::KEEP;
use super::{CommitRange, stack};
use crate::Project;

/// How many of a change's commits are compared with another change's patch.
const MOST_COMMITS: usize = 50;

pub(super) struct Related {
    pub ledger: Ledger,
    pub overlap: Overlap,
    /// The head of that ledger on which this change's own commits are built.
    pub built_on: Option<CommitId>,
}

pub(super) struct Finder<'a> {
    project: &'a Project,
    range: &'a CommitRange,
    /// That of the change's pull request, if it has one.
    forge: Option<&'a dyn Forge>,
    /// What the head adds to the base, newest first.
    commits: Vec<CommitId>,
    /// The heads of open ledgers that hold any of those commits.
    heads: BTreeMap<LedgerId, Vec<CommitId>>,
    /// What each of its commits changes, alone and with those before it.
    earlier: OnceCell<Result<Vec<Footprint>>>,
}

impl<'a> Finder<'a> {
    pub fn new(
        project: &'a Project,
        range: &'a CommitRange,
        forge: Option<&'a dyn Forge>,
    ) -> Result<Self> {
        let (commits, refs) = project.repo.commits_and_refs(&range.base_tip, &range.head, KEEP)?;
        let mut heads: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, head) in refs.iter().filter_map(|name| name[KEEP.len() + 1..].split_once('/')) {
            heads.entry(id.parse()?).or_default().push(head.parse()?);
        }
        // No run reads a held change, so its ledger may not know where its branch is.
        for held in project.store.unsettled()?.into_iter().filter(|it| it.hold.is_some()) {
            let branch =
                held.identity.own_branch().filter(|it| Some(*it) != range.identity.own_branch());
            let tip = branch.map_or(Ok(None), |it| project.repo.resolve(&it.to_ref()))?;
            if let Some(tip) = tip.filter(|_| held.state.is_open())
                && project
                    .repo
                    .merge_base(&tip, &range.head)?
                    .is_some_and(|it| commits.contains(&it))
            {
                heads.entry(held.id).or_default().push(tip);
            }
        }
        Ok(Self { project, range, forge, commits, heads, earlier: OnceCell::new() })
    }

    /// The open ledgers, other than `own`, that hold any of the change's commits, or its patch.
    pub fn open(&self, own: Option<&Ledger>) -> Result<Vec<Related>> {
        let own_heads = own.and_then(|own| self.heads.get(&own.id));
        let mut related = Vec::new();
        for (id, heads) in self.heads.iter().filter(|(id, _)| own.is_none_or(|it| it.id != **id)) {
            let Some(ledger) = self.project.store.find_by_id(id)? else { continue };
            // A head that both have held makes this a copy of that change, and not a stack.
            let built_on = self.commits[1..].iter().find(|it| heads.contains(it));
            let built_on = built_on.filter(|it| own_heads.is_none_or(|own| !own.contains(it)));
            related.push(Related {
                overlap: self.overlap(&ledger)?,
                ledger,
                built_on: built_on.cloned(),
            });
        }
        for ledger in self.project.store.unsettled()?.into_iter().filter(|it| it.state.is_open()) {
            let is_known = |it: &Related| it.ledger.id == ledger.id;
            if own.is_none_or(|own| own.id != ledger.id)
                && !related.iter().any(is_known)
                && self.patch_of(&ledger)?.is_some()
            {
                related.push(Related { overlap: self.overlap(&ledger)?, ledger, built_on: None });
            }
        }
        Ok(related)
    }

    /// The ledger that a change with none of its own carries on, so that a new name, or a merge that
    /// was undone, does not reset its review.
    pub fn previous(
        &self,
        open: &[Related],
        own: Option<&Ledger>,
    ) -> Result<Option<(Ledger, Overlap)>> {
        let (Project { repo, store, .. }, identity) = (self.project, &self.range.identity);
        let Some(branch) = identity.own_branch() else { return Ok(None) };
        let name = ChangeId::Branch(branch.clone());
        let mut found: Vec<_> =
            open.iter().map(|it| (it.ledger.clone(), it.overlap.clone())).collect();
        for former in repo.former_names(branch)? {
            if let Some(ledger) = store.find(&ChangeId::Branch(former))? {
                let overlap = Overlap { renamed: true, ..self.overlap(&ledger)? };
                found.push((ledger, overlap));
            }
        }
        let mut others = Vec::from_iter(store.find(&name)?);
        for ended in store.ended(&name)? {
            others.push(ended?);
            if others.last().is_some_and(|it| !it.replaced) {
                break;
            }
        }
        // Only the newest commit that has ended a ledger: that ledger answered for the older ones.
        for commit in &self.commits {
            let about = store.about_commit(commit)?.into_iter();
            if let Some(ended) = about.filter(|it| !it.state.is_open()).max_by_key(|it| it.updated)
            {
                others.push(ended);
                break;
            }
        }
        for ledger in store.unsettled()?.into_iter().filter(|it| it.replaced) {
            others.extend(self.patch_of(&ledger)?.map(|_| ledger));
        }
        for ledger in others {
            let overlap = self.overlap(&ledger)?;
            found.push((ledger, overlap));
        }
        found.retain(|(ledger, overlap)| {
            own.is_none_or(|own| own.id != ledger.id)
                && (overlap.same_name || ledger.identity.base == identity.base)
                && ledger.is_carried_on_by(overlap)
        });
        Ok(found.into_iter().max_by_key(|(ledger, _)| ledger.updated))
    }

    /// A patch that the ledger has held, if the change has it: among its lines, in one commit, or
    /// in its first commits.
    fn patch_of(&self, ledger: &Ledger) -> Result<Option<Footprint>> {
        let (repo, range) = (&self.project.repo, self.range);
        let live = range.diff(repo)?.footprint();
        if !ledger.is_unsettled()
            || ledger.identity.base != range.identity.base
            || !ledger.has_changed_a_file_of(&live)
        {
            return Ok(None);
        } else if let Some(patch) = ledger.patch_in(&live) {
            return Ok(Some(patch.clone()));
        }
        let read = |it: &Target| match repo.has_commit(&it.head)? {
            true => Ok(Some(repo.diff(&it.merge_base, &it.head)?.changed_lines())),
            false => Ok(None),
        };
        if let Some(patch) =
            ledger.patch_among((&live, &range.diff(repo)?.changed_lines()), read)?
        {
            return Ok(Some(patch.clone()));
        }
        let earlier = self.earlier.get_or_init(|| {
            let commits = repo.commits_only_in(&range.head, &range.excluded())?;
            let ranges =
                commits.iter().take(MOST_COMMITS).filter(|_| commits.len() > 1).flat_map(|it| {
                    BTreeSet::from_iter(it.parents.first().into_iter().chain([&range.merge_base]))
                        .into_iter()
                        .map(|from| repo.diff(from, &it.id).map(|diff| diff.footprint()))
                });
            ranges.collect()
        });
        let earlier = earlier.as_ref().map_err(Clone::clone)?;
        Ok(earlier.iter().find_map(|it| ledger.patch_in(it)).cloned())
    }

    pub fn overlap(&self, ledger: &Ledger) -> Result<Overlap> {
        let (repo, range) = (&self.project.repo, self.range);
        let its_branch = ledger.identity.own_branch();
        let same_name = its_branch.is_some() && its_branch == range.identity.own_branch();
        let mut heads = self.heads.get(&ledger.id).cloned().unwrap_or_default();
        heads.extend(ledger.newest().map(|it| it.head.clone()));
        heads.extend(ledger.merge.as_ref().map(|it| it.head.clone()));
        heads.retain(|head| repo.has_commit(head) == Ok(true));
        let mut forks = Vec::new();
        for head in &heads {
            let is_below = self.commits.contains(head);
            forks.extend(if is_below {
                Some(head.clone())
            } else {
                repo.merge_base(head, &range.head)?
            });
        }
        // The commits of a parent that both are built on are not that ledger's own.
        let shared = match (self.commits.iter().find(|it| forks.contains(it)), ledger.newest()) {
            (Some(fork), Some(its)) if !repo.contains(&its.merge_base, fork)? => {
                let from = repo.merge_base(&its.merge_base, fork)?;
                Some(repo.diff(from.as_ref().unwrap_or(&range.merge_base), fork)?.footprint())
            }
            _ => None,
        };
        let goes_on_beside = match (ledger.change().pr(), self.forge, its_branch) {
            _ if !ledger.state.is_open() => false,
            (Some(number), Some(forge), _) if same_name => {
                forge.pull(number)?.state != PullState::Closed
            }
            (None, _, Some(branch)) if !same_name => repo.resolve(&branch.to_ref())?.is_some(),
            _ => !same_name,
        };
        let live = range.diff(repo)?.footprint();
        let patch = if shared.is_none() { self.patch_of(ledger)? } else { None };
        let is_same_patch = patch.is_some() && ledger.has_same_patch(&live);
        let mut overlap = Overlap {
            same_name,
            renamed: false,
            same_work: ledger.head() == Some(&range.head) || is_same_patch,
            contains_a_head: patch.is_some()
                || heads.iter().any(|head| self.commits.contains(head)),
            shared: shared.or(patch),
            live,
            shares_a_renamed_file: false,
            goes_on_beside,
            landed: stack::has_landed(self.project, ledger, &range.base_tip)?,
        };
        if let Some(its) = ledger.newest().filter(|_| same_name && !ledger.shares_work(&overlap))
            && repo.has_commit(&its.head)?
        {
            let mut renamed = repo.paths_on((&its.merge_base, &its.head), &range.merge_base)?;
            let mut by_author = repo.renames(its.head.as_str(), &range.head)?;
            renamed.extend(its.footprint.files().filter_map(|it| by_author.remove(it)));
            overlap.shares_a_renamed_file =
                range.diff(repo)?.paths().any(|path| renamed.iter().any(|it| it == path));
        }
        Ok(overlap)
    }

    /// The other ledgers whose tests go with a commit that `range` would land, each with that commit.
    /// A parent answers for its own commits.
    pub fn with_tests(
        &self,
        range: &CommitRange,
        own: Option<&Ledger>,
    ) -> Result<Vec<(Ledger, CommitId)>> {
        let (project, mut found) = (self.project, Vec::new());
        for commit in &self.commits {
            for ledger in project.store.with_tests_on(commit)? {
                if own.is_none_or(|own| own.id != ledger.id)
                    && !project.repo.contains(&range.merge_base, commit)?
                    && !stack::has_landed(project, &ledger, &range.base_tip)?
                {
                    found.push((ledger, commit.clone()));
                }
            }
        }
        Ok(found)
    }
}
