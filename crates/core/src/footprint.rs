//! A change's own lines, file by file, small enough to keep in the ledger.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::id::Digest;
use crate::key::{Key, normalise_path};

/// For each file that a change touches, a digest of the lines that it adds and removes there.
/// Line numbers and context are left out, so a clean rebase keeps the footprint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint(BTreeMap<String, String>);

impl Footprint {
    pub fn insert(&mut self, path: &str, own_lines: &Digest) {
        // Files whose names differ only in case share a key, so they share an entry.
        self.0.entry(normalise_path(path)).or_default().push_str(own_lines.short());
    }

    /// The changed file that the key names, if it names one.
    pub fn file_of<'key>(&self, key: &'key Key) -> Option<&'key str> {
        key.paths().find(|path| self.0.contains_key(*path))
    }

    pub fn lines_in(&self, file: &str) -> Option<&str> {
        self.0.get(file).map(String::as_str)
    }
}
