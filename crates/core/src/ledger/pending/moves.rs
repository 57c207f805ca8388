//! Takes up a new head or base: as a repair, as a new round, or not at all.

use std::collections::BTreeSet;

use super::{GuardInput, PendingEvents};
use crate::formats::RepairedFinding;
use crate::id::GateName;
use crate::key::{Key, normalise_path};
use crate::ledger::{
    AuthorsEdit, Cause, Event, Ledger, Problem, RepairRecord, Round, Target, Usage,
};
use crate::machine::{State, Trigger};
use crate::policy::OnRebase;
use crate::{Code, Refusal, Result, text};

/// What the user says of new commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moved {
    ByAnyone,
    /// They are the repair, whichever files they touch.
    AsARepair,
}

/// How the live change differs from a round's, as git sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    /// The round that it was compared with.
    pub from: u32,
    pub target: Target,
    /// A clean rebase, a base merge or a reworded commit.
    pub base_only: bool,
    /// The change that it was stacked on has landed, and its own diff is the one that was reviewed.
    pub restacked: bool,
    /// The gate asked for the branch to be brought up to date, and this is the head that followed.
    pub updated: bool,
    /// The files that differ only because a merge of the base resolved a conflict in them.
    pub resolved: Vec<String>,
    /// The policy's security decision for the new head; false where it has no such gate.
    pub security_required: bool,
    /// The keys of the secrets in the new head's commits, where the review would otherwise be kept.
    pub secrets: Vec<Key>,
    /// What it does to the base's checks, if the change is red and the implementer did not make it.
    pub edit: Option<AuthorsEdit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveOutcome {
    NewRound,
    Repair,
    /// The review stands for the new head.
    Kept,
    NoNewRound(NoNewRound),
}

/// Why a move changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoNewRound {
    BaseOnly,
    BlockersUntouched,
    /// A merge of the base resolved a conflict, and nothing else changed a blocker's file.
    OnlyResolved,
    ReportRequired,
    /// A design review or a person comes first.
    NotNow,
}

impl Ledger {
    /// Whether a review that has cleared would stand after this move.
    pub fn keeps_review(&self, moved: &Move) -> bool {
        let was_required = self.round.security.as_ref().map(|decision| decision.required);
        // With no decision, the gate could only have cleared by the review itself.
        let same = was_required.is_none_or(|required| required == moved.security_required);
        let has_same_base =
            self.round.target.as_ref().is_some_and(|it| it.base == moved.target.base);
        let is_own_merge = self.own_merges().any(|it| it.commit == moved.target.head);
        let is_update =
            moved.updated || self.round.kept.as_ref().is_some_and(|it| it.is_same(&moved.target));
        let is_allowed = moved.restacked
            || (has_same_base && (is_update || self.rules.on_rebase == OnRebase::Keep));
        moved.from == self.round.number
            && moved.base_only
            && same
            && ((is_own_merge && has_same_base)
                || (is_allowed && self.skips_by_people().next().is_none()))
            && moved.secrets.iter().all(|key| self.is_dismissed(key, &GateName::diff_check()))
    }

    fn touches_a_blocker(&self, moved: &Move) -> bool {
        let Some(old) = &self.round.target else { return false };
        let edited = self.edited_files(moved);
        self.blockers().any(|blocker| match old.footprint.file_of(blocker.key) {
            Some(file) => edited.contains(file),
            // A secret in the history is removed by a rewrite, which may edit no line.
            None => !edited.is_empty() || *blocker.gate == GateName::diff_check(),
        })
    }

    /// The files whose lines differ since this round's head, other than by a resolved conflict.
    fn edited_files<'a>(&'a self, moved: &'a Move) -> BTreeSet<&'a str> {
        let olds = self.round.target.iter();
        let differing = olds.flat_map(|old| old.footprint.differences(&moved.target.footprint));
        differing
            .filter(|file| moved.resolved.iter().all(|it| normalise_path(it) != *file))
            .collect()
    }
}

impl PendingEvents {
    pub fn take_move(&mut self, moved: &Move, how: Moved) -> Result<MoveOutcome> {
        self.check_policy()?;
        // The round is finished first, so that the move keeps its reviews.
        if self.is_reviewed_but_for_diff_check() && self.keeps_review(moved) {
            return Ok(MoveOutcome::NoNewRound(NoNewRound::NotNow));
        }
        let moved = &self.end_round(moved)?;
        // The implementer's work was recorded before its branch moved, so a kill loses no report.
        let attempt = self
            .attempts
            .that_made(&moved.target.head)
            .filter(|it| it.problem == Problem::Blockers && it.round == self.round.number);
        // It was asked to resolve a conflict too, and may have done only that.
        let is_about =
            |file: &String| self.blockers().any(|it| it.key.may_name(&normalise_path(file)));
        let attempt = attempt.filter(|_| {
            moved.resolved.is_empty()
                || moved.resolved.iter().any(is_about)
                || !self.edited_files(moved).is_empty()
        });
        let report = attempt.and_then(|it| it.work()?.report.clone()).filter(|report| {
            report.iter().map(|it| it.key.clone()).collect::<BTreeSet<_>>() == self.open_keys()
        });
        // Tools cost nothing, so they look at a resolved conflict too.
        let is_for_tools =
            !moved.resolved.is_empty() && !self.blockers().any(|it| it.costs_a_cycle());
        // The base can change what a head would land, but that repairs nothing.
        let is_same_head = self.round.target.as_ref().is_some_and(|it| it.is_same(&moved.target));
        let is_repair = !moved.base_only
            && !is_same_head
            && (how == Moved::AsARepair
                || attempt.is_some()
                || is_for_tools
                || self.touches_a_blocker(moved));
        let is_reported = report.is_some() || !self.rules.require_repair_report;
        if self.state == State::Repair && is_repair && is_reported {
            let usage = attempt.map(|it| it.usage.clone()).unwrap_or_default();
            return self.record_repair(moved, report, usage).map(|()| MoveOutcome::Repair);
        }

        let mut asked = GuardInput { keeps_review: self.keeps_review(moved), ..moved.asked() };
        // Reviewers have seen all but the resolution, so their scope stays frozen.
        if !moved.resolved.is_empty() && self.edited_files(moved).is_empty() {
            asked.next = Some((moved.target.clone(), Cause::BaseOnlyMove));
        }
        let new_round = self.step(Trigger::Moved, &asked)?.new_round;
        let Round { kept, moved_to, .. } = &self.round;
        let known = if self.state == State::GatesClear { kept } else { moved_to };
        if new_round || known.as_ref() != Some(&moved.target) {
            let event = Event::Moved { target: moved.target.clone(), base_only: moved.base_only };
            self.fire_asking(Trigger::Moved, event, asked)?;
        }
        Ok(match self.state {
            _ if new_round => MoveOutcome::NewRound,
            State::GatesClear => MoveOutcome::Kept,
            State::Repair if is_same_head => MoveOutcome::NoNewRound(NoNewRound::NotNow),
            State::Repair if moved.base_only => MoveOutcome::NoNewRound(NoNewRound::BaseOnly),
            State::Repair if is_repair => MoveOutcome::NoNewRound(NoNewRound::ReportRequired),
            State::Repair if !moved.resolved.is_empty() => {
                MoveOutcome::NoNewRound(NoNewRound::OnlyResolved)
            }
            State::Repair => MoveOutcome::NoNewRound(NoNewRound::BlockersUntouched),
            _ => MoveOutcome::NoNewRound(NoNewRound::NotNow),
        })
    }

    /// `report` is `None` for a repair that is inferred from the commits.
    pub fn record_repair(
        &mut self,
        moved: &Move,
        report: Option<Vec<RepairedFinding>>,
        usage: Usage,
    ) -> Result<()> {
        let moved = &self.end_round(moved)?;
        let open = self.open_keys();
        let covered: BTreeSet<Key> = match &report {
            Some(findings) => findings.iter().map(|finding| finding.key.clone()).collect(),
            None => open.clone(),
        };
        if self.state == State::Repair {
            self.check_repair(moved, &open, &covered)?;
        }
        let repair = RepairRecord {
            round: self.round.number,
            head: moved.target.head.clone(),
            spent_cycle: self.blockers().any(|blocker| blocker.costs_a_cycle()),
            blockers: open.iter().cloned().collect(),
            report,
            usage,
        };
        let next = Some((moved.target.clone(), Cause::Repair));
        let asked = GuardInput { covers_blockers: covered == open, next, ..moved.asked() };
        self.fire_asking(Trigger::RepairRecorded, Event::RepairRecorded { repair }, asked)
    }

    /// Says in words what the table's guard would refuse.
    fn check_repair(
        &self,
        moved: &Move,
        open: &BTreeSet<Key>,
        covered: &BTreeSet<Key>,
    ) -> Result<()> {
        if moved.base_only {
            return Err(Refusal::new(
                Code::NotARepair,
                format!(
                    "head: {} has the same changes as the head that was reviewed",
                    moved.target.head.short()
                ),
                "commit the repair, then report that commit",
            ));
        }
        let faults = [("misses", open - covered), ("adds", covered - open)];
        let faults = faults.iter().filter(|(_, keys)| !keys.is_empty());
        let faults: Vec<_> =
            faults.map(|(how, keys)| format!("{how} {}", text::list(keys))).collect();
        if faults.is_empty() {
            return Ok(());
        }
        Err(Refusal::new(
            Code::ReportMismatch,
            format!(
                "findings: the report must cover exactly the open blockers, but it {}",
                faults.join(" and ")
            ),
            format!("`git gate ledger repair-brief {}` lists them", self.change().word()),
        ))
    }

    /// Starts a round at a new head, even where the review would be kept.
    pub fn rebind(&mut self, moved: &Move, reason: &str) -> Result<()> {
        self.check_policy()?;
        self.check_comparison(moved)?;
        self.record_submitted_failures()?;
        self.record_edit(moved)?;
        self.fire_asking(
            Trigger::RebindAsked,
            Event::RebindAsked { reason: reason.to_owned() },
            moved.asked(),
        )
    }

    /// What it records may start a round at the same head, from which the move is the same.
    fn end_round(&mut self, moved: &Move) -> Result<Move> {
        self.check_comparison(moved)?;
        self.record_submitted_failures()?;
        self.record_edit(moved)?;
        if self.allow(Trigger::RoundCutShort).is_ok() {
            self.cut_short()?;
        }
        Ok(Move { from: self.round.number, ..moved.clone() })
    }

    fn record_edit(&mut self, moved: &Move) -> Result<()> {
        let known = &self.attempts.used.edited_tests;
        let new = moved.edit.clone().filter(|edit| !edit.tests.iter().all(|it| known.contains(it)));
        new.map_or(Ok(()), |edit| self.fire(Trigger::TestsEdited, Event::TestsEdited { edit }))
    }

    fn check_comparison(&self, moved: &Move) -> Result<()> {
        if moved.from == self.round.number && self.head().is_some() {
            return Ok(());
        }
        let message = format!("the ledger of {} changed while this command ran", self.change());
        Err(Refusal::new(Code::LedgerChanged, message, "run the command again").passing())
    }
}

impl Move {
    fn asked(&self) -> GuardInput {
        let cause = if self.base_only { Cause::BaseOnlyMove } else { Cause::Move };
        GuardInput {
            base_only: self.base_only,
            next: Some((self.target.clone(), cause)),
            ..GuardInput::default()
        }
    }
}
