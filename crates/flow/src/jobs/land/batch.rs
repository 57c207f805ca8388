//! Chooses the changes that are tested together.

use std::collections::{BTreeMap, BTreeSet};

use git_gate_core::Result;
use git_gate_core::conflicts::Resolution;
use git_gate_core::id::{ChangeId, CommitId, Digest, TreeId};
use git_gate_core::ledger::{InBatch, Verification};
use git_gate_core::next::{Job, Next};

use super::history;
use crate::change::reverted::to_bring_back;
use crate::change::{Batched, Change};
use crate::jobs::{Tracked, regenerate};

#[derive(Default)]
pub(super) struct Batch<'t, 'a> {
    pub entries: Vec<Entry<'t, 'a>>,
    /// The base's tip and the policy that all of them were read under.
    pub on: Option<(CommitId, Digest)>,
    /// The verifications of each prefix that was tested, up to the first that failed.
    pub results: BTreeMap<usize, Result<Vec<Verification>>>,
    /// Each step that has failed, with the prefix that it failed for.
    pub failed: BTreeSet<(usize, String)>,
}

pub(super) struct Entry<'t, 'a> {
    pub tracked: &'t mut Tracked<'a>,
    pub head: CommitId,
    /// The base with it and those before it merged in. The commit is for testing, and never lands.
    pub commit: CommitId,
    pub tree: TreeId,
    pub resolutions: Vec<Resolution>,
    /// Its parent, if that is before it in the batch.
    pub ahead: Vec<ChangeId>,
}

/// The parts of an [`Entry`] that follow from those before it.
struct Fitted {
    commit: CommitId,
    tree: TreeId,
    resolutions: Vec<Resolution>,
    ahead: Vec<ChangeId>,
}

impl<'a> Entry<'_, 'a> {
    pub fn change(&self) -> &Change<'a> {
        self.tracked.change().expect("a change in a batch is live")
    }
}

impl<'t, 'a> Batch<'t, 'a> {
    /// Also gives how many of `ready` it has read. One that does not fit is left for a later batch.
    pub fn of(ready: &'t mut [&mut Tracked<'a>]) -> (Self, usize) {
        let (mut batch, mut read) = (Self::default(), 0);
        for tracked in ready {
            if batch.is_full() {
                break;
            }
            read += 1;
            let checked = |it: &Tracked<'_>| {
                it.change().map_or(Ok(()), |change| it.landings.check_last_merge(&change.project))
            };
            if let Err(refusal) = tracked.read().and_then(|()| checked(tracked)) {
                tracked.fail(refusal);
                continue;
            }
            match batch.fit(tracked) {
                // It starts the next batch, so that the order is kept.
                Ok(Some(_)) if !batch.entries.is_empty() && goes_alone(tracked) => break,
                Ok(Some(Fitted { commit, tree, resolutions, ahead })) => {
                    let Change { range, project, .. } = tracked.change().expect("it fits");
                    batch.on = Some((range.base_tip.clone(), project.policy.digest.clone()));
                    batch.entries.push(Entry {
                        head: range.head.clone(),
                        tracked,
                        commit,
                        tree,
                        resolutions,
                        ahead,
                    });
                }
                Err(refusal) if batch.entries.is_empty() || refusal.is_passing() => {
                    tracked.fail(refusal)
                }
                Ok(None) | Err(_) => {}
            }
        }
        (batch, read)
    }

    pub fn is_on(&self, Change { range, project, .. }: &Change<'_>) -> bool {
        self.on
            .as_ref()
            .is_none_or(|(tip, policy)| (tip, policy) == (&range.base_tip, &project.policy.digest))
    }

    fn is_full(&self) -> bool {
        self.entries.last().is_some_and(|last| {
            goes_alone(last.tracked)
                || last.change().edits_policy() != Ok(false)
                || self.entries.len() >= last.change().project.land_batch()
        })
    }

    fn fit(&self, tracked: &Tracked<'_>) -> Result<Option<Fitted>> {
        let shares_base = |it: &&Change<'_>| {
            self.is_on(it)
                && self
                    .entries
                    .iter()
                    .all(|other| other.change().range.identity.base == it.range.identity.base)
        };
        let Some(change) = tracked.change().filter(shares_base) else { return Ok(None) };
        let (repo, range) = (&change.project.repo, &change.range);
        let onto = self.entries.last().map_or(&range.base_tip, |it| &it.commit);
        let Some(tree) = range.merged_into(repo, onto)?.clean().cloned() else { return Ok(None) };
        // A parent counts only at the head that the change's own commits were told apart by.
        let parent = self
            .entries
            .iter()
            .filter(|it| range.parent.as_ref().is_some_and(|parent| parent.head == it.head));
        let ahead: Vec<_> = parent.map(|it| it.change().ledger.change().clone()).collect();
        let batched = (!self.entries.is_empty()).then_some(Batched {
            ahead: &ahead,
            place: InBatch::Last,
            tree: &tree,
        });
        if tracked.decide(batched)?.is_none_or(|(next, ..)| next != Next::Do(Job::Land))
            || (batched.is_some() && !lands_as_reviewed(change, onto, &tree)?)
        {
            return Ok(None);
        }
        let options = &tracked.options.merge;
        options.attested(change)?;
        let Some(tree) = regenerate::merge_into(change, onto)?.clean().cloned() else {
            return Ok(None);
        };
        options.check_tree(change, &tree)?;
        repo.check_submodules_pushed(onto, &tree)?;
        history::plan(change, onto, &tree, options.message.as_deref())?;
        let commit = repo.scratch_commit(&tree, &[onto, &range.head])?;
        Ok(Some(Fitted {
            commit,
            tree,
            resolutions: range.resolved(repo, onto)?.resolutions,
            ahead,
        }))
    }
}

/// A change before it may alter what it would land, revert its branch, or rename a file that the rules go by.
fn lands_as_reviewed(change: &Change<'_>, onto: &CommitId, tree: &TreeId) -> Result<bool> {
    let (repo, range, round) = (&change.project.repo, &change.range, &change.ledger.round);
    if to_bring_back(&change.project, &range.identity, (&range.head, onto))? != range.reverted {
        return Ok(false);
    }
    if round.security.as_ref().is_some_and(|it| !it.required)
        || change.project.policy.has_path_rules()
    {
        let known: BTreeSet<_> = range.paths(repo)?.into_iter().collect();
        if repo.paths_between(tree, onto)?.iter().any(|it| !known.contains(it.as_str())) {
            return Ok(false);
        }
    }
    Ok(range.lands_as_reviewed(repo, &change.ledger, onto)? == Some(true))
}

/// A fork's code gets no secrets, so it cannot share a test run. A merge queue gets one change at a
/// time, and so does a forge that may be waiting for the marker.
fn goes_alone(tracked: &Tracked<'_>) -> bool {
    let change @ Change { ledger, pull, .. } = tracked.change().expect("it is live");
    tracked.memory.goes_alone
        || !tracked.request.goal.runs
        || ledger.identity.fork
        || ledger.round.verified.values().any(|run| !run.passed)
        || !ledger.guarded_tests().is_empty()
        || ledger.proven_tests().next().is_some()
        || tracked.memory.asked.obstacle(change.forge_obstacle()).is_some()
        || (pull.is_some() && change.protection().is_ok_and(|it| it.wants_up_to_date()))
        || pull.as_ref().is_some_and(|pull| pull.has_merge_queue)
}
