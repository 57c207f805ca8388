//! No forge: a change is a branch, and git alone merges it.

use git_gate_core::ci::Attempt;
use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::ledger::MergeAttempt;
use git_gate_core::policy::MergeMethod;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;

use crate::{CommitStatus, Forge, Landing, Outcome, Pull};

pub(crate) struct Local;

fn no_pull_requests<T>() -> Result<T> {
    Err(Refusal::new(
        Code::NoForge,
        "this repository has no forge, so it has no pull requests",
        "gate a branch with `git gate run BRANCH`, or set `forge:` in the policy",
    ))
}

impl Forge for Local {
    fn pull(&self, _: PrNumber) -> Result<Pull> {
        no_pull_requests()
    }

    fn open_pulls(&self, branch: Option<&BranchName>) -> Result<Vec<Pull>> {
        branch.map_or_else(no_pull_requests, |_| Ok(Vec::new()))
    }

    fn checks(&self, _: &CommitId) -> Result<Vec<Attempt>> {
        Ok(Vec::new())
    }

    fn comments(&self, _: PrNumber) -> Result<Vec<String>> {
        no_pull_requests()
    }

    fn comment(&self, _: PrNumber, _: &str) -> Result<()> {
        no_pull_requests()
    }

    fn set_body(&self, _: PrNumber, _: &str) -> Result<()> {
        no_pull_requests()
    }

    fn approve(&self, _: PrNumber, _: &CommitId, _: &str) -> Result<()> {
        no_pull_requests()
    }

    fn publish_status(&self, _: &CommitId, _: CommitStatus, _: &str) -> Result<()> {
        no_pull_requests()
    }

    fn prepare(&self, repo: &Repo, landing: Landing<'_>) -> Result<Option<CommitId>> {
        let marker = landing.green.marker();
        let (base, head) = (&marker.base_tip, &marker.head);
        let commit = match landing.method {
            MergeMethod::Merge => {
                let message = format!("Merge branch '{}' into {}\n", marker.branch, marker.base);
                repo.commit_tree(landing.tree, &[base, head], &message)
            }
            MergeMethod::Squash if repo.tree_of(base)? == *landing.tree => Err(Refusal::new(
                Code::EmptyDiff,
                format!("{} changes nothing against {}", marker.branch, marker.base),
                format!(
                    "if it has landed: git gate close {} --reason REASON",
                    marker.branch.word()
                ),
            )),
            MergeMethod::Squash => repo.commit_tree(
                landing.tree,
                &[base],
                &(repo.messages(base, head)?.join("\n\n") + "\n"),
            ),
        };
        commit.map(Some)
    }

    fn merge(&self, repo: &Repo, landing: Landing<'_>, prepared: Option<&CommitId>) -> Result<()> {
        let marker = landing.green.marker();
        let commit = prepared.expect("a local merge is prepared first");
        // The local branch may be absent, or behind the remote-tracking one that gave the tip.
        let local = repo.resolve(&marker.base.to_ref())?;
        if local.as_ref().map_or(Ok(true), |local| repo.contains(&marker.base_tip, local))? {
            return repo.advance_branch(&marker.base, local.as_ref(), commit);
        }
        Err(Refusal::new(
            Code::BranchMoved,
            format!("{} has moved", marker.base),
            "run the command again",
        ))
    }

    fn outcome(&self, repo: &Repo, _: Option<PrNumber>, attempt: &MergeAttempt) -> Result<Outcome> {
        Ok(match (repo.resolve(&attempt.marker.base.to_ref())?, &attempt.commit) {
            (Some(tip), Some(commit)) if repo.contains(&tip, commit)? => {
                Outcome::Merged { head: attempt.marker.head.clone(), commit: Some(commit.clone()) }
            }
            _ => Outcome::NotMerged,
        })
    }
}
