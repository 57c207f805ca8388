//! GitHub, and GitHub Enterprise.

mod checks;
mod gh;
mod merge;
mod protection;
mod pulls;
mod reviews;

use git_gate_core::ci::{self, CiAttempt, OWN_STATUS};
use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::people::ReviewComment;
use git_gate_core::protection::{MergeState, Protection};
use git_gate_core::{Result, text};
use git_gate_repo::Repo;
use serde::Deserialize;
use serde_json::{Value, json};

use self::gh::Gh;
use crate::pull::User;
use crate::{
    AllowedMerge, Comment, CommitStatus, FailedCall, FailureCause, Forge, ForgeRepo, JobLog,
    MergeProgress, MergeTicket, NewPull, PostedStatus, Pull, Readiness, Update,
};

pub(crate) struct Github(Gh);

#[derive(Deserialize)]
struct Numbered {
    number: PrNumber,
}

impl Github {
    pub(crate) fn new(location: &ForgeRepo) -> Self {
        Self(Gh::new(location))
    }
}

impl Forge for Github {
    fn pull(&self, number: PrNumber) -> Result<Pull> {
        pulls::one(&self.0, number)
    }

    fn pulls(&self, numbers: &[PrNumber]) -> Result<Vec<Pull>> {
        pulls::with_details(&self.0, numbers)
    }

    fn open_pulls(&self, branch: Option<&BranchName>) -> Result<Vec<Pull>> {
        pulls::open(&self.0, branch)
    }

    fn checks(&self, head: &CommitId) -> Result<Vec<CiAttempt>> {
        Ok(checks::of(&self.0, head, &Value::Null)?.0)
    }

    fn failed_logs(&self, head: &CommitId, failed: &[String]) -> Result<Vec<JobLog>> {
        let log = |attempt: &CiAttempt| {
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

    fn readiness(&self, pull: &Pull) -> Result<Readiness> {
        if pull.merge_state == MergeState::Behind {
            crate::protection::note_behind(&self.0.location, &pull.base);
        }
        let details = match &pull.details {
            Some(details) => details.clone(),
            None => self.pulls(&[pull.number])?.pop().and_then(|it| it.details).unwrap_or_default(),
        };
        let (checks, own_status) =
            checks::of(&self.0, &pull.head, &details["commits"]["nodes"][0]["commit"])?;
        // The query asks for the time of one kind of event only: a change of base.
        let last = details["timelineItems"]["nodes"][0]["createdAt"].as_str();
        Ok(Readiness {
            checks,
            reviews: reviews::of(&self.0, pull.number, &details)?,
            own_status,
            base_changed: last.and_then(|it| it.parse().ok()),
        })
    }

    fn unresolved_comments(&self, number: PrNumber) -> Result<Vec<ReviewComment>> {
        reviews::unresolved_comments(&self.0, number)
    }

    fn open_pull(&self, pull: &NewPull<'_>) -> Result<Pull> {
        let fields = json!({ "head": pull.head(), "base": pull.base, "title": pull.title, "body": pull.body });
        self.pull(self.0.create::<Numbered>("pulls", &fields)?.number)
    }

    fn update_branch(&self, pull: &Pull, how: Update) -> Result<(), FailedCall> {
        if how == Update::Rebase {
            let pinned = json!({ "id": pull.id, "head": pull.head });
            return self.0.graphql(include_str!("github/rebase.graphql"), pinned).map(drop);
        }
        let pinned = json!({ "expected_head_sha": pull.head });
        self.0.request("PUT", &format!("pulls/{}/update-branch", pull.number), &pinned).map(drop)
    }

    fn set_base(&self, number: PrNumber, base: &BranchName) -> Result<()> {
        match self.0.request("PATCH", &format!("pulls/{number}"), &json!({ "base": base })) {
            // GitHub is about to do it itself.
            Err(failed) if failed.cause == FailureCause::InStack => Err(failed.refusal.passing()),
            sent => sent.map(drop).map_err(FailedCall::refusal),
        }
    }

    fn protection(&self, base: &BranchName) -> Result<Protection> {
        crate::protection::of(&self.0.location, base, || protection::read(&self.0, base))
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
            .map_err(FailedCall::refusal)?;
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

    fn posted_status(&self, head: &CommitId) -> Result<Option<PostedStatus>> {
        Ok(checks::of(&self.0, head, &Value::Null)?.1)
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

    fn merge(
        &self,
        repo: &Repo,
        landing: AllowedMerge<'_>,
    ) -> Result<Option<MergeTicket>, FailedCall> {
        let sent = merge::start(&self.0, repo, landing);
        sent.inspect_err(|it| crate::protection::learn(&self.0.location, &landing.pull.base, it))
    }

    fn merge_progress(&self, number: PrNumber, ticket: &MergeTicket) -> Result<MergeProgress> {
        merge::progress(&self.0, number, ticket)
    }
}
