//! A short map of a repository of any size.

use std::collections::BTreeMap;

use git_gate_core::text;

const LINES: usize = 150;

/// Every file if they are few; otherwise folders, as deep as fits.
pub(super) fn of(paths: &[String]) -> String {
    let mut entries = at_depth(paths, 1);
    for depth in 2..=6 {
        match at_depth(paths, depth) {
            deeper if deeper.len() <= LINES => entries = deeper,
            _ => break,
        }
    }
    let line = |(path, files): (&&str, &usize)| match text::clip(&text::line(path), 200) {
        folder if path.ends_with('/') => format!("{folder} ({})\n", text::count(*files, "file")),
        file => format!("{file}\n"),
    };
    let rest = (entries.len() > LINES).then(|| format!("and {} more\n", entries.len() - LINES));
    entries.iter().take(LINES).map(line).chain(rest).collect()
}

fn at_depth(paths: &[String], depth: usize) -> BTreeMap<&str, usize> {
    let (mut entries, mut rest) = (BTreeMap::new(), paths);
    while let Some(path) = rest.first() {
        let folder = path.match_indices('/').nth(depth - 1).map(|(at, _)| &path[..=at]);
        // Git lists a folder's files together.
        let files =
            folder.map_or(1, |it| rest.iter().take_while(|path| path.starts_with(it)).count());
        *entries.entry(folder.unwrap_or(path)).or_default() += files;
        rest = &rest[files..];
    }
    entries
}
