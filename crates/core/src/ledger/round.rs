//! A round: every required gate's review of one exact head.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Ledger, Record};
use crate::footprint::Footprint;
use crate::formats::Finding;
use crate::id::{BranchName, CommitId, Digest, GateName, Token, TreeId};
use crate::key::Key;
use crate::policy::SecurityDecision;

/// What is reviewed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    pub head: CommitId,
    pub base: BranchName,
    pub merge_base: CommitId,
    pub footprint: Arc<Footprint>,
    /// The diff that is reviewed, where its lines are not those from `merge_base` to `head`.
    #[serde(default, skip_serializing_if = "crate::is_unset")]
    pub landing: Option<LandingDiff>,
    /// The base's tests that it deletes or skips.
    #[serde(default, skip_serializing_if = "crate::is_unset")]
    pub removed_tests: Vec<String>,
}

/// From the base's tip to the tree that would land.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LandingDiff {
    pub base_tip: CommitId,
    pub tree: TreeId,
}

impl Target {
    /// Whether both are one head on one base branch.
    pub fn is_same(&self, other: &Self) -> bool {
        self.head == other.head && self.base == other.base
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Round {
    pub number: u32,
    /// `None` only in round 1, before its first permit or security decision.
    pub target: Option<Target>,
    pub cause: Cause,
    pub started: Timestamp,
    pub verdicts: BTreeMap<GateName, Record>,
    pub security: Option<SecurityDecision>,
    pub(super) skips: BTreeMap<GateName, super::Skip>,
    pub cut_short: bool,
    /// The newest move that left the state unchanged. No gate has seen it.
    pub moved_to: Option<Target>,
    /// The claims that were open when it started, with the text that they had then.
    pub inherited: BTreeMap<(Key, GateName), Vec<Finding>>,
    /// The newest run of each verification, by name.
    pub verified: BTreeMap<String, super::Verification>,
    /// The newest move that the review was found to stand for, under today's policy.
    pub kept: Option<Target>,
    /// Once true it stays so for the round, whatever is decided later.
    pub(super) security_is_required: bool,
    pub(super) tests: super::reviewer_tests::RoundTests,
    /// The permits that are not spent.
    pub(super) permits: Vec<Token>,
    /// The claims that were imported after each permit was issued, so that its brief lacked them.
    pub(super) unbriefed: BTreeSet<(Token, Key)>,
    /// The clearances that have been taken for this head.
    pub(super) clearances: BTreeSet<Digest>,
}

impl Round {
    pub(super) fn new(
        number: u32,
        target: Option<Target>,
        cause: Cause,
        started: Timestamp,
    ) -> Self {
        Self {
            number,
            target,
            cause,
            started,
            verdicts: BTreeMap::new(),
            security: None,
            skips: BTreeMap::new(),
            cut_short: false,
            moved_to: None,
            inherited: BTreeMap::new(),
            verified: BTreeMap::new(),
            kept: None,
            security_is_required: false,
            tests: Default::default(),
            permits: Vec::new(),
            unbriefed: BTreeSet::new(),
            clearances: BTreeSet::new(),
        }
    }
}

/// Why a round started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    First,
    Repair,
    BaseOnlyMove,
    Move,
    /// The same head again: the policy changed, or a claim is left that no gate has looked at.
    Recheck,
    Import,
}

/// Ordered from the narrower to the wider.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    ScopeFrozen,
    FullAuthority,
}

impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&crate::text::wire_name(self))
    }
}

impl Ledger {
    /// The scope of this gate's next review.
    pub fn scope(&self, gate: &GateName) -> Scope {
        if self.reviewed.contains_key(gate) { Scope::ScopeFrozen } else { Scope::FullAuthority }
    }

    /// Whether frozen scope turns this blocking finding into an advisory. `files` are normalised
    /// paths that the head is known to have.
    pub(super) fn is_out_of_scope(
        &self,
        gate: &GateName,
        finding: &Finding,
        files: &BTreeSet<String>,
    ) -> bool {
        let (Some(reviewed), Some(target)) = (self.reviewed.get(gate), &self.round.target) else {
            return false;
        };
        let key = &finding.key;
        let always_blocks = finding.severity.is_serious()
            || finding.regression
            || gate.is_security()
            || self.rules.kind(gate) == Kind::Tool;
        let names_a_file =
            target.footprint.file_of(key).is_some() || key.paths().any(|it| files.contains(it));
        let is_in_new_work = || target.footprint.differences(reviewed).any(|it| key.may_name(it));
        // Only earlier rounds count, so that the order in which gates record changes nothing.
        let is_known = || {
            let mut earlier = self.keys.iter();
            earlier.any(|(old, it)| it.first_raised < self.round.number && old.may_equal(key))
        };
        !always_blocks && names_a_file && !is_in_new_work() && !is_known()
    }
}
