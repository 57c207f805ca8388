//! A change's own lines, file by file, small enough to keep in the ledger.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::{CommitId, Digest};
use crate::key::{Key, normalise_path};

/// For each file that a change touches, a digest of the lines that it adds and removes there.
/// Line numbers and context are left out, so a clean rebase keeps the footprint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Footprint(BTreeMap<String, String>);

impl Footprint {
    pub fn insert(&mut self, path: &str, own_lines: &Digest) {
        // Files whose names differ only in case share a key, so they share an entry.
        self.0.entry(normalise_path(path)).or_default().push_str(own_lines.short());
    }

    /// The footprint of a new head. Moving a line changes no digest, so the caller names the files
    /// that are `edited` since the `old` head, and those get a new entry.
    #[must_use]
    pub fn after(mut self, old: &Self, edited: &[String], head: &CommitId) -> Self {
        let edited: BTreeSet<_> = edited.iter().map(|path| normalise_path(path)).collect();
        for (file, lines) in &mut self.0 {
            let has_same_lines = |it: &&str| it.split('~').next() == Some(lines.as_str());
            match old.lines_in(file).filter(has_same_lines) {
                Some(_) if edited.contains(file) => *lines = format!("{lines}~{}", head.short()),
                Some(before) => before.clone_into(lines),
                None => {}
            }
        }
        self
    }

    /// The files in which the two change different lines. One may be given twice.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        let files = self.0.keys().chain(other.0.keys()).map(String::as_str);
        files.filter(|file| self.lines_in(file) != other.lines_in(file))
    }

    /// Whether both change these lines in this file, wherever in it.
    pub fn has_same_lines(&self, other: &Self, file: &str) -> bool {
        let [own, its] = [self, other].map(|it| it.lines_in(file)?.split('~').next());
        own.is_some() && own == its
    }

    pub fn is_part_of(&self, other: &Self) -> bool {
        !self.0.is_empty() && self.0.keys().all(|file| self.has_same_lines(other, file))
    }

    pub fn shares_a_file_with(&self, other: &Self) -> bool {
        self.0.keys().any(|file| other.0.contains_key(file))
    }

    /// The changed file that the key names, if it names one.
    pub fn file_of<'key>(&self, key: &'key Key) -> Option<&'key str> {
        key.paths().find(|path| self.0.contains_key(*path))
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn lines_in(&self, file: &str) -> Option<&str> {
        self.0.get(file).map(String::as_str)
    }
}

/// The lines themselves, without their indentation, to find one change's work inside a larger one.
/// Lines with no word in them are left out, since any change may have those.
#[derive(Clone, Debug, Default)]
pub struct ChangedLines(BTreeMap<String, BTreeSet<(bool, Vec<u8>)>>);

impl ChangedLines {
    pub fn insert(&mut self, path: &str, is_added: bool, text: &[u8]) {
        if crate::text::has_words(text) {
            let line = (is_added, text.trim_ascii().to_vec());
            self.0.entry(normalise_path(path)).or_default().insert(line);
        }
    }

    /// Whether `other` changes every line that this changes in the file.
    pub fn are_among(&self, other: &Self, file: &str) -> bool {
        self.0.get(file).zip(other.0.get(file)).is_some_and(|(own, its)| own.is_subset(its))
    }
}
