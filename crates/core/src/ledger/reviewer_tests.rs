//! The tests that have proven blockers, and what each run of a test has shown.
//!
//! A run is a fact about one test and one commit. The rules that use these facts are in
//! `pending/reviewer_tests.rs`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::answers::keeps_open;
use super::{Ledger, Permit};
use crate::formats::{Finding, Proof, ReviewResult, ReviewerTest};
use crate::id::{CommitId, Digest, GateName};
use crate::key::Key;

/// The most new tests that run in one round. Those that have proven a blocker always run.
pub const MOST_NEW_TESTS: usize = 10;

/// The gate's own copy of a test that has proven a blocker. It is kept after the blocker closes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProvenTest {
    pub gate: GateName,
    /// What it proves, with its proof and without the test itself.
    pub finding: Finding,
    pub reproduction: ReviewerTest,
    /// A replacement must fail on this head.
    pub raised_on: CommitId,
    pub history: TestHistory,
}

/// Whether a test has failed since it proved its blocker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TestHistory {
    New,
    /// It has ended a round, and no review has seen that failure.
    FailedUnreviewed,
    /// A review has seen it fail, and has not replaced it.
    Upheld,
}

impl ProvenTest {
    pub fn key(&self) -> &Key {
        &self.finding.key
    }

    /// What a screen calls its run on the tree that lands.
    pub fn name(&self) -> String {
        Self::name_for(self.key())
    }

    pub(super) fn name_for(key: &Key) -> String {
        format!("test of {key}")
    }

    pub fn is_for(&self, key: &Key, gate: &GateName) -> bool {
        self.key() == key && self.gate == *gate
    }

    /// A replacement changes the test, and nothing about what it proves.
    pub(super) fn may_have_replaced(&self, old: &Self) -> bool {
        (&self.gate, &self.finding, &self.raised_on) == (&old.gate, &old.finding, &old.raised_on)
    }

    pub(super) fn as_finding(&self) -> Finding {
        Finding { reproduction: Some(self.reproduction.clone()), ..self.finding.clone() }
    }

    /// The same in every ledger that it travels to.
    pub(super) fn origin(&self) -> Digest {
        Digest::of_json(&(self.key(), &self.gate, &self.reproduction))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TestRun {
    /// The digest of the test.
    pub test: Digest,
    pub commit: CommitId,
    pub outcome: TestOutcome,
    /// The last lines that it printed. For `not-run`, the reason comes first.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TestOutcome {
    /// It passed every time, and a broken file in its place failed.
    Passed,
    /// It failed every time.
    Failed,
    NotRun,
}

/// As in "it fails".
impl std::fmt::Display for TestOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Passed => "passes",
            Self::Failed => "fails",
            Self::NotRun => "gives no result",
        })
    }
}

/// What a verdict decided about one reviewer's test in its result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FindingProof {
    /// Counts the result's findings from zero.
    pub finding: usize,
    #[serde(rename = "component")]
    pub key: Key,
    pub proof: Proof,
    /// The finding was blocking, and became an advisory because its test passes.
    pub demoted: bool,
    /// The digests of the tests whose place it takes.
    pub replaces: Vec<Digest>,
}

/// What a ledger knows about tests.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Tests {
    pub proven: Vec<ProvenTest>,
    /// By test and commit, under the policy's present command.
    pub runs: BTreeMap<(Digest, CommitId), TestRun>,
}

/// What tests have done in one round.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct RoundTests {
    /// The new tests that have run.
    pub tried: BTreeSet<Digest>,
    /// The claims whose tests have ended the round before any review, until a review is asked for.
    pub failing: BTreeSet<(Key, GateName)>,
    /// Tests end a round at most once.
    pub have_ended_it: bool,
}

impl Ledger {
    /// The tests that must pass: the policy says how to run them and has their gates, and nobody
    /// has dismissed their blockers.
    pub fn proven_tests(&self) -> impl Iterator<Item = &ProvenTest> {
        self.tests.proven.iter().filter(|test| self.test_counts(test))
    }

    /// What its pass on the tree that lands is kept under, beside that tree.
    pub fn test_digest(&self, test: &ProvenTest) -> Digest {
        Digest::of_json(&(&self.rules.reproduce, &test.reproduction))
    }

    pub(super) fn test_counts(&self, test: &ProvenTest) -> bool {
        self.rules.reproduce.is_some()
            && self.rules.gates.contains_key(&test.gate)
            && !self.is_covered(&test.gate, &test.finding)
    }

    /// Every test that is known for this key: those that have proven it, or else those of its
    /// findings, whatever they showed.
    pub fn reviewer_tests_of(&self, key: &Key) -> Vec<&ReviewerTest> {
        let proven = self.tests.proven.iter().filter(|test| test.key() == key);
        let mut found: Vec<_> = proven.map(|test| &test.reproduction).collect();
        if found.is_empty() {
            let claims = self.keys.get(key).into_iter().flat_map(|it| it.claims.values());
            let advisories =
                self.advisories.values().flat_map(BTreeMap::values).map(|it| &it.finding);
            let findings = claims.flat_map(|claim| &claim.findings).chain(advisories);
            let on_key = findings.filter(|finding| finding.key == *key);
            found.extend(on_key.filter_map(|finding| finding.reproduction.as_ref()));
        }
        found.dedup();
        found
    }

    pub fn test_run(&self, test: &ReviewerTest, commit: &CommitId) -> Option<&TestRun> {
        self.tests.runs.get(&(test.digest(), commit.clone()))
    }

    /// Its run on this round's head, or else on the newest head of an earlier round.
    pub fn last_test_run(&self, test: &ReviewerTest) -> Option<&TestRun> {
        let mut earlier: Vec<_> = self.permits.values().collect();
        earlier.sort_by_key(|permit| std::cmp::Reverse(permit.round));
        let mut heads = self.head().into_iter().chain(earlier.into_iter().map(|it| &it.head));
        heads.find_map(|head| self.test_run(test, head))
    }

    pub(super) fn outcome(&self, test: &ReviewerTest, commit: &CommitId) -> Option<TestOutcome> {
        self.test_run(test, commit).map(|run| run.outcome)
    }

    pub(super) fn outcome_on_head(&self, test: &ReviewerTest) -> Option<TestOutcome> {
        self.outcome(test, self.head()?)
    }

    /// Whether it is known to pass on this round's head.
    pub fn passes_on_head(&self, test: &ProvenTest) -> bool {
        self.outcome_on_head(&test.reproduction) == Some(TestOutcome::Passed)
    }

    /// Whether a review of this round has written it. No other reviewer is shown such a test.
    pub fn is_from_this_round(&self, test: &ProvenTest) -> bool {
        self.round.tests.tried.contains(&test.reproduction.digest())
    }

    /// The proven tests to run on this round's head before any reviewer is paid.
    pub fn tests_owed_before_review(&self) -> Vec<ReviewerTest> {
        let tests = self.proven_tests().map(|test| &test.reproduction);
        let is_owed = |test: &&ReviewerTest| {
            matches!(self.outcome_on_head(test), None | Some(TestOutcome::NotRun))
        };
        tests.filter(is_owed).cloned().collect()
    }

    /// The next run that a completed permit needs before it is recorded. Those on the head come
    /// first, so that a worktree is set up once for each commit.
    ///
    /// Only the result's own tests and the proven ones are named, never that of an imported claim.
    pub fn next_test_run(&self, permit: &Permit) -> Option<(ReviewerTest, CommitId)> {
        let target = self.round.target.as_ref()?;
        self.rules.reproduce.as_ref().filter(|_| permit.subject.is_none())?;
        let result = permit.result()?;
        let offered: Vec<_> = (result.findings.iter())
            .filter(|finding| self.is_worth_running(&permit.gate, finding))
            .filter_map(|finding| Some((finding, finding.reproduction.as_ref()?)))
            .collect();
        let has_room = self.round.tests.tried.len() < MOST_NEW_TESTS;

        let proven = self.proven_tests().filter(|test| test.gate == permit.gate);
        let on_head = (proven.map(|test| &test.reproduction))
            .chain(offered.iter().map(|(_, test)| *test).filter(|_| has_room))
            .map(|test| (test, &target.head));
        let failing = (offered.iter().map(|(_, test)| *test))
            .filter(|test| self.outcome_on_head(test) == Some(TestOutcome::Failed));
        let on_merge_base = failing.map(|test| (test, &target.merge_base));
        let as_replacements = offered.iter().filter_map(|(finding, test)| {
            self.replaceable(result, finding).map(|old| (*test, &old.raised_on))
        });
        (on_head.chain(on_merge_base).chain(as_replacements))
            .find(|(test, commit)| self.test_run(test, commit).is_none())
            .map(|(test, commit)| (test.clone(), commit.clone()))
    }

    /// An advisory's test matters only as a replacement, and a dismissed finding's not at all.
    pub(super) fn is_worth_running(&self, gate: &GateName, finding: &Finding) -> bool {
        let key = &finding.key;
        let may_replace = || self.unmet_tests(key, gate).next().is_some();
        !self.is_covered(gate, finding) && (finding.blocks() || may_replace())
    }

    /// The claim's proven tests that are not known to pass on this round's head.
    pub(super) fn unmet_tests(
        &self,
        key: &Key,
        gate: &GateName,
    ) -> impl Iterator<Item = &ProvenTest> {
        self.proven_tests().filter(move |it| it.is_for(key, gate) && !self.passes_on_head(it))
    }

    /// The test that the finding's own replaces, if that fails where the blocker was raised.
    pub(super) fn replaceable(
        &self,
        result: &ReviewResult,
        finding: &Finding,
    ) -> Option<&ProvenTest> {
        let (key, gate, new) = (&finding.key, &result.gate, finding.reproduction.as_ref()?);
        let may_replace = match self.outcome_on_head(new)? {
            TestOutcome::Failed => true,
            // A weaker test must not close what the review itself says is still wrong.
            TestOutcome::Passed => !keeps_open(result, key),
            TestOutcome::NotRun => false,
        };
        if !may_replace
            || self.proven_tests().any(|it| it.is_for(key, gate) && it.reproduction == *new)
        {
            return None;
        }
        let on_key: Vec<_> = result.findings.iter().filter(|it| it.key == *key).collect();
        let unmet: Vec<_> = self.unmet_tests(key, gate).collect();
        let is_given_again = |old: &ProvenTest| {
            on_key.iter().any(|it| it.reproduction.as_ref() == Some(&old.reproduction))
        };
        // One key may hold several defects, and each must keep a test.
        let only = |is_meant: &dyn Fn(&ProvenTest) -> bool| {
            let mut meant = unmet.iter().filter(|old| is_meant(old));
            meant.next().filter(|_| meant.next().is_none()).copied()
        };
        only(&|old| old.finding.title.eq_ignore_ascii_case(&finding.title))
            .or_else(|| only(&|old| old.reproduction.path == new.path))
            .or_else(|| only(&|_| on_key.len() == 1))
            .filter(|old| !is_given_again(old))
    }

    /// Whether failing tests have ended this round before any review.
    pub fn is_ended_by_tests(&self) -> bool {
        self.blockers().any(|blocker| self.fails_unreviewed(blocker.key, blocker.gate))
    }

    pub(super) fn fails_unreviewed(&self, key: &Key, gate: &GateName) -> bool {
        let failing = &self.round.tests.failing;
        !failing.is_empty() && failing.contains(&(key.clone(), gate.clone()))
    }

    /// Whether a blocker that only its test has raised in this round may force a redesign. It may
    /// not until a review has had the chance to replace that test.
    pub(super) fn is_upheld(&self, key: &Key, gate: &GateName) -> bool {
        self.unmet_tests(key, gate).any(|test| test.history == TestHistory::Upheld)
    }
}
