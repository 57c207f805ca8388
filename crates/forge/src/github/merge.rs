//! Merges a pull request, or hands it to the merge queue.

use git_gate_core::id::PrNumber;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::Repo;
use serde_json::{Value, json};

use super::gh::Gh;
use super::pulls;
use crate::{
    AllowedMerge, FailedCall, FailureCause, MergeProgress, MergeTicket, Pull, commit_text,
};

/// Not `gh pr merge`, which turns on auto-merge where there is a queue.
pub(super) fn start(
    gh: &Gh,
    repo: &Repo,
    landing: AllowedMerge<'_>,
) -> Result<Option<MergeTicket>, FailedCall> {
    let (pull, head) = (landing.pull, &landing.green.marker().head);
    let mut fields = json!({ "sha": head });
    let sent = if pull.has_merge_queue {
        gh.graphql(include_str!("enqueue.graphql"), json!({ "id": pull.id, "head": head }))
            .map(drop)
    } else {
        let (title, body) = commit_text(repo, landing)?;
        fields["merge_method"] = json!(landing.commits.method);
        fields["commit_message"] = body.into();
        if let Some(title) = title {
            fields["commit_title"] = title.into();
        }
        gh.request("PUT", &format!("pulls/{}/merge", pull.number), &fields).map(drop)
    };
    match sent {
        Err(failed) if failed.cause == FailureCause::InStack => in_a_stack(gh, pull, fields),
        sent => sent.map(|()| None),
    }
}

/// This call also merges every open pull request below, which the gate has not judged.
fn in_a_stack(gh: &Gh, pull: &Pull, mut fields: Value) -> Result<Option<MergeTicket>, FailedCall> {
    let path = format!("pulls/{}", pull.number);
    let unsent = |refusal: Refusal| {
        let cause = if refusal.is_passing() { FailureCause::NotNow } else { FailureCause::Other };
        FailedCall { cause, ..refusal.into() }
    };
    let is_lowest = match gh.get::<Value>(&path).map_err(unsent)?["stack"]["base"]["ref"].as_str() {
        Some(trunk) => trunk == pull.base.as_str(),
        None => {
            pulls::open(gh, Some(&pull.base)).map_err(unsent)?.iter().all(|it| it.fork.is_some())
        }
    };
    if !is_lowest {
        let message = format!(
            "it is in one of GitHub's stacks, and merging it would also merge {}, which must land first",
            pull.base
        );
        let refusal = Refusal::new(Code::MergeHeld, message, "land the stack from its bottom");
        return Err(FailedCall { cause: FailureCause::Refused, ..refusal.into() });
    }
    fields["merge_action"] =
        if pull.has_merge_queue { "merge_queue" } else { "direct_merge" }.into();
    let answer = gh.request("PUT", &format!("{path}/merge-async"), &fields)?.json();
    Ok(answer["details"]["uuid"].as_str().map(|it| MergeTicket(it.to_owned())))
}

/// The branch's rules are applied only when the merge runs.
pub(super) fn progress(gh: &Gh, number: PrNumber, ticket: &MergeTicket) -> Result<MergeProgress> {
    let result: Value = gh.get(&format!("pulls/{number}/merge-async/{}", ticket.0))?;
    let why = text::clip(result["details"]["message"].as_str().unwrap_or_default(), 1000);
    Ok(match result["status"].as_str() {
        Some("pending") => MergeProgress::Pending,
        Some("failed") => {
            MergeProgress::Failed(format!("{} did not merge it: {why}", gh.location.host))
        }
        _ => MergeProgress::Ended,
    })
}
