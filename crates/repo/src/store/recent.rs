//! Finds the changes that have just ended, without reading the older ones.

use std::path::PathBuf;
use std::time::Duration;

use git_gate_core::Result;
use git_gate_core::ledger::Ledger;
use jiff::Timestamp;

use super::{LedgerFile, Store, ledger_files};
use crate::files;

/// A file's time can be behind the clock, by two seconds on some disks.
const LAG: Duration = Duration::from_secs(2);

impl Store {
    /// Newest first.
    pub fn merged_since(&self, since: Timestamp) -> Result<Vec<Ledger>> {
        Ok(self.ended_since(since)?.into_iter().filter(|it| it.merge.is_some()).collect())
    }

    /// Newest first. A damaged ledger is left out: whatever asks for it by name reports it.
    pub fn ended_since(&self, since: Timestamp) -> Result<Vec<Ledger>> {
        let is_recent = |path: &PathBuf| {
            let modified = path.metadata().and_then(|it| it.modified());
            modified
                .is_ok_and(|time| Timestamp::try_from(time + LAG).is_ok_and(|time| time >= since))
        };
        let mut ledgers = Vec::new();
        for archive in files::entries(&self.dir.join("archive"))?.into_iter().filter(is_recent) {
            let paths = ledger_files(&archive)?.into_iter().filter(is_recent);
            ledgers.extend(paths.filter_map(|it| Some(LedgerFile::read(&it).ok()??.ledger)));
        }
        ledgers.retain(|it| it.updated >= since);
        ledgers.sort_by_key(|it| std::cmp::Reverse(it.updated));
        Ok(ledgers)
    }
}
