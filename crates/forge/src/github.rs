//! GitHub, and GitHub Enterprise.

mod checks;
mod gh;
mod pulls;
mod reviews;

use std::sync::{Mutex, PoisonError};

use git_gate_core::ci::{self, Attempt, OWN_STATUS};
use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::people::{ChangeRequest, ReviewComment};
use git_gate_core::policy::MergeMethod;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::Repo;
use serde::Deserialize;
use serde_json::{Value, json};

use self::gh::Gh;
use crate::answer::Failed;
use crate::pull::User;
use crate::{
    Comment, CommitStatus, Forge, JobLog, Landing, Location, NewPull, PostedFailure, Pull,
    commit_text,
};

/// With the head of the latest checks that were read, if the gate's status there was no failure.
pub(crate) struct Github(Gh, Mutex<Option<CommitId>>);

#[derive(Deserialize)]
struct Numbered {
    number: PrNumber,
}

impl Github {
    pub(crate) fn new(location: &Location) -> Self {
        Self(Gh::new(location), Mutex::default())
    }
}

impl Forge for Github {
    fn pull(&self, number: PrNumber) -> Result<Pull> {
        pulls::one(&self.0, number)
    }

    fn open_pulls(&self, branch: Option<&BranchName>) -> Result<Vec<Pull>> {
        pulls::open(&self.0, branch)
    }

    fn checks(&self, head: &CommitId) -> Result<Vec<Attempt>> {
        let checks = checks::of(&self.0, head)?;
        let has_failed = checks.iter().any(|it| it.name == OWN_STATUS && it.has_failed());
        *self.1.lock().unwrap_or_else(PoisonError::into_inner) =
            (!has_failed).then(|| head.clone());
        Ok(checks)
    }

    fn failed_logs(&self, head: &CommitId, failed: &[String]) -> Result<Vec<JobLog>> {
        let log = |attempt: &Attempt| {
            let text = match attempt.job {
                Some(job) => {
                    self.0.text(&format!("actions/jobs/{job}/logs")).map(Ok).or_else(JobLog::missing)?
                }
                None if attempt.is_workflow => {
                    Err("the workflow ended with no failed job, so there is no log; try running it again".to_owned())
                }
                None => Err(JobLog::ELSEWHERE.to_owned()),
            };
            Ok(JobLog { name: attempt.name.clone(), url: attempt.url.clone(), text })
        };
        ci::failures(&self.checks(head)?, failed).into_iter().map(log).collect()
    }

    fn change_requests(&self, number: PrNumber) -> Result<Vec<ChangeRequest>> {
        reviews::change_requests(&self.0, number)
    }

    fn unresolved_comments(&self, number: PrNumber) -> Result<Vec<ReviewComment>> {
        reviews::unresolved_comments(&self.0, number)
    }

    fn open_pull(&self, pull: &NewPull<'_>) -> Result<Pull> {
        let fields = json!({ "head": pull.head(), "base": pull.base, "title": pull.title, "body": pull.body });
        self.pull(self.0.create::<Numbered>("pulls", &fields)?.number)
    }

    fn update_branch(&self, pull: &Pull) -> Result<()> {
        let pinned = json!({ "expected_head_sha": pull.head });
        self.0.send("PUT", &format!("pulls/{}/update-branch", pull.number), &pinned)
    }

    fn set_base(&self, number: PrNumber, base: &BranchName) -> Result<()> {
        self.0.send("PATCH", &format!("pulls/{number}"), &json!({ "base": base }))
    }

    fn allows(&self, method: MergeMethod, base: &BranchName) -> Result<bool> {
        let query = include_str!("github/methods.graphql");
        let settings: Value = self.0.query(query, json!({ "base": base }), "")?;
        let of_queue = settings.pointer("/mergeQueue/configuration/mergeMethod");
        Ok(match (method, of_queue) {
            // A queue uses its own method. Only a rebase promises something that another would break.
            (MergeMethod::Rebase, Some(of_queue)) => of_queue == "REBASE",
            (_, Some(_)) => true,
            (MergeMethod::Merge, None) => settings["mergeCommitAllowed"] == true,
            (MergeMethod::Squash, None) => settings["squashMergeAllowed"] == true,
            (MergeMethod::Rebase, None) => settings["rebaseMergeAllowed"] == true,
        })
    }

    fn merge_queue(&self, base: &BranchName) -> Result<Vec<PrNumber>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Entry {
            position: u32,
            pull_request: Numbered,
        }
        let query = include_str!("github/queue.graphql");
        let mut entries: Vec<Entry> =
            self.0.all(query, json!({ "base": base }), "/mergeQueue/entries")?;
        entries.sort_by_key(|entry| entry.position);
        Ok(entries.into_iter().map(|entry| entry.pull_request.number).collect())
    }

    fn comments(&self, number: PrNumber) -> Result<Vec<Comment>> {
        self.0.pages(&format!("issues/{number}/comments"))
    }

    fn comment(&self, number: PrNumber, body: &str) -> Result<Comment> {
        self.0.create(&format!("issues/{number}/comments"), &json!({ "body": body }))
    }

    fn edit_comment(&self, comment: &Comment, body: &str) -> Result<()> {
        self.0.send("PATCH", &format!("issues/comments/{}", comment.id), &json!({ "body": body }))
    }

    fn user(&self) -> Result<String> {
        let mut data = self
            .0
            .graphql(include_str!("github/viewer.graphql"), json!({}))
            .map_err(Failed::refusal)?;
        let user: User = serde_json::from_value(data["viewer"].take()).map_err(gh::unreadable)?;
        Ok(user.login)
    }

    fn set_body(&self, number: PrNumber, body: &str) -> Result<()> {
        self.0.send("PATCH", &format!("pulls/{number}"), &json!({ "body": body }))
    }

    fn approve(&self, number: PrNumber, head: &CommitId, body: &str) -> Result<()> {
        let review = json!({ "event": "APPROVE", "commit_id": head, "body": body });
        self.0.send("POST", &format!("pulls/{number}/reviews"), &review)
    }

    fn posted_failure(&self, head: &CommitId) -> Result<Option<PostedFailure>> {
        self.checks(head)?;
        if self.saw_no_posted_failure(head) {
            return Ok(None);
        }
        let (query, at) =
            (include_str!("github/status.graphql"), "/object/statusCheckRollup/contexts");
        let statuses: Vec<Value> = self.0.all(query, json!({ "head": head }), at)?;
        let own =
            statuses.iter().find(|it| it["context"] == OWN_STATUS && it["state"] == "FAILURE");
        Ok(own.map(|it| PostedFailure {
            description: it["description"].as_str().unwrap_or_default().to_owned(),
            time: it["createdAt"].as_str().map(str::to_owned),
        }))
    }

    fn saw_no_posted_failure(&self, head: &CommitId) -> bool {
        self.1.lock().is_ok_and(|seen| seen.as_ref() == Some(head))
    }

    fn publish_status(
        &self,
        head: &CommitId,
        status: CommitStatus,
        description: &str,
        link: Option<&str>,
    ) -> Result<()> {
        // GitHub refuses a description with a character of four bytes, such as an emoji.
        let description =
            text::clip(&description.replace(|c: char| c.len_utf8() == 4, "\u{fffd}"), 140);
        let status = json!({ "context": OWN_STATUS, "state": status, "description": description, "target_url": link });
        self.0.send("POST", &format!("statuses/{head}"), &status)
    }

    /// Not `gh pr merge`, which turns on auto-merge where there is a queue.
    fn merge(&self, repo: &Repo, landing: Landing<'_>) -> Result<()> {
        let pull = landing.pull;
        let head = &landing.green.marker().head;
        if pull.has_merge_queue {
            let entry = json!({ "id": pull.id, "head": head });
            return self
                .0
                .graphql(include_str!("github/enqueue.graphql"), entry)
                .map(drop)
                .map_err(Failed::refusal);
        }
        if pull.is_behind {
            let hint = format!("merge {} into it at {}", pull.base, pull.url);
            return Err(Refusal::new(Code::BranchBehind, pulls::BEHIND, hint));
        }
        let (title, body) = commit_text(repo, landing)?;
        let mut merge =
            json!({ "sha": head, "merge_method": landing.commits.method, "commit_message": body });
        if let Some(title) = title {
            merge["commit_title"] = title.into();
        }
        match self.0.request("PUT", &format!("pulls/{}/merge", pull.number), &merge) {
            Err(held) if held.is(405, &RULES) => Err(held.with_code(Code::MergeHeld)),
            merged => merged.map(drop).map_err(Failed::refusal),
        }
    }
}

/// The words by which a rule refuses a merge. GitHub also answers 405 for a conflict.
const RULES: [&str; 4] = [" review", "status check", " rule", " must be "];
