//! One round: the tools, and then, unless they block, the reviewers side by side.

mod chain;
mod outside;
mod permits;

use git_gate_core::Result;
use git_gate_core::id::GateName;
use git_gate_core::ledger::Kind;
use git_gate_core::machine::State;
use git_gate_core::policy::Route;
use git_gate_review::brief;

pub(crate) use self::chain::{Review, Reviewed};
pub(crate) use self::outside::check_untouched;
pub(crate) use self::permits::{hand_in, recover};
use crate::case::Case;
use crate::report::{Fault, Outside, Report};
use crate::workshop::Workshop;

/// What keeps a round from being complete.
#[derive(Default)]
pub(crate) struct Unfinished {
    pub errors: Vec<Fault>,
    pub outside: Vec<Outside>,
}

impl Unfinished {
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

    pub fn report(self, case: &Case<'_>) -> Report {
        let mut report = Report::of(case);
        if !self.outside.is_empty() {
            report.conclusion = outside::conclusion(&case.ledger, &self.outside);
        } else if case.ledger.state != State::Review && !self.errors.iter().any(Fault::is_design) {
            // Another tool has blocked, and that is what to mend first.
            return Report { errors: self.errors, ..report };
        }
        Report { outside: self.outside, ..report }.failing(self.errors)
    }
}

pub(crate) fn review(case: &mut Case<'_>) -> Result<Unfinished> {
    case.site.policy.check_version()?;
    case.keep_head()?;
    let round = case.ledger.generation.number;
    let is_on = |case: &Case<'_>| {
        case.ledger.state == State::Review && case.ledger.generation.number == round
    };
    recover(case)?;
    if is_on(case) {
        decide_security(case)?;
    }
    for kind in [Kind::Tool, Kind::Reviewer] {
        if !is_on(case) {
            break;
        }
        let unfinished = run_gates(case, kind)?;
        case.update(|draft| {
            let by_tool = draft.blockers().any(|it| it.current && it.claim.kind == Kind::Tool);
            if by_tool && draft.state == State::Review { draft.cut_short() } else { Ok(()) }
        })?;
        // A tool with no result may be the one that looks for leaked keys.
        if !unfinished.is_empty() {
            return Ok(unfinished);
        }
    }
    Ok(Unfinished::default())
}

fn decide_security(case: &mut Case<'_>) -> Result<()> {
    if !case.ledger.rules.has_security_review() || case.ledger.generation.security.is_some() {
        return Ok(());
    }
    let reviewed = case.change.span.as_reviewed(&case.ledger);
    let span = reviewed.as_ref().unwrap_or(&case.change.span);
    let (target, decision) =
        (span.target_in(&case.site.repo, &case.ledger)?, span.security_decision(&case.site)?);
    case.update(|draft| draft.decide_security(&target, decision))
}

fn run_gates(case: &Case<'_>, kind: Kind) -> Result<Unfinished> {
    let (ledger, policy) = (&case.ledger, &case.site.policy);
    let gates: Vec<_> =
        ledger.missing_gates().filter(|gate| ledger.rules.kind(gate) == kind).collect();
    let mut unfinished = Unfinished::default();
    if gates.is_empty() {
        return Ok(unfinished);
    }
    let reviewed = case.change.span.as_reviewed(ledger);
    let span = reviewed.as_ref().unwrap_or(&case.change.span);
    let workshop = match kind {
        Kind::Tool => Workshop::new(&case.site, ledger, span, case.request.console)?,
        Kind::Reviewer => Workshop::briefed(case, span)?,
    };
    let target = span.target_in(&case.site.repo, ledger)?;
    let review = |gate| Review {
        workshop: &workshop,
        gate,
        target: &target,
        brief: brief::round(ledger, Some(gate), policy.worker_trust_profile),
        design: None,
    };
    let mut reviews: Vec<_> = gates.into_iter().map(review).collect();

    reviews.retain(|review| {
        let runs_code =
            review.chain().iter().any(|it| it.route.is_tool() && it.route != Route::DiffCheck);
        let trusted = if runs_code { case.trust(review.gate.as_str()) } else { Ok(()) };
        let ready = trusted.and_then(|()| review.check_ready());
        ready.map_err(|refusal| unfinished.add(review.gate, Err(refusal))).is_ok()
    });
    // Nobody is paid for a round that cannot be completed.
    if kind == Kind::Reviewer && !unfinished.is_empty() {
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
