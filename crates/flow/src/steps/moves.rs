//! Repairs and rebinds that come from outside.

use std::path::Path;

use git_gate_core::formats::{self, RepairReport};
use git_gate_core::id::CommitId;
use git_gate_core::ledger::{Move, Plan, Usage, WithPlan};
use git_gate_core::machine::State;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files;

use super::StepByStep;
use super::answers::RepairRecorded;
use crate::change::CommitRange;
use crate::commands::decisions::check_reason;
use crate::steps::worktrees;

impl StepByStep<'_> {
    pub fn record_repair(&mut self, file: &Path) -> Result<WithPlan<RepairRecorded>> {
        let report = RepairReport::parse(&files::read_limited(file, formats::LIMIT)?)
            .map_err(|refusal| refusal.during(file.display()))?;
        let head = worktrees::commit(&self.project.repo, report.head.as_deref().unwrap_or("HEAD"))
            .map_err(|refusal| refusal.during("head"))?;
        let moved =
            self.move_to(head, Code::NotARepair, "commit the repair, then report that commit")?;
        self.update(|pending| {
            pending.record_repair(&moved, Some(report.findings), Usage::default())
        })?;
        let spent_cycle = self.ledger.repairs.last().map(|it| it.spent_cycle);
        self.check_diff_after_step();
        Ok(self.answer(RepairRecorded { head: moved.target.head, spent_cycle }))
    }

    pub fn rebind_generation(&mut self, head: &CommitId, reason: &str) -> Result<Plan> {
        let (reason, head) =
            (check_reason(reason)?, worktrees::commit(&self.project.repo, head.as_str())?);
        let moved =
            self.move_to(head, Code::SameHead, "go on with this round, or name the new head")?;
        self.update(|pending| pending.rebind(&moved, reason))?;
        self.check_diff_after_step();
        Ok(self.answer(()).plan)
    }

    fn move_to(&mut self, head: CommitId, code: Code, hint: &str) -> Result<Move> {
        self.follow()?;
        let (change, round) = (self.ledger.change(), self.ledger.round.number);
        if self.ledger.head().is_none() {
            let hint = format!(
                "git gate ledger permit-review {} --role ROLE --head {head}",
                change.word()
            );
            return Err(Refusal::new(
                Code::WrongState,
                format!("nothing of {change} has been reviewed yet"),
                hint,
            ));
        }
        let same = Refusal::new(
            code,
            format!("head: {} is the head of round {round}", head.short()),
            hint,
        );
        CommitRange::new(&self.project, &self.ledger.identity, head)?
            .move_from(&self.project, &self.ledger)?
            .ok_or(same)
    }

    /// The table has settled the round already; this only confirms it.
    pub fn complete_repair_review(&mut self) -> Result<Plan> {
        self.follow()?;
        self.check_diff_after_step();
        let (ledger, missing) = (&self.ledger, text::list(self.ledger.missing_gates()));
        let (code, fault) = if !ledger.has_been_repaired() {
            (Code::WrongState, "no repair has been recorded".to_owned())
        } else if ledger.state == State::Review || (!missing.is_empty() && !ledger.round.cut_short)
        {
            (Code::GateMissing, format!("the repaired round still lacks {missing}"))
        } else {
            return Ok(self.answer(()).plan);
        };
        Err(Refusal::new(code, format!("{}: {fault}", ledger.change()), ledger.hint().to_string()))
    }
}
