//! Tests the base with the first changes of a batch.

use git_gate_core::batch::Company;
use git_gate_core::green::command_digest;
use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::ledger::Verification;
use git_gate_core::machine::State;
use git_gate_core::next::{Fault, Seen, TestFailure};
use git_gate_core::policy::NamedCommand;
use git_gate_core::{Result, text};

use super::batch::{Batch, Entry};
use crate::change::Change;
use crate::jobs::{Tracked, verify};
use crate::workspace::once_more_if_unknown;

impl Batch<'_, '_> {
    /// A step that cannot run counts as a failure, since a change may be what broke it.
    pub fn passes(&mut self, prefix: usize, company: Company) -> bool {
        if self.outage().is_some() {
            return false;
        }
        let runs = loop {
            let runs = match prefix {
                0 => self.test_base(),
                _ => once_more_if_unknown(|| self.test(prefix, company)),
            };
            // Only a step that has failed for this prefix before is confirmed.
            let failed = runs.iter().flatten().find(|run| !run.passed).map(|run| run.name.clone());
            let is_new = failed.is_some_and(|name| self.failed.insert((prefix, name)));
            if !is_new || prefix == 0 || company == Company::Any {
                break runs;
            }
        };
        let passed = runs.as_ref().is_ok_and(|runs| runs.iter().all(|run| run.passed));
        for run in runs.iter().flatten().filter(|run| run.flaky && company == Company::Alone) {
            self.entries[0]
                .tracked
                .memory
                .notes
                .push(format!("{} is flaky: it failed for this batch, and then passed", run.name));
        }
        self.results.insert(prefix, runs);
        passed
    }

    /// A fault that says nothing of any change.
    pub fn outage(&self) -> Option<Fault> {
        let faults = self.results.values().filter_map(|it| it.as_ref().err());
        faults.into_iter().find(|it| it.is_passing()).map(|it| Fault::new(verify::TASK, it.clone()))
    }

    pub fn runs(&self, prefix: usize) -> &[Verification] {
        self.results.get(&prefix).and_then(|it| it.as_deref().ok()).unwrap_or_default()
    }

    /// The failure of a prefix that does not pass.
    pub fn failure(&self, prefix: usize) -> Result<TestFailure, Fault> {
        let runs =
            self.results[&prefix].as_ref().map_err(|it| Fault::new(verify::TASK, it.clone()))?;
        let run = runs.iter().find(|run| !run.passed).expect("it does not pass");
        Ok(TestFailure {
            name: run.name.clone(),
            how: run.failure.clone(),
            seen: Seen::Twice,
            base_fails: false,
            only_with: None,
        })
    }

    /// The failure of the change at this position. Its step may be one that has not been seen to pass without it.
    pub fn failure_of(&self, position: usize) -> Result<TestFailure, Fault> {
        let (failure, change) = (self.failure(position + 1)?, self.entries[position].change());
        let is_known = self.runs(position).iter().any(|run| run.name == failure.name)
            || self.runs(self.entries.len()).last().is_some_and(|run| run.name == failure.name);
        let command = change.project.policy.verification(&failure.name).filter(|_| !is_known);
        let on_base = command.map_or(Ok(None), |it| verify::base_failure(change, it));
        let on_base = on_base.map_err(|it| Fault::new(verify::TASK, it))?;
        Ok(TestFailure { base_fails: on_base.is_some(), ..failure })
    }

    /// A step runs if any of the changes needs it.
    fn commands(&self, prefix: usize) -> Result<Vec<NamedCommand>> {
        let mut commands = Vec::new();
        for entry in &self.entries[..prefix] {
            let needed = entry.change().terms()?.verifications;
            commands
                .extend(needed.into_iter().filter(|it| !commands.contains(it)).collect::<Vec<_>>());
        }
        Ok(commands)
    }

    fn test_base(&self) -> Result<Vec<Verification>> {
        let mut commands = self.commands(self.entries.len())?;
        if let Ok(whole) = &self.results[&self.entries.len()] {
            commands.retain(|it| whole.iter().any(|run| !run.passed && run.name == it.name));
        }
        let change = self.entries[0].change();
        let named = |it: &NamedCommand| {
            Ok(verify::base_failure(change, it)?
                .map(|run| Verification { name: it.name.clone(), ..run }))
        };
        commands.iter().filter_map(|it| named(it).transpose()).collect()
    }

    fn test(&mut self, prefix: usize, company: Company) -> Result<Vec<Verification>> {
        let commands = self.commands(prefix)?;
        let last @ Entry { commit, tree, .. } = &self.entries[prefix - 1];
        let (change, count) = (last.change(), text::count(prefix, "change"));
        let again =
            if company == Company::Alone { " again, with no other test running" } else { "" };
        if !commands.is_empty() {
            change
                .request
                .console
                .note(&format!("testing {} with {count}{again}", change.range.identity.base));
        }
        let runs = test(change, &commands, (commit, tree), company)?;
        // Only a pass is recorded, since it is not yet known whose a failure is.
        if runs.iter().all(|run| run.passed) {
            record(self.entries[prefix - 1].tracked, &runs)?;
        }
        Ok(runs)
    }
}

/// Runs what the change's ledger has no pass of, up to the first failure.
pub(super) fn test(
    change: &Change<'_>,
    commands: &[NamedCommand],
    (commit, tree): (&CommitId, &TreeId),
    company: Company,
) -> Result<Vec<Verification>> {
    let mut runs = Vec::new();
    for command in commands {
        let known =
            change.ledger.verification(tree, &command_digest(command, &change.project.policy));
        let known = known.filter(|run| run.passed).cloned();
        runs.push(known.map_or_else(|| verify::on_commit(change, command, commit, company), Ok)?);
        if runs.last().is_some_and(|run| !run.passed) {
            break;
        }
    }
    Ok(runs)
}

pub(super) fn record(tracked: &mut Tracked<'_>, runs: &[Verification]) -> Result<()> {
    let Some((change, _)) = tracked.live() else { return Ok(()) };
    change.update(|pending| {
        // A person may have escalated or closed it during the run.
        let runs = if pending.state == State::GatesClear { runs } else { &[] };
        for run in runs {
            if pending.verification(&run.tree, &run.command) != Some(run) {
                pending.record_verification(run.clone())?;
            }
        }
        Ok(())
    })
}
