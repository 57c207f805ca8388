//! A night of twenty changes under the real table, schedule and search, with a fake clock, random
//! outages, a flaky test, a second run, and pushes that a teammate overtakes or that get no answer.

mod watch;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use jiff::Timestamp;
use proptest::prelude::any;

use self::watch::Watch;
use super::change::{as_listed, object};
use super::properties::for_all;
use super::*;
use crate::batch::{Company, Tested, search};
use crate::ci::{Ci, Status};
use crate::green::{self, CurrentChange, Green, HeadStatus, Obstacle, command_digest};
use crate::id::PrNumber;
use crate::next::{
    self, Facts, Fault, Goal, Job, Next, Seen, Streak, TestFailure, Unread, Until, Why,
};
use crate::policy::MergeMethod;
use crate::schedule::queue::OpenChange;
use crate::schedule::{Limits, Schedule, Start};
use crate::{Code, FaultKind, Refusal};

const CHANGES: usize = 20;
const POLICY: &str = "gates: [code-review]\nverification: [{name: unit, run: unit}]\n";

/// The longest pause, and the time for a lane to come free.
const LATEST: i64 = 90;

/// What only the world knows of a change.
struct Branch {
    change: Change,
    parent: Option<usize>,
    is_flawed: bool,
    is_red: bool,
    /// No repair helps it.
    is_hopeless: bool,
    /// It conflicts once that change has landed, until it is repaired.
    conflicts_with: Option<usize>,
    ci_ends: i64,
    landed_at: Option<i64>,
    locked_by: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Hash)]
enum Service {
    Forge,
    Provider,
}

#[derive(Default)]
struct Memory {
    done: BTreeSet<Job>,
    fault: Option<Streak>,
    failure: Option<TestFailure>,
    /// The last answer, and when it was given.
    answer: Option<(Next, i64)>,
    /// The ledger as it was then.
    seen: Option<OpenChange>,
}

struct Run {
    begins: i64,
    goal: Goal,
    /// For each place, its change.
    changes: Vec<usize>,
    schedule: Schedule,
    memory: BTreeMap<usize, Memory>,
}

struct Night {
    seed: u64,
    draws: u64,
    now: i64,
    branches: Vec<Branch>,
    runs: Vec<Run>,
    outages: Vec<(Service, i64, i64)>,
    /// Work under way: when it ends, and whose it is.
    work: Vec<(i64, usize, Start)>,
    paid: BTreeSet<(usize, CommitId)>,
    passed: BTreeSet<TreeId>,
    /// How many commits teammates have pushed to the base.
    teammates: u32,
    /// What the remote has of the changes whose push got no answer, by the commit that each landed as.
    unanswered: BTreeMap<usize, CommitId>,
    /// With this, the first run is `land --watch`.
    watch: Option<Watch>,
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn id(change: usize) -> ChangeId {
    ChangeId::Pr(PrNumber(change as u32 + 1))
}

fn number(change: &ChangeId) -> usize {
    change.pr().unwrap().0 as usize - 1
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Night {
    fn new(seed: u64) -> Self {
        let (branches, runs, outages, work, paid, passed) = Default::default();
        let (teammates, unanswered) = Default::default();
        let mut night = Self {
            seed,
            draws: 0,
            now: 0,
            branches,
            runs,
            outages,
            work,
            paid,
            passed,
            teammates,
            unanswered,
            watch: None,
        };
        for n in 0..CHANGES {
            let mut earlier =
                |odds| (n > 0 && night.draw(odds) == 0).then(|| night.draw(n as i64) as usize);
            let (parent, conflicts_with) = (earlier(6), earlier(6));
            let mut change = Change::in_clone(&format!("ledger{n}"), as_listed(POLICY));
            let branch = format!("topic{n}").parse().ok();
            let identity = Identity { change: id(n), branch, ..change.identity.clone() };
            change.ask(|pending| pending.link(identity)).unwrap();
            change.clock = 1000 * n as i64;
            change.rebase();
            let [is_flawed, is_red, is_hopeless] = [6, 8, 6].map(|odds| night.draw(odds) == 0);
            let (ci_ends, landed_at, locked_by) = (night.draw(400), None, None);
            night.branches.push(Branch {
                change,
                parent,
                is_flawed,
                is_red,
                is_hopeless,
                conflicts_with,
                ci_ends,
                landed_at,
                locked_by,
            });
        }
        for _ in 0..night.draw(6) {
            let (service, from) =
                ([Service::Forge, Service::Provider][night.draw(2) as usize], night.draw(900));
            let to = from + night.draw(600);
            night.outages.push((service, from, to));
        }
        // The second run may give up early, or repair nothing.
        let second = (0..CHANGES).filter(|_| night.draw(3) == 0).collect();
        let (begins, wait, repair) = (night.draw(600), night.draw(3) * 400, night.draw(2) == 0);
        for (changes, begins, wait, repair) in
            [(Vec::from_iter(0..CHANGES), 0, 8 * 3600, true), (second, begins, wait, repair)]
        {
            let deadline = (wait > 0).then(|| at(begins + wait));
            let goal = Goal { runs: true, repair, deadline, ..Goal::view() };
            let limits = Limits {
                agents: 1 + night.draw(4) as usize,
                tests: 1,
                batch: [1, 5, usize::MAX][night.draw(3) as usize],
                looks_together: night.draw(2) == 0,
            };
            let schedule =
                Schedule::new(changes.iter().map(|it| Some(id(*it))), goal, limits, at(begins));
            let memory = changes.iter().map(|it| (*it, Memory::default())).collect();
            night.runs.push(Run { begins, goal, changes, schedule, memory });
        }
        night
    }

    fn draw(&mut self, below: i64) -> i64 {
        self.draws += 1;
        (hash((self.seed, self.draws)) % below as u64) as i64
    }

    fn memory(&mut self, run: usize, change: usize) -> &mut Memory {
        self.runs[run].memory.get_mut(&change).unwrap()
    }

    /// Half of the outages say when they end.
    fn reach(&self, service: Service) -> Result<(), Fault> {
        let outage = self
            .outages
            .iter()
            .find(|(it, from, to)| *it == service && (*from..*to).contains(&self.now));
        outage.map_or(Ok(()), |(_, from, to)| {
            let kind = FaultKind::Passing((from % 2 == 0).then(|| at(*to)));
            Err(Refusal::new(Code::ApiBusy, "it is down", "wait").of_kind(kind).into())
        })
    }

    fn has_landed(&self, change: usize) -> bool {
        self.branches[change].landed_at.is_some()
    }

    /// The base with these merged in.
    fn tree(&self, batch: &[usize]) -> TreeId {
        let all = (0..CHANGES).filter(|it| self.has_landed(*it) || batch.contains(it));
        let heads = Vec::from_iter(all.map(|it| (it, self.branches[it].change.live.head.clone())));
        object((hash((heads, self.teammates)) >> 1) as i64)
    }

    /// `batch` ends with the change, or goes on after it.
    fn judge(&self, change: usize, batch: &[usize]) -> Result<Green, Vec<Obstacle>> {
        let Branch { change: ledger, parent, conflicts_with, ci_ends, .. } = &self.branches[change];
        let ahead: Vec<_> = batch.iter().take_while(|it| **it != change).copied().collect();
        let conflicts = conflicts_with.is_some_and(|it| self.has_landed(it) || ahead.contains(&it));
        let dependencies = Vec::from_iter(
            parent.filter(|it| !self.has_landed(*it)).map(|it| Dependency::Parent(id(it))),
        );
        let (tree, branch, base_tip) =
            (self.tree(batch), "topic".parse().unwrap(), self.tree(&[]).as_str().parse().unwrap());
        let status = if self.now < *ci_ends { Status::Pending } else { Status::Success };
        let live = CurrentChange {
            dependencies: &dependencies,
            paths: &[],
            requests: &[],
            old_tests: None,
            regeneration_owed: false,
            forge_merge_differs: false,
            branch: &branch,
            head: &ledger.live.head,
            base: &ledger.live.base,
            base_tip: &base_tip,
            moved: None,
            head_status: HeadStatus::Open,
            tree: Some(&tree).filter(|_| !conflicts),
            ci: &Ci { status, ..Ci::not_required() },
        };
        let ahead: Vec<_> = ahead.into_iter().map(id).collect();
        green::decide_in_batch(ledger, &ledger.policy, live, (&ahead, InBatch::Last), at(self.now))
    }

    fn next(&self, run: usize, change: usize, batch: &[usize]) -> Next {
        let (branch, Run { goal, memory, .. }) = (&self.branches[change], &self.runs[run]);
        let Memory { done, fault, failure, .. } = &memory[&change];
        let failed = branch.change.round.verified.values().find(|it| !it.passed);
        let (head, no_signs) = (&branch.change.live.head, || Ok::<_, ()>(None));
        let facts = Facts {
            unfinished: branch.change.unfinished(goal.takes, (head, None), no_signs).unwrap(),
            now: at(self.now),
            unread: branch
                .locked_by
                .filter(|it| *it != run)
                .map(|it| Unread::OtherRun(it.to_string())),
            obstacles: self.judge(change, batch).err().unwrap_or_default(),
            ci: Some(Ci { status: Status::Pending, ..Ci::not_required() }),
            failure: failure.clone().or(failed.map(|_| failure_seen(Seen::Earlier))),
            has_implementer: true,
            done: done.clone(),
            fault: fault.clone(),
            ..Facts::default()
        };
        next::next(&branch.change, &facts, goal)
    }

    /// A flaky test fails one run in ten, but only beside other tests.
    fn test(&mut self, batch: &[usize], company: Company) -> Verification {
        let (tree, policy) = (self.tree(batch), self.branches[0].change.policy.clone());
        let is_flaky =
            company == Company::Any && !self.passed.contains(&tree) && self.draw(10) == 0;
        let passed = !is_flaky && batch.iter().all(|it| !self.branches[*it].is_red);
        self.passed.extend(passed.then(|| tree.clone()));
        let command = command_digest(policy.verification("unit").unwrap(), &policy);
        Verification {
            name: "unit".into(),
            tree,
            command,
            passed,
            log: None,
            duration_ms: 1,
            failure: None,
            flaky: false,
        }
    }

    fn record(&mut self, run: usize, change: usize, tested: Verification) {
        self.memory(run, change).failure = (!tested.passed).then(|| failure_seen(Seen::Twice));
        self.branches[change].change.ask(|pending| pending.record_verification(tested)).unwrap();
    }

    fn perform(&mut self, run: usize, change: usize, job: Job) -> Result<(), Fault> {
        let head = self.branches[change].change.live.head.clone();
        self.check_may_work(run, change);
        match job {
            Job::Tools => {}
            Job::Review => {
                self.reach(Service::Provider)?;
                assert!(self.paid.insert((change, head)), "a head is reviewed twice");
                let Branch { change, is_flawed, .. } = &mut self.branches[change];
                change.review(CODE, if *is_flawed { &["a.rs:total"] } else { &[] });
            }
            Job::Verify => {
                let tested = self.test(&[change], Company::Alone);
                self.record(run, change, tested);
            }
            Job::Repair(what) => return self.repair(change, what),
            job => unreachable!("{job:?}"),
        }
        self.memory(run, change).done.insert(job);
        Ok(())
    }

    fn repair(&mut self, change: usize, what: next::Repair) -> Result<(), Fault> {
        let (reached, ci_ends) = (self.reach(Service::Provider), self.now + self.draw(200));
        let conflicts = self.branches[change].conflicts_with.is_some_and(|it| self.has_landed(it));
        let branch = &mut self.branches[change];
        let (problem, is_real) = match what {
            next::Repair::Blockers => (Problem::Blockers, branch.is_flawed),
            next::Repair::Conflict => (Problem::Conflict, conflicts),
            _ => (Problem::Verification, branch.is_red),
        };
        assert!(is_real, "an implementer is paid for {problem:?} that is not there");
        let (attempt, target) =
            (branch.change.token().as_str().parse().unwrap(), branch.change.live.clone());
        if !branch
            .change
            .ask(|pending| pending.start_attempt(&attempt, problem.clone(), &target))
            .unwrap()
        {
            return Ok(());
        }
        let ending = match reached {
            Err(_) => Ending::Outage,
            Ok(()) if branch.is_hopeless => Ending::Failed("it changed nothing".into()),
            Ok(()) => {
                let head = branch.change.edit("a.rs").live.head.clone();
                Ending::Accepted(Work {
                    head,
                    report: None,
                    edited_tests: vec![],
                    for_reviewers: vec![],
                })
            }
        };
        branch
            .change
            .ask(|pending| pending.end_attempt(&attempt, ending, Usage::default()))
            .unwrap();
        if branch.change.moved().is_some() {
            let (from, head) = (&target.head, branch.change.live.head.clone());
            branch.change.ask(|pending| pending.extend_submission(from, &head)).unwrap();
            self.watch.iter_mut().for_each(|it| it.note_repair(from, &head));
            branch.change.take_move();
            match problem {
                Problem::Blockers => branch.is_flawed = false,
                Problem::Conflict => branch.conflicts_with = None,
                _ => branch.is_red = false,
            }
            branch.ci_ends = ci_ends;
            for memory in self.runs.iter_mut().filter_map(|it| it.memory.get_mut(&change)) {
                (memory.done, memory.failure) = Default::default();
            }
        }
        reached
    }

    fn land(&mut self, run: usize, ready: &[usize]) {
        let mut batch = Vec::new();
        for change in ready {
            batch.push(*change);
            if self.next(run, *change, &batch) != Next::Do(Job::Land) {
                batch.pop();
            }
        }
        if batch.is_empty() {
            return;
        }
        let good = match search(batch.len(), |prefix, company| {
            self.test(&batch[..prefix], company).passed
        }) {
            Tested::Passes => batch.len(),
            Tested::Culprit(position) => position,
            Tested::BaseFails => panic!("a red change has landed"),
        };
        let (passed, landing) = (self.test(&batch[..good], Company::Alone), &batch[..good]);
        landing.iter().for_each(|it| self.record(run, *it, passed.clone()));
        // As under `--push`. The remote refuses a batch that was not tested on its tip.
        let (is_overtaken, is_answered) = (self.draw(5) == 0, self.draw(5) > 0);
        let greens: Vec<_> = landing.iter().map(|it| self.judge(*it, landing).unwrap()).collect();
        for (change, green) in landing.iter().zip(greens) {
            self.check_may_work(run, *change);
            let branch = &mut self.branches[*change];
            assert!(
                !branch.is_flawed && !branch.is_red && branch.ci_ends <= self.now,
                "a false green"
            );
            let (head, commit) =
                (branch.change.live.head.clone(), passed.tree.as_str().parse().ok());
            branch
                .change
                .ask(|pending| {
                    pending.start_merge(&green, MergeMethod::Merge, commit.clone(), vec![])
                })
                .unwrap();
            if is_overtaken {
                continue;
            }
            assert!(branch.landed_at.replace(self.now).is_none(), "a change lands twice");
            match is_answered {
                true => branch
                    .change
                    .ask(|pending| pending.record_own_merge(&head, commit, false))
                    .unwrap(),
                false => self.unanswered.extend(commit.map(|it| (*change, it))),
            }
        }
        if is_overtaken {
            self.teammates += 1;
            return assert!(landing.iter().all(|it| self.judge(*it, landing).is_err()), "untested");
        }
        if let Some(&culprit) = batch.get(good) {
            assert!(self.branches[culprit].is_red, "a good change is blamed");
            let failed = self.test(&[culprit], Company::Alone);
            self.record(run, culprit, failed);
        }
    }

    /// Each reading of a change fetches first.
    fn find_unanswered_pushes(&mut self, changes: &[usize]) {
        for (change, commit) in self.unanswered.extract_if(.., |it, _| changes.contains(it)) {
            let ledger = &mut self.branches[change].change;
            let head = ledger.live.head.clone();
            ledger.ask(|pending| pending.record_merged(&head, Some(commit), false)).unwrap();
            assert!(ledger.merge.as_ref().is_some_and(|it| it.by_gate && it.covered));
        }
    }

    fn end_work(&mut self, run: usize, start: &Start) {
        let changes: Vec<_> = start.places().iter().map(|it| self.runs[run].changes[*it]).collect();
        if let Start::Finish(place) = start {
            self.branches[changes[0]].locked_by.take_if(|it| *it == run);
            return self.runs[run].schedule.release(*place);
        }
        changes.iter().for_each(|it| _ = self.branches[*it].locked_by.get_or_insert(run));
        self.find_unanswered_pushes(&changes);
        let ended = self.reach(Service::Forge).and_then(|()| match start {
            Start::Job { job, .. } if self.next(run, changes[0], &changes) == Next::Do(*job) => {
                self.perform(run, changes[0], *job)
            }
            Start::Land(_) => {
                self.land(run, &changes);
                Ok(())
            }
            _ => Ok(()),
        });
        self.find_unanswered_pushes(&changes);
        for (place, change) in start.places().iter().zip(changes) {
            let (now, memory) = (self.now, self.memory(run, change));
            if ended.is_err() || !matches!(start, Start::Read(_) | Start::Look(_)) {
                memory.fault =
                    ended.clone().err().map(|it| Streak::after(memory.fault.as_ref(), it, at(now)));
            }
            let next = self.next(run, change, &[change]);
            self.branches[change]
                .locked_by
                .take_if(|it| *it == run && !matches!(next, Next::Do(_)));
            let files = [Some(change), self.branches[change].conflicts_with].into_iter().flatten();
            self.runs[run].schedule.report(
                *place,
                next.clone(),
                files.map(|it| it.to_string()).collect(),
                at(now),
            );
            self.memory(run, change).answer = Some((next, now));
            self.memory(run, change).seen = OpenChange::of(&self.branches[change].change);
        }
    }

    /// Since when what the change waits for has been so, if it is.
    fn cause_ended(&self, change: usize, until: &Until) -> Option<i64> {
        let ended = match until {
            Until::Submitted(_) => None,
            Until::Ci(_) => Some(self.branches[change].ci_ends),
            Until::Landed(parent) => self.branches[number(parent)].landed_at,
            Until::Time(time, _) => Some(time.as_second() + 1),
            Until::OtherRun(_) => self.branches[change].locked_by.is_none().then_some(0),
            until => unreachable!("{until:?}"),
        };
        ended.filter(|it| *it <= self.now)
    }

    fn play(&mut self) {
        for _ in 0..100_000 {
            self.take_up();
            for run in (0..self.runs.len())
                .filter(|it| self.runs[*it].begins <= self.now)
                .collect::<Vec<_>>()
            {
                let may_land =
                    self.work.iter().all(|(_, by, it)| *by == run || !matches!(it, Start::Land(_)));
                for start in self.runs[run].schedule.start(at(self.now), may_land) {
                    let longest = match start {
                        Start::Job { job: Job::Review | Job::Repair(_), .. } => 120,
                        Start::Job { job: Job::Verify, .. } | Start::Land(_) => 40,
                        _ => 2,
                    };
                    let ends = self.now + self.draw(longest);
                    self.work.push((ends, run, start));
                }
            }
            let wakes = self.runs.iter().filter(|it| !it.schedule.is_over()).filter_map(|run| {
                match run.begins > self.now {
                    true => Some(run.begins),
                    false => run
                        .schedule
                        .wake_at(at(self.now))
                        .map(|it| (it + Duration::from_millis(999)).as_second()),
                }
            });
            let wakes = wakes.chain(self.watch.as_ref().and_then(Watch::next_act));
            let Some(now) = wakes.chain(self.work.iter().map(|it| it.0)).min() else {
                return assert!(self.runs.iter().all(|it| it.schedule.is_over()), "a run hangs");
            };
            self.now = now;
            self.check_waits();
            if let Some(due) = self.work.iter().position(|it| it.0 == now) {
                let (_, run, start) = self.work.remove(due);
                self.end_work(run, &start);
            }
        }
        panic!("a run does not end");
    }

    fn check_waits(&self) {
        let is_at_work = |change: &usize| {
            let own = self.work.iter().filter(|it| it.1 == 0);
            own.flat_map(|it| it.2.places()).any(|it| self.runs[0].changes[*it] == *change)
        };
        for (change, memory) in self.runs[0]
            .memory
            .iter()
            .filter(|it| !self.runs[0].schedule.is_over() && !is_at_work(it.0))
        {
            let Some((Next::Wait(until), since)) = &memory.answer else { continue };
            let late = self.cause_ended(*change, until).map(|it| self.now - it.max(*since));
            assert!(
                late.is_none_or(|it| it <= LATEST),
                "{change} still waits for {until:?}, {late:?} seconds on"
            );
        }
    }
}

fn failure_seen(seen: Seen) -> TestFailure {
    TestFailure { name: "unit".into(), how: None, seen, base_fails: false, only_with: None }
}

#[test]
fn each_change_of_a_night_lands_or_has_a_true_reason() {
    let ends = std::cell::RefCell::new(BTreeSet::new());
    for_all(any::<u64>(), |seed| {
        // A night is as much work as eight of the other cases.
        if seed % 8 != 0 {
            return;
        }
        let mut night = Night::new(seed);
        night.play();
        for (change, branch) in night.branches.iter().enumerate() {
            let (next, _) = night.runs[0].memory[&change].answer.as_ref().unwrap();
            let (end, is_true) = match next {
                Next::Done => ("merged", branch.landed_at.is_some()),
                Next::Wait(Until::Landed(parent)) => ("parent", !night.has_landed(number(parent))),
                Next::Stopped(Why::Blockers) => ("blocked", branch.is_hopeless && branch.is_flawed),
                Next::NeedsPerson(Why::Escalated) => ("escalated", branch.is_hopeless),
                _ => ("other", false),
            };
            assert!(is_true, "{change} ends with {next:?}");
            ends.borrow_mut().insert(end);
        }
    });
    assert_eq!(ends.into_inner(), ["blocked", "escalated", "merged", "parent"].into());
}
