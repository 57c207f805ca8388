//! GitHub, and GitHub Enterprise.

mod checks;
mod gh;
mod pulls;

use git_gate_core::ci::{Attempt, OWN_STATUS};
use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::{Result, text};
use git_gate_repo::Repo;
use serde::Deserialize;
use serde_json::json;

use self::gh::Gh;
use crate::{CommitStatus, Forge, Landing, Location, Pull};

pub(crate) struct Github(Gh);

impl Github {
    pub(crate) fn new(location: &Location) -> Self {
        Self(Gh::new(location))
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
        checks::of(&self.0, head)
    }

    fn comments(&self, number: PrNumber) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Comment {
            body: Option<String>,
        }
        let pages = self.0.pages(&format!("issues/{number}/comments"))?;
        let mut bodies = Vec::new();
        // An old gh prints one array for each page; a new one joins them.
        for page in serde_json::Deserializer::from_slice(&pages).into_iter::<Vec<Comment>>() {
            bodies.extend(
                page.map_err(gh::unreadable)?.into_iter().filter_map(|comment| comment.body),
            );
        }
        Ok(bodies)
    }

    fn comment(&self, number: PrNumber, body: &str) -> Result<()> {
        self.0.send("POST", &format!("issues/{number}/comments"), &json!({ "body": body }))
    }

    fn set_body(&self, number: PrNumber, body: &str) -> Result<()> {
        self.0.send("PATCH", &format!("pulls/{number}"), &json!({ "body": body }))
    }

    fn approve(&self, number: PrNumber, head: &CommitId, body: &str) -> Result<()> {
        let review = json!({ "event": "APPROVE", "commit_id": head, "body": body });
        self.0.send("POST", &format!("pulls/{number}/reviews"), &review)
    }

    fn publish_status(
        &self,
        head: &CommitId,
        status: CommitStatus,
        description: &str,
    ) -> Result<()> {
        let status = json!({ "context": OWN_STATUS, "state": status, "description": text::clip(description, 140) });
        self.0.send("POST", &format!("statuses/{head}"), &status)
    }

    /// Not `gh pr merge`, which turns on auto-merge where there is a queue.
    fn merge(&self, _: &Repo, landing: Landing<'_>, _: Option<&CommitId>) -> Result<()> {
        let pull = landing.pull.expect("with a forge, only a pull request is green");
        let head = &landing.green.marker().head;
        if pull.has_merge_queue {
            let entry = json!({ "id": pull.id, "head": head });
            return self.0.graphql(include_str!("github/enqueue.graphql"), entry).map(drop);
        }
        let merge = json!({ "sha": head, "merge_method": landing.method });
        self.0.send("PUT", &format!("pulls/{}/merge", pull.number), &merge)
    }
}
