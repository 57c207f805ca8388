//! The implementer's attempts: how many there were, what agents have cost, which tests were edited.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EditedTest, Event, Ledger, Usage};
use crate::formats::RepairedFinding;
use crate::id::{CommitId, GateName, RunId, TreeId};
use crate::repair::RedCheck;
use crate::{Cost, is_unset};

const MOST_ATTEMPTS: u32 = 5;

/// What an attempt is to repair.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    Blockers,
    Verification,
    Conflict,
    Ci,
    /// The forge's ids of the reviews that ask for changes.
    ChangesRequested(Vec<String>),
}

impl Problem {
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Blockers => "a blocker",
            Self::Verification => "a failed verification",
            Self::Conflict => "a conflict with the base",
            Self::Ci => "red CI",
            Self::ChangesRequested(_) => "a request for changes",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RepairAttempt {
    pub run: RunId,
    /// The round in which it started.
    pub round: u32,
    /// The newest head that was known then.
    pub from: Option<CommitId>,
    pub problem: Problem,
    /// `None` while it runs, and after its run was killed.
    pub ending: Option<Ending>,
    /// What it left in its worktree, if it ran to its end.
    pub tree: Option<TreeId>,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// Recorded before the branch moves, so that no kill leaves a repair without its record.
    Accepted(Work),
    Failed(String),
    /// A limit, an outage or a fault of the machine stopped it. It does not count.
    #[serde(rename = "usage-limit")]
    Outage,
}

/// What an accepted attempt made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    pub head: CommitId,
    pub report: Option<Vec<RepairedFinding>>,
    pub edited_tests: Vec<EditedTest>,
    /// What reviewers should check, such as an assertion that it removed.
    pub for_reviewers: Vec<String>,
}

/// What agents have used and done over a change's life. It follows the change to a new name and to
/// other clones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Used {
    /// Those that spent no review cycle.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub attempts: u32,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub cost: Cost,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub edited_tests: Vec<EditedTest>,
    /// It goes to a new name, and not to other clones.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub red: BTreeSet<RedCheck>,
}

impl Used {
    /// The stricter of the two, in each respect.
    pub(super) fn take(&mut self, other: &Self) {
        self.attempts = self.attempts.max(other.attempts);
        self.cost = self.cost.max(other.cost);
        self.add_tests(&other.edited_tests);
        self.red.extend(other.red.iter().cloned());
    }

    pub(super) fn add_tests<'a>(&mut self, tests: impl IntoIterator<Item = &'a EditedTest>) {
        let mut known: BTreeSet<_> = self.edited_tests.iter().map(EditedTest::origin).collect();
        self.edited_tests.extend(tests.into_iter().filter(|it| known.insert(it.origin())).cloned());
    }
}

impl RepairAttempt {
    /// `None` unless it was accepted.
    pub fn work(&self) -> Option<&Work> {
        if let Some(Ending::Accepted(work)) = &self.ending { Some(work) } else { None }
    }

    pub fn failure(&self) -> Option<&str> {
        if let Some(Ending::Failed(why)) = &self.ending { Some(why) } else { None }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RepairAttempts {
    /// Oldest first.
    pub all: Vec<RepairAttempt>,
    /// The agents that reported tokens, but no cost.
    pub unpriced: BTreeSet<String>,
    pub(super) used: Used,
    /// The attempts and the cost that had been used at the last `resume`.
    renewed: (u32, Cost),
    /// How many of `all` came before that.
    before_resume: usize,
}

impl RepairAttempts {
    /// The accepted attempt that made this commit.
    pub fn that_made(&self, head: &CommitId) -> Option<&RepairAttempt> {
        self.all.iter().rfind(|it| it.work().is_some_and(|work| work.head == *head))
    }

    /// Whether the last attempt at `head` gave a tree that an earlier one had given, and that was no
    /// better then. A further one would be told nothing new.
    pub fn has_repeated(&self, problem: &Problem, (head, round): (&CommitId, u32)) -> bool {
        let Some((last, earlier)) = self.all[self.before_resume..].split_last() else {
            return false;
        };
        let is_current = last.work().map_or(last.round == round, |work| work.head == *head);
        let is_the_same = |it: &RepairAttempt| {
            it.tree == last.tree && (it.work().is_some() || last.work().is_none())
        };
        is_current
            && last.problem == *problem
            && last.tree.is_some()
            && earlier.iter().any(is_the_same)
    }

    /// Whether a repair has been made for this request for changes.
    pub fn has_answered(&self, request: &String) -> bool {
        self.all.iter().filter(|it| it.work().is_some()).any(
            |it| matches!(&it.problem, Problem::ChangesRequested(ids) if ids.contains(request)),
        )
    }

    /// Since the last `resume`.
    pub fn spent(&self) -> u32 {
        self.used.attempts.saturating_sub(self.renewed.0)
    }

    /// The cost of every agent's run since the last `resume`, with or without a result.
    pub fn cost(&self) -> Cost {
        self.used.cost.minus(self.renewed.1)
    }

    /// Takes from any event what concerns attempts and cost.
    pub(super) fn apply(&mut self, event: &Event, round: u32, head: Option<&CommitId>) {
        match event {
            Event::AttemptStarted { run, problem } => {
                let (run, problem) = (run.clone(), problem.clone());
                let (from, usage) = (head.cloned(), Usage::default());
                self.all.push(RepairAttempt {
                    run,
                    round,
                    from,
                    problem,
                    ending: None,
                    tree: None,
                    usage,
                });
                self.used.attempts = self.used.attempts.saturating_add(1);
            }
            Event::AttemptEnded { run, ending, usage, tree } => {
                self.charge(usage);
                match ending {
                    Ending::Accepted(work) => self.used.add_tests(&work.edited_tests),
                    Ending::Outage => self.refund(),
                    Ending::Failed(_) => {}
                }
                if let Some(attempt) = self.all.iter_mut().rfind(|it| it.run == *run) {
                    (attempt.ending, attempt.usage) = (Some(ending.clone()), usage.clone());
                    attempt.tree.clone_from(tree);
                }
            }
            Event::TestsEdited { edit } => self.used.add_tests(&edit.tests),
            // A repair that spends a review cycle is capped by `max_repair_cycles`.
            Event::RepairRecorded { repair } => match self.that_made(&repair.head) {
                Some(_) if repair.spent_cycle => self.refund(),
                Some(_) => {}
                None => self.charge(&repair.usage),
            },
            Event::PermitCompleted { usage, .. } | Event::UsageRecorded { usage, .. } => {
                self.charge(usage)
            }
            Event::Imported { import } => self.used.take(&import.used),
            Event::Resumed { .. } => {
                (self.renewed, self.before_resume) =
                    ((self.used.attempts, self.used.cost), self.all.len());
            }
            _ => {}
        }
    }

    fn refund(&mut self) {
        self.used.attempts = self.used.attempts.saturating_sub(1).max(self.renewed.0);
    }

    fn charge(&mut self, usage: &Usage) {
        self.used.cost = self.used.cost.plus(Cost::reported(usage.cost_usd));
        let is_unpriced = usage.cost_usd.is_none() && usage.output_tokens.is_some();
        self.unpriced.extend(usage.by.clone().filter(|_| is_unpriced));
    }
}

impl Ledger {
    /// The repairs of blockers that spent no cycle, after the first `earlier` attempts: those that
    /// failed, and those of what only tools found.
    pub fn free_repairs(&self, earlier: usize) -> usize {
        let spent_a_cycle =
            |head: &CommitId| self.repairs.iter().any(|it| it.head == *head && it.spent_cycle);
        let own =
            self.attempts.all.iter().skip(earlier).filter(|it| it.problem == Problem::Blockers);
        own.filter(|it| match &it.ending {
            Some(Ending::Accepted(work)) => !spent_a_cycle(&work.head),
            Some(Ending::Failed(_)) => true,
            Some(Ending::Outage) | None => false,
        })
        .count()
    }

    /// A run makes as many of those as there are cycles. Then only a new round's first try is left.
    pub fn is_out_of_tries(&self, earlier: usize) -> bool {
        let has_failed = self.attempts.all.last().is_some_and(|it| it.failure().is_some());
        let at = self.head().map(|head| (head, self.round.number));
        let repeats = self.free_repairs(earlier) > 0
            && at.is_some_and(|at| self.attempts.has_repeated(&Problem::Blockers, at));
        (repeats || self.free_repairs(earlier) >= self.rules.max_repair_cycles.max(1) as usize)
            && (has_failed || !self.blockers().any(|it| it.costs_a_cycle()))
    }

    pub fn max_attempts(&self) -> u32 {
        self.rules.max_repair_attempts.unwrap_or(MOST_ATTEMPTS)
    }

    /// `max_cost`, once the change has cost that much.
    pub fn reached_max_cost(&self) -> Option<Cost> {
        self.rules.max_cost.filter(|most| self.attempts.cost() >= *most)
    }

    /// What a gate should check in the repairs that were made since its last review.
    pub fn notes_for(&self, gate: Option<&GateName>) -> impl Iterator<Item = &String> {
        let last = self.records.iter().rfind(|it| Some(&it.gate) == gate).map_or(0, |it| it.round);
        let unseen = self.attempts.all.iter().filter(move |it| it.round >= last);
        unseen.filter_map(RepairAttempt::work).flat_map(|work| &work.for_reviewers)
    }

    /// What the ledger that takes this one's place in this clone starts with. Another clone gets
    /// the totals, since it cannot check that a person has resumed.
    pub(super) fn used_since_resume(&self) -> Used {
        Used {
            attempts: self.attempts.spent(),
            cost: self.attempts.cost(),
            red: self.red().clone(),
            ..self.used()
        }
    }

    /// What another ledger of this change takes over. The cost matters only under a cap.
    pub(super) fn used(&self) -> Used {
        let Used { attempts, cost, .. } = self.attempts.used;
        let cost = self.rules.max_cost.map_or(Cost::default(), |_| cost);
        Used {
            attempts,
            cost,
            edited_tests: self.unaccepted_tests().cloned().collect(),
            red: BTreeSet::new(),
        }
    }
}
