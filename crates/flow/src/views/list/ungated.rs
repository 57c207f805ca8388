//! Work that has no ledger: worktrees' branches with commits, and open pull requests.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

use git_gate_core::id::{BranchName, ChangeId, CommitId, PrNumber};
use git_gate_core::next::Standing;
use git_gate_core::{Result, text};
use git_gate_repo::history::LocalBranch;
use git_gate_repo::store::Store;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::cache::Cache;
use super::remote::OpenPulls;
use super::{Assessment, Lister};
use crate::{Project, Request};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Ungated {
    pub pr: Option<PrNumber>,
    pub branch: BranchName,
    pub head: CommitId,
    #[serde(flatten)]
    pub assessment: Assessment,
    pub title: String,
    pub url: Option<String>,
    pub worktree: Option<String>,
    /// When its last commit was made. A forge does not say.
    #[schemars(with = "Option<String>")]
    pub updated: Option<Timestamp>,
}

/// What `land --all` does not take: worktrees' branches, and the user's own pull requests. Each has
/// the command that submits it. A fault is only a note, since the run's summary must not be lost.
pub(crate) fn left_by_land(request: &Request<'_>) -> Vec<Ungated> {
    let noted =
        |refusal| request.console.note(&format!("could not look for ungated work: {refusal}"));
    let find = || {
        let repo = request.repo()?;
        let open: Vec<_> = Store::new(&repo).list()?.into_iter().flatten().collect();
        let pulls =
            OpenPulls::own_ungated(&request.project()?, &open).map_err(noted).ok().flatten();
        let branches = repo.local_branches()?;
        let lister = Lister { branches, pulls, open: &open, ..Lister::of(request, &repo) };
        lister.ungated(&mut Cache::read(&repo))
    };
    let mut ungated = find().map_err(noted).unwrap_or_default();
    for it in &mut ungated {
        let change = it.pr.map_or(ChangeId::Branch(it.branch.clone()), ChangeId::Pr);
        it.assessment.next = Some(format!("git gate submit {}", change.word()));
    }
    ungated
}

impl Lister<'_> {
    /// The branches, newest first, and then the other pull requests.
    pub(super) fn ungated(&self, cache: &mut Cache) -> Result<Vec<Ungated>> {
        let Ok(project) = &self.project else { return Ok(Vec::new()) };
        let mut ungated = self.ungated_branches(project, cache)?;
        ungated.sort_by_key(|it| Reverse(it.updated));
        let Some(open) = &self.pulls else { return Ok(ungated) };
        let gated: BTreeSet<_> =
            self.open.iter().filter_map(|it| Some(open.of(it)?.number)).collect();
        for pull in open.pulls.iter().filter(|it| !gated.contains(&it.number)) {
            let local = ungated
                .iter()
                .position(|it| it.pr.is_none() && pull.fork.is_none() && it.branch == pull.branch);
            let local = local.map(|at| ungated.remove(at));
            let reason =
                format!("{} by {}", if pull.draft { "a draft" } else { "opened" }, pull.author);
            ungated.push(Ungated {
                pr: Some(pull.number),
                branch: pull.branch.clone(),
                head: pull.head.clone(),
                assessment: to_be_gated(reason, ChangeId::Pr(pull.number).run_command()),
                title: pull.title.clone(),
                url: Some(pull.url.clone()),
                updated: local.as_ref().and_then(|it| it.updated),
                worktree: local.and_then(|it| it.worktree),
            });
        }
        Ok(ungated)
    }

    fn ungated_branches(&self, project: &Project, cache: &mut Cache) -> Result<Vec<Ungated>> {
        let gated: BTreeSet<_> =
            self.open.iter().filter_map(|it| it.identity.own_branch()).collect();
        let (base, rebased) = (project.integration(), self.repo.being_rebased()?);
        let candidates = self.branches.iter().filter(|it| {
            (it.worktree.is_some() || rebased.contains(&it.name.to_ref()))
                && !gated.contains(&it.name)
                && !project.is_protected(&it.name)
                && !has_ended(project, it)
        });
        let candidates: Vec<_> = candidates.collect();
        let base_tip = if candidates.is_empty() { None } else { project.tip(&base)? };
        let Some(base_tip) = base_tip else { return Ok(Vec::new()) };
        let spans: Vec<_> = candidates.iter().map(|it| (&base_tip, &it.tip)).collect();
        let commits = cache.get_all(&spans, |(base_tip, tip)| {
            let messages = self.repo.messages(&[base_tip], tip)?;
            let title = messages.first().and_then(|it| it.lines().next()).map(str::to_owned);
            Ok((messages.len(), title, self.repo.commit_time(tip)?))
        });
        let mut ungated = Vec::new();
        for (LocalBranch { name, tip, worktree }, commits) in candidates.into_iter().zip(commits) {
            let (count, Some(title), updated) = commits? else { continue };
            let reason = format!("{} ahead of {base}", text::count(count, "commit"));
            ungated.push(Ungated {
                pr: None,
                branch: name.clone(),
                head: tip.clone(),
                assessment: to_be_gated(reason, ChangeId::Branch(name.clone()).run_command()),
                title,
                url: None,
                worktree: worktree.as_ref().map(|it: &PathBuf| it.to_string_lossy().into_owned()),
                updated,
            });
        }
        Ok(ungated)
    }
}

/// It was squashed or given up at this tip, or has a damaged ledger, which is reported as that.
fn has_ended(project: &Project, branch: &LocalBranch) -> bool {
    project.store.latest(&ChangeId::Branch(branch.name.clone())).map_or(true, |ledger| {
        ledger.is_some_and(|it| {
            let mut heads =
                it.merge.iter().map(|it| &it.head).chain(it.newest().map(|it| &it.head));
            heads.any(|head| *head == branch.tip)
        })
    })
}

fn to_be_gated(reason: String, command: String) -> Assessment {
    Assessment { standing: Standing::Ungated, reason, next: Some(command) }
}
