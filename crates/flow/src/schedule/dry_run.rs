//! `land --dry-run`: the order and the conflicts. It runs nothing, and records nothing.

use std::collections::BTreeMap;

use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::Hint;
use git_gate_core::machine::State;
use git_gate_core::next::{Conclusion, Next, Outcome, Until};
use git_gate_core::{Result, text};
use git_gate_repo::history::MergedTree;

use super::{Item, Line};
use crate::jobs::Tracked;
use crate::report::Report;

/// What would have landed so far, if every review and test passed.
#[derive(Default)]
struct Planned {
    tips: BTreeMap<BranchName, CommitId>,
    changes: Vec<ChangeId>,
}

pub(super) fn lines(items: Vec<Item<'_>>) -> Vec<Line> {
    let mut planned = Planned::default();
    let line = |mut item: Item<'_>| {
        item.tracked
            .read()
            .unwrap_or_else(|refusal| item.tracked.fail(refusal.of_kind(Default::default())));
        let (next, report) = item.tracked.conclude();
        let report = report.and_then(|report| planned.add(&item.tracked, &next, report));
        Line::new(item.id, Some(&(next, report)))
    };
    items.into_iter().map(line).collect()
}

impl Planned {
    fn add(&mut self, tracked: &Tracked<'_>, next: &Next, report: Report) -> Result<Report> {
        let goes_on = match next {
            Next::Wait(Until::Landed(parent)) => self.changes.contains(parent),
            next => matches!(next, Next::Do(_) | Next::Wait(Until::Ci(_) | Until::Forge(_))),
        };
        let Some(change) = tracked.change().filter(|_| goes_on) else { return Ok(report) };
        let (repo, range, id) = (&change.project.repo, &change.range, change.ledger.change());
        let base = &range.identity.base;
        let onto = self.tips.get(base).unwrap_or(&range.base_tip).clone();
        let is_free = |dependency: &_| matches!(dependency, git_gate_core::ledger::Dependency::Parent(it) if self.changes.contains(it));
        let resolved = range.resolved(repo, &onto)?;
        let (outcome, why, advice) = match range.merged_into(repo, &onto)? {
            _ if !change.dependencies.iter().all(is_free) => (
                Outcome::Waiting,
                "it has commits of a change that would not land".into(),
                "settle that first, then run",
            ),
            MergedTree::Conflicts(files) => {
                let others = text::list(tracked.landings.conflicting(change, &files));
                let others = if others.is_empty() { base.to_string() } else { others };
                let why = format!(
                    "it conflicts with {others} in {}",
                    text::clip(&text::list(files), 300)
                );
                (Outcome::Blocked, why, "resolve that once the others have landed, then run")
            }
            MergedTree::Clean(tree) => {
                self.tips.insert(base.clone(), repo.scratch_commit(&tree, &[&onto, &range.head])?);
                self.changes.push(id.clone());
                tracked.landings.add(change, onto);
                let checks = if change.ledger.state == State::Review {
                    "its review and its checks"
                } else {
                    "its checks"
                };
                (
                    Outcome::Waiting,
                    format!("number {} to land on {base}, if {checks} pass", self.changes.len()),
                    "land it",
                )
            }
        };
        let why = [vec![why], change.ledger.remarks()].concat().join("; ");
        let resolves =
            resolved.resolutions.iter().map(|it| format!("the gate resolves {}", it.describe()));
        Ok(Report {
            notes: if outcome == Outcome::Waiting { resolves.collect() } else { resolved.reasons },
            conclusion: Conclusion::new(outcome, why, Hint::new(advice, id.land_command())),
            ..report
        })
    }
}
