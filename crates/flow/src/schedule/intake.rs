//! Takes up the changes that are submitted or gated while a run goes on, and lets go of those that
//! it is done with. Between two looks at the remote it only reads files.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use git_gate_core::id::{ChangeId, LedgerId};
use git_gate_core::ledger::Unfinished;
use git_gate_core::next::{Next, Takes, Until, Why, pause};
use git_gate_core::schedule::Schedule;
use git_gate_core::schedule::queue::{OpenChange, Queue};
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::Pull;
use git_gate_repo::environment;
use git_gate_repo::files::{self, Version};
use git_gate_repo::store::Follower;
use jiff::Timestamp;

use super::land::Run;
use super::surroundings::LiveProject;
use super::{Item, Line, choose, limits};
use crate::Request;
use crate::jobs::land::base::{finish_base, is_ahead};

/// Between two looks at the remote, for the changes that were left.
const REMOTE_GAP: Duration = Duration::from_secs(60);

pub(super) struct Intake<'r, 'a> {
    run: &'r mut Run<'a>,
    queue: Queue,
    ledgers: Follower<OpenChange>,
    live: LiveProject,
    /// By place in the schedule.
    at_work: BTreeMap<usize, LedgerId>,
    /// Those that are still open.
    left: BTreeMap<LedgerId, Left>,
    next_look: Timestamp,
    asks_forge: bool,
    /// What could not be read at the last look, and has been told.
    unreadable: Vec<String>,
    unpushed: Option<Unpushed>,
}

/// The last failed push of what another run has landed.
struct Unpushed {
    why: String,
    tries: u32,
    again: Timestamp,
}

struct Left {
    change: ChangeId,
    row: usize,
    pull: Option<Pull>,
    /// If it has new commits: the version of its branch's file at the last look.
    branch: Option<Option<Version>>,
}

impl<'r, 'a> Intake<'r, 'a> {
    /// How often it looks at the ledgers.
    pub const POLL: Duration = Duration::from_millis(500);

    pub fn new(run: &'r mut Run<'a>) -> Result<Self> {
        let (live, takes) = (LiveProject::new(run.request)?, run.request.goal.takes);
        if takes == Takes::Submitted {
            run.request
                .console
                .note("watching: `git gate submit` hands it a change, and Ctrl-C ends it");
        }
        Ok(Self {
            queue: Queue::new(takes, limits(Some(&live.project)).looks_together),
            ledgers: Follower::new(live.project.store.clone(), OpenChange::of),
            at_work: BTreeMap::new(),
            left: BTreeMap::new(),
            next_look: run.request.started,
            asks_forge: false,
            unreadable: Vec::new(),
            unpushed: None,
            live,
            run,
        })
    }

    /// Says whether the run goes on even with nothing to do.
    pub fn poll(&mut self, schedule: &mut Schedule, items: &mut Vec<Option<Item<'a>>>) -> bool {
        let (request, now) = (self.run.request, environment::now());
        let is_first = self.next_look == request.started;
        for (place, id) in
            Vec::from_iter(self.at_work.extract_if(.., |it, _| schedule.is_finished(*it)))
        {
            self.leave(id, items[place].take().expect("it is back from its last job"), now);
        }
        let has_time = request.goal.deadline.is_some_and(|it| now < it)
            && !request.budget.is_spent()
            && request.dir.exists();
        if !has_time && !is_first {
            return false;
        } else if self.next_look <= now {
            self.look_at_remote(now);
            self.next_look = environment::now() + REMOTE_GAP;
        }
        let bases = self.live.surroundings.bases.clone();
        let mut unreadable = Vec::from_iter(self.live.refresh(request).err());
        let has_moved = self.live.surroundings.bases != bases;
        if request.pushes
            && request.goal.takes == Takes::Submitted
            && (has_moved || self.unpushed.as_ref().is_some_and(|it| it.again <= now))
        {
            self.push_base();
        }
        schedule.limits = limits(Some(&self.live.project));
        unreadable.extend(self.ledgers.look().err());
        let ledgers = self.ledgers.found().map(|it| it.map_err(|why| unreadable.push(why.clone())));
        let open = Vec::from_iter(ledgers.flatten().cloned());
        self.tell(unreadable);
        self.follow_those_left(&open);
        self.follow_branches(&open, now);
        for (place, id) in &self.at_work {
            let (Some(item), Some(change)) =
                (&mut items[*place], open.iter().find(|it| it.id == *id))
            else {
                continue;
            };
            if self.queue.take_news(change) {
                item.tracked.forget_fault();
                schedule.forget(*place);
                change.is_first.then(|| schedule.put_first(*place));
            }
        }
        if self.live.surroundings.policy.is_some() {
            // `--all` takes all, however early its time is up.
            let room = if request.goal.takes == Takes::All { usize::MAX } else { schedule.room() };
            let due = self.queue.take(&open, (&self.live.surroundings, room), now);
            self.take_up(&due, &Request { started: now, ..request.clone() }, schedule, items);
        }
        has_time && request.goal.takes == Takes::Submitted
    }

    /// Another run may have landed a change, and not pushed it.
    fn push_base(&mut self) {
        let (request, last) = (self.run.request, self.unpushed.take());
        if is_ahead(&self.live.project) == Ok(true)
            && let Err(failed) = finish_base(request)
        {
            if last.as_ref().is_none_or(|it| it.why != failed.message) {
                request.console.note(&format!("could not push: {failed}\n{}", failed.hint));
            }
            // A try may run the tests, or the user's hook.
            let longest = if failed.is_passing() { REMOTE_GAP } else { 60 * REMOTE_GAP };
            let tries = last.map_or(1, |it| it.tries + 1);
            let again = environment::now() + pause(tries + 2, longest);
            self.unpushed = Some(Unpushed { why: failed.message, tries, again });
        }
    }

    fn take_up(
        &mut self,
        due: &[&OpenChange],
        request: &Request<'a>,
        schedule: &mut Schedule,
        items: &mut Vec<Option<Item<'a>>>,
    ) {
        if due.is_empty() {
            return;
        }
        let (named, began) =
            (Vec::from_iter(due.iter().map(|it| Some(it.change.argument()))), Instant::now());
        let (mut due, mut firsts) = (Vec::from_iter(due.iter().map(Some)), Vec::new());
        let (chosen, not_taken) = match choose::choose(request, &named, false) {
            Ok(chosen) => (chosen, Next::Done),
            Err(failed) => {
                request.console.note(&format!("could not take up what is submitted: {failed}"));
                (
                    Vec::new(),
                    Next::Stopped(Why::Fault(Refusal { code: Code::GitFailed, ..failed }.into())),
                )
            }
        };
        for chosen in chosen {
            let change = due[chosen.index].take().expect("each is chosen once");
            let row = self.left.remove(&change.id).map(|it| it.row);
            let item = self.run.item(request, (chosen, began), row);
            let place = schedule.add(item.id.clone(), environment::now());
            item.show();
            items.resize_with(items.len().max(place + 1), || None);
            items[place] = Some(item);
            self.at_work.insert(place, change.id.clone());
            firsts.extend(change.is_first.then_some(place));
        }
        firsts.into_iter().rev().for_each(|place| schedule.put_first(place));
        // Without a fault, each of these is a second ledger of a change that was taken.
        due.into_iter()
            .flatten()
            .for_each(|it| self.queue.leave(&it.id, not_taken.clone(), None, request.started));
    }

    fn leave(&mut self, id: LedgerId, item: Item<'a>, now: Timestamp) {
        let console = item.console.expect("each change of `land` has one");
        let (next, report) = item.answer.expect("every change is read");
        let seen = report.ok().and_then(|it| OpenChange::of(&it.ledger));
        // Its author, and not the forge, has the next move.
        let is_followed =
            !matches!(next, Next::Wait(Until::Submitted(_)) | Next::Stopped(Why::Closed));
        let pull = item.seen.map(|it| it.pull).filter(|_| is_followed);
        if let Some(change) = item.id.filter(|_| next != Next::Done) {
            let branch =
                (next == Next::Wait(Until::Submitted(Unfinished::NewCommits))).then_some(None);
            self.left.insert(id.clone(), Left { change, row: console.row(), pull, branch });
        } else if self.run.request.goal.takes == Takes::Submitted {
            self.run.lines.drop_when_old(console.row());
        }
        self.queue.leave(&id, next, seen, now);
        self.run.spare_consoles.push(console);
    }

    /// Someone else may have merged or closed one.
    fn follow_those_left(&mut self, open: &[OpenChange]) {
        let ended = self.left.extract_if(.., |id, _| open.iter().all(|it| it.id != *id));
        for (id, Left { change, row, .. }) in ended {
            let (lines, watches) =
                (self.run.lines, self.run.request.goal.takes == Takes::Submitted);
            match Line::if_merged(&self.live.project, &change, &id) {
                Some(line) => {
                    lines.set(row, line);
                    watches.then(|| lines.drop_when_old(row));
                }
                None => _ = watches.then(|| lines.remove(row)),
            }
        }
    }

    /// An author may take their new commits back.
    fn follow_branches(&mut self, open: &[OpenChange], now: Timestamp) {
        let repo = &self.live.project.repo;
        for OpenChange { id, name, submitted_head, .. } in open {
            let seen = self.left.get_mut(id).and_then(|it| it.branch.as_mut());
            let (Some(seen), ChangeId::Branch(branch)) = (seen, name) else { continue };
            let version = files::version(&repo.common_dir().join(branch.to_ref()));
            // A pull request may have new commits that the local branch lacks.
            let is_known = seen.is_some();
            if std::mem::replace(seen, version) != version
                && (is_known || self.left[id].change == *name)
                && repo.resolve(&branch.to_ref()).as_ref() == Ok(submitted_head)
            {
                self.queue.note_change(id, true, now);
            }
        }
    }

    /// One request: about the pull requests that were left, or else the default branch. Where both
    /// matter, they take turns. A failure is as good as no news.
    fn look_at_remote(&mut self, now: Timestamp) {
        let project = &self.live.project;
        let numbers =
            Vec::from_iter(self.left.values().filter_map(|it| Some(it.pull.as_ref()?.number)));
        self.asks_forge =
            !self.asks_forge && !numbers.is_empty() && limits(Some(project)).looks_together;
        if self.asks_forge {
            let pulls = project.forge().and_then(|it| it.pulls(&numbers)).unwrap_or_default();
            for (id, left) in &mut self.left {
                let Some(old) = &mut left.pull else { continue };
                if let Some(new) = pulls.iter().find(|it| it.number == old.number && *it != old) {
                    self.queue.note_change(
                        id,
                        (&new.head, &new.state) != (&old.head, &old.state),
                        now,
                    );
                    old.clone_from(new);
                }
            }
        } else if self.queue.needs_the_remote() || self.live.surroundings.policy.is_none() {
            project.look_at_remote(self.run.request.console);
        }
    }

    /// Says each thing once for as long as it lasts.
    fn tell(&mut self, unreadable: Vec<Refusal>) {
        let said = Vec::from_iter(unreadable.iter().map(|it| format!("{it}\n{}", it.hint)));
        let new = said.iter().filter(|it| !self.unreadable.contains(it));
        new.for_each(|it| self.run.request.console.note(it));
        self.unreadable = said;
    }
}
