//! Reads pull requests.

use std::time::{Duration, Instant};

use git_gate_core::id::{CommitId, PrNumber};
use git_gate_core::protection::MergeState;
use git_gate_core::{Code, Refusal, Result};
use jiff::Timestamp;
use serde::Deserialize;

use super::tea::Tea;
use crate::pull::User;
use crate::{FailedCall, FailureCause, NewPull, Pull, PullState};

/// How long Gitea is given to learn of a new branch.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct Node {
    number: PrNumber,
    html_url: String,
    title: String,
    body: Option<String>,
    user: Option<User>,
    state: String,
    draft: bool,
    merged: bool,
    merge_commit_sha: Option<CommitId>,
    head: Side,
    base: Side,
}

#[derive(Deserialize)]
struct Side {
    /// The branch, even after it is deleted. Empty for a head that was pushed to `refs/for/`.
    label: String,
    /// The branch's tip now; it may be empty once the branch is gone.
    sha: String,
    repo_id: i64,
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

pub(super) fn one(tea: &Tea, number: PrNumber) -> Result<Pull> {
    node(tea, number)?.into_pull(tea)
}

pub(super) fn open(tea: &Tea) -> Result<Vec<Pull>> {
    let mut nodes: Vec<Node> = tea.pages("pulls?state=open")?;
    nodes.sort_by_key(|node| std::cmp::Reverse(node.number));
    nodes.dedup_by_key(|node| node.number);
    nodes.into_iter().map(|node| node.into_pull(tea)).collect()
}

pub(super) fn create(tea: &Tea, pull: &NewPull<'_>) -> Result<Pull> {
    let fields = [
        ("head", &*pull.head()),
        ("base", pull.base.as_str()),
        ("title", pull.title),
        ("body", pull.body),
    ];
    let started = Instant::now();
    loop {
        match tea.create::<Node>("pulls", &fields) {
            // Gitea learns of a new branch a moment after the push has ended.
            Err(unknown)
                if unknown.cause == FailureCause::NotFound && started.elapsed() < PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(300));
            }
            opened => return opened.map_err(FailedCall::refusal)?.into_pull(tea),
        }
    }
}

/// When its base was changed, unless it has been reopened since. Gitea lists a push with each such
/// change, so its pushes say nothing.
pub(super) fn base_changed(tea: &Tea, number: PrNumber) -> Result<Option<Timestamp>> {
    #[derive(Deserialize)]
    struct Event {
        id: u64,
        r#type: String,
        created_at: Timestamp,
    }
    const CHANGE: &str = "change_target_branch";
    // Asked for no page, Gitea gives the whole list.
    let events: Option<Vec<Event>> = tea.get(&format!("issues/{number}/timeline"))?;
    let counts = |it: &Event| [CHANGE, "reopen"].contains(&it.r#type.as_str());
    let last = events.into_iter().flatten().filter(counts).max_by_key(|it| it.id);
    Ok(last.filter(|it| it.r#type == CHANGE).map(|it| it.created_at))
}

fn node(tea: &Tea, number: PrNumber) -> Result<Node> {
    tea.try_get(&format!("pulls/{number}")).map_err(|failed| {
        if failed.cause != FailureCause::NotFound {
            return failed.refusal;
        }
        let message = format!("{} has no pull request {number}", tea.location.slug());
        Refusal::new(Code::UnknownPr, message, tea.list_command())
    })
}

/// The head that the pull request itself holds. It stops following the branch at the merge.
fn own_head(tea: &Tea, number: PrNumber) -> Result<CommitId> {
    #[derive(Deserialize)]
    struct Ref {
        object: Object,
    }
    #[derive(Deserialize)]
    struct Object {
        sha: CommitId,
    }
    let [found]: [Ref; 1] = tea.get(&format!("git/refs/pull/{number}/head"))?;
    Ok(found.object.sha)
}

impl Node {
    fn into_pull(self, tea: &Tea) -> Result<Pull> {
        let state = match (self.merged, self.state.as_str()) {
            (true, _) => PullState::Merged(self.merge_commit_sha),
            (false, "open") => PullState::Open,
            (false, _) => PullState::Closed,
        };
        let tip = self.head.sha.parse().ok().filter(|_| state == PullState::Open);
        // Anyone who can read a repository can push to `refs/for/`, so that is as foreign as a fork.
        let (branch, fork) = if self.head.label.is_empty() {
            (format!("pull/{}", self.number), Some(String::new()))
        } else {
            let source = self.head.repo.map(|repo| repo.full_name).unwrap_or_default();
            (self.head.label, (self.head.repo_id != self.base.repo_id).then_some(source))
        };
        Ok(Pull {
            id: self.number.to_string(),
            number: self.number,
            url: self.html_url,
            title: self.title,
            body: self.body.unwrap_or_default(),
            body_is_exact: true,
            author: self.user.map(|user| user.login).unwrap_or_default(),
            state,
            draft: self.draft,
            branch: branch.parse()?,
            head: tip.map_or_else(|| own_head(tea, self.number), Ok)?,
            branch_tip: None,
            fork,
            base: self.base.label.parse()?,
            // Gitea holds an administrator to its rules too, unless asked to force the merge.
            merge_state: MergeState::Untold,
            details: None,
            has_merge_queue: false,
        })
    }
}
