//! Finds the code that a finding is about, in the version that was reviewed and in a later one.

use crate::key::Key;
use crate::text::has_words;

const KEYWORDS: &str = "class const def enum fn fun func function impl interface struct trait type";

/// What tells a finding's code from the rest of its file. With neither part, it is the whole file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Anchor {
    /// The line that the finding names, trimmed. Beside a symbol, only if no other has its words.
    line: Option<String>,
    symbol: Option<Symbol>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Symbol {
    /// In lower case, as in a key.
    name: String,
    /// The class or module that the key puts before it, if the reviewed file has it in that.
    owner: Option<String>,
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
        let lines = Vec::from_iter(reviewed.lines());
        let symbol = Symbol::of(&lines, key).map(|(symbol, _)| symbol);
        let is_unique = |text: &str| lines_like(&lines, text).count() == 1;
        let line = line.and_then(|line| lines.get((line as usize).checked_sub(1)?));
        let line =
            line.filter(|it| has_words(it.as_bytes()) && (symbol.is_none() || is_unique(it)));
        Self { line: line.map(|it| it.trim().to_owned()), symbol }
    }

    /// `None` if the code is gone from this version of the file. An edit does not make it so, while
    /// its symbol is there.
    pub fn find(&self, file: &str) -> Option<Position> {
        let lines = Vec::from_iter(file.lines());
        let of_line = self.line.as_ref().and_then(|text| {
            let exact = lines.iter().position(|it| it.trim() == text);
            exact.or_else(|| lines_like(&lines, text).next())
        });
        match of_line.or_else(|| self.symbol.as_ref()?.find(&lines)) {
            Some(at) => Some(Position::Line(at + 1)),
            None => (*self == Self::default()).then_some(Position::WholeFile),
        }
    }

    /// A line to look for in other files.
    pub fn text(&self) -> Option<&str> {
        self.symbol.as_ref().map(|it| it.text.as_str()).or(self.line.as_deref())
    }
}

impl Symbol {
    /// With its line, from zero.
    fn of(lines: &[&str], key: &Key) -> Option<(Self, usize)> {
        let mut parts = key.as_str().split_once(':')?.1.rsplit([':', '.', '#']);
        let (name, owner) = (parts.next()?, parts.find(|it| !it.is_empty()));
        let tries = [(owner, true), (None, true), (owner, false), (None, false)];
        tries.into_iter().find_map(|(owner, is_defined)| {
            let (name, owner) = (name.to_owned(), owner.map(str::to_owned));
            let symbol = Self { name, owner, is_defined, text: String::new() };
            let at = symbol.find(lines)?;
            Some((Self { text: lines[at].trim().to_owned(), ..symbol }, at))
        })
    }

    fn find(&self, lines: &[&str]) -> Option<usize> {
        let is_keyword = |word: &&str| KEYWORDS.split(' ').any(|it| it == *word);
        (0..lines.len()).find(|&at| {
            let line = lines[at].to_lowercase();
            let own = Vec::from_iter(words(&line));
            let places = (0..own.len()).filter(|&it| own[it] == self.name);
            places.map(|it| &own[..it]).any(|before| {
                (!self.is_defined || before.last().is_some_and(is_keyword))
                    && self.owner.as_deref().is_none_or(|owner| {
                        before.contains(&owner) || is_indented_under(&lines[..=at], owner)
                    })
            })
        })
    }
}

/// The line where a keyword introduces the key's symbol, or else the first that holds it. From zero.
pub fn line_of_symbol(lines: &[&str], key: &Key) -> Option<usize> {
    Symbol::of(lines, key).map(|(_, at)| at)
}

/// Whether the last line is in a block whose first line holds `owner`.
fn is_indented_under(lines: &[&str], owner: &str) -> bool {
    let mut least = usize::MAX;
    let outer = lines.iter().rev().filter(|it| words(it).next().is_some()).filter(|it| {
        let indent = it.len() - it.trim_start().len();
        let is_outer = indent < least;
        least = least.min(indent);
        is_outer
    });
    outer.skip(1).any(|it| words(&it.to_lowercase()).any(|word| word == owner))
}

/// Where the words of `text` make up a line, or several, since a formatter may have wrapped it.
fn lines_like<'a>(lines: &'a [&str], text: &'a str) -> impl Iterator<Item = usize> + 'a {
    let wanted = Vec::from_iter(words(text));
    (0..lines.len()).filter(|&at| words(lines[at]).next().is_some()).filter(move |&at| {
        let mut found = Vec::new();
        for line in &lines[at..] {
            found.extend(words(line));
            if found.len() >= wanted.len() || !wanted.starts_with(&found) {
                break;
            }
        }
        found == wanted
    })
}

pub fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty())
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

    #[test]
    fn a_line_that_is_only_reformatted_is_found() {
        let anchor = Anchor::new("return x['price']*2", &"a.py:doubling".parse().unwrap(), Some(1));
        for now in ["\nreturn x[\"price\"] * 2", "\nreturn (\n  x['price']\n  * 2\n)"] {
            assert_eq!(anchor.find(now), Some(Position::Line(2)));
        }
        assert_eq!(anchor.find("return x['price'] * 2 + tax"), None);
    }

    #[test]
    fn a_method_is_not_taken_for_that_of_another_class() {
        for (key, a, b) in [
            ("a.py:A.save", "class A:\n  def save(self):\n", "class B:\n  def save(self, a):\n"),
            ("a.rs:A::save", "impl A {\n  fn save() {}\n", "impl B {\n  fn save() {}\n"),
            ("a.go:A.Save", "\nfunc (x *A) Save() {}\n", "\nfunc (x *B) Save() {}\n"),
        ] {
            let both = format!("{b}{a}");
            let anchor = Anchor::new(&both, &key.parse().unwrap(), None);
            assert_eq!((anchor.find(&both), anchor.find(b)), (Some(Position::Line(4)), None));
        }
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
