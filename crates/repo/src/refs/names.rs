//! Lists refs with no process. A run of many changes lists the same ones for each change, so it
//! remembers the folders that have not changed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::Repo;
use crate::files::{ChangeTime, LONGEST_TICK, changed_at};

/// The names in a folder of loose refs.
struct Listing {
    changed_at: ChangeTime,
    /// When the folder was first seen with that time.
    since: Instant,
    /// `None` for as long as a further write could leave the folder's time as it is.
    names: Option<Vec<String>>,
}

impl Repo {
    /// The refs that are named `prefix/A/B`. `None` if git must be asked.
    pub(crate) fn names_two_below(&self, prefix: &str) -> Option<BTreeSet<String>> {
        self.has_ref_files().then_some(())?;
        // Loose ones first: git packs a ref before it removes the file.
        let mut found = loose_names(self.common_dir(), prefix)?;
        found.extend(self.packed_names_under(prefix)?);
        Some(found)
    }
}

fn loose_names(common_dir: &Path, prefix: &str) -> Option<BTreeSet<String>> {
    static LISTINGS: Mutex<BTreeMap<OsString, Listing>> = Mutex::new(BTreeMap::new());
    let mut listings = LISTINGS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut found = BTreeSet::new();
    for folder in fs::read_dir(common_dir.join(prefix)).ok()? {
        let folder = folder.ok()?;
        let changed_at = changed_at(&folder.metadata().ok()?);
        let new = || Listing { changed_at, since: Instant::now(), names: None };
        let listing = listings.entry(folder.path().into()).or_insert_with(new);
        if listing.changed_at != changed_at {
            *listing = new();
        }
        let is_lasting = listing.since.elapsed() > LONGEST_TICK;
        let names = listing.names.take().or_else(|| names_in(prefix, &folder))?;
        found.extend(names.iter().cloned());
        listing.names = is_lasting.then_some(names);
    }
    Some(found)
}

fn names_in(prefix: &str, folder: &DirEntry) -> Option<Vec<String>> {
    let (parent, mut names) = (folder.file_name().into_string().ok()?, Vec::new());
    for file in fs::read_dir(folder.path()).ok()? {
        let name = file.ok()?.file_name().into_string().ok()?;
        names.extend((!name.ends_with(".lock")).then(|| format!("{prefix}/{parent}/{name}")));
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ref_is_seen_after_its_folder_has_been_remembered() {
        let dir = tempfile::tempdir().unwrap();
        let add = |name| crate::files::write(&dir.path().join(name), "").unwrap();
        let listed = || Vec::from_iter(loose_names(dir.path(), "refs/kept").unwrap());

        add("refs/kept/a/1");
        add("refs/kept/a/2.lock");
        assert_eq!(listed(), ["refs/kept/a/1"]);
        std::thread::sleep(LONGEST_TICK);
        assert_eq!([listed(), listed()], [["refs/kept/a/1"]; 2]);
        add("refs/kept/a/3");
        add("refs/kept/b/1");
        assert_eq!(listed(), ["refs/kept/a/1", "refs/kept/a/3", "refs/kept/b/1"]);
    }
}
