//! The diff for a reviewer that has seen this change before.

use std::collections::BTreeSet;

use git_gate_core::id::CommitId;
use git_gate_core::text;
use git_gate_repo::diff::{Diff, DiffLine, FileDiff};

use super::diff::show;
use super::{quoted, section};
use crate::AgentJob;

/// What has happened to a change since one reviewer last recorded a verdict on it.
pub struct Since {
    /// The head that it reviewed.
    pub head: CommitId,
    /// From that head, merged with today's merge base, to this head.
    pub diff: Diff,
    /// Whether that merge conflicted.
    pub has_conflicts: bool,
    /// The other files that are shown whole: those with an open blocker or a lapsed dismissal.
    pub files: BTreeSet<String>,
}

pub(super) fn sections(job: AgentJob<'_>, since: &Since) -> String {
    let changed: BTreeSet<_> = since.diff.paths().collect();
    let is_shown = |path| changed.contains(path) || since.files.contains(path);
    let (whole, rest): (Vec<_>, Vec<_>) = job.diff.files().partition(|it| it.paths().any(is_shown));
    let patch = |files: Vec<FileDiff<'_>>| {
        if files.is_empty() {
            return "Nothing.".to_owned();
        }
        let patches = bstr::concat(files.into_iter().map(|file| show(file, job)));
        quoted("diff", &String::from_utf8_lossy(&patches))
    };
    let resolution = if !since.has_conflicts {
        ""
    } else {
        " A merge of the base has resolved a conflict since. It is shown as `git show \
         --remerge-diff` shows it, from the conflict markers to the resolution. Check that it \
         keeps what both sides meant."
    };
    let news = format!(
        "You reviewed {}. This is what has changed since, apart from what the base brought.\
         {resolution}\n\n{}",
        since.head,
        patch(since.diff.files().collect())
    );
    let whole = format!(
        "Of those files, and of every file with an open blocker or a lapsed dismissal.\n\n{}",
        patch(whole)
    );
    let mut parts = vec![
        section("What changed since your last review", &news),
        section("The diff from the merge base", &whole),
    ];
    if !rest.is_empty() {
        let rest = format!(
            "The change also edits these files, as it did when you reviewed it. With a checkout, \
             `git diff {} {}` shows them.\n\n{}",
            job.merge_base,
            job.head,
            quoted("diffstat", &rest.into_iter().map(stat).collect::<String>())
        );
        parts.push(section("The rest of the change", &rest));
    }
    parts.join("\n")
}

fn stat(file: FileDiff<'_>) -> String {
    let removed = file.lines().filter(|line| matches!(line, DiffLine::Removed { .. })).count();
    format!("{} | +{} -{removed}\n", text::line(file.path), file.added().count())
}
