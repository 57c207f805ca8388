//! Finds the code that a finding is about, in the version that was reviewed and in a later one.

use crate::key::Key;
use crate::text::has_words;

const KEYWORDS: &str = "class const def enum fn fun func function impl interface struct trait type";

/// What tells a finding's code from the rest of its file. With neither part, it is the whole file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Anchor {
    /// The line that the finding names, trimmed. Beside a symbol, only if no other line is the same.
    line: Option<String>,
    symbol: Option<Symbol>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Symbol {
    /// In lower case, as in a key.
    name: String,
    /// A keyword introduces it, so a line that only uses it is not it.
    is_defined: bool,
    /// That of the line that it was found on, trimmed.
    text: String,
}

/// Where the code is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    WholeFile,
    /// From one.
    Line(usize),
}

impl Anchor {
    /// `line` counts from one.
    pub fn new(reviewed: &str, key: &Key, line: Option<u32>) -> Self {
        let lines: Vec<_> = reviewed.lines().map(str::trim).collect();
        let symbol = name_in(key).zip(line_of_symbol(&lines, key)).map(|(name, at)| Symbol {
            name: name.to_owned(),
            is_defined: holds(lines[at], name, true),
            text: lines[at].to_owned(),
        });
        let is_unique = |text: &str| lines.iter().filter(|it| **it == text).count() == 1;
        let line = line.and_then(|line| lines.get((line as usize).checked_sub(1)?));
        let line =
            line.filter(|it| has_words(it.as_bytes()) && (symbol.is_none() || is_unique(it)));
        Self { line: line.map(|it| (*it).to_owned()), symbol }
    }

    /// `None` if the code is gone from this version of the file. An edit does not make it so, while
    /// its symbol is there.
    pub fn find(&self, file: &str) -> Option<Position> {
        let lines = || file.lines().map(str::trim);
        let of_line = self.line.as_ref().and_then(|text| lines().position(|it| it == text));
        let of_symbol = || {
            let Symbol { name, is_defined, .. } = self.symbol.as_ref()?;
            lines().position(|it| holds(it, name, *is_defined))
        };
        match of_line.or_else(of_symbol) {
            Some(at) => Some(Position::Line(at + 1)),
            None => (*self == Self::default()).then_some(Position::WholeFile),
        }
    }

    /// A line to look for in other files.
    pub fn text(&self) -> Option<&str> {
        self.symbol.as_ref().map(|it| it.text.as_str()).or(self.line.as_deref())
    }
}

/// The line where a keyword introduces the key's symbol, or else the first that holds it. From zero.
pub fn line_of_symbol(lines: &[&str], key: &Key) -> Option<usize> {
    let name = name_in(key)?;
    let find = |as_definition| lines.iter().position(|it| holds(it, name, as_definition));
    find(true).or_else(|| find(false))
}

fn name_in(key: &Key) -> Option<&str> {
    key.as_str().split_once(':')?.1.rsplit([':', '.', '#']).next()
}

fn holds(line: &str, name: &str, as_definition: bool) -> bool {
    let line = line.to_lowercase();
    let words = line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty());
    let mut pairs = std::iter::once("").chain(words.clone()).zip(words);
    pairs.any(|(before, word)| {
        word == name && (!as_definition || KEYWORDS.split(' ').any(|it| it == before))
    })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    const FILE: &str = "import tax\n\ndef Total(prices):\n    first = prices[0]\n    return None\n\n\
                        def count():\n    return None\n";

    fn find(key: &str, line: Option<u32>, now: &str) -> Option<Position> {
        Anchor::new(FILE, &key.parse().unwrap(), line).find(now)
    }

    #[test]
    fn code_is_gone_only_when_its_symbol_and_its_line_are() {
        let (at, moved_out) =
            (|line| Some(Position::Line(line)), "from sums import total\nreturn None");
        assert_eq!(find("a.py:total", Some(4), &FILE.replace("first", "head")), at(3));
        assert_eq!(find("a.py:total", Some(4), &FILE.replace("Total", "sum")), at(4));
        assert_eq!(find("a.py:Cart.total", Some(99), FILE), at(3));
        assert_eq!(find("a.py:total", Some(5), moved_out), None);
        assert_eq!(find("a.py:e501-1a2b", Some(4), &FILE.replace("first", "head")), None);
        assert_eq!(find("a.py:no-tests", Some(0), ""), Some(Position::WholeFile));
    }

    proptest! {
        #[test]
        fn it_follows_its_line_past_new_lines_and_new_indents(
            above in vec("[x-z =]{0,8}", 0..9),
            indent in " {0,4}",
            ending in "\r?\n",
        ) {
            let lines = above.iter().map(String::as_str).chain(FILE.lines());
            let now: String = lines.map(|it| format!("{indent}{it}{ending}")).collect();
            assert_eq!(find("a.py:total", Some(4), &now), Some(Position::Line(above.len() + 4)));
            assert_eq!(find("a.py:total", None, &now), Some(Position::Line(above.len() + 3)));
        }
    }
}
