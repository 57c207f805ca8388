//! What runs of tests, and verdicts that rest on them, do to the proven tests and the claims.

use std::collections::BTreeSet;

use super::Misfit;
use crate::formats::{Disposition, Finding, Proof, ReviewResult};
use crate::id::{Digest, GateName};
use crate::key::Key;
use crate::ledger::{Claim, FindingProof, Kind, Ledger, ProvenTest, Record, TestHistory, TestRun};

impl Ledger {
    /// Another gate's summary does not replace one that `code-review` has given in this round.
    pub(super) fn take_summary(&mut self, result: &ReviewResult) {
        let has_code_review = self.round.verdicts.contains_key(&GateName::code_review());
        if result.summary.is_some() && !(has_code_review && self.summary.is_some()) {
            self.summary.clone_from(&result.summary);
        }
    }

    pub(super) fn take_test_run(&mut self, run: TestRun) {
        if !self.tests.proven.iter().any(|test| test.reproduction.digest() == run.test) {
            self.round.tests.tried.insert(run.test.clone());
        }
        self.tests.runs.insert((run.test.clone(), run.commit.clone()), run);
    }

    pub(super) fn take_retirement(&mut self, retired: &Digest) {
        for test in self.tests.proven.extract_if(.., |it| it.reproduction.digest() == *retired) {
            self.round.verified.remove(&test.name());
        }
        self.round.tests.failing.clear();
        self.drop_proofs_without_tests();
    }

    pub(in crate::ledger) fn take_tests(&mut self, tests: Vec<ProvenTest>) {
        for test in tests {
            self.seen.insert(test.origin());
            if !self.tests.proven.iter().any(|held| held.origin() == test.origin()) {
                self.tests.proven.push(test);
                self.marker = None;
            }
        }
    }

    pub(super) fn take_failures(
        &mut self,
        claims: BTreeSet<(Key, GateName)>,
        ends_round: bool,
    ) -> Result<(), Misfit> {
        let head = self.head().ok_or("a test fails on no head")?.clone();
        for (key, gate) in &claims {
            let findings = self.unmet_tests(key, gate).map(ProvenTest::as_finding).collect();
            let origin = Digest::of_json(&(&self.id, self.round.number, key, gate));
            self.seen.insert(origin.clone());
            let history = self.raise(key.clone(), gate, &head);
            let held = history.claims.get(gate);
            if !held.is_some_and(|claim| claim.open) {
                let (kind, head) = (Kind::Reviewer, head.clone());
                let strikes = held.map_or(1, |claim| claim.strikes);
                let claim = Claim { open: true, kind, findings, strikes, round: 0, head, origin };
                history.claims.insert(gate.clone(), claim);
            }
        }
        if ends_round {
            for (key, gate) in &claims {
                self.note_failures(key, gate, TestHistory::FailedUnreviewed);
            }
            self.round.cut_short = true;
            self.round.tests.have_ended_it = true;
            self.round.tests.failing = claims;
        }
        Ok(())
    }

    /// Moves on the history of each of the claim's tests that does not pass.
    fn note_failures(&mut self, key: &Key, gate: &GateName, history: TestHistory) {
        let unmet: Vec<_> = self.unmet_tests(key, gate).map(ProvenTest::origin).collect();
        for test in &mut self.tests.proven {
            if test.history != TestHistory::Upheld && unmet.contains(&test.origin()) {
                test.history = history;
            }
        }
    }

    /// The proven tests as they are once a result with these proofs is recorded.
    pub(in crate::ledger) fn tests_after(
        &self,
        result: &ReviewResult,
        proofs: &[FindingProof],
    ) -> Option<Vec<ProvenTest>> {
        let mut tests = self.tests.proven.clone();
        for FindingProof { finding, proof, replaces, .. } in proofs {
            let finding = result.findings.get(*finding)?;
            let reproduction = finding.reproduction.clone()?;
            let mut is_known = false;
            for old in tests.iter_mut().filter(|it| it.is_for(&finding.key, &result.gate)) {
                if replaces.contains(&old.reproduction.digest()) {
                    (old.reproduction, old.history) = (reproduction.clone(), TestHistory::New);
                }
                is_known |= old.reproduction == reproduction;
            }
            if !is_known && proof.is_proven() && finding.blocks() {
                tests.push(ProvenTest {
                    gate: result.gate.clone(),
                    finding: Finding { reproduction: None, proof: Some(*proof), ..finding.clone() },
                    reproduction,
                    raised_on: self.head()?.clone(),
                    history: TestHistory::New,
                });
            }
        }
        let mut origins = BTreeSet::new();
        tests.retain(|test| origins.insert(test.origin()));
        Some(tests)
    }

    /// Keeps the tests that a verdict has proven or replaced, and gives the findings to record.
    pub(super) fn take_proofs(
        &mut self,
        result: &ReviewResult,
        record: &Record,
    ) -> Result<Vec<Finding>, Misfit> {
        let gate = &record.gate;
        for key in &record.held_by_tests {
            self.note_failures(key, gate, TestHistory::Upheld);
        }
        self.tests.proven =
            self.tests_after(result, &record.proofs).ok_or("a proof is of no test")?;
        self.seen.extend(self.tests.proven.iter().map(ProvenTest::origin));

        let mut findings = self.findings_with_open_answers(result);
        for FindingProof { finding, proof, demoted, .. } in &record.proofs {
            let finding = &mut findings[*finding];
            finding.proof = Some(*proof);
            if *demoted {
                finding.disposition = Disposition::Advisory;
                finding.title.insert_str(0, "Not reproduced: ");
            }
        }
        for key in &record.held_by_tests {
            let unmet: Vec<_> = self.unmet_tests(key, gate).map(ProvenTest::as_finding).collect();
            let blocks_on_key = |finding: &Finding| finding.blocks() && finding.key == *key;
            if !findings.iter().any(blocks_on_key) {
                findings.extend(unmet);
            } else if let Some(proven) = unmet.first() {
                // The blocker was raised again in other words, and its test still proves it.
                for finding in findings.iter_mut().filter(|it| blocks_on_key(it)) {
                    if !finding.proof.is_some_and(Proof::is_proven) {
                        finding.proof = proven.proof;
                        finding.reproduction = proven.reproduction.clone();
                    }
                }
            }
        }
        Ok(findings)
    }

    /// A blocker whose test cannot be run here is an ordinary one, and must not read as proven.
    pub(in crate::ledger) fn drop_proofs_without_tests(&mut self) {
        for key in &self.live {
            let history = self.keys.get_mut(key).expect("a live key has a history");
            for (gate, claim) in &mut history.claims {
                let has_test = self.tests.proven.iter().any(|test| test.is_for(key, gate));
                if has_test && self.rules.reproduce.is_some() {
                    continue;
                }
                let proofs = claim.findings.iter_mut().filter_map(|it| it.proof.as_mut());
                proofs.filter(|proof| proof.is_proven()).for_each(|proof| *proof = Proof::NotRun);
            }
        }
    }
}
