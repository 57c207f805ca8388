//! `land --dry-run`: the order and the conflicts. It runs nothing, and records nothing.

use std::collections::BTreeMap;

use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::{Held, Next};
use git_gate_core::machine::State;
use git_gate_core::{Result, text};
use git_gate_repo::history::MergedTree;

use super::prepare::open_base;
use super::{Line, Wanted};
use crate::change::{Access, Change, Found};
use crate::land::green;
use crate::report::{Conclusion, Outcome, Report};
use crate::train::{Ahead, conflicting};

/// What would have landed so far, if every review and test passed.
#[derive(Default)]
struct Planned {
    tips: BTreeMap<BranchName, CommitId>,
    changes: Vec<ChangeId>,
    ahead: Vec<Ahead>,
}

pub(super) fn lines(wanted: &[Wanted<'_>]) -> Vec<Line> {
    let mut planned = Planned::default();
    wanted.iter().map(|it| Line::new(Some(it.id.clone()), planned.add(it))).collect()
}

impl Planned {
    fn add(&mut self, wanted: &Wanted<'_>) -> Result<Report> {
        let change = match Change::load(&wanted.request, Access::Look)? {
            Found::Live(change) => change,
            Found::Settled(settled) => return Ok(Report::settled(*settled)),
        };
        let (repo, span, state) = (&change.project.repo, &change.span, change.ledger.state);
        let concluded = |outcome, why: String, advice: &str| {
            let conclusion =
                Conclusion::new(outcome, why, Next::new(advice, wanted.id.land_command()));
            Ok(Report { conclusion, ..Report::of(&change) })
        };
        let is_lifted = |held: &Held| matches!(held, Held::Parent(it) if self.changes.contains(it));
        if !matches!(state, State::Review | State::GatesClear) {
            return Ok(Report::of(&change));
        } else if let Some(Held::Parent(other) | Held::Contains(other)) =
            change.held.iter().find(|it| !is_lifted(it))
        {
            return concluded(
                Outcome::Waiting,
                format!("it has commits of {other}, which would not land"),
                "settle that first, then run",
            );
        } else if let Some(parent) = open_base(&change)? {
            return concluded(
                Outcome::Waiting,
                format!("it would land after {parent}, on that change's base"),
                "land that first, then run",
            );
        }
        let base = &span.identity.base;
        let onto = self.tips.get(base).unwrap_or(&span.base_tip).clone();
        let tree = match span.merged_into(repo, &onto)? {
            MergedTree::Clean(tree) => tree,
            MergedTree::Conflicts(files) => {
                let mut others: Vec<_> = conflicting(&change, &files, &self.ahead)
                    .iter()
                    .map(ToString::to_string)
                    .collect();
                if others.is_empty() || span.merged_into(repo, &span.base_tip)?.clean().is_none() {
                    others.insert(0, base.to_string());
                }
                let why = format!(
                    "it conflicts with {} in {}",
                    text::list(others),
                    text::clip(&text::list(files), 300)
                );
                return concluded(
                    Outcome::Blocked,
                    why,
                    "resolve that once the others have landed, then run",
                );
            }
        };
        let judged = green::judge(&change)?.report(&change);
        if matches!(judged.conclusion.outcome, Outcome::Blocked | Outcome::Escalated) {
            return Ok(judged);
        }
        self.tips.insert(base.clone(), repo.scratch_commit(&tree, &[&onto, &span.head])?);
        self.changes.push(wanted.id.clone());
        self.ahead.push(Ahead::of(&change, onto));
        let checks = if state == State::Review {
            "its review and its checks pass"
        } else {
            "its checks pass"
        };
        concluded(
            Outcome::Waiting,
            format!("number {} to land on {base}, if {checks}", self.changes.len()),
            "land it",
        )
    }
}
