//! Scope, claims, dismissals and advisories.

use super::*;
use crate::ledger::Moved;

/// In round 2, after `a.rs:f` was blocked on and `a.rs` and `b.rs` were edited.
fn repaired(policy: &str) -> Change {
    let mut change = Change::new(policy);
    for gate in change.policy.gates.clone() {
        let findings: &[_] = if gate.as_str() == CODE { &["a.rs:f"] } else { &[] };
        change.review(gate.as_str(), findings);
    }
    change.edit("b.rs").repair("a.rs");
    change
}

fn advisories(change: &Change) -> String {
    words(change.advisories().iter().map(|advisory| &advisory.finding.title))
}

#[test]
fn scope_freezes_once_a_gate_has_recorded_and_stays_so_over_repairs_and_rebases() {
    let mut change = Change::new(ONE_GATE);
    assert_eq!(change.review(CODE, &["a.rs:f"]).scope_mode, Scope::FullAuthority);
    change.repair("a.rs");
    assert_eq!(change.scope(&gate(CODE)), Scope::ScopeFrozen);
    change.rebase().take_move();
    assert_eq!(change.review(CODE, &[]).scope_mode, Scope::ScopeFrozen);
}

#[test]
fn any_other_move_restores_full_authority_until_the_gate_records() {
    let mut change = repaired(WITH_TOOL);
    change.edit("c.rs").take_move();
    change.review(TOOL, &["c.rs:secret"]);
    change.repair("c.rs");
    assert_eq!(change.scope(&gate(TOOL)), Scope::ScopeFrozen);
    assert_eq!(change.plan().next_scope_mode, Scope::FullAuthority);
    assert_eq!(change.review(CODE, &["a.rs:new"]).effective_verdict, Fail);
}

#[test]
fn frozen_scope_demotes_a_new_finding_with_these_exceptions() {
    for (by, finding, verdict) in [
        (CODE, "c.rs:untouched", Pass),
        (CODE, "a.rs:beside-the-blocker", Fail),
        (CODE, "no-file", Fail),
        (CODE, "src/c.rs:g", Fail),
        (CODE, "c.rs:g high", Fail),
        (CODE, "a.rs:f", Fail),
        ("second", "a.rs:f", Fail),
        (CODE, "c.rs:g regression", Fail),
        (CODE, "c.rs:g critical", Fail),
        (SECURITY, "c.rs:g", Fail),
        (TOOL, "c.rs:g", Fail),
        (CODE, "b.rs:new-work", Fail),
    ] {
        let mut change = repaired("gates: [diff-check, code-review, second, security-review]");
        let record = change.review(by, &[finding]);
        assert_eq!(
            (record.claimed_verdict, record.effective_verdict),
            (Fail, verdict),
            "{finding}"
        );
        assert_eq!(record.demoted_to_advisory.len(), usize::from(verdict == Pass));
        assert_eq!(advisories(&change), if verdict == Pass { finding } else { "" });
    }
}

#[test]
fn a_blocker_from_a_round_that_a_gate_sat_out_hides_no_new_work_from_it() {
    let mut change = repaired(WITH_TOOL);
    change.review(TOOL, &["b.rs:secret"]);
    change.repair("b.rs");
    assert_eq!(change.review(CODE, &["b.rs:g"]).effective_verdict, Fail);
}

#[test]
fn what_another_gate_raises_in_this_round_is_not_yet_known() {
    let mut change = repaired(TWO_REVIEWERS);
    change.review(CODE, &["c.rs:g critical"]);
    assert_eq!(change.review("second", &["c.rs:g"]).effective_verdict, Pass);
}

#[test]
fn each_gate_holds_its_own_claim_and_its_silence_closes_only_that() {
    let mut change = Change::new(TWO_REVIEWERS);
    change.review(CODE, &["a.rs:f", "A.rs:f():12"]);
    change.review("second", &["a.rs:f"]);
    assert_eq!(change.claim("a.rs:f", "second").findings[0].explanation, "second says so");
    assert_eq!(change.claim("a.rs:f", CODE).findings.len(), 2);
    change.repair("a.rs");
    assert_eq!(words(change.review(CODE, &[]).resolved_this_round), "a.rs:f");
    assert_eq!(change.open(), "a.rs:f");
    change.review("second", &["a.rs:f"]);
    let claims = [CODE, "second"].map(|by| change.claim("a.rs:f", by));
    assert_eq!(claims.map(|claim| (claim.open, claim.strikes)), [(false, 1), (true, 2)]);
}

#[test]
fn a_blocker_survives_whichever_gate_raises_it_again() {
    let mut change = repaired(TWO_REVIEWERS);
    change.review(CODE, &["b.rs:g"]);
    change.review("second", &["a.rs:f"]);
    assert_eq!((change.state, &*words(change.redesign_required())), (Redesign, "a.rs:f"));
}

#[test]
fn a_blocker_that_a_round_closed_has_not_survived_when_it_comes_back() {
    let mut change = repaired(ONE_GATE);
    change.review(CODE, &[]);
    change.edit("a.rs").take_move();
    change.review(CODE, &["a.rs:f"]);
    assert_eq!(change.state, Repair);
}

#[test]
fn a_dismissal_covers_only_the_claims_that_were_open() {
    let mut change = Change::new(TWO_REVIEWERS);
    refused(change.dismiss("a.rs:f"), "no-such-blocker");
    change.review(CODE, &["a.rs:f"]);
    change.dismiss("a.rs:f").unwrap();
    change.review("second", &["a.rs:f"]);
    assert_eq!((change.state, &*words(change.blockers().map(|it| it.gate))), (Repair, "second"));
}

#[test]
fn a_dismissed_finding_is_an_advisory_until_its_file_changes() {
    let mut change = Change::new(ONE_GATE);
    change.review(CODE, &["a.rs:f"]);
    change.dismiss("a.rs:f").unwrap();
    assert!(change.is_clear());
    change.edit("b.rs").take_move();
    assert_eq!(change.review(CODE, &["a.rs:f reworded"]).effective_verdict, Pass);
    assert_eq!(advisories(&change), "a.rs:f reworded");
    assert_eq!(words(change.standing_dismissals().map(|it| &it.reason)), "it cannot happen");

    change.edit("a.rs").take_move();
    assert_eq!((&*change.open(), change.standing_dismissals().count()), ("a.rs:f", 0));
    assert_eq!(change.review(CODE, &["a.rs:f reworded"]).effective_verdict, Fail);
    assert_eq!(advisories(&change), "");
}

#[test]
fn a_dismissal_covers_nothing_more_severe_and_no_other_serious_finding() {
    for (seen, later, verdict) in [
        ("a.rs:f slow", "a.rs:f high slow", Fail),
        ("a.rs:f high slow", "a.rs:f critical slow", Fail),
        ("a.rs:f high slow", "a.rs:f high crash", Fail),
        ("a.rs:f high slow", "a.rs:f high SLOW", Pass),
        ("a.rs:f high slow", "a.rs:f sluggish", Pass),
    ] {
        let mut change = Change::new(ONE_GATE);
        change.review(CODE, &[seen]);
        change.dismiss("a.rs:f").unwrap();
        let mut other = change.cloned("other");
        other.review(CODE, &[later]);
        let mut importer = change.clone();
        importer.import(&[&other]);
        assert_eq!(importer.is_clear(), verdict == Pass, "{later}");
        other.take(&change.clearance().unwrap());
        assert_eq!(other.is_clear(), verdict == Pass, "{later}");

        change.edit("b.rs").take_move();
        assert_eq!(change.review(CODE, &[seen, later]).effective_verdict, verdict, "{later}");
        if verdict == Fail {
            change.edit("b.rs");
            let moved = change.moved().unwrap();
            change.ask(|pending| pending.take_move(&moved, Moved::AsARepair)).unwrap();
            change.review(CODE, &[seen]);
            assert!(change.is_clear(), "the dismissed finding alone holds nothing open");
        }
    }
}

#[test]
fn only_a_finding_in_a_file_that_is_known_and_unchanged_is_demoted() {
    let files = ["Docs/old.md", "a.rs", "lib/b.rs", "b.rs", "d.rs", "src/d.rs"].map(str::to_owned);
    for (finding, verdict) in [
        ("docs/old.md:style", Pass),
        ("old.md:style", Fail),
        ("gone.rs:style", Fail),
        ("d.rs:may-mean-the-repaired-file", Fail),
        ("b.rs:known", Fail),
    ] {
        let mut change = Change::new(ONE_GATE);
        change.review(CODE, &["lib/b.rs:known"]);
        change.repair("src/d.rs");
        let token = change.submit(CODE, &[finding]);
        let record = change.ask(|pending| {
            pending.head_has(&files);
            pending.record_gate(&token, None)
        });
        assert_eq!(record.unwrap().effective_verdict, verdict, "{finding}");
    }
}

#[test]
fn a_dismissal_of_a_key_with_no_file_lapses_at_the_next_round() {
    let mut change = Change::new(ONE_GATE);
    change.review(CODE, &["lint:exit"]);
    change.dismiss("lint:exit").unwrap();
    change.rebase().take_move();
    assert_eq!(change.open(), "lint:exit");
}

#[test]
fn advisories_are_kept_once_each_and_block_nothing() {
    let mut change = Change::new(TWO_REVIEWERS);
    change.review(CODE, &["a.rs:f advisory naming"]);
    change.review("second", &["a.rs:f advisory NAMING"]);
    assert!(change.is_clear());
    change.edit("a.rs").take_move();
    change.review(CODE, &["a.rs:f advisory docs", "a.rs:f"]);
    assert_eq!(advisories(&change), "a.rs:f advisory docs, a.rs:f advisory NAMING");
    assert_eq!(words(change.claim("a.rs:f", CODE).findings.iter().map(|it| &it.title)), "a.rs:f");
}

#[test]
fn a_tools_advisory_goes_when_the_tool_no_longer_gives_it() {
    let mut change = Change::new(WITH_TOOL);
    change.review(TOOL, &["a.rs:skipped advisory"]);
    change.edit("a.rs").take_move();
    change.review(TOOL, &[]);
    assert_eq!(advisories(&change), "");
}

#[test]
fn what_each_event_looks_through_does_not_grow_with_the_past() {
    let mut change = Change::new(ONE_GATE);
    for round in 0..20 {
        let finding = format!("a.rs:f{round}");
        change.review(CODE, &[&finding]);
        change.dismiss(&finding).unwrap();
        change.edit("a.rs").take_move();
    }
    assert_eq!((change.keys.len(), change.dismissals.len()), (20, 20));
    assert_eq!((change.live_keys().count(), change.standing.len()), (1, 0));
}
