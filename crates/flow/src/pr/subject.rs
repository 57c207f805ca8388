//! The change that a verb is about, as it is now.

use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::Ledger;
use git_gate_core::{Refusal, Result, text};
use git_gate_forge::Pull;

use crate::{Site, naming};

#[derive(Clone, Debug)]
pub struct Subject {
    pub change: ChangeId,
    pub branch: BranchName,
    pub base: BranchName,
    /// A pull request's is the forge's, whatever has not been pushed.
    pub head: CommitId,
    pub pull: Option<Pull>,
}

impl Subject {
    /// The change that is named, or else this directory's.
    pub fn find(site: &Site, argument: Option<&str>) -> Result<Self> {
        let change = match argument {
            Some(text) => Some(naming::parse(&site.repo, text)?),
            None => naming::here(&site.repo)?,
        };
        change.map_or_else(|| Self::at_detached_head(site), |change| Self::of(site, &change))
    }

    pub(super) fn of(site: &Site, change: &ChangeId) -> Result<Self> {
        let branch = match change {
            ChangeId::Pr(number) => return site.forge()?.pull(*number).map(Self::of_pull),
            ChangeId::Branch(branch) => branch,
        };
        let mut pulls = site.forge()?.open_pulls(Some(branch))?;
        pulls.retain(|pull| pull.fork.is_none());
        if let Some(pull) = only(pulls)? {
            return Ok(Self::of_pull(pull));
        }
        let head = site.repo.resolve(&branch.to_ref())?.ok_or_else(|| {
            let message = format!("there is no {change}, and no open pull request from one");
            Refusal::new("no-change", message, "git gate pr list")
        })?;
        let base = site.store.find(change)?.map_or(site.integration(), |it| it.identity.base);
        Ok(Self { change: change.clone(), branch: branch.clone(), base, head, pull: None })
    }

    pub(super) fn of_pull(pull: Pull) -> Self {
        Self {
            change: ChangeId::Pr(pull.number),
            branch: pull.branch.clone(),
            base: pull.base.clone(),
            head: pull.head.clone(),
            pull: Some(pull),
        }
    }

    fn at_detached_head(site: &Site) -> Result<Self> {
        if site.location.is_none() {
            return Err(naming::detached());
        }
        let head = site.repo.resolve("HEAD")?;
        let mut pulls = site.forge()?.open_pulls(None)?;
        pulls.retain(|pull| Some(&pull.head) == head.as_ref());
        only(pulls)?.map(Self::of_pull).ok_or_else(naming::detached)
    }

    /// Refuses any other head.
    pub fn at(self, head: &CommitId) -> Result<Self> {
        if self.head == *head { Ok(self) } else { Err(super::moved(&self, head, &self.head)) }
    }

    /// Whether the branch is this repository's, and not a fork's.
    pub(super) fn is_ours(&self) -> bool {
        self.pull.as_ref().is_none_or(|pull| pull.fork.is_none())
    }

    /// Until a pull request is gated, its review may be under its branch's name.
    pub fn ledger(&self, site: &Site) -> Result<Option<Ledger>> {
        match site.store.latest(&self.change)? {
            None if self.is_ours() => {
                let branch = ChangeId::Branch(self.branch.clone());
                Ok(site.store.find(&branch)?.filter(|ledger| *ledger.change() == branch))
            }
            found => Ok(found),
        }
    }
}

fn only(mut pulls: Vec<Pull>) -> Result<Option<Pull>> {
    if pulls.len() < 2 {
        return Ok(pulls.pop());
    }
    let numbers = text::list(pulls.iter().map(|pull| format!("#{}", pull.number)));
    let message = format!("more than one open pull request fits: {numbers}");
    Err(Refusal::new("ambiguous-change", message, "name one by its number"))
}
