//! Follows the open ledgers, and reads only those whose file has changed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git_gate_core::ledger::Ledger;
use git_gate_core::{Refusal, Result};

use super::{LedgerFile, Store, ledger_files};
use crate::files::{self, Version};

/// Keeps only what `extract` takes of each ledger.
pub struct Follower<T> {
    store: Store,
    extract: fn(&Ledger) -> Option<T>,
    files: BTreeMap<PathBuf, Read<T>>,
}

type Read<T> = (Option<Version>, Result<Option<T>>);

impl<T> Follower<T> {
    pub fn new(store: Store, extract: fn(&Ledger) -> Option<T>) -> Self {
        Self { store, extract, files: BTreeMap::new() }
    }

    /// Starts no process.
    pub fn look(&mut self) -> Result<()> {
        let paths = ledger_files(&self.store.ledgers_dir())?;
        let mut known = std::mem::take(&mut self.files);
        for path in paths {
            let version = files::version(&path);
            let read = || Ok(LedgerFile::read(&path)?.and_then(|it| (self.extract)(&it.ledger)));
            let found = known.remove(&path).filter(|it| it.0 == version);
            let found = found.unwrap_or_else(|| (version, read()));
            self.files.insert(path, found);
        }
        Ok(())
    }

    /// As of the last look. A damaged ledger is an error in its place.
    pub fn found(&self) -> impl Iterator<Item = Result<&T, &Refusal>> {
        self.files.values().filter_map(|it| it.1.as_ref().map(Option::as_ref).transpose())
    }
}
