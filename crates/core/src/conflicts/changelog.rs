//! Merges the entries that two sides add to a changelog at one place.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

/// How long the conflict markers must be, so that no underlined heading is taken for one.
pub const MARKER_SIZE: usize = 211;

const NAMES: [&str; 4] = ["CHANGELOG", "CHANGES", "NEWS", "HISTORY"];
const PROSE: [&str; 9] = ["md", "markdown", "mdx", "rst", "txt", "text", "adoc", "rdoc", "org"];

static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(?i-u)unreleased|not (?:yet )?released|\b(?:upcoming|in development|tbd|next)\b|\.dev|-dev",
        // A release's line with no markup: `1.2.0 (2024-05-01)`, `Version 1.2`, `tool (1.2-1) stable`
        r"(?i-u)^(?:[\w.-]+ |changes in )?[\[(]?v?\d+\.\d",
        r"(?-u)^\s*(?:[-*+]|\d+[.)])\s",
    ]
    .map(|pattern| Regex::new(pattern).expect("it is valid"))
});

/// `history.py` is code, and `newsletter.md` is no changelog.
pub fn is_changelog(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_named = |start: &&str| {
        let after = name.to_ascii_uppercase().strip_prefix(start).map(str::to_owned);
        name.starts_with(start) || after.is_some_and(|it| !it.starts_with(char::is_alphabetic))
    };
    let is_prose = |(_, ending): (&str, &str)| {
        PROSE.contains(&&*ending.to_lowercase()) || ending.parse::<u32>().is_ok()
    };
    NAMES.iter().any(is_named) && name.rsplit_once('.').is_none_or(is_prose)
}

/// `marked` is git's merge in the diff3 style, with the base as its first side. The base's entries
/// come first. `None` unless both sides only add lines wherever they conflict.
pub fn keep_both(marked: &str) -> Option<String> {
    let is_marker =
        |line: &str, mark: char| line.starts_with(&mark.to_string().repeat(MARKER_SIZE));
    let (is_loose, mut lines) =
        (has_blank_lines_between_entries(marked), lines(marked).into_iter());
    let mut merged = String::new();
    while let Some(line) = lines.next() {
        if !is_marker(line, '<') {
            merged += line;
            continue;
        }
        let [base, ancestor, change] = ['|', '=', '>']
            .map(|end| Vec::from_iter(lines.by_ref().take_while(|it| !is_marker(it, end))));
        ancestor.is_empty().then_some(())?;
        merged += &joined(&base, &change, is_loose)?.concat();
    }
    Some(merged)
}

/// The heading of a release that the base has cut since `ancestor`, and that has more lines in
/// `merged` than it was released with.
pub fn release_that_grew<'a>(ancestor: &str, base: &'a str, merged: &str) -> Option<&'a str> {
    let (earlier, merged) = (releases(ancestor), releases(merged));
    let mut new = releases(base).into_iter().filter(|(heading, _)| !earlier.contains_key(heading));
    let (heading, _) =
        new.find(|(heading, size)| merged.get(heading).is_some_and(|it| it > size))?;
    Some(heading.trim_matches(['#', '=', ' ']))
}

/// The number of lines with words under each release's heading.
fn releases(text: &str) -> BTreeMap<&str, usize> {
    let (lines, mut sizes, mut release) = (lines(text), BTreeMap::new(), None);
    let mut level = 0;
    for section in sections(&lines) {
        let depth =
            section.heading.first().map_or(0, |it| it.len() - it.trim_start_matches('#').len());
        match section.kind() {
            Kind::Release => (release, level) = (Some(section.title()), depth),
            Kind::Unreleased => release = None,
            Kind::Other if (1..=level).contains(&depth) => release = None,
            Kind::Other => {}
        }
        if let Some(release) = release {
            *sizes.entry(release).or_default() +=
                section.body.iter().filter(|it| has_words(it)).count();
        }
    }
    sizes
}

#[derive(Clone, Default)]
struct Section<'a> {
    /// With its underline. Empty for the lines before the first heading.
    heading: Vec<&'a str>,
    body: Vec<&'a str>,
}

#[derive(PartialEq)]
enum Kind {
    Release,
    Unreleased,
    Other,
}

impl<'a> Section<'a> {
    fn title(&self) -> &'a str {
        self.heading
            .iter()
            .find(|it| has_words(it))
            .map_or("", |it| crate::text::without_bom(it).trim())
    }

    fn kind(&self) -> Kind {
        let [unreleased, ..] = &*PATTERNS;
        // Some projects name the next version, and say in a short line below that it is not out yet.
        let below = self.body.iter().find(|it| has_words(it));
        let below = below.filter(|it| !is_item(it) && it.split_whitespace().count() <= 4);
        if self.heading.is_empty() {
            Kind::Other
        } else if unreleased.is_match(self.title()) {
            Kind::Unreleased
        } else if !self.title().contains(|c: char| c.is_ascii_digit()) {
            Kind::Other
        } else if below.is_some_and(|it| unreleased.is_match(it)) {
            Kind::Unreleased
        } else {
            Kind::Release
        }
    }

    /// Each with the lines that continue it.
    fn entries(&self) -> impl Iterator<Item = &[&'a str]> {
        let continues = |line: &&str, next: &&str| {
            is_blank(next)
                || next.starts_with([' ', '\t']) && !(is_item(next) && self.is_top(next))
                || !(is_blank(line) || is_item(next))
        };
        self.body.chunk_by(continues).map(without_last_blanks).filter(|it| !it.is_empty())
    }

    /// Whether it is indented no more than the first entry.
    fn is_top(&self, line: &str) -> bool {
        let indent = |line: &str| line.len() - line.trim_start().len();
        self.body.iter().find(|it| !is_blank(it)).is_some_and(|first| indent(line) <= indent(first))
    }
}

/// The first has no heading.
fn sections<'a>(lines: &[&'a str]) -> Vec<Section<'a>> {
    let [_, plain_release, _] = &*PATTERNS;
    let is_rule = |at: usize| {
        let line = lines.get(at).map_or("", |it| it.trim_end());
        line.len() >= 3 && "=-~^*+".chars().any(|mark| line.chars().all(|c| c == mark))
    };
    let (mut sections, mut at, mut is_code) = (vec![Section::default()], 0, false);
    while let Some(line) = lines.get(at).map(|it| crate::text::without_bom(it)) {
        is_code ^= line.starts_with("```");
        let is_title = !is_code && has_words(line) && !is_item(line);
        let is_marked =
            line.starts_with('#') || line.starts_with("== ") || line.starts_with("=== ");
        let size = match is_title {
            true if is_rule(at + 1) => 2,
            true if is_marked || plain_release.is_match(line) => 1,
            _ => 0,
        };
        match size {
            0 => sections.last_mut().expect("there is a first").body.push(lines[at]),
            _ => sections.push(Section { heading: lines[at..at + size].into(), body: Vec::new() }),
        }
        at += size.max(1);
    }
    sections
}

/// Each of the change's entries stays under its own heading, and above any release of the base's.
fn joined<'a>(base: &[&'a str], change: &[&'a str], is_loose: bool) -> Option<Vec<&'a str>> {
    let newline = if base.first()?.ends_with("\r\n") { "\r\n" } else { "\n" };
    let (mut merged, added) = (sections(base), sections(change));
    let known: Vec<_> = merged.iter().flat_map(Section::entries).map(<[_]>::to_vec).collect();
    let released = merged.iter().position(|it| it.kind() == Kind::Release);
    let released = merged.split_off(released.unwrap_or(merged.len()));
    for section in added {
        // Which entries a release holds is for a person to say.
        (section.kind() != Kind::Release).then_some(())?;
        let Some(same) = merged.iter_mut().find(|it| it.title() == section.title()) else {
            // What follows would come under this heading, or would lose its own.
            (section.kind() == Kind::Other || merged.iter().all(|it| it.heading.is_empty()))
                .then_some(())?;
            merged.push(section);
            continue;
        };
        let new: Vec<_> =
            section.entries().filter(|it| !known.iter().any(|old| old == it)).collect();
        if without_last_blanks(&same.body).is_empty() && new.len() == section.entries().count() {
            // The base has no entry here, and its blank lines stand before its next heading.
            let blanks = std::mem::take(&mut same.body);
            let ends_blank = section.body.last().is_some_and(|it| is_blank(it));
            same.body.extend(section.body.iter().chain(blanks.iter().filter(|_| !ends_blank)));
            continue;
        }
        let has_blanks = section.body.iter().any(|it| is_blank(it));
        let blanks = same.body.split_off(without_last_blanks(&same.body).len());
        for entry in new {
            let is_apart = has_blanks && (is_loose || !is_item(entry[0]));
            same.body.extend(is_apart.then_some(newline).iter().chain(entry));
        }
        same.body.extend(blanks);
    }
    let sections = merged.into_iter().chain(released);
    Some(sections.flat_map(|it| [it.heading, it.body].concat()).collect())
}

fn has_blank_lines_between_entries(text: &str) -> bool {
    let lines = lines(text);
    let apart = lines.windows(3).filter(|it| is_item(it[0]) && is_blank(it[1]) && is_item(it[2]));
    apart.count() > lines.windows(2).filter(|it| is_item(it[0]) && is_item(it[1])).count()
}

fn without_last_blanks<'a, 'b>(lines: &'b [&'a str]) -> &'b [&'a str] {
    &lines[..lines.iter().rposition(|it| !is_blank(it)).map_or(0, |last| last + 1)]
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn is_item(line: &str) -> bool {
    PATTERNS[2].is_match(line)
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn has_words(line: &str) -> bool {
    crate::text::has_words(line.as_bytes())
}
