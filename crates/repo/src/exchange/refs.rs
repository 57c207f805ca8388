//! The sync refs of one remote, and what this clone remembers of them.

use std::collections::{BTreeMap, BTreeSet};

use git_gate_core::id::{ChangeId, CommitId, Digest, LedgerId};
use git_gate_core::ledger::{Identity, Ledger};
use git_gate_core::{Refusal, Result, text};

use crate::lock::Lock;
use crate::remote::Remote;
use crate::{Repo, store};

const ROOT: &str = "refs/gate/sync";

/// One ledger's place: `<change>/<ledger id>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LedgerPlace {
    pub folder: String,
    pub ledger: LedgerId,
}

/// Which local refs hold the last tip of a place.
#[derive(Clone, Copy)]
pub enum Memory {
    Received,
    Sent,
}

pub struct SyncRefs<'a> {
    pub repo: &'a Repo,
    pub remote: &'a Remote,
    pub tips: BTreeMap<LedgerPlace, CommitId>,
    /// The remote's branches and pull requests, by the names of their refs.
    pub branches: BTreeMap<String, CommitId>,
    /// Two worktrees of one clone would race for its own ref.
    _lock: Lock,
}

impl LedgerPlace {
    pub fn of(ledger: &Ledger) -> Self {
        Self { folder: store::name(ledger.change()), ledger: ledger.id.clone() }
    }

    fn under(root: &str, name: &str) -> Option<Self> {
        let (folder, ledger) = name.strip_prefix(root)?.strip_prefix('/')?.split_once('/')?;
        Some(Self { folder: folder.to_owned(), ledger: ledger.parse().ok()? })
    }

    /// A pull request's ledgers may still be under its branch's name.
    pub fn is_for(&self, identity: &Identity) -> bool {
        let branch = identity.own_branch().cloned().map(ChangeId::Branch);
        branch.iter().chain([&identity.change]).any(|change| store::name(change) == self.folder)
    }

    /// Its ref on the remote.
    pub fn name(&self) -> String {
        format!("{ROOT}/{}/{}", self.folder, self.ledger)
    }
}

impl<'a> SyncRefs<'a> {
    pub fn open(repo: &'a Repo, remote: &'a Remote) -> Result<Self> {
        let lock = Lock::acquire(&repo.gate_dir().join("locks/sync"))?;
        let mut refs =
            Self { repo, remote, tips: BTreeMap::new(), branches: BTreeMap::new(), _lock: lock };
        refs.list().map(|()| refs)
    }

    fn list(&mut self) -> Result<()> {
        let patterns = [&format!("{ROOT}/*"), "refs/heads/*", "refs/pull/*/head"];
        let listed = self.remote.list(self.repo, &patterns)?.tips.into_iter();
        let (ledgers, branches): (BTreeMap<_, _>, _) =
            listed.partition(|it| it.0.starts_with(ROOT));
        let place = |(name, tip): (String, _)| Some((LedgerPlace::under(ROOT, &name)?, tip));
        (self.tips, self.branches) = (ledgers.into_iter().filter_map(place).collect(), branches);
        Ok(())
    }

    /// Brings the change's commits here, moving no ref.
    pub fn fetch(&mut self, identity: &Identity) -> Result<()> {
        // A ref may have been removed since it was listed.
        self.fetch_listed(identity)
            .or_else(|_| self.list().and_then(|()| self.fetch_listed(identity)))
    }

    fn fetch_listed(&self, identity: &Identity) -> Result<()> {
        let mut wanted = Vec::new();
        for (place, tip) in self.tips.iter().filter(|(place, _)| place.is_for(identity)) {
            if !self.recalls(Memory::Received, place, tip)?
                && !self.recalls(Memory::Sent, place, tip)?
            {
                wanted.push(place.name());
            }
        }
        if wanted.is_empty() { Ok(()) } else { self.remote.fetch(self.repo, &[], &wanted) }
    }

    /// Never forced.
    pub fn push(&mut self, place: &LedgerPlace, commit: &CommitId) -> Result<()> {
        self.push_refspecs(&[format!("{commit}:{}", place.name())])?;
        self.tips.insert(place.clone(), commit.clone());
        self.remember(Memory::Sent, place, commit)
    }

    /// From the remote, and from this clone's memory. Gives how many the remote had.
    pub fn remove(&mut self, places: impl IntoIterator<Item = LedgerPlace>) -> Result<usize> {
        let places = BTreeSet::from_iter(places);
        let there = places.iter().filter(|place| self.tips.remove(*place).is_some());
        let deletions: Vec<_> = there.map(|place| format!(":{}", place.name())).collect();
        if !deletions.is_empty() {
            self.push_refspecs(&deletions)?;
        }
        let both = |place| [Memory::Received, Memory::Sent].map(|it| self.local_name(it, place));
        self.repo.delete_refs(&places.iter().flat_map(both).collect::<Vec<_>>())?;
        Ok(deletions.len())
    }

    fn push_refspecs(&self, refspecs: &[String]) -> Result<()> {
        // A pre-push hook is for branches. It may run every test, or the gate, which would wait for us.
        self.remote.push(self.repo, &["--no-verify"], refspecs).map_err(|failed| {
            failed.with_hint(format!(
                "get leave to push to {ROOT}/ there, or use another remote: git gate sync --remote NAME"
            ))
        })
    }

    pub fn recall(&self, memory: Memory, place: &LedgerPlace) -> Result<Option<CommitId>> {
        self.repo.resolve(&self.local_name(memory, place))
    }

    pub fn recalls(&self, memory: Memory, place: &LedgerPlace, tip: &CommitId) -> Result<bool> {
        Ok(self.recall(memory, place)?.as_ref() == Some(tip))
    }

    pub fn remember(&self, memory: Memory, place: &LedgerPlace, tip: &CommitId) -> Result<()> {
        self.repo.set_ref(&self.local_name(memory, place), tip)
    }

    pub fn remembered(&self, memory: Memory) -> Result<Vec<LedgerPlace>> {
        let root = self.local_root(memory);
        Ok(self
            .repo
            .refs_under(&root)?
            .iter()
            .filter_map(|it| LedgerPlace::under(&root, it))
            .collect())
    }

    /// Names the ref, and gives the way on to a fault that has none of its own.
    pub fn blame(&self, place: &LedgerPlace, fault: Refusal) -> Refusal {
        let fault =
            fault.during(format_args!("the ledger at {} on {}", place.name(), self.remote.0));
        if !fault.hint.is_empty() {
            return fault;
        }
        fault.with_hint(format!(
            "remove it, and its owner's next sync puts it back: git push {} --delete {}",
            self.remote.word(),
            text::shell(&place.name())
        ))
    }

    fn local_name(&self, memory: Memory, place: &LedgerPlace) -> String {
        format!("{}/{}/{}", self.local_root(memory), place.folder, place.ledger)
    }

    /// The remote may be a URL, which no ref's name can hold.
    fn local_root(&self, memory: Memory) -> String {
        let kind = match memory {
            Memory::Received => "received",
            Memory::Sent => "sent",
        };
        format!("refs/gate/{kind}/{}", Digest::of(&self.remote.0).short())
    }
}

/// The change's ledgers as they were last received from any remote.
pub fn last_received(repo: &Repo, identity: &Identity) -> Result<Vec<CommitId>> {
    let names = repo.refs_under("refs/gate/received")?;
    let is_its = |name: &&String| {
        let root = name.rsplitn(3, '/').last().unwrap_or_default();
        LedgerPlace::under(root, name).is_some_and(|place| place.is_for(identity))
    };
    names.iter().filter(is_its).filter_map(|name| repo.resolve(name).transpose()).collect()
}
