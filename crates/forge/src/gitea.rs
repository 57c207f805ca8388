//! Gitea.

pub(crate) mod logins;
mod pulls;
mod tea;

use std::time::{Duration, Instant};

use git_gate_core::ci::{Attempt, OWN_STATUS};
use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::Repo;
use serde::Deserialize;

use self::tea::Tea;
use crate::own_job::OwnJob;
use crate::{CommitStatus, Forge, Landing, Location, Pull};

/// How long Gitea is given to work out whether a pull request can be merged.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Gitea(Tea);

impl Gitea {
    pub(crate) fn new(location: &Location) -> Self {
        Self(Tea { location: location.clone() })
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
        #[derive(Deserialize)]
        struct Status {
            id: u64,
            context: String,
            status: String,
        }
        // This order is oldest first, so a status that arrives between two pages shifts nothing.
        let statuses: Vec<Status> = self.0.pages(&format!("statuses/{head}?sort=highestindex"))?;
        let own = OwnJob::find();
        let counts = |status: &Status| {
            // Gitea Actions names a job's status `workflow / job (event)`.
            let job = status.context.rsplit_once(" (").and_then(|(job, _)| job.split_once(" / "));
            !job.is_some_and(|(workflow, job)| own.is_named(workflow, job))
        };
        let attempts = statuses.into_iter().filter(counts).map(|status| Attempt {
            name: status.context,
            source: String::new(),
            order: status.id,
            conclusion: Some(status.status).filter(|state| state != "pending"),
        });
        Ok(attempts.collect())
    }

    fn comments(&self, number: PrNumber) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Comment {
            body: String,
        }
        // This list has no pages.
        let comments: Vec<Comment> = self.0.get(&format!("issues/{number}/comments"))?;
        Ok(comments.into_iter().map(|comment| comment.body).collect())
    }

    fn comment(&self, number: PrNumber, body: &str) -> Result<()> {
        self.0.send("POST", &format!("issues/{number}/comments"), &[], Some(("body", body)))
    }

    fn set_body(&self, number: PrNumber, body: &str) -> Result<()> {
        self.0.send("PATCH", &format!("pulls/{number}"), &[], Some(("body", body)))
    }

    fn approve(&self, number: PrNumber, head: &CommitId, body: &str) -> Result<()> {
        let words = [("event", "APPROVED"), ("commit_id", head.as_str())];
        self.0.send("POST", &format!("pulls/{number}/reviews"), &words, Some(("body", body)))
    }

    fn publish_status(
        &self,
        head: &CommitId,
        status: CommitStatus,
        description: &str,
    ) -> Result<()> {
        let words = [("context", OWN_STATUS), ("state", &text::wire_name(&status))];
        self.0.send("POST", &format!("statuses/{head}"), &words, Some(("description", description)))
    }

    fn merge(&self, _: &Repo, landing: Landing<'_>, _: Option<&CommitId>) -> Result<()> {
        let number = landing.pull.expect("with a forge, only a pull request is green").number;
        let (marker, method) = (landing.green.marker(), text::wire_name(&landing.method));
        let words = [("Do", method.as_str()), ("head_commit_id", marker.head.as_str())];
        let started = Instant::now();
        loop {
            match self.0.send("POST", &format!("pulls/{number}/merge"), &words, None) {
                Err(busy)
                    if busy.message.contains("try again later") && started.elapsed() < PATIENCE =>
                {
                    std::thread::sleep(Duration::from_millis(300));
                }
                Err(held) if is_held(&held.message) => {
                    return Err(Refusal { code: Code::MergeHeld, ..held });
                }
                done => return done,
            }
            // A base that has just moved is one of the things that make Gitea busy.
            if pulls::base(&self.0, number)? != (marker.base.clone(), marker.base_tip.clone()) {
                let message = format!("{} has moved", marker.base);
                return Err(Refusal::new(Code::BranchMoved, message, "run the command again"));
            }
        }
    }
}

/// Whether a branch protection rule refused the merge. Gitea tells that only when asked to merge.
fn is_held(said: &str) -> bool {
    let rules = ["status checks", "approvals", "requested changes", "review requests", "is behind"];
    said.ends_with("(HTTP 405)") && rules.iter().any(|rule| said.contains(rule))
}
