//! The same night under `--watch`, while authors submit, hold and commit at random times.

use super::*;
use crate::caller::{Caller, StartedBy};
use crate::next::Takes;
use crate::schedule::queue::{Queue, Surroundings};

const PERSON: Caller =
    Caller { parent: StartedBy::Outside, agent_variable: None, has_terminal: true };

#[derive(Clone, Copy)]
enum Act {
    Submit { first: bool },
    Hold,
    Commit,
}

pub(super) struct Watch {
    queue: Queue,
    /// The places in the schedule that are taken.
    at_work: BTreeSet<usize>,
    /// When, and to which change. The latest comes first.
    acts: Vec<(i64, usize, Act)>,
    /// What the authors have said, kept apart from the ledgers.
    finished: BTreeSet<CommitId>,
    held: BTreeSet<usize>,
}

impl Watch {
    pub fn next_act(&self) -> Option<i64> {
        self.acts.last().map(|it| it.0)
    }

    pub fn note_repair(&mut self, from: &CommitId, head: &CommitId) {
        if self.finished.contains(from) {
            self.finished.insert(head.clone());
        }
    }
}

impl Night {
    fn watched(seed: u64) -> Self {
        let (mut night, mut acts) = (Self::new(seed), Vec::new());
        for change in 0..CHANGES {
            for _ in 0..night.draw(6) {
                let act = match night.draw(8) {
                    0 => Act::Hold,
                    1 => Act::Commit,
                    odds => Act::Submit { first: odds == 2 },
                };
                acts.push((night.draw(2000), change, act));
            }
        }
        acts.sort_by_key(|it| -it.0);
        let run = &mut night.runs[0];
        run.goal.takes = Takes::Submitted;
        run.schedule = Schedule::new([], run.goal, run.schedule.limits, at(0));
        run.changes.clear();
        let (queue, (at_work, finished, held)) =
            (Queue::new(Takes::Submitted, true), Default::default());
        Self { watch: Some(Watch { queue, at_work, acts, finished, held }), ..night }
    }

    /// No run works on a held change, and the first only on a head that its author has finished.
    pub(super) fn check_may_work(&self, run: usize, change: usize) {
        let Some(Watch { finished, held, .. }) = &self.watch else { return };
        assert!(!held.contains(&change), "{change} is held");
        let head = &self.branches[change].change.live.head;
        assert!(run > 0 || finished.contains(head), "{change} was not submitted");
    }

    fn act(&mut self, watch: &mut Watch, change: usize, act: Act) {
        let Branch { change: ledger, is_flawed, landed_at, .. } = &mut self.branches[change];
        let live = ledger.live.clone();
        match act {
            _ if landed_at.is_some() => {}
            Act::Submit { first } => {
                ledger.ask(|pending| pending.submit((&live.head, None), first, PERSON)).unwrap();
                watch.held.remove(&change);
                watch.finished.insert(live.head);
            }
            Act::Hold => {
                ledger.ask(|pending| pending.hold(Some(&live), None, PERSON)).unwrap();
                watch.held.insert(change);
            }
            // On a blocked change, that would be a repair.
            Act::Commit if *is_flawed => {}
            Act::Commit => {
                if ledger.edit("b.rs").moved().is_some() {
                    ledger.take_move();
                }
                for memory in self.runs.iter_mut().filter_map(|it| it.memory.get_mut(&change)) {
                    (memory.done, memory.failure) = Default::default();
                }
            }
        }
    }

    /// What the real run does each time it wakes.
    pub(super) fn take_up(&mut self) {
        let Some(mut watch) = self.watch.take() else { return };
        while let Some((_, change, act)) = watch.acts.pop_if(|it| it.0 <= self.now) {
            self.act(&mut watch, change, act);
        }
        let (run, now) = (&mut self.runs[0], at(self.now));
        for (place, change) in run.changes.iter().enumerate() {
            let ledger = &self.branches[*change].change;
            let is_idle = self.work.iter().all(|it| it.1 > 0 || !it.2.places().contains(&place));
            if run.schedule.is_finished(place) {
                if watch.at_work.remove(&place) {
                    let (next, _) = run.memory[change].answer.clone().unwrap();
                    watch.queue.leave(&ledger.id, next, run.memory[change].seen.clone(), now);
                }
            } else if is_idle && OpenChange::of(ledger).is_some_and(|it| watch.queue.take_news(&it))
            {
                run.schedule.forget(place);
            }
        }
        let open = Vec::from_iter(self.branches.iter().filter_map(|it| OpenChange::of(&it.change)));
        for due in watch.queue.take(&open, (&Surroundings::default(), run.schedule.room()), now) {
            let (change, place) =
                (number(&due.change), run.schedule.add(Some(due.change.clone()), now));
            due.is_first.then(|| run.schedule.put_first(place));
            run.changes.resize(run.changes.len().max(place + 1), change);
            run.changes[place] = change;
            run.memory.insert(change, Memory::default());
            assert!(watch.at_work.insert(place) && run.changes.len() <= CHANGES);
        }
        self.watch = Some(watch);
    }
}

#[test]
fn each_submitted_head_lands_or_has_a_true_reason_and_no_other_is_touched() {
    let ends = std::cell::RefCell::new(BTreeSet::new());
    for_all(any::<u64>(), |seed| {
        if seed % 8 != 0 {
            return;
        }
        let mut night = Night::watched(seed);
        night.play();
        let Watch { finished, held, .. } = night.watch.as_ref().unwrap();
        for (change, branch) in night.branches.iter().enumerate() {
            let next = night.next(0, change, &[change]);
            let is_finished = finished.contains(&branch.change.live.head);
            let (end, is_true) = match &next {
                Next::Done => ("merged", branch.landed_at.is_some()),
                Next::Wait(Until::Submitted(Unfinished::Held)) => ("held", held.contains(&change)),
                Next::Wait(Until::Submitted(Unfinished::NewCommits)) => {
                    ("given back", !is_finished)
                }
                Next::Wait(Until::Submitted(_)) => ("not submitted", !is_finished),
                Next::Wait(Until::Landed(parent)) => ("parent", !night.has_landed(number(parent))),
                Next::Stopped(Why::Blockers) | Next::NeedsPerson(Why::Escalated) => {
                    ("stopped", branch.is_hopeless)
                }
                _ => ("other", false),
            };
            assert!(is_true, "{change} ends with {next:?}");
            ends.borrow_mut().insert(end);
        }
    });
    assert_eq!(ends.into_inner().len(), 6);
}
