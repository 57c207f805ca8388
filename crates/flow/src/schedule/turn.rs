//! Takes the turn to land changes, or asks the run that has it to take this run's along.

use std::collections::BTreeMap;
use std::time::Duration;

use git_gate_core::next::{Job, Next};
use git_gate_core::schedule::Schedule;
use git_gate_repo::environment;
use git_gate_repo::lock::Lock;
use jiff::Timestamp;

use super::Item;
use crate::Request;
use crate::jobs::land::waiting::Waiter;

#[derive(Default)]
pub(super) struct Turn {
    /// By place. Each change asks once, and is `None` after the answer.
    asked: BTreeMap<usize, Option<Waiter>>,
    has_told: bool,
}

impl Turn {
    /// How often a run that waits for its turn looks again.
    pub const POLL: Duration = Duration::from_millis(100);

    /// Says whether a batch may start, and gives the lock that it is to hold.
    pub fn take(
        &mut self,
        request: &Request<'_>,
        schedule: &mut Schedule,
        items: &mut [Option<Item<'_>>],
        now: Timestamp,
    ) -> (bool, Option<Lock>) {
        let (goal, batch) = (request.goal, schedule.batch(now));
        let first = batch.iter().find_map(|place| items[*place].as_ref()?.tracked.change());
        // A run inside a test would wait for the run that waits for that test.
        let takes_turns =
            (goal.batches || goal.deadline.is_some()) && !environment::inside_a_gate();
        let Some(first) = first.filter(|_| takes_turns) else { return (true, None) };
        let path = first.project.repo.gate_dir().join("locks/train");
        let own = if goal.batches {
            "git gate land".into()
        } else {
            format!("{} --merge --wait", first.ledger.change().run_command())
        };
        // Where no lock can be taken, the merge lock fails too, and that is reported.
        if let taken @ (Ok(Some(_)) | Err(_)) = Lock::try_acquire(&path, &own) {
            *self = Self::default();
            return (true, taken.ok().flatten());
        }
        let holder = Lock::holder(&path);
        if !std::mem::replace(&mut self.has_told, true) {
            request.console.note(&format!("waiting for {holder}, which is landing changes"));
        }
        let Some(deadline) = goal.deadline else { return (false, None) };
        for place in batch {
            let is_ready = |it: &&mut Item<'_>| {
                it.answer.as_ref().is_some_and(|it| it.0 == Next::Do(Job::Land))
            };
            let Some(Item { tracked, .. }) = items[place].as_mut().filter(is_ready) else {
                continue;
            };
            let asked =
                self.asked.entry(place).or_insert_with(|| Waiter::ask(tracked).ok().flatten());
            if now >= deadline {
                asked
                    .take()
                    .into_iter()
                    .zip(tracked.change())
                    .for_each(|(it, change)| _ = it.take_back(change));
                tracked.memory.no_turn = Some(holder.clone());
                schedule.forget(place);
            } else if asked.take_if(|it| it.is_answered()).is_some() {
                schedule.forget(place);
            }
        }
        (false, None)
    }
}
