//! A diff that somebody saved from `git diff` or from a forge.

use std::path::Path;

use bstr::ByteSlice;
use git_gate_core::{Code, Refusal, Result};

use crate::files;

const HEADER: &[u8] = b"diff --git ";

#[derive(Debug)]
pub struct SavedDiff {
    pub patch: Vec<u8>,
    /// Every changed path; a renamed or copied file under both names.
    pub paths: Vec<String>,
}

impl SavedDiff {
    /// Refuses a file in which a name could be missed, since that could waive a review.
    pub fn read(path: &Path) -> Result<Self> {
        let mut patch = files::read_limited(path, super::LIMIT)?;
        if patch.starts_with_str("\u{feff}") {
            patch.drain(..3);
        }
        let paths = paths(&patch).map_err(|why| {
            Refusal::new(
                Code::BadDiff,
                format!("{}: {why}", path.display()),
                "save it with: git diff --no-color --no-ext-diff --output=FILE BASE...HEAD",
            )
        })?;
        Ok(Self { patch, paths })
    }
}

fn paths(patch: &[u8]) -> Result<Vec<String>, String> {
    // A line of a hunk starts with a mark, so it is never taken for one of these.
    const MOVES: [&str; 4] = ["rename from ", "rename to ", "copy from ", "copy to "];
    let mut files = Vec::new();
    for (index, line) in patch.lines().enumerate() {
        let moved = MOVES.iter().find_map(|word| line.strip_prefix(word.as_bytes()));
        if let Some(names) = line.strip_prefix(HEADER) {
            files.push((index + 1, names, Vec::new()));
        } else if let (Some(name), Some((_, _, moves))) = (moved, files.last_mut()) {
            moves.push(unquote(name));
        }
    }
    if files.is_empty() {
        return Err("it holds no `diff --git` line, so it is empty or is no plain git diff".into());
    }
    let mut paths = Vec::new();
    for (line, names, moves) in files {
        let named = if moves.is_empty() { vec![same_name(names)] } else { moves };
        for name in named {
            paths.push(name.ok_or_else(|| format!("line {line}: the file's name cannot be read"))?);
        }
    }
    Ok(paths)
}

/// A header names an unmoved file twice, perhaps with spaces in it, and with or without prefixes.
fn same_name(names: &[u8]) -> Option<String> {
    let (old, new) = names.split_at(names.len() / 2);
    let (old, new) = (unquote(old)?, unquote(new.strip_prefix(b" ")?)?);
    if old == new {
        return Some(old);
    }
    let (old, new) = (old.split_once('/')?.1, new.split_once('/')?.1);
    (old == new).then(|| old.to_owned())
}

fn unquote(name: &[u8]) -> Option<String> {
    let (name, _) = gix::quote::ansi_c::undo(name.as_bstr()).ok()?;
    Some(name.to_str_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_name_is_read_whatever_the_hunks_hold(
            names in proptest::collection::vec("[ab é/]{1,12}", 1..4),
            added in "(diff --git |rename to |a/x |b/x|\")*",
        ) {
            let file = |name| format!("diff --git a/{name} b/{name}\n@@ -0,0 +1 @@\n+{added}\n");
            let patch: String = names.iter().map(file).collect();
            prop_assert_eq!(paths(patch.as_bytes()), Ok(names));
        }

        #[test]
        fn a_damaged_header_gives_a_name_or_a_refusal(header in r#"[ab/ "\\0-7é]{0,16}"#) {
            let read = paths(format!("diff --git {header}\n").as_bytes());
            prop_assert!(read.map_or_else(|why| why.starts_with("line 1"), |it| it.len() == 1));
        }
    }
}
