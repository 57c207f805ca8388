//! Gitea.

pub(crate) mod logins;
mod logs;
mod protection;
mod pulls;
mod reviews;
mod tea;

use git_gate_core::ci::{self, CiAttempt, OWN_STATUS};
use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::people::ReviewComment;
use git_gate_core::protection::Protection;
use git_gate_core::{Result, text};
use git_gate_repo::Repo;
use serde::Deserialize;

use self::tea::Tea;
use crate::own_job::OwnJob;
use crate::pull::User;
use crate::{
    AllowedMerge, Comment, CommitStatus, FailedCall, Forge, ForgeRepo, JobLog, MergeTicket,
    NewPull, PostedStatus, Pull, Readiness, Update, commit_text,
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
    pub(crate) fn new(location: &ForgeRepo) -> Self {
        Self(Tea { location: location.clone() })
    }

    /// Oldest first, so a status that arrives between two pages shifts nothing.
    fn statuses(&self, head: &CommitId) -> Result<Vec<Status>> {
        self.0.pages(&format!("statuses/{head}?sort=highestindex"))
    }
}

/// Not the combined status, which covers only one page and passes a `warning`.
fn attempts(statuses: Vec<Status>) -> Vec<CiAttempt> {
    let own = OwnJob::find();
    let counts = |status: &Status| {
        // Gitea Actions names a job's status `workflow / job (event)`.
        let job = status.context.rsplit_once(" (").and_then(|(job, _)| job.split_once(" / "));
        !job.is_some_and(|(workflow, job)| own.is_named(workflow, job))
    };
    let attempts = statuses.into_iter().filter(counts).map(|status| CiAttempt {
        name: status.context,
        order: status.id,
        conclusion: Some(status.status).filter(|state| state != "pending"),
        url: Some(status.target_url).filter(|url| !url.is_empty()),
        ..CiAttempt::default()
    });
    attempts.collect()
}

fn own_status(statuses: &[Status]) -> Option<PostedStatus> {
    let own = statuses.iter().filter(|it| it.context == OWN_STATUS).max_by_key(|it| it.id)?;
    Some(PostedStatus {
        status: CommitStatus::of(&own.status),
        link: Some(own.target_url.clone()).filter(|it| !it.is_empty()),
        description: own.description.clone().unwrap_or_default(),
        time: own.created_at.clone(),
    })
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

    fn checks(&self, head: &CommitId) -> Result<Vec<CiAttempt>> {
        self.statuses(head).map(attempts)
    }

    fn failed_logs(&self, head: &CommitId, failed: &[String]) -> Result<Vec<JobLog>> {
        let log = |attempt: &CiAttempt| {
            let text = logs::read(&self.0, attempt.url.as_deref().unwrap_or_default())
                .or_else(JobLog::missing)?;
            Ok(JobLog { name: attempt.name.clone(), url: attempt.url.clone(), text })
        };
        ci::failures(&self.checks(head)?, failed).into_iter().map(log).collect()
    }

    fn readiness(&self, pull: &Pull) -> Result<Readiness> {
        let statuses = self.statuses(&pull.head)?;
        Ok(Readiness {
            own_status: own_status(&statuses),
            checks: attempts(statuses),
            reviews: reviews::of(&self.0, pull.number)?,
            base_changed: pulls::base_changed(&self.0, pull.number)?,
        })
    }

    fn unresolved_comments(&self, number: PrNumber) -> Result<Vec<ReviewComment>> {
        reviews::unresolved_comments(&self.0, number)
    }

    fn open_pull(&self, pull: &NewPull<'_>) -> Result<Pull> {
        pulls::create(&self.0, pull)
    }

    fn update_branch(&self, pull: &Pull, how: Update) -> Result<(), FailedCall> {
        let style = if how == Update::Rebase { "rebase" } else { "merge" };
        self.0
            .request("POST", &format!("pulls/{}/update?style={style}", pull.number), &[])
            .map(drop)
    }

    fn set_base(&self, number: PrNumber, base: &BranchName) -> Result<()> {
        self.0.send("PATCH", &format!("pulls/{number}"), &[("base", base.as_str())])
    }

    fn protection(&self, base: &BranchName) -> Result<Protection> {
        crate::protection::of(&self.0.location, base, || protection::read(&self.0, base))
    }

    fn comments(&self, number: PrNumber) -> Result<Vec<Comment>> {
        // This list has no pages.
        self.0.get(&format!("issues/{number}/comments"))
    }

    fn comment(&self, number: PrNumber, body: &str) -> Result<Comment> {
        self.0
            .create(&format!("issues/{number}/comments"), &[("body", body)])
            .map_err(FailedCall::refusal)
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

    fn posted_status(&self, head: &CommitId) -> Result<Option<PostedStatus>> {
        Ok(own_status(&self.statuses(head)?))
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

    fn merge(
        &self,
        repo: &Repo,
        landing: AllowedMerge<'_>,
    ) -> Result<Option<MergeTicket>, FailedCall> {
        let number = landing.pull.number;
        let (marker, (title, body)) = (landing.green.marker(), commit_text(repo, landing)?);
        let fields = [
            ("Do", &*text::wire_name(&landing.commits.method)),
            ("head_commit_id", marker.head.as_str()),
            ("MergeTitleField", &title.unwrap_or_default()),
            ("MergeMessageField", &body),
        ];
        let sent = self.0.request("POST", &format!("pulls/{number}/merge"), &fields).map(|_| None);
        sent.inspect_err(|it| crate::protection::learn(&self.0.location, &landing.pull.base, it))
    }
}
