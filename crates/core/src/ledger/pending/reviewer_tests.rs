//! Decides what the runs of tests prove, and when a failing test ends a round.

use std::collections::BTreeSet;

use super::PendingEvents;
use crate::Result;
use crate::formats::{Finding, Proof, ReviewResult};
use crate::id::{Digest, GateName};
use crate::key::Key;
use crate::ledger::{
    Event, FindingProof, Kind, Permit, ProvenTest, TestHistory, TestOutcome, TestRun,
};
use crate::machine::{State, Trigger};

impl PendingEvents {
    pub fn record_test_run(&mut self, run: TestRun) -> Result<()> {
        self.check_policy()?;
        self.fire(Trigger::TestRan, Event::TestRan { run })
    }

    /// For a test whose path the base has gained. Its blocker becomes an ordinary one.
    pub fn retire_test(&mut self, test: Digest) -> Result<()> {
        self.fire(Trigger::TestRetired, Event::TestRetired { test })
    }

    /// Takes up the proven tests that fail on this round's head, before the reviewers run.
    ///
    /// Each keeps its blocker open, or opens it again. The round ends here, at no cost, unless a
    /// review is due: after the last repair, or to see a test that has ended a round before.
    pub fn take_failing_tests(&mut self) -> Result<()> {
        self.check_policy()?;
        let fails = |test: &&ProvenTest| {
            self.outcome_on_head(&test.reproduction) == Some(TestOutcome::Failed)
                && !self.round.verdicts.contains_key(&test.gate)
        };
        let failing: Vec<_> = self.proven_tests().filter(fails).collect();
        let has_review = (self.round.verdicts.keys())
            .chain(self.unspent_permits().map(|permit| &permit.gate))
            .any(|gate| self.rules.kind(gate) == Kind::Reviewer);
        let ends_round = !has_review
            && !self.round.tests.have_ended_it
            && self.cycles_left() > 0
            && failing.iter().all(|test| test.history != TestHistory::FailedUnreviewed);
        let is_news = |test: &&ProvenTest| ends_round || !self.is_open(test.key(), &test.gate);
        let claims: BTreeSet<_> = failing
            .into_iter()
            .filter(is_news)
            .map(|it| (it.key().clone(), it.gate.clone()))
            .collect();
        if claims.is_empty() || self.state != State::Review {
            return Ok(());
        }
        self.fire(Trigger::TestsFailed, Event::TestsFailed { claims, ends_round })
    }

    /// Has the reviewers look at a head whose round the tests ended, so that they can replace a
    /// test that asks too much.
    pub fn ask_for_review(&mut self) -> Result<()> {
        if !self.is_ended_by_tests() {
            return Err(self.wrong_state(Trigger::ReviewAsked));
        }
        self.fire(Trigger::ReviewAsked, Event::ReviewAsked)
    }

    /// Takes proven tests from another ledger in this clone, each once.
    pub(super) fn inherit_tests<'a>(
        &mut self,
        tests: impl IntoIterator<Item = &'a ProvenTest>,
    ) -> Result<()> {
        let new = tests.into_iter().filter(|test| !self.seen.contains(&test.origin()));
        let tests: Vec<_> = new.cloned().collect();
        if tests.is_empty() {
            return Ok(());
        }
        self.fire(Trigger::Imported, Event::TestsInherited { tests })
    }

    /// The proof of each reviewer's test in a completed permit's result. Without `may_demote`, a
    /// finding blocks even if its test passes.
    pub(super) fn judge_reviewer_tests(
        &self,
        permit: &Permit,
        may_demote: bool,
    ) -> Vec<FindingProof> {
        let (gate, Some(result)) = (&permit.gate, permit.result()) else { return Vec::new() };
        let judge = |(index, finding): (usize, &Finding)| {
            let test = finding.reproduction.as_ref()?;
            let key = &finding.key;
            let merge_base = &self.round.target.as_ref()?.merge_base;
            let proof = match (self.outcome_on_head(test), self.outcome(test, merge_base)) {
                _ if !self.is_worth_running(gate, finding) => return None,
                (Some(TestOutcome::Failed), Some(TestOutcome::Passed)) => Proof::Regression,
                (Some(TestOutcome::Failed), _) => Proof::Reproduced,
                (Some(TestOutcome::Passed), _) => Proof::NotReproduced,
                (Some(TestOutcome::NotRun) | None, _) => Proof::NotRun,
            };
            let replaced = (self.replaceable(result, finding))
                .filter(|old| self.outcome(test, &old.raised_on) == Some(TestOutcome::Failed));
            let is_answered_open =
                self.is_open(key, gate) && result.open_answers().any(|it| it.key == *key);
            let always_blocks =
                finding.severity.is_serious() || gate.is_security() || is_answered_open;
            Some(FindingProof {
                finding: index,
                key: key.clone(),
                proof,
                demoted: may_demote
                    && proof == Proof::NotReproduced
                    && finding.blocks()
                    && !always_blocks,
                replaces: Vec::from_iter(replaced.map(|old| old.reproduction.digest())),
            })
        };
        result.findings.iter().enumerate().filter_map(judge).collect()
    }

    /// The keys that block whatever the reviewer says, because a proven test has not passed on
    /// this head. A blocker that has been closed opens again only if its test fails.
    pub(super) fn held_by_tests(
        &self,
        result: &ReviewResult,
        proofs: &[FindingProof],
    ) -> BTreeSet<Key> {
        let gate = &result.gate;
        let tests = self.tests_after(result, proofs).expect("the proofs are of this result");
        let holds = |test: &&ProvenTest| match self.outcome_on_head(&test.reproduction) {
            Some(TestOutcome::Passed) => false,
            Some(TestOutcome::Failed) => true,
            Some(TestOutcome::NotRun) | None => self.is_open(test.key(), gate),
        };
        let own = tests.iter().filter(|test| test.gate == *gate && self.test_counts(test));
        own.filter(holds).map(|test| test.key().clone()).collect()
    }

    fn is_open(&self, key: &Key, gate: &GateName) -> bool {
        self.open_claim(key, gate).is_some()
    }
}
