//! What holds after any sequence of requests. [`Change`] compares replay with the live ledger after
//! each of them. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` search further.

use crate::ledger::{Moved, Overlap, Reach, next_reviewer};
use crate::machine::State::EscalateHuman;
use std::cell::RefCell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::change::{FILES, as_listed};
use super::oracle::Oracle;
use super::requests::{POLICIES, Request, phrase, record, second_opinion};
use super::*;

/// The first policy, then who asks what.
type Script = (usize, Vec<(bool, Vec<Request>)>);

pub(super) fn scripts() -> impl Strategy<Value = Script> {
    let scene = prop_oneof![
        12 => (prop::bool::weighted(0.3), phrase()).prop_map(|asked| vec![asked]),
        1 => (any::<bool>(), second_opinion())
            .prop_map(|(is_there, [first, second])| vec![(is_there, first), (!is_there, second)]),
    ];
    (0..POLICIES.len(), vec(scene, 0..25).prop_map(|scenes| scenes.concat()))
}

pub fn for_all<T: std::fmt::Debug>(values: impl Strategy<Value = T>, check: impl Fn(T)) {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let outcome = TestRunner::new(config).run(&values, |value| {
        check(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Calls `after` with each request that is granted, the clone that asked, and the other one.
pub(super) fn play(
    (policy, phrases): Script,
    mut after: impl FnMut(&Request, &Change, &Change),
) -> Change {
    let [mut here, mut there] =
        ["here", "there"].map(|id| Change::in_clone(id, POLICIES[policy].clone()));
    for (is_there, requests) in phrases {
        let (change, other) = if is_there { (&mut there, &here) } else { (&mut here, &there) };
        for request in requests {
            match request.make(change, other) {
                Some(Ok(())) => after(&request, change, other),
                Some(Err(refusal)) => assert!(!refusal.hint.is_empty(), "{refusal}"),
                None => {}
            }
        }
    }
    here
}

#[test]
fn nothing_clears_unreviewed_no_blocker_is_lost_and_the_cap_holds() {
    let seen = RefCell::new(BTreeSet::new());
    for_all(scripts(), |script| {
        let mut oracles = BTreeMap::new();
        for id in ["here", "there"] {
            let opened = Change::in_clone(id, POLICIES[script.0].clone());
            oracles.entry(opened.id.clone()).or_insert_with(Oracle::default).check(&opened);
        }
        play(script, |request, change, _| {
            let oracle = oracles.get_mut(&change.id).unwrap();
            oracle
                .restacked
                .extend(matches!(request, Request::Restack).then(|| change.live.clone()));
            oracle.check(change);
            let written = change.written.iter().map(|entry| serde_json::json!(entry));
            seen.borrow_mut()
                .extend(written.map(|it| format!("{} {}", it["event"]["type"], it["to"])));
        });
    });
    // The sequences must get far enough to mean something.
    for step in [
        r#""gate-recorded" "redesign""#,
        r#""gate-recorded" "escalate-human""#,
        r#""design-recorded" "repair""#,
        r#""design-recorded" "escalate-human""#,
        r#""blocker-dismissed" "gates-clear""#,
        r#""moved" "gates-clear""#,
        r#""gate-skipped" "gates-clear""#,
        r#""policy-changed" "gates-clear""#,
        r#""imported" "repair""#,
        r#""clearance-imported" "gates-clear""#,
        r#""clearance-imported" "repair""#,
    ] {
        assert!(seen.borrow().contains(step), "no sequence had {step}");
    }
}

#[test]
fn a_skip_refuses_the_result_of_a_review_that_was_still_out() {
    for skip in [Request::Skip(CODE), Request::SkipByPaths(&["a.rs"])] {
        let mut change = Change::new(
            "gates: [code-review, second]\npath_rules: [{paths: [a.rs], skip: [code-review]}]",
        );
        let other = change.clone();
        Request::Issue(CODE).make(&mut change, &other).unwrap().unwrap();
        let token = change.unspent_permits().next().unwrap().token.clone();
        skip.make(&mut change, &other).unwrap().unwrap();
        let refusal = change.complete(&token, result(CODE, &["a.rs:f"])).unwrap_err();
        assert!(refusal.message.contains("cancelled"), "{refusal}");
    }
}

#[test]
fn the_order_in_which_gates_record_changes_nothing() {
    let findings = vec!["a.rs:f", "b.rs:h", "c.rs:new", "c.rs:new critical", "c.rs:new advisory"];
    let said = vec(subsequence(findings, 0..4), 3);
    for_all((scripts(), any::<bool>(), said), |(script, freezes, said)| {
        let mut change = play(script, |_, _, _| {});
        if freezes {
            go_on_until(&mut change, Change::is_clear);
            let moved = change.rebase().moved().unwrap();
            change.ask(|pending| pending.rebind(&moved, "to be sure")).unwrap();
        }
        go_on_until(&mut change, |it| it.state == Review && it.moved().is_none());
        let missing = change.missing_gates().filter(|gate| change.owed_correction(gate).is_none());
        let missing: Vec<_> = missing.cloned().collect();
        let tokens: Vec<_> = missing
            .iter()
            .zip(&said)
            .map(|(gate, said)| change.submit(gate.as_str(), said))
            .collect();

        let mut outcomes = Vec::new();
        for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            let mut change = change.clone();
            let in_order = order.into_iter().filter_map(|n| Some((n, tokens.get(n)?)));
            let records: BTreeMap<_, _> =
                in_order.map(|(n, token)| (n, change.record(token).unwrap())).collect();
            let advisories = format!("{:?}", change.advisories());
            outcomes.push((records, change.plan(), change.keys.clone(), advisories));
        }
        outcomes.iter().for_each(|outcome| assert_eq!(*outcome, outcomes[0]));
    });
}

#[test]
fn every_open_state_has_a_way_forward_with_no_dismissal() {
    for_all(scripts(), |script| {
        let mut last = play(script, |request, change, _| {
            use Request::{Clearance, Dismiss, Import, Policy, TakeMove};
            if matches!(request, TakeMove { .. } | Dismiss | Policy(_) | Import | Clearance) {
                go_on_until(&mut change.clone(), Change::is_clear);
            }
        });
        go_on_until(&mut last, Change::is_clear);
    });
}

#[test]
fn an_import_clears_nothing_and_nothing_is_taken_twice() {
    for_all(scripts(), |script| {
        play(script, |request, change, other| match request {
            Request::Import | Request::Clearance => {
                let mut again = change.clone();
                request.make(&mut again, other);
                assert_eq!(again.written, []);
            }
            Request::Record | Request::TakeMove { .. } => {
                let mut before = other.clone();
                before.ask(PendingEvents::record_submitted_failures).unwrap();
                let mut after = before.clone();
                after.import(&[change]);
                assert!(before.state == GatesClear || after.state != GatesClear);
                assert!(after.open_keys().is_superset(&before.open_keys()));
                assert_eq!(after.spent_cycles, before.spent_cycles.max(change.spent_cycles));
            }
            _ => {}
        });
    });
}

#[test]
fn what_stops_a_change_stops_every_change_that_carries_it_on_or_contains_it() {
    for_all((scripts(), any::<[bool; 2]>()), |(script, [goes_on_beside, is_merged])| {
        let mut old = play(script, |_, _, _| {});
        old.ask(PendingEvents::record_submitted_failures).unwrap();
        let (stops, head) =
            (!old.open_keys().is_empty() || old.state == EscalateHuman, old.live.head.clone());
        let shared = Some((*old.live.footprint).clone());
        let overlap = Overlap {
            same_work: true,
            contains_a_head: true,
            shared,
            goes_on_beside,
            ..Overlap::default()
        };
        let mut new = old.cloned("new");
        assert_eq!(old.holds_back(&new, &overlap), stops);
        if is_merged {
            old.ask(|pending| pending.record_merged(&head, None, false)).unwrap();
            assert!(!old.is_carried_on_by(&Overlap { landed: true, ..overlap.clone() }));
        }
        assert!(old.is_carried_on_by(&overlap) && !old.is_replaced_by(&overlap));
        new.ask(|pending| pending.carry_on(&old, &overlap)).unwrap();
        assert_eq!((new.open_keys(), new.spent_cycles), (old.open_keys(), old.spent_cycles));
        assert!(new.state != GatesClear && !old.holds_back(&new, &overlap));
        assert!(old.escalations.is_empty() || new.state == EscalateHuman);
    });
}

#[test]
fn no_reviewer_is_tried_twice_or_after_a_fail() {
    let policy = "gates: [code-review]\nreviewers: {code-review: [{run: a}, {api: {provider: openai, model: m}}, {run: b}, {desktop: true}]}";
    let chain = &Change::new(policy).policy.reviewers.into_values().next().unwrap();
    let reaches = vec![Reach::Unsent, Reach::Answered, Reach::InvalidFail, Reach::Unknown];
    for_all(vec(prop::sample::select(reaches), 4), |reaches| {
        let mut failed = Vec::new();
        while let Some(at) = next_reviewer(chain, &failed) {
            assert_eq!(at, failed.len());
            failed.push((at, reaches[at]));
        }
        let last = reaches.iter().position(|it| matches!(it, Reach::InvalidFail | Reach::Unknown));
        let reaches_desktop = reaches[1] == Reach::Unsent;
        assert_eq!(failed.len(), last.map_or(4, |at| at + 1).min(3 + usize::from(reaches_desktop)));
    });
}

/// Records or cancels each gate's permit. One of the two is always granted.
fn drop_permits(change: &mut Change) {
    let first = |change: &Change| change.unspent_permits().find(|it| !it.gate.is_design()).cloned();
    while let Some(permit) = first(change) {
        record(change, &permit)
            .or_else(|_| change.ask(|pending| pending.cancel_permit(&permit.token, "it crashed")))
            .unwrap();
    }
}

/// Does what each state asks for, with reviewers that pass everything.
pub fn go_on_until(change: &mut Change, is_done: fn(&Change) -> bool) {
    let other = change.clone();
    for _ in 0..30 {
        drop_permits(change);
        if is_done(change) {
            return;
        }
        let requests = match change.state {
            Review | GatesClear if change.moved().is_some() && !change.is_clear() => {
                vec![Request::TakeMove { repaired: false }]
            }
            Review => {
                let gate = change.missing_gates().next().expect("review owes a gate").clone();
                let owed: &[_] =
                    if change.owed_correction(&gate).is_some() { &["a.rs:f"] } else { &[] };
                let token = change.submit(gate.as_str(), owed);
                change.run_tests(&token, |_, _| TestOutcome::Passed);
                change.record(&token).unwrap();
                continue;
            }
            GatesClear => vec![Request::Commit(Some("a.rs"))],
            Repair => vec![Request::Commit(Some("a.rs")), Request::Report],
            Redesign if change.unspent_permits().any(|permit| permit.result().is_some()) => {
                vec![Request::Record]
            }
            Redesign => vec![Request::Design(true)],
            _ => vec![Request::Resume(None)],
        };
        for request in requests {
            request.make(change, &other).unwrap().unwrap();
        }
    }
    panic!("it goes round in circles in {}", change.state);
}

#[test]
fn every_version_that_a_ledger_has_held_is_found_in_another_change() {
    for_all(scripts(), |script| {
        play(script, |_, change, _| {
            let Some(held) = change.newest().map(|it| it.footprint.clone()) else { return };
            let mut later = change.clone();
            for file in FILES {
                let Some(moved) = later.edit(file).moved() else { return };
                _ = later.ask(|pending| pending.take_move(&moved, Moved::ByAnyone));
            }
            assert!(later.patch_in(&held).is_some());
        });
    });
}

proptest! {
    #[test]
    fn lines_are_found_among_any_others(
        own in vec((any::<bool>(), "[a-c]{1,2}"), 1..4),
        more in vec((any::<bool>(), "[ -~]{0,3}"), 0..4),
        is_whole: bool,
    ) {
        let lines_of = |lines: &[(bool, String)], indent: &str| {
            let mut all = crate::footprint::ChangedLines::default();
            for (is_added, text) in lines {
                all.insert("a.rs", *is_added, format!("{indent}{text}").as_bytes());
            }
            all
        };
        let mut change = Change::new(ONE_GATE);
        change.review(CODE, &["a.rs:f"]);
        let mut other = [more, own.clone()].concat();
        other.retain(|(_, text)| is_whole || text.trim() != own[0].1);
        let mut footprint = crate::footprint::Footprint::default();
        footprint.insert("a.rs", &Digest::of("other"));
        let read = |_: &_| Ok(Some(lines_of(&own, "")));
        let found = change.patch_among((&footprint, &lines_of(&other, "  ")), read).unwrap();
        assert_eq!(found.is_some(), is_whole);
    }
}

#[test]
fn an_agents_policy_never_takes_over_a_change_that_is_stopped() {
    let other = Rules::new(&as_listed("gates: [other]"), "a file".to_owned());
    for_all((scripts(), any::<bool>()), |(script, replaces_another)| {
        let change = play(script, |_, _, _| {});
        let chosen = crate::caller::ChosenPolicy { how: "a flag", replaces_another };
        let is_stopped = !change.open_keys().is_empty() || change.state == EscalateHuman;
        let is_refused = |rules| chosen.check_may_record(&change, rules).is_err();
        assert_eq!(is_refused(&other), replaces_another || is_stopped);
        assert_eq!(is_refused(&change.rules), replaces_another);
    });
}
