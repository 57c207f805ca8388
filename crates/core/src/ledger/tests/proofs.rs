//! The rules of proofs and answers, one by one. `proof_properties.rs` tries them in random sequences.

use super::*;
use crate::formats::{AnswerStatus, BlockerAnswer, Proof, ReviewResult, ReviewerTest};
use TestOutcome::{Failed, NotRun, Passed};

pub const REPRODUCING: &str = "gates: [code-review]\nreproduce: {run: test}\nmax_repair_cycles: 5";

pub fn test(name: &str) -> ReviewerTest {
    ReviewerTest { path: format!("tests/{name}"), content: name.to_owned() }
}

/// A result of version 2. A finding that ends in `=NAME` has the test of that name.
pub fn second(by: &str, findings: &[&str], answers: &[(&str, AnswerStatus)]) -> ReviewResult {
    let mut said = result(by, findings);
    for finding in &mut said.findings {
        finding.reproduction = finding.title.split_once('=').map(|(_, name)| test(name));
    }
    let answer = |(written, status): &(&str, AnswerStatus)| BlockerAnswer {
        key: key(written),
        status: *status,
        reason: "see the code".to_owned(),
    };
    ReviewResult { answers: Some(answers.iter().map(answer).collect()), ..said }
}

/// Where a test runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum On {
    Head,
    MergeBase,
    EarlierHead,
}

impl Change {
    pub fn ran(
        &mut self,
        test: &ReviewerTest,
        commit: CommitId,
        outcome: TestOutcome,
    ) -> crate::Result<()> {
        let run = TestRun { test: test.digest(), commit, outcome, output: String::new() };
        self.ask(|pending| pending.record_test_run(run))
    }

    /// Makes every run that the permit needs.
    pub fn run_tests(&mut self, token: &Token, outcome: impl Fn(&str, On) -> TestOutcome) {
        while let Some((test, commit)) = self.next_test_run(self.permit(token).unwrap()) {
            let on = match &commit {
                head if Some(head) == self.head() => On::Head,
                base if *base == self.live.merge_base => On::MergeBase,
                _ => On::EarlierHead,
            };
            self.ran(&test, commit, outcome(&test.content, on)).unwrap();
        }
    }

    pub fn run_tests_first(&mut self, outcome: TestOutcome) -> crate::Result<()> {
        for test in self.tests_owed_before_review() {
            self.ran(&test, self.head().unwrap().clone(), outcome)?;
        }
        self.ask(PendingEvents::take_failing_tests)
    }

    pub fn prove(
        &mut self,
        said: ReviewResult,
        outcome: impl Fn(&str, On) -> TestOutcome,
    ) -> Record {
        let token = self.issue(said.gate.as_str()).unwrap().token;
        self.complete(&token, said).unwrap();
        self.run_tests(&token, outcome);
        self.record(&token).unwrap()
    }

    fn proof(&self) -> Option<Proof> {
        self.claim("a.rs:f", CODE).findings[0].proof
    }
}

/// `a.rs:f` is proven by the test `old`, and a repair has been committed.
pub fn repaired() -> Change {
    let mut change = Change::new(REPRODUCING);
    change.prove(second(CODE, &["a.rs:f =old"], &[]), |_, _| Failed);
    change.repair("a.rs");
    change
}

#[test]
fn the_outcomes_on_the_head_and_the_merge_base_give_the_proof() {
    for (head, base, proof, state) in [
        (Failed, Passed, Proof::Regression, Repair),
        (Failed, Failed, Proof::Reproduced, Repair),
        (Failed, NotRun, Proof::Reproduced, Repair),
        (Passed, Failed, Proof::NotReproduced, GatesClear),
        (NotRun, Passed, Proof::NotRun, Repair),
    ] {
        let mut change = Change::new(REPRODUCING);
        let said = second(CODE, &["a.rs:f =t"], &[]);
        let record = change.prove(said, |_, on| if on == On::Head { head } else { base });
        assert_eq!((record.proofs[0].proof, change.state), (proof, state));
        assert_eq!(change.proven_tests().count(), usize::from(proof.is_proven()));
        let titles = words(change.advisories().iter().map(|it| &it.finding.title));
        assert_eq!(titles.contains("Not reproduced"), state == GatesClear);
    }
}

#[test]
fn a_passing_test_demotes_no_serious_or_security_finding() {
    let mut change = Change::new(&REPRODUCING.replace("]", ", security-review]"));
    change.prove(second(CODE, &["a.rs:f high =t"], &[]), |_, _| Passed);
    change.prove(second(SECURITY, &["b.rs:h =t"], &[]), |_, _| Passed);
    assert_eq!((&*change.open(), change.proof()), ("a.rs:f, b.rs:h", Some(Proof::NotReproduced)));
}

#[test]
fn a_proof_blocks_where_frozen_scope_would_demote() {
    let mut change = Change::new(REPRODUCING);
    change.review(CODE, &["a.rs:f"]);
    change.repair("a.rs");
    let said = second(CODE, &["b.rs:h =real", "c.rs:i =slow"], &[("a.rs:f", AnswerStatus::Fixed)]);
    let record = change.prove(said, |name, _| if name == "real" { Failed } else { NotRun });
    assert_eq!((&*change.open(), &*words(record.demoted_to_advisory)), ("b.rs:h", "c.rs:i"));
}

#[test]
fn at_most_ten_new_tests_run_in_a_round() {
    let said: Vec<_> = (0..12).map(|n| format!("a.rs:f{n} =t{n}")).collect();
    let said: Vec<_> = said.iter().map(String::as_str).collect();
    let mut change = Change::new(REPRODUCING);
    change.prove(second(CODE, &said, &[]), |_, _| Passed);
    assert_eq!(change.open(), "a.rs:f10, a.rs:f11");
}

#[test]
fn silence_in_version_2_is_refused_and_an_open_answer_blocks() {
    let mut change = Change::new(ONE_GATE);
    change.review(CODE, &["a.rs:f", "a.rs:g", "b.rs:h"]);
    change.repair("a.rs");
    let token = change.issue(CODE).unwrap().token;
    let answers = [("a.rs:f", AnswerStatus::Open), ("a.rs:g", AnswerStatus::Withdrawn)];
    let silent = refused(change.complete(&token, second(CODE, &[], &answers)), "bad-result");
    assert!(silent.message.ends_with("open blocker b.rs:h"), "{silent}");
    let unknown = [answers[0], answers[1], ("c.rs:i", AnswerStatus::Open)];
    refused(change.complete(&token, second(CODE, &["b.rs:h"], &unknown)), "bad-result");

    change.complete(&token, second(CODE, &["b.rs:h"], &answers)).unwrap();
    change.record(&token).unwrap();
    assert_eq!((&*change.open(), change.state), ("a.rs:f, b.rs:h", Redesign));
    let explanation = &change.claim("a.rs:f", CODE).findings[0].explanation;
    assert_eq!(explanation, "code-review says so\n\nStill open: see the code");
}

#[test]
fn no_word_of_a_reviewer_closes_a_blocker_whose_test_has_not_passed() {
    let answered = |status| second(CODE, &[], &[("a.rs:f", status)]);
    for said in
        [result(CODE, &[]), answered(AnswerStatus::Fixed), answered(AnswerStatus::Withdrawn)]
    {
        for (outcome, open) in [(Failed, "a.rs:f"), (NotRun, "a.rs:f"), (Passed, "")] {
            let mut change = repaired();
            change.prove(said.clone(), |_, _| outcome);
            assert_eq!(change.open(), open);
        }
    }
}

#[test]
fn a_failing_test_costs_no_review_and_forces_a_redesign_only_after_one() {
    let mut change = repaired();
    change.run_tests_first(Failed).unwrap();
    assert_eq!((change.state, change.records.len()), (Repair, 1));

    change.repair("a.rs");
    change.run_tests_first(Failed).unwrap();
    assert_eq!((change.state, change.spent_cycles), (Review, 2));
    change.prove(second(CODE, &[], &[("a.rs:f", AnswerStatus::Open)]), |_, _| Failed);
    assert_eq!((change.state, change.proof()), (Redesign, Some(Proof::Reproduced)));

    change.design("a.rs:f", Pass).unwrap();
    change.repair("a.rs");
    change.run_tests_first(Failed).unwrap();
    assert_eq!((change.state, change.records.len()), (Redesign, 2));
}

#[test]
fn the_last_repair_is_reviewed_even_if_its_test_fails() {
    let mut change = repaired();
    change.change_policy(&REPRODUCING.replace('5', "1"));
    change.run_tests_first(Failed).unwrap();
    assert_eq!(change.state, Review);
}

#[test]
fn a_replacement_counts_only_if_it_fails_where_the_blocker_was_raised() {
    for (when_raised, open, kept) in [(Failed, "", "new"), (Passed, "a.rs:f", "old")] {
        let mut change = repaired();
        change.run_tests_first(Failed).unwrap();
        change.ask(PendingEvents::ask_for_review).unwrap();
        refused(change.ask(PendingEvents::ask_for_review), "wrong-state");
        let said = second(CODE, &["a.rs:f advisory =new"], &[("a.rs:f", AnswerStatus::Fixed)]);
        change.prove(said, |_, on| if on == On::Head { Passed } else { when_raised });
        let tests = words(change.proven_tests().map(|it| &it.reproduction.content));
        assert_eq!((&*change.open(), &*tests), (open, kept));
    }
}

fn tests_of(change: &Change) -> String {
    words(change.proven_tests().map(|it| &it.reproduction.content))
}

#[test]
fn a_passing_test_replaces_nothing_while_the_review_says_that_the_defect_is_there() {
    let open = [("a.rs:f", AnswerStatus::Open)];
    for (finding, answers) in
        [("a.rs:f =weak", &open[..]), ("a.rs:f =weak", &[]), ("a.rs:f advisory =weak", &open)]
    {
        let mut change = repaired();
        let outcome =
            |name: &str, on| if (name, on) == ("weak", On::Head) { Passed } else { Failed };
        change.prove(second(CODE, &[finding], answers), outcome);
        assert_eq!((&*change.open(), &*tests_of(&change)), ("a.rs:f", "old"), "{finding}");
    }
}

#[test]
fn an_open_answer_blocks_even_beside_a_test_that_passes() {
    let mut change = Change::new(REPRODUCING);
    change.review(CODE, &["a.rs:f"]);
    change.repair("a.rs");
    change.prove(second(CODE, &["a.rs:f =t"], &[("a.rs:f", AnswerStatus::Open)]), |_, _| Passed);
    assert_eq!(change.open(), "a.rs:f");
}

#[test]
fn each_of_two_defects_on_one_key_keeps_a_test() {
    let both = ["a.rs:f =one", "a.rs:f =two"];
    for (again, kept) in [(&both[..], "one, two"), (&["a.rs:f =three"], "one, two, three")] {
        let mut change = Change::new(REPRODUCING);
        change.prove(second(CODE, &both, &[]), |_, _| Failed);
        change.repair("a.rs");
        change.prove(second(CODE, again, &[]), |_, _| Failed);
        assert_eq!(tests_of(&change), kept);
    }

    let mut change = Change::new(REPRODUCING);
    change.prove(second(CODE, &both, &[]), |_, _| Failed);
    change.repair("a.rs");
    let mut said = second(CODE, &["a.rs:f =better"], &[]);
    said.findings[0].reproduction.as_mut().unwrap().path = test("two").path;
    change.prove(said, |_, _| Failed);
    assert_eq!(tests_of(&change), "one, better");
}

#[test]
fn a_closed_blocker_opens_again_when_its_test_fails() {
    let mut change = repaired();
    change.prove(result(CODE, &[]), |_, _| Passed);
    change.edit("b.rs").take_move();
    change.run_tests_first(Failed).unwrap();
    assert_eq!((&*change.open(), change.state), ("a.rs:f", Repair));
}

#[test]
fn a_blocker_whose_test_cannot_run_here_is_an_ordinary_one() {
    let (mut removed, mut retired, author) = (repaired(), repaired(), repaired());
    removed.change_policy(ONE_GATE);
    retired.ask(|pending| pending.retire_test(test("old").digest())).unwrap();
    let mut synced = author.cloned("there");
    synced.import(&[&author]);
    for mut change in [removed, retired, synced] {
        assert_eq!((&*change.open(), change.proof()), ("a.rs:f", Some(Proof::NotRun)));
        let mut still_open = change.clone();
        let said = second(CODE, &[], &[("a.rs:f", AnswerStatus::Open)]);
        still_open.prove(said, |name, _| panic!("{name} was run"));
        change.prove(result(CODE, &[]), |name, _| panic!("{name} was run"));
        assert_eq!(change.state, GatesClear);
    }
}

#[test]
fn a_renamed_branch_and_a_signed_clearance_bring_the_tests() {
    let mut author = repaired();
    let mut renamed = author.cloned("renamed");
    renamed.ask(|pending| pending.carry_on(&author, &Overlap::default())).unwrap();
    renamed.prove(result(CODE, &[]), |_, _| Failed);
    assert_eq!((&*renamed.open(), renamed.proof()), ("a.rs:f", Some(Proof::Reproduced)));

    author.prove(result(CODE, &[]), |_, _| Passed);
    let mut signed = author.cloned("there");
    assert!(signed.take(&author.clearance().unwrap()));
    assert_eq!(signed.proven_tests().count(), 1);

    let mut clear = author.cloned("clear");
    clear.review(CODE, &[]);
    assert!(clear.take(&author.clearance().unwrap()));
    assert_eq!((clear.state, clear.proven_tests().count()), (GatesClear, 1));
}

#[test]
fn a_change_with_its_own_test_of_a_key_takes_anothers_test_of_it_too() {
    let first = repaired();
    let mut other = first.cloned("other");
    other.prove(second(CODE, &["a.rs:f=another"], &[]), |_, _| Failed);
    let found = [(Ledger::clone(&first), first.live.head.clone())];
    other.ask(|pending| pending.take_tests_on(&found)).unwrap();
    assert_eq!(other.proven_tests().count(), 2);
}
