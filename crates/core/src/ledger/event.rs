//! What a ledger stores. An event holds what was decided as well as what was asked, so replay
//! needs neither git, the clock nor today's policy. These types are the file format.

use crate::{is_unset, text};
use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::exchange::{Clearance, Import};
use super::reviewer_tests::{FindingProof, ProvenTest, TestRun};
use super::{
    Cause, Dismissal, EditedTest, Ending, Kind, Problem, Rules, Runner, Scope, Target, Verification,
};
use crate::conflicts::Resolution;
use crate::formats::{Finding, RepairedFinding, ReviewResult, Verdict};
use crate::green::GreenMarker;
use crate::id::{BranchName, ChangeId, CommitId, Digest, GateName, LedgerId, RunId, Token};
use crate::key::Key;
use crate::machine::State;
use crate::policy::{MergeMethod, SecurityDecision};

/// When a write was made, and by whom.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub time: Timestamp,
    pub actor: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    pub event: Event,
    /// The state that the table gave.
    pub to: State,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Event {
    Opened {
        id: LedgerId,
        identity: Identity,
        rules: Rules,
    },
    /// A pull request adopted the ledger, or its branch or base became known or changed.
    Linked {
        identity: Identity,
    },
    /// `voided` gates have a new definition, and must review again.
    PolicyChanged {
        rules: Rules,
        voided: Vec<GateName>,
    },
    /// `lapsed` counts the ledger's dismissals from zero.
    #[serde(rename = "generation-started")]
    RoundStarted {
        number: u32,
        target: Target,
        cause: Cause,
        lapsed: Vec<usize>,
    },
    SecurityDecided {
        decision: SecurityDecision,
    },
    IntentRecorded {
        intent: String,
    },
    Submitted {
        head: CommitId,
        #[serde(default, skip_serializing_if = "is_unset")]
        first: bool,
        /// Where the local branch was, if that is another commit.
        #[serde(default, skip_serializing_if = "is_unset")]
        local_tip: Option<CommitId>,
    },
    /// The gate has built this commit on a submitted one.
    SubmissionExtended {
        head: CommitId,
    },
    Held {
        hold: super::Hold,
    },
    GateSkipped {
        skip: Skip,
    },
    PermitIssued {
        token: Token,
        gate: GateName,
        subject: Option<Key>,
    },
    PermitStarted {
        token: Token,
        run: RunId,
        runner: Runner,
    },
    PermitCompleted {
        token: Token,
        receipt: Digest,
        result: Arc<ReviewResult>,
        usage: Usage,
    },
    PermitCancelled {
        token: Token,
        reason: String,
        #[serde(default, skip_serializing_if = "is_unset")]
        invalid_fail: Option<super::InvalidAnswer>,
    },
    GateRecorded {
        token: Token,
        record: Record,
    },
    RoundCutShort,
    TestRan {
        run: TestRun,
    },
    /// The proven tests of these claims fail on the round's head.
    TestsFailed {
        claims: BTreeSet<(Key, GateName)>,
        ends_round: bool,
    },
    /// The base has gained the path of the test with this digest.
    TestRetired {
        test: Digest,
    },
    /// From an earlier ledger of the same work, in this clone.
    TestsInherited {
        tests: Vec<ProvenTest>,
    },
    /// For a round that failing tests had ended.
    ReviewAsked,
    Moved {
        target: Target,
        base_only: bool,
    },
    RepairRecorded {
        repair: RepairRecord,
    },
    AttemptStarted {
        run: RunId,
        problem: Problem,
    },
    AttemptEnded {
        run: RunId,
        ending: Ending,
        usage: Usage,
        #[serde(default, skip_serializing_if = "is_unset")]
        tree: Option<crate::id::TreeId>,
    },
    TestsEdited {
        edit: super::AuthorsEdit,
    },
    /// The forge showed a failed check on the round's head.
    CiFailed,
    /// An agent's run that gave neither a verdict nor a repair.
    UsageRecorded {
        task: String,
        usage: Usage,
        /// The planner gave no plan.
        #[serde(default, skip_serializing_if = "is_unset")]
        failed: bool,
    },
    DesignRecorded {
        design: Design,
    },
    RebindAsked {
        reason: String,
    },
    VerificationRecorded {
        verification: Verification,
    },
    GreenRecorded {
        marker: GreenMarker,
    },
    GreenCleared,
    ConflictsResolved {
        merge: OwnMerge,
    },
    MergeStarted {
        attempt: MergeAttempt,
    },
    BlockerDismissed {
        dismissal: Dismissal,
    },
    Imported {
        import: Import,
    },
    ClearanceImported {
        clearance: Clearance,
        signer: String,
    },
    Escalated {
        escalation: Escalation,
    },
    Resumed {
        reason: String,
        granted: u32,
    },
    Merged {
        merge: Merge,
    },
    Closed {
        reason: String,
        /// Its branch name went to other work. No person closed it, so it counts again if its work comes back.
        #[serde(default, skip_serializing_if = "is_unset")]
        replaced: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub change: ChangeId,
    /// Unknown for a pull request until a forge has been asked.
    pub branch: Option<BranchName>,
    pub base: BranchName,
    pub url: Option<String>,
    /// A fork's branch has nothing to do with our branch of that name.
    pub fork: bool,
    /// The change that this one is stacked on.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub parent: Option<ChangeId>,
}

impl Identity {
    /// The branch of this repository that the change is on.
    pub fn own_branch(&self) -> Option<&BranchName> {
        self.branch.as_ref().filter(|_| !self.fork)
    }
}

/// A gate that one round does without.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Skip {
    pub gate: GateName,
    /// `None` for a path rule.
    pub by: Option<String>,
    pub reason: String,
}

impl Skip {
    /// For a commit's message.
    pub fn line(&self) -> String {
        let (by, reason) = (self.by.as_deref().unwrap_or_default(), text::clip(&self.reason, 200));
        text::line(&format!("{}, by {by}: {reason}", self.gate))
    }
}

/// Who did a piece of work, and what it cost, as far as is known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub by: Option<String>,
    pub duration_ms: Option<u64>,
    pub cost_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub input_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub output_tokens: Option<u64>,
    /// The result was handed in from outside, for a gate whose policy names a program.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub typed_in: bool,
}

/// One gate's verdict in one round. The findings' text is in the permit's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    pub round: u32,
    pub gate: GateName,
    pub kind: Kind,
    pub scope_mode: Scope,
    pub claimed_verdict: Verdict,
    pub effective_verdict: Verdict,
    pub accepted_blocking: Vec<Key>,
    pub demoted_to_advisory: Vec<Key>,
    pub resolved_this_round: Vec<Key>,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub proofs: Vec<FindingProof>,
    /// The blockers whose proven tests have not passed, and which no result can close.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub held_by_tests: Vec<Key>,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RepairRecord {
    /// The round that it answers.
    pub round: u32,
    pub head: CommitId,
    pub blockers: Vec<Key>,
    /// `None` if the repair was inferred from the commits.
    pub report: Option<Vec<RepairedFinding>>,
    pub spent_cycle: bool,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Design {
    pub round: u32,
    pub key: Key,
    pub verdict: Verdict,
    /// `None` if the verdict is only the caller's word.
    pub token: Option<Token>,
    pub plan: Option<String>,
    pub findings: Vec<Finding>,
    pub usage: Usage,
    /// A person passed it in place of the design reviewer that the policy names.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub by_person: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Escalation {
    pub reason: String,
    /// The same in every ledger that it travels to.
    pub origin: Digest,
    pub imported: bool,
    /// The edits of tests that resuming it accepts.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub tests: Vec<EditedTest>,
    /// Those edits, for the person who decides.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub diff: String,
}

impl Escalation {
    pub(super) fn new(reason: &str, origin: Digest) -> Self {
        let (tests, diff) = Default::default();
        Self { reason: reason.to_owned(), origin, imported: false, tests, diff }
    }
}

/// A commit in which the gate has merged the reviewed change with its base, and resolved conflicts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OwnMerge {
    /// The one that lands, or with a forge, the one that is pushed to the branch.
    pub commit: CommitId,
    /// The base's commit that it was made on.
    pub base_tip: CommitId,
    pub resolutions: Vec<Resolution>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MergeAttempt {
    pub marker: GreenMarker,
    pub method: MergeMethod,
    /// Known beforehand only where the gate writes the commit itself.
    pub commit: Option<CommitId>,
    /// What the operator gave for the approvals and evidence that the policy asks for.
    pub attested: Vec<String>,
    /// Its place among the changes that were tested together, if there were several.
    #[serde(default, skip_serializing_if = "crate::is_unset")]
    pub batch: Option<InBatch>,
    /// No verification, CI check or test command had looked at it.
    #[serde(default, skip_serializing_if = "crate::is_unset")]
    pub untested: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum InBatch {
    /// The tree right after its merge was not tested.
    Earlier,
    Last,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Merge {
    pub head: CommitId,
    pub commit: Option<CommitId>,
    pub by_gate: bool,
    /// Whether a green marker covered that head.
    pub covered: bool,
    /// The implementer repaired it, and that head has nothing of those repairs.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub without_repairs: bool,
}
