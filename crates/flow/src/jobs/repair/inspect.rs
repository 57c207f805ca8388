//! Looks at what an implementer did: to the tests, and to the two sides of a merge.

use std::collections::BTreeSet;

use git_gate_core::formats::RepairReport;
use git_gate_core::id::CommitId;
use git_gate_core::key::normalise_path;
use git_gate_core::ledger::{EditedTest, Problem, Work};
use git_gate_core::repair::{Edit, FileEdit, Side, Versions, gives_a_reason, is_assertion};
use git_gate_core::{Result, text};
use git_gate_repo::Repo;
use git_gate_repo::diff::{Diff, Line};
use git_gate_review::{added_allow_marker, redact};

use super::check::failed;
use crate::change::Change;

/// The most removed assertions that reviewers are shown for one attempt.
const ASSERTIONS: usize = 20;

pub(super) struct Inspected {
    pub work: Work,
    /// Why a person must look at it before it is pushed or merged.
    pub concern: Option<String>,
}

/// Refuses a bad resolution of a conflict.
pub(super) fn inspect(
    change: &Change<'_>,
    problem: &Problem,
    tip: &CommitId,
    report: Option<&RepairReport>,
) -> Result<Inspected> {
    let (repo, policy, span) = (&change.project.repo, &change.project.policy, &change.span);
    // What a merge of the base brought is not the implementer's doing.
    let base = repo.merge_base(&span.base_tip, tip)?.unwrap_or(span.merge_base.clone());
    let start = repo.remerge(&span.head, &span.base_to_merge(repo, &base)?)?;
    let diff = repo.diff(&start.commit, tip)?;
    let paths: BTreeSet<_> =
        diff.paths().chain(start.conflicts.keys().map(String::as_str)).collect();

    let mut for_reviewers = Vec::new();
    for path in &paths {
        let [ancestor, ours, theirs] = match start.conflicts.get(*path) {
            Some(blobs) => blobs
                .each_ref()
                .map(|id| id.as_ref().map(|id| repo.read_blob(id).map(lossy)).transpose()),
            None if *problem == Problem::Conflict => {
                [&span.merge_base, &span.head, &base].map(|commit| read(repo, commit, path))
            }
            None => continue,
        };
        let texts = [ancestor?, ours?, theirs?, read(repo, tip, path)?];
        let [ancestor, branch, base, resolved] = texts.each_ref().map(Option::as_deref);
        let versions = Versions { ancestor, branch, base, resolved };
        for_reviewers.extend(check_resolution(change, path, versions, tip, report)?);
    }
    for_reviewers.extend(removed_assertions(&diff));

    let (mut edited_tests, mut concerns) = (Vec::new(), Vec::new());
    for path in paths.into_iter().filter(|path| FileEdit::matters(path, policy)) {
        let (before, after) = (read(repo, &start.commit, path)?, read(repo, tip, path)?);
        let edit = FileEdit { path, before: before.as_deref(), after: after.as_deref() };
        match edit.judge(policy) {
            // The verification passed while CI was red, so it cannot tell whether the edit was needed.
            Some(Edit::ChangesTests) if *problem == Problem::Ci => {
                concerns.push(format!("edited the test {path} for red CI"));
            }
            Some(Edit::ChangesTests) => {
                edited_tests.push(EditedTest { path: path.to_owned(), before: span.head.clone() });
            }
            Some(Edit::AddsRunnerConfiguration) => {
                concerns.push(format!("added {path}, which configures the test runner"));
            }
            Some(Edit::ChangesCi) => {
                concerns.push(format!("edited {path}, which configures CI or the gate"));
            }
            None => {}
        }
    }
    concerns.extend(
        added_allow_marker(&diff).map(|at| format!("marked a line of {} as allowed", at.path)),
    );
    let concern = (!concerns.is_empty()).then(|| {
        let concerns = text::clip(&text::line(&concerns.join(", and ")), 500);
        let (from, to) = (span.head.short(), tip.short());
        format!("a repair {concerns}. Read `git diff {from} {to}`; resuming accepts it")
    });
    let report = report.filter(|_| *problem == Problem::Blockers).map(|it| it.findings.clone());
    Ok(Inspected { work: Work { head: tip.clone(), report, edited_tests, for_reviewers }, concern })
}

/// Gives the implementer's reason, where it dropped a side and said why.
fn check_resolution(
    change: &Change<'_>,
    path: &str,
    versions: Versions<'_>,
    tip: &CommitId,
    report: Option<&RepairReport>,
) -> Result<Option<String>> {
    let span = &change.span;
    if versions.has_markers() {
        return Err(failed(change, format!("the implementer left conflict markers in {path}")));
    }
    let side = match versions.dropped() {
        None => return Ok(None),
        Some(Side::Branch) => change.branch(),
        Some(Side::Base) => &span.identity.base,
    };
    let dropped = format!("the implementer dropped the change of {side} to {path}");
    let findings = report.iter().flat_map(|report| &report.findings);
    let key = normalise_path(path);
    let reported = findings
        .filter(|it| it.component.as_str() == key || it.component.paths().any(|it| it == key));
    let messages = change.project.repo.own_messages(&span.head, tip)?;
    let committed = messages.lines().filter(|line| gives_a_reason(line, path));
    match reported.map(|it| it.change.as_str()).chain(committed).next() {
        Some(why) => Ok(Some(note(&format!("in a merge, {dropped}, saying: {why}")))),
        None => Err(failed(change, format!("{dropped}, and did not say why"))),
    }
}

/// Tests that share a file with the code cannot be run as they were, so reviewers are told.
fn removed_assertions(diff: &Diff) -> Vec<String> {
    let text = |line: &[u8]| String::from_utf8_lossy(line).trim().to_owned();
    let mut notes = Vec::new();
    for file in diff.files() {
        let added: BTreeSet<_> = file.added().map(|(_, line)| text(line)).collect();
        let removed = file.lines().filter_map(|line| match line {
            Line::Removed { text: line } => Some(text(line)),
            _ => None,
        });
        let removed = removed.filter(|line| is_assertion(line) && !added.contains(line));
        notes.extend(removed.map(|line| note(&format!("removed from {}: {line}", file.path))));
    }
    if notes.len() > ASSERTIONS {
        let more = notes.split_off(ASSERTIONS).len();
        notes.push(format!("removed {more} more assertions"));
    }
    notes
}

fn note(said: &str) -> String {
    text::clip(&text::line(&redact(said)), 400)
}

fn read(repo: &Repo, commit: &CommitId, path: &str) -> Result<Option<String>> {
    Ok(repo.read_file(commit, path)?.map(lossy))
}

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}
