//! The caps on attempts and cost, and the guard on edited tests, over random sequences.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::change::object;
use super::green::{VERIFIED, fine, judge, verify_tree};
use super::properties::for_all;
use super::*;
use crate::formats::{AnswerStatus, BlockerAnswer, ReviewResult};
use crate::ledger::Moved;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Fixes,
    EditsATest,
    Fails,
    IsKilled,
    MeetsAUsageLimit,
    /// Whether the old tests pass.
    OldTests(bool),
    Resume,
    /// The branch is renamed, so a new ledger takes over.
    Rename,
    /// Another change has its newest commit, and knows of it only through that.
    BuildOn,
}

/// What has happened, counted apart from the ledger.
#[derive(Default)]
struct Counted {
    attempts: u32,
    cents: u32,
    is_guarded: bool,
    old_tests_pass: bool,
    is_asked_about_tests: bool,
}

const OLD_TREE: i64 = 101;

#[test]
fn no_attempt_starts_past_a_cap_and_no_edit_of_a_test_gets_green_unchecked() {
    use Step::*;
    let steps = vec![
        Fixes,
        EditsATest,
        Fails,
        IsKilled,
        MeetsAUsageLimit,
        OldTests(true),
        OldTests(false),
        Resume,
        Resume,
        Rename,
        BuildOn,
    ];
    for_all(vec((select(steps), prop_oneof![Just(0), 0..90u32]), 0..30), |script| {
        let mut change = Change::new(&format!("{VERIFIED}max_repair_attempts: 3\nmax_cost: 1.5"));
        let mut counted = Counted::default();
        for (step, cents) in script {
            take(&mut change, &mut counted, step, cents);
            if change.state == Review {
                change.review(CODE, &[]);
            }
            if change.state == GatesClear {
                verify_tree(&mut change, 100, true);
                let mut around = fine();
                around.old_tests = Some(object(OLD_TREE));
                let is_green = judge(&change, around).is_ok();
                assert_eq!(is_green, !counted.is_guarded || counted.old_tests_pass);
                assert_eq!(judge(&change, fine()).is_ok(), !counted.is_guarded);
            }
        }
    });
}

fn take(change: &mut Change, counted: &mut Counted, step: Step, cents: u32) {
    match (step, change.state) {
        (Step::Resume, EscalateHuman) => {
            change.ask(|pending| pending.resume("go on", None)).unwrap();
            let is_guarded = counted.is_guarded && !counted.is_asked_about_tests;
            *counted = Counted {
                is_guarded,
                old_tests_pass: counted.old_tests_pass,
                ..Counted::default()
            };
        }
        (Step::Rename, _) => {
            let mut next = change.cloned(&format!("next{}", change.clock));
            next.ask(|pending| pending.carry_on(change, &Overlap::default())).unwrap();
            (*change, counted.old_tests_pass) = (next, false);
        }
        (Step::BuildOn, _) => {
            let mut other = change.cloned(&format!("other{}", change.clock));
            let found = [(Ledger::clone(change), change.live.head.clone())];
            other.ask(|pending| pending.take_tests_on(&found)).unwrap();
            assert_eq!(!other.guarded_tests().is_empty(), counted.is_guarded);
        }
        (Step::OldTests(pass), GatesClear) if counted.is_guarded => {
            verify_tree(change, OLD_TREE, pass);
            (counted.old_tests_pass, counted.is_asked_about_tests) = (pass, !pass);
            if !pass {
                change.ask(|pending| pending.escalate_edited_tests("they fail", "")).unwrap();
            }
        }
        (Step::Resume | Step::OldTests(_), _) | (_, EscalateHuman) => {}
        _ => attempt(change, counted, step, cents),
    }
}

fn attempt(change: &mut Change, counted: &mut Counted, step: Step, cents: u32) {
    let (run, before) = (format!("run{}", change.clock).parse().unwrap(), change.live.clone());
    let started =
        change.ask(|pending| pending.start_attempt(&run, Problem::Verification, &before)).unwrap();
    assert_eq!(started, counted.attempts < 3 && counted.cents < 150);
    assert_eq!(started, change.state != EscalateHuman);
    if !started {
        return;
    }
    counted.attempts += u32::from(step != Step::MeetsAUsageLimit);
    let ending = match step {
        Step::IsKilled => return,
        Step::Fails => Ending::Failed("it crashed".to_owned()),
        Step::MeetsAUsageLimit => Ending::Outage,
        _ => {
            let test = EditedTest::new("tests/a.rs", &before.head);
            let edited_tests = Vec::from_iter((step == Step::EditsATest).then_some(test));
            let head = change.edit("a.rs").live.head.clone();
            Ending::Accepted(Work { head, report: None, edited_tests, for_reviewers: vec![] })
        }
    };
    let usage = Usage { cost_usd: Some(f64::from(cents) / 100.0), ..Usage::default() };
    change.ask(|pending| pending.end_attempt(&run, ending, usage)).unwrap();
    counted.cents += cents;
    counted.is_guarded |= step == Step::EditsATest;
    if change.moved().is_some() {
        assert_eq!(change.take_move(), MoveOutcome::NewRound);
    }
    assert_eq!(change.spent_cycles, 0);
}

#[derive(Clone, Copy, Debug)]
enum ByAuthor {
    Fails,
    Passes,
    Edits,
    Commits,
    /// The next review answers every question about an edit.
    Accepts,
    Resumes,
    Renames,
}

#[test]
fn an_authors_edit_of_a_red_change_is_green_only_with_an_answer_or_a_person() {
    use ByAuthor::*;
    for_all(
        vec(select(vec![Fails, Passes, Edits, Commits, Accepts, Resumes, Renames]), 0..20),
        |script| {
            let mut change = Change::new(VERIFIED);
            let (mut is_red, mut is_owed, mut accepts) = (false, false, false);
            change.review(CODE, &[]);
            for step in script {
                match step {
                    Fails | Passes => {
                        is_red = matches!(step, Fails);
                        verify_tree(&mut change, 100, !is_red);
                    }
                    Edits | Commits => {
                        let test = EditedTest {
                            by_author: true,
                            ..EditedTest::new("tests/a.rs", &change.live.head)
                        };
                        let edit = AuthorsEdit {
                            tests: vec![test],
                            failure: String::new(),
                            diff: String::new(),
                        };
                        let edit = Some(edit)
                            .filter(|_| matches!(step, Edits) && !change.red().is_empty());
                        is_owed |= is_red && matches!(step, Edits);
                        let moved = Move { edit, ..change.edit("a.rs").moved().unwrap() };
                        change.ask(|pending| pending.take_move(&moved, Moved::ByAnyone)).unwrap();
                    }
                    Accepts => accepts = true,
                    Resumes if is_owed => {
                        change
                            .ask(|pending| pending.escalate_edited_tests("they fail", ""))
                            .unwrap();
                        change.ask(|pending| pending.resume("go on", None)).unwrap();
                        is_owed = false;
                    }
                    Resumes => {}
                    Renames => {
                        let mut next = change.cloned(&format!("next{}", change.clock));
                        next.ask(|pending| pending.carry_on(&change, &Overlap::default())).unwrap();
                        change = next;
                    }
                }
                if change.state == Review {
                    let answer = |it: &EditedTest| BlockerAnswer {
                        key: it.key(),
                        status: AnswerStatus::Fixed,
                        reason: "asked".into(),
                    };
                    let answers =
                        change.edits_to_answer().take(1).filter(|_| accepts).map(answer).collect();
                    let result = ReviewResult::new(CODE.parse().unwrap(), vec![], vec![]);
                    let token = change.issue(CODE).unwrap().token;
                    change
                        .complete(&token, ReviewResult { answers: Some(answers), ..result })
                        .unwrap();
                    change.record(&token).unwrap();
                    is_owed &= !std::mem::take(&mut accepts);
                }
                assert_eq!(change.red().is_empty(), !is_red);
                assert_eq!(change.guarded_tests().is_empty(), !is_owed);
                assert!(!is_owed || judge(&change, fine()).is_err());
            }
        },
    );
}
