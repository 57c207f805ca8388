//! Compares an open ledger with the live head and the live base, as a run would, in memory only.

use std::collections::BTreeMap;

use git_gate_core::id::{BranchName, ChangeId, CommitId, Digest, LedgerId};
use git_gate_core::ledger::{Identity, Ledger, Unfinished};
use git_gate_core::machine::State;
use git_gate_core::next::{self, Conclusion, Facts, Goal, RecordedStop, Takes, Unread};
use git_gate_core::{Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::environment;
use git_gate_repo::lock::Lock;
use git_gate_repo::store::Store;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

use super::Lister;
use crate::change::{Change, Moved, Writer, lock_path, open, settle_if_merged, unfinished};
use crate::views::heads::Heads;
use crate::views::last_run::LastRun;
use crate::{Request, Silent};

/// All that a standing depends on. What is serialised is its key in the cache.
#[derive(Serialize)]
pub(super) struct Inputs<'a> {
    #[serde(skip)]
    pub ledger: &'a Ledger,
    written: (&'a LedgerId, Timestamp),
    #[serde(skip)]
    running_since: Option<Timestamp>,
    last_run: Option<LastRun>,
    is_paused: bool,
    /// The forge's head and what it holds against it, with `--remote`.
    on_forge: Option<(Option<CommitId>, Option<RecordedStop>)>,
    /// A refusal here is the answer, and is never kept.
    refs: Result<Refs>,
    /// The changes that hold others back, for one that could otherwise land.
    blocked: Option<Digest>,
    /// In a list, what shows in its worktree that a clear change is unfinished.
    in_worktree: Option<Unfinished>,
    /// `status` says what `git gate` would, and a list what `land` would.
    is_in_a_list: bool,
}

#[derive(Serialize)]
struct Refs {
    policy: Digest,
    /// Whether its green marker is fresh.
    is_fresh: bool,
    heads: Heads,
    /// `None` if the base is gone.
    base_tip: Option<CommitId>,
    parent_written: Option<Timestamp>,
    has_mergiraf: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Compared {
    pub conclusion: Conclusion,
    pub title: Option<String>,
    pub head: Option<CommitId>,
    pub parent: Option<ChangeId>,
}

impl<'a> Inputs<'a> {
    pub fn gather(lister: &Lister<'_>, ledgers: impl Iterator<Item = &'a Ledger>) -> Vec<Self> {
        let unsettled = Store::new(lister.repo).unsettled().unwrap_or_default();
        let blocked =
            Digest::of_json(&Vec::from_iter(unsettled.iter().map(|it| (&it.id, it.updated))));
        let tips: BTreeMap<_, _> = lister.branches.iter().map(|it| (&it.name, &it.tip)).collect();
        let (mut base_tips, has_mergiraf) =
            (BTreeMap::new(), git_gate_repo::resolve::has_mergiraf());
        let mut refs = |ledger: &Ledger| {
            let (project, identity) =
                (lister.project.as_ref().map_err(Clone::clone)?, &ledger.identity);
            let tip = |branch: &BranchName| {
                tips.get(branch).map_or_else(
                    || project.repo.resolve(&branch.to_ref()),
                    |it| Ok(Some((*it).clone())),
                )
            };
            let local = identity.own_branch().map(tip).transpose()?.flatten();
            let base = (identity.base.clone(), identity.own_branch() == Some(&identity.base));
            let base_tip = base_tips.entry(base).or_insert_with(|| project.base_tip(identity).ok());
            let parent = identity.parent.as_ref().map(|it| project.store.latest(it)).transpose()?;
            Ok(Refs {
                policy: project.policy.digest.clone(),
                is_fresh: ledger
                    .marker
                    .as_ref()
                    .is_some_and(|it| it.is_fresh(&project.policy, environment::now())),
                heads: Heads::read(project, ledger, local)?,
                base_tip: base_tip.clone(),
                parent_written: parent.flatten().map(|it| it.updated),
                has_mergiraf,
            })
        };
        let with_last_run = ledgers.map(|ledger| (ledger, LastRun::read(lister.repo, ledger)));
        let inputs = with_last_run.map(|(ledger, last_run)| Self {
            ledger,
            written: (&ledger.id, ledger.updated),
            running_since: Lock::held_since(&lock_path(lister.repo, &ledger.identity)),
            is_paused: last_run.as_ref().is_some_and(LastRun::is_paused),
            last_run,
            on_forge: lister.pulls.as_ref().and_then(|it| it.facts(ledger)),
            refs: refs(ledger),
            blocked: (ledger.state == State::GatesClear).then(|| blocked.clone()),
            in_worktree: lister.in_worktree(ledger),
            is_in_a_list: !lister.branches.is_empty(),
        });
        inputs.collect()
    }

    pub fn running(&self) -> Option<(Timestamp, Option<&String>)> {
        Some((self.running_since?, self.last_run.as_ref().and_then(|it| it.doing.as_ref())))
    }

    pub fn unknown(&self, refusal: &Refusal) -> Compared {
        self.unread(Unread::Refused(refusal.message.clone()), None)
    }

    fn unread(&self, unread: Unread, title: Option<String>) -> Compared {
        let facts = Facts { unread: Some(unread), ..Facts::default() };
        Compared { conclusion: conclude(self.ledger, &facts), title, head: None, parent: None }
    }

    /// What the forge says now replaces what it said to the last run.
    fn stop(&self, head: &CommitId) -> Option<&RecordedStop> {
        let base_tip = self.refs.as_ref().ok().and_then(|it| it.base_tip.as_ref());
        let last = self.last_run.as_ref().and_then(|it| it.stop_at(self.ledger, head, base_tip));
        match &self.on_forge {
            Some((offered, stop))
                if offered.as_ref().is_none_or(|it| it == head)
                    && last.is_none_or(RecordedStop::is_the_forges) =>
            {
                stop.as_ref()
            }
            _ => last,
        }
    }
}

fn conclude(ledger: &Ledger, facts: &Facts) -> Conclusion {
    Conclusion::of(&next::next(ledger, facts, &Goal::view()), ledger, facts, &Goal::view())
}

impl Lister<'_> {
    fn in_worktree(&self, ledger: &Ledger) -> Option<Unfinished> {
        (ledger.state == State::GatesClear && ledger.submission.is_none()).then_some(())?;
        let branch =
            self.branches.iter().find(|it| Some(&it.name) == ledger.identity.own_branch())?;
        unfinished::edits_in(self.repo, branch.worktree.as_ref()?).ok()?
    }

    pub(super) fn compare(&self, inputs: &Inputs<'_>) -> Result<Compared> {
        let (stored, refs) = (inputs.ledger, inputs.refs.as_ref().map_err(Clone::clone)?);
        let mut project = self.project.clone()?;
        if stored.identity.own_branch() == Some(&project.default_branch) {
            project = Arc::new(self.request.project()?.for_change(&stored.identity)?);
        }
        let project = &project;
        let (repo, writer) = (&project.repo, Writer::new(project, &Silent).recording(false));
        let plain = |unread| {
            let title = stored.newest().and_then(|it| title(repo, &it.merge_base, &it.head));
            Ok(inputs.unread(unread, title))
        };
        let mut settled = stored.clone();
        settle_if_merged(project, &mut settled, None, writer)?;
        if settled.merge.is_some() {
            return plain(Unread::OnTheBase);
        } else if stored.identity.branch.is_none() {
            // No forge has been asked about it yet, so only its ledger is known.
            let facts = Facts {
                has_design_reviewer: project.policy.has_design_reviewer(),
                ..Facts::default()
            };
            return Ok(Compared {
                conclusion: conclude(stored, &facts),
                ..plain(Unread::NotFetched)?
            });
        }
        let Some(mut head) = refs.heads.live(project, stored)? else {
            return plain(Unread::BranchGone);
        };
        if let Some((Some(offered), _)) = &inputs.on_forge {
            if !repo.has_commit(offered)? {
                return plain(Unread::NotFetched);
            } else if !repo.contains(&head, offered)?
                && inputs.stop(&head) != Some(&RecordedStop::Unpushed)
            {
                head = offered.clone();
            }
        }

        let identity = Identity { parent: None, ..stored.identity.clone() };
        let request = Request { console: &Silent, goal: Goal::view(), ..self.request.clone() };
        let mut change =
            Change::new(&request, project.clone(), open(project, writer, identity, head, None)?)?;
        change.take_move(Moved::ByAnyone)?;
        let (range, facts) = (&change.range, change.facts(&change.judge()?)?);
        let is_clear =
            change.ledger.state == State::GatesClear && *change.branch() != range.identity.base;
        let is_for_land = inputs.is_in_a_list && (is_clear || stored.submission.is_some());
        let takes = if is_for_land { Takes::All } else { Takes::Named };
        let signs = || {
            let by_subject = Unfinished::of_subject(&repo.subject(&range.head)?);
            Result::<_>::Ok(by_subject.or(inputs.in_worktree.clone()))
        };
        let unfinished =
            stored.unfinished(takes, (&range.head, refs.heads.local.as_ref()), signs)?;
        let mut conclusion = conclude(
            &change.ledger,
            &Facts { last_stop: inputs.stop(&range.head).cloned(), unfinished, ..facts },
        );
        // By its number, a pull request is reviewed at the forge's head, and not at unpushed work.
        if let (Some(branch), true) =
            (stored.identity.own_branch(), moved_here(refs, stored, &range.head))
            && conclusion.next.command == Some(stored.change().run_command())
        {
            conclusion.next.command = Some(ChangeId::Branch(branch.clone()).run_command());
        }
        Ok(Compared {
            conclusion,
            title: title(repo, &range.merge_base, &range.head),
            parent: range.parent.as_ref().filter(|it| !it.landed).map(|it| it.change.clone()),
            head: Some(range.head.clone()),
        })
    }
}

fn moved_here(refs: &Refs, ledger: &Ledger, head: &CommitId) -> bool {
    refs.heads.local.as_ref() == Some(head) && ledger.newest().is_some_and(|it| it.head != *head)
}

/// The subject of the change's first commit: the later ones tend to be repairs.
pub(super) fn title(repo: &Repo, base: &CommitId, head: &CommitId) -> Option<String> {
    Some(repo.messages(&[base], head).ok()?.first()?.lines().next()?.to_owned())
}
