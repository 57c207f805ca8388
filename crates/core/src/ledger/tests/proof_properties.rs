//! What holds of proofs after any sequence of reviews, runs of tests and other requests.

use std::cell::RefCell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::proofs::second;
use super::properties::{for_all, go_on_until};
use super::requests::{Request, phrase};
use super::*;
use crate::formats::{AnswerStatus, Proof, ReviewResult, ReviewerTest, Severity};
use TestOutcome::{Failed, NotRun, Passed};

const POLICIES: [&str; 4] = [
    "gates: [code-review]\nreproduce: {run: a}\nmax_repair_cycles: 6",
    "gates: [code-review, security-review]\nreproduce: {run: a}\non_rebase: keep",
    "gates: [code-review]\nreproduce: {run: b}\nmax_repair_cycles: 6",
    "gates: [code-review]\nmax_repair_cycles: 6",
];
const FINDINGS: [&str; 7] = [
    "a.rs:f =one",
    "a.rs:f advisory =two",
    "a.rs:f =three",
    "b.rs:h =four",
    "c.rs:j high =six",
    "c.rs:i critical =five",
    "a.rs:g",
];

#[derive(Clone, Debug)]
enum Step {
    Other(Request),
    /// With no `answer` it is silent. One that is `killed` runs no test.
    Review {
        gate: &'static str,
        findings: Vec<&'static str>,
        answer: Option<AnswerStatus>,
        killed: bool,
    },
    TestsFirst,
    AskForReview,
    Retire,
    Policy(&'static str),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    use AnswerStatus::{Fixed, Open, Withdrawn};
    let answer = prop::option::weighted(0.9, select(vec![Fixed, Fixed, Open, Withdrawn]));
    let gate = select(vec![CODE, CODE, CODE, SECURITY]);
    let review =
        (gate, subsequence(FINDINGS.to_vec(), 0..3), answer, prop::bool::weighted(0.1)).prop_map(
            |(gate, findings, answer, killed)| Step::Review { gate, findings, answer, killed },
        );
    let repair = [
        Request::Design(true),
        Request::Commit(Some("a.rs")),
        Request::TakeMove { repaired: true },
    ];
    let repair = [&repair.map(Step::Other)[..], &[Step::TestsFirst]].concat();
    let blocks = |finding| Step::Review {
        gate: CODE,
        findings: vec![finding],
        answer: Some(Open),
        killed: false,
    };
    let replacement =
        [&[blocks(FINDINGS[0])][..], &repair, &[Step::AskForReview, blocks(FINDINGS[2])]].concat();
    prop_oneof![
        1 => Just(replacement),
        8 => review.prop_map(|review| vec![review]),
        8 => Just(repair),
        4 => phrase().prop_map(|requests| requests.into_iter().map(Step::Other).collect()),
        2 => select(vec![Step::AskForReview, Step::AskForReview, Step::Retire]).prop_map(|it| vec![it]),
        1 => select(&POLICIES[..]).prop_map(|policy| vec![Step::Policy(policy)]),
    ]
}

/// What each test does on each commit.
#[derive(Clone, Copy)]
struct Tests(u8);

impl Tests {
    fn outcome(self, test: &ReviewerTest, commit: &CommitId) -> TestOutcome {
        match Digest::of_json(&(self.0, test, commit)).as_str().as_bytes()[0] {
            b'0' => NotRun,
            b'1'..=b'6' => Passed,
            _ => Failed,
        }
    }
}

/// One clone, and a second account of what it may do.
struct Checked {
    change: Change,
    tests: Tests,
    /// Written by its own reviewers, or brought by a signed clearance.
    may_run: BTreeSet<Digest>,
    /// The claims whose failing test a review has been shown.
    offered: BTreeSet<(Key, GateName)>,
}

impl Checked {
    fn run(&mut self, test: &ReviewerTest, commit: CommitId) {
        assert!(self.may_run.contains(&test.digest()), "a test from unsigned sync was run");
        let outcome = self.tests.outcome(test, &commit);
        self.change.ran(test, commit, outcome).unwrap();
    }

    fn take(&mut self, step: &Step, other: &Change) -> Option<()> {
        let before: Vec<_> = self.change.tests.proven.clone();
        self.change.clock = self.change.clock.max(other.clock);
        self.change.written.clear();
        match step {
            Step::Other(request) => request.make(&mut self.change, other)?.ok()?,
            Step::Review { gate, findings, answer, killed } => {
                self.review(gate, findings, *answer, *killed)?
            }
            Step::TestsFirst => {
                let head = self.change.head().filter(|_| self.change.state == Review)?.clone();
                self.change
                    .tests_owed_before_review()
                    .iter()
                    .for_each(|it| self.run(it, head.clone()));
                self.change.ask(PendingEvents::take_failing_tests).unwrap();
            }
            Step::AskForReview => self.change.ask(PendingEvents::ask_for_review).ok()?,
            Step::Retire => {
                let test = before.first()?.reproduction.digest();
                return self.change.ask(|pending| pending.retire_test(test)).ok();
            }
            Step::Policy(policy) => self.change.change_policy(policy),
        }
        self.check(&before);
        Some(())
    }

    fn review(
        &mut self,
        by: &str,
        findings: &[&str],
        answer: Option<AnswerStatus>,
        killed: bool,
    ) -> Option<()> {
        let token = self.change.issue(by).ok()?.token;
        let own = self.change.blockers().filter(|it| it.gate.as_str() == by);
        let answers: Vec<_> = own.filter_map(|it| Some((it.key.as_str(), answer?))).collect();
        let said = second(by, findings, &answers);
        self.change.complete(&token, said.clone()).ok()?;
        self.may_run
            .extend(said.findings.iter().flat_map(|it| &it.reproduction).map(ReviewerTest::digest));
        while let Some((test, commit)) =
            self.change.next_test_run(self.change.permit(&token).unwrap()).filter(|_| !killed)
        {
            self.run(&test, commit);
        }
        let target = self.change.round.target.clone().unwrap();
        let record = self.change.record(&token).unwrap();
        self.check_proofs(&said, &record, &target, killed);
        Some(())
    }

    /// Holds a verdict against the table in the manual.
    fn check_proofs(&self, said: &ReviewResult, record: &Record, target: &Target, killed: bool) {
        for FindingProof { finding, proof, demoted, key, .. } in &record.proofs {
            let finding = &said.findings[*finding];
            let on = |commit| self.tests.outcome(finding.reproduction.as_ref().unwrap(), commit);
            let expected = match (on(&target.head), on(&target.merge_base)) {
                (Failed, Passed) => Proof::Regression,
                (Failed, _) => Proof::Reproduced,
                (Passed, _) => Proof::NotReproduced,
                (NotRun, _) => Proof::NotRun,
            };
            assert!(*proof == expected || killed || self.change.rules.reproduce.is_none());
            let always_blocks = finding.severity >= Severity::High || record.gate.is_security();
            assert!(!demoted || (expected == Proof::NotReproduced && !always_blocks));
            if finding.blocks() && (proof.is_proven() || always_blocks) {
                assert!(record.accepted_blocking.contains(key), "{key} does not block");
            }
        }
        for key in &record.resolved_this_round {
            let is_raised = said.findings.iter().any(|it| it.key == *key);
            let is_answered =
                said.answer_for(key).is_some_and(|it| it.status != AnswerStatus::Open);
            assert!(is_raised || is_answered, "silence closed {key}");
            assert!(said.open_answers().all(|it| it.key != *key), "{key} is answered as open");
        }
    }

    fn check(&mut self, before: &[ProvenTest]) {
        let change = &self.change;
        for Entry { event, .. } in &change.written {
            match event {
                Event::GateRecorded { token, record } => {
                    let head = &change.permits[token].head;
                    let is_closed = |it: &&ProvenTest| {
                        it.gate == record.gate && record.resolved_this_round.contains(it.key())
                    };
                    for test in change.proven_tests().filter(is_closed) {
                        assert_eq!(
                            self.tests.outcome(&test.reproduction, head),
                            Passed,
                            "{} closed",
                            test.key()
                        );
                    }
                    self.offered.extend(
                        record.held_by_tests.iter().map(|key| (key.clone(), record.gate.clone())),
                    );
                }
                Event::ClearanceImported { clearance, .. } => {
                    self.may_run.extend(clearance.tests.iter().map(|it| it.reproduction.digest()));
                    let upheld =
                        clearance.tests.iter().filter(|it| it.history == TestHistory::Upheld);
                    self.offered.extend(upheld.map(|it| (it.key().clone(), it.gate.clone())));
                }
                Event::TestsFailed { claims, .. } => {
                    for key in change.redesign_required() {
                        let mut on_key = claims.iter().filter(|claim| claim.0 == key).peekable();
                        assert!(
                            on_key.peek().is_none() || on_key.any(|it| self.offered.contains(it)),
                            "{key} forces a redesign unseen"
                        );
                    }
                }
                _ => {}
            }
        }
        assert!(change.tests.proven.len() >= before.len(), "one test has replaced two");
        for old in before {
            let mut now = change.tests.proven.iter().filter(|it| it.is_for(old.key(), &old.gate));
            let stands_in = |it: &ProvenTest| {
                it.reproduction == old.reproduction
                    || self.tests.outcome(&it.reproduction, &old.raised_on) == Failed
            };
            assert!(now.any(stands_in), "the test of {} is lost", old.key());
        }
    }
}

#[test]
fn only_a_passing_test_closes_its_blocker_and_there_is_always_a_way_forward() {
    let seen = RefCell::new(BTreeSet::new());
    let script = vec((prop::bool::weighted(0.2), steps()), 0..30);
    for_all((select(&POLICIES[..2]), any::<u8>(), script), |(policy, seed, script)| {
        let here = Change::new(policy);
        let [mut there, mut here] = [here.cloned("there"), here].map(|change| Checked {
            change,
            tests: Tests(seed),
            may_run: BTreeSet::new(),
            offered: BTreeSet::new(),
        });
        for (is_there, steps) in script {
            let (one, other) = if is_there { (&mut there, &here) } else { (&mut here, &there) };
            for step in steps {
                one.take(&step, &other.change);
                seen.borrow_mut().extend(one.change.written.iter().filter_map(|entry| {
                    match &entry.event {
                        Event::GateRecorded { record, .. }
                            if record.proofs.iter().any(|it| !it.replaces.is_empty()) =>
                        {
                            Some("replaced".to_owned())
                        }
                        Event::TestsFailed { .. } => Some(format!("tests led to {}", entry.to)),
                        Event::ReviewAsked => Some("review asked".to_owned()),
                        _ => None,
                    }
                }));
            }
        }
        go_on_until(&mut here.change, Change::is_clear);
    });
    // The sequences must get far enough to mean something.
    for step in ["replaced", "tests led to repair", "tests led to redesign", "review asked"] {
        assert!(seen.borrow().contains(step), "no sequence had {step}");
    }
}
