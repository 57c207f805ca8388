//! Reads people's reviews.

use git_gate_core::Result;
use git_gate_core::id::PrNumber;
use git_gate_core::people::{ChangeRequest, ReviewComment};
use serde::Deserialize;
use serde_json::json;

use super::gh::Gh;
use crate::pull::User;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review {
    id: String,
    state: String,
    body: String,
    url: String,
    submitted_at: Option<String>,
    author: Option<User>,
    author_can_push_to_repository: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    is_resolved: bool,
    path: String,
    line: Option<u32>,
    comments: Comments,
}

#[derive(Deserialize)]
struct Comments {
    nodes: Vec<Comment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    id: String,
    state: String,
    body: String,
    author: Option<User>,
    pull_request_review: Option<Access>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Access {
    author_can_push_to_repository: bool,
}

pub(super) fn change_requests(gh: &Gh, number: PrNumber) -> Result<Vec<ChangeRequest>> {
    let (query, variables) = (include_str!("reviews.graphql"), json!({ "number": number }));
    let mut reviews: Vec<Review> = gh.all(query, variables, "/pullRequest/reviews")?;
    reviews.sort_by(|a, b| a.submitted_at.cmp(&b.submitted_at));
    let mut standing = Vec::<ChangeRequest>::new();
    for review in reviews.into_iter().filter(|review| review.author_can_push_to_repository) {
        let Review { id, state, body, url, author: Some(author), .. } = review else { continue };
        standing.retain(|request| request.author != author.login);
        if state == "CHANGES_REQUESTED" {
            standing.push(ChangeRequest { id, author: author.login, body, url });
        }
    }
    Ok(standing)
}

pub(super) fn unresolved_comments(gh: &Gh, number: PrNumber) -> Result<Vec<ReviewComment>> {
    let (query, variables) = (include_str!("threads.graphql"), json!({ "number": number }));
    let threads: Vec<Thread> = gh.all(query, variables, "/pullRequest/reviewThreads")?;
    let mut unresolved = Vec::new();
    for thread in threads.into_iter().filter(|thread| !thread.is_resolved) {
        for Comment { id, state, body, author, pull_request_review } in thread.comments.nodes {
            let can_push = pull_request_review.is_some_and(|it| it.author_can_push_to_repository);
            if let Some(author) = author.filter(|_| can_push && state == "SUBMITTED") {
                let (path, line) = (thread.path.clone(), thread.line);
                unresolved.push(ReviewComment { id, author: author.login, path, line, body });
            }
        }
    }
    Ok(unresolved)
}
