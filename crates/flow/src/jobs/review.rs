//! One round: the tools, and then, unless they block, the reviewers side by side.

mod chain;
mod outside;
mod permits;

use git_gate_core::Result;
use git_gate_core::id::GateName;
use git_gate_core::ledger::Kind;
use git_gate_core::machine::State;
use git_gate_review::brief;

pub(crate) use self::chain::{Review, Reviewed};
pub(crate) use self::outside::check_untouched;
pub(crate) use self::permits::{
    checked, end_dead_attempts, end_without_result, hand_in, head_files, recover, with_all_answers,
    with_any_design_fail,
};
use crate::change::Change;
use crate::jobs::reviewer_tests;
use crate::report::{Fault, Outside};
use crate::workspace::Workspace;

/// What keeps a round from being complete.
#[derive(Default)]
pub(crate) struct UnfinishedRound {
    pub errors: Vec<Fault>,
    pub outside: Vec<Outside>,
}

impl UnfinishedRound {
    pub fn is_empty(&self) -> bool {
        self.errors.is_empty() && self.outside.is_empty()
    }

    pub fn add(&mut self, gate: &GateName, reviewed: Result<Reviewed>) {
        match reviewed {
            Ok(Reviewed::Recorded) => {}
            Ok(Reviewed::Outside(outside)) => self.outside.push(*outside),
            Err(refusal) => self.errors.push(Fault::new(gate, refusal)),
        }
    }
}

/// Runs the missing gates of these kinds, one kind after the other.
pub(crate) fn run(change: &mut Change<'_>, kinds: &[Kind]) -> Result<UnfinishedRound> {
    change.project.policy.check_version()?;

    let round = change.ledger.round.number;
    let is_on = |change: &Change<'_>| {
        change.ledger.state == State::Review && change.ledger.round.number == round
    };
    recover(change)?;
    change.refresh()?;
    if is_on(change) {
        decide_security(change)?;
    }
    if is_on(change) && change.project.policy.has_path_rules() {
        skip_by_paths(change)?;
    }
    for &kind in kinds {
        if !is_on(change) {
            break;
        }
        if kind == Kind::Reviewer && !change.update(|pending| pending.may_spend())? {
            break;
        }
        let unfinished = run_gates(change, kind)?;
        change.update(|pending| {
            pending.check_policy()?;
            let by_tool = pending.blockers().any(|it| it.current && it.claim.kind == Kind::Tool);
            if by_tool && pending.state == State::Review { pending.cut_short() } else { Ok(()) }
        })?;
        // A tool with no result may be the one that looks for leaked keys.
        if !unfinished.is_empty() {
            return Ok(unfinished);
        }
        if kind == Kind::Tool && is_on(change) {
            reviewer_tests::before_review(change)?;
        }
    }
    Ok(UnfinishedRound::default())
}

fn decide_security(change: &mut Change<'_>) -> Result<()> {
    if !change.ledger.rules.has_security_review() || change.ledger.round.security.is_some() {
        return Ok(());
    }
    let reviewed = change.range.as_reviewed(&change.project.repo, &change.ledger)?;
    let range = reviewed.as_ref().unwrap_or(&change.range);
    let (target, decision) = (
        range.target_in(&change.project.repo, &change.ledger)?,
        range.security_decision(&change.project)?,
    );
    change.update(|pending| pending.decide_security(&target, decision))
}

fn skip_by_paths(change: &mut Change<'_>) -> Result<()> {
    let (project, reviewed) =
        (&change.project, change.range.as_reviewed(&change.project.repo, &change.ledger)?);
    let range = reviewed.as_ref().unwrap_or(&change.range);
    let (target, paths) =
        (range.target_in(&project.repo, &change.ledger)?, range.ruled_paths(project)?);
    let policy = project.policy.clone();
    change.update(|pending| pending.skip_by_paths(&policy, &target, &paths))
}

fn run_gates(change: &Change<'_>, kind: Kind) -> Result<UnfinishedRound> {
    let (ledger, policy) = (&change.ledger, &change.project.policy);
    let gates: Vec<_> =
        ledger.missing_gates().filter(|gate| ledger.rules.kind(gate) == kind).collect();
    let mut unfinished = UnfinishedRound::default();
    if gates.is_empty() {
        return Ok(unfinished);
    }
    let reviewed = change.range.as_reviewed(&change.project.repo, ledger)?;
    let range = reviewed.as_ref().unwrap_or(&change.range);
    let workspace = match kind {
        Kind::Tool => Workspace::new(&change.project, ledger, range, change.request.console)?,
        Kind::Reviewer => Workspace::briefed(change, range)?,
    };
    let target = range.target_in(&change.project.repo, ledger)?;
    let trust_tests = || change.trust(reviewer_tests::TRUST);
    let review = |gate| Review {
        workspace: &workspace,
        request: &change.request,
        gate,
        target: &target,
        brief: brief::round(ledger, Some(gate), policy.worker_trust_profile),
        design: None,
        trust_tests: &trust_tests,
    };
    let mut reviews: Vec<_> = gates.into_iter().map(review).collect();

    reviews.retain(|review| {
        let runs_code =
            review.chain().iter().any(|it| it.route.is_tool() && it.route.is_a_program());
        let trusted = if runs_code { change.trust(review.gate.as_str()) } else { Ok(()) };
        let ready = trusted.and_then(|()| review.check_ready());
        ready.map_err(|refusal| unfinished.add(review.gate, Err(refusal))).is_ok()
    });
    // Nobody is paid for a round that cannot be completed.
    let will_pass = change.request.goal.deadline.is_some()
        && unfinished.errors.iter().all(|it| it.refusal.is_passing());
    if kind == Kind::Reviewer && !unfinished.is_empty() && !will_pass {
        return Ok(unfinished);
    }
    std::thread::scope(|scope| {
        let running: Vec<_> =
            reviews.iter().map(|it| (it.gate, scope.spawn(|| it.run()))).collect();
        for (gate, thread) in running {
            unfinished
                .add(gate, thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
    });
    Ok(unfinished)
}
