//! Finds the pull request or branch that was asked about.

use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::{Identity, Ledger};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_forge::{Forge, Pull};
use git_gate_repo::Repo;

use super::updates::has_nothing_beyond;
use crate::{Project, naming};

pub(crate) struct Subject {
    pub identity: Identity,
    pub pull: Option<Pull>,
    /// It was asked for as a branch, so that branch's unpushed work is what is meant.
    pub as_branch: bool,
}

impl Subject {
    pub fn find(
        project: &Project,
        forge: &dyn Forge,
        named: Option<ChangeId>,
        base: Option<&BranchName>,
    ) -> Result<Self> {
        let branch = match named {
            Some(ChangeId::Pr(number)) => {
                return Self::pull(project, forge.pull(number)?, false, base);
            }
            Some(ChangeId::Branch(branch)) => branch,
            None => return Self::pull(project, at_head(project, forge)?, false, base),
        };
        let ledger = project.store.latest(&ChangeId::Branch(branch.clone()))?;
        let open = ledger.as_ref().filter(|ledger| ledger.state.is_open());
        match pull_of(project, forge, &branch, ledger.as_ref(), base)? {
            Some(pull) => Self::pull(project, pull, true, base),
            None => {
                let remembered = open.map(|ledger| &ledger.identity.base);
                let base = base.or(remembered).cloned().unwrap_or_else(|| project.integration());
                Ok(Self::branch(branch, base))
            }
        }
    }

    pub fn branch(branch: BranchName, base: BranchName) -> Self {
        let change = ChangeId::Branch(branch.clone());
        let identity =
            Identity { change, branch: Some(branch), base, url: None, fork: false, parent: None };
        Self { identity, pull: None, as_branch: true }
    }

    pub fn pull(
        project: &Project,
        pull: Pull,
        as_branch: bool,
        base: Option<&BranchName>,
    ) -> Result<Self> {
        let change = ChangeId::Pr(pull.number);
        if let Some(base) = base.filter(|base| **base != pull.base) {
            return Err(Refusal::new(
                Code::WrongBase,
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
            fork: !is_ours(&project.repo, &pull),
            parent: None,
        };
        Ok(Self { identity, pull: Some(pull), as_branch })
    }

    /// The tip of the change's branch in this clone.
    pub fn local_tip(&self, project: &Project) -> Result<Option<CommitId>> {
        self.identity.own_branch().map_or(Ok(None), |branch| project.repo.resolve(&branch.to_ref()))
    }

    /// What a merge would take: the forge's head, or else the branch's. Fetches nothing.
    pub fn head_to_review(&self, project: &Project) -> Result<CommitId> {
        if let Some(pull) = &self.pull {
            return Ok(pull.head.clone());
        }
        let branch = self.identity.own_branch().expect("with no pull request, it is a branch");
        let tracking = project.remote.as_ref().map(|remote| remote.tracking_ref(branch));
        let tracked = || tracking.map_or(Ok(None), |name| project.repo.resolve(&name));
        self.local_tip(project)?.map_or_else(tracked, |tip| Ok(Some(tip)))?.ok_or_else(|| {
            let message = format!("there is no branch {branch}, or it has no commit yet");
            let mut hint = "`git branch --all` shows the branches".to_owned();
            if let Ok(Some(ledger)) = project.store.find(&self.identity.change) {
                let verb = if ledger.submission.is_some() { "submit" } else { "gate" };
                hint += &format!(
                    "\nif it was renamed, {verb} the new name; if it is done with: git gate close {} --reason REASON",
                    ledger.change().word()
                );
            }
            Refusal::new(Code::UnknownBranch, message, hint)
        })
    }
}

/// The open ledger of the change's branch, which a pull request takes over when it is first gated.
pub(crate) fn adoptable_ledger(project: &Project, identity: &Identity) -> Result<Option<Ledger>> {
    let Some(branch) = identity.own_branch() else { return Ok(None) };
    let ledger = project.store.find(&ChangeId::Branch(branch.clone()))?;
    Ok(ledger.filter(|ledger| ledger.change().pr().is_none()))
}

/// From this repository, or from the fork that the local branch of that name is pushed to.
/// A fork's `main` is never ours: the local `main` is the base.
fn is_ours(repo: &Repo, pull: &Pull) -> bool {
    pull.fork.is_none()
        || (pull.branch != pull.base && super::push_remote(repo, None, pull).is_some())
}

/// The branch's open pull request, or else the one that its ledger was last about.
fn pull_of(
    project: &Project,
    forge: &dyn Forge,
    branch: &BranchName,
    ledger: Option<&Ledger>,
    base: Option<&BranchName>,
) -> Result<Option<Pull>> {
    let mut pulls = forge.open_pulls(Some(branch))?;
    pulls.retain(|pull| is_ours(&project.repo, pull));
    if pulls.len() > 1 {
        pulls.retain(|pull| base.is_none_or(|base| pull.base == *base));
    }
    if let [first, _, ..] = pulls.as_slice() {
        let numbers = text::list(pulls.iter().map(|pull| pull.number));
        let message = format!("{branch} has several open pull requests: {numbers}");
        let hint = format!("name one: git gate {}", first.number);
        return Err(Refusal::new(Code::AmbiguousChange, message, hint));
    }
    let tip = project.repo.resolve(&branch.to_ref())?;
    let still_about = |ledger: &&Ledger| {
        let has_landed =
            |tip: &_, head: &_| has_nothing_beyond(&project.repo, tip, head) == Ok(true);
        ledger.state.is_open()
            || match (&tip, &ledger.merge) {
                (Some(tip), Some(merge)) => {
                    ledger.change().pr().is_some() && has_landed(tip, &merge.head)
                }
                (tip, merge) => tip.is_none() && merge.is_none(),
            }
    };
    match (pulls.pop(), ledger.filter(still_about).and_then(|ledger| ledger.change().pr())) {
        (None, Some(number)) => forge.pull(number).map(Some),
        (pull, _) => Ok(pull),
    }
}

fn at_head(project: &Project, forge: &dyn Forge) -> Result<Pull> {
    let head = project.repo.resolve("HEAD")?;
    let pulls = if project.location.is_some() { forge.open_pulls(None)? } else { Vec::new() };
    let mut at_head = pulls.into_iter().filter(|pull| Some(&pull.head) == head.as_ref());
    at_head.next().filter(|_| at_head.next().is_none()).ok_or_else(naming::detached)
}
