//! Decides whether a finding is on what the change adds.

use std::collections::BTreeMap;
use std::path::Path;

use git_gate_repo::diff::{Diff, FileDiff};

use super::found::{LinterResult, Resolved};

type NumberedLine<'a> = (u32, &'a [u8]);

/// Where a finding is reported.
#[derive(Clone, Copy, Default)]
pub(super) struct Spot<'a> {
    /// `None` for a finding about the whole project.
    pub place: Option<&'a Resolved>,
    /// `None` unless exactly one file fits the place.
    pub path: Option<&'a str>,
    pub line: Option<u32>,
    pub text: Option<&'a [u8]>,
}

impl<'a> Spot<'a> {
    /// Where the tool put it.
    pub fn of(found: &'a LinterResult<'_>) -> Self {
        let place = found.places.first();
        let (path, line) = (place.and_then(Resolved::path), place.and_then(Resolved::first_line));
        Self { place, path, line, text: found.flagged.as_deref() }
    }
}

pub(super) struct Added<'a> {
    files: BTreeMap<&'a Path, (FileDiff<'a>, Vec<NumberedLine<'a>>)>,
}

impl<'a> Added<'a> {
    pub fn new(diff: &'a Diff) -> Self {
        let files = diff.files().map(|file| (Path::new(file.path), (file, file.added().collect())));
        Self { files: files.collect() }
    }

    /// The file's name on the merge base, if the change touches the file.
    pub fn old_name(&self, path: &str) -> Option<&'a str> {
        self.files.get(Path::new(path)).map(|(file, _)| file.renamed_from.unwrap_or(file.path))
    }

    pub fn find(&self, found: &'a LinterResult<'_>) -> Option<Spot<'a>> {
        if found.places.is_empty() {
            // A result with no place concerns the whole project, and so the change.
            return (!found.is_error).then(Spot::default);
        }
        found.places.iter().find_map(|place| {
            let mut changed = place.paths.iter().flat_map(|path| self.under(Path::new(path)));
            let (file, line) = changed.find_map(|(file, added)| match &place.lines {
                // After an error anywhere in a file, the tool has not checked what changed in it.
                _ if found.is_error => file.lines().next().map(|_| (file, None)),
                None => Some((file, None)),
                Some(lines) => {
                    let line = added.get(added.partition_point(|it| it.0 < *lines.start()))?;
                    lines.contains(&line.0).then_some((file, Some(*line)))
                }
            })?;
            Some(Spot {
                place: Some(place),
                path: place.path().map(|_| file.path),
                line: line.map(|it| it.0).or(place.first_line()),
                text: line.map(|it| it.1),
            })
        })
    }

    /// A result about a folder is about all that is in it.
    fn under(
        &self,
        path: &'a Path,
    ) -> impl Iterator<Item = &(FileDiff<'a>, Vec<NumberedLine<'a>>)> {
        let from = self.files.range::<&Path, _>(path..);
        from.take_while(move |(it, _)| it.starts_with(path)).map(|(_, file)| file)
    }
}
