//! The inline marker that allows one line.

use bstr::ByteSlice;
use git_gate_core::formats::Location;
use git_gate_repo::diff::{Diff, DiffLine};

pub(super) const MARKER: &str = "git-gate:allow";

pub(super) fn is_marked(line: &[u8]) -> bool {
    line.contains_str(MARKER) || line.contains_str("git-gate: allow")
}

/// The first line on which the diff adds the marker. A marked line that was only moved or indented
/// within its file does not count; one that was edited does.
pub fn added_allow_marker(diff: &Diff) -> Option<Location> {
    diff.files().find_map(|file| {
        let removed = file.lines().filter_map(|line| match line {
            DiffLine::Removed { text } if is_marked(text) => Some(text.trim_ascii()),
            _ => None,
        });
        let mut removed: Vec<_> = removed.collect();
        let (line, _) = file.added().filter(|(_, text)| is_marked(text)).find(|(_, text)| {
            let same = removed.iter().position(|old| *old == text.trim_ascii());
            same.map(|at| removed.swap_remove(at)).is_none()
        })?;
        Some(Location { path: file.path.to_owned(), line: Some(line) })
    })
}
