//! Decides whether a place that a tool names is one that the change adds.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use git_gate_repo::diff::{Diff, FileDiff};
use percent_encoding::percent_decode_str;

pub(super) struct Place {
    pub uri: String,
    /// `None` for the whole file.
    pub lines: Option<RangeInclusive<u32>>,
}

type NumberedLine<'a> = (u32, &'a [u8]);

#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    pub path: &'a str,
    /// The first added line in the place.
    pub line: Option<NumberedLine<'a>>,
}

pub(super) struct Added<'a> {
    root: PathBuf,
    changed: BTreeMap<&'a Path, FileDiff<'a>>,
    /// The changed files that each URI seen so far may mean, with their added lines.
    seen: BTreeMap<String, Vec<(&'a str, Vec<NumberedLine<'a>>)>>,
}

impl<'a> Added<'a> {
    pub fn new(diff: &'a Diff, worktree: &Path) -> Self {
        Self {
            root: worktree.canonicalize().unwrap_or_else(|_| worktree.to_owned()),
            changed: diff.files().map(|file| (Path::new(file.path), file)).collect(),
            seen: BTreeMap::new(),
        }
    }

    pub fn find(&mut self, place: &Place) -> Option<Spot<'a>> {
        if !self.seen.contains_key(&place.uri) {
            let files = self.files(&place.uri).into_iter();
            let files = files.map(|file| (file.path, file.added().collect())).collect();
            self.seen.insert(place.uri.clone(), files);
        }
        self.seen[&place.uri].iter().find_map(|(path, added)| {
            let Some(lines) = &place.lines else { return Some(Spot { path, line: None }) };
            let line = *added.get(added.partition_point(|(number, _)| number < lines.start()))?;
            lines.contains(&line.0).then_some(Spot { path, line: Some(line) })
        })
    }

    fn files(&self, uri: &str) -> Vec<FileDiff<'a>> {
        let written = ["file://localhost", "file://", "file:"]
            .iter()
            .find_map(|scheme| uri.strip_prefix(scheme))
            .unwrap_or(uri);
        let decoded = percent_decode_str(written).decode_utf8_lossy();
        // Not every tool encodes its paths.
        let spellings = [Path::new(&*decoded), Path::new(written)];
        let in_worktree = spellings.iter().find_map(|path| {
            let real = self.root.join(path).canonicalize().ok()?;
            Some(real.strip_prefix(&self.root).ok()?.to_owned())
        });
        if let Some(path) = in_worktree {
            // A result about a folder is about all that is in it.
            let under = self.changed.range::<&Path, _>(path.as_path()..);
            return under.take_while(|(it, _)| it.starts_with(&path)).map(|it| *it.1).collect();
        }
        // The tool ran in a container or a subfolder. To drop its results would be a false pass.
        let alike = |changed: &Path| {
            spellings.iter().any(|path| {
                path.ends_with(changed) || changed.ends_with(path.strip_prefix(".").unwrap_or(path))
            })
        };
        self.changed.iter().filter(|(path, _)| alike(path)).map(|(_, file)| *file).collect()
    }
}
