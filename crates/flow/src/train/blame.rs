//! Says why a change stayed behind, and names the other change if it takes two.

use git_gate_core::green::Obstacle;
use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::{Next, Verification};
use git_gate_core::train::first_to_fail;
use git_gate_core::{Result, text};

use super::batch::{Runs, have_passed, record, test};
use super::{Ended, Entry, Retry, Train};
use crate::change::Change;
use crate::land::green::{self, Judgement};
use crate::land::verify;
use crate::report::{Conclusion, Fault, Outcome, Report, Verified};

/// A change that lands before the one in question.
pub(crate) struct Ahead {
    change: ChangeId,
    head: CommitId,
    base: BranchName,
    paths: Vec<String>,
    /// The base just before it.
    before: CommitId,
}

impl Ahead {
    pub fn of(Change { project, span, ledger, .. }: &Change<'_>, before: CommitId) -> Self {
        let paths = span.diff(&project.repo).into_iter().flat_map(|diff| diff.paths());
        Self {
            change: ledger.change().clone(),
            head: span.head.clone(),
            base: span.identity.base.clone(),
            paths: paths.map(str::to_owned).collect(),
            before,
        }
    }
}

/// Those of `ahead` that `change` conflicts with in any of these files.
pub(crate) fn conflicting(change: &Change<'_>, files: &[String], ahead: &[Ahead]) -> Vec<ChangeId> {
    let (repo, span) = (&change.project.repo, &change.span);
    let conflicts = |other: &&Ahead| {
        other.base == span.identity.base
            && other.paths.iter().any(|path| files.contains(path))
            && repo.merge_tree(&other.head, &span.head).is_ok_and(|it| it.clean().is_none())
    };
    ahead.iter().filter(conflicts).map(|other| other.change.clone()).collect()
}

pub(super) fn name_conflict(report: &mut Report, others: &[ChangeId], files: &[String]) {
    if !others.is_empty() && report.conclusion.outcome == Outcome::Blocked {
        let files = text::clip(&text::list(files), 300);
        report.conclusion.why =
            format!("it conflicts with {}, now landed, in {files}", text::list(others));
    }
}

/// The report of each change in a batch that fails on a base that fails too.
pub(super) fn on_base(change: &Change<'_>, runs: &Runs) -> Result<Report> {
    let base = &change.span.identity.base;
    let mut report = failed(Report::of(change), change, runs);
    if runs.is_ok() {
        report.conclusion.why =
            format!("{base} fails too, so no change is to blame: {}", report.conclusion.why);
        report.conclusion.next = Next::new(
            format!("fix {base} or this machine's set-up, or land a fix alone"),
            "git gate land FIX",
        );
    }
    Ok(report)
}

fn failed(report: Report, change: &Change<'_>, runs: &Runs) -> Report {
    let runs = match runs {
        Ok(runs) => runs,
        Err(refusal) => return report.failing(vec![Fault::new("verification", refusal.clone())]),
    };
    let names = text::list(runs.iter().filter(|run| !run.passed).map(|run| &run.name));
    let next =
        Next::new("read its log, commit a fix, then run", change.ledger.change().land_command());
    let shown = |run: &Verification| Verified::new(&change.project.repo, &run.name, Some(run));
    Report {
        conclusion: Conclusion::new(
            Outcome::Blocked,
            format!("the verification {names} failed"),
            next,
        ),
        verification: runs.iter().map(shown).collect(),
        ..report
    }
}

impl<'a> Train<'a> {
    /// For the change at which a batch's tests start to fail. Those before it have landed.
    pub(super) fn blame(&mut self, mut entry: Entry<'a>, runs: Runs) {
        let change = &mut entry.change;
        let recorded = record(change, runs.as_deref().unwrap_or_default());
        match recorded.and_then(|()| green::judge(change)) {
            Ok(judgement) if failed_names(&judgement).next().is_some() => {
                self.explain(entry, &judgement)
            }
            // What failed is a step that only another change needs, or it could not run.
            Ok(judgement) => self.end(entry.place, failed(judgement.report(change), change, &runs)),
            Err(refusal) => self.end(entry.place, refusal),
        }
    }

    /// For a change that has been tested on the base as it is now, and is not green.
    pub(super) fn explain(&mut self, mut entry: Entry<'a>, judgement: &Judgement) {
        let mut ended = Ended::judged(&mut entry.change, judgement);
        let (change, policy) = (&entry.change, &entry.change.project.policy);
        let command = failed_names(judgement).find_map(|name| policy.verification(name));
        if let (Ok(report), Some(command)) = (&mut ended.report, command) {
            if let Ok(Some(run)) = verify::base_failure(change, command) {
                let run = Verification { name: command.name.clone(), ..run };
                ended = Ended::new(on_base(change, &Ok(vec![run])), Retry::WhenBaseIsFixed);
            } else if let Some(other) =
                (!entry.was_red).then(|| self.fails_with(change, command)).flatten()
            {
                report.conclusion.why +=
                    &format!(", but only together with {other}, which has landed");
            }
        }
        self.end(entry.place, ended);
    }

    /// The change that has just landed and without which `command` passes, if there is one.
    fn fails_with(
        &self,
        change: &Change<'_>,
        command: &git_gate_core::policy::NamedCommand,
    ) -> Option<&ChangeId> {
        let (repo, span) = (&change.project.repo, &change.span);
        let on_base: Vec<_> =
            self.landed.iter().filter(|it| it.base == span.identity.base).collect();
        // It cannot be tested without its parent.
        let is_parent =
            |it: &&Ahead| span.parent.as_ref().is_some_and(|parent| parent.change == it.change);
        let others = on_base.rsplit(is_parent).next()?;
        let runs = |other: &Ahead| {
            let merged = span.merged_into(repo, &other.before).ok()?;
            let commit = repo.scratch_commit(merged.clean()?, &[&other.before, &span.head]).ok()?;
            change
                .request
                .console
                .note(&format!("testing it on the base from before {}", other.change));
            Some(test(change, std::slice::from_ref(command), &commit, merged.clean()?))
        };
        let found =
            first_to_fail(others.len(), |n| runs(others[n]).is_some_and(|it| have_passed(&it)));
        found.map(|position| &others[position].change)
    }
}

fn failed_names(judgement: &Judgement) -> impl Iterator<Item = &String> {
    judgement.green.as_ref().err().into_iter().flatten().filter_map(|obstacle| match obstacle {
        Obstacle::VerificationFailed(name) => Some(name),
        _ => None,
    })
}
