//! Brings a base's upstream up to date where there is a remote but no forge.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use git_gate_core::Result;
use git_gate_core::id::BranchName;
use git_gate_repo::remote::Remote;

use super::Project;
use super::branches::Side;
use crate::Console;

/// The remotes that did not answer, and when each is asked again. A run reads a change many times.
static UNREACHABLE: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());

/// The shortest pause before that.
const PAUSE: Duration = Duration::from_secs(5);

impl Project {
    /// Says whether anything new came. If the remote cannot be reached, it says so and goes on.
    pub(crate) fn fetch_upstream(&self, base: &BranchName, console: &dyn Console) -> bool {
        let remote = self.branches().upstream_remote(base).filter(|_| self.location.is_none());
        let mut unreachable = UNREACHABLE.lock().expect("no holder panics");
        let began = Instant::now();
        let is_due = |it: &Remote| unreachable.get(&it.0).is_none_or(|until| *until <= began);
        let Some(remote) = remote.filter(is_due) else { return false };
        let (was_down, fetched) =
            (unreachable.remove(&remote.0).is_some(), self.fetch_from(&remote, base));
        fetched.unwrap_or_else(|failed| {
            if !was_down {
                let why = failed.message.lines().next().unwrap_or_default();
                console.note(&format!(
                    "could not fetch {base}, so going on with it as last fetched: {why}"
                ));
            }
            // A remote that takes long to fail takes at most a tenth of the run's time.
            unreachable.insert(remote.0, Instant::now() + PAUSE.max(began.elapsed() * 10));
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
