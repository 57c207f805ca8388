//! Which commit a base or policy branch stands for.

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::ForgeRepo;
use git_gate_repo::Repo;
use git_gate_repo::remote::{Advertised, Remote};

/// Whose branch counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    /// The remote's; the local one only until that has been fetched.
    Forge,
    /// The local one, unless it is absent or merely behind. If the two have diverged, their merge.
    Local,
    Upstream,
}

impl Side {
    pub fn of(location: Option<&ForgeRepo>) -> Self {
        if location.is_some() { Self::Forge } else { Self::Local }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Branches<'a> {
    pub repo: &'a Repo,
    pub remote: Option<&'a Remote>,
}

impl Branches<'_> {
    /// It may not exist.
    pub fn default(self) -> Result<BranchName> {
        if let Some(name) = self.repo.config("gate.defaultBranch") {
            return name.parse();
        }
        if let Some(head) = self.remote.map(|remote| remote.head(self.repo)).transpose()?.flatten()
        {
            return Ok(head);
        }
        let (main, master) = ("main".parse()?, "master".parse()?);
        let exists = |branch| self.candidates(branch, Side::Local).map(|tips| !tips.is_empty());
        Ok(if !exists(&main)? && exists(&master)? { master } else { main })
    }

    pub fn tip(self, branch: &BranchName, side: Side) -> Result<Option<CommitId>> {
        let merge = match self.diverged(branch, side)? {
            Some([local, tracking]) => self.repo.upstream_merge(&local, &tracking)?,
            None => None,
        };
        merge.map_or_else(|| self.unmerged_tip(branch, side), |it| Ok(Some(it)))
    }

    pub fn unmerged_tip(self, branch: &BranchName, side: Side) -> Result<Option<CommitId>> {
        let tips = self.candidates(branch, side)?;
        Ok(match tips.as_slice() {
            [local, tracking] if self.repo.contains(tracking, local)? => Some(tracking.clone()),
            _ => tips.into_iter().next(),
        })
    }

    /// The local tip and its upstream's, if each has commits that the other lacks.
    pub fn diverged(self, branch: &BranchName, side: Side) -> Result<Option<[CommitId; 2]>> {
        let Ok(tips) = <[_; 2]>::try_from(self.candidates(branch, side)?) else { return Ok(None) };
        let shared = self.repo.merge_base(&tips[0], &tips[1])?;
        Ok(shared.is_none_or(|it| !tips.contains(&it)).then_some(tips))
    }

    /// Two only where telling them apart takes a walk of the history: the local one first.
    pub fn candidates(self, branch: &BranchName, side: Side) -> Result<Vec<CommitId>> {
        let local = self.repo.resolve(&branch.to_ref())?;
        let name = match side {
            Side::Forge => self.remote.map(|remote| remote.tracking_ref(branch)),
            Side::Local | Side::Upstream => self.upstream(branch),
        };
        let tracking = name.map(|name| self.repo.resolve(&name)).transpose()?.flatten();
        let mut tips: Vec<_> = match side {
            Side::Forge => tracking.or(local).into_iter().collect(),
            Side::Local => local.into_iter().chain(tracking).collect(),
            Side::Upstream => tracking.into_iter().collect(),
        };
        tips.dedup();
        Ok(tips)
    }

    /// The remote-tracking branch of the same name. A branch cut from `origin/main` may track
    /// that, which says nothing of its own tip.
    fn upstream(self, branch: &BranchName) -> Option<String> {
        self.upstream_remote(branch).map(|remote| remote.tracking_ref(branch))
    }

    pub fn upstream_remote(self, branch: &BranchName) -> Option<Remote> {
        let own = self.repo.config(&format!("branch.{branch}.remote")).filter(|name| name != ".");
        own.map(Remote).or(self.remote.cloned())
    }

    pub fn fetch_default(self, remote: &Remote) -> Result<()> {
        let known = self.default()?;
        let mut advertised = remote.list(self.repo, &["HEAD", &known.to_ref()])?;
        if let Some(head) = advertised.head.clone() {
            if remote.head(self.repo)?.as_ref() != Some(&head) {
                remote.set_head(self.repo, &head)?;
            }
            let tip = advertised.tips.remove("HEAD");
            advertised.tips.extend(tip.map(|tip| (head.to_ref(), tip)));
        }
        let default = self.default()?;
        // A remote that nothing has been pushed to has no default branch yet.
        if advertised.tips.is_empty() {
            Ok(())
        } else {
            self.catch_up(remote, &default, &advertised)
        }
    }

    pub fn catch_up(self, remote: &Remote, branch: &BranchName, said: &Advertised) -> Result<()> {
        let tip = said.tips.get(&branch.to_ref()).ok_or_else(|| {
            Refusal::new(
                Code::NoBase,
                format!("the remote {} has no branch {branch}", remote.0),
                format!(
                    "push it, or name another base: git push {} {}",
                    remote.word(),
                    branch.word()
                ),
            )
        })?;
        if self.repo.resolve(&remote.tracking_ref(branch))?.as_ref() == Some(tip) {
            return Ok(());
        }
        remote.fetch(self.repo, &[], &[remote.tracking_refspec(branch)])
    }
}
