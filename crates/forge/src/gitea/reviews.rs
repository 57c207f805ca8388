//! Reads people's reviews.

use std::collections::BTreeSet;

use git_gate_core::Result;
use git_gate_core::id::PrNumber;
use git_gate_core::people::{ChangeRequest, ReviewComment, Reviews};
use serde::Deserialize;

use super::tea::Tea;
use crate::FailureCause;
use crate::pull::User;

#[derive(Deserialize)]
struct Review {
    id: u64,
    /// `None` where a team was asked for a review.
    user: Option<User>,
    team: Option<Team>,
    /// It counts toward the required approvals.
    official: bool,
    state: String,
    body: String,
    html_url: String,
    dismissed: bool,
    comments_count: u32,
}

#[derive(Deserialize)]
struct Team {
    name: String,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    user: Option<User>,
    body: String,
    path: String,
    /// The line in the new file, or 0 for a comment on a removed line.
    position: u32,
    original_position: u32,
    resolver: Option<User>,
}

pub(super) fn of(tea: &Tea, number: PrNumber) -> Result<Reviews> {
    let (reviews, mut standing) = (all(tea, number)?, Vec::<ChangeRequest>::new());
    let approves = |it: &&Review| it.state == "APPROVED" && it.official && !it.dismissed;
    let approvals = reviews.iter().filter(approves).count();
    let asked = reviews.iter().filter(|it| it.state == "REQUEST_REVIEW").filter_map(|it| {
        it.team.as_ref().map(|it| &it.name).or(it.user.as_ref().map(|it| &it.login)).cloned()
    });
    let asked = asked.collect();
    for Review { id, user, state, body, html_url: url, dismissed, .. } in reviews {
        let (Some(user), "APPROVED" | "REQUEST_CHANGES") = (user, state.as_str()) else { continue };
        standing.retain(|request| request.author != user.login);
        if state == "REQUEST_CHANGES" && !dismissed {
            standing.push(ChangeRequest { id: id.to_string(), author: user.login, body, url });
        }
    }
    let writers = writers_among(tea, standing.iter().map(|request| &request.author))?;
    standing.retain(|request| writers.contains(&request.author));
    Ok(Reviews { requests: standing, approvals, is_owed: false, asked })
}

pub(super) fn unresolved_comments(tea: &Tea, number: PrNumber) -> Result<Vec<ReviewComment>> {
    let mut unresolved = Vec::new();
    for review in
        all(tea, number)?.iter().filter(|it| it.comments_count > 0 && it.state != "PENDING")
    {
        let mut comments: Vec<Comment> =
            tea.get(&format!("pulls/{number}/reviews/{}/comments", review.id))?;
        comments.sort_by_key(|comment| comment.id);
        // A thread is one review's comments on one line. Only its first says that it is resolved.
        let mut resolved = BTreeSet::new();
        for Comment { id, user, body, path, position, original_position, resolver } in comments {
            let thread = (path.clone(), position, original_position);
            resolved.extend(resolver.map(|_| thread.clone()));
            if let Some(user) = user.filter(|_| !resolved.contains(&thread)) {
                let line = Some(position).filter(|line| *line > 0);
                unresolved.push(ReviewComment {
                    id: id.to_string(),
                    author: user.login,
                    path,
                    line,
                    body,
                });
            }
        }
    }
    let writers = writers_among(tea, unresolved.iter().map(|comment| &comment.author))?;
    unresolved.retain(|comment| writers.contains(&comment.author));
    Ok(unresolved)
}

/// Oldest first.
fn all(tea: &Tea, number: PrNumber) -> Result<Vec<Review>> {
    let mut reviews: Vec<Review> = tea.pages(&format!("pulls/{number}/reviews?"))?;
    reviews.sort_by_key(|review| review.id);
    Ok(reviews)
}

fn writers_among<'a>(
    tea: &Tea,
    logins: impl Iterator<Item = &'a String>,
) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Access {
        permission: String,
    }
    let mut writers = BTreeSet::new();
    for login in BTreeSet::from_iter(logins) {
        let can_write = match tea.try_get::<Access>(&format!("collaborators/{login}/permission")) {
            Ok(access) => matches!(access.permission.as_str(), "write" | "admin" | "owner"),
            // Only an administrator may ask that. Anyone may ask who can be assigned to an issue,
            // which is the writers, and the members of teams that can read pull requests.
            Err(refused) if refused.cause == FailureCause::Forbidden => {
                tea.get::<Vec<User>>("assignees")?.iter().any(|user| user.login == *login)
            }
            Err(deleted) if deleted.cause == FailureCause::NotFound => false,
            Err(failed) => return Err(failed.refusal),
        };
        writers.extend(can_write.then(|| login.clone()));
    }
    Ok(writers)
}
