//! What comes next for a change: the first row of a constant table that holds.
//!
//! The scheduler does what [`next`] says, and every view prints it through [`Conclusion::of`].

mod conclusion;
mod facts;
mod fault;
mod stop;
mod table;

use jiff::Timestamp;

pub use self::conclusion::{Conclusion, Outcome, Standing};
pub use self::facts::{Facts, ForgeObstacle, Goal, Seen, StopAt, Takes, TestFailure, Unread};
pub use self::fault::{Fault, Streak, pause};
pub use self::stop::RecordedStop;
pub use self::table::{Rule, rules};
use crate::ci::Ci;
use crate::green::{HeadStatus, Obstacle};
use crate::id::{ChangeId, GateName};
use crate::ledger::{Hint, Ledger, Unfinished};
use crate::people::ChangeRequest;
use crate::policy::Unmet;
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    Do(Job),
    Wait(Until),
    NeedsPerson(Why),
    Stopped(Why),
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Job {
    /// All of a round that needs no model, and what an earlier run left unfinished.
    Tools,
    Review,
    Plan,
    Repair(Repair),
    Verify,
    Push,
    OpenPull,
    /// The gate adds a merge of the base, so that the forge's merge gives the right tree.
    MergeBase,
    /// The forge brings the branch up to date, as its rules ask.
    UpdateBranch,
    /// Gives the pull request a new head, since a change of its base starts no CI.
    StartCi,
    /// Writes the gate's section of the pull request's body.
    EditBody,
    /// Tests the change, with others that are ready, and merges it.
    Land,
}

/// What the implementer is to repair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repair {
    Blockers,
    Conflict,
    Verification,
    Ci,
    ChangesRequested,
}

/// Each is a question about the world, so it does not matter who brings it about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Until {
    Submitted(Unfinished),
    Ci(Ci),
    Forge(ForgeObstacle),
    Landed(ChangeId),
    /// The change contains commits of this one, which is held, blocked or escalated.
    Settled(ChangeId),
    /// The base fails this verification too.
    BasePasses(String),
    /// The base has moved during each of several test runs.
    BaseRests,
    /// This run has the change.
    OtherRun(String),
    /// This run is landing changes.
    Turn(String),
    /// The head is pushed, and its pull request is open and no draft.
    OpenForMerging(HeadStatus),
    OutsideReview(Vec<GateName>),
    /// Then the task that had this fault is tried again.
    Time(Timestamp, Fault),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Why {
    Closed,
    Unread(Unread),
    Fault(Fault),
    /// Only a rewrite of its history helps: why, and how.
    Rewrite(String, Hint),
    Escalated,
    MovedMeanwhile,
    Redesign,
    Blockers,
    Conflict,
    TestFailed(TestFailure),
    CiFailed(Vec<String>),
    ChangesRequested(ChangeRequest),
    /// It keeps the change from being green, and this command cannot remove it.
    Obstacle(Obstacle),
    Unmet(Unmet),
    EditsPolicy,
    NoMarker,
    LeftQueue,
}

impl Job {
    /// What a run is doing while it does this job.
    pub fn describe(self, ledger: &Ledger) -> String {
        match self {
            Self::Tools => "the tools",
            Self::Review => return text::list(ledger.missing_gates()),
            Self::Plan => "a design review",
            Self::Repair(Repair::Blockers) => "a repair of its blockers",
            Self::Repair(Repair::Conflict) => "a repair of its conflict",
            Self::Repair(Repair::Verification) => "a repair of its failed test",
            Self::Repair(Repair::Ci) => "a repair of red CI",
            Self::Repair(Repair::ChangesRequested) => "the requested changes",
            Self::Verify => "the tests",
            Self::Push | Self::OpenPull => "a push",
            Self::MergeBase => "a merge of the base",
            Self::UpdateBranch | Self::StartCi => "an update of its branch",
            Self::EditBody => "an edit of its description",
            Self::Land => "the tests and the merge",
        }
        .to_owned()
    }
}

/// `ledger` is as a run would leave it on seeing the live head.
pub fn next(ledger: &Ledger, facts: &Facts, goal: &Goal) -> Next {
    table::first_that_holds(ledger, facts, goal)
}
