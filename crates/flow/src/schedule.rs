//! The one scheduler. It reads each change, asks `next`, and gives the job to a thread.

mod choose;
mod dry_run;
mod looking;
mod summary;
mod turn;
mod watching;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use git_gate_core::id::ChangeId;
use git_gate_core::next::{Fault, Job, Next, Stop, Streak};
use git_gate_core::schedule::{LONGEST_PAUSE, Limits, Schedule, Start};
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::Kind;
use git_gate_repo::environment;
use git_gate_repo::process::{self, Jobs};
use jiff::Timestamp;

use self::looking::Seen;
pub use self::summary::{Line, Summary};
use self::turn::Turn;
use self::watching::Labelled;
pub use self::watching::Watcher;
use crate::jobs::land::base::finish_base;
use crate::jobs::land::{self, Landings};
use crate::jobs::{Options, Tracked, tidy};
use crate::report::{Report, runs};
use crate::views::last_run::LastRun;
use crate::views::notify;
use crate::{Request, sync};

/// One change of a run, and the last that is known of it.
struct Item<'a> {
    id: Option<ChangeId>,
    tracked: Tracked<'a>,
    answer: Option<(Next, Result<Report>)>,
    /// Those that it changes.
    files: BTreeSet<String>,
    last_run: Option<LastRun>,
    /// What it was last said to wait for.
    told: Option<String>,
    seen: Option<Seen>,
    /// The last look at it got no answer.
    is_cut_off: bool,
    /// Why other clones have not learnt how it ended.
    unsent: Option<Streak>,
    watcher: Option<(usize, &'a dyn Watcher)>,
}

/// Takes one change as far as `request.goal` asks.
pub fn run(request: &Request<'_>, options: Options) -> Result<Report> {
    crate::jobs::repair::check_sandbox(request)?;
    let item = Item::new(None, Tracked::new(request.clone(), options.into(), Arc::default()));
    drive(request, vec![item]).remove(0).answer.expect("every change is read").1
}

/// Lands the named changes, or else the current one. With `all`, every open one.
pub fn land(
    request: &Request<'_>,
    named: &[String],
    all: bool,
    options: Options,
    watcher: &dyn Watcher,
) -> Result<Summary> {
    let is_one_of_many = all || named.len() > 1;
    let pins_head = request.trust_fork || !options.merge.is_empty();
    if is_one_of_many && pins_head {
        return Err(Refusal::new(
            Code::Usage,
            "--approval, --evidence, --trust-fork and -m are each for one change, and several are named",
            "land that change by itself first, as in: git gate land CHANGE --approval NAME",
        ));
    }
    crate::jobs::repair::check_sandbox(request)?;
    process::allow_many_open_files();
    let (options, landings) =
        (Arc::new(Options { is_one_of_many, pins_head, ..options }), Arc::<Landings>::default());
    let began = Instant::now();
    let (chosen, damaged) = choose::choose(request, named, all, options.only_looks)?;
    let label = |(place, it): (usize, &choose::Chosen)| Labelled {
        console: request.console,
        watcher,
        place,
        change: it.id.clone().filter(|_| is_one_of_many),
    };
    let consoles: Vec<_> = chosen.iter().enumerate().map(label).collect();
    let items = chosen.into_iter().zip(&consoles).map(|(chosen, console)| {
        let request = Request { change: chosen.argument, console, ..request.clone() };
        let mut tracked = Tracked::new(request, options.clone(), landings.clone());
        tracked.memory.head = chosen.head;
        tracked.fetched = chosen.pull.filter(|_| began.elapsed() < LONGEST_PAUSE);
        Item { watcher: Some((console.place, watcher)), ..Item::new(chosen.id, tracked) }
    });
    let mut changes = match options.only_looks {
        true => dry_run::lines(items.collect()),
        false => drive(request, items.collect()).iter().map(Item::last_line).collect(),
    };
    if !options.only_looks && changes.iter().all(|it| it.error.is_none()) {
        changes.extend(finish_base(request).err().map(|it| Line::refused(None, it)));
    }
    changes.extend(damaged.into_iter().map(|it| Line::refused(None, it)));
    let ungated = if all { crate::views::list::left_by_land(request) } else { Vec::new() };
    let used = request.budget.totals(request.started, environment::now());
    Ok(Summary { ungated, ..Summary::new(changes, used, options.only_looks) })
}

fn drive<'a>(request: &Request<'a>, items: Vec<Item<'a>>) -> Vec<Item<'a>> {
    let project = request.project().ok();
    let limits = Limits {
        agents: Jobs::Agents.limit(),
        tests: Jobs::Tests.limit(),
        batch: project.as_ref().map_or(1, |it| it.land_batch()),
        looks_together: project
            .and_then(|it| it.location)
            .is_some_and(|it| it.kind == Kind::Github),
    };
    let mut schedule = Schedule::new(
        items.iter().map(|it| it.id.clone()),
        request.goal,
        limits,
        environment::now(),
    );
    items.iter().for_each(Item::show);
    let (mut items, mut turn) = (Vec::from_iter(items.into_iter().map(Some)), Turn::default());
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        while !schedule.is_over() {
            let now = environment::now();
            let (may_land, mut lock) = turn.take(request, &mut schedule, &mut items, now);
            for start in schedule.start(now, may_land) {
                let take = |place: &usize| {
                    (*place, items[*place].take().expect("one job at a time has a change"))
                };
                let mut taken: Vec<_> = start.places().iter().map(take).collect();
                let (sender, lock) =
                    (sender.clone(), lock.take_if(|_| matches!(start, Start::Land(_))));
                scope.spawn(move || {
                    let work = || work(request, &start, &mut taken, lock.is_some());
                    let read = catch_unwind(AssertUnwindSafe(work));
                    drop(lock);
                    sender.send(read.map(|read| (taken, read)))
                });
            }
            let wake = schedule
                .wake_at(now)
                .map_or(LONGEST_PAUSE, |at| at.duration_since(now).unsigned_abs());
            // The only place where a run waits.
            let first =
                receiver.recv_timeout(wake.min(if may_land { LONGEST_PAUSE } else { Turn::POLL }));
            for returned in first.into_iter().chain(receiver.try_iter()) {
                let (taken, read) = returned.unwrap_or_else(|panic| resume_unwind(panic));
                for (position, (place, mut item)) in taken.into_iter().enumerate() {
                    match item.answer.as_ref().filter(|_| position < read) {
                        Some((next, _)) => {
                            schedule.report(
                                place,
                                next.clone(),
                                item.files.clone(),
                                environment::now(),
                            );
                            item.tell(schedule.will_wait(place));
                        }
                        None if let Some(at) = item.finish_at() => schedule.finish_later(place, at),
                        None => schedule.release(place),
                    }
                    items[place] = Some(item);
                }
            }
            schedule.test_time = Duration::from_millis(runs::longest_ms());
        }
    });
    items.into_iter().flatten().collect()
}

/// Gives how many of the changes, from the first on, have a new answer.
fn work<'a>(
    request: &Request<'a>,
    start: &Start,
    items: &mut [(usize, Item<'a>)],
    has_the_turn: bool,
) -> usize {
    let first = &mut items[0].1;
    let read = match *start {
        Start::Finish(_) => {
            first.finish();
            return 0;
        }
        Start::Read(_) => {
            first.read();
            1
        }
        Start::Look(_) => {
            looking::look(request, items);
            return items.len();
        }
        Start::Job { job, is_stale, .. } => {
            first.perform(job, is_stale);
            1
        }
        Start::Land(_) => {
            let mut others = if has_the_turn { first.tracked.others(request) } else { Vec::new() };
            let most = request.project().map_or(1, |it| it.land_batch());
            items.iter_mut().take(most).for_each(|(_, it)| it.begin(Job::Land));
            let mut ready: Vec<_> =
                items.iter_mut().map(|(_, it)| &mut it.tracked).chain(&mut others).collect();
            land::land(&mut ready).min(items.len())
        }
    };
    items[..read].iter_mut().for_each(|(_, item)| item.conclude());
    read
}

impl<'a> Item<'a> {
    fn new(id: Option<ChangeId>, tracked: Tracked<'a>) -> Self {
        Self {
            id,
            tracked,
            answer: None,
            files: BTreeSet::new(),
            last_run: None,
            told: None,
            seen: None,
            is_cut_off: false,
            unsent: None,
            watcher: None,
        }
    }

    fn read(&mut self) {
        self.tracked.memory.wake();
        self.tracked.read().unwrap_or_else(|refusal| self.tracked.fail(refusal));
    }

    fn perform(&mut self, job: Job, is_stale: bool) {
        let tracked = &mut self.tracked;
        match is_stale.then(|| tracked.read().and_then(|()| tracked.decide(None))).transpose() {
            Err(refusal) => tracked.fail(refusal),
            Ok(Some(decided)) if decided.as_ref().is_none_or(|it| it.0 != Next::Do(job)) => {}
            Ok(_) => {
                self.begin(job);
                let ended = self.tracked.perform(job);
                self.tracked.note(ended);
            }
        }
    }

    fn conclude(&mut self) {
        let (next, report) = self.tracked.conclude();
        if let Some(change) = self.tracked.change().filter(|it| it.records()) {
            self.last_run = change.ledger.state.is_open().then(|| LastRun::of(change));
            let diff = change.span.diff(&change.project.repo);
            self.files = diff.into_iter().flat_map(|it| it.paths()).map(str::to_owned).collect();
        }
        let pull = self.tracked.change().and_then(|it| it.pull.clone());
        self.seen = pull.map(|pull| Seen { pull, at: Instant::now() });
        let queued = match (&next, &report) {
            (Next::Do(job), Ok(report)) => Some(format!("next: {}", job.describe(&report.ledger))),
            _ => None,
        };
        self.record(Stop::of(&next), queued);
        if !matches!(next, Next::Do(_)) {
            self.tracked.let_go();
        }
        self.answer = Some((next, report));
    }

    fn finish_at(&self) -> Option<Timestamp> {
        let unsent = self.unsent.as_ref().filter(|it| it.last.refusal.is_passing());
        unsent?.retry_at(&self.tracked.request.goal)
    }

    /// All that follows from how it has ended: other clones, its branch, and whoever is to be told.
    fn finish(&mut self) {
        self.tracked.let_go();
        let Tracked { request, options, name, .. } = &self.tracked;
        let Some((next, mut report)) = self.answer.take() else { return };
        if let (Ok(report), true) = (&report, options.is_one_of_many) {
            notify::notify(request, Some(&report.ledger));
        }
        let change = report.as_ref().ok().map(|it| it.ledger.change().clone()).or(name.clone());
        let failed = (!options.only_looks).then(|| sync::after(request, change).err()).flatten();
        self.unsent = failed.map(|it| {
            Streak::after(self.unsent.as_ref(), Fault::new("sync", it), environment::now())
        });
        if let Some(Streak { last, .. }) = &self.unsent {
            if self.finish_at().is_some() {
                if self.told.replace(last.task.clone()).as_ref() != Some(&last.task) {
                    request.console.note(&format!("waiting to sync: {}", last.refusal.message));
                }
                return self.answer = Some((next, report));
            }
            report = report.map(|it| it.unsent(last.clone()));
        }
        match &mut report {
            Ok(report) if options.delete_branch => tidy::delete_branch(request, report),
            Err(moved) if moved.code == Code::WrongHead && options.pins_head => {
                let message = "it has new commits, and --approval, --evidence, --trust-fork and -m \
                               hold only for the head that it had when this command started";
                let change = self.id.as_ref().map(ChangeId::word).unwrap_or_default();
                let hint =
                    format!("read them in `git gate show {change}`, then repeat this command");
                *moved = Refusal::new(Code::WrongHead, message, hint);
            }
            _ => {}
        }
        self.answer = Some((next, report));
        self.tell_the_end();
    }
}
