//! Every pair of state and event, under every combination of facts, against the rules written a
//! second time as plain code.

use super::State::{Closed, EscalateHuman, GatesClear, Merged, Redesign, Repair, Review};
use super::{GuardFacts, State, Step, TABLE, Trigger as T, step};

fn every_combination() -> impl Iterator<Item = GuardFacts> {
    (0..1 << 11).map(|bits: u32| {
        let bit = |n: u32| bits >> n & 1 == 1;
        GuardFacts {
            escalated: bit(0),
            gate_missing: bit(1),
            cut_short: bit(2),
            blocker_open: bit(3),
            current_blocker: bit(4),
            current_reviewer_blocker: bit(5),
            cycle_left: bit(6),
            survivor_without_design: bit(7),
            base_only: bit(8),
            keeps_review: bit(9),
            covers_blockers: bit(10),
        }
    })
}

const AFRESH: Option<Step> = Some(Step { to: Review, new_round: true });

fn to(to: State) -> Option<Step> {
    Some(Step { to, new_round: false })
}

fn settle(f: &GuardFacts) -> Option<Step> {
    match f {
        GuardFacts { escalated: true, .. } => to(EscalateHuman),
        GuardFacts { gate_missing: true, cut_short: false, .. }
        | GuardFacts { gate_missing: true, current_blocker: false, .. } => to(Review),
        GuardFacts { blocker_open: false, .. } => to(GatesClear),
        GuardFacts { current_blocker: false, .. } => AFRESH,
        GuardFacts { current_reviewer_blocker: true, cycle_left: false, .. } => to(EscalateHuman),
        GuardFacts { survivor_without_design: true, .. } => to(Redesign),
        _ => to(Repair),
    }
}

fn expected(from: Option<State>, trigger: T, f: &GuardFacts) -> Option<Step> {
    let state = match from {
        None => return to(Review).filter(|_| trigger == T::Opened),
        Some(Merged | Closed) => return None,
        Some(state) => state,
    };
    let only_tools = f.current_blocker && !f.current_reviewer_blocker;
    let stay_in = |only: State| to(only).filter(|_| state == only);
    match trigger {
        T::Opened => None,
        T::PermitIssued | T::PermitStarted => stay_in(Review),
        T::DesignPermitIssued | T::DesignPermitStarted => stay_in(Redesign),
        T::VerificationRecorded => stay_in(Review).or(stay_in(GatesClear)),
        T::AttemptStarted => stay_in(Review).or(stay_in(Repair)).or(stay_in(GatesClear)),
        T::AttemptEnded | T::UsageRecorded | T::TestsEdited | T::CiFailed => to(state),
        T::GreenRecorded | T::GreenCleared | T::ConflictsResolved | T::MergeStarted => {
            stay_in(GatesClear)
        }
        T::PermitCompleted
        | T::PermitCancelled
        | T::Linked
        | T::IntentRecorded
        | T::Submitted
        | T::Held => to(state),
        T::TestRan => to(state),
        T::TestRetired => settle(f),
        T::ReviewAsked => settle(f).filter(|_| matches!(state, Repair | Redesign)),
        T::SecurityDecided | T::GateSkipped | T::TestsFailed => stay_in(Review).and(settle(f)),
        T::RoundCutShort => stay_in(Review).filter(|_| f.current_blocker).and(settle(f)),
        T::DesignRecorded => stay_in(Redesign).and(settle(f)),
        T::Resumed => stay_in(EscalateHuman).and(settle(f)),
        T::RepairRecorded => {
            AFRESH.filter(|_| state == Repair && f.covers_blockers && !f.base_only)
        }
        T::RebindAsked => {
            AFRESH.filter(|_| matches!(state, Review | GatesClear) && !f.current_blocker)
        }
        T::Moved => match state {
            Review => AFRESH.filter(|_| !f.current_blocker),
            Repair if f.base_only && only_tools => AFRESH,
            GatesClear if !(f.base_only && f.keeps_review) => AFRESH,
            _ => to(state),
        },
        T::PolicyChanged if state == Repair && only_tools => AFRESH,
        T::PolicyChanged | T::GateRecorded | T::BlockerDismissed | T::Imported => settle(f),
        T::Escalated => to(EscalateHuman),
        T::Merged => to(Merged),
        T::Closed => to(Closed),
    }
}

#[test]
fn every_pair_of_state_and_event() {
    let mut triggers: Vec<T> = TABLE.iter().flat_map(|row| row.triggers).copied().collect();
    triggers.sort_by_key(|trigger| *trigger as u8);
    triggers.dedup();
    assert_eq!(triggers.len(), T::Closed as usize + 1, "an event has no row");

    let states = State::OPEN.into_iter().chain([Merged, Closed]).map(Some).chain([None]);
    for from in states {
        for &trigger in &triggers {
            for facts in every_combination() {
                let got = step(from, trigger, &facts);
                assert_eq!(got, expected(from, trigger, &facts), "{from:?} {trigger:?} {facts:?}");
            }
        }
    }
}
