//! Reads people's reviews.

use std::collections::BTreeSet;

use git_gate_core::Result;
use git_gate_core::id::PrNumber;
use git_gate_core::people::{ChangeRequest, ReviewComment, Reviews};
use serde::Deserialize;
use serde_json::{Value, json};

use super::gh::{Gh, Page, unreadable};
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

/// `details` has their first page.
pub(super) fn of(gh: &Gh, number: PrNumber, details: &Value) -> Result<Reviews> {
    let first = Page::<Review>::deserialize(&details["reviews"]).map_err(unreadable)?;
    let mut reviews = first.next()?.map_or(Ok(first.nodes), |_| {
        gh.all(include_str!("reviews.graphql"), json!({ "number": number }), "/pullRequest/reviews")
    })?;
    reviews.sort_by(|a, b| a.submitted_at.cmp(&b.submitted_at));
    let (mut requests, mut approvers) = (Vec::<ChangeRequest>::new(), BTreeSet::new());
    for review in reviews.into_iter().filter(|review| review.author_can_push_to_repository) {
        let Review { id, state, body, url, author: Some(author), .. } = review else { continue };
        requests.retain(|request| request.author != author.login);
        approvers.remove(&author.login);
        if state == "CHANGES_REQUESTED" {
            requests.push(ChangeRequest { id, author: author.login, body, url });
        } else if state == "APPROVED" {
            approvers.insert(author.login);
        }
    }
    // A team's name takes a scope that a job's token lacks.
    let name =
        |it: &Value| it["requestedReviewer"]["login"].as_str().unwrap_or("a team").to_owned();
    let asked = details["reviewRequests"]["nodes"].as_array().into_iter().flatten().map(name);
    Ok(Reviews {
        requests,
        approvals: approvers.len(),
        is_owed: details["reviewDecision"] == "REVIEW_REQUIRED",
        asked: BTreeSet::from_iter(asked).into_iter().collect(),
    })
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
