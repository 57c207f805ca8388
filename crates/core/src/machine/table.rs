//! The transition table: the only way that a state changes.

use schemars::JsonSchema;
use serde::Serialize;

use super::State::{self, Closed, EscalateHuman, GatesClear, Merged, Redesign, Repair, Review};

/// The kinds of event that the table knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Trigger {
    Opened,
    Linked,
    PermitIssued,
    PermitStarted,
    PermitCompleted,
    PermitCancelled,
    IntentRecorded,
    Submitted,
    Held,
    SecurityDecided,
    GateSkipped,
    GateRecorded,
    RoundCutShort,
    TestRan,
    TestsFailed,
    TestRetired,
    ReviewAsked,
    Moved,
    RepairRecorded,
    AttemptStarted,
    AttemptEnded,
    UsageRecorded,
    TestsEdited,
    CiFailed,
    PolicyChanged,
    DesignPermitIssued,
    DesignPermitStarted,
    DesignRecorded,
    Resumed,
    RebindAsked,
    VerificationRecorded,
    GreenRecorded,
    GreenCleared,
    ConflictsResolved,
    MergeStarted,
    BlockerDismissed,
    Imported,
    Escalated,
    Merged,
    Closed,
}

/// All that the guards may ask, about the ledger as it stands once the event is applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GuardFacts {
    pub escalated: bool,
    pub gate_missing: bool,
    pub cut_short: bool,
    pub blocker_open: bool,
    pub current_blocker: bool,
    pub current_reviewer_blocker: bool,
    pub cycle_left: bool,
    pub survivor_without_design: bool,
    /// The move that the event is about changes only the base.
    pub base_only: bool,
    pub keeps_review: bool,
    /// The repair that the event is about covers the blockers.
    pub covers_blockers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum To {
    State(State),
    /// `review`, in a new round.
    NewRound,
    Unchanged,
    /// The first row of [`SETTLE`] that holds.
    Settle,
}

#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub text: &'static str,
    pub holds: fn(&GuardFacts) -> bool,
}

pub(super) struct Row {
    /// Empty before there is a ledger.
    pub from: &'static [State],
    pub triggers: &'static [Trigger],
    pub guard: Guard,
    pub to: To,
}

impl Row {
    pub(super) fn matches(&self, trigger: Trigger, facts: &GuardFacts) -> bool {
        self.triggers.contains(&trigger) && (self.guard.holds)(facts)
    }
}

const fn when(text: &'static str, holds: fn(&GuardFacts) -> bool) -> Guard {
    Guard { text, holds }
}

const fn row(from: &'static [State], triggers: &'static [Trigger], guard: Guard, to: To) -> Row {
    Row { from, triggers, guard, to }
}

const OPEN: &[State] = &State::OPEN;
const ALWAYS: Guard = when("", |_| true);
const BLOCKED: Guard = when("a current blocker is open", |f| f.current_blocker);
const UNBLOCKED: Guard = when("no current blocker is open", |f| !f.current_blocker);
const ONLY_TOOLS: Guard = when("there are current blockers, and all are tools'", |f| {
    f.current_blocker && !f.current_reviewer_blocker
});
const REBASED_ONLY_TOOLS: Guard =
    when("base-only; there are current blockers, and all are tools'", |f| {
        f.base_only && (ONLY_TOOLS.holds)(f)
    });
const REPAIRED: Guard =
    when("it covers exactly the open blockers; the move is not base-only", |f| {
        f.covers_blockers && !f.base_only
    });
const KEPT: Guard = when(
    "base-only; on_rebase: keep, its parent has landed, or the gate made it or asked for it; the same security decision",
    |f| f.base_only && f.keeps_review,
);

#[rustfmt::skip]
pub(super) const TABLE: &[Row] = {
    use Trigger as T;
    &[
        row(&[], &[T::Opened], ALWAYS, To::State(Review)),
        row(&[Review], &[T::PermitIssued, T::PermitStarted], ALWAYS, To::State(Review)),
        row(&[Review], &[T::SecurityDecided], ALWAYS, To::Settle),
        row(&[Review], &[T::GateSkipped], ALWAYS, To::Settle),
        row(OPEN, &[T::PermitCompleted, T::PermitCancelled, T::Linked], ALWAYS, To::Unchanged),
        row(OPEN, &[T::IntentRecorded, T::Submitted, T::Held], ALWAYS, To::Unchanged),
        row(OPEN, &[T::GateRecorded], ALWAYS, To::Settle),
        row(&[Review], &[T::RoundCutShort], BLOCKED, To::Settle),
        row(OPEN, &[T::TestRan], ALWAYS, To::Unchanged),
        row(&[Review], &[T::TestsFailed], ALWAYS, To::Settle),
        row(OPEN, &[T::TestRetired], ALWAYS, To::Settle),
        row(&[Repair, Redesign], &[T::ReviewAsked], ALWAYS, To::Settle),
        row(&[Review], &[T::Moved], UNBLOCKED, To::NewRound),
        row(&[Repair], &[T::RepairRecorded], REPAIRED, To::NewRound),
        row(&[Review, Repair, GatesClear], &[T::AttemptStarted], ALWAYS, To::Unchanged),
        row(OPEN, &[T::AttemptEnded, T::UsageRecorded], ALWAYS, To::Unchanged),
        row(OPEN, &[T::TestsEdited, T::CiFailed], ALWAYS, To::Unchanged),
        row(&[Review], &[T::VerificationRecorded], ALWAYS, To::Unchanged),
        row(&[Repair], &[T::Moved], REBASED_ONLY_TOOLS, To::NewRound),
        row(&[Repair], &[T::PolicyChanged], ONLY_TOOLS, To::NewRound),
        row(&[Redesign], &[T::DesignPermitIssued, T::DesignPermitStarted], ALWAYS, To::State(Redesign)),
        row(&[Redesign], &[T::DesignRecorded], ALWAYS, To::Settle),
        row(&[Repair, Redesign, EscalateHuman], &[T::Moved], ALWAYS, To::Unchanged),
        row(&[EscalateHuman], &[T::Resumed], ALWAYS, To::Settle),
        row(&[Review, GatesClear], &[T::RebindAsked], UNBLOCKED, To::NewRound),
        row(&[GatesClear], &[T::Moved], KEPT, To::Unchanged),
        row(&[GatesClear], &[T::Moved], ALWAYS, To::NewRound),
        row(&[GatesClear], &[T::VerificationRecorded, T::GreenRecorded, T::GreenCleared, T::MergeStarted], ALWAYS, To::State(GatesClear)),
        row(&[GatesClear], &[T::ConflictsResolved], ALWAYS, To::State(GatesClear)),
        row(OPEN, &[T::BlockerDismissed, T::PolicyChanged, T::Imported], ALWAYS, To::Settle),
        row(OPEN, &[T::Escalated], ALWAYS, To::State(EscalateHuman)),
        row(OPEN, &[T::Merged], ALWAYS, To::State(Merged)),
        row(OPEN, &[T::Closed], ALWAYS, To::State(Closed)),
    ]
};

#[rustfmt::skip]
pub(super) const SETTLE: &[(Guard, To)] = &[
    (when("escalated by hand or by the design cap, and not resumed since", |f| f.escalated),
        To::State(EscalateHuman)),
    (when("a required gate has not recorded, unless the round was cut short by a current blocker",
        |f| f.gate_missing && !(f.cut_short && f.current_blocker)),
        To::State(Review)),
    (when("no blocker is open", |f| !f.blocker_open),
        To::State(GatesClear)),
    (when("no open blocker is current", |f| !f.current_blocker),
        To::NewRound),
    (when("a reviewer's current blocker is open and no cycle is left",
        |f| f.current_reviewer_blocker && !f.cycle_left),
        To::State(EscalateHuman)),
    (when("a reviewer's current blocker survived a repair and has had no design PASS since",
        |f| f.survivor_without_design),
        To::State(Redesign)),
    (when("otherwise", |_| true),
        To::State(Repair)),
];
