//! Looks at what an implementer did: to the tests, and to the two sides of a merge.

use std::collections::BTreeSet;

use git_gate_core::conflicts::Means;
use git_gate_core::conflicts::changelog::{is_changelog, release_that_grew};
use git_gate_core::formats::RepairReport;
use git_gate_core::id::CommitId;
use git_gate_core::key::normalise_path;
use git_gate_core::ledger::{Problem, Work};
use git_gate_core::policy::is_in_policy_folder;
use git_gate_core::repair::{Edit, Editor, Side, Versions, gives_a_reason, is_assertion};
use git_gate_core::{Result, text};
use git_gate_repo::diff::{Diff, DiffLine};
use git_gate_repo::resolve::Resolved;
use git_gate_review::{added_allow_marker, redact};

use super::check::{about_blockers, failed};
use super::{RepairStart, Task};
use crate::change::edits::{Weakening, read};
use crate::change::{Change, CommitRange};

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
    task @ Task { problem, start: began, .. }: &Task,
    tip: &CommitId,
    report: Option<&RepairReport>,
) -> Result<Inspected> {
    let (repo, policy, range) = (&change.project.repo, &change.project.policy, &change.range);
    // What a merge of the base brought is not the implementer's doing.
    let base = repo.merge_base(&range.base_tip, tip)?.unwrap_or(range.merge_base.clone());
    let start = repo.remerge(&range.head, &range.base_to_merge(repo, &base)?)?;
    let diff = repo.diff(&start.commit, tip)?;
    let mut paths: BTreeSet<_> =
        diff.paths().chain(start.conflicts.keys().map(String::as_str)).collect();
    let conflicts = if *began == RepairStart::InMerge {
        Some(change.tree_to_verify()?.conflicts().to_vec())
    } else {
        None
    };
    paths.extend(conflicts.iter().flatten().map(String::as_str));
    if *began == RepairStart::InMerge {
        // What the gate had resolved, and the implementer has left so, is not the implementer's doing.
        let (commit, resolved) = resolved_by_the_gate(change)?;
        for path in resolved {
            if repo.read_file(&commit, &path)? == repo.read_file(tip, &path)? {
                paths.remove(path.as_str());
            }
        }
    }

    let mut for_reviewers = Vec::new();
    for path in &paths {
        let [ancestor, ours, theirs] = match start.conflicts.get(*path) {
            Some(blobs) => blobs
                .each_ref()
                .map(|id| id.as_ref().map(|id| repo.read_blob(id).map(lossy)).transpose()),
            None if *began == RepairStart::InMerge => {
                [&range.merge_base, &range.head, &base].map(|commit| read(repo, commit, path))
            }
            None => continue,
        };
        let texts = [ancestor?, ours?, theirs?, read(repo, tip, path)?];
        let [ancestor, branch, base, resolved] = texts.each_ref().map(Option::as_deref);
        let versions = Versions { ancestor, branch, base, resolved };
        for_reviewers.extend(check_resolution(change, task, path, versions, tip, report)?);
    }
    for_reviewers.extend(removed_assertions(&diff));

    let repaired = CommitRange::new(&change.project, &range.identity, tip.clone())?;
    let (found, _) = repaired.weakenings(
        &change.project,
        (&range.head, Editor::Implementer),
        change.ledger.red(),
    )?;
    let (mut edited_tests, mut concerns) = (Vec::new(), Vec::new());
    for Weakening { test, edit } in found {
        let path = &test.path;
        match edit {
            // No key lets a repair edit the policy.
            _ if policy.repair_may_edit_tests && !is_in_policy_folder(path) => {}
            _ if !test.cannot_run => edited_tests.push(test),
            Edit::Ci => concerns.push(format!("edited {path}, which configures CI or the gate")),
            Edit::Settings => concerns
                .push(format!("edited {path}, which configures a tool that may have failed")),
            Edit::InlineTest => {
                concerns.push(format!("changed, skipped or deleted a test in {path}"))
            }
            Edit::Test | Edit::Move => concerns.push(format!("edited the test {path} for red CI")),
        }
    }
    concerns.extend(
        added_allow_marker(&diff).map(|at| format!("marked a line of {} as allowed", at.path)),
    );
    let concern = (!concerns.is_empty()).then(|| {
        let concerns = text::clip(&text::line(&concerns.join(", and ")), 500);
        let (from, to) = (range.head.short(), tip.short());
        format!("a repair {concerns}. Read `git diff {from} {to}`; resuming accepts it")
    });
    let report = report
        .filter(|_| *problem == Problem::Blockers)
        .map(|it| about_blockers(change, it, *began));
    Ok(Inspected { work: Work { head: tip.clone(), report, edited_tests, for_reviewers }, concern })
}

/// The files of the merge with the base that need no implementer, and a commit that has them.
pub(super) fn resolved_by_the_gate(
    Change { project, range, .. }: &Change<'_>,
) -> Result<(CommitId, Vec<String>)> {
    let Resolved { tree, resolutions, .. } = range.resolved(&project.repo, &range.base_tip)?;
    let done = resolutions.into_iter().filter(|it| it.by != Means::Regenerate);
    Ok((project.repo.scratch_commit(&tree, &[])?, done.map(|it| it.path).collect()))
}

/// Gives the implementer's reason, where it dropped a side and said why.
fn check_resolution(
    change: &Change<'_>,
    task: &Task,
    path: &str,
    versions: Versions<'_>,
    tip: &CommitId,
    report: Option<&RepairReport>,
) -> Result<Option<String>> {
    let range = &change.range;
    if versions.has_markers() {
        return Err(failed(change, format!("the implementer left conflict markers in {path}")));
    }
    let [ancestor, base, resolved] =
        [versions.ancestor, versions.base, versions.resolved].map(Option::unwrap_or_default);
    if let Some(Some(release)) =
        is_changelog(path).then(|| release_that_grew(ancestor, base, resolved))
    {
        let why = format!(
            "the implementer left an entry of {path} under {release}, which was released meanwhile"
        );
        return Err(failed(change, why));
    }
    let side = match versions.dropped() {
        None => return Ok(None),
        Some(Side::Branch) if task.only_resolves => change.branch(),
        // Taking back an edit of the branch may be the fix of another problem.
        Some(Side::Branch) if !versions.drops_the_bases_edit() => {
            return Ok(Some(note(&format!(
                "in a merge, it took back some of the branch's edit of {path}"
            ))));
        }
        Some(_) => &range.identity.base,
    };
    let dropped = format!("the implementer dropped the change of {side} to {path}");
    let findings = report.iter().flat_map(|report| &report.findings);
    let key = normalise_path(path);
    let reported =
        findings.filter(|it| it.key.as_str() == key || it.key.paths().any(|it| it == key));
    let messages = change.project.repo.own_messages(&range.head, tip)?;
    let committed = messages.lines().filter(|line| gives_a_reason(line, path));
    match reported.map(|it| it.change.as_str()).chain(committed).next() {
        Some(why) => Ok(Some(note(&format!("in a merge, {dropped}, saying: {why}")))),
        None => Err(failed(change, format!("{dropped}, and did not say why"))),
    }
}

/// Not every assertion is in a test that the gate can find, so reviewers are told of each.
fn removed_assertions(diff: &Diff) -> Vec<String> {
    let text = |line: &[u8]| String::from_utf8_lossy(line).trim().to_owned();
    let mut notes = Vec::new();
    for file in diff.files() {
        let added: BTreeSet<_> = file.added().map(|(_, line)| text(line)).collect();
        let removed = file.lines().filter_map(|line| match line {
            DiffLine::Removed { text: line } => Some(text(line)),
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

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}
