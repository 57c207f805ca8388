//! Look-ups that stay quick however many ledgers there are. They are derived, and what they point
//! to is always checked against the ledger, so a stale entry does no harm.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_core::id::{ChangeId, CommitId};
use git_gate_core::ledger::Ledger;
use git_gate_core::machine::State;

use super::{LedgerFile, Store, ledger_files, name};
use crate::files::{self, At};

/// Exists once every ledger is indexed. It gets a new name when the index gains a kind of entry.
const COMPLETE: &str = "complete-2";

/// The commits by which a ledger can be found.
pub(super) fn commits(ledger: &Ledger) -> BTreeSet<CommitId> {
    let targets = ledger.round.target.iter().chain(&ledger.round.moved_to);
    let clear = targets.filter(|_| ledger.state == State::GatesClear).map(|target| &target.head);
    let attempted = ledger.merge_attempt.iter().flat_map(|attempt| &attempt.commit);
    let merged = ledger.merge.iter().flat_map(|merge| merge.commit.iter().chain([&merge.head]));
    let replaced = ledger.newest().filter(|_| ledger.replaced).map(|target| &target.head);
    clear.chain(attempted).chain(merged).chain(replaced).cloned().collect()
}

impl Store {
    /// Makes the index again from the ledgers.
    pub fn reindex(&self) -> Result<()> {
        let dir = self.dir.join("index");
        let mut paths = self.archived()?;
        paths.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        paths.extend(ledger_files(&self.ledgers_dir())?);
        // A damaged ledger is reported by whatever asks for it by name.
        for file in paths.iter().filter_map(|path| LedgerFile::read(path).ok().flatten()) {
            write_entries(&dir, &file.ledger)?;
        }
        files::write(&dir.join(COMPLETE), "")
    }

    pub(super) fn index(&self, ledger: &Ledger) -> Result<()> {
        write_entries(&self.index_dir()?, ledger)?;
        if !self.exists() {
            files::write(&self.dir.join("index").join(COMPLETE), "")?;
        }
        Ok(())
    }

    /// The pull request that a branch's ledger may be under.
    pub(super) fn pr_of(&self, change: &ChangeId) -> Result<Option<ChangeId>> {
        match change {
            ChangeId::Pr(_) => Ok(None),
            ChangeId::Branch(_) => {
                read_entry(&self.index_dir()?.join("branches").join(name(change)))
            }
        }
    }

    pub(super) fn changes_of_commit(&self, commit: &CommitId) -> Result<Vec<ChangeId>> {
        let entries = files::entries(&self.index_dir()?.join("commits").join(commit.as_str()))?;
        entries.iter().filter_map(|entry| read_entry(entry).transpose()).collect()
    }

    /// The ledgers, open or replaced, that are blocked or escalated.
    pub fn unsettled(&self) -> Result<Vec<Ledger>> {
        let mut found = Vec::new();
        for entry in files::entries(&self.index_dir()?.join("unsettled"))? {
            let Some(change) = read_entry(&entry)? else { continue };
            let mut ledgers =
                self.find(&change).transpose().into_iter().chain(self.ended(&change)?).flatten();
            found.extend(
                ledgers.find(|it| entry.ends_with(it.id.as_str())).filter(Ledger::is_unsettled),
            );
        }
        Ok(found)
    }

    fn index_dir(&self) -> Result<PathBuf> {
        let dir = self.dir.join("index");
        if !dir.join(COMPLETE).exists() && self.exists() {
            self.reindex()?;
        }
        Ok(dir)
    }
}

fn write_entries(dir: &Path, ledger: &Ledger) -> Result<()> {
    let change = ledger.change();
    let branch = ledger.identity.own_branch().filter(|_| change.pr().is_some());
    let branch =
        branch.map(|branch| dir.join("branches").join(name(&ChangeId::Branch(branch.clone()))));
    let commits = commits(ledger)
        .into_iter()
        .chain(ledger.commits_with_tests().into_iter().cloned())
        .map(|id| dir.join("commits").join(id.as_str()).join(name(change)));
    let unsettled = dir.join("unsettled").join(ledger.id.as_str());
    if !ledger.is_unsettled() {
        files::optional(fs::remove_file(&unsettled)).at("remove", &unsettled)?;
    }
    for entry in commits.chain(branch).chain(ledger.is_unsettled().then_some(unsettled)) {
        if read_entry(&entry)?.as_ref() != Some(change) {
            files::replace(
                &entry,
                serde_json::to_vec(change).expect("a change has string keys"),
                0o666,
            )?;
        }
    }
    Ok(())
}

fn read_entry(path: &Path) -> Result<Option<ChangeId>> {
    let bytes = files::optional(fs::read(path)).at("read", path)?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}
