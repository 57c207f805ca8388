//! Merges a batch whose last tree has passed. Each merge is pinned to its reviewed head.

use git_gate_core::green::Green;
use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::ledger::{Identity, InBatch, OwnMerge};
use git_gate_core::next::{Job, Next};
use git_gate_core::{Code, FaultKind, Refusal, Result};
use git_gate_forge::{AllowedMerge, FailureCause, MergeOutcome};
use git_gate_repo::lock::Lock;

use super::batch::{Batch, Entry};
use super::{base, body, history, testing};
use crate::change::repairs::lacks_the_repairs;
use crate::change::{Batched, Change};
use crate::jobs::asked::{ACCEPTED, ForgeRequest, UNANSWERED};
use crate::jobs::{Tracked, mark};
use crate::{Project, sync};

/// What went wrong, and for which position in the batch.
type Failed = (usize, Refusal);

pub(super) fn lock(change: &Change<'_>) -> Result<Lock> {
    let holder = format!("the merge of {}", change.ledger.change());
    super::lock_merges(&change.project.repo, &holder, change.request.console)
}

impl Batch<'_, '_> {
    /// Says whether all of it landed. One change's fault leaves the others for the next batch.
    pub fn merge(&mut self) -> bool {
        self.try_to_merge().unwrap_or_else(|(position, refusal)| {
            self.entries[position].tracked.fail(refusal);
            false
        })
    }

    fn try_to_merge(&mut self) -> Result<bool, Failed> {
        let (size, at) = (self.entries.len(), |position| move |refusal| (position, refusal));
        let _lock = lock(self.entries[0].change()).map_err(at(0))?;
        let passes = self.runs(size).to_vec();
        let mut greens = Vec::new();
        for position in 0..size {
            // Each change's own ledger must show that the tree has passed.
            let tracked = &mut *self.entries[position].tracked;
            testing::record(tracked, &passes)
                .and_then(|()| tracked.read())
                .map_err(at(position))?;
            let is_as_tested =
                self.entries[position].tracked.change().is_some_and(|it| self.is_on(it));
            let green = is_as_tested
                .then(|| self.green(position))
                .transpose()
                .map_err(at(position))?
                .flatten();
            self.entries[position].tracked.memory.bases += usize::from(green.is_none());
            greens.extend(green);
        }
        if greens.len() < size {
            return Ok(false);
        } else if self.entries[0].change().pull.is_none() {
            return self.merge_locally(&greens);
        }
        for (position, green) in greens.iter().enumerate() {
            let merged = self.merge_on_forge(position, green);
            if let (Some(change), 2.., false) =
                (self.entries[position].tracked.change(), size, merged == Ok(true))
            {
                change.project.retract_status(green.marker()).map_err(at(position))?;
            }
            if !merged.map_err(at(position))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `None` unless it is green on the batch's last tree, and landing is still what comes next.
    fn green(&self, position: usize) -> Result<Option<Green>> {
        let (Entry { tracked, head, ahead, .. }, last) =
            (&self.entries[position], self.entries.len() - 1);
        let place = if position == last { InBatch::Last } else { InBatch::Earlier };
        let batched =
            (last > 0).then_some(Batched { ahead, place, tree: &self.entries[last].tree });
        let is_wanted =
            tracked.change().is_some_and(|it| it.range.head == *head) && !tracked.is_given_up();
        let decided =
            tracked.decide(batched)?.filter(|(next, ..)| is_wanted && *next == Next::Do(Job::Land));
        Ok(decided.and_then(|(_, judgement, _)| judgement.green.ok()))
    }

    /// A change that lands by itself does so under a marker.
    fn mark(&mut self, green: &Green) -> Result<()> {
        let [Entry { tracked, .. }] = self.entries.as_mut_slice() else { return Ok(()) };
        let (change, _) = tracked.live().expect("it is green");
        let is_marked = change.ledger.marker.as_ref().is_some_and(|it| green.is_marked_by(it));
        if is_marked { Ok(()) } else { change.update(|pending| pending.record_green(green)) }
    }

    /// The base as it is just before this position.
    fn before(&self, position: usize) -> CommitId {
        let tip = || &self.on.as_ref().expect("it has changes").0;
        position.checked_sub(1).map_or_else(tip, |it| &self.entries[it].commit).clone()
    }

    /// Writes the commits, and records in each ledger that its merge has started, so that the next run
    /// can tell what happened if this one dies. Then the base moves in one step: with `--push`, on
    /// the remote first.
    fn merge_locally(&mut self, greens: &[Green]) -> Result<bool, Failed> {
        self.mark(&greens[0]).map_err(|refusal| (0, refusal))?;
        let Change { project, range, request, .. } = self.entries[0].change();
        let first = request
            .check_may_push(project, &range.identity.base)
            .and_then(|()| project.commit_for(&range.identity.base, &self.before(0)));
        let (mut tips, mut started) = (vec![first.map_err(|refusal| (0, refusal))?], Vec::new());
        for (position, entry) in self.entries.iter().enumerate() {
            let (change, options) = (entry.change(), &entry.tracked.options.merge);
            let mut write = || {
                let commits = history::plan(
                    change,
                    &tips[position],
                    &entry.tree,
                    options.message.as_deref(),
                )?;
                started.push((commits.method, options.attested(change)?));
                commits.write(&change.project.repo)
            };
            let tip = write().map_err(|refusal| (position, refusal))?;
            tips.push(tip);
        }
        for (position, (method, attested)) in started.into_iter().enumerate() {
            let Entry { tracked, resolutions, .. } = &mut self.entries[position];
            let (change, _) = tracked.live().expect("it is green");
            let (commit, base_tip) = (tips[position + 1].clone(), tips[position].clone());
            let merge =
                OwnMerge { commit: commit.clone(), base_tip, resolutions: resolutions.clone() };
            let started = change.update(|pending| {
                pending.record_own_resolution(pending.round.number, merge)?;
                pending.start_merge(&greens[position], method, Some(commit), attested)
            });
            started.map_err(|refusal| (position, refusal))?;
        }
        let Change { project, range, request, .. } = self.entries[0].change();
        let (repo, base, tip) = (&project.repo, &range.identity.base, &tips[tips.len() - 1]);
        let has_landed = || {
            project.tip(base).ok().flatten().is_some_and(|it| repo.contains(&it, tip) == Ok(true))
        };
        if request.pushes {
            if let Err(refusal) = base::push(request, project, base, tip) {
                self.push_failed(&refusal);
                return Ok(false);
            }
        } else if let Some(refusal) =
            repo.move_base(base, &tips[0], tip).err().filter(|_| !has_landed())
        {
            self.base_stayed(&tips, &refusal);
            return Ok(false);
        }
        for (position, tip) in tips.into_iter().skip(1).enumerate() {
            self.record_merged(position, Some(tip))
                .unwrap_or_else(|it| self.entries[position].tracked.fail(it));
        }
        Ok(true)
    }

    /// A remote's hook may refuse one change's commits, so each is then pushed by itself.
    fn push_failed(&mut self, refusal: &Refusal) {
        let is_of_one = self.entries.len() > 1 && refusal.kind == FaultKind::Lasting;
        for Entry { tracked, .. } in &mut self.entries {
            match refusal.code {
                Code::BranchMoved => tracked.memory.bases += 1,
                _ if is_of_one => tracked.memory.goes_alone = true,
                _ => tracked.fail(refusal.clone()),
            }
        }
    }

    /// Where the user's own files are in the way of some changes, the others go on.
    fn base_stayed(&mut self, tips: &[CommitId], refusal: &Refusal) {
        let Change { project, range, .. } = self.entries[0].change();
        let (repo, base) = (&project.repo, &range.identity.base);
        let stops_all = self.entries.len() == 1
            || refusal.is_passing()
            || repo.checkout_to_advance(base).is_err();
        let in_the_way: Vec<_> = tips
            .windows(2)
            .map(|it| stops_all || repo.is_in_the_way(base, &it[0], &it[1]) == Ok(true))
            .collect();
        for (Entry { tracked, .. }, is_stopped) in self.entries.iter_mut().zip(&in_the_way) {
            if refusal.code == Code::BranchMoved {
                tracked.memory.bases += 1;
            } else if *is_stopped {
                tracked.fail(refusal.clone());
            } else {
                // With no other way to tell whose fault it is, each lands by itself.
                tracked.memory.goes_alone |= !in_the_way.contains(&true);
            }
        }
    }

    /// Says whether it landed with the planned tree.
    fn merge_on_forge(&mut self, position: usize, green: &Green) -> Result<bool> {
        self.mark(green)?;
        let (before, entry) = (self.before(position), &mut self.entries[position]);
        let (change, _) = entry.tracked.live().expect("it is green");
        // The status may be what the forge waits for, and an edit of the body may start CI again.
        if mark::succeed(change, green)? | body::publish(change)? | (position > 0) {
            entry.tracked.read()?;
        }
        let Some(green) = self.green(position)? else { return Ok(false) };
        let Entry { tracked, tree, head, .. } = &mut self.entries[position];
        let options = tracked.options.clone();
        let (change, memory) = tracked.live().expect("it is green");
        let (repo, base_tip) = (&change.project.repo, change.range.base_tip.clone());
        if memory.asked.obstacle(change.forge_obstacle()).is_some() {
            return Ok(false);
        } else if repo.tree_of(&base_tip)? != repo.tree_of(&before)?
            || repo.merge_tree(&base_tip, head)?.clean() != Some(tree)
        {
            memory.bases += 1;
            return Ok(false);
        }
        let commits = history::plan(change, &base_tip, tree, options.merge.message.as_deref())?;
        let (attested, pull) =
            (options.merge.attested(change)?, change.pull.clone().expect("it has a forge"));
        pull.has_merge_queue.then(|| sync::before_queueing(change)).transpose()?;
        change.update(|pending| pending.start_merge(&green, commits.method, None, attested))?;
        let merged = change.forge.merge(
            &change.project.repo,
            AllowedMerge { green: &green, pull: &pull, commits: &commits },
        );
        let outcome = change.forge.pull(pull.number).map(|it| it.outcome());
        let wanted = ForgeRequest::Merge(tree.clone(), merged.clone().ok().flatten());
        match (outcome, merged) {
            (Ok(MergeOutcome::Merged { head: merged, commit }), _) if merged == *head => {
                let (project, identity) = (change.project.clone(), change.range.identity.clone());
                let planned = tree.clone();
                self.record_merged(position, commit.clone())?;
                let tracked = &mut self.entries[position].tracked;
                return Ok(tracked.check_what_landed(&project, &identity, planned, commit));
            }
            (Ok(MergeOutcome::Merged { .. }), _) => {}
            (Ok(MergeOutcome::Queued), _) => memory.was_queued = true,
            (_, Ok(_)) => {
                let message = "the forge took the merge, but does not show it as merged or queued";
                memory.asked.wait_for(
                    wanted,
                    ACCEPTED,
                    change.again(Code::MergeFailed, message).passing(),
                );
                tracked.note(Ok(()));
                return Ok(false);
            }
            (_, Err(failed)) => match (failed.cause, failed.status) {
                (FailureCause::OutcomeUnknown, _) => {
                    memory.asked.wait_for(wanted, UNANSWERED, failed.refusal);
                    tracked.note(Ok(()));
                    return Ok(false);
                }
                (FailureCause::NotNow, _) => return Err(failed.refusal),
                // The next reading finds that too, if the base has moved.
                (FailureCause::Behind, _) => memory.bases += 1,
                // A 409 is for a head that has moved, and a 422 for the request itself.
                (FailureCause::Refused, status) if !matches!(status, Some(409 | 422)) => {
                    memory.asked.refuse(wanted, failed.refusal.message);
                }
                _ => {
                    let has_moved =
                        |it: &Change<'_>| it.range.head != *head || it.range.base_tip != base_tip;
                    let has_moved =
                        tracked.read().is_ok() && tracked.change().is_none_or(has_moved);
                    tracked.memory.bases += 1;
                    return if has_moved { Ok(false) } else { Err(failed.refusal) };
                }
            },
        }
        tracked.note(Ok(()));
        tracked.read().map(|()| false)
    }

    fn record_merged(&mut self, position: usize, commit: Option<CommitId>) -> Result<()> {
        let (before, Entry { tracked, head, .. }) =
            (self.before(position), &mut self.entries[position]);
        tracked.landings.add(tracked.change().expect("it was green"), before);
        let (change, memory) = tracked.live().expect("it was green");
        memory.notes.extend(history::note(change));
        let without_repairs = lacks_the_repairs(&change.project.repo, &change.ledger, head);
        // Another run may have seen the base move.
        change.update(|pending| {
            if pending.merge.is_some() {
                Ok(())
            } else {
                pending.record_own_merge(head, commit, without_repairs)
            }
        })
    }
}

impl Tracked<'_> {
    /// Says whether the base is known to have the planned tree.
    pub(crate) fn check_what_landed(
        &mut self,
        project: &Project,
        identity: &Identity,
        planned: TreeId,
        commit: Option<CommitId>,
    ) -> bool {
        let (base, unchecked) =
            (&identity.base, self.landings.expect(project, identity.clone(), planned, commit));
        let note = match &unchecked {
            Ok(()) => return true,
            Err(failed) if failed.code == Code::OtherTreeLanded => {
                format!(
                    "{base} moved in the instant of the merge, so what landed is not the tree that was verified"
                )
            }
            Err(_) => format!("could not check that {base} has the tree that was verified"),
        };
        self.memory.notes.push(note);
        false
    }
}
