//! The raw diff of a change, which neither the change nor the user's config can alter.

mod parse;
mod saved;

use std::ops::Range;

use bstr::ByteSlice;
use git_gate_core::footprint::{ChangedLines, Footprint};
use git_gate_core::id::{CommitId, Digest, TreeId};
use git_gate_core::{Code, Refusal, Result};

pub use self::saved::SavedDiff;
use crate::Repo;

/// The largest diff that is read at all.
pub const LIMIT: u64 = 1 << 30;

/// Plumbing ignores most settings; these are the ones that it still reads.
const SETTINGS: [&str; 4] = [
    "core.quotePath=false",
    "diff.suppressBlankEmpty=false",
    "diff.indentHeuristic=true",
    "diff.renameLimit=1000",
];

/// `--text` defeats attributes that would call a source file binary.
const OPTIONS: [&str; 13] = [
    "-r",
    "-z",
    "--raw",
    "--patch",
    "--unified=3",
    "--text",
    "--full-index",
    "--find-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--diff-algorithm=myers",
    "--ignore-submodules=none",
    "--submodule=short",
];

#[derive(Debug)]
pub struct Diff {
    bytes: Vec<u8>,
    files: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    path: String,
    renamed_from: Option<String>,
    patch: Range<usize>,
}

/// One file's part of a diff.
#[derive(Clone, Copy, Debug)]
pub struct FileDiff<'a> {
    /// The new name; for a deleted file, the old one.
    pub path: &'a str,
    pub renamed_from: Option<&'a str>,
    /// From its `diff --git` line on.
    pub patch: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffLine<'a> {
    Added {
        number: u32,
        text: &'a [u8],
    },
    Removed {
        text: &'a [u8],
    },
    /// The old or new mode, or the mark of a missing last newline.
    Note(&'a [u8]),
}

impl Repo {
    pub fn diff(&self, from: &CommitId, to: &CommitId) -> Result<Diff> {
        self.diff_objects(from.as_str(), to.as_str())
    }

    pub fn diff_to_tree(&self, from: &CommitId, to: &TreeId) -> Result<Diff> {
        self.diff_objects(from.as_str(), to.as_str())
    }

    fn diff_objects(&self, from: &str, to: &str) -> Result<Diff> {
        let git = self.git().without_index().config(SETTINGS);
        let git = git.arg("diff-tree").args(OPTIONS).args([from, to]);
        let bytes = git.bytes_limited(LIMIT)?.ok_or_else(|| {
            Refusal::new(
                Code::DiffTooLarge,
                format!("the diff is larger than the limit of {LIMIT} bytes"),
                format!("split the change; `git diff --stat {from} {to}` shows what is large"),
            )
        })?;
        Diff::parse(bytes)
    }
}

impl Diff {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The whole unified diff.
    pub fn patch(&self) -> &[u8] {
        &self.bytes[self.files.first().map_or(self.bytes.len(), |file| file.patch.start)..]
    }

    pub fn files(&self) -> impl Iterator<Item = FileDiff<'_>> {
        self.files.iter().map(|file| FileDiff {
            path: &file.path,
            renamed_from: file.renamed_from.as_deref(),
            patch: &self.bytes[file.patch.clone()],
        })
    }

    /// Every changed path; a renamed file under both names.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files().flat_map(|file| file.paths())
    }

    pub fn footprint(&self) -> Footprint {
        let mut footprint = Footprint::default();
        for file in self.files() {
            let lines = file.lines().flat_map(|line| match line {
                DiffLine::Added { text, .. } => [b"\n+", text],
                DiffLine::Removed { text } => [b"\n-", text],
                DiffLine::Note(text) => [b"\n\\", text],
            });
            let digest = Digest::of_parts(lines);
            file.paths().for_each(|path| footprint.insert(path, &digest));
        }
        footprint
    }

    pub fn changed_lines(&self) -> ChangedLines {
        let mut changed = ChangedLines::default();
        for file in self.files() {
            for line in file.lines() {
                let (is_added, text) = match line {
                    DiffLine::Added { text, .. } => (true, text),
                    DiffLine::Removed { text } => (false, text),
                    DiffLine::Note(_) => continue,
                };
                file.paths().for_each(|path| changed.insert(path, is_added, text));
            }
        }
        changed
    }
}

impl<'a> FileDiff<'a> {
    pub fn paths(self) -> impl Iterator<Item = &'a str> {
        std::iter::once(self.path).chain(self.renamed_from)
    }

    /// The change's own lines, without context.
    pub fn lines(self) -> impl Iterator<Item = DiffLine<'a>> {
        parse::own_lines(self.patch)
    }

    /// Each added line, with its number in the new file.
    pub fn added(self) -> impl Iterator<Item = (u32, &'a [u8])> {
        self.lines().filter_map(|line| match line {
            DiffLine::Added { number, text } => Some((number, text)),
            _ => None,
        })
    }

    /// Stricter than git's test, so that one NUL in a comment does not hide a source file.
    pub fn is_binary(self) -> bool {
        self.patch.find_byte(0).is_some() && !self.patch.is_utf8()
    }
}
