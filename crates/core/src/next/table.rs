//! The table of what comes next. The first row that holds wins.

use schemars::JsonSchema;
use serde::Serialize;

use super::Next::{self, Do, Done, NeedsPerson, Stopped, Wait};
use super::{
    Facts, ForgeObstacle, Goal, Job, Repair, Seen, StopAt, TestFailure, Unread, Until, Why,
};
use crate::ci::Status;
use crate::green::{HeadStatus, Obstacle};
use crate::ledger::{Dependency, Ledger, Problem, Unfinished};
use crate::machine::State::{self, Closed, EscalateHuman, GatesClear, Merged, Redesign, Review};

/// How often the base may move under a change's tests before the run pauses it.
pub(super) const MOST_BASES: usize = 5;

/// A row, in words.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Rule {
    pub states: &'static [State],
    pub when: &'static str,
    pub next: &'static str,
}

struct Row(Rule, fn(&Case<'_>) -> Option<Next>);

struct Case<'a> {
    ledger: &'a Ledger,
    facts: &'a Facts,
    goal: &'a Goal,
}

const fn row(
    states: &'static [State],
    when: &'static str,
    next: &'static str,
    decide: fn(&Case<'_>) -> Option<Next>,
) -> Row {
    Row(Rule { states, when, next }, decide)
}

const OPEN: &[State] = &State::OPEN;
const REPAIR: &[State] = &[State::Repair];
const UNESCALATED: &[State] = &[Review, State::Repair, Redesign, GatesClear];
const UNBLOCKED: &[State] = &[Review, GatesClear];
const CLEAR: &[State] = &[GatesClear];

#[rustfmt::skip]
const TABLE: &[Row] = &[
    row(&[Merged], "", "done", |_| Some(Done)),
    row(&[Closed], "", "stop", |_| Some(Stopped(Why::Closed))),
    row(OPEN, "another run has it", "wait for that run",
        |c| match &c.facts.unread { Some(Unread::OtherRun(run)) => Some(Wait(Until::OtherRun(run.clone()))), _ => None }),
    row(UNESCALATED, "land, and it is held; --all, and it looks unfinished; --watch, and its head is not submitted", "wait for submit",
        |c| c.unfinished().filter(|_| c.goal.batches && c.facts.unread.is_none())),
    row(OPEN, "its last job had a fault, and the pause is not over", "wait; stop if the fault lasts",
        |c| c.facts.fault.as_ref()?.next(c.goal, c.facts.now)),
    row(&[EscalateHuman], "", "a person",
        |c| (c.facts.unread != Some(Unread::OnTheBase)).then_some(NeedsPerson(Why::Escalated))),
    row(OPEN, "its head cannot be read", "stop", |c| c.facts.unread.clone().map(Why::Unread).map(Stopped)),
    row(OPEN, "the last run ended with a fault at this head", "what that run said", |c| c.last_stop(true)),
    row(UNBLOCKED, "someone else pushed to it during this run", "stop",
        |c| c.facts.moved_meanwhile.then_some(Stopped(Why::MovedMeanwhile))),
    row(OPEN, "a repair or a push was refused, since a commit holds a secret", "a person",
        |c| c.facts.rewrite.clone().map(|(why, how)| NeedsPerson(Why::Rewrite(why, how)))),

    row(&[Redesign], "a design review was left unfinished", "tools",
        |c| c.once(Job::Tools).filter(|_| c.ledger.unspent_permits().next().is_some())),
    row(&[Redesign], "there is a design reviewer, and a plan or --repair", "plan",
        |c| (c.facts.has_design_reviewer && (c.facts.has_plan || c.repairs())).then_some(Do(Job::Plan))),
    row(&[Redesign], "", "stop", |_| Some(Stopped(Why::Redesign))),
    row(REPAIR, "--review-only, and only a reviewer's test ended the round", "tools",
        |c| (c.goal.runs && c.goal.stop_at == StopAt::Clear && c.ledger.is_ended_by_tests()).then_some(Do(Job::Tools))),
    row(REPAIR, "--repair, and the implementer has not failed too often in this run", "repair",
        |c| (c.repairs() && !c.ledger.is_out_of_tries(c.facts.earlier_attempts)).then_some(Do(Job::Repair(Repair::Blockers)))),
    row(REPAIR, "", "stop", |_| Some(Stopped(Why::Blockers))),

    row(UNBLOCKED, "land, and its base is an open change", "wait for that change",
        |c| c.facts.open_base.clone().filter(|_| c.goal.batches).map(Until::Landed).map(Wait)),
    row(&[Review], "the tools have not run", "tools", |c| c.once(Job::Tools)),
    row(CLEAR, "its review no longer stands", "stop",
        |c| c.obstacle(|it| matches!(it, Obstacle::PolicyChanged | Obstacle::GateTooOld | Obstacle::Moved)).map(stopped)),
    row(CLEAR, "--review-only", "done", |c| (c.goal.stop_at == StopAt::Clear).then_some(Done)),
    row(CLEAR, "the forge was asked to update or merge it, and does not show that yet", "wait for the forge",
        |c| c.facts.forge.clone().filter(|it| matches!(it, ForgeObstacle::Updating | ForgeObstacle::Merging)).map(wait_for_forge)),
    row(CLEAR, "another run has been landing changes until the end of --wait", "wait for that run",
        |c| c.facts.no_turn.clone().map(Until::Turn).map(Wait)),
    row(UNBLOCKED, "it conflicts with the base", "repair, or stop; under land, first wait for its parent", |c| {
        c.obstacle(|it| *it == Obstacle::Conflict).filter(|_| c.goal.stop_at != StopAt::Clear)?;
        let wait = c.dependency().filter(|_| c.goal.batches);
        wait.or_else(|| c.repair(Repair::Conflict).filter(|_| !c.facts.only_rebases)).or(Some(Stopped(Why::Conflict)))
    }),
    row(UNBLOCKED, "a test failed in an earlier run, or on another tree", "test it again",
        |c| c.failure().filter(|it| it.seen == Seen::Earlier && c.goal.runs).and_then(|_| c.test())),
    row(UNBLOCKED, "land, and a test fails on the base too", "wait for the base",
        |c| c.failure().filter(|it| it.base_fails && c.goal.batches).map(|it| Wait(Until::BasePasses(it.name.clone())))),
    row(UNBLOCKED, "a test has failed twice, once alone, and passes on the base", "repair",
        |c| c.failure().filter(|it| it.seen == Seen::Twice && !it.base_fails).and_then(|_| c.repair(Repair::Verification))),
    row(UNBLOCKED, "a test has failed", "stop",
        |c| c.last_stop_for_the_base().or_else(|| Some(Stopped(Why::TestFailed(c.failure()?.clone()))))),
    row(&[Review], "--repair, and the tests have not run; under land, only after their repair", "verify",
        |c| c.owed().filter(|_| c.tests_first()).and_then(|_| c.once(Job::Verify))),
    row(&[Review], "a review must come from outside", "wait for it",
        |c| (!c.facts.outside.is_empty()).then(|| Wait(Until::OutsideReview(c.facts.outside.clone())))),
    row(&[Review], "", "review",
        |c| Some(if c.has_done(Job::Review) { stopped(&Obstacle::NotClear(Review)) } else { Do(Job::Review) })),

    row(CLEAR, "a test is owed, and no batch will run it", "verify",
        |c| c.owed().filter(|_| !c.goal.batches && (c.goal.repair || !c.is_for_landing())).and_then(|_| c.once(Job::Verify))),
    row(CLEAR, "it is held", "wait for submit", |c| c.unfinished()),
    row(CLEAR, "its head is a repair that is not pushed", "push", |c| {
        let is_a_repair = c.facts.head.as_ref().is_some_and(|head| c.ledger.attempts.that_made(head).is_some());
        c.once(Job::Push).filter(|_| c.goal.repair && is_a_repair && c.head_status() == Some(HeadStatus::Unpushed))
    }),
    row(CLEAR, "--open-pr, or land and it is submitted; and it is not pushed or has no pull request", "open the pull request", |c| {
        let is_submitted = c.facts.head.as_ref().is_some_and(|head| c.ledger.is_submitted(head));
        let opens = c.goal.opens_pull || (c.goal.batches && is_submitted);
        c.once(Job::OpenPull).filter(|_| opens && matches!(c.head_status(), Some(HeadStatus::Unpushed | HeadStatus::NoPullRequest)))
    }),
    row(CLEAR, "the forge's merge would give another tree", "merge the base in or have it rebased, or stop", |c| {
        let differs = c.obstacle(|it| *it == Obstacle::ForgeMergeDiffers).filter(|_| c.head_status().is_none() && c.dependency().is_none())?;
        let update = if c.facts.only_rebases { c.update(Job::UpdateBranch) } else { c.once(Job::MergeBase) };
        update.filter(|_| c.goal.stop_at == StopAt::Merged).or(Some(stopped(differs)))
    }),
    row(CLEAR, "CI is red", "repair, or stop", |c| {
        let ci = c.facts.ci.as_ref().filter(|ci| ci.status == Status::Failure)?;
        c.repair(Repair::Ci).or(Some(Stopped(Why::CiFailed(ci.failed.clone()))))
    }),
    row(CLEAR, "someone has requested changes", "repair once, then a person", |c| {
        let requests = || c.facts.obstacles.iter().filter_map(|it| match it { Obstacle::ChangesRequested(it) => Some(it), _ => None });
        let repair = requests().find(|it| !c.ledger.attempts.has_answered(&it.id)).and_then(|_| c.repair(Repair::ChangesRequested));
        repair.or_else(|| Some(NeedsPerson(Why::ChangesRequested(requests().next()?.clone()))))
    }),
    row(CLEAR, "it is stacked on a change, or contains a blocked one", "wait for that change", |c| c.dependency()),
    row(CLEAR, "a test is owed, and this command will not run it", "stop",
        |c| c.owed().filter(|_| !c.goal.batches && (!c.goal.runs || c.has_done(Job::Verify))).map(stopped)),
    row(CLEAR, "it is a draft, is not pushed, or has no open pull request", "wait for its author",
        |c| c.head_status().map(Until::OpenForMerging).map(Wait)),
    row(CLEAR, "it is to be merged, and the gate's section of its body is out of date", "edit the body",
        |c| c.once(Job::EditBody).filter(|_| c.goal.stop_at == StopAt::Merged && c.facts.has_old_body)),
    row(CLEAR, "its base was changed, and CI has not run since", "update the branch, or wait", |c| {
        let job = if c.facts.forge == Some(ForgeObstacle::Behind) { Job::UpdateBranch } else { Job::StartCi };
        let goes_on = c.goal.stop_at == StopAt::Merged || c.goal.deadline.is_some();
        c.facts.has_new_base.then(|| c.update(job).filter(|_| goes_on).unwrap_or(wait_for_forge(ForgeObstacle::NewBase)))
    }),
    row(CLEAR, "CI is not green yet", "wait for CI",
        |c| c.obstacle(|it| *it == Obstacle::Ci).and(c.facts.ci.clone()).map(Until::Ci).map(Wait)),
    row(CLEAR, "the last run was stopped by the forge or the base", "what that run said", |c| c.last_stop(false)),
    row(CLEAR, "it is not to be merged", "done",
        |c| (c.goal.stop_at == StopAt::Green && c.facts.obstacles.is_empty()).then_some(Done)),
    row(CLEAR, "it edits the policy's folder, and no person has named it", "a person",
        |c| (c.goal.stop_at == StopAt::Merged && c.facts.edits_policy && !c.goal.is_named).then_some(NeedsPerson(Why::EditsPolicy))),
    row(CLEAR, "land, and the policy asks for an approval or evidence, or forbids the merge", "a person",
        |c| c.facts.unmet.clone().filter(|_| c.goal.batches).map(Why::Unmet).map(NeedsPerson)),
    row(CLEAR, "merge, and it has no fresh green marker", "stop",
        |c| (!c.goal.runs && !c.goal.batches && !c.facts.is_marked).then_some(Stopped(Why::NoMarker))),
    row(CLEAR, "the merge queue has dropped it", "stop",
        |c| (c.facts.was_queued && c.facts.forge != Some(ForgeObstacle::Queued)).then_some(Stopped(Why::LeftQueue))),
    row(CLEAR, "the base has moved during each of five test runs", "wait",
        |c| (c.facts.bases >= MOST_BASES).then_some(Wait(Until::BaseRests))),
    row(CLEAR, "land or --wait, and the forge wants it up to date", "update the branch",
        |c| ((c.goal.batches || c.goal.deadline.is_some()) && c.facts.forge == Some(ForgeObstacle::Behind)).then_some(Do(Job::UpdateBranch))),
    row(CLEAR, "the forge holds it back, and not for want of the gate's own status", "wait for the forge", |c| {
        let is_told = c.facts.is_marked || (c.goal.batches && !c.facts.publishes_status);
        c.facts.forge.clone().filter(|it| is_told || !matches!(it, ForgeObstacle::Blocked(_))).map(wait_for_forge)
    }),
    row(CLEAR, "", "land", |c| Some(Do(if c.goal.stop_at == StopAt::Merged { Job::Land } else { Job::Verify }))),
];

pub fn rules() -> Vec<Rule> {
    TABLE.iter().map(|Row(rule, _)| *rule).collect()
}

pub(super) fn first_that_holds(ledger: &Ledger, facts: &Facts, goal: &Goal) -> Next {
    let mut rows = TABLE.iter().filter(|Row(rule, _)| rule.states.contains(&ledger.state));
    let found = rows.find_map(|Row(_, decide)| decide(&Case { ledger, facts, goal }));
    found.expect("each state's last row always holds")
}

fn stopped(obstacle: &Obstacle) -> Next {
    Stopped(Why::Obstacle(obstacle.clone()))
}

fn wait_for_forge(obstacle: ForgeObstacle) -> Next {
    Wait(Until::Forge(obstacle))
}

impl Case<'_> {
    /// An update that the forge has refused is not asked for again until that refusal is old.
    fn update(&self, job: Job) -> Option<Next> {
        match &self.facts.forge {
            Some(refused @ ForgeObstacle::Rules(_)) => Some(wait_for_forge(refused.clone())),
            _ => self.goal.runs.then_some(Do(job)),
        }
    }

    /// The ledger may have gained a hold since the facts were read.
    fn unfinished(&self) -> Option<Next> {
        let held = self.ledger.hold.as_ref().map(|_| Unfinished::Held);
        held.or(self.facts.unfinished.clone()).map(Until::Submitted).map(Wait)
    }

    fn has_done(&self, job: Job) -> bool {
        self.facts.done.contains(&job)
    }

    /// A job that has finished is not started again until something has changed.
    fn once(&self, job: Job) -> Option<Next> {
        let rests = job == Job::Verify && self.facts.bases >= MOST_BASES;
        (self.goal.runs && !self.has_done(job) && !rests).then_some(Do(job))
    }

    fn obstacle(&self, is_wanted: impl Fn(&Obstacle) -> bool) -> Option<&Obstacle> {
        self.facts.obstacles.iter().find(|it| is_wanted(it))
    }

    fn owed(&self) -> Option<&Obstacle> {
        self.obstacle(Obstacle::is_owed)
    }

    fn head_status(&self) -> Option<HeadStatus> {
        self.facts.obstacles.iter().find_map(|it| match it {
            Obstacle::HeadStatus(head_status) => Some(*head_status),
            _ => None,
        })
    }

    fn dependency(&self) -> Option<Next> {
        self.facts.obstacles.iter().find_map(|it| match it {
            Obstacle::Dependency(Dependency::Parent(parent)) => {
                Some(Wait(Until::Landed(parent.clone())))
            }
            Obstacle::Dependency(Dependency::Contains(other)) => {
                Some(Wait(Until::Settled(other.clone())))
            }
            _ => None,
        })
    }

    fn last_stop(&self, is_a_fault: bool) -> Option<Next> {
        let stop = self.facts.last_stop.as_ref().filter(|it| it.is_a_fault() == is_a_fault)?;
        Some(stop.next(&self.ledger.change().run_command(), self.facts.now))
    }

    fn last_stop_for_the_base(&self) -> Option<Next> {
        self.last_stop(false).filter(|it| matches!(it, Wait(Until::BasePasses(_))))
    }

    fn repairs(&self) -> bool {
        self.goal.repair && !self.facts.moved_meanwhile && self.ledger.hold.is_none()
    }

    /// What is wrong with a change that holds another's commits may be that other's to repair.
    fn repair(&self, what: Repair) -> Option<Next> {
        let may = self.repairs() && self.facts.has_implementer && self.dependency().is_none();
        self.once(Job::Repair(what)).filter(|_| may)
    }

    /// Reviewers cost the most, so they do not look at a head that must be repaired anyway.
    fn tests_first(&self) -> bool {
        let last = self.ledger.attempts.all.last().map(|it| &it.problem);
        self.goal.repair
            && self.goal.stop_at != StopAt::Clear
            && self.dependency().is_none()
            && (!self.goal.batches || last == Some(&Problem::Verification))
    }

    /// A run that does not test before the review pays no heed to an earlier failure until after it.
    fn failure(&self) -> Option<&TestFailure> {
        let counts = self.ledger.state == GatesClear || self.tests_first() || !self.goal.runs;
        self.facts.failure.as_ref().filter(|_| counts && self.goal.stop_at != StopAt::Clear)
    }

    /// Whether only its tests keep it from being merged now.
    fn is_for_landing(&self) -> bool {
        self.goal.stop_at == StopAt::Merged
            && self.facts.forge.is_none()
            && self.facts.unmet.is_none()
            && (self.goal.is_named || !self.facts.edits_policy)
            && self.facts.bases < MOST_BASES
            && self.facts.obstacles.iter().all(Obstacle::is_a_test)
    }

    fn test(&self) -> Option<Next> {
        let lands = self.is_for_landing() && (self.goal.batches || !self.goal.repair);
        if lands { Some(Do(Job::Land)) } else { self.once(Job::Verify) }
    }
}
