//! No forge: a change is a branch, and git alone merges it.

use git_gate_core::ci::CiAttempt;
use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::people::ReviewComment;
use git_gate_core::protection::Protection;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;

use crate::{
    AllowedMerge, Comment, CommitStatus, FailedCall, Forge, JobLog, MergeTicket, NewPull, Pull,
    Readiness, Update,
};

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

    fn checks(&self, _: &CommitId) -> Result<Vec<CiAttempt>> {
        Ok(Vec::new())
    }

    fn failed_logs(&self, _: &CommitId, _: &[String]) -> Result<Vec<JobLog>> {
        Ok(Vec::new())
    }

    fn readiness(&self, _: &Pull) -> Result<Readiness> {
        no_pull_requests()
    }

    fn unresolved_comments(&self, _: PrNumber) -> Result<Vec<ReviewComment>> {
        no_pull_requests()
    }

    fn open_pull(&self, _: &NewPull<'_>) -> Result<Pull> {
        no_pull_requests()
    }

    fn update_branch(&self, _: &Pull, _: Update) -> Result<(), FailedCall> {
        Ok(no_pull_requests()?)
    }

    fn set_base(&self, _: PrNumber, _: &BranchName) -> Result<()> {
        no_pull_requests()
    }

    fn protection(&self, _: &BranchName) -> Result<Protection> {
        Ok(Protection::default())
    }

    fn comments(&self, _: PrNumber) -> Result<Vec<Comment>> {
        no_pull_requests()
    }

    fn comment(&self, _: PrNumber, _: &str) -> Result<Comment> {
        no_pull_requests()
    }

    fn edit_comment(&self, _: &Comment, _: &str) -> Result<()> {
        no_pull_requests()
    }

    fn user(&self) -> Result<String> {
        no_pull_requests()
    }

    fn set_body(&self, _: PrNumber, _: &str) -> Result<()> {
        no_pull_requests()
    }

    fn approve(&self, _: PrNumber, _: &CommitId, _: &str) -> Result<()> {
        no_pull_requests()
    }

    fn publish_status(
        &self,
        _: &CommitId,
        _: CommitStatus,
        _: &str,
        _: Option<&str>,
    ) -> Result<()> {
        no_pull_requests()
    }

    fn merge(&self, _: &Repo, _: AllowedMerge<'_>) -> Result<Option<MergeTicket>, FailedCall> {
        Ok(no_pull_requests()?)
    }
}
