//! The green decision, and the marker that records it.

use jiff::Timestamp;

use super::change::object;
use super::*;
use crate::ci::Ci;
use crate::green::{
    CurrentChange, Green, HeadStatus, Obstacle, command_digest, decide, decide_in_batch,
};
use crate::people::ChangeRequest;
use crate::policy::{MergeMethod, Policy};

pub const VERIFIED: &str = "gates: [code-review]\nproduction_branch: release\nverification:\n\
    - {name: unit, run: unit}\n- {name: e2e, run: e2e, when: production}\n";
const TREE: i64 = 100;

/// What is live but the change itself.
pub struct Around {
    pub old_tests: Option<TreeId>,
    tree: Option<TreeId>,
    base_tip: CommitId,
    head_status: HeadStatus,
    ci: Ci,
    now: i64,
    pub paths: Vec<String>,
    requests: Vec<ChangeRequest>,
}

pub fn fine() -> Around {
    let (tree, base_tip) = (Some(object(TREE)), object(0));
    Around {
        tree,
        old_tests: None,
        base_tip,
        head_status: HeadStatus::Open,
        ci: Ci::not_required(),
        now: 0,
        paths: vec![],
        requests: vec![],
    }
}

pub fn judge(change: &Change, around: Around) -> Result<Green, Vec<Obstacle>> {
    let (moved, branch) = (change.moved(), "topic".parse().unwrap());
    let live = CurrentChange {
        dependencies: &[],
        paths: &around.paths,
        requests: &around.requests,
        old_tests: around.old_tests.as_ref().map(std::slice::from_ref),
        regeneration_owed: false,
        forge_merge_differs: false,
        branch: &branch,
        head: &change.live.head,
        base: &change.live.base,
        base_tip: &around.base_tip,
        moved: moved.as_ref(),
        head_status: around.head_status,
        tree: around.tree.as_ref(),
        ci: &around.ci,
    };
    decide(change, &change.policy, live, Timestamp::from_second(around.now).unwrap())
}

fn obstacles(change: &Change, around: Around) -> Vec<Obstacle> {
    judge(change, around).err().unwrap_or_default()
}

fn clear(policy: &str) -> Change {
    let mut change = Change::new(policy);
    change.review(CODE, &[]);
    change
}

fn marked(policy: &str) -> (Change, Green) {
    let mut change = clear(policy);
    change.policy.verification("unit").is_some().then(|| verify(&mut change, true));
    let green = judge(&change, fine()).unwrap();
    change.ask(|pending| pending.record_green(&green)).unwrap();
    (change, green)
}

fn verify(change: &mut Change, passed: bool) {
    verify_tree(change, TREE, passed);
}

pub fn verify_tree(change: &mut Change, tree: i64, passed: bool) {
    let command = command_digest(change.policy.verification("unit").unwrap(), &change.policy);
    let (name, tree, log) = ("unit".to_owned(), object(tree), Some("logs/unit".to_owned()));
    let run = Verification {
        name,
        tree,
        command,
        passed,
        log,
        duration_ms: 1,
        failure: None,
        flaky: false,
    };
    change.ask(|pending| pending.record_verification(run)).unwrap();
}

fn start_merge(change: &mut Change, green: &Green) -> crate::Result<()> {
    change.ask(|pending| pending.start_merge(green, MergeMethod::Merge, None, vec![]))
}

#[test]
fn the_gates_must_be_clear_under_todays_policy_and_this_version() {
    assert_eq!(obstacles(&Change::new(ONE_GATE), fine()), [Obstacle::NotClear(Review)]);
    let mut change = clear(ONE_GATE);
    assert_eq!(obstacles(&change, fine()), []);
    change.policy = Policy::parse(TWO_REVIEWERS.as_bytes()).unwrap();
    assert_eq!(obstacles(&change, fine()), [Obstacle::PolicyChanged]);
    let too_old = clear("gates: [code-review]\nminimum_gate_version: 999.0.0");
    assert_eq!(obstacles(&too_old, fine()), [Obstacle::GateTooOld]);
}

#[test]
fn a_proven_test_must_pass_on_the_tree_that_lands_unless_a_person_dismisses_it() {
    let mut change = super::proofs::repaired();
    change.prove(result(CODE, &[]), |_, _| TestOutcome::Passed);
    let name = "test of a.rs:f".to_owned();
    assert_eq!(obstacles(&change, fine()), [Obstacle::VerificationOwed(name.clone())]);
    let command = change.test_digest(change.proven_tests().next().unwrap());
    for (passed, left) in
        [(true, vec![]), (false, vec![Obstacle::VerificationFailed(name.clone())])]
    {
        let (name, command, tree) = (name.clone(), command.clone(), object(TREE));
        let run = Verification {
            name,
            tree,
            command,
            passed,
            log: None,
            duration_ms: 1,
            failure: None,
            flaky: false,
        };
        change.ask(|pending| pending.record_verification(run)).unwrap();
        assert_eq!(obstacles(&change, fine()), left);
    }
    change.dismiss("a.rs:f").unwrap();
    assert_eq!(obstacles(&change, fine()), []);
}

#[test]
fn no_move_is_green_but_a_rebase_that_the_policy_keeps() {
    assert_eq!(obstacles(clear(ONE_GATE).rebase(), fine()), [Obstacle::Moved]);
    assert_eq!(obstacles(clear(KEEPING).rebase(), fine()), []);
    assert_eq!(obstacles(clear(KEEPING).edit("a.rs"), fine()), [Obstacle::Moved]);
    let mut retargeted = clear(KEEPING);
    retargeted.live.base = "release".parse().unwrap();
    assert_eq!(obstacles(&retargeted, fine()), [Obstacle::Moved]);
}

#[test]
fn a_pass_is_kept_per_tree_and_command_and_a_failure_voids_it() {
    let owed = [Obstacle::VerificationOwed("unit".to_owned())];
    assert_eq!(obstacles(&clear(VERIFIED), fine()), owed);
    let (mut change, _) = marked(VERIFIED);
    assert_eq!(obstacles(&change, Around { tree: Some(object(101)), ..fine() }), owed);
    assert_eq!(obstacles(&change, Around { tree: None, ..fine() }), [Obstacle::Conflict]);
    for edited in [VERIFIED.replace("run: unit", "run: more"), format!("{VERIFIED}setup: [make]")] {
        let mut change = change.clone();
        change.change_policy(&edited);
        assert_eq!(obstacles(&change, fine()), owed);
    }
    verify(&mut change, false);
    assert_eq!(obstacles(&change, fine()), [Obstacle::VerificationFailed("unit".to_owned())]);
    assert_eq!(change.marker, None);
    verify(&mut change, true);
    assert_eq!(obstacles(&change, fine()), []);
}

#[test]
fn a_verification_is_owed_where_its_when_applies() {
    let mut change = Change::new(VERIFIED);
    change.live.base = "release".parse().unwrap();
    change.review(CODE, &[]);
    verify(&mut change, true);
    assert_eq!(obstacles(&change, fine()), [Obstacle::VerificationOwed("e2e".to_owned())]);
}

#[test]
fn a_clearance_brings_its_passes_but_overrules_no_failure() {
    let clearance = marked(VERIFIED).0.clearance().unwrap();
    assert_eq!(clearance.verifications[0].log, None);
    let mut fresh = Change::new(VERIFIED);
    fresh.take(&clearance);
    assert_eq!(obstacles(&fresh, fine()), []);
    verify(&mut fresh, false);
    fresh.ask(|pending| pending.escalate("it fails here")).unwrap();
    let security = Some(fresh.policy.security_decision(None, &fresh.live.base, &[], b""));
    assert!(fresh.take(&Clearance { security, ..clearance }));
    assert!(obstacles(&fresh, fine()).contains(&Obstacle::VerificationFailed("unit".to_owned())));
}

#[test]
fn ci_must_be_green_and_the_head_on_offer() {
    let change = clear(ONE_GATE);
    let ci = Ci::judge(&[], &[], false);
    assert_eq!(obstacles(&change, Around { ci, ..fine() }), [Obstacle::Ci]);
    for head_status in
        [HeadStatus::Draft, HeadStatus::Closed, HeadStatus::Unpushed, HeadStatus::NoPullRequest]
    {
        assert_eq!(
            obstacles(&change, Around { head_status, ..fine() }),
            [Obstacle::HeadStatus(head_status)]
        );
    }
}

#[test]
fn a_marker_is_bound_to_all_that_it_names() {
    let (change, green) = marked(ONE_GATE);
    let marker = change.marker.clone().unwrap();
    assert!(green.is_marked_by(&marker));
    let other: BranchName = "other".parse().unwrap();
    for stale in [
        GreenMarker { version: "99.0.0".to_owned(), ..marker.clone() },
        GreenMarker { policy: Digest::of("other"), ..marker.clone() },
        GreenMarker { branch: other.clone(), ..marker.clone() },
        GreenMarker { head: object(99), ..marker.clone() },
        GreenMarker { base: other, ..marker.clone() },
        GreenMarker { base_tip: object(99), ..marker.clone() },
    ] {
        assert!(!green.is_marked_by(&stale), "{stale:?}");
    }
    for (now, is_fresh) in [(3600, true), (3601, false), (-3601, false)] {
        let later = judge(&change, Around { now, ..fine() }).unwrap();
        assert_eq!(later.is_marked_by(&marker), is_fresh);
        assert_eq!(marker.is_fresh(&change.policy, later.marker().time), is_fresh);
    }
}

#[test]
fn what_happens_after_the_marker_voids_it_and_stops_the_merge() {
    let events: [fn(&mut Change); 5] = [
        |change| assert_eq!(change.rebase().take_move(), MoveOutcome::Kept),
        |change| change.change_policy(VERIFIED),
        |change| verify(change, false),
        |change| change.ask(PendingEvents::clear_green).unwrap(),
        |change| {
            change.ask(|pending| pending.escalate("wait")).unwrap();
            change.ask(|pending| pending.resume("go on", None)).unwrap();
        },
    ];
    for event in events {
        let (mut change, green) = marked(&format!("{VERIFIED}on_rebase: keep"));
        event(&mut change);
        assert_eq!((change.state, &change.marker), (GatesClear, &None));
        refused(start_merge(&mut change, &green), "ledger-changed");
    }
}

#[test]
fn a_green_marks_no_other_round_or_ledger() {
    let (mut change, green) = marked(ONE_GATE);
    let mut other = change.cloned("other");
    other.review(CODE, &[]);
    refused(other.ask(|pending| pending.record_green(&green)), "ledger-changed");
    change.edit("a.rs").take_move();
    change.review(CODE, &[]);
    refused(change.ask(|pending| pending.record_green(&green)), "ledger-changed");
}

#[test]
fn a_merge_says_who_made_it_and_whether_a_marker_covered_it() {
    for (started, head, expected) in
        [(true, 1, (true, true)), (false, 1, (false, true)), (true, 99, (false, false))]
    {
        let (mut change, green) = marked(ONE_GATE);
        started.then(|| start_merge(&mut change, &green).unwrap());
        change
            .ask(|pending| pending.record_merged(&object(head), Some(object(50)), false))
            .unwrap();
        assert_eq!(change.merge.as_ref().map(|it| (it.by_gate, it.covered)), Some(expected));
        refused(change.ask(|pending| pending.close("too late")), "wrong-state");
    }
}

#[test]
fn a_request_for_changes_is_an_obstacle() {
    let [id, author, body, url] = ["1", "ann", "", ""].map(str::to_owned);
    let request = ChangeRequest { id, author, body, url };
    let around = Around { requests: vec![request.clone()], ..fine() };
    assert_eq!(obstacles(&clear(ONE_GATE), around), [Obstacle::ChangesRequested(request)]);
}

#[test]
fn a_green_in_a_batch_lifts_only_its_parent_and_is_never_a_marker() {
    let mut change = clear(ONE_GATE);
    let (other, around) = (ChangeId::Branch("other".parse().unwrap()), fine());
    let judge = |dependency: Dependency, ahead: &[ChangeId]| {
        let live = CurrentChange {
            dependencies: &[dependency],
            paths: &[],
            requests: &[],
            old_tests: None,
            regeneration_owed: false,
            forge_merge_differs: false,
            branch: &"topic".parse().unwrap(),
            head: &change.live.head,
            base: &change.live.base,
            base_tip: &around.base_tip,
            moved: None,
            head_status: HeadStatus::Open,
            tree: around.tree.as_ref(),
            ci: &around.ci,
        };
        decide_in_batch(
            &change,
            &change.policy,
            live,
            (ahead, InBatch::Last),
            Timestamp::UNIX_EPOCH,
        )
    };
    let ahead = [other.clone()];
    assert!(judge(Dependency::Parent(other.clone()), &[]).is_err());
    assert!(judge(Dependency::Contains(other.clone()), &ahead).is_err());
    let green = judge(Dependency::Parent(other), &ahead).unwrap();
    refused(change.ask(|pending| pending.record_green(&green)), "ledger-changed");
    change.ask(|pending| pending.start_merge(&green, MergeMethod::Merge, None, vec![])).unwrap();

    let head = change.live.head.clone();
    let mut by_someone = change.clone();
    by_someone.ask(|pending| pending.record_merged(&head, None, false)).unwrap();
    change.ask(|pending| pending.record_own_merge(&head, None, false)).unwrap();
    assert_eq!([by_someone, change].map(|it| it.merge.as_ref().unwrap().covered), [false, true]);
}
