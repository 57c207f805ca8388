//! Random requests, from two clones of one change.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::change::{FILES, citing_ci};
use super::moves::report;
use super::*;
use crate::Result;
use crate::formats::CiEvidence;
use crate::ledger::Moved;
use crate::policy::Policy;

const GATES: [&str; 4] = [TOOL, CODE, "second", SECURITY];
const FINDINGS: [&str; 10] = [
    "a.rs:f",
    "a.rs:f critical",
    "a.rs:g",
    "c.rs:j high",
    "c.rs:j high other",
    "lost.rs:k",
    "b.rs:h",
    "b.rs:h regression",
    "c.rs:i advisory",
    "no-file critical",
];

/// In pairs that have the same gates.
pub static POLICIES: LazyLock<Vec<Policy>> = LazyLock::new(|| {
    [
        "gates: [diff-check, code-review, security-review]\non_rebase: keep",
        "gates: [code-review, second]\nmax_repair_cycles: 1",
        "gates: [code-review]\non_rebase: keep\nmax_repair_cycles: 3\nmax_design_rounds: 1",
        "gates: [diff-check, code-review]\nreviewers: {code-review: {run: other}}",
        "gates: [code-review, second, security-review]\nrequire_repair_report: true",
        "gates: [code-review, second]\nreviewers: {second: {run: lint, format: exit}}\n\
         max_repair_cycles: 0",
        "gates: [diff-check, code-review, second, security-review]\non_rebase: keep\n\
         path_rules: [{paths: [a.rs], skip: [diff-check, code-review, security-review]}]",
    ]
    .into_iter()
    .flat_map(|yaml| [yaml.to_owned(), format!("{}\nci: none", yaml.replace("keep", "review"))])
    .map(|yaml| super::change::as_listed(&yaml))
    .collect()
});

type Findings = Vec<&'static str>;

#[derive(Clone, Debug)]
pub enum Request {
    Issue(&'static str),
    /// By a run that read this policy some time ago.
    IssueUnder(usize, &'static str),
    /// A PASS from outside.
    TypeIn,
    /// A FAIL on `a.rs:f`, in an answer that is no valid result.
    FailInvalidly(&'static str),
    Start,
    Cancel,
    Complete {
        findings: Findings,
        cites_ci: bool,
    },
    Record,
    Security(bool),
    CutShort,
    /// `None` is a rebase.
    Commit(Option<&'static str>),
    Retarget,
    /// Its parent lands, and it moves to the parent's base with the same diff.
    Restack,
    /// Checks out the other clone's head, and follows its policy.
    Pull,
    TakeMove {
        repaired: bool,
    },
    Report,
    /// The implementer starts. It fails, or it edits this file.
    Attempt(Option<&'static str>),
    Rebind,
    Dismiss,
    Skip(&'static str),
    /// As if the change touched these paths.
    SkipByPaths(&'static [&'static str]),
    DesignPermit,
    Design(bool),
    Escalate,
    Resume(Option<u32>),
    /// `None` is the other of this one's pair.
    Policy(Option<usize>),
    Import,
    Clearance,
}

fn findings() -> impl Strategy<Value = Findings> + Clone {
    prop_oneof![2 => Just(vec![]), 3 => subsequence(FINDINGS.to_vec(), 1..4)]
}

/// `code-review` and `by` find what is `said`.
fn whole_round(secure: bool, said: &[&'static str], by: &str) -> Vec<Request> {
    let review = |gate| {
        let findings = if gate == by || gate == CODE { said.to_vec() } else { vec![] };
        [Request::Issue(gate), Request::Complete { findings, cites_ci: false }, Request::Record]
    };
    [Request::Security(secure)].into_iter().chain(GATES.into_iter().flat_map(review)).collect()
}

/// One clone passes a head. The other reviews it too, and then takes the first one's clearance.
pub fn second_opinion() -> impl Strategy<Value = [Vec<Request>; 2]> {
    use Request::{Clearance, Commit, Policy, Pull, TakeMove};
    (findings(), any::<bool>()).prop_map(|(said, rebases)| {
        let take = [TakeMove { repaired: true }];
        let rebase = [Commit(None), TakeMove { repaired: false }, Policy(None)];
        let rebase: &[_] = if rebases { &rebase } else { &[] };
        [
            [&[Commit(Some("a.rs"))][..], &take, &whole_round(false, &[], CODE), rebase].concat(),
            [&[Pull][..], &take, &whole_round(false, &said, CODE), &[Clearance]].concat(),
        ]
    })
}

/// Requests that tend to come together, so that a sequence gets far.
pub fn phrase() -> impl Strategy<Value = Vec<Request>> {
    use Request::*;
    let complete = || {
        (findings(), prop::bool::weighted(0.1))
            .prop_map(|(findings, cites_ci)| Complete { findings, cites_ci })
    };
    let commit = || prop::option::weighted(0.7, select(&FILES[..])).prop_map(Commit);
    let round = (any::<bool>(), findings(), select(&GATES[..]))
        .prop_map(|(secure, said, by)| whole_round(secure, &said, by));
    let plain = vec![
        FailInvalidly(CODE),
        FailInvalidly(SECURITY),
        Start,
        Cancel,
        Record,
        CutShort,
        Retarget,
        Restack,
        Pull,
        Report,
        Attempt(None),
        Attempt(Some("c.rs")),
        Rebind,
        Dismiss,
        Dismiss,
        Skip(CODE),
        Skip(TOOL),
        SkipByPaths(&["a.rs"]),
        SkipByPaths(&["a.rs", "b.rs"]),
        DesignPermit,
        Design(true),
        Design(true),
        Design(false),
        Escalate,
        Resume(None),
        Resume(None),
        Resume(Some(2)),
        Security(true),
        Security(false),
        Import,
        Import,
        TakeMove { repaired: false },
    ];
    // The policy or the head moves, or a gate is skipped, between two steps of a round.
    let between = prop_oneof![
        (0..POLICIES.len()).prop_map(|n| vec![Policy(Some(n))]),
        commit().prop_map(|commit| vec![commit, TakeMove { repaired: false }]),
        select(vec![Skip(CODE), SkipByPaths(&["a.rs"])]).prop_map(|skip| vec![skip]),
    ];
    let interrupted = (round.clone(), 0..13usize, between).prop_map(|(mut round, at, between)| {
        round.splice(at..at, between);
        round
    });
    let under_another_policy = (0..POLICIES.len(), select(&GATES[..]))
        .prop_map(|(n, gate)| vec![IssueUnder(n, gate), TypeIn, Record]);
    prop_oneof![
        12 => select(plain).prop_map(|request| vec![request]),
        6 => round.clone(),
        3 => interrupted,
        2 => under_another_policy,
        3 => (round, any::<bool>()).prop_map(|(round, passes)| {
            let repair = [Commit(Some("a.rs")), Report];
            [&round[..], &repair, &round, &[Design(passes)]].concat()
        }),
        2 => (select(&GATES[..]), complete()).prop_map(|(gate, done)| vec![Issue(gate), done]),
        2 => (select(&GATES[..]), complete()).prop_map(|(gate, done)| vec![Issue(gate), done, Record]),
        1 => complete().prop_map(|done| vec![done]),
        1 => commit().prop_map(|commit| vec![commit]),
        6 => (commit(), any::<bool>()).prop_map(|(commit, repaired)| vec![commit, TakeMove { repaired }]),
        3 => prop::option::of(0..POLICIES.len()).prop_map(|n| vec![Policy(n)]),
        2 => Just(vec![Pull, Import, Clearance]),
    ]
}

impl Request {
    /// `None` if there is nothing to ask it about.
    pub fn make(&self, change: &mut Change, other: &Change) -> Option<Result<()>> {
        // Commits are named after the clock, and must differ from the other clone's.
        change.clock = change.clock.max(other.clock);
        let permit = |is_wanted: fn(&Permit) -> bool| {
            change.unspent_permits().filter(|permit| is_wanted(permit)).last().cloned()
        };
        let unfinished = permit(|it| it.result().is_none());
        let finished = permit(|it| it.result().is_some());
        let (moved, fresh, run) = (change.moved(), change.token(), "run".parse().unwrap());
        change.written.clear();
        Some(match self {
            Self::Issue(gate) => change.issue(gate).map(drop),
            Self::IssueUnder(n, gate) => {
                let own = std::mem::replace(&mut change.policy, POLICIES[*n].clone());
                let issued = change.issue(gate).map(drop);
                change.policy = own;
                issued
            }
            Self::TypeIn => {
                let Permit { token, gate, .. } = unfinished?;
                let pass = result(gate.as_str(), &[]);
                change.ask(|it| it.complete_permit(&token, None, pass, Usage::default()).map(drop))
            }
            Self::FailInvalidly(name) => {
                let is_free = change.unspent_permits().all(|it| it.gate != gate(name));
                // The oracle must see the permit being issued.
                is_free.then_some(())?;
                change.issue(name).ok()?;
                let issued = change.written.clone();
                let failed = change.fail_invalidly(name, &["a.rs:f"]);
                change.written.splice(0..0, issued);
                failed
            }
            Self::Start => {
                let token = unfinished?.token;
                change.ask(|pending| pending.start_permit(&token, &run, Runner::Local))
            }
            Self::Cancel => {
                let token = finished.or(unfinished)?.token;
                change.ask(|pending| pending.cancel_permit(&token, "it crashed"))
            }
            Self::Complete { findings, cites_ci } => {
                let Permit { token, gate, head, stage, .. } = unfinished?;
                let said = result(gate.as_str(), findings);
                let said = if *cites_ci { citing_ci(said, &head) } else { said };
                match stage {
                    Stage::Issued => change.complete(&token, said).map(drop),
                    _ => change.ask(|it| {
                        it.complete_permit(&token, Some(&run), said, Usage::default()).map(drop)
                    }),
                }
            }
            Self::Record => record(change, &finished?),
            Self::Security(required) => change.decide_security(*required),
            Self::CutShort => change.ask(PendingEvents::cut_short),
            Self::Commit(file) => {
                match file {
                    Some(file) => change.edit(file),
                    None => change.rebase(),
                };
                Ok(())
            }
            Self::Retarget => {
                let base = if change.live.base.as_str() == "main" { "next" } else { "main" };
                base.parse().map(|base| change.live.base = base)
            }
            Self::Restack => {
                Self::Retarget.make(change, other);
                let moved = change.moved()?;
                let same = change.round.target.as_ref()?.footprint == moved.target.footprint;
                let moved = Move { base_only: same, restacked: same, ..moved };
                change.ask(|pending| pending.take_move(&moved, Moved::ByAnyone).map(drop))
            }
            Self::Pull => {
                change.live = other.live.clone();
                change.follow(other.policy.clone());
                Ok(())
            }
            Self::TakeMove { repaired } => {
                let moved = moved?;
                // A move is never refused.
                let how = if *repaired { Moved::AsARepair } else { Moved::ByAnyone };
                change.ask(|pending| pending.take_move(&moved, how)).unwrap();
                Ok(())
            }
            Self::Report => {
                let (moved, report) = (moved?, report(change.open_keys()));
                change.ask(|pending| pending.record_repair(&moved, report, Usage::default()))
            }
            Self::Attempt(file) => {
                let problem =
                    if change.state == Repair { Problem::Blockers } else { Problem::Conflict };
                let target = change.live.clone();
                let work = file.map(|file| Work {
                    head: change.edit(file).live.head.clone(),
                    report: report(change.open_keys()),
                    edited_tests: vec![EditedTest::new(file, &target.head)],
                    for_reviewers: vec![],
                });
                let ending = work.map_or(Ending::Failed("it crashed".to_owned()), Ending::Accepted);
                change.ask(|pending| {
                    pending.start_attempt(&run, problem, &target)?;
                    pending.end_attempt(&run, ending, Usage::default())
                })
            }
            Self::Rebind => {
                let moved = moved?;
                change.ask(|pending| pending.rebind(&moved, "to be sure"))
            }
            Self::Dismiss => change.dismiss(change.open_keys().first()?.as_str()),
            Self::Skip(name) => {
                let target = change.live.clone();
                change.ask(|pending| pending.skip(&gate(name), &target, "it is down"))
            }
            Self::SkipByPaths(paths) => {
                let (policy, target) = (change.policy.clone(), change.live.clone());
                let paths: Vec<_> = paths.iter().map(ToString::to_string).collect();
                let skipped = change.ask(|pending| pending.skip_by_paths(&policy, &target, &paths));
                let is_skip = |it: &Entry| matches!(it.event, Event::GateSkipped { .. });
                assert!(paths == ["a.rs"] || !change.written.iter().any(is_skip));
                skipped
            }
            Self::DesignPermit => change.ask(|it| it.issue_design_permit(None, fresh).map(drop)),
            Self::Design(passes) => {
                let key = change.redesign_required().pop_first()?;
                change.design(key.as_str(), if *passes { Pass } else { Fail })
            }
            Self::Escalate => change.ask(|pending| pending.escalate("look at this")),
            Self::Resume(cycles) => change.ask(|pending| pending.resume("go on", *cycles)),
            Self::Policy(n) => {
                let this = POLICIES.iter().position(|it| it.digest == change.policy.digest)?;
                change.follow(POLICIES[n.unwrap_or(this ^ 1)].clone());
                Ok(())
            }
            Self::Import => change.ask(|pending| pending.import(&[other.shared_state()]).map(drop)),
            Self::Clearance => {
                let clearance = other.clearance().filter(|it| it.target.is_same(&change.live))?;
                change.ask(|pending| pending.import_clearance(&clearance, "a signer").map(drop))
            }
        })
    }
}

/// With CI evidence that bears out no claim.
pub fn record(change: &mut Change, Permit { token, head, gate, .. }: &Permit) -> Result<()> {
    if gate.is_design() {
        return change.ask(|pending| pending.record_design(token, None).map(drop));
    }
    change.ask(|pending| pending.record_gate(token, Some(&CiEvidence::of(head, &[]))).map(drop))
}
