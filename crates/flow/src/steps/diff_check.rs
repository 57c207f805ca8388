//! Runs `diff-check` for the steps, so that a script need not call `run-tools` for it.

use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::{PendingEvents, Runner};
use git_gate_core::machine::State;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::environment;

use super::StepByStep;
use crate::workspace::Workspace;

impl StepByStep<'_> {
    /// Refuses unless `diff-check` lets a reviewer see the round's head, which is `head`.
    pub(super) fn check_diff_before_review(&mut self, head: &CommitId) -> Result<()> {
        self.run_diff_check(head)?;
        let (gate, ledger) = (GateName::diff_check(), &self.ledger);
        let found = ledger.blockers().filter(|it| it.current && *it.gate == gate);
        let found = text::list(found.map(|it| it.key));
        if found.is_empty() {
            return Ok(());
        }
        Err(Refusal::new(
            Code::WrongState,
            format!("{gate} blocks {} on {found}, so no reviewer is asked", ledger.change()),
            format!("read what to repair: git gate ledger repair-brief {}", ledger.change().word()),
        ))
    }

    /// After a step that has been recorded, and so must not fail. The plan shows what is missing.
    pub(super) fn check_diff_after_step(&mut self) {
        let Some(head) = self.ledger.head().cloned() else { return };
        if let Err(failed) = self.run_diff_check(&head) {
            self.request
                .console
                .note(&format!("diff-check has no verdict: {failed}; {}", failed.hint));
        }
    }

    /// One write holds its permit and its verdict, since steps for two gates may run side by side.
    fn run_diff_check(&mut self, head: &CommitId) -> Result<()> {
        let gate = GateName::diff_check();
        if !self.ledger.lacks_diff_check() {
            return Ok(());
        }
        let (range, target) = (self.range(head)?, self.target(head)?);
        let workspace = Workspace::new(&self.project, &self.ledger, &range, self.request.console)?;
        let (attempt, tool) =
            (workspace.attempt(gate.as_str())?, &self.project.policy.reviewers[&gate][0]);
        let job = workspace.job(&gate, &attempt, &attempt.dir, "")?;
        let result = git_gate_review::review(tool, job).map_err(|failure| failure.refusal)?;
        let (usage, fresh) = (attempt.usage(tool), environment::random_id(16)?);
        self.write(|pending: &mut PendingEvents| {
            if !pending.lacks_diff_check() {
                return Ok(());
            }
            let token = pending.issue_permit(&gate, &target, fresh)?.token;
            pending.start_permit(&token, &attempt.run, Runner::Local)?;
            pending.complete_permit(&token, Some(&attempt.run), result, usage)?;
            let blocks = !pending.record_gate(&token, None)?.accepted_blocking.is_empty();
            if blocks && pending.state == State::Review { pending.cut_short() } else { Ok(()) }
        })
    }
}
