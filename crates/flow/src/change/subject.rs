//! Finds the pull request or branch that was asked about.

use git_gate_core::id::{BranchName, ChangeId};
use git_gate_core::ledger::{Identity, Ledger};
use git_gate_core::{Refusal, Result, text};
use git_gate_forge::{Forge, Pull};
use git_gate_repo::Repo;

use crate::{Request, Site, naming};

pub(crate) struct Subject {
    pub identity: Identity,
    pub pull: Option<Pull>,
    /// It was asked for as a branch, so that branch's unpushed work is what is meant.
    pub as_branch: bool,
}

impl Subject {
    pub fn find(
        site: &Site,
        forge: &dyn Forge,
        named: Option<ChangeId>,
        request: &Request<'_>,
    ) -> Result<Self> {
        let base = request.base.as_ref();
        let branch = match named {
            Some(ChangeId::Pr(number)) => {
                return Self::pull(site, forge.pull(number)?, false, base);
            }
            Some(ChangeId::Branch(branch)) => branch,
            None => return Self::pull(site, at_head(site, forge)?, false, base),
        };
        let ledger = site.store.latest(&ChangeId::Branch(branch.clone()))?;
        let open = ledger.as_ref().filter(|ledger| ledger.state.is_open());
        match pull_of(site, forge, &branch, ledger.as_ref(), base)? {
            Some(pull) => Self::pull(site, pull, true, base),
            None => {
                let remembered = open.map(|ledger| &ledger.identity.base);
                let base = base.or(remembered).cloned().unwrap_or_else(|| site.integration());
                Ok(Self::branch(branch, base))
            }
        }
    }

    pub fn branch(branch: BranchName, base: BranchName) -> Self {
        let change = ChangeId::Branch(branch.clone());
        let identity = Identity { change, branch: Some(branch), base, url: None, fork: false };
        Self { identity, pull: None, as_branch: true }
    }

    fn pull(site: &Site, pull: Pull, as_branch: bool, base: Option<&BranchName>) -> Result<Self> {
        let change = ChangeId::Pr(pull.number);
        if let Some(base) = base.filter(|base| **base != pull.base) {
            return Err(Refusal::new(
                "wrong-base",
                format!("{change} is against {}, not {base}", pull.base),
                format!(
                    "change its base on the forge, or leave --base out: {}",
                    change.run_command()
                ),
            ));
        }
        let identity = Identity {
            change,
            branch: Some(pull.branch.clone()),
            base: pull.base.clone(),
            url: Some(pull.url.clone()),
            fork: !is_ours(&site.repo, &pull),
        };
        Ok(Self { identity, pull: Some(pull), as_branch })
    }
}

/// From this repository, or from the fork that the local branch of that name is pushed to.
/// A fork's `main` is never ours: the local `main` is the base.
fn is_ours(repo: &Repo, pull: &Pull) -> bool {
    pull.fork.is_none()
        || (pull.branch != pull.base && super::push_remote(repo, None, pull).is_some())
}

/// The branch's open pull request, or else the one that its ledger was last about.
fn pull_of(
    site: &Site,
    forge: &dyn Forge,
    branch: &BranchName,
    ledger: Option<&Ledger>,
    base: Option<&BranchName>,
) -> Result<Option<Pull>> {
    let mut pulls = forge.open_pulls(Some(branch))?;
    pulls.retain(|pull| is_ours(&site.repo, pull));
    if pulls.len() > 1 {
        pulls.retain(|pull| base.is_none_or(|base| pull.base == *base));
    }
    if let [first, _, ..] = pulls.as_slice() {
        let numbers = text::list(pulls.iter().map(|pull| pull.number));
        let message = format!("{branch} has several open pull requests: {numbers}");
        let hint = format!("name one: git gate {}", first.number);
        return Err(Refusal::new("ambiguous-change", message, hint));
    }
    let tip = site.repo.resolve(&branch.to_ref())?;
    let still_about = |ledger: &&Ledger| {
        ledger.state.is_open() || ledger.merge.as_ref().map(|merge| &merge.head) == tip.as_ref()
    };
    match (pulls.pop(), ledger.filter(still_about).and_then(|ledger| ledger.change().pr())) {
        (None, Some(number)) => forge.pull(number).map(Some),
        (pull, _) => Ok(pull),
    }
}

fn at_head(site: &Site, forge: &dyn Forge) -> Result<Pull> {
    let head = site.repo.resolve("HEAD")?;
    let pulls = if site.location.is_some() { forge.open_pulls(None)? } else { Vec::new() };
    let mut at_head = pulls.into_iter().filter(|pull| Some(&pull.head) == head.as_ref());
    at_head.next().filter(|_| at_head.next().is_none()).ok_or_else(naming::detached)
}
