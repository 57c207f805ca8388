//! Reads pull requests.

use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::{Code, Refusal, Result, text};
use serde::Deserialize;
use serde_json::json;

use super::gh::Gh;
use crate::pull::User;
use crate::{Pull, PullState};

const ONE: &str = concat!(include_str!("pull.graphql"), include_str!("pull_fields.graphql"));
const OPEN: &str = concat!(include_str!("open_pulls.graphql"), include_str!("pull_fields.graphql"));

pub(super) const BEHIND: &str = "the base branch's rules need the branch to be up to date";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    id: String,
    number: PrNumber,
    url: String,
    title: String,
    body: Option<String>,
    state: String,
    is_draft: bool,
    author: Option<User>,
    head_ref_name: BranchName,
    head_ref_oid: CommitId,
    head_ref: Option<Ref>,
    is_cross_repository: bool,
    head_repository: Option<Repository>,
    base_ref_name: BranchName,
    merge_state_status: String,
    is_merge_queue_enabled: bool,
    is_in_merge_queue: bool,
    merge_commit: Option<Object>,
}

#[derive(Deserialize)]
struct Ref {
    target: Object,
}

#[derive(Deserialize)]
struct Object {
    oid: CommitId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Repository {
    name_with_owner: String,
}

pub(super) fn one(gh: &Gh, number: PrNumber) -> Result<Pull> {
    gh.try_query::<Node>(ONE, json!({ "number": number }), "/pullRequest").map(Pull::from).map_err(
        |failed| {
            if !failed.is(200, &["Could not resolve to a PullRequest"]) {
                return failed.refusal;
            }
            let (host, slug) = (&gh.location.host, gh.location.slug());
            let hint = format!("gh pr list --repo {}", text::shell(&format!("{host}/{slug}")));
            Refusal::new(Code::UnknownPr, format!("{slug} has no pull request {number}"), hint)
        },
    )
}

pub(super) fn open(gh: &Gh, branch: Option<&BranchName>) -> Result<Vec<Pull>> {
    let nodes: Vec<Node> = gh.all(OPEN, json!({ "branch": branch }), "/pullRequests")?;
    Ok(nodes.into_iter().map(Pull::from).collect())
}

impl From<Node> for Pull {
    fn from(node: Node) -> Self {
        let body = node.body.unwrap_or_default();
        let fork = node.head_repository.map(|repository| repository.name_with_owner);
        Self {
            id: node.id,
            number: node.number,
            url: node.url,
            title: node.title,
            // gh prints control characters in caret notation.
            body_is_exact: !body
                .as_bytes()
                .windows(2)
                .any(|pair| matches!(pair, [b'^', b'@'..=b'_'])),
            body,
            author: node.author.map(|author| author.login).unwrap_or_default(),
            state: match node.state.as_str() {
                "OPEN" if node.is_in_merge_queue => PullState::Queued,
                "OPEN" => PullState::Open,
                "MERGED" => PullState::Merged(node.merge_commit.map(|commit| commit.oid)),
                _ => PullState::Closed,
            },
            draft: node.is_draft,
            branch: node.head_ref_name,
            head: node.head_ref_oid,
            branch_tip: node.head_ref.map(|head| head.target.oid),
            fork: node.is_cross_repository.then(|| fork.unwrap_or_default()),
            base: node.base_ref_name,
            // A queue enforces the rules itself.
            held: match node.merge_state_status.as_str() {
                _ if node.is_merge_queue_enabled => None,
                "BLOCKED" => Some(
                    "the base branch's rules are not met: a review or a required check is owed",
                ),
                "BEHIND" => Some(BEHIND),
                _ => None,
            },
            is_held_unknown: !node.is_merge_queue_enabled && node.merge_state_status == "UNKNOWN",
            is_behind: !node.is_merge_queue_enabled && node.merge_state_status == "BEHIND",
            has_merge_queue: node.is_merge_queue_enabled,
        }
    }
}
