//! Tells an import that only brings in more names from one that gives a test other code.
//!
//! The lines here have no spaces left.

use std::collections::BTreeSet;

/// A call such as `require.Equal(a, b)` is none.
pub(super) fn is_an_import(line: &str) -> bool {
    let starts_so = ["use", "import", "from", "require"].iter().any(|it| line.starts_with(it));
    let head = line.split_once("import(").map_or(line, |(head, _)| head);
    (starts_so && !head.trim_end_matches('(').contains(['=', '('])) || line.contains("=require(")
}

/// Whether a name that the file used before, and still uses, now comes from somewhere else.
/// Each side has the file's text, and the lines to look at.
pub(super) fn redirects(before: (&str, &[String]), after: (&str, &[String])) -> bool {
    let imports = |lines: &[String]| -> Vec<_> {
        lines.iter().filter(|it| is_an_import(it)).map(|it| Import::of(it)).collect()
    };
    let [old, new] = [before.1, after.1].map(imports);
    let only_in = |own: &[Import], other: &[Import]| -> Vec<String> {
        let has = |source: &str, name| {
            other.iter().any(|it| it.source == source && it.names.contains(name))
        };
        let each = own.iter().flat_map(|it| it.names.iter().filter(|name| !has(&it.source, *name)));
        each.cloned().collect()
    };
    let [old_words, new_words] = [before.0, after.0].map(words);
    let takes_the_place = |name: &String| {
        let aliases = name.match_indices("as").map(|(at, _)| &name[at + 2..]);
        let is_imported = |alias: &str| old.iter().any(|it| it.names.contains(alias));
        old_words.contains(name.as_str()) || aliases.into_iter().any(is_imported)
    };
    only_in(&old, &new).iter().any(|name| new_words.contains(name.as_str()))
        || only_in(&new, &old).iter().any(takes_the_place)
}

struct Import {
    source: String,
    names: BTreeSet<String>,
}

impl Import {
    fn of(line: &str) -> Self {
        let after = |mark: &str| line.find(mark).map(|at| line.split_at(at + mark.len()));
        let quoted = line.find(['\'', '"']).map(|at| line.split_at(at));
        let (source, names) = match quoted {
            Some((names, source)) => {
                let starts = ["import", "const", "let", "var"];
                let names = starts.iter().find_map(|it| names.strip_prefix(it)).unwrap_or(names);
                (
                    source.trim_matches(['\'', '"', ')', ';']),
                    names.trim_end_matches("=require(").trim_end_matches("from"),
                )
            }
            None if line.starts_with("from") => after("import").unwrap_or((line, "")),
            None => {
                let path = line.split('{').next().unwrap_or(line);
                let last = path.rfind([':', '.']).map(|at| line.split_at(at + 1));
                last.or_else(|| after("import")).unwrap_or((line, ""))
            }
        };
        let names = names.split([',', '{', '}', '(', ')', ';']).filter(|it| !it.is_empty());
        Self { source: source.to_owned(), names: names.map(str::to_owned).collect() }
    }
}

fn words(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').collect()
}
