//! Reads pull requests.

use git_gate_core::id::{BranchName, CommitId, PrNumber};
use git_gate_core::protection::MergeState;
use git_gate_core::{Code, Refusal, Result, text};
use serde::Deserialize;
use serde_json::{Value, json};

use super::gh::{Gh, unreadable};
use crate::pull::User;
use crate::{FailedCall, FailureCause, Pull, PullState};

const ONE: &str = concat!(include_str!("pull.graphql"), include_str!("pull_fields.graphql"));
const OPEN: &str = concat!(include_str!("open_pulls.graphql"), include_str!("pull_fields.graphql"));

const MANY: &str = concat!(
    include_str!("pulls.graphql"),
    include_str!("details.graphql"),
    include_str!("pull_fields.graphql"),
    include_str!("check_fields.graphql"),
);

/// GitHub ends a query after ten seconds.
const MOST_AT_ONCE: usize = 25;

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
    let node = gh.try_query::<Node>(ONE, json!({ "number": number }), "/pullRequest");
    node.map(Pull::from).map_err(|failed| unknown(gh, &[number], failed))
}

pub(super) fn with_details(gh: &Gh, numbers: &[PrNumber]) -> Result<Vec<Pull>> {
    let field = |it: &PrNumber| format!("pull{it}: pullRequest(number: {it}) {{ ...details }}\n");
    let mut pulls = Vec::new();
    for some in numbers.chunks(MOST_AT_ONCE) {
        let query = MANY.replace(&field(&PrNumber(0)), &some.iter().map(field).collect::<String>());
        let all: Value = gh.try_query(&query, json!({}), "").map_err(|it| unknown(gh, some, it))?;
        for number in some {
            let details = &all[format!("pull{number}")];
            let pull = Pull::from(Node::deserialize(details).map_err(unreadable)?);
            pulls.push(Pull { details: Some(details.clone().into()), ..pull });
        }
    }
    Ok(pulls)
}

fn unknown(gh: &Gh, numbers: &[PrNumber], failed: FailedCall) -> Refusal {
    let ([number], FailureCause::NotFound) = (numbers, failed.cause) else { return failed.refusal };
    let (host, slug) = (&gh.location.host, gh.location.slug());
    let hint = format!("gh pr list --repo {}", text::shell(&format!("{host}/{slug}")));
    Refusal::new(Code::UnknownPr, format!("{slug} has no pull request {number}"), hint)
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
            merge_state: match node.merge_state_status.as_str() {
                "DIRTY" => MergeState::Conflicts,
                // A queue enforces the rules itself.
                _ if node.is_merge_queue_enabled => MergeState::Untold,
                "BLOCKED" => MergeState::Blocked,
                "BEHIND" => MergeState::Behind,
                "UNKNOWN" => MergeState::Unknown,
                _ => MergeState::Clean,
            },
            details: None,
            has_merge_queue: node.is_merge_queue_enabled,
        }
    }
}
