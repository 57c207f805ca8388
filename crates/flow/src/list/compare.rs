//! Compares an open ledger with the live head and the live base, as a run would, in memory only.

use std::collections::BTreeMap;

use git_gate_core::id::{ChangeId, CommitId, Digest, LedgerId};
use git_gate_core::ledger::{Identity, Ledger};
use git_gate_core::machine::State;
use git_gate_core::policy::VerifyOn;
use git_gate_core::standing::{self, Assessment, Live, Stop};
use git_gate_core::{Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::history::MergedTree;
use git_gate_repo::lock::Lock;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Lister;
use crate::change::{Opened, Writer, lock_path, open, settle_if_merged};
use crate::heads::Heads;
use crate::last_run::LastRun;
use crate::{Project, Silent};

/// All that a standing depends on. What is serialised is its key in the cache.
#[derive(Serialize)]
pub(super) struct Inputs<'a> {
    #[serde(skip)]
    pub ledger: &'a Ledger,
    written: (&'a LedgerId, Timestamp),
    pub running_since: Option<Timestamp>,
    last_run: Option<LastRun>,
    /// The forge's head and what it holds against it, with `--remote`.
    on_forge: Option<(Option<CommitId>, Option<Stop>)>,
    /// A refusal here is the answer, and is never kept.
    refs: Result<Refs>,
    /// The changes that hold others back, for one that could otherwise land.
    blocked: Option<Digest>,
}

#[derive(Serialize)]
struct Refs {
    policy: Digest,
    heads: Heads,
    /// `None` if the base is gone.
    base_tip: Option<CommitId>,
    parent_written: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Compared {
    pub assessment: Assessment,
    pub title: Option<String>,
    pub head: Option<CommitId>,
    pub parent: Option<ChangeId>,
}

impl<'a> Inputs<'a> {
    pub fn gather(lister: &Lister<'_>, ledgers: impl Iterator<Item = &'a Ledger>) -> Vec<Self> {
        let blocked = lister.open.iter().filter_map(|it| {
            let (keys, escalations) = (it.open_keys(), it.escalations.len());
            (keys.len() + escalations > 0).then(|| (&it.id, it.head(), keys, escalations))
        });
        let blocked = Digest::of_json(&blocked.collect::<Vec<_>>());
        let tips: BTreeMap<_, _> = lister.branches.iter().map(|it| (&it.name, &it.tip)).collect();
        let mut base_tips = BTreeMap::new();
        let mut refs = |ledger: &Ledger| {
            let (project, identity) =
                (lister.project.as_ref().map_err(Clone::clone)?, &ledger.identity);
            let local = identity.own_branch().and_then(|it| tips.get(it)).map(|it| (*it).clone());
            let base = (identity.base.clone(), identity.own_branch() == Some(&identity.base));
            let base_tip = base_tips.entry(base).or_insert_with(|| project.base_tip(identity).ok());
            let parent = identity.parent.as_ref().map(|it| project.store.latest(it)).transpose()?;
            Ok(Refs {
                policy: project.policy.digest.clone(),
                heads: Heads::read(project, ledger, local)?,
                base_tip: base_tip.clone(),
                parent_written: parent.flatten().map(|it| it.updated),
            })
        };
        let inputs = ledgers.map(|ledger| Self {
            ledger,
            written: (&ledger.id, ledger.updated),
            running_since: Lock::held_since(&lock_path(lister.repo, &ledger.identity)),
            last_run: LastRun::read(lister.repo, ledger),
            on_forge: lister.pulls.as_ref().and_then(|it| it.facts(ledger)),
            refs: refs(ledger),
            blocked: (ledger.state == State::GatesClear).then(|| blocked.clone()),
        });
        inputs.collect()
    }

    pub fn unknown(&self, refusal: &Refusal) -> Compared {
        self.without_comparison(Live::Unknown(refusal), None)
    }

    fn without_comparison(&self, live: Live<'_>, title: Option<String>) -> Compared {
        let assessment = standing::decide(self.ledger, live, None, self.running_since.is_some());
        Compared { assessment, title, head: None, parent: None }
    }

    /// What the forge says now replaces what it said to the last run.
    fn stop(&self, head: &CommitId) -> Option<&Stop> {
        let last = self.last_run.as_ref().and_then(|it| it.stop_at(self.ledger, head));
        match (last, &self.on_forge) {
            (Some(Stop::Failed { .. } | Stop::ForkUntrusted | Stop::ChangesRequested(_)), _)
            | (_, None) => last,
            (_, Some((Some(offered), _))) if offered != head => last,
            (_, Some((_, stop))) => stop.as_ref(),
        }
    }
}

impl Lister<'_> {
    pub(super) fn compare(&self, inputs: &Inputs<'_>) -> Result<Compared> {
        let (stored, refs) = (inputs.ledger, inputs.refs.as_ref().map_err(Clone::clone)?);
        let mut project: &Project = self.project.as_ref().map_err(Clone::clone)?;
        let upstreams;
        if stored.identity.own_branch() == Some(&project.default_branch) {
            upstreams = self.request.project()?.for_change(&stored.identity)?;
            project = &upstreams;
        }
        let (repo, writer) = (&project.repo, Writer::new(project, &Silent).recording(false));
        let plain = |live| {
            let title = stored.newest().and_then(|it| title(repo, &it.merge_base, &it.head));
            Ok(inputs.without_comparison(live, title))
        };
        let mut settled = stored.clone();
        settle_if_merged(project, &*git_gate_forge::connect(None)?, &mut settled, None, writer)?;
        if settled.merge.is_some() {
            return plain(Live::Merged);
        }
        let Some(mut head) = refs.heads.live(project, stored)? else {
            return plain(Live::BranchGone);
        };
        if let Some((Some(offered), _)) = &inputs.on_forge {
            if !repo.has_commit(offered)? {
                return plain(Live::NotFetched);
            } else if !repo.contains(&head, offered)? && inputs.stop(&head) != Some(&Stop::Unpushed)
            {
                head = offered.clone();
            }
        }

        let identity = Identity { parent: None, ..stored.identity.clone() };
        let Opened { mut ledger, span, held } = open(project, writer, identity, head, None)?;
        let (mut moved, round) = (span.move_from(project, &ledger)?, ledger.generation.number);
        if let Some(moved) = &moved {
            writer.write(&mut ledger, |draft| draft.take_move(moved, false))?;
        }
        moved.take_if(|_| ledger.generation.number != round);
        let tree = match (span.merged_into(repo, &span.base_tip)?, project.policy.verify_on) {
            (MergedTree::Conflicts(files), _) => Err(files),
            (MergedTree::Clean(tree), VerifyOn::Merge) => Ok(tree),
            (MergedTree::Clean(_), VerifyOn::Head) => Ok(repo.tree_of(&span.head)?),
        };
        let live = Live::Compared(standing::Compared {
            policy: &project.policy,
            head: &span.head,
            moved: moved.as_ref(),
            tree: tree.as_ref().map_err(Vec::as_slice),
            held: &held,
            paths: &span.ruled_paths(project)?,
            // Finding out takes a merge, and only a clear change could be listed as ready.
            has_stale_waiver: ledger.state == State::GatesClear
                && span.overruled_waiver(project, &ledger)?.is_some(),
        });
        let (stop, running) = (inputs.stop(&span.head), inputs.running_since.is_some());
        let mut assessment = standing::decide(&ledger, live, stop, running);
        // By its number, a pull request is reviewed at the forge's head, and not at unpushed work.
        if let (Some(branch), true) =
            (stored.identity.own_branch(), moved_here(refs, stored, &span.head))
            && assessment.next == Some(stored.change().run_command())
        {
            assessment.next = Some(ChangeId::Branch(branch.clone()).run_command());
        }
        Ok(Compared {
            assessment,
            title: title(repo, &span.merge_base, &span.head),
            parent: span.parent.filter(|it| !it.landed).map(|it| it.change),
            head: Some(span.head),
        })
    }
}

fn moved_here(refs: &Refs, ledger: &Ledger, head: &CommitId) -> bool {
    refs.heads.local.as_ref() == Some(head) && ledger.newest().is_some_and(|it| it.head != *head)
}

/// The subject of the change's first commit: the later ones tend to be repairs.
pub(super) fn title(repo: &Repo, base: &CommitId, head: &CommitId) -> Option<String> {
    Some(repo.messages(base, head).ok()?.first()?.lines().next()?.to_owned())
}
