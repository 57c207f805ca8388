//! Tells whether a merged lock file still has the versions that a change set.
//!
//! It knows no package manager. It reads the few ways in which they all write a name and a version.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::text;

static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        // `name = "left"`, or the line that opens an entry: `"node_modules/left": {`, `left@^1.0:`
        r#"(?-u)^\s*(?:name = "([ !#-~]+)"|["']?(?:[!-~]*node_modules/)?(@?[\w./-]+)[ -~]*:(?: \{)?$)"#,
        // The version of that entry.
        r#"(?-u)^\s*"?version"?[ :=]+["']?v?(\d[\w.+-]*)"#,
        // `left 1.2.0`, `left@1.2.0`, `left==2`, `"left": "1.2.0"`, `left (1.2.0)`
        r#"(?-u)(@?[A-Za-z][\w./-]*)(?:[ \t"':=@(]+v?(\d+\.\d[\w.+-]*)|(?:@|==)(\d+)\b)"#,
        // The commit of a dependency from git.
        r#"(?-u)(?:#|commit[=:] ?|tar\.gz/|reference"?[ :=]+")([0-9a-f]{40})\b"#,
    ]
    .map(|pattern| Regex::new(pattern).expect("it is valid"))
});

pub fn is_lock_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let has_the_word = name.split(['.', '-']).skip(1).any(|it| matches!(it, "lock" | "lockfile"));
    has_the_word || matches!(&*name, "go.sum" | "npm-shrinkwrap.json" | "package.resolved")
}

/// Whether a generated file is a list of versions. In any other, a number may be computed.
pub fn pins_versions(path: &str) -> bool {
    const WORDS: &str = "lock locks locked lockb lockfile pylock requirements constraints deps \
        dependencies versions pins freeze resolved sum";
    let is_known = |word: &str| WORDS.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    let name = path.rsplit('/').next().unwrap_or(path);
    is_lock_file(path)
        || name == "go.mod"
        || name.split(['.', '-', '_']).any(is_known)
        || path.split('/').any(|it| it == "requirements")
}

/// A package that `change` removed since `ancestor`, and that `merged` has.
pub fn restored_package(ancestor: &str, change: &str, merged: &str) -> Option<String> {
    let names = |file| BTreeSet::from_iter(versions(file).into_iter().map(|it| it.0));
    let removed = &names(ancestor) - &names(change);
    removed.intersection(&names(merged)).next().map(|it| text::line(it))
}

/// What `merged` lacks of the versions that `change` set since `ancestor`, as in `left 1.2.1`.
pub fn lost_version(ancestor: &str, change: &str, merged: &str) -> Option<String> {
    let [ancestor, change, merged] = [ancestor, change, merged].map(versions);
    let set = &change - &ancestor;
    // Where a package was there twice, an update may only remove the older copy.
    let undone = (&ancestor - &change).into_iter().filter(|old| merged.contains(old));
    let mut kept = undone
        .filter(|(name, _)| set.iter().all(|it| it.0 != *name))
        .filter_map(|(name, _)| change.iter().rfind(|it| it.0 == name));
    let (name, version) = set.difference(&merged).next().or_else(|| kept.next())?;
    Some(text::line(&format!("{name} {version}")))
}

fn versions(file: &str) -> BTreeSet<(&str, &str)> {
    let [opening, own_version, pair, commit] = &*PATTERNS;
    let (mut found, mut entry) = (BTreeSet::new(), "");
    let lines = text::without_bom(file).lines().map(str::trim_end);
    for line in lines.filter(|it| !it.trim_start().starts_with(['#', '/']) || it.ends_with(':')) {
        if let Some(name) = opening.captures(line).and_then(|it| it.get(1).or(it.get(2))) {
            entry = name.as_str();
        }
        found.extend(commit.captures(line).map(|it| (entry, it.extract::<1>().1[0])));
        match own_version.captures(line) {
            Some(version) => _ = found.insert((entry, version.extract::<1>().1[0])),
            None => found.extend(
                pair.captures_iter(line)
                    .map(|it| it.extract::<2>().1)
                    .map(|[name, version]| (name, version)),
            ),
        }
    }
    found
}
