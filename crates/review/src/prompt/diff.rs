//! The diff as a reviewer sees it: whole, but for what the policy summarises, and never cut.

use std::borrow::Cow;
use std::cmp::Reverse;

use git_gate_core::policy::{Api, Reviewer};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::diff::{DiffLine, FileDiff};

use crate::AgentJob;
use crate::route::backend;

/// About what a model's context holds.
pub(crate) const MODEL_LIMIT: u64 = 1 << 20;
/// For a command or a person, who can read it in parts.
pub(crate) const PROGRAM_LIMIT: u64 = 16 << 20;

/// Refuses a diff that is too large for the reviewer.
pub fn check_size(reviewer: &Reviewer, job: AgentJob<'_>) -> Result<()> {
    diff_for(reviewer, job).map(drop)
}

pub(crate) fn diff_for<'a>(reviewer: &Reviewer, job: AgentJob<'a>) -> Result<Cow<'a, [u8]>> {
    if reviewer.route.is_tool() {
        return Ok(job.diff.patch().into());
    }
    within(job, reviewer.max_diff_bytes.unwrap_or(backend(reviewer).diff_limit())).map(Cow::Owned)
}

/// As [`diff_for`], where only the route is at hand: the limit is the one that the policy gives it.
pub(crate) fn diff_for_api(api: &Api, job: AgentJob<'_>) -> Result<Vec<u8>> {
    let mut chain = job.policy.reviewers.get(job.gate).into_iter().flatten();
    let reviewer = chain.find(|it| it.route.api() == Some(api));
    within(job, reviewer.and_then(|it| it.max_diff_bytes).unwrap_or(MODEL_LIMIT))
}

pub(super) fn within(job: AgentJob<'_>, limit: u64) -> Result<Vec<u8>> {
    let mut shown: Vec<_> = job.diff.files().map(|file| (file.path, show(file, job))).collect();
    let size: usize = shown.iter().map(|(_, patch)| patch.len()).sum();
    if size as u64 <= limit {
        return Ok(bstr::concat(shown.iter().map(|(_, patch)| patch)));
    }
    shown.sort_by_key(|(_, patch)| Reverse(patch.len()));
    let largest = shown.iter().take(5);
    let largest = largest.map(|(path, patch)| format!("{} ({})", text::line(path), patch.len()));
    Err(Refusal::new(
        Code::DiffTooLarge,
        format!(
            "the diff has {size} bytes, and the reviewer of {} takes {limit}; the largest files are {}",
            job.gate,
            text::list(largest)
        ),
        "split the change, list generated files under `summarize_paths` in the policy, or raise \
         the reviewer's `max_diff_bytes`",
    ))
}

/// A rename into a summarised path must not hide what happened to a file outside it.
pub(super) fn show<'a>(file: FileDiff<'a>, job: AgentJob<'_>) -> Cow<'a, [u8]> {
    let summary = if file.is_binary() {
        format!("binary data, about {} bytes", file.patch.len())
    } else if file.paths().all(|path| job.policy.summarize_paths.matches(path)) {
        let removed = file.lines().filter(|line| matches!(line, DiffLine::Removed { .. })).count();
        let added = text::count(file.added().count(), "line");
        format!("{added} added, {removed} removed; the policy summarises this file")
    } else {
        return file.patch.into();
    };
    let lines = file.patch.split_inclusive(|byte| *byte == b'\n');
    let mut shown = bstr::concat(lines.take_while(|line| !line.starts_with(b"@@")));
    shown.extend(format!("Not shown: {summary}.\n").bytes());
    shown.into()
}
