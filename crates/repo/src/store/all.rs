//! Reads every ledger there is, with its events.

use git_gate_core::Result;
use git_gate_core::ledger::{Entry, Ledger};

use super::{LedgerFile, Store, ledger_files};
use crate::files;

impl Store {
    /// Open and ended. One that cannot be read is an error in its place, and hides no other.
    pub fn all_with_entries(
        &self,
    ) -> Result<impl Iterator<Item = Result<(Ledger, Vec<Entry>)>> + use<>> {
        let mut paths = ledger_files(&self.ledgers_dir())?;
        for folder in files::entries(&self.dir.join("archive"))? {
            paths.extend(ledger_files(&folder)?);
        }
        let files = paths.into_iter().filter_map(|path| LedgerFile::read(&path).transpose());
        Ok(files.map(|file| {
            let file = file?;
            let entries = file.lines()?.into_iter().flat_map(|line| line.events).collect();
            Ok((file.ledger, entries))
        }))
    }
}
