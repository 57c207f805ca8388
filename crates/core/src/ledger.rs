//! What is known about one change: the replay of its events.
//!
//! A [`Ledger`] only answers questions. [`PendingEvents`] decides requests, through the table.

mod answers;
mod attempts;
mod calls;
mod correction;
mod dismissal;
mod edited_tests;
mod event;
mod exchange;
mod fallback;
mod keys;
pub mod metrics;
mod pending;
mod permit;
mod plan;
mod related;
mod remarks;
mod replay;
mod reviewer_tests;
mod round;
mod rules;
mod submission;
#[cfg(test)]
mod tests;
mod verification;
mod withheld;

use std::collections::{BTreeMap, BTreeSet};

pub use attempts::{Ending, Problem, RepairAttempt, RepairAttempts, Used, Work};
pub use calls::Call;
pub use correction::InvalidAnswer;
pub use dismissal::{Dismissal, DismissedFinding};
pub use edited_tests::{AuthorsEdit, EditedTest};
pub use event::{
    Design, Entry, Escalation, Event, Identity, InBatch, Merge, MergeAttempt, OwnMerge, Record,
    RepairRecord, Skip, Stamp, Usage,
};
pub use exchange::{Clearance, SharedState};
pub use fallback::{Reach, next_reviewer};
pub use keys::{Advisory, Blocker, Claim, KeyHistory};
pub use pending::{Completed, Issued, Move, MoveOutcome, Moved, NoNewRound, PendingEvents};
pub use permit::{Permit, Runner, Stage};
pub use plan::{Hint, Plan, SecurityStatus, WithPlan};
pub use related::{Dependency, Overlap};
pub use remarks::Marks;
pub use reviewer_tests::{FindingProof, ProvenTest, TestHistory, TestOutcome, TestRun};
pub use round::{Cause, LandingDiff, Round, Scope, Target};
pub use rules::{Gate, Kind, Rules};
pub use submission::{Hold, Submission, Unfinished};
pub use verification::{StepFailure, Verification};
pub use withheld::{Pushed, Shared};

use crate::green::GreenMarker;
use crate::id::{BranchName, ChangeId, CommitId, Digest, GateName, LedgerId, Token, TreeId};
use crate::key::Key;
use crate::machine::{GuardFacts, State};
use crate::policy::Policy;

/// Only replay makes one, and only a shared reference to one is ever trusted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ledger {
    pub id: LedgerId,
    pub identity: Identity,
    pub state: State,
    /// The part of the policy that was in force at the last write.
    pub rules: Rules,
    pub round: Round,
    pub keys: BTreeMap<Key, KeyHistory>,
    /// All that were ever made; some may have lapsed.
    pub dismissals: Vec<Dismissal>,
    pub permits: BTreeMap<Token, Permit>,
    /// Every verdict of every round, oldest first.
    pub records: Vec<Record>,
    pub repairs: Vec<RepairRecord>,
    pub designs: Vec<Design>,
    /// What the change does, as the latest review to say so put it.
    pub summary: Option<String>,
    /// What the change is for, as the user put it.
    pub intent: Option<String>,
    /// A hold withdraws it.
    pub submission: Option<Submission>,
    pub hold: Option<Hold>,
    pub spent_cycles: u32,
    pub attempts: RepairAttempts,
    /// Those made in this ledger, oldest first.
    pub calls: Vec<Call>,
    /// Those made in this ledger, oldest first.
    pub authors_edits: Vec<AuthorsEdit>,
    /// Not yet resumed.
    pub escalations: Vec<Escalation>,
    /// What people decided, oldest first.
    pub decisions: Vec<(Stamp, Event)>,
    pub marker: Option<GreenMarker>,
    /// Each with the round in which it was made, oldest first.
    own_merges: Vec<(u32, OwnMerge)>,
    /// The conflict resolutions that have landed, or have reached the branch.
    resolutions: Vec<crate::conflicts::Resolution>,
    /// The newest merge that was started.
    pub merge_attempt: Option<MergeAttempt>,
    pub merge: Option<Merge>,
    /// Whether the gates were clear for the head that was merged.
    pub merged_clear: bool,
    /// It was closed because its branch name went to other work.
    pub replaced: bool,
    pub opened: jiff::Timestamp,
    pub updated: jiff::Timestamp,
    tests: reviewer_tests::Tests,
    later_heads: related::LaterHeads,
    /// Each version of the change that it has been told of, oldest first.
    versions: Vec<Target>,
    granted_cycles: u32,
    design_failures: u32,
    repair_pending_review: bool,
    /// The keys that have had an open claim in this round. With `standing`, it keeps
    /// the cost of an event from growing with the ledger's past.
    live: BTreeSet<Key>,
    /// Where in `dismissals` those that have not lapsed are.
    standing: BTreeMap<Key, Vec<usize>>,
    /// Each gate's, by key and lower-cased title.
    advisories: BTreeMap<GateName, BTreeMap<(Key, String), keys::Advised>>,
    /// Each gate's newest FAIL that was no valid result.
    invalid_fails: BTreeMap<GateName, correction::OwedCorrection>,
    /// What each gate last reviewed.
    reviewed: BTreeMap<GateName, std::sync::Arc<crate::footprint::Footprint>>,
    /// What each reviewer last reviewed, by its gate and its name.
    last_seen: BTreeMap<(GateName, String), Target>,
    verifications: BTreeMap<(TreeId, Digest), Verification>,
    /// The origins of all blockers, escalations and rounds seen, so that none is imported twice.
    seen: BTreeSet<Digest>,
    resumed: BTreeSet<Digest>,
}

impl Ledger {
    pub fn change(&self) -> &ChangeId {
        &self.identity.change
    }

    /// The head of this round; `None` until the first permit or security decision.
    pub fn head(&self) -> Option<&CommitId> {
        self.round.target.as_ref().map(|target| &target.head)
    }

    /// The newest head that the ledger has been told of, reviewed or not.
    pub fn newest(&self) -> Option<&Target> {
        self.round.moved_to.as_ref().or(self.round.target.as_ref())
    }

    /// The gate's merges of what this round has passed. The review stands for each of them.
    pub fn own_merges(&self) -> impl Iterator<Item = &OwnMerge> {
        self.own_merges.iter().filter(|it| it.0 == self.round.number).map(|it| &it.1)
    }

    /// The policy's gates, less those that are skipped and a waived `security-review`.
    pub fn required_gates(&self) -> impl Iterator<Item = &GateName> {
        let gates = self.rules.gates.keys().filter(|gate| self.skip_of(gate).is_none());
        gates.filter(|gate| !gate.is_security() || !self.security_is_waived())
    }

    /// A skip stops counting if its gate gives a verdict after all, or gains a blocker.
    pub fn skip_of(&self, gate: &GateName) -> Option<&Skip> {
        let stands =
            |_: &_| !self.round.verdicts.contains_key(gate) && !self.has_open_blocker(gate);
        self.round.skips.get(gate).filter(stands)
    }

    pub fn skips(&self) -> impl Iterator<Item = &Skip> {
        self.rules.gates.keys().filter_map(|gate| self.skip_of(gate))
    }

    pub fn skips_by_people(&self) -> impl Iterator<Item = &Skip> {
        self.skips().filter(|skip| skip.by.is_some())
    }

    /// Whether a path rule has skipped a gate that it would not skip for these paths. The base may
    /// have moved a file since.
    pub fn has_stale_skip(&self, policy: &Policy, paths: &[String]) -> bool {
        self.skips().any(|skip| skip.by.is_none() && !policy.skips(skip.gate.as_str(), paths))
    }

    fn has_open_blocker(&self, gate: &GateName) -> bool {
        self.blockers().any(|blocker| blocker.gate == gate)
    }

    pub fn missing_gates(&self) -> impl Iterator<Item = &GateName> {
        self.required_gates().filter(|gate| !self.round.verdicts.contains_key(*gate))
    }

    /// A run starts its own permits at once, so one that is only issued is with someone else.
    pub fn awaited_from_outside(&self) -> impl Iterator<Item = &GateName> {
        self.unspent_permits().filter(|it| it.stage == Stage::Issued).map(|it| &it.gate)
    }

    fn security_is_waived(&self) -> bool {
        self.round.security.is_some()
            && !self.round.security_is_required
            && !self.blockers().any(|blocker| blocker.gate.is_security())
    }

    /// The cap on repairs, with what people have granted.
    pub fn max_cycles(&self) -> u32 {
        self.policy_cycles().max(self.spent_cycles)
    }

    fn policy_cycles(&self) -> u32 {
        self.rules.max_repair_cycles.saturating_add(self.granted_cycles)
    }

    pub fn cycles_left(&self) -> u32 {
        self.max_cycles() - self.spent_cycles
    }

    pub fn design_cap_reached(&self) -> bool {
        self.design_failures >= self.rules.max_design_rounds.max(1)
    }

    /// What this reviewer last gave a verdict on, under the gate's present definition.
    pub fn last_seen(&self, gate: &GateName, reviewer: &str) -> Option<&Target> {
        self.last_seen.get(&(gate.clone(), reviewer.to_owned()))
    }

    /// The newest run of this command on this tree.
    pub fn verification(&self, tree: &TreeId, command: &Digest) -> Option<&Verification> {
        self.verifications.get(&(tree.clone(), command.clone()))
    }

    /// Whether the gates are clear for this head on this base, as far as the ledger has been told.
    pub fn holds_clear(&self, head: &CommitId, base: &BranchName) -> bool {
        let reviewed = self.round.target.iter().chain(&self.round.kept);
        self.state == State::GatesClear
            && reviewed.into_iter().any(|target| target.head == *head && target.base == *base)
    }

    /// Whether this round began, or a person decided here, after a time that is given in whole seconds.
    /// The age of another clone's clearance is unknown, so that is never later.
    pub fn has_passed_since(&self, time: Option<jiff::Timestamp>) -> bool {
        let decided = self.decisions.iter().map(|(stamp, _)| stamp.time);
        let mut times = decided.chain([self.round.started]);
        self.state == State::GatesClear
            && self.round.clearances.is_empty()
            && time.is_some_and(|time| times.any(|it| it.as_second() > time.as_second()))
    }

    fn facts(&self) -> GuardFacts {
        let any = |holds: fn(&Blocker<'_>) -> bool| self.blockers().any(|blocker| holds(&blocker));
        GuardFacts {
            escalated: !self.escalations.is_empty() || self.design_cap_reached(),
            gate_missing: self.missing_gates().next().is_some(),
            cut_short: self.round.cut_short,
            blocker_open: any(|_| true),
            current_blocker: any(|blocker| blocker.current),
            current_reviewer_blocker: any(|blocker| blocker.costs_a_cycle()),
            cycle_left: self.cycles_left() > 0,
            survivor_without_design: !self.redesign_required().is_empty(),
            ..GuardFacts::default()
        }
    }
}
