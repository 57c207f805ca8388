//! All that the table reads besides the ledger, and what the command asks for.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Job, RecordedStop, Streak};
use crate::ci::Ci;
use crate::green::Obstacle;
use crate::id::{ChangeId, CommitId, GateName};
use crate::ledger::{Hint, NoNewRound, StepFailure, Unfinished};
use crate::policy::Unmet;

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub now: Timestamp,
    /// With this, little else is known.
    pub unread: Option<Unread>,
    pub head: Option<CommitId>,
    /// Someone else has pushed to it since this run first read it.
    pub moved_meanwhile: bool,
    /// See [`crate::ledger::Ledger::unfinished`].
    pub unfinished: Option<Unfinished>,
    pub no_new_round: Option<NoNewRound>,

    /// What keeps it from being green.
    pub obstacles: Vec<Obstacle>,
    pub conflicts: Vec<String>,
    /// The changes that this run has landed, and that it conflicts with.
    pub conflicts_with: Vec<ChangeId>,
    pub failure: Option<TestFailure>,
    /// It is green, under a fresh marker.
    pub is_marked: bool,
    /// The open change whose branch is this one's base.
    pub open_base: Option<ChangeId>,
    /// How to take out a secret that its commits hold: why, and how.
    pub rewrite: Option<(String, Hint)>,

    /// `None` if the forge was not asked.
    pub ci: Option<Ci>,
    pub forge: Option<ForgeObstacle>,
    /// Its base has been changed since its head was pushed, so no check on that head counts.
    pub has_new_base: bool,
    /// It could not land with a merge commit in it. Only known where one would be needed.
    pub only_rebases: bool,
    /// The gate's section of its body is not what would be written now.
    pub has_old_body: bool,
    /// The forge had it in its merge queue earlier in this run.
    pub was_queued: bool,
    /// The command that pushes the head.
    pub push: String,
    /// What the last run on this head found, for a view that asks no forge.
    pub last_stop: Option<RecordedStop>,

    /// What the policy asks of its merge, and the command has not given.
    pub unmet: Option<Unmet>,
    pub edits_policy: bool,
    pub has_implementer: bool,
    pub has_design_reviewer: bool,
    pub has_tests: bool,
    pub publishes_status: bool,

    /// The jobs that this run has finished for this head, round and policy.
    pub done: BTreeSet<Job>,
    pub fault: Option<Streak>,
    /// The gates whose review someone else must hand in.
    pub outside: Vec<GateName>,
    /// The user has given a plan that has not failed.
    pub has_plan: bool,
    /// How many attempts the ledger had when this run began.
    pub earlier_attempts: usize,
    /// How often the base has moved under its tests.
    pub bases: usize,
    /// The run that is landing changes, where this one's time to wait for it is up.
    pub no_turn: Option<String>,
}

/// Why the live change could not be compared with its ledger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unread {
    /// This run has it.
    OtherRun(String),
    /// The base contains it, though the ledger has recorded no merge.
    OnTheBase,
    BranchGone,
    /// The forge has a head that this clone has not fetched.
    NotFetched,
    /// For this reason.
    Refused(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestFailure {
    pub name: String,
    pub how: Option<StepFailure>,
    pub seen: Seen,
    pub base_fails: bool,
    /// It passes without this change, which has just landed.
    pub only_with: Option<ChangeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seen {
    /// By another run, or on another tree.
    Earlier,
    Once,
    /// One of those times with no other test running.
    Twice,
}

/// Why the forge does not merge a pull request now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ForgeObstacle {
    /// It has yet to work out whether its rules are met.
    Unknown,
    /// It wants the branch up to date first.
    Behind,
    /// A review is owed, by these people if anyone has been asked.
    Approval(Vec<String>),
    /// Those that it requires, and that have not passed.
    Checks(Ci),
    /// It finds a conflict where git finds none.
    Conflict,
    /// By a rule that it does not name. With what that may be.
    Blocked(String),
    /// CI has not run since the base was changed.
    NewBase,
    /// It has refused, in these words.
    Rules(String),
    /// It has been asked to update the branch, and does not show that yet.
    Updating,
    /// It may be carrying out a merge.
    Merging,
    Queued,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Goal {
    pub stop_at: StopAt,
    pub takes: Takes,
    /// Reviewers and tests may run.
    pub runs: bool,
    pub repair: bool,
    /// As `land` does: tests run for a batch, and only once nothing else is in the way.
    pub batches: bool,
    pub opens_pull: bool,
    /// A person has named the change.
    pub is_named: bool,
    /// The end of `--wait`.
    pub deadline: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StopAt {
    Clear,
    #[default]
    Green,
    Merged,
}

/// Which changes a command works on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Takes {
    #[default]
    Named,
    /// `--all`: every open one, unless it looks unfinished.
    All,
    /// `--watch`.
    Submitted,
}

impl Goal {
    /// Whether the run takes up the changes that are gated or submitted while it runs.
    pub fn takes_more(&self) -> bool {
        self.takes != Takes::Named && self.runs && self.deadline.is_some()
    }

    /// For `list` and `status`: what `land --all` would find, if it ran nothing.
    pub fn view() -> Self {
        Self { stop_at: StopAt::Merged, batches: true, ..Self::default() }
    }

    pub fn allows(&self, job: Job) -> bool {
        self.runs || (job == Job::Land && !self.batches)
    }

    /// Whether a failed test is run again, alone, before anything follows from it.
    pub fn confirms_failures(&self) -> bool {
        self.repair || self.batches
    }
}
