//! A base's upstream, where there is a remote but no forge.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::landing::MessageSource;
use git_gate_repo::remote::Remote;

use super::Project;
use super::branches::Side;
use crate::Console;

/// The last fetch from each remote that did not answer. A run reads a change many times.
static UNREACHABLE: Mutex<BTreeMap<String, FailedFetch>> = Mutex::new(BTreeMap::new());

struct FailedFetch {
    why: Refusal,
    ended: Instant,
    took: Duration,
}

impl Project {
    /// The remote that `base` is pushed to. `None` with a forge, which merges there itself.
    pub(crate) fn upstream_remote(&self, base: &BranchName) -> Option<Remote> {
        self.branches().upstream_remote(base).filter(|_| self.location.is_none())
    }

    /// As last fetched.
    pub(crate) fn upstream_tip(&self, base: &BranchName) -> Result<Option<CommitId>> {
        self.branches().tip(base, Side::Upstream)
    }

    /// Says whether anything new came. If the remote cannot be reached, it says so and goes on.
    pub(crate) fn fetch_upstream(&self, base: &BranchName, console: &dyn Console) -> bool {
        // A remote that takes long to fail takes at most a tenth of the run's time.
        let pause = |took: Duration| (took * 10).max(Duration::from_secs(5));
        let tell = |failed: &Refusal| {
            let why = failed.message.lines().next().unwrap_or_default();
            if failed.code != Code::NoBase {
                console.note(&format!(
                    "could not fetch {base}, so going on with it as last fetched: {why}"
                ));
            }
        };
        self.fetch_unless_down(base, pause, tell).unwrap_or(false)
    }

    /// As [`Self::fetch_upstream`], for a run that pushes, and so cannot go on without the remote.
    pub(crate) fn fetch_upstream_or_fail(&self, base: &BranchName) -> Result<bool> {
        // The scheduler has pauses of its own. This one lets a run's changes share one failure.
        let pause = |took: Duration| took.clamp(Duration::from_millis(500), Duration::from_mins(1));
        self.fetch_unless_down(base, pause, |_| {})
    }

    /// For a `pause` after a failure, that failure is the answer. Only the first of a row is told.
    fn fetch_unless_down(
        &self,
        base: &BranchName,
        pause: impl Fn(Duration) -> Duration,
        tell: impl Fn(&Refusal),
    ) -> Result<bool> {
        let Some(remote) = self.upstream_remote(base) else { return Ok(false) };
        let mut unreachable = UNREACHABLE.lock().expect("no holder panics");
        let last = unreachable.get(&remote.0);
        if let Some(last) = last.filter(|it| it.ended.elapsed() < pause(it.took)) {
            return Err(last.why.clone());
        }
        let (was_down, began) = (unreachable.remove(&remote.0).is_some(), Instant::now());
        self.fetch_from(&remote, base).inspect_err(|why| {
            if !was_down {
                tell(why);
            }
            if why.code != Code::NoBase {
                let (why, ended, took) = (why.clone(), Instant::now(), began.elapsed());
                unreachable.insert(remote.0.clone(), FailedFetch { why, ended, took });
            }
        })
    }

    /// The default branch comes too, since the policy is on it.
    pub(super) fn fetch_from(&self, remote: &Remote, base: &BranchName) -> Result<bool> {
        let default = &self.default_branch;
        let advertised = remote.list(&self.repo, &[&base.to_ref(), &default.to_ref()])?;
        let has_policy = default != base
            && self.upstream_remote(default).as_ref() == Some(remote)
            && advertised.tips.contains_key(&default.to_ref());
        let mut is_new = false;
        for branch in [base].into_iter().chain(has_policy.then_some(default)) {
            is_new |= self.upstream_tip(branch)?.as_ref() != advertised.tips.get(&branch.to_ref());
            self.branches().catch_up(remote, branch, &advertised)?;
        }
        Ok(is_new)
    }

    /// `None` unless `base` and its upstream each have commits that the other lacks.
    pub(crate) fn divergence(&self, base: &BranchName) -> Result<Option<Divergence>> {
        let Some(remote) = self.upstream_remote(base) else { return Ok(None) };
        let Some(tips) = self.branches().diverged(base, Side::Local)? else { return Ok(None) };
        let merge = self.tip(base)?.filter(|it| !tips.contains(it));
        Ok(Some(Divergence { remote, base: base.clone(), tips, merge }))
    }

    /// What goes on the base in place of `tip`. That is `tip` itself, unless it is the commit on
    /// which a merge of the upstream was tested: then it is the same merge, made as the user.
    pub(crate) fn commit_for(&self, base: &BranchName, tip: &CommitId) -> Result<CommitId> {
        let merged = self.divergence(base)?.filter(|it| it.merge.as_ref() == Some(tip));
        let Some(Divergence { remote, tips: [local, upstream], .. }) = merged else {
            return Ok(tip.clone());
        };
        let message = format!("Merge remote-tracking branch '{}/{base}' into {base}\n", remote.0);
        let message = self.repo.accepted_message(&message, MessageSource::Merge)?;
        self.repo.commit_tree(&self.repo.tree_of(tip)?, &[&local, &upstream], &message)
    }
}

pub(crate) struct Divergence {
    remote: Remote,
    base: BranchName,
    /// The local one first.
    pub tips: [CommitId; 2],
    /// `None` if the gate cannot merge them.
    pub merge: Option<CommitId>,
}

impl Divergence {
    pub fn describe(&self) -> String {
        format!("{0} and {1}/{0} have diverged", self.base, self.remote.0)
    }

    /// `why` the gate does not merge them. A merge by hand is new work, so it is gated before its push.
    pub fn refusal(&self, why: &str) -> Refusal {
        let (remote, base) = (self.remote.word(), self.base.word());
        let hint = format!(
            "on {}, merge them with `git pull --no-rebase {remote} {base}`, commit what that needs, \
             then run: git gate run {base} && git push {remote} {base}",
            self.base
        );
        Refusal::new(Code::BaseDiverged, format!("{}, and {why}", self.describe()), hint)
    }

    pub fn conflict(&self) -> Option<Refusal> {
        self.merge.is_none().then(|| self.refusal("the gate cannot merge them"))
    }
}
