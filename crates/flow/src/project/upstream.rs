//! Brings a base's upstream up to date where there is a remote but no forge.

use std::collections::BTreeSet;
use std::sync::Mutex;

use git_gate_core::Result;
use git_gate_core::id::BranchName;
use git_gate_repo::remote::Remote;

use super::Project;
use super::branches::Side;
use crate::Console;

/// The remotes that did not answer. A run reads a change several times, and waits for each only once.
static UNREACHABLE: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

impl Project {
    /// Says whether anything new came. If the remote cannot be reached, it says so and goes on.
    pub(crate) fn fetch_upstream(&self, base: &BranchName, console: &dyn Console) -> bool {
        let remote = self.branches().upstream_remote(base).filter(|_| self.location.is_none());
        let mut unreachable = UNREACHABLE.lock().expect("no holder panics");
        let Some(remote) = remote.filter(|it| !unreachable.contains(&it.0)) else { return false };
        self.fetch_from(&remote, base).unwrap_or_else(|failed| {
            let why = failed.message.lines().next().unwrap_or_default();
            console.note(&format!(
                "could not fetch {base}, so going on with it as last fetched: {why}"
            ));
            unreachable.insert(remote.0);
            false
        })
    }

    fn fetch_from(&self, remote: &Remote, base: &BranchName) -> Result<bool> {
        let advertised = remote.list(&self.repo, &[&base.to_ref()])?;
        let (there, here) =
            (advertised.tips.get(&base.to_ref()), self.repo.resolve(&remote.tracking_ref(base))?);
        let is_new = there.is_some() && there != here.as_ref();
        if is_new {
            self.branches().catch_up(remote, base, &advertised)?;
        }
        Ok(is_new)
    }

    /// The remote that has commits of `base` which the local branch lacks, and lacks some of its own.
    pub(crate) fn diverged_from(&self, base: &BranchName) -> Result<Option<Remote>> {
        let tips = self.branches().candidates(base, Side::Local)?;
        let [local, tracking] = tips.as_slice() else { return Ok(None) };
        let is_in_line =
            self.repo.contains(local, tracking)? || self.repo.contains(tracking, local)?;
        Ok(self.branches().upstream_remote(base).filter(|_| !is_in_line))
    }
}
