//! Chooses the changes that are tested together, and tests the trees that they make.

use std::collections::{BTreeMap, BTreeSet};

use git_gate_core::Result;
use git_gate_core::green::{Obstacle, command_digest};
use git_gate_core::id::{ChangeId, CommitId, TreeId};
use git_gate_core::ledger::{InBatch, Verification};
use git_gate_core::machine::State;
use git_gate_core::policy::{NamedCommand, is_in_policy_folder};

use super::{Ended, Entry, Train};
use crate::change::Change;
use crate::land::green::{self, Batched, Judgement};
use crate::land::{history, merge, verify};

#[derive(Default)]
pub(super) struct Batch<'a> {
    pub entries: Vec<Entry<'a>>,
    /// For each entry, the base with it and those before it merged in.
    pub merged: Vec<Merged>,
    /// By the length of the prefix that was tested.
    results: BTreeMap<usize, Runs>,
}

/// The commit is only for testing, and never lands.
pub(super) struct Merged {
    pub commit: CommitId,
    pub tree: TreeId,
}

/// The verifications of one tree, up to the first that failed.
pub(super) type Runs = Result<Vec<Verification>>;

pub(super) fn have_passed(runs: &Runs) -> bool {
    runs.as_ref().is_ok_and(|runs| runs.iter().all(|run| run.passed))
}

enum Fit {
    Joins(Merged),
    /// Something other than its tests keeps it from being green.
    Stopped(Box<Judgement>),
    /// The forge will not merge it as it is.
    HeldByForge,
    /// A change before it renames one of its files, so the rules for paths must be asked again.
    Renamed,
}

impl<'a> Train<'a> {
    /// A change that does not fit waits for a later batch. If it does not fit an empty one, it ends.
    pub(super) fn next_batch(&mut self) -> Batch<'a> {
        let (mut batch, mut later) = (Batch::default(), Vec::new());
        while let Some(entry) = self.queue.pop_front() {
            if let Some(halted) = self.halted.clone() {
                self.end(entry.place, halted);
                continue;
            }
            let Some(mut entry) = self.reload(entry) else { continue };
            let is_first = batch.entries.is_empty();
            if !batch.shares_base_and_policy(&entry.change) {
                later.push(entry);
                continue;
            }
            match batch.fit(&entry) {
                Ok(Fit::Joins(merged)) if is_first || !goes_alone(&entry) => {
                    batch.entries.push(entry);
                    batch.merged.push(merged);
                    if batch.is_full() {
                        break;
                    }
                }
                Ok(Fit::Joins(_)) => {
                    later.push(entry);
                    break;
                }
                _ if !is_first => later.push(entry),
                Ok(Fit::Renamed) => unreachable!("nothing comes before the first"),
                Ok(Fit::Stopped(judgement)) => self.stop(&mut entry, &judgement),
                Ok(Fit::HeldByForge) => self.held_by_forge(entry),
                Err(refusal) => self.end(entry.place, refusal),
            }
        }
        self.put_back(later);
        batch
    }

    fn stop(&mut self, entry: &mut Entry<'a>, judgement: &Judgement) {
        let mut ended = Ended::judged(&mut entry.change, judgement);
        if let (Ok(report), Err(files)) = (&mut ended.report, &judgement.trees) {
            let others = super::conflicting(&entry.change, files, &self.landed);
            super::blame::name_conflict(report, &others, files);
        }
        self.end(entry.place, ended);
    }
}

/// A merge queue gets one change at a time, and so does a forge that may be waiting for the marker.
fn goes_alone(Entry { change, alone, .. }: &Entry<'_>) -> bool {
    *alone
        || merge::held(change).is_some()
        || change.pull.as_ref().is_some_and(|pull| pull.has_merge_queue)
}

impl Batch<'_> {
    fn shares_base_and_policy(&self, change: &Change<'_>) -> bool {
        let of = |it: &Change<'_>| {
            (
                it.span.identity.base.clone(),
                it.span.base_tip.clone(),
                it.project.policy.digest.clone(),
            )
        };
        self.entries.first().is_none_or(|first| of(&first.change) == of(change))
    }

    fn is_full(&self) -> bool {
        let Some(last @ Entry { change: Change { project, span, .. }, .. }) = self.entries.last()
        else {
            return false;
        };
        let edits_policy =
            span.diff(&project.repo).map_or(true, |diff| diff.paths().any(is_in_policy_folder));
        goes_alone(last)
            || edits_policy
            || self.entries.len() >= project.policy.land_batch(project.location.is_some())
    }

    /// Those before `position` that could be its parent: a parent counts only at the head that the
    /// change's own commits were told apart by.
    pub fn ahead(&self, position: usize, change: &Change<'_>) -> Vec<ChangeId> {
        let parent = change.span.parent.as_ref().map(|parent| &parent.head);
        let earlier = self.entries[..position].iter().map(|entry| &entry.change);
        earlier
            .filter(|it| Some(&it.span.head) == parent)
            .map(|it| it.ledger.change().clone())
            .collect()
    }

    fn fit(&self, Entry { change, terms, .. }: &Entry<'_>) -> Result<Fit> {
        let (repo, span) = (&change.project.repo, &change.span);
        let onto = self.merged.last().map_or(&span.base_tip, |it| &it.commit);
        let merged = span.merged_into(repo, onto)?;
        let Some(tree) = merged.clean().cloned() else {
            return Ok(Fit::Stopped(green::judge(change)?.into()));
        };
        let is_waived = change.ledger.generation.security.as_ref().is_some_and(|it| !it.required);
        if !self.entries.is_empty() && (is_waived || change.project.policy.has_path_rules()) {
            let known: BTreeSet<_> = span.paths(repo)?.into_iter().collect();
            if repo.paths_between(&tree, onto)?.iter().any(|it| !known.contains(it.as_str())) {
                return Ok(Fit::Renamed);
            }
        }
        let ahead = self.ahead(self.entries.len(), change);
        let batched = Batched { ahead: &ahead, place: InBatch::Last, tree: &tree };
        if let Some(stopped) = apart_from_tests(green::judge_in(change, Some(batched))?) {
            return Ok(Fit::Stopped(stopped.into()));
        }
        terms.check_policy(change)?;
        terms.check_tree(change, &tree)?;
        history::plan(change, onto, &tree, terms.message.as_deref())?;
        let is_behind = change.pull.as_ref().is_some_and(|pull| pull.is_behind);
        // The rule that holds it may be the one that requires the gate's own status.
        let is_held = merge::held(change).is_some() && !change.project.policy.publish_status;
        if is_behind || is_held || change.is_queued() {
            return Ok(Fit::HeldByForge);
        }
        Ok(Fit::Joins(Merged { commit: repo.scratch_commit(&tree, &[onto, &span.head])?, tree }))
    }

    /// Tests the base with the first `prefix` changes. A step that cannot run counts as a failure,
    /// since a change may be what broke it.
    pub fn passes(&mut self, prefix: usize) -> bool {
        let runs = if prefix == 0 { self.test_base() } else { self.test(prefix) };
        have_passed(self.results.entry(prefix).or_insert(runs))
    }

    pub fn result(&self, prefix: usize) -> &Runs {
        &self.results[&prefix]
    }

    /// A step runs if any of the changes needs it.
    fn commands(&self, prefix: usize) -> Result<Vec<NamedCommand>> {
        let mut commands = Vec::new();
        for entry in &self.entries[..prefix] {
            let needed = entry.change.terms()?.verifications;
            commands
                .extend(needed.into_iter().filter(|it| !commands.contains(it)).collect::<Vec<_>>());
        }
        Ok(commands)
    }

    fn test_base(&self) -> Runs {
        let mut commands = self.commands(self.entries.len())?;
        if let Ok(whole) = self.result(self.entries.len()) {
            commands.retain(|it| whole.iter().any(|run| !run.passed && run.name == it.name));
        }
        let change = &self.entries[0].change;
        commands.iter().filter_map(|it| verify::base_failure(change, it).transpose()).collect()
    }

    fn test(&mut self, prefix: usize) -> Runs {
        let (commands, Merged { commit, tree }) =
            (self.commands(prefix)?, &self.merged[prefix - 1]);
        let last = &mut self.entries[prefix - 1].change;
        last.request.console.note(&format!(
            "testing {} with {}",
            last.span.identity.base,
            git_gate_core::text::count(prefix, "change")
        ));
        let runs = test(last, &commands, commit, tree)?;
        // Only a pass is recorded, since it is not yet known whose a failure is.
        if runs.iter().all(|run| run.passed) {
            record(last, &runs)?;
        }
        Ok(runs)
    }
}

/// `None` if only tests stand between the change and green.
pub(super) fn apart_from_tests(mut judgement: Judgement) -> Option<Judgement> {
    let obstacles = judgement.green.as_mut().err()?;
    obstacles.retain(|it| {
        !matches!(it, Obstacle::VerificationOwed(_) | Obstacle::VerificationFailed(_))
    });
    (!obstacles.is_empty()).then_some(judgement)
}

/// Runs what the change's ledger has no pass of.
pub(super) fn test(
    change: &Change<'_>,
    commands: &[NamedCommand],
    commit: &CommitId,
    tree: &TreeId,
) -> Runs {
    let mut runs = Vec::new();
    for command in commands {
        let known =
            change.ledger.verification(tree, &command_digest(command, &change.project.policy));
        let known = known.filter(|run| run.passed).cloned();
        runs.push(known.map_or_else(|| verify::on_commit(change, command, commit), Ok)?);
        if runs.last().is_some_and(|run| !run.passed) {
            break;
        }
    }
    Ok(runs)
}

pub(super) fn record(change: &mut Change<'_>, runs: &[Verification]) -> Result<()> {
    change.update(|draft| {
        // A person may have escalated or closed it during the run.
        let runs = if draft.state == State::GatesClear { runs } else { &[] };
        for run in runs {
            if draft.verification(&run.tree, &run.command) != Some(run) {
                draft.record_verification(run.clone())?;
            }
        }
        Ok(())
    })
}
