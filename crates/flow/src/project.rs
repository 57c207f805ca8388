//! A repository, with its policy, its remote and its forge.

mod branches;
pub(crate) mod commit_status;
pub mod naming;
pub mod policy;
pub mod pushes;
mod scripts;
mod source;
mod upstream;

use std::path::Path;

use git_gate_core::caller::ChosenPolicy;
use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::ledger::{Identity, Rules};
use git_gate_core::policy::{ForgeChoice, Policy};
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::{Forge, ForgeRepo, choose_remote, connect, locate};
use git_gate_repo::remote::Remote;
use git_gate_repo::store::Store;
use git_gate_repo::worktree::PrivateFiles;
use git_gate_repo::{Repo, environment};

use self::branches::{Branches, Side};
pub use self::source::Source;

pub struct Project {
    pub repo: Repo,
    pub store: Store,
    pub policy: Policy,
    pub rules: Rules,
    pub source: Source,
    pub default_branch: BranchName,
    pub remote: Option<Remote>,
    /// `None` where there is no forge.
    pub location: Option<ForgeRepo>,
    /// Whose default branch the policy was read from.
    policy_side: Side,
    pub(crate) chosen: Option<ChosenPolicy>,
}

impl Project {
    /// As last fetched: asks no remote. `config` is the `--config` option.
    pub fn read(repo: Repo, config: Option<&Path>) -> Result<Self> {
        let (project, setting) = (Self::read_or(repo, config, Err)?, environment::policy_setting());
        let is_limited =
            |how: &&str| environment::caller(project.repo.top()).check_may_decide(how).is_err();
        let Some(how) = setting.or(config.map(|_| "`--config`")).filter(is_limited) else {
            return Ok(project);
        };
        let replaces_another = match Self::guarding(Repo::discover(project.repo.top())?, None) {
            _ if setting.is_some() => true,
            Ok(own) if own.source == Source::Builtin => false,
            // So that the briefs and scripts beside the file do not count.
            Ok(own) if own.policy.has_settings_of(&project.policy) => return Ok(own),
            _ => true,
        };
        Ok(Self { chosen: Some(ChosenPolicy { how, replaces_another }), ..project })
    }

    /// As [`Self::read`], for the hooks, which must let the change that adds a policy be pushed.
    pub fn guarding(repo: Repo, config: Option<&Path>) -> Result<Self> {
        Self::read_or(repo, config, |refusal| match refusal.code {
            Code::PolicyNotOnDefaultBranch => Ok((Policy::builtin(), Source::Builtin)),
            _ => Err(refusal),
        })
    }

    fn read_or(
        repo: Repo,
        config: Option<&Path>,
        otherwise: fn(Refusal) -> Result<(Policy, Source)>,
    ) -> Result<Self> {
        let remote = choose_remote(&repo);
        let branches = Branches { repo: &repo, remote: remote.as_ref() };
        let default_branch = branches.default()?;
        let read = |side| source::read(branches, &default_branch, side, config).or_else(otherwise);

        // The policy names the forge, and the forge decides whose policy counts.
        let guess = Side::of(locate(&repo, remote.as_ref(), ForgeChoice::Auto)?.as_ref());
        let first = read(guess)?;
        let location = locate(&repo, remote.as_ref(), first.0.forge)?;
        let policy_side = Side::of(location.as_ref());
        let (policy, source) = if policy_side == guess { first } else { read(policy_side)? };
        Ok(Self {
            store: Store::new(&repo),
            rules: Rules::new(&policy, source.to_string()),
            repo,
            policy,
            source,
            default_branch,
            remote,
            location,
            policy_side,
            chosen: None,
        })
    }

    /// With a forge, fetches the default branch first.
    pub fn fetch(repo: Repo, config: Option<&Path>) -> Result<Self> {
        if let Some(remote) = &choose_remote(&repo) {
            let branches = Branches { repo: &repo, remote: Some(remote) };
            let default = branches.default()?;
            // A policy that cannot be read here may have been fixed there.
            let read = source::read(branches, &default, Side::Local, config);
            let choice = read.map_or(ForgeChoice::Auto, |(policy, _)| policy.forge);
            let is_lacking = branches.candidates(&default, Side::Local)?.is_empty();
            if is_lacking || locate(&repo, Some(remote), choice)?.is_some() {
                branches.fetch_default(remote)?;
            }
        }
        Self::read(repo, config)
    }

    /// Where the change is the default branch's own unpushed work, the policy is its upstream's.
    pub fn for_change(mut self, identity: &Identity) -> Result<Self> {
        let is_default = identity.own_branch() == Some(&self.default_branch);
        if is_default && self.policy_side == Side::Local && !matches!(self.source, Source::File(_))
        {
            self.policy_side = Side::Upstream;
            (self.policy, self.source) =
                source::read(self.branches(), &self.default_branch, Side::Upstream, None)?;
            self.rules = Rules::new(&self.policy, self.source.to_string());
        }
        Ok(self)
    }

    /// Asks the remote once whether the default branch has moved, and fetches it if so.
    pub(crate) fn look_at_remote(&self, console: &dyn crate::Console) {
        match (&self.remote, &self.location) {
            // The next change that needs the remote reports a failure.
            (Some(remote), Some(_)) => _ = self.branches().fetch_default(remote),
            _ => _ = self.fetch_upstream(&self.integration(), console),
        }
    }

    pub fn forge(&self) -> Result<Box<dyn Forge>> {
        connect(self.location.as_ref())
    }

    /// The base of a change that names none.
    pub fn integration(&self) -> BranchName {
        self.policy.integration(&self.default_branch)
    }

    /// The most changes that are tested together.
    pub(crate) fn land_batch(&self) -> usize {
        self.policy.land_batch(self.location.is_some())
    }

    pub fn is_protected(&self, branch: &BranchName) -> bool {
        self.policy.is_protected(branch, &self.default_branch)
    }

    /// The tip of a base or policy branch, as last fetched.
    pub fn tip(&self, branch: &BranchName) -> Result<Option<CommitId>> {
        let side = Side::of(self.location.as_ref());
        // Any other branch may have diverged because its author rebased it.
        match self.is_protected(branch) {
            true => self.branches().tip(branch, side),
            false => self.branches().unmerged_tip(branch, side),
        }
    }

    /// What the change would land on. On the base branch itself, that is its upstream.
    pub fn base_tip(&self, identity: &Identity) -> Result<CommitId> {
        let base = &identity.base;
        if identity.own_branch() == Some(base) {
            return self.branches().tip(base, Side::Upstream)?.ok_or_else(|| {
                Refusal::new(
                    Code::EmptyDiff,
                    format!("{base} is the base branch, and has no upstream to be compared with"),
                    "work on a branch (git switch -c NAME), or name one: git gate run BRANCH",
                )
            });
        }
        let tip = self.tip(base)?.ok_or_else(|| {
            Refusal::new(
                Code::NoBase,
                format!("the base branch {base} does not exist"),
                "name the base with --base BRANCH, or for good: git config gate.defaultBranch BRANCH",
            )
        })?;
        source::check_none_is_missed(self, base, &tip)?;
        Ok(tip)
    }

    /// With a forge, brings a base up to date. [`Self::fetch`] has done so for the default branch.
    pub fn fetch_base(&self, base: &BranchName) -> Result<()> {
        match (&self.remote, &self.location) {
            (Some(remote), Some(_)) if *base != self.default_branch => {
                let advertised = remote.list(&self.repo, &[&base.to_ref()])?;
                self.branches().catch_up(remote, base, &advertised)
            }
            _ => Ok(()),
        }
    }

    /// The commit that the policy, the rules documents and the role briefs come from.
    pub fn trusted_commit(&self) -> Result<Option<CommitId>> {
        self.branches().tip(&self.default_branch, self.policy_side)
    }

    /// The files of `copy` and git-crypt. From here on, their values are masked.
    pub fn private_files(&self) -> Result<PrivateFiles> {
        self.repo.private_files(&self.policy.copy, self.trusted_commit()?.as_ref())
    }

    /// A file from beside the policy, which no change can have edited.
    pub fn trusted_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        if let Some(root) = self.source.root() {
            return source::read_beside(root, path);
        }
        self.trusted_commit()?.map_or(Ok(None), |commit| self.repo.read_file(&commit, path))
    }

    fn branches(&self) -> Branches<'_> {
        Branches { repo: &self.repo, remote: self.remote.as_ref() }
    }
}
