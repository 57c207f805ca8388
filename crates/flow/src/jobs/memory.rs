//! What a run remembers of one change.

use std::collections::BTreeSet;
use std::time::Duration;

use git_gate_core::footprint::Footprint;
use git_gate_core::id::{CommitId, Digest};
use git_gate_core::ledger::{Hint, Unfinished};
use git_gate_core::machine::State;
use git_gate_core::next::{self, Facts, Fault, Job, Next, Takes, TestFailure, Why};
use git_gate_core::{Result, text};
use git_gate_repo::environment;
use jiff::Timestamp;

use super::asked::ForgeRequests;
use crate::change::Change;
use crate::change::updates::HeadNote;
use crate::report::{Outside, runs};

/// The pauses before a base that failed is tested again start at about 10 seconds.
const FIRST_RETEST: u32 = 7;
const LONGEST_RETEST: Duration = Duration::from_secs(30 * 60);

/// What a run's jobs have found that no ledger holds. Each part is dropped when its cause changes.
#[derive(Default)]
pub(crate) struct Memory {
    /// The head that is to land. Only the gate's own commits replace it, or a `submit`.
    pub head: Option<CommitId>,
    /// As of the last reading.
    pub unfinished: Option<Unfinished>,
    /// What that head changes, on a forge.
    lines: Option<Footprint>,
    /// The newest that the gate has made, other than by a repair.
    pub own_head: Option<CommitId>,
    /// Its own lines, if it was against another pull request's branch during this run.
    stacked: Option<Footprint>,
    pub earlier_attempts: usize,
    pub plan_has_failed: bool,
    pub bases: usize,
    pub no_turn: Option<String>,
    pub notes: Vec<String>,
    pub has_started: bool,
    retests: u32,
    retest_at: Option<Timestamp>,

    /// The head, round and policy that the rest is about.
    about: Option<(CommitId, u32, Digest)>,
    pub done: BTreeSet<Job>,
    pub errors: Vec<Fault>,
    pub outside: Vec<Outside>,
    pub rewrite: Option<(String, Hint)>,
    /// Why no implementer was started.
    pub not_repaired: Option<String>,
    /// A request to an API whose outcome was unknown has been followed by another.
    pub has_reconciled: bool,
    pub was_queued: bool,
    pub asked: ForgeRequests,
    /// It shares its test run with no other change.
    pub goes_alone: bool,
    /// The reason that the forge was last told.
    pub published: Option<String>,

    base_tip: Option<CommitId>,
    pub failure: Option<TestFailure>,
}

impl Memory {
    /// Finds out whose the live head is. What the forge has made of a submitted head is submitted too.
    pub(super) fn follow_head(&mut self, change: &mut Change<'_>) -> Result<()> {
        let (live, takes) = (change.range.head.clone(), change.request.goal.takes);
        let submitted = change.ledger.submission.as_ref().map(|it| it.head().clone());
        if let Some(old) = submitted.filter(|it| *it != live && self.is_forges_update(change, it)) {
            change.update(|pending| pending.extend_submission(&old, &live))?;
        }
        if self.own_head.as_ref() == Some(&live)
            || change.ledger.attempts.that_made(&live).is_some()
            || (takes != Takes::Named && change.ledger.is_submitted(&live))
            || self
                .head
                .as_ref()
                .is_some_and(|old| *old != live && self.is_forges_update(change, old))
        {
            self.head = Some(live);
        }
        self.unfinished = change.unfinished(takes)?;
        Ok(())
    }

    /// Someone may push while the forge is at work, so the live head must do what `old` did.
    fn is_forges_update(&self, change: &Change<'_>, old: &CommitId) -> bool {
        let Change { range, ledger, project, .. } = change;
        let still_changes = |lines: &Option<Footprint>| {
            self.head.as_ref() == Some(old)
                && lines.is_some()
                && *lines == range.diff(&project.repo).ok().map(|it| it.footprint())
        };
        let landing = |head| project.repo.merge_tree(&range.base_tip, head).ok()?.clean().cloned();
        // GitHub rebases the rest of a stack when its lowest pull request lands.
        still_changes(&self.stacked)
            || (HeadNote::Updated.is_on(&project.repo, ledger, old) == Ok(true)
                && (still_changes(&self.lines)
                    || landing(old).is_some_and(|tree| Some(tree) == landing(&range.head))))
    }

    /// Drops what was about another head, round, policy or base.
    pub(super) fn follow(&mut self, change: &Change<'_>) {
        let Change { range, ledger, project, pull, .. } = change;
        let lines = || range.diff(&project.repo).ok().map(|it| it.footprint());
        if pull.is_some() && self.head.as_ref() == Some(&range.head) {
            self.lines = lines();
        }
        if self.stacked.is_none() && pull.is_some() && !project.is_protected(&range.identity.base) {
            self.stacked = lines();
        }
        let about = Some((range.head.clone(), ledger.round.number, ledger.rules.digest.clone()));
        if std::mem::replace(&mut self.about, about.clone()) != about {
            (
                self.done,
                self.errors,
                self.outside,
                self.rewrite,
                self.not_repaired,
                self.has_reconciled,
            ) = Default::default();
            (self.was_queued, self.asked, self.goes_alone, self.published, self.failure) =
                Default::default();
        }
        if self.base_tip.replace(range.base_tip.clone()).is_some_and(|tip| tip != range.base_tip) {
            let was_tested = ledger.state == State::GatesClear && self.done.remove(&Job::Verify);
            self.bases += usize::from(self.failure.take().is_some() || was_tested);
            self.published = None;
        }
    }

    /// After a wait, what the forge or the base's tests said may no longer hold.
    pub fn wake(&mut self) {
        self.bases = 0;
        self.asked.wake();
        let (now, pause) =
            (environment::now(), next::pause(FIRST_RETEST + self.retests, LONGEST_RETEST));
        if self.failure.as_ref().is_some_and(|it| it.base_fails)
            && now >= *self.retest_at.get_or_insert(now + pause)
        {
            runs::forget_failures();
            (self.failure, self.retest_at, self.retests) = (None, None, self.retests + 1);
            self.done.remove(&Job::Verify);
        }
    }
}

/// What the reason leaves out.
pub(super) fn notes(
    change: &Change<'_>,
    memory: &Memory,
    next: &Next,
    facts: &Facts,
) -> Vec<String> {
    let (goal, ledger, repo) = (change.request.goal, &change.ledger, &change.project.repo);
    let mut notes = memory.notes.clone();
    let not_repaired = match next {
        _ if !goal.repair => None,
        Next::Stopped(Why::TestFailed(it)) if it.base_fails => {
            Some(format!("{} fails too, in the verification {}", ledger.identity.base, it.name))
        }
        Next::Stopped(Why::TestFailed(_) | Why::Conflict | Why::CiFailed(_))
            if !facts.has_implementer =>
        {
            Some(
                "the policy names no implementer. Add one, such as `implementer: {preset: claude}`"
                    .into(),
            )
        }
        Next::Stopped(Why::Conflict) if facts.only_rebases => {
            Some("that takes a merge commit, which the forge could not rebase".into())
        }
        _ => memory.not_repaired.clone(),
    };
    notes.extend(conflict_notes(change).unwrap_or_default());
    notes.extend(not_repaired.map(|why| format!("no repair was attempted: {why}")));
    match next {
        Next::Stopped(Why::Conflict) if goal.runs && ledger.state == State::Review => {
            notes.push(format!(
                "no reviewer was started; to review it as it is: {} --review-only",
                ledger.change().run_command()
            ))
        }
        Next::Stopped(Why::Blockers) if goal.repair => {
            let tries = text::count(ledger.free_repairs(memory.earlier_attempts), "time");
            notes.push(format!("the implementer tried {tries}, and blockers are still open"));
        }
        // The usual reason for running it again on the same head is a repair that was not committed.
        Next::Stopped(Why::Blockers)
            if goal.runs
                && memory.done.is_empty()
                && repo.work_dir().is_some()
                && repo.current_branch().is_ok_and(|it| it.as_ref() == Some(change.branch()))
                && repo.has_tracked_changes() == Ok(true) =>
        {
            notes.push("this checkout has uncommitted edits, and only commits are reviewed".into());
        }
        _ => {}
    }
    notes
}

/// What the gate resolves in a merge with the base, or why it cannot.
fn conflict_notes(Change { project, range, .. }: &Change<'_>) -> Result<Vec<String>> {
    if range.merged_into(&project.repo, &range.base_tip)?.clean().is_none() {
        return range.why_unresolved(&project.repo);
    }
    let resolutions = range.resolved(&project.repo, &range.base_tip)?.resolutions;
    Ok(resolutions.iter().map(|it| format!("the gate resolves {}", it.describe())).collect())
}
