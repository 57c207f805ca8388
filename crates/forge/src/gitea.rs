//! Gitea.

pub(crate) mod logins;
mod logs;
mod pulls;
mod reviews;
mod tea;

use git_gate_core::ci::{self, Attempt, OWN_STATUS};
use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::people::{ChangeRequest, ReviewComment};
use git_gate_core::policy::MergeMethod;
use git_gate_core::{Code, Result, text};
use git_gate_repo::Repo;
use serde::Deserialize;
use serde_json::Value;

use self::tea::Tea;
use crate::answer::Failed;
use crate::own_job::OwnJob;
use crate::pull::User;
use crate::{
    Comment, CommitStatus, Forge, JobLog, Landing, Location, NewPull, PostedFailure, Pull,
    commit_text,
};

pub(crate) struct Gitea(Tea);

#[derive(Deserialize)]
struct Status {
    id: u64,
    context: String,
    status: String,
    target_url: String,
    description: Option<String>,
    created_at: Option<String>,
}

impl Gitea {
    pub(crate) fn new(location: &Location) -> Self {
        Self(Tea { location: location.clone() })
    }

    /// Oldest first, so a status that arrives between two pages shifts nothing.
    fn statuses(&self, head: &CommitId) -> Result<Vec<Status>> {
        self.0.pages(&format!("statuses/{head}?sort=highestindex"))
    }
}

impl Forge for Gitea {
    fn pull(&self, number: PrNumber) -> Result<Pull> {
        pulls::one(&self.0, number)
    }

    fn open_pulls(&self, branch: Option<&BranchName>) -> Result<Vec<Pull>> {
        let mut pulls = pulls::open(&self.0)?;
        pulls.retain(|pull| branch.is_none_or(|branch| *branch == pull.branch));
        Ok(pulls)
    }

    /// Not the combined status, which covers only one page and passes a `warning`.
    fn checks(&self, head: &CommitId) -> Result<Vec<Attempt>> {
        let statuses = self.statuses(head)?;
        let own = OwnJob::find();
        let counts = |status: &Status| {
            // Gitea Actions names a job's status `workflow / job (event)`.
            let job = status.context.rsplit_once(" (").and_then(|(job, _)| job.split_once(" / "));
            !job.is_some_and(|(workflow, job)| own.is_named(workflow, job))
        };
        let attempts = statuses.into_iter().filter(counts).map(|status| Attempt {
            name: status.context,
            order: status.id,
            conclusion: Some(status.status).filter(|state| state != "pending"),
            url: Some(status.target_url).filter(|url| !url.is_empty()),
            ..Attempt::default()
        });
        Ok(attempts.collect())
    }

    fn failed_logs(&self, head: &CommitId, failed: &[String]) -> Result<Vec<JobLog>> {
        let log = |attempt: &Attempt| {
            let text = logs::read(&self.0, attempt.url.as_deref().unwrap_or_default())
                .or_else(JobLog::missing)?;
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
        pulls::create(&self.0, pull)
    }

    fn update_branch(&self, pull: &Pull) -> Result<()> {
        self.0.send("POST", &format!("pulls/{}/update?style=merge", pull.number), &[])
    }

    fn set_base(&self, number: PrNumber, base: &BranchName) -> Result<()> {
        self.0.send("PATCH", &format!("pulls/{number}"), &[("base", base.as_str())])
    }

    fn allows(&self, method: MergeMethod, _: &BranchName) -> Result<bool> {
        let setting = match method {
            MergeMethod::Merge => "allow_merge_commits",
            MergeMethod::Squash => "allow_squash_merge",
            MergeMethod::Rebase => "allow_rebase",
        };
        Ok(self.0.get::<Value>("")?[setting] == true)
    }

    fn comments(&self, number: PrNumber) -> Result<Vec<Comment>> {
        // This list has no pages.
        self.0.get(&format!("issues/{number}/comments"))
    }

    fn comment(&self, number: PrNumber, body: &str) -> Result<Comment> {
        self.0
            .create(&format!("issues/{number}/comments"), &[("body", body)])
            .map_err(Failed::refusal)
    }

    fn edit_comment(&self, comment: &Comment, body: &str) -> Result<()> {
        self.0.send("PATCH", &format!("issues/comments/{}", comment.id), &[("body", body)])
    }

    fn user(&self) -> Result<String> {
        Ok(self.0.get::<User>("/user")?.login)
    }

    fn set_body(&self, number: PrNumber, body: &str) -> Result<()> {
        self.0.send("PATCH", &format!("pulls/{number}"), &[("body", body)])
    }

    fn approve(&self, number: PrNumber, head: &CommitId, body: &str) -> Result<()> {
        let fields = [("event", "APPROVED"), ("commit_id", head.as_str()), ("body", body)];
        self.0.send("POST", &format!("pulls/{number}/reviews"), &fields)
    }

    fn posted_failure(&self, head: &CommitId) -> Result<Option<PostedFailure>> {
        let own = self.statuses(head)?.into_iter().filter(|it| it.context == OWN_STATUS);
        Ok(own.max_by_key(|it| it.id).filter(|it| it.status == "failure").map(|it| PostedFailure {
            description: it.description.unwrap_or_default(),
            time: it.created_at,
        }))
    }

    fn publish_status(
        &self,
        head: &CommitId,
        status: CommitStatus,
        description: &str,
        link: Option<&str>,
    ) -> Result<()> {
        let fields = [
            ("context", OWN_STATUS),
            ("state", &text::wire_name(&status)),
            ("description", description),
            ("target_url", link.unwrap_or_default()),
        ];
        self.0.send("POST", &format!("statuses/{head}"), &fields)
    }

    fn merge(&self, repo: &Repo, landing: Landing<'_>) -> Result<()> {
        let number = landing.pull.number;
        let (marker, (title, body)) = (landing.green.marker(), commit_text(repo, landing)?);
        let fields = [
            ("Do", &*text::wire_name(&landing.commits.method)),
            ("head_commit_id", marker.head.as_str()),
            ("MergeTitleField", &title.unwrap_or_default()),
            ("MergeMessageField", &body),
        ];
        match self.0.request("POST", &format!("pulls/{number}/merge"), &fields) {
            Err(behind) if behind.is(405, &["is behind"]) => {
                Err(behind.with_code(Code::BranchBehind))
            }
            Err(held) if held.is(405, &RULES) => Err(held.with_code(Code::MergeHeld)),
            merged => merged.map(drop).map_err(Failed::refusal),
        }
    }
}

/// The words by which a branch protection rule refuses. Gitea tells that only when asked to merge.
const RULES: [&str; 4] = ["status checks", "approvals", "requested changes", "review requests"];
