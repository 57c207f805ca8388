//! Where a change stands when a command ends, and what to do next.

pub(crate) mod comment;
mod elsewhere;
mod json;
mod placed;
mod public;
pub(crate) mod runs;
pub(crate) mod test_times;

use std::path::PathBuf;

use git_gate_core::ci::Ci;
use git_gate_core::green::{HeadStatus, Obstacle, WITH_OLD_TESTS, owed_on_the_tree};
use git_gate_core::id::{CommitId, GateName, Token};
use git_gate_core::ledger::{Hint, Ledger, StepFailure, Verification};
use git_gate_core::machine::State;
use git_gate_core::next::{self, Facts, Goal, Next, StopAt, Unread, Why};
use git_gate_core::people::ChangeRequest;
use git_gate_core::{Code, Refusal};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::json::{FindingEntry, ReportJson};
pub use self::placed::Placed;
pub(crate) use self::public::Public;
use crate::Project;
use crate::change::{Change, Gathered, Judgement, Settled, has_landed};
pub use git_gate_core::next::{Conclusion, Fault, Outcome};

#[derive(Clone, Debug)]
pub struct Report {
    pub ledger: Ledger,
    /// The live head, where git was asked for it.
    pub head: Option<CommitId>,
    pub conclusion: Conclusion,
    pub verification: Vec<Verified>,
    /// `None` if the forge was not asked.
    pub ci: Option<Ci>,
    /// `None` if the live change was not looked at.
    pub head_status: Option<HeadStatus>,
    /// Those that stand on the pull request, if the forge was asked.
    pub change_requests: Vec<ChangeRequest>,
    pub green: bool,
    pub queued: bool,
    /// Another clone has dismissed every open blocker, but has not signed that.
    pub dismissed_elsewhere: bool,
    pub errors: Vec<Fault>,
    pub outside: Vec<Outside>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Verified {
    pub name: String,
    pub status: VerifiedStatus,
    pub log: Option<PathBuf>,
    pub duration_ms: Option<u64>,
    /// Why it did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<StepFailure>,
    /// It passed after a failure on the same tree.
    #[serde(skip_serializing_if = "git_gate_core::is_unset")]
    pub flaky: bool,
    /// This run tried it on the base, where it fails too.
    #[serde(skip_serializing_if = "git_gate_core::is_unset")]
    pub base_fails: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum VerifiedStatus {
    Passed,
    Failed,
    Owed,
    /// A path rule leaves it out.
    Skipped,
}

/// What a reviewer on the `desktop` route needs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outside {
    pub gate: GateName,
    pub worktree: PathBuf,
    pub prompt: PathBuf,
    /// Where the commands expect the result.
    pub result: PathBuf,
    pub permit: Token,
    pub commands: Vec<String>,
}

/// What comes next as far as the review goes, and its conclusion.
fn of_the_review(ledger: &Ledger, facts: &Facts) -> (Next, Conclusion) {
    let goal = Goal { stop_at: StopAt::Clear, ..Goal::default() };
    let next = next::next(ledger, facts, &goal);
    (next.clone(), Conclusion::of(&next, ledger, facts, &goal))
}

impl Report {
    /// From the ledger alone.
    pub fn stored(ledger: Ledger) -> Self {
        Self {
            conclusion: of_the_review(&ledger, &Facts::default()).1,
            head: ledger.merge.as_ref().map(|merge| &merge.head).or(ledger.head()).cloned(),
            green: ledger.merge.as_ref().is_some_and(|merge| merge.covered),
            ledger,
            verification: Vec::new(),
            ci: None,
            head_status: None,
            change_requests: Vec::new(),
            queued: false,
            dismissed_elsewhere: false,
            errors: Vec::new(),
            outside: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// The report on an open change's review alone.
    pub(crate) fn of(change: &Change<'_>) -> Self {
        Self::concluded(change, of_the_review(&change.ledger, &change.facts_of_review()).1)
    }

    fn concluded(change: &Change<'_>, conclusion: Conclusion) -> Self {
        let (head, head_status) = (Some(change.range.head.clone()), Some(change.head_status));
        let mut report =
            Self { head, head_status, conclusion, ..Self::stored(change.ledger.clone()) };
        elsewhere::explain(&change.project.repo, &mut report);
        report
    }

    pub(crate) fn judged(
        change: &Change<'_>,
        judgement: &Judgement,
        next: &Next,
        facts: &Facts,
    ) -> Self {
        let goal = &change.request.goal;
        let mut report = Self::concluded(change, Conclusion::of(next, &change.ledger, facts, goal));
        if goal.stop_at != StopAt::Clear {
            report.verification = verifications(change, judgement, facts);
            report.green = judgement.green.is_ok() && *next != Next::Stopped(Why::NoMarker);
            report.queued = change.is_queued();
        }
        if report.queued && judgement.green.is_err() {
            report.notes.push(
                "it is in the merge queue, but is no longer green: take it out of the queue".into(),
            );
        }
        let requests = facts.obstacles.iter().filter_map(|it| match it {
            Obstacle::ChangesRequested(request) => Some(request.clone()),
            _ => None,
        });
        let errors =
            if let Next::Stopped(Why::Fault(fault)) = next { vec![fault.clone()] } else { vec![] };
        Self { change_requests: requests.collect(), ci: judgement.ci.clone(), errors, ..report }
    }

    /// The report on a change that another run has, or that has ended.
    pub(crate) fn settled(Settled { ledger, busy }: &Settled) -> (Next, Self) {
        let facts = Facts { unread: busy.clone().map(Unread::OtherRun), ..Facts::default() };
        let (next, conclusion) = of_the_review(ledger, &facts);
        (next, Self { conclusion, ..Self::stored(ledger.clone()) })
    }

    /// The report on a change that has been merged or closed. A local merge may not be on the remote yet.
    pub(crate) fn ended(project: &Project, ledger: Ledger, ci: Option<Ci>) -> (Next, Self) {
        let verified = ledger.round.verified.iter().filter(|(_, run)| run.passed);
        let verification =
            verified.map(|(name, run)| Verified::new(&project.repo, name, Some(run))).collect();
        let (next, mut report) = Self::settled(&Settled { ledger, busy: None });
        let base = &report.ledger.identity.base;
        let is_pushed = |tip: &CommitId| has_landed(project, &report.ledger, tip) == Ok(true);
        let is_local = report.ledger.merge.is_some()
            && !project.upstream_tip(base).is_ok_and(|it| it.as_ref().is_some_and(is_pushed));
        if let Some(remote) = project.upstream_remote(base).filter(|_| is_local) {
            let push = format!("git push {} {}", remote.word(), base.word());
            report.conclusion.next = Hint::new("publish it", push);
        }
        (next, Self { verification, ci, ..report })
    }

    /// The first fault is what must be fixed next.
    #[must_use]
    pub(crate) fn failing(mut self, errors: Vec<Fault>) -> Self {
        self.conclusion = errors.first().map_or(self.conclusion, Conclusion::of_fault);
        self.errors.extend(errors);
        self
    }

    /// With a sync that failed, which takes nothing from a merge.
    pub(crate) fn unsent(mut self, failed: Fault) -> Self {
        if self.ledger.merge.is_none() {
            return self.failing(vec![failed]);
        }
        let why = failed.refusal;
        self.notes.push(format!("its sync refs remain ({why}); `git gate sync` removes them"));
        self
    }

    /// For commands that answer only yes or no.
    pub fn refusal(&self) -> Refusal {
        let Conclusion { why, next, .. } = &self.conclusion;
        let code = if self.ledger.state.is_open() { Code::NotGreen } else { Code::WrongState };
        Refusal::new(code, format!("{}: {why}", self.ledger.change()), next.to_string())
    }
}

impl<'a> Gathered<'a> {
    /// For commands that have nothing to say of a settled change.
    pub fn live(self) -> git_gate_core::Result<Change<'a>> {
        match self {
            Self::Open(change) => Ok(*change),
            Self::Settled(settled) => Err(Report::settled(&settled).1.refusal()),
        }
    }
}

impl Verified {
    pub(crate) fn new(
        repo: &git_gate_repo::Repo,
        name: &str,
        run: Option<&git_gate_core::ledger::Verification>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            status: match run {
                Some(run) if run.passed => VerifiedStatus::Passed,
                Some(_) => VerifiedStatus::Failed,
                None => VerifiedStatus::Owed,
            },
            log: run.and_then(|run| run.log.as_ref()).map(|log| repo.gate_dir().join(log)),
            duration_ms: run.map(|run| run.duration_ms),
            failure: run.and_then(|run| run.failure.clone()),
            flaky: run.is_some_and(|run| run.flaky),
            base_fails: false,
        }
    }

    /// With what this process has seen on the change's base.
    pub(crate) fn beside_base(self, change: &Change<'_>) -> Self {
        let has_failed = self.status == VerifiedStatus::Failed;
        Self { base_fails: has_failed && runs::base_fails(change, &self.name), ..self }
    }
}

/// Each that is owed on the tree that would land, and any other that stops the change.
fn verifications(change: &Change<'_>, judgement: &Judgement, facts: &Facts) -> Vec<Verified> {
    let (Change { project, ledger, .. }, terms) = (change, &judgement.terms);
    let is_verified = ledger.state == State::GatesClear || !ledger.round.verified.is_empty();
    let (true, Some(tree)) = (is_verified, judgement.tree.clean()) else { return Vec::new() };
    let failure = |name: &str| facts.failure.as_ref().filter(|it| it.name == name);
    let last = |name: &str| ledger.round.verified.get(name).filter(|it| !it.passed).cloned();
    let shown = |name: &str, run: Option<&Verification>| {
        // For a batch that fails on a failing base, only the base's run is kept.
        let on_base = || runs::on_base(change, project.policy.verification(name)?);
        let run = run.cloned().or_else(|| failure(name).and_then(|_| last(name).or_else(on_base)));
        Verified::new(&project.repo, name, run.as_ref()).beside_base(change)
    };
    let owed = owed_on_the_tree(ledger, &project.policy, terms);
    let owed = owed.iter().map(|(name, command)| shown(name, ledger.verification(tree, command)));
    let old_tests = ledger.round.verified.values().filter(|run| run.name.ends_with(WITH_OLD_TESTS));
    let skipped = terms.skipped.iter().map(|name| match failure(name) {
        Some(_) => shown(name, None),
        None => Verified { status: VerifiedStatus::Skipped, ..shown(name, None) },
    });
    owed.chain(old_tests.map(|run| shown(&run.name, Some(run)))).chain(skipped).collect()
}
