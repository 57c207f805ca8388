//! Pushes a base, and tells which of its commits the gate has let through.

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::ledger::{InBatch, Ledger, MergeAttempt};
use git_gate_core::policy::MergeMethod;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::remote::Remote;

use super::Project;

/// Why the commits that a base has beyond its upstream are not all the gate's own.
pub enum Unpushable {
    /// The newest that the gate did not make.
    Ungated(CommitId),
    /// The last one was tested only together with changes that landed after it.
    PartOfABatch,
}

/// Names the last merge of the upstream that was tested with no change on top of it.
pub(crate) fn tested_merge_ref(base: &BranchName) -> String {
    format!("refs/gate/upstream-merge/{base}")
}

impl Project {
    /// Judges a move of the remote's `base` from one commit to another, by the ledgers alone.
    pub fn unpushable(
        &self,
        base: &BranchName,
        (from, to): (&CommitId, &CommitId),
    ) -> Result<Option<Unpushable>> {
        // A merge's second parent is the head that was reviewed for it.
        let (repo, mut rebased) = (&self.repo, Vec::new());
        for commit in repo.first_parents(from, to)? {
            let ledgers = self.store.about_commit(&commit)?;
            // What is on top of a commit was tested together with it.
            let is_tested = || -> Result<bool> {
                Ok(commit != *to || repo.resolve(&tested_merge_ref(base))?.as_ref() == Some(to))
            };
            match ledgers.iter().find_map(|ledger| attempt_that_made(ledger, &commit, base)) {
                Some(MergeAttempt { batch: Some(InBatch::Earlier), .. }) if commit == *to => {
                    return Ok(Some(Unpushable::PartOfABatch));
                }
                // The ledger names only the last commit of a rebase.
                Some(MergeAttempt { method: MergeMethod::Rebase, marker, .. })
                    if repo.has_commit(&marker.base_tip)? =>
                {
                    rebased.extend(repo.first_parents(&marker.base_tip, &commit)?);
                }
                Some(_) => {}
                None if rebased.contains(&commit) => {}
                None if is_tested()? && repo.is_merge_of_upstream(&commit, from)? => {}
                None => return Ok(Some(Unpushable::Ungated(commit))),
            }
        }
        Ok(None)
    }

    /// Refuses a base whose push could not succeed, or would publish what no gate has seen. Asks no
    /// remote, and has nothing to refuse with a forge.
    pub(crate) fn check_may_push(&self, base: &BranchName) -> Result<()> {
        if self.location.is_some() {
            return Ok(());
        }
        let remote = self.remote_to_push_to(base)?;
        let (name, push) = (&remote.0, format!("git push {} {}", remote.word(), base.word()));
        let Some(upstream) = self.upstream_tip(base)? else {
            let message = format!("the remote {name} has no branch {base}");
            return Err(Refusal::new(Code::NoBase, message, format!("push it first: {push}")));
        };
        let Some(local) = self.repo.resolve(&base.to_ref())? else { return Ok(()) };
        if self.repo.contains(&upstream, &local)? {
            return Ok(());
        }
        for commit in self.repo.first_parents(&upstream, &local)? {
            if self.repo.ever_contained(&remote.tracking_ref(base), &commit)? {
                let message =
                    format!("{base} has {}, which was removed from {name}", commit.short());
                let hint = format!(
                    "keep any work of your own on a branch, then on {base}: git reset --keep {}/{}",
                    remote.word(),
                    base.word()
                );
                return Err(Refusal::new(Code::UngatedCommits, message, hint));
            }
        }
        let divergence = self.divergence(base)?;
        if let Some(conflict) = divergence.as_ref().and_then(|it| it.conflict()) {
            return Err(conflict);
        }
        let Some(Unpushable::Ungated(commit)) = self.unpushable(base, (&upstream, &local))? else {
            return Ok(());
        };
        let pull = divergence
            .map(|_| format!("git pull --no-rebase {} {} && ", remote.word(), base.word()));
        let gate = format!("{}git gate run {} && {push}", pull.unwrap_or_default(), base.word());
        Err(Refusal::new(
            Code::UngatedCommits,
            format!(
                "{base} has {}, which {name} lacks and the gate did not land, so --push would publish it unchecked",
                commit.short()
            ),
            format!("gate it and push it first, on {base}: {gate}"),
        ))
    }

    /// Moves the remote's `base` to `tip`, never by force. The user's `pre-push` hook runs.
    pub(crate) fn push_base(&self, base: &BranchName, tip: &CommitId) -> Result<()> {
        let (repo, remote) = (&self.repo, self.remote_to_push_to(base)?);
        let is_there = || self.upstream_tip(base)?.map_or(Ok(false), |it| repo.contains(&it, tip));
        let Err(failed) = remote.push(repo, &[], &[format!("{tip}:{}", base.to_ref())]) else {
            // Git does this itself, unless the clone fetches only other branches.
            return if is_there()? {
                Ok(())
            } else {
                repo.set_ref(&remote.tracking_ref(base), tip)
            };
        };
        // Only the remote can tell a lost answer, and someone else's push, from a refusal.
        match self.fetch_from(&remote, base) {
            Err(outage) if outage.is_passing() => return Err(outage),
            Err(_) => return Err(failed),
            Ok(_) if is_there()? => return Ok(()),
            Ok(_) => {}
        }
        if !self.upstream_tip(base)?.map_or(Ok(true), |it| repo.contains(tip, &it))? {
            let message = format!("someone else has pushed to {}/{base}", remote.0);
            return Err(Refusal::new(Code::BranchMoved, message, "run the command again"));
        }
        let hint = format!(
            "see to what git reports, then run the command again. If {base} takes no direct push, \
             leave --push out"
        );
        Err(failed.with_hint(hint))
    }

    fn remote_to_push_to(&self, base: &BranchName) -> Result<Remote> {
        self.upstream_remote(base).ok_or_else(|| {
            let hint = "leave --push out, or add one: git remote add origin URL";
            Refusal::new(
                Code::NoRemote,
                "--push needs a remote, and this repository has none",
                hint,
            )
        })
    }
}

/// An attempt counts too: it was green, and a crash may have kept its outcome from the ledger.
fn attempt_that_made<'a>(
    ledger: &'a Ledger,
    commit: &CommitId,
    branch: &BranchName,
) -> Option<&'a MergeAttempt> {
    let landed =
        ledger.merge.as_ref().filter(|merge| merge.by_gate).and_then(|it| it.commit.as_ref());
    ledger.merge_attempt.as_ref().filter(|attempt| {
        attempt.marker.base == *branch && attempt.commit.as_ref().or(landed) == Some(commit)
    })
}
