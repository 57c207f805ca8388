//! The one scheduler. It reads each change, asks `next`, and gives the job to a thread.

mod choose;
mod dry_run;
mod intake;
mod land;
mod lines;
mod looking;
mod progress;
mod summary;
mod surroundings;
mod turn;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use git_gate_core::id::ChangeId;
use git_gate_core::next::{Fault, Job, Next, RecordedStop, Streak};
use git_gate_core::schedule::{LONGEST_PAUSE, Limits, Schedule, Start};
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::ForgeKind;
use git_gate_repo::environment;
use git_gate_repo::process::Jobs;
use jiff::Timestamp;

use self::intake::Intake;
pub use self::land::land;
pub(crate) use self::land::watch_lock;
pub use self::lines::Lines;
use self::looking::SeenPull;
use self::progress::Labelled;
pub use self::progress::Screen;
pub use self::summary::{Line, Summary};
use self::turn::Turn;
use crate::jobs::{Options, Tracked, tidy};
use crate::report::{Report, runs};
use crate::views::last_run::LastRun;
use crate::views::notify;
use crate::{Project, Request, sync};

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
    seen: Option<SeenPull>,
    /// The last look at it got no answer.
    is_cut_off: bool,
    /// Why other clones have not learnt how it ended.
    unsent: Option<Streak>,
    /// Under `land`.
    console: Option<&'a Labelled<'a>>,
}

/// Takes one change as far as `request.goal` asks.
pub fn run(request: &Request<'_>, options: Options) -> Result<Report> {
    crate::jobs::repair::check_sandbox(request)?;
    let item = Item::new(None, Tracked::new(request.clone(), options.into(), Arc::default()));
    drive(request, vec![item], None).remove(0).answer.expect("every change is read").1
}

fn limits(project: Option<&Project>) -> Limits {
    let forge = project.and_then(|it| it.location.as_ref());
    Limits {
        agents: Jobs::Agents.limit(),
        tests: Jobs::Tests.limit(),
        batch: project.map_or(1, Project::land_batch),
        looks_together: forge.is_some_and(|it| it.kind == ForgeKind::Github),
    }
}

/// Gives the changes back, but for those that `intake` has brought.
fn drive<'a>(
    request: &Request<'a>,
    items: Vec<Item<'a>>,
    mut intake: Option<&mut Intake<'_, 'a>>,
) -> Vec<Item<'a>> {
    let mut schedule = Schedule::new(
        items.iter().map(|it| it.id.clone()),
        request.goal,
        limits(request.project().ok().as_ref()),
        environment::now(),
    );
    items.iter().for_each(Item::show);
    let (mut items, mut turn) = (Vec::from_iter(items.into_iter().map(Some)), Turn::default());
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        while intake.as_mut().is_some_and(|it| it.poll(&mut schedule, &mut items))
            || !schedule.is_over()
        {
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
            let first = receiver.recv_timeout(wake.min(match (may_land, &intake) {
                (false, _) => Turn::POLL,
                (true, Some(_)) => Intake::POLL,
                (true, None) => LONGEST_PAUSE,
            }));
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
            crate::jobs::land::land(&mut ready).min(items.len())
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
            console: None,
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
            let diff = change.range.diff(&change.project.repo);
            self.files = diff.into_iter().flat_map(|it| it.paths()).map(str::to_owned).collect();
        } else if let (Err(_), Some(id), Ok(repo)) =
            (&report, &self.id, self.tracked.request.repo())
        {
            self.last_run = LastRun::of_unread(&repo, id).or(self.last_run.take());
        }
        let pull = self.tracked.change().and_then(|it| it.pull.clone());
        self.seen = pull.map(|pull| SeenPull { pull, at: Instant::now() });
        let queued = match (&next, &report) {
            (Next::Do(job), Ok(report)) => Some(format!("next: {}", job.describe(&report.ledger))),
            _ => None,
        };
        self.record(RecordedStop::of(&next), queued);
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
