//! Moves, repairs and their budget.

use super::*;
use crate::formats::{Closure, RepairedFinding};
use crate::ledger::Moved;

fn blocked(policy: &str) -> Change {
    let mut change = Change::new(policy);
    change.review(CODE, &["a.rs:f"]);
    change
}

pub fn report(keys: impl IntoIterator<Item = Key>) -> Option<Vec<RepairedFinding>> {
    let said = || "said".to_owned();
    let finding = |key| RepairedFinding {
        key,
        status: Closure::Closed,
        root_cause: said(),
        change: said(),
        verification: said(),
    };
    Some(keys.into_iter().map(finding).collect())
}

#[test]
fn only_a_move_in_a_blockers_file_is_taken_for_a_repair() {
    let mut change = blocked(ONE_GATE);
    assert_eq!(change.rebase().take_move(), MoveOutcome::NoNewRound(NoNewRound::BaseOnly));
    let untouched = MoveOutcome::NoNewRound(NoNewRound::BlockersUntouched);
    assert_eq!(change.edit("b.rs").take_move(), untouched);
    assert_eq!((change.take_move(), change.written.len()), (untouched, 0));
    assert_eq!((change.round.number, change.spent_cycles), (1, 0));
    change.repair("a.rs");
    assert_eq!((change.spent_cycles, &change.repairs[0].report), (1, &None));
}

#[test]
fn any_file_will_do_for_a_key_with_no_file_or_on_the_users_word() {
    let mut change = Change::new(ONE_GATE);
    change.review(CODE, &["elsewhere.rs:f"]);
    change.repair("b.rs");

    let mut change = blocked(ONE_GATE);
    let rebased = change.rebase().moved().unwrap();
    assert_ne!(
        change.ask(|pending| pending.take_move(&rebased, Moved::AsARepair)),
        Ok(MoveOutcome::Repair)
    );
    let edited = change.edit("b.rs").moved().unwrap();
    assert_eq!(
        change.ask(|pending| pending.take_move(&edited, Moved::AsARepair)),
        Ok(MoveOutcome::Repair)
    );
}

#[test]
fn a_report_covers_exactly_the_open_blockers_and_a_real_change() {
    let mut change = blocked("gates: [code-review]\nrequire_repair_report: true");
    let hand_in = |change: &mut Change, written| {
        let moved = change.moved().unwrap();
        change
            .ask(|pending| pending.record_repair(&moved, report([key(written)]), Usage::default()))
    };
    refused(hand_in(change.rebase(), "a.rs:f"), "not-a-repair");
    let outcome = change.edit("a.rs").take_move();
    assert_eq!(outcome, MoveOutcome::NoNewRound(NoNewRound::ReportRequired));
    let refusal = refused(hand_in(&mut change, "b.rs:g"), "report-mismatch");
    assert!(refusal.message.ends_with("misses a.rs:f and adds b.rs:g"));
    hand_in(&mut change, "a.rs:f").unwrap();
    assert!(change.plan().repair_pending_review);
}

#[test]
fn mending_only_what_tools_found_is_free_and_a_rebase_runs_them_again() {
    let mut change = Change::new(WITH_TOOL);
    refused(change.ask(PendingEvents::cut_short), "wrong-state");
    for _ in 0..4 {
        change.review(TOOL, &["a.rs:secret"]);
        change.ask(PendingEvents::cut_short).unwrap();
        assert_eq!(change.state, Repair);
        change.repair("a.rs");
    }
    change.review(TOOL, &["a.rs:secret"]);
    assert_eq!((change.rebase().take_move(), change.spent_cycles), (MoveOutcome::NewRound, 0));
}

#[test]
fn a_round_that_was_cut_short_goes_on_once_its_blocker_is_dismissed() {
    let mut change = Change::new(WITH_TOOL);
    change.review(TOOL, &["a.rs:secret"]);
    change.ask(PendingEvents::cut_short).unwrap();
    change.dismiss("a.rs:secret").unwrap();
    assert_eq!((change.state, change.round.cut_short), (Review, false));
}

#[test]
fn the_last_repair_is_reviewed_and_resume_leaves_a_cycle_or_grants_more() {
    for (asked, left) in [(None, 1), (Some(0), 1), (Some(3), 3), (Some(u32::MAX), u32::MAX - 1)] {
        let mut change = blocked("gates: [code-review]\nmax_repair_cycles: 1");
        change.repair("a.rs");
        assert_eq!((change.state, change.cycles_left()), (Review, 0));
        change.review(CODE, &["a.rs:g regression"]);
        assert_eq!(change.edit("a.rs").take_move(), MoveOutcome::NoNewRound(NoNewRound::NotNow));
        assert_eq!(change.state, EscalateHuman);
        change.ask(|pending| pending.resume("go on", asked)).unwrap();
        assert_eq!((change.state, change.cycles_left()), (Repair, left));
    }
}

#[test]
fn a_survivor_needs_a_design_pass_before_each_repair_and_failed_designs_escalate() {
    let mut change = blocked("gates: [code-review]\nmax_repair_cycles: 9\nmax_design_rounds: 2");
    change.repair("a.rs");
    change.review(CODE, &["a.rs:f"]);
    assert_eq!(change.edit("a.rs").take_move(), MoveOutcome::NoNewRound(NoNewRound::NotNow));
    refused(change.design("b.rs:g", Pass), "no-redesign-owed");
    change.design("a.rs:f", Pass).unwrap();
    assert_eq!(change.take_move(), MoveOutcome::Repair);
    change.review(CODE, &["a.rs:f"]);
    for state in [Redesign, EscalateHuman] {
        change.design("a.rs:f", Fail).unwrap();
        assert_eq!(change.state, state);
    }
    change.ask(|pending| pending.resume("go on", None)).unwrap();
    assert_eq!(change.state, Redesign);
}

#[test]
fn an_escalation_outlasts_a_pass_until_it_is_resumed() {
    let mut change = Change::new(ONE_GATE);
    let token = change.submit(CODE, &[]);
    change.ask(|pending| pending.escalate("look at this")).unwrap();
    change.record(&token).unwrap();
    assert_eq!(change.why_escalated(), "look at this");
    assert!(!change.is_clear());
    change.ask(|pending| pending.resume("it is fine", None)).unwrap();
    assert!(change.is_clear());
}

#[test]
fn a_review_is_kept_only_over_a_rebase_with_the_same_security_decision() {
    let mut clear = Change::new(&format!("{WITH_SECURITY}on_rebase: keep"));
    clear.decide_security(false).unwrap();
    clear.review(CODE, &[]);
    assert_eq!(clear.clone().edit("a.rs").take_move(), MoveOutcome::NewRound);
    let moved = clear.rebase().moved().unwrap();
    let riskier = Move { security_required: true, ..moved.clone() };
    assert_eq!(
        clear.clone().ask(|it| it.take_move(&riskier, Moved::ByAnyone)),
        Ok(MoveOutcome::NewRound)
    );
    let leaky = Move { secrets: vec![Key::parse("diff-check:token").unwrap()], ..moved.clone() };
    assert_eq!(
        clear.clone().ask(|it| it.take_move(&leaky, Moved::ByAnyone)),
        Ok(MoveOutcome::NewRound)
    );
    assert_eq!((clear.take_move(), clear.is_clear()), (MoveOutcome::Kept, true));
    clear.ask(|pending| pending.rebind(&moved, "to be sure")).unwrap();
    assert_eq!((clear.state, clear.round.number), (Review, 2));
    refused(clear.ask(|pending| pending.take_move(&moved, Moved::ByAnyone)), "ledger-changed");
}

#[test]
fn a_head_that_no_gate_saw_is_not_cleared_by_a_dismissal() {
    let mut change = blocked(KEEPING);
    let reviewed = change.live.clone();
    change.edit("b.rs").take_move();
    change.dismiss("a.rs:f").unwrap();
    assert_eq!((change.state, change.is_clear()), (GatesClear, false));
    assert_eq!(change.clearance().unwrap().target, reviewed);
}

#[test]
fn a_rebase_made_while_blocked_is_kept_once_it_is_looked_at_again() {
    let mut change = blocked(KEEPING);
    change.rebase().take_move();
    change.dismiss("a.rs:f").unwrap();
    assert_eq!((change.take_move(), change.is_clear()), (MoveOutcome::Kept, true));
}

#[test]
fn a_kept_head_is_not_clear_under_a_policy_that_keeps_none() {
    let mut change = Change::new(KEEPING);
    change.review(CODE, &[]);
    change.rebase().take_move();
    change.change_policy(ONE_GATE);
    assert!(!change.is_clear());
    assert_eq!(change.take_move(), MoveOutcome::NewRound);
}

#[test]
fn the_review_stands_for_the_gates_own_merge_of_this_round_and_for_no_other() {
    use crate::conflicts::{Means, Resolution};
    for (is_own, later_rounds) in [(true, 0), (false, 0), (true, 1)] {
        let mut change = Change::new(super::green::VERIFIED);
        change.review(CODE, &[]);
        let (round, base_tip) =
            (change.round.number - later_rounds, change.live.merge_base.clone());
        let commit = change.rebase().live.head.clone();
        let resolutions = vec![Resolution { path: "NEWS".to_owned(), by: Means::Changelog }];
        let merge = OwnMerge { commit, base_tip, resolutions };
        let recorded = change.ask(|pending| pending.record_own_resolution(round, merge));
        assert_eq!(recorded.is_ok(), later_rounds == 0);
        if !is_own {
            change.rebase();
        }
        let is_kept = change.take_move() == MoveOutcome::Kept;
        assert_eq!(
            (is_kept, change.remarks().len()),
            (is_own && later_rounds == 0, usize::from(is_kept))
        );
    }
}

#[test]
fn the_review_stands_for_an_update_that_was_asked_for_and_for_no_later_move() {
    for is_edited in [false, true] {
        let mut change = Change::new(super::green::VERIFIED);
        change.review(CODE, &[]);
        _ = if is_edited { change.edit("a.rs") } else { change.rebase() };
        let moved = Move { updated: true, ..change.moved().unwrap() };
        let outcome = change.ask(|pending| pending.take_move(&moved, Moved::ByAnyone)).unwrap();
        assert_eq!(outcome == MoveOutcome::Kept, !is_edited);
        if !is_edited {
            assert_eq!(change.take_move(), MoveOutcome::Kept);
            assert_eq!(change.rebase().take_move(), MoveOutcome::NewRound);
        }
    }
}
