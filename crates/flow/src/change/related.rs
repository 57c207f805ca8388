//! Finds the other ledgers that share work with a change. It reads no unrelated ledger.

use std::collections::BTreeMap;

use git_gate_core::Result;
use git_gate_core::id::{ChangeId, CommitId, LedgerId};
use git_gate_core::ledger::{Ledger, Overlap};
use git_gate_forge::{Forge, PullState};

use super::cleanup::KEEP;
use super::{Span, stack};
use crate::Project;

pub(super) struct Related {
    pub ledger: Ledger,
    pub overlap: Overlap,
    /// The head of that ledger on which this change's own commits are built.
    pub built_on: Option<CommitId>,
}

pub(super) struct Finder<'a> {
    project: &'a Project,
    span: &'a Span,
    /// That of the change's pull request, if it has one.
    forge: Option<&'a dyn Forge>,
    /// What the head adds to the base, newest first.
    commits: Vec<CommitId>,
    /// The heads of open ledgers that hold any of those commits.
    heads: BTreeMap<LedgerId, Vec<CommitId>>,
}

impl<'a> Finder<'a> {
    pub fn new(project: &'a Project, span: &'a Span, forge: Option<&'a dyn Forge>) -> Result<Self> {
        let (commits, refs) = project.repo.commits_and_refs(&span.base_tip, &span.head, KEEP)?;
        let mut heads: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, head) in refs.iter().filter_map(|name| name[KEEP.len() + 1..].split_once('/')) {
            heads.entry(id.parse()?).or_default().push(head.parse()?);
        }
        Ok(Self { project, span, forge, commits, heads })
    }

    /// The open ledgers, other than `own`, that hold any of the change's commits.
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
        Ok(related)
    }

    /// The ledger that a change with none of its own carries on, so that a new name, or a merge that
    /// was undone, does not reset its review.
    pub fn previous(
        &self,
        open: &[Related],
        own: Option<&Ledger>,
    ) -> Result<Option<(Ledger, Overlap)>> {
        let (Project { repo, store, .. }, identity) = (self.project, &self.span.identity);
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

    pub fn overlap(&self, ledger: &Ledger) -> Result<Overlap> {
        let (repo, span) = (&self.project.repo, self.span);
        let its_branch = ledger.identity.own_branch();
        let same_name = its_branch.is_some() && its_branch == span.identity.own_branch();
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
                repo.merge_base(head, &span.head)?
            });
        }
        // The commits of a parent that both are built on are not that ledger's own.
        let shared = match (self.commits.iter().find(|it| forks.contains(it)), ledger.newest()) {
            (Some(fork), Some(its)) if !repo.contains(&its.merge_base, fork)? => {
                let from = repo.merge_base(&its.merge_base, fork)?;
                Some(repo.diff(from.as_ref().unwrap_or(&span.merge_base), fork)?.footprint())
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
        let mut overlap = Overlap {
            same_name,
            renamed: false,
            same_head: ledger.head() == Some(&span.head),
            contains_a_head: heads.iter().any(|head| self.commits.contains(head)),
            shared,
            live: span.diff(repo)?.footprint(),
            shares_a_renamed_file: false,
            goes_on_beside,
            landed: stack::has_landed(self.project, ledger, &span.base_tip)?,
        };
        if let Some(its) = ledger.newest().filter(|_| same_name && !ledger.shares_work(&overlap))
            && repo.has_commit(&its.head)?
        {
            let renamed = repo.paths_on((&its.merge_base, &its.head), &span.merge_base)?;
            overlap.shares_a_renamed_file =
                span.diff(repo)?.paths().any(|path| renamed.iter().any(|it| it == path));
        }
        Ok(overlap)
    }

    /// The other ledgers whose tests go with a commit that `span` would land, each with that commit.
    /// A parent answers for its own commits.
    pub fn with_tests(&self, span: &Span, own: Option<&Ledger>) -> Result<Vec<(Ledger, CommitId)>> {
        let (project, mut found) = (self.project, Vec::new());
        for commit in &self.commits {
            for ledger in project.store.with_tests_on(commit)? {
                if own.is_none_or(|own| own.id != ledger.id)
                    && !project.repo.contains(&span.merge_base, commit)?
                    && !stack::has_landed(project, &ledger, &span.base_tip)?
                {
                    found.push((ledger, commit.clone()));
                }
            }
        }
        Ok(found)
    }
}
