//! Reads every ledger there is, with its events.

use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_core::ledger::{Entry, Ledger};

use super::{LedgerFile, Store, ledger_files};
use crate::files;

impl Store {
    /// The files of the ledgers that have ended. No two have one name, and none is written again.
    pub fn archived(&self) -> Result<Vec<PathBuf>> {
        let folders = files::entries(&self.dir.join("archive"))?;
        Ok(folders.iter().map(|it| ledger_files(it)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// One of [`Self::archived`].
    pub fn read_archived(path: &Path) -> Result<Option<Ledger>> {
        Ok(LedgerFile::read(path)?.map(|file| file.ledger))
    }

    /// Open and ended. One that cannot be read is an error in its place, and hides no other.
    pub fn all_with_entries(
        &self,
    ) -> Result<impl Iterator<Item = Result<(Ledger, Vec<Entry>)>> + use<>> {
        let paths = [ledger_files(&self.ledgers_dir())?, self.archived()?].concat();
        let files = paths.into_iter().filter_map(|path| LedgerFile::read(&path).transpose());
        Ok(files.map(|file| {
            let file = file?;
            let entries = file.lines()?.into_iter().flat_map(|line| line.events).collect();
            Ok((file.ledger, entries))
        }))
    }
}
